"""Seeded properties of the store and of what users type. The importers' and the meter logs' are with their tests."""

import math
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pqlab.store.tables import schemas

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.store.format import Measurement, PlannedTrial, labelled
from pqlab.store.reader import StoredRun
from pqlab.store.writer import open_writer
from pqlab.testbed.spec import read_testbed_file
from pqlab.typed_input import as_list, parse_settings

MANIFEST = {"study": "any", "parameters": {}, "hosts": {}, "path": "lan", "planned_trials": 1}
TEXT = st.text("aZ0 ,;\"'=\n\0é字😀", max_size=12)


def values_of(kind):
    if pa.types.is_integer(kind):
        limit = 2 ** (kind.bit_width - 1)
        return st.integers(-limit, limit - 1)
    return (
        st.floats(allow_nan=False)
        if pa.types.is_floating(kind)
        else st.booleans()
        if kind == pa.bool_()
        else TEXT
    )


@st.composite
def raw_tables(draw):
    name, count = draw(st.sampled_from(sorted(schemas()))), draw(st.integers(0, 3))
    columns = {
        field.name: draw(st.lists(st.none() | values_of(field.type), min_size=count, max_size=count))
        for field in schemas()[name]
    }
    return name, pa.table(columns, schema=schemas()[name])


@given(
    raw_tables(),
    st.dictionaries(st.sampled_from(["a", "b"]), TEXT | st.integers(0, 99) | st.floats(0, 1) | st.booleans()),
    TEXT,
)
def test_what_is_stored_is_read_back(named_table, cell, host):
    name, table = named_table
    with tempfile.TemporaryDirectory() as temporary:
        with open_writer(Path(temporary)) as writer:
            writer.write_manifest(MANIFEST)
            with writer.attempt(PlannedTrial(1, 1, cell)) as staged:
                staged.save(
                    Measurement(
                        {}, {name: table if "host" in table.column_names else labelled(table, {"host": host})}
                    )
                )
        run = StoredRun(Path(temporary))
        (trial,) = run.trials
        read = trial.read(name)
    assert (run.damaged, trial.cell, len(read)) == ([], cell, len(table))
    for column in table.column_names:
        for written, back in zip(table[column].to_pylist(), read[column], strict=True):
            if written is None:
                assert read[column].isna().sum() == table[column].null_count
            elif isinstance(back, float) and isinstance(
                written, int
            ):  # Integers with gaps come back as floats.
                assert math.isclose(back, written, rel_tol=2**-52)
            else:
                assert back == written


@given(st.sampled_from(algorithms.CATALOGUE), st.data())
def test_any_case_and_punctuation_of_a_name_finds_that_very_algorithm(algorithm, data):
    spelling = data.draw(st.sampled_from([algorithm.name, *algorithm.spellings]))
    typed = "".join(
        data.draw(st.sampled_from([it.lower(), it.upper()] if it.isalnum() else ["", "_", "-", " "]))
        for it in spelling
    )
    assert algorithms.find(typed, algorithm.kind) == algorithm


@given(
    st.dictionaries(
        st.sampled_from(["mtu", "delay_ms", "seed"]), st.lists(st.integers(0, 9999), min_size=1), min_size=1
    ),
    st.data(),
)
def test_settings_mean_the_same_however_they_are_spaced(settings, data):
    def spelt(key, values):
        gap, (opening, closing) = (
            data.draw(st.sampled_from(["", " "])),
            data.draw(st.sampled_from([("[", "]"), ("", "")])),
        )
        return f"{key}{gap}={gap}{opening}{f',{gap}'.join(map(str, values))}{closing}"

    parsed = parse_settings([" ".join(spelt(*pair) for pair in settings.items())])
    assert {key: list(map(int, as_list(value))) for key, value in parsed.items()} == settings


@given(
    st.lists(
        st.text("no1é .#$&:-", min_size=1, max_size=8).filter(lambda it: it == it.strip()),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_a_testbed_file_means_the_same_however_it_is_saved(names, case, newline, encoding, is_flow):
    roles = dict(zip(names, ["server", "client", "client", "client"], strict=False))
    hosts = {name: {case("role"): case(role), case("ssh"): "local"} for name, role in roles.items()}
    text = yaml.safe_dump({case("hosts"): hosts}, default_flow_style=is_flow, allow_unicode=True)
    with tempfile.TemporaryDirectory() as temporary:
        file = Path(temporary, "lab.yml")
        file.write_text(text, encoding=encoding, newline=newline)
        assert {name: host.role for name, host in read_testbed_file(file).hosts.items()} == roles
        file.write_text(
            f"{text}\n{text}" if not is_flow else "{hosts: 1, hosts: 2}", encoding=encoding, newline=newline
        )
        with pytest.raises(PqlabError, match="appears twice"):
            read_testbed_file(file)
