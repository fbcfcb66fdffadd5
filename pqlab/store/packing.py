"""Moving a finished run's raw tables from its journal into Parquet files, one row group at a time."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pqlab.errors import PqlabError, say
from pqlab.store import format as layout
from pqlab.store import journal, table_files
from pqlab.store.format import Extent, SavedTrial
from pqlab.store.table_files import FileIndex, IndexedTrial, RowGroup, TableFiles

# A larger row group is faster to read, but takes more memory, and more trials with it if it is damaged.
_ROWS_THAT_FILL_A_GROUP = 50_000
_MOST_TRIALS_IN_A_GROUP = 16
# Each row group of each table costs some kilobytes, so with more groups a small run would be mostly their headers.
_FEWEST_GROUPS = 16
# Higher levels take longer, and save under 1% more.
_ZSTD_LEVEL = 6
# Packing this much takes a few seconds.
_BYTES_WORTH_A_MESSAGE = 50_000_000

# A dictionary of these columns' values would be as large as the column, and so would one of measured floats.
_NEARLY_UNIQUE = {"start_ns", "time_ns", "connection_id"}
_RISING = ("start_ns", "time_ns")


@dataclass(frozen=True)
class _Entry:
    """One trial's table in the journal."""

    trial: SavedTrial
    extent: Extent
    schema_number: int


def pack_journal(folder: Path, trials: Sequence[SavedTrial]) -> None:
    """Write a new Parquet file for each table, and then delete the journal.

    Rows that a Parquet file already has are passed over, so this can be repeated after a crash at any point.
    """
    journal_file = folder / layout.JOURNAL
    if journal_file.exists() and journal_file.stat().st_size > _BYTES_WORTH_A_MESSAGE:
        say("every trial is saved; writing the raw tables as Parquet files")
    names = {name for trial in trials for name in trial.tables}
    for name in sorted(names):
        packed = TableFiles(folder, name)
        unpacked = [trial for trial in trials if name in trial.tables and not packed.holds(trial)]
        _pack_table(folder, name, unpacked)
    journal_file.unlink(missing_ok=True)


def most_trials_in_a_group(trials_in_file: int) -> int:
    """Say how many trials may share a row group."""
    return max(min(trials_in_file // _FEWEST_GROUPS, _MOST_TRIALS_IN_A_GROUP), 1)


def _pack_table(folder: Path, name: str, trials: Sequence[SavedTrial]) -> None:
    schema_numbers: dict[pa.Schema, int] = {}
    entries = []
    for trial in trials:
        stream = journal.open_table(folder, trial.tables[name])
        if stream is not None:  # Or else it is damaged, which every reader will say.
            schema_number = schema_numbers.setdefault(stream.schema, len(schema_numbers))
            entries.append(_Entry(trial, trial.tables[name], schema_number))
    if not entries:
        return

    file = _new_file(folder, name)
    partial = layout.partial_of(file)
    try:
        _write_file(partial, folder, entries, list(schema_numbers))
        layout.sync(partial)
        table_files.write_footer_copy(file, table_files.read_footer_bytes(partial))
        layout.publish(file)
    finally:
        with contextlib.suppress(OSError):  # On a full disk, this gives the space back.
            partial.unlink()


def _new_file(folder: Path, name: str) -> Path:
    table_folder = folder / layout.TABLES / name
    # The name may come from the log of someone else's run, which is being pooled.
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise PqlabError(f"a table's name, '{name}', leads out of the run. Leave out the run that has it.")
    table_folder.mkdir(parents=True, exist_ok=True)
    layout.sync(table_folder.parent)
    layout.sync(folder)
    last_number = max((int(file.stem) for file in table_files.files_of(folder, name)), default=0)
    return table_folder / f"{last_number + 1:03}.parquet"


def _write_file(file: Path, folder: Path, entries: Sequence[_Entry], schemas: Sequence[pa.Schema]) -> None:
    united = _united_schema([entry.trial for entry in entries], schemas)
    rising = [field.name for field in united if field.name in _RISING and pa.types.is_integer(field.type)]
    repeating = [field.name for field in united if not _is_nearly_unique(field)]
    options = {
        "compression": "zstd",
        "compression_level": _ZSTD_LEVEL,
        "use_dictionary": repeating,
        "column_encoding": dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        # With these, another reader can skip the row groups that it does not need.
        "write_statistics": ["trial", "replicate"],
    }
    row_groups = []
    with file.open("wb") as sink, pq.ParquetWriter(sink, united, **options) as writer:
        offset = 0
        for group in _in_groups(folder, entries):
            rows = _group_rows(group, united)
            writer.write_table(rows, row_group_size=len(rows))
            sink.flush()
            length = sink.tell() - offset
            extent = Extent(offset=offset, length=length, crc32=layout.checksum(file, offset, length))
            row_groups.append(RowGroup(extent=extent, trials=tuple(_indexed(*member) for member in group)))
            offset += length
        encoded_schemas = tuple(map(table_files.encode_schema, schemas))
        index = FileIndex(schemas=encoded_schemas, row_groups=tuple(row_groups))
        writer.add_key_value_metadata({table_files.INDEX_KEY: index.model_dump_json()})


def _is_nearly_unique(field: pa.Field) -> bool:
    return field.name in _NEARLY_UNIQUE or pa.types.is_floating(field.type)


def _in_groups(folder: Path, entries: Sequence[_Entry]) -> Iterator[list[tuple[_Entry, pa.Table]]]:
    """Read the trials' tables, as many at a time as go into one row group."""
    most_trials = most_trials_in_a_group(len(entries))
    group = []
    rows = 0
    for entry in entries:
        stream = journal.open_table(folder, entry.extent)
        if stream is None:
            raise PqlabError(f"{folder / layout.JOURNAL} changed while it was read. Repeat the command.")
        table = stream.read_all()
        group.append((entry, table))
        rows += len(table)
        if rows >= _ROWS_THAT_FILL_A_GROUP or len(group) >= most_trials:
            yield group
            group = []
            rows = 0
    if group:
        yield group


def _indexed(entry: _Entry, table: pa.Table) -> IndexedTrial:
    return IndexedTrial(
        number=entry.trial.number,
        journal_crc32=entry.extent.crc32,
        rows=len(table),
        columns=entry.schema_number,
    )


def _united_schema(trials: Sequence[SavedTrial], schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Find the columns of a file that holds all these trials: their labels, and then what any of them gave."""
    label_types: dict[str, set[pa.DataType]] = {}
    # This first pass only puts every cell's columns before the other labels.
    for trial in trials:
        for name in trial.cell:
            label_types.setdefault(name, set())
    for trial in trials:
        for name, value in trial.row_labels.items():
            label_types.setdefault(name, set()).add(pa.infer_type([value]))

    types = {}
    for name, given in label_types.items():
        # As floats, large integers are rounded. That does no harm, since pqlab reads the labels from the log.
        mixes_integers_and_floats = given - {pa.null()} == {pa.int64(), pa.float64()}
        types[name] = {pa.float64()} if mixes_integers_and_floats else given
    for schema in schemas:
        for field in schema:
            types.setdefault(field.name, set()).add(field.type)
    return pa.schema({name: _common_type(given) for name, given in types.items()})


def _common_type(given: set[pa.DataType]) -> pa.DataType:
    """Choose a type that holds the values of all the given types exactly."""
    with_values = given - {pa.null()}
    return with_values.pop() if len(with_values) == 1 else pa.string()


def _group_rows(group: Sequence[tuple[_Entry, pa.Table]], united: pa.Schema) -> pa.Table:
    """Join some trials' rows and give each its labels. A column that a trial lacks is null in its rows."""
    chunks: dict[str, list[pa.Array]] = {name: [] for name in united.names}
    types = dict(zip(united.names, united.types, strict=True))
    for entry, table in group:
        given = dict(zip(table.column_names, table.columns, strict=True))
        labels = entry.trial.row_labels
        for name, column_type in types.items():
            if name not in given:
                chunks[name].append(_constant(labels.get(name), column_type, len(table)))
            elif given[name].type == column_type:
                chunks[name] += given[name].chunks
            else:
                chunks[name] += given[name].cast(column_type).chunks
    return pa.table([pa.chunked_array(chunks[name], types[name]) for name in types], schema=united)


def _constant(value: object, column_type: pa.DataType, rows: int) -> pa.Array:
    if value is None:
        return pa.nulls(rows, column_type)
    scalar = pa.scalar(value)
    if scalar.type != column_type:
        scalar = scalar.cast(column_type, safe=False)
    return pa.repeat(scalar, rows)
