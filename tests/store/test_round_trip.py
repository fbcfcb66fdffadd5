"""Whatever a study's raw tables can hold is read back as it was written."""

import math
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.run_folders import contents
from support.synthetic_runs import measure

from pqlab import discovery
from pqlab.results.imported import Imported
from pqlab.store.format import IDLE, Measurement, PlannedTrial, labelled
from pqlab.store.reader import StoredRun
from pqlab.store.schemas import HOST_TABLES
from pqlab.store.schemas import TEXT as TEXT_COLUMN
from pqlab.store.writer import open_writer
from pqlab.study import CommandStudy
from pqlab.study.finding import find_study

MANIFEST = {"study": "any", "parameters": {}, "hosts": {}, "path": "lan", "planned_trials": 1}
OWN_TABLES = {"attempts": pa.schema({"outcome": TEXT_COLUMN})}
TEXT = st.text("aZ0 ,;\"'=\n\0é字😀", max_size=12)
CELLS = st.dictionaries(
    st.sampled_from(["a", "b"]), TEXT | st.integers(0, 99) | st.floats(0, 1) | st.booleans()
)


def every_schema():
    """List each different raw table of the hosts, the built-in studies and their imports, with its name."""
    groups = [HOST_TABLES, CommandStudy.schemas]
    for study in discovery.built_in_names():
        groups.append(find_study(study).schemas)
        imported = discovery.find_subclass(study, "imported", Imported)
        if imported:
            groups.append(imported.schemas)
    named_schemas = []
    for schemas in groups:
        named_schemas += [pair for pair in schemas.items() if pair not in named_schemas]
    return named_schemas


def values_of(column_type):
    if pa.types.is_integer(column_type):
        limit = 2 ** (column_type.bit_width - 1)
        return st.integers(-limit, limit - 1)
    if pa.types.is_floating(column_type):
        return st.floats(allow_nan=False)
    if pa.types.is_boolean(column_type):
        return st.booleans()
    return TEXT


@st.composite
def raw_tables(draw):
    name, schema = draw(st.sampled_from(every_schema()))
    rows = draw(st.integers(0, 3))
    columns = {}
    for field in schema:
        columns[field.name] = draw(st.lists(st.none() | values_of(field.type), min_size=rows, max_size=rows))
    return name, pa.table(columns, schema=schema)


def assert_same_values(written, read):
    assert read.isna().sum() == written.null_count
    for before, after in zip(written.to_pylist(), read, strict=True):
        if isinstance(before, int) and isinstance(after, float):  # Integers with gaps come back as floats.
            assert math.isclose(after, before, rel_tol=2**-52)
        elif before is not None:
            assert after == before


@pytest.mark.slow
@given(raw_tables(), CELLS, TEXT, st.booleans())
def test_what_is_stored_is_read_back(named_table, cell, host, is_finished):
    name, table = named_table
    with_host = table if "host" in table.column_names else labelled(table, {"host": host})
    with tempfile.TemporaryDirectory() as temporary:
        with open_writer(Path(temporary)) as writer:
            writer.write_manifest(MANIFEST)
            with writer.attempt(PlannedTrial(1, 1, cell)) as staged:
                staged.save(Measurement({}, {name: with_host}))
            if is_finished:
                writer.finish()
        run = StoredRun(Path(temporary), {name: table.schema})
        (trial,) = run.trials
        read = trial.read(name)
    assert run.damaged == []
    assert trial.cell == cell
    assert len(read) == len(table)
    for column in table.column_names:
        assert_same_values(table[column], read[column])


def stored(trials):
    """Save each pair of a cell and its rows, and read the rows from the journal and from the Parquet file."""
    with open_writer(Path("run")) as writer:
        writer.write_manifest(MANIFEST | {"planned_trials": len(trials)})
        for number, (cell, columns) in enumerate(trials, 1):
            with writer.attempt(PlannedTrial(number, number, cell, replicate=2)) as staged:
                staged.save(Measurement({}, {"attempts": labelled(pa.table(columns), {"host": "ue1"})}))
        journalled = [trial.read("attempts") for trial in StoredRun(Path("run"), OWN_TABLES).trials]
        writer.finish()
    packed = [trial.read("attempts") for trial in StoredRun(Path("run"), OWN_TABLES).trials]
    for before, after in zip(journalled, packed, strict=True):
        pd.testing.assert_frame_equal(before, after)
    return packed


@pytest.mark.fast
def test_trials_that_share_a_row_group_keep_their_own_columns_and_types():
    unlike = [
        ({"size": 1}, {"outcome": ["ok"], "note": [0.1 + 0.2], "count": [2**62 + 1]}),
        ({"size": 2.5}, {"outcome": ["lost", "late"], "note": ["text", None], "count": [0.5, None]}),
        (IDLE, {"outcome": ["ok"], "nothing": [None]}),
        ({"size": None}, {"nothing": [True], "outcome": ["ok"]}),
    ]
    frames = stored(unlike * 32)
    labels = ["replicate", "repetition", "trial", "purpose", "host"]
    for frame, (cell, columns) in zip(frames, unlike, strict=False):
        assert list(frame) == [*cell, *labels, *columns]
        assert list(frame["outcome"].cat.categories) == columns["outcome"]
    first, second = frames[:2]
    assert (first["size"].dtype, first["note"][0], first["count"][0]) == ("int64", 0.1 + 0.2, 2**62 + 1)
    assert (second["size"][0], second["note"][0], second["count"][0]) == (2.5, "text", 0.5)

    on_disk = pd.read_parquet("run/tables/attempts")
    assert list(on_disk.columns[:7]) == ["size", "baseline", *labels]
    assert list(on_disk["size"][:3]) == [1, 2.5, 2.5]
    assert list(on_disk["trial"][:6]) == [1, 2, 2, 3, 4, 5]
    assert on_disk[["replicate", "purpose", "host"]].drop_duplicates().to_numpy().tolist() == [
        [2, "timing", "ue1"]
    ]


@pytest.mark.fast
def test_the_number_of_files_does_not_grow_with_the_trials():
    few = measure(Path("few"), 2)
    many = measure(Path("many"), 200)
    assert set(contents(few)) == set(contents(many))
    assert len(contents(many)) == 8
