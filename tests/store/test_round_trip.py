"""Whatever a study's raw tables can hold is read back as it was written."""

import math
import tempfile
from pathlib import Path

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pqlab import discovery
from pqlab.results.imported import Imported
from pqlab.store.format import Measurement, PlannedTrial, labelled
from pqlab.store.reader import StoredRun
from pqlab.store.schemas import HOST_TABLES
from pqlab.store.writer import open_writer
from pqlab.study import CommandStudy
from pqlab.study.finding import find_study

MANIFEST = {"study": "any", "parameters": {}, "hosts": {}, "path": "lan", "planned_trials": 1}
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


@given(raw_tables(), CELLS, TEXT)
def test_what_is_stored_is_read_back(named_table, cell, host):
    name, table = named_table
    with_host = table if "host" in table.column_names else labelled(table, {"host": host})
    with tempfile.TemporaryDirectory() as temporary:
        with open_writer(Path(temporary)) as writer:
            writer.write_manifest(MANIFEST)
            with writer.attempt(PlannedTrial(1, 1, cell)) as staged:
                staged.save(Measurement({}, {name: with_host}))
        run = StoredRun(Path(temporary), {name: table.schema})
        (trial,) = run.trials
        read = trial.read(name)
    assert run.damaged == []
    assert trial.cell == cell
    assert len(read) == len(table)
    for column in table.column_names:
        assert_same_values(table[column], read[column])
