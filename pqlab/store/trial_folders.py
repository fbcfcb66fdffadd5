"""Reading formats 1 and 2, which have a folder for each trial. Format 1 differs only in having fewer columns.

trials/00001/          trial.json and a Parquet file for each table
unfinished/00002-1/    the trial.json of an aborted trial
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pydantic

from pqlab.store.format import AbortedTrial, SavedTrial, is_intact, open_parquet, sealed
from pqlab.store.manifest import read_json_object
from pqlab.store.schemas import Schemas
from pqlab.store.stored_trial import LeftOut, RunContents, StoredTrial

LAST_FORMAT = 2
TRIALS = "trials"
UNFINISHED = "unfinished"

_TRIAL_RECORD = "trial.json"
_START_OF_A_TRIAL = re.compile(r"\d+-\d+")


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
    left_out = LeftOut()
    unreadable_count = 0
    paths = sorted(folder.glob(f"{TRIALS}/[!.]*/"))
    for path in paths:
        place = str(path.relative_to(folder))
        record = _read_sealed_record(path / _TRIAL_RECORD)
        if record is None and _is_planned(path, planned_trials):
            left_out.damaged.append(f"{place}/{_TRIAL_RECORD}")
            unreadable_count += 1
        elif record is None:
            left_out.stray.append(place)
        elif place != place_of(record.number):
            is_copy = record == _read_sealed_record(folder / place_of(record.number) / _TRIAL_RECORD)
            if is_copy:
                left_out.repeated.append(place)
            else:
                left_out.stray.append(place)
        elif record.number > planned_trials:
            left_out.foreign.append(place)
        else:
            trials.append(_checked_trial(path, record, schemas))
            left_out.damaged += [f"{place}/{name}.parquet" for name in sorted(trials[-1].damaged_tables)]
    left_out.damaged += gaps(folder, max((trial.number for trial in trials), default=0))
    return RunContents(
        trials, _aborted(folder), unreadable_count, is_finished(folder, planned_trials), left_out
    )


def is_finished(folder: Path, planned_trials: int) -> bool:
    """Whether each planned trial has its folder."""
    return all((folder / place_of(number)).is_dir() for number in range(1, planned_trials + 1))


def saved_numbers(folder: Path, planned_trials: int) -> list[int]:
    """List the numbers of the planned trials that have a folder. No file is read."""
    paths = folder.glob(f"{TRIALS}/*/")
    return [int(path.name) for path in paths if _is_planned(path, planned_trials)]


def place_of(number: int) -> str:
    """Name a trial's folder within the run."""
    return f"{TRIALS}/{number:05}"


def _is_planned(path: Path, planned_trials: int) -> bool:
    if not path.name.isdecimal():
        return False
    number = int(path.name)
    return path.name == f"{number:05}" and 1 <= number <= planned_trials


def gaps(folder: Path, last_number: int) -> list[str]:
    """Name the folders that are gone. Trials were saved in the order of their numbers."""
    places = map(place_of, range(1, last_number))
    return [f"{place} (which is missing)" for place in places if not (folder / place).is_dir()]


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
    for file in sorted(folder.glob(f"{UNFINISHED}/*/{_TRIAL_RECORD}")):
        if not _START_OF_A_TRIAL.fullmatch(file.parent.name):
            continue  # Such as a file manager's "00001-1 copy".
        try:
            aborted.append(AbortedTrial.model_validate(read_json_object(file)))
        except pydantic.ValidationError:
            continue  # It holds no result, so nothing is lost with it.
    return aborted
