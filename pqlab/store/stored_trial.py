"""A saved trial as a reader sees it, whatever the format of its run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pqlab.records import OutsideUse, Window
from pqlab.store import format as layout
from pqlab.store.format import AbortedTrial, Cell, Purpose, SavedTrial
from pqlab.store.schemas import TEXT, Schemas

Arrays = dict[str, NDArray[Any]]

# As floats, which a column with gaps would become, ids and nanoseconds lose digits.
_EXACT_COLUMNS = {"connection_id", "power_from_ns"}


class RowSource(Protocol):
    """Where a run keeps its raw rows."""

    def read(self, trial: SavedTrial, name: str, columns: Sequence[str] | None) -> pa.Table:
        """Read an intact table without the trial's labels. It has at least those of `columns` that were stored."""


@dataclass(frozen=True)
class StoredTrial:
    """A finished trial in a run folder. Its tables are read only when asked for."""

    record: SavedTrial
    intact_tables: frozenset[str]
    """A table without rows is not stored, and is neither here nor in `damaged_tables`."""
    damaged_tables: frozenset[str]
    schemas: Schemas
    source: RowSource

    @property
    def number(self) -> int:
        return self.record.number

    @property
    def repetition(self) -> int:
        return self.record.repetition

    @property
    def cell(self) -> Cell:
        return self.record.cell

    @property
    def replicate(self) -> int:
        return self.record.replicate

    @property
    def purpose(self) -> Purpose:
        return self.record.purpose

    @property
    def replaces(self) -> int | None:
        return self.record.replaces

    @property
    def started_utc(self) -> str:
        return self.record.started_utc

    @property
    def windows(self) -> dict[str, Window]:
        return self.record.windows

    @property
    def outside_use(self) -> dict[str, OutsideUse]:
        return self.record.outside_use

    @property
    def labels(self) -> Cell:
        return self.record.labels

    def read(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame | None:
        """Read a raw table, or only its `columns`. The result is `None` if the table is damaged."""
        table = self.read_arrow(name, columns)
        return None if table is None else as_frame(table)

    def read_arrays(self, name: str, columns: Sequence[str]) -> Arrays | None:
        """Like `read`, but give an array for each column, which is far quicker for a short trial."""
        table = self.read_arrow(name, columns)
        return None if table is None else as_arrays(table)

    def read_arrow(self, name: str, columns: Sequence[str] | None = None) -> pa.Table | None:
        """Like `read`, but give an Arrow table."""
        if name in self.damaged_tables:
            return None
        schema = self.schemas[name]
        if name in self.intact_tables:
            stored = self.source.read(self.record, name, columns)
        elif "host" in schema.names:
            stored = schema.empty_table()
        else:
            stored = layout.labelled(schema.empty_table(), {"host": ""})
        return _completed(stored, schema, self.record.row_labels, columns)

    def measured_tables(self) -> dict[str, pa.Table]:
        """Read every intact table as it was saved, without the trial's labels."""
        return {name: self.source.read(self.record, name, None) for name in sorted(self.intact_tables)}


@dataclass
class LeftOut:
    """The files of a run that are not used. A part of a file is named in brackets, as in "trials.jsonl (line 7)"."""

    damaged: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    """Copies of what the run already has."""
    foreign: list[str] = field(default_factory=list)
    """What was measured in another run."""
    stray: list[str] = field(default_factory=list)
    """What has a name that pqlab would not give it, such as "001 copy.parquet"."""

    def add(self, other: "LeftOut") -> None:
        self.damaged += other.damaged
        self.repeated += other.repeated
        self.foreign += other.foreign
        self.stray += other.stray


@dataclass(frozen=True)
class RunContents:
    """What a reader found in a run folder, apart from the manifest."""

    trials: list[StoredTrial]
    aborted: list[AbortedTrial]
    unreadable_count: int
    """How many of the planned trials are known to have been saved, although their records are damaged."""
    is_finished: bool
    left_out: LeftOut


def describe_numbers(noun: str, numbers: Sequence[int]) -> str:
    """Name things by their numbers, such as "trial 7", "trials 7 to 9" or "2 trials from 7 to 9"."""
    first = min(numbers)
    last = max(numbers)
    if first == last:
        return f"{noun} {first}"
    if len(numbers) == last - first + 1:
        return f"{noun}s {first} to {last}"
    return f"{len(numbers)} {noun}s from {first} to {last}"


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Convert raw rows to a DataFrame."""
    frame = table.to_pandas(use_threads=False)
    for exact in _EXACT_COLUMNS & set(table.column_names):
        frame[exact] = table[exact].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame


def as_arrays(table: pa.Table) -> Arrays:
    """Convert raw rows to an array for each column. Integers become floats if any of them is missing."""
    arrays = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        # `to_numpy` does not keep the missing values of a dictionary column.
        is_encoded = pa.types.is_dictionary(column.type)
        plain = column.cast(column.type.value_type) if is_encoded else column
        arrays[name] = plain.to_numpy()
    return arrays


def _completed(stored: pa.Table, schema: pa.Schema, labels: Cell, columns: Sequence[str] | None) -> pa.Table:
    """Add the labels and the columns that a later release added, and keep only `columns`."""
    arrays = dict(zip(stored.column_names, stored.columns, strict=True))
    types = {"host": TEXT} | dict(zip(schema.names, schema.types, strict=True))
    if columns is None:
        added_labels = [name for name in labels if name not in arrays]
        columns = list(dict.fromkeys([*added_labels, *arrays, *schema.names]))

    chosen = {}
    for name in columns:
        if name in arrays:
            is_plain_text = types.get(name) == TEXT and arrays[name].type == pa.string()
            chosen[name] = arrays[name].dictionary_encode() if is_plain_text else arrays[name]
        elif name in labels:
            chosen[name] = layout.constant_column(labels[name], len(stored))
        elif name in schema.names:
            chosen[name] = pa.nulls(len(stored), types[name])
    return pa.table(chosen)
