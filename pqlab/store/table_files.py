"""Reading a finished run's Parquet files, such as `tables/attempts/001.parquet`.

A row group holds whole trials. The file's footer has an index of them, with a checksum of each row group, so
damage costs one row group. A Parquet file is unreadable without its footer, so `_001.footer` has a copy of that.
"""

import base64
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pqlab.records import Record
from pqlab.store import format as layout
from pqlab.store.format import Extent, SavedTrial
from pqlab.store.stored_trial import LeftOut, describe_numbers

INDEX_KEY = "pqlab.index"
"""The key of the index in a file's metadata."""

_MAGIC = b"PAR1"
_INTEGER_BYTES = 4
# By our estimate, a run with the most trials that pqlab allows has footers of about 40 MB.
_MOST_FOOTER_BYTES = 200_000_000
# A Parquet file ends in its footer's length and the magic number.
_TRAILER_BYTES = _INTEGER_BYTES + len(_MAGIC)


class IndexedTrial(Record):
    """One trial's rows in a row group."""

    number: int
    journal_crc32: int
    """The checksum that the log has for these rows, so that another run's file is never taken for this one's."""
    rows: int
    columns: int
    """Which of the index's `schemas` it has."""


class RowGroup(Record):
    """A row group's bytes, and its trials in the order of their rows."""

    extent: Extent
    trials: tuple[IndexedTrial, ...]

    def is_intact_in(self, file: Path) -> bool:
        return layout.is_intact(file, self.extent.crc32, self.extent.offset, self.extent.length)


class FileIndex(Record):
    """What a Parquet file holds."""

    schemas: tuple[str, ...]
    """Each different set of columns that a trial gave, from `encode_schema`. The file has their union."""
    row_groups: tuple[RowGroup, ...]


@dataclass(frozen=True)
class _Footer:
    metadata: pq.FileMetaData
    index: FileIndex


@dataclass(frozen=True)
class _Place:
    """Where one trial's rows are."""

    file: Path
    metadata: pq.FileMetaData
    row_group: int
    first_row: int
    rows: int
    column_types: dict[str, pa.DataType]


@dataclass
class _CachedRowGroup:
    """The columns that have been read of one row group."""

    file: Path
    number: int
    columns: dict[str, pa.ChunkedArray] = field(default_factory=dict)


class TableFiles:
    """The Parquet files of one raw table, checked against their checksums. One row group is kept in memory."""

    def __init__(self, folder: Path, name: str) -> None:
        self.left_out = LeftOut()
        self._folder = folder
        self._name = name
        self._places: dict[tuple[int, int], _Place] = {}
        """By the trial's number and its checksum in the log."""
        self._in_damaged_row_groups: set[int] = set()
        self._cached: _CachedRowGroup | None = None
        for file in files_of(folder, name):
            self._add_file(file)

    def holds(self, trial: SavedTrial) -> bool:
        """Whether a file has this trial's rows, undamaged."""
        return self._key(trial) in self._places

    def reports_damage_to(self, trial: SavedTrial) -> bool:
        """Whether `left_out` names the row group of this trial."""
        return trial.number in self._in_damaged_row_groups

    def files_unused_by(self, trials: Sequence[SavedTrial]) -> list[str]:
        """Name the files whose intact rows belong to none of `trials`."""
        keys = [self._key(trial) for trial in trials if self._name in trial.tables]
        used = {self._places[key].file for key in keys if key in self._places}
        unused = {place.file for place in self._places.values()} - used
        return [str(file.relative_to(self._folder)) for file in sorted(unused)]

    def read(self, trial: SavedTrial, columns: Sequence[str] | None) -> pa.Table:
        """Read a trial's rows with the types that it saved. Any of `columns` that it lacks is left out."""
        place = self._places[self._key(trial)]
        types = place.column_types
        names = list(types) if columns is None else [name for name in columns if name in types]
        # A table without any column would not know its length.
        names = names or list(types)[:1]
        cached = self._read_row_group(place, names)
        arrays = []
        for name in names:
            array = cached[name].slice(place.first_row, place.rows)
            arrays.append(array if array.type == types[name] else _restored(array, types[name]))
        return pa.Table.from_arrays(arrays, names=names)

    def _key(self, trial: SavedTrial) -> tuple[int, int]:
        return trial.number, trial.tables[self._name].crc32

    def _read_row_group(self, place: _Place, names: list[str]) -> dict[str, pa.ChunkedArray]:
        cached = self._cached
        if cached is None or cached.number != place.row_group or cached.file != place.file:
            cached = _CachedRowGroup(place.file, place.row_group)
            self._cached = cached
        missing = [name for name in names if name not in cached.columns]
        if missing:
            with layout.open_parquet(place.file, place.metadata) as parquet:
                table = parquet.read_row_group(place.row_group, missing, use_threads=False)
            cached.columns.update(zip(table.column_names, table.columns, strict=True))
        return cached.columns

    def _add_file(self, file: Path) -> None:
        shown = str(file.relative_to(self._folder))
        own_bytes = read_footer_bytes(file)
        copied_bytes = _read_footer_copy(file)
        if own_bytes != copied_bytes and _is_copy_of_another_footer(file, own_bytes, copied_bytes):
            copied_bytes = b""
        footer = _parse_footer(copied_bytes or own_bytes)
        damaged = self.left_out.damaged
        if footer is None:
            damaged.append(shown)
            return
        if self._has_every_trial_of(footer.index):
            self.left_out.repeated.append(shown)
            return
        if not copied_bytes:
            damaged.append(str(footer_copy_of(file).relative_to(self._folder)))
        elif own_bytes != copied_bytes:
            damaged.append(f"{shown} (its footer)")
        lost = self._add_row_groups(file, footer)
        if lost:
            damaged.append(f"{shown} ({describe_numbers('trial', lost)})")
            self._in_damaged_row_groups.update(lost)

    def _has_every_trial_of(self, index: FileIndex) -> bool:
        for group in index.row_groups:
            if any((trial.number, trial.journal_crc32) not in self._places for trial in group.trials):
                return False
        return True

    def _add_row_groups(self, file: Path, footer: _Footer) -> list[int]:
        """Note where each trial is. Returns the numbers of the trials in damaged row groups."""
        column_types = [_decode_schema(text) for text in footer.index.schemas]
        lost = []
        for number, group in enumerate(footer.index.row_groups):
            if not group.is_intact_in(file):
                lost += [trial.number for trial in group.trials]
                continue
            first_row = 0
            for trial in group.trials:
                types = column_types[trial.columns]
                place = _Place(file, footer.metadata, number, first_row, trial.rows, types)
                self._places.setdefault((trial.number, trial.journal_crc32), place)
                first_row += trial.rows
        return lost


def files_of(folder: Path, name: str) -> list[Path]:
    """List a table's files in the order of their numbers. A file manager's "001 copy" is not among them."""
    files = (folder / layout.TABLES / name).glob("*.parquet")
    return sorted((file for file in files if file.stem.isdecimal()), key=lambda file: int(file.stem))


def stray_files(folder: Path) -> list[Path]:
    """List the Parquet files that pqlab passes over, although another reader of their folder would not."""
    files = folder.glob(f"{layout.TABLES}/*/[!._]*.parquet*")
    return sorted(file for file in files if not (file.stem.isdecimal() and file.suffix == ".parquet"))


def broken_files(folder: Path) -> list[str]:
    """Name the Parquet files that are missing or cut short, going by their footers alone."""
    if not (folder / layout.TABLES).is_dir():
        return [layout.TABLES]
    broken = []
    for footer_copy in sorted(folder.glob(f"{layout.TABLES}/*/_*.footer")):
        file = footer_copy.with_name(f"{footer_copy.stem.removeprefix('_')}.parquet")
        if file.stem.isdecimal() and read_footer_bytes(file) != _read_footer_copy(file):
            broken.append(str(file.relative_to(folder)))
    return broken


def footer_copy_of(file: Path) -> Path:
    """Name the copy of a file's footer. Parquet readers that are given the folder skip a name that begins with _."""
    return file.with_name(f"_{file.stem}.footer")


def read_footer_bytes(file: Path) -> bytes:
    """Read the end of a Parquet file, from the start of its footer. It is empty if no footer can be found."""
    try:
        with file.open("rb") as stream:
            stream.seek(-_TRAILER_BYTES, os.SEEK_END)
            length = int.from_bytes(stream.read(_INTEGER_BYTES), "little")
            stream.seek(-_TRAILER_BYTES - length, os.SEEK_END)
            return stream.read()
    except OSError:
        return b""


def write_footer_copy(file: Path, footer_bytes: bytes) -> None:
    """Write the copy of a file's footer. It is compressed, since a small run's footers are a quarter of its size."""
    layout.write_whole(footer_copy_of(file), zlib.compress(footer_bytes))


def encode_schema(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def _decode_schema(text: str) -> dict[str, pa.DataType]:
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))
    return dict(zip(schema.names, schema.types, strict=True))


def _restored(array: pa.ChunkedArray, given_type: pa.DataType) -> pa.ChunkedArray | pa.Array:
    """Cast a column back to the type that its trial saved. The file's type differs if trials disagreed."""
    return pa.nulls(len(array)) if pa.types.is_null(given_type) else array.cast(given_type)


def _read_footer_copy(file: Path) -> bytes:
    """Read the copy of a file's footer. It is empty if that is missing or damaged."""
    try:
        content = footer_copy_of(file).read_bytes()
    except OSError:
        return b""
    # Early runs of format 3 have the footer as it is, and then its checksum.
    uncompressed = content[:-_INTEGER_BYTES]
    if content.endswith(zlib.crc32(uncompressed).to_bytes(_INTEGER_BYTES, "little")):
        return uncompressed
    reader = zlib.decompressobj()
    try:
        footer_bytes = reader.decompress(content, _MOST_FOOTER_BYTES)
    except zlib.error:
        return b""
    return footer_bytes if reader.eof else b""  # zlib has verified its checksum only at the end.


def _is_copy_of_another_footer(file: Path, own_bytes: bytes, copied_bytes: bytes) -> bool:
    """Whether a file's own footer describes all its rows, and the copy describes none of them."""
    own = _parse_footer(own_bytes)
    copied = _parse_footer(copied_bytes)
    if own is None or copied is None:
        return False
    fits_own = all(group.is_intact_in(file) for group in own.index.row_groups)
    return fits_own and not any(group.is_intact_in(file) for group in copied.index.row_groups)


def _parse_footer(footer_bytes: bytes) -> _Footer | None:
    try:
        metadata = pq.read_metadata(pa.BufferReader(_MAGIC + footer_bytes))
        index = FileIndex.model_validate_json((metadata.metadata or {})[INDEX_KEY.encode()])
    except (OSError, ValueError, KeyError, pa.ArrowException):
        return None
    return _Footer(metadata, index)
