"""The layout of a run folder. `docs/reference/data.md` describes it for readers.

manifest.json, manifest.copy.json    written before the first trial, and again by an extension
trials.jsonl, trials.copy.jsonl      a line for each trial that was begun, aborted or saved (`trial_log.py`)
journal                              the trials' raw tables, until the run is finished (`journal.py`)
tables/attempts/001.parquet          a raw table of a finished run (`packing.py`, `table_files.py`)
traces/                              meter logs imported later
notes/                               the user's notes (`notes.py`)
tls-keys.log                         only with `key_log`: secrets for Wireshark, which are no part of the run

Formats 1 and 2 have a folder for each trial instead (`trial_folders.py`).
"""

import contextlib
import fcntl
import json
import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pqlab.records import OutsideUse, Record, Window

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
MANIFEST_COPY = "manifest.copy.json"
TRIAL_LOG = "trials.jsonl"
TRIAL_LOG_COPY = "trials.copy.jsonl"
JOURNAL = "journal"
TABLES = "tables"
TRACES = "traces"
NOTES = "notes"
KEY_LOG = "tls-keys.log"
SEAL = "record_crc32"
"""The key under which a JSON file has the checksum of its other entries."""

_CHUNK_BYTES = 1 << 20

Cell = dict[str, Any]
"""One point of a study's grid: the value of each parameter that varies."""
IDLE: Cell = {"baseline": "idle"}
"""The cell of a trial in which the hosts do nothing. It gives their idle power."""
Purpose = Literal["timing", "control", "energy"]
"""What a trial is for. A `control` trial measures the baseline a second time, which gives the noise floor. An
`energy` trial is one of the long windows of the energy pass."""


@dataclass(frozen=True)
class PlannedTrial:
    """A trial that is to be measured: one cell in one block."""

    number: int
    """Its place in the order of measuring, from 1."""
    repetition: int
    """The number of its block. Blocks are numbered through the whole run, not within a replicate."""
    cell: Cell
    replicate: int = 1
    purpose: Purpose = "timing"
    replaces: int | None = None
    """If its block was added because another was disturbed, the number of that other block."""


@dataclass(frozen=True)
class Measurement:
    """What a trial measured: each host's timed window, and the raw tables by name."""

    windows: dict[str, Window]
    tables: dict[str, pa.Table]
    outside_use: dict[str, OutsideUse] = field(default_factory=dict)
    key_log: Sequence[str] = ()
    """The secrets of the trial's connections, as lines of the NSS key log format."""


class StartedTrial(Record):
    """What is known of a trial when it begins."""

    number: int
    repetition: int
    cell: Cell
    replicate: int = 1
    purpose: Purpose = "timing"
    replaces: int | None = None
    started_utc: str

    @property
    def labels(self) -> Cell:
        """The columns that tell this trial from the others: its cell, replicate, repetition and number."""
        return {**self.cell, "replicate": self.replicate, "repetition": self.repetition, "trial": self.number}

    @property
    def row_labels(self) -> Cell:
        """The columns that each of its raw rows begins with."""
        labels = self.labels
        # In an older run, `purpose` may be a parameter of a user's study, which then keeps the column.
        labels.setdefault("purpose", self.purpose)
        return labels


class AbortedTrial(StartedTrial):
    """A trial that was begun and not saved."""

    reason: str = "the controller was killed while saving it"


class Extent(Record):
    """A range of a file's bytes, with their checksum."""

    offset: int
    length: int
    crc32: int


class SavedTrial(StartedTrial):
    """A trial that was measured to its end."""

    windows: dict[str, Window]
    outside_use: dict[str, OutsideUse] = {}
    tables: dict[str, Extent] = {}
    """Where the journal held each table that has rows. The checksum also identifies those rows in a Parquet file."""


def now_utc() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def labelled(table: pa.Table, labels: Mapping[str, Any]) -> pa.Table:
    """Put a constant column in front of `table` for each label."""
    for position, (name, value) in enumerate(labels.items()):
        table = table.add_column(position, name, constant_column(value, len(table)))
    return table


def constant_column(value: Any, rows: int) -> pa.Array:
    """Make a column that has `value` in every row. Text is dictionary-encoded."""
    if isinstance(value, str):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([value], pa.string()))
    return pa.repeat(value, rows)


@contextlib.contextmanager
def open_parquet(file: Path, metadata: pq.FileMetaData | None = None) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file. Arrow is given the path as bytes, since it refuses text that is not UTF-8."""
    with pa.OSFile(os.fsencode(file)) as source:
        yield pq.ParquetFile(source, metadata=metadata, pre_buffer=False)


def checksum(file: Path, offset: int = 0, length: int = sys.maxsize) -> int:
    """Compute the CRC-32 of a file, or of a range of its bytes."""
    crc = 0
    with file.open("rb") as stream:
        stream.seek(offset)
        while chunk := stream.read(min(length, _CHUNK_BYTES)):
            crc = zlib.crc32(chunk, crc)
            length -= len(chunk)
    return crc


def is_intact(file: Path, crc32: int, offset: int = 0, length: int = sys.maxsize) -> bool:
    """Whether a file, or a range of its bytes, can be read and has this checksum."""
    try:
        return checksum(file, offset, length) == crc32
    except OSError:
        return False


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of entries, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _flush_to_disk(descriptor)
    finally:
        os.close(descriptor)


def _flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    # On macOS, `fsync` leaves the data in the drive's cache. Some file systems there offer nothing more.
    if hasattr(fcntl, "F_FULLFSYNC"):
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def partial_of(file: Path) -> Path:
    """The hidden name under which a file is written, before it is renamed."""
    return file.with_name(f".{file.name}.partial")


def stage(file: Path, content: bytes) -> None:
    """Write `content` to the partial file of `file`, and wait until it is on the disk. `publish` renames it."""
    partial_of(file).write_bytes(content)
    sync(partial_of(file))


def publish(file: Path) -> None:
    """Replace `file` by its partial file, in one step that outlasts a power failure."""
    partial_of(file).replace(file)
    sync(file.parent)


def write_whole(file: Path, content: bytes) -> None:
    """Write a file whole or not at all, even if the power fails."""
    stage(file, content)
    publish(file)


def sealed(record: Mapping[str, Any]) -> dict[str, Any]:
    """Give plain JSON a checksum of itself, since one changed digit leaves JSON valid."""
    content = {key: value for key, value in record.items() if key != SEAL}
    return content | {SEAL: zlib.crc32(json.dumps(content, sort_keys=True).encode())}


def has_broken_seal(content: Mapping[str, Any]) -> bool:
    """Whether plain JSON was changed after `sealed`. What an earlier release wrote may have no seal to break."""
    return SEAL in content and content != sealed(content)


def as_json(content: Any) -> bytes:
    return (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode()


def append(file: Path, content: bytes, *, durably: bool = True) -> int:
    """Add to the end of a file, and return the offset of what was added. A failed write adds nothing.

    Args:
        file: It is created if need be.
        content: What to add.
        durably: Whether to wait until it is on the disk.
    """
    with file.open("ab", buffering=0) as stream:
        offset = stream.tell()
        try:
            unwritten = memoryview(content)
            while unwritten:
                unwritten = unwritten[stream.write(unwritten) :]
            if durably:
                _flush_to_disk(stream.fileno())
        except OSError:
            stream.truncate(offset)
            raise
    if offset == 0:
        sync(file.parent)
    return offset
