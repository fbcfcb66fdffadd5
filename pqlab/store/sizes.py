"""Estimating the disk space that trials will take, from their rows and columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from pqlab.store import journal, packing
from pqlab.store.format import Cell, SavedTrial
from pqlab.store.schemas import Schemas

# Compressed, a 64-bit time keeps about three bytes. A count or a repeated word keeps about one.
_WIDE_VALUE_BYTES = 3
_OTHER_VALUE_BYTES = 1
# The agent spools each value as text, with a comma.
_SPOOLED_VALUE_BYTES = 8
# A trial's two lines in the log, and what each host's window and outside use add to them.
_LOG_BYTES = 900
_LOG_BYTES_PER_HOST = 550
# A Parquet row group has a page header for each column, and an entry in the footer and in the footer's copy.
_BYTES_PER_COLUMN_CHUNK = 150
# Besides its cell's columns, a row in a Parquet file names its host, trial, block, replicate and purpose.
_LABEL_COLUMNS = 5

EMPTY_RUN_BYTES = 100_000
"""What a run takes whatever its trials: the manifest and the tables' descriptions, each with its copy."""


@dataclass(frozen=True)
class TrialSize:
    """What one trial's raw tables take."""

    rows_bytes: float
    """The compressed rows, which are about as large in the journal as in a Parquet file."""
    headers_bytes: float = 0
    """What the journal adds to the rows."""
    columns: int = 0
    spooled_bytes: float = 0
    """The rows as they wait on the hosts, all together."""


def size_from_rows(rows_by_table: Mapping[str, float], schemas: Schemas, cell: Cell) -> TrialSize:
    """Estimate the size of a trial of `cell` that has these numbers of rows."""
    rows_bytes = 0.0
    headers_bytes = 0
    columns = 0
    values = 0.0
    for name, rows in rows_by_table.items():
        if rows > 0:
            schema = schemas[name]
            rows_bytes += rows * sum(_value_bytes(field) for field in schema)
            headers_bytes += journal.header_bytes(schema)
            columns += len(schema) + len(cell) + _LABEL_COLUMNS
            values += rows * len(schema)
    return TrialSize(rows_bytes, headers_bytes, columns, values * _SPOOLED_VALUE_BYTES)


def size_of_saved(trial: SavedTrial) -> TrialSize:
    """Give the size of a trial that is in the journal."""
    journal_bytes = sum(extent.length for extent in trial.tables.values())
    return TrialSize(journal_bytes, columns=len(trial.tables) * (len(trial.cell) + _LABEL_COLUMNS))


def peak_bytes(size: TrialSize, hosts: int, trials_in_run: int) -> float:
    """Estimate what one trial takes as its run is finished, when it is in both the journal and the Parquet files."""
    in_journal = size.rows_bytes + size.headers_bytes
    share_of_group = 1 / packing.most_trials_in_a_group(trials_in_run)
    in_parquet = size.rows_bytes + share_of_group * size.columns * _BYTES_PER_COLUMN_CHUNK
    return in_journal + in_parquet + _LOG_BYTES + hosts * _LOG_BYTES_PER_HOST


def _value_bytes(field: pa.Field) -> int:
    return _WIDE_VALUE_BYTES if field.type in (pa.int64(), pa.float64()) else _OTHER_VALUE_BYTES
