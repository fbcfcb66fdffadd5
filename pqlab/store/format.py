"""The layout of a run folder. `docs/data.md` describes it for readers.

manifest.json, manifest.copy.json    written once, before the first trial
trials/00001/                        trial.json and one Parquet file a table
unfinished/00002-1/                  a trial under way or aborted; finishing renames it into trials/
traces/                              meter logs imported later
"""

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from pqlab.records import OutsideUse, Record, Window

FORMAT_VERSION = 2
"""Version 1 had only plain handshakes. It differs in having fewer columns and parameters."""
MANIFEST = "manifest.json"
MANIFEST_COPY = "manifest.copy.json"
TRIAL_RECORD = "trial.json"
TRIALS = "trials"
UNFINISHED = "unfinished"
TRACES = "traces"

Cell = dict[str, Any]
"""One point of a study's grid: the value of each parameter that varies."""
IDLE: Cell = {"baseline": "idle"}
"""The cell of a trial in which the hosts do nothing. It gives their idle power."""
Purpose = Literal["timing", "control", "energy"]
"""What a trial is for. A `control` trial measures the baseline a second time, which gives the noise floor. An
`energy` trial is one of the long windows of the energy pass."""


@dataclass(frozen=True)
class PlannedTrial:
    """One repetition of one cell."""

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


class StartedTrial(Record):
    """The part of `trial.json` that is known when a trial begins."""

    number: int
    repetition: int
    cell: Cell
    replicate: int = 1
    purpose: Purpose = "timing"
    replaces: int | None = None
    started_utc: str


class AbortedTrial(StartedTrial):
    """The `trial.json` of a trial in `unfinished/`."""

    reason: str = "the controller was killed while saving it"


class SavedTrial(StartedTrial):
    """The `trial.json` of a trial in `trials/`."""

    windows: dict[str, Window]
    outside_use: dict[str, OutsideUse] = {}
    crc32: dict[str, int]
    """The checksum of each table's file."""


def labelled(table: pa.Table, labels: Mapping[str, Any]) -> pa.Table:
    """Put a constant column in front of `table` for each label."""
    for position, (name, value) in enumerate(labels.items()):
        if isinstance(value, str):
            column = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [value])
        else:
            column = pa.repeat(value, len(table))
        table = table.add_column(position, name, column)
    return table


def checksum(file: Path) -> int:
    crc = 0
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc


def sealed(record: Mapping[str, Any]) -> dict[str, Any]:
    """Add a checksum of the record itself, since one changed digit leaves JSON valid."""
    content = {key: value for key, value in record.items() if key != "record_crc32"}
    return content | {"record_crc32": zlib.crc32(json.dumps(content, sort_keys=True).encode())}


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of entries, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(file: Path, content: Any) -> None:
    """Write a file whole or not at all, even if the power fails."""
    partial = file.with_name(f".{file.name}.partial")
    partial.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    sync(partial)
    partial.replace(file)
