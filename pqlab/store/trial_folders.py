"""Reading formats 1 and 2, which have a folder for each trial. Format 1 differs only in having fewer columns.

trials/00001/          trial.json and a Parquet file for each table
unfinished/00002-1/    the trial.json of an aborted trial
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pydantic

from pqlab.store.format import AbortedTrial, SavedTrial, is_intact, open_parquet
from pqlab.store.manifest import read_json_object
from pqlab.store.schemas import Schemas
from pqlab.store.stored_trial import RunContents, StoredTrial

LAST_FORMAT = 2

_TRIAL_RECORD = "trial.json"


class _TrialRecord(SavedTrial):
    crc32: dict[str, int]
    """The checksum of each table's file."""


@dataclass(frozen=True)
class _TrialFolder:
    """The source of one trial's rows."""

    path: Path

    def read(self, trial: SavedTrial, name: str, columns: Sequence[str] | None) -> pa.Table:
        with open_parquet(self.path / f"{name}.parquet") as parquet:
            if columns is None:
                labels = (*trial.cell, "repetition", "trial")
                columns = [column for column in parquet.schema.names if column not in labels]
            return parquet.read(columns, use_threads=False)


def read_contents(folder: Path, planned_trials: int, schemas: Schemas) -> RunContents:
    """Read every trial's record, and check its files."""
    trials = []
    damaged = []
    repeated = []
    paths = _trial_folders(folder)
    for path in paths:
        place = path.relative_to(folder)
        record = _read_sealed_record(path / _TRIAL_RECORD)
        if record is None:
            damaged.append(str(place / _TRIAL_RECORD))
        elif path.name != f"{record.number:05}":
            repeated.append(str(place))
        else:
            trials.append(_checked_trial(path, record, schemas))
            damaged += [str(place / f"{name}.parquet") for name in sorted(trials[-1].damaged_tables)]
    saved_count = len(paths) - len(repeated)
    has_finished = saved_count >= planned_trials
    return RunContents(trials, _aborted(folder), saved_count, has_finished, damaged, repeated)


def is_finished(folder: Path, planned_trials: int) -> bool:
    """Whether each planned trial has its folder."""
    names = {path.name for path in _trial_folders(folder)}
    return len(names) >= planned_trials and all(
        f"{number:05}" in names for number in range(1, planned_trials + 1)
    )


def sealed(record: Mapping[str, Any]) -> dict[str, Any]:
    """Add the checksum that a `trial.json` has of itself."""
    content = {key: value for key, value in record.items() if key != "record_crc32"}
    return content | {"record_crc32": zlib.crc32(json.dumps(content, sort_keys=True).encode())}


def _trial_folders(folder: Path) -> list[Path]:
    # Digits only, so that a file manager's "00003 copy" does not count twice.
    return sorted(path for path in folder.glob("trials/*/") if path.name.isdigit())


def _read_sealed_record(file: Path) -> _TrialRecord | None:
    content = read_json_object(file)
    if content != sealed(content):
        return None
    try:
        return _TrialRecord.model_validate(content)
    except pydantic.ValidationError:
        return None


def _checked_trial(path: Path, record: _TrialRecord, schemas: Schemas) -> StoredTrial:
    intact = frozenset(name for name, crc in record.crc32.items() if is_intact(path / f"{name}.parquet", crc))
    return StoredTrial(record, intact, frozenset(record.crc32) - intact, schemas, _TrialFolder(path))


def _aborted(folder: Path) -> list[AbortedTrial]:
    aborted = []
    for file in sorted(folder.glob(f"unfinished/*/{_TRIAL_RECORD}")):
        try:
            aborted.append(AbortedTrial.model_validate(read_json_object(file)))
        except pydantic.ValidationError:
            continue  # It holds no result, so nothing is lost with it.
    return aborted
