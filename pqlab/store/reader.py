"""Reads a run folder, even while it is being written. What is damaged is named and left out; the rest loads."""

import contextlib
import copy
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from pqlab.errors import PqlabError
from pqlab.store import format as layout
from pqlab.store import journal, trial_folders, trial_log
from pqlab.store.format import AbortedTrial, SavedTrial
from pqlab.store.manifest import MeasuredManifest, read_manifest
from pqlab.store.schemas import HOST_TABLES, Schemas, from_words
from pqlab.store.stored_trial import RunContents
from pqlab.store.stored_trial import StoredTrial as StoredTrial
from pqlab.store.table_files import TableFiles, describe_trials


class StoredRun:
    """A run folder, with every file checked against its checksums."""

    def __init__(self, folder: Path, schemas: Schemas | None = None) -> None:
        """`schemas` are the study's raw tables. They are added to those that the manifest records."""
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.study_schemas = {**self._recorded_schemas(), **(schemas or {})}
        self.schemas: Schemas = {**HOST_TABLES, **self.study_schemas}

        record = self.manifest.record
        if record.format_version <= trial_folders.LAST_FORMAT:
            contents = trial_folders.read_contents(folder, record.planned_trials, self.schemas)
        else:
            contents = _read_contents(folder, record.planned_trials, self.schemas)
        self._aborted = contents.aborted
        self.damaged = self.manifest.damaged_files + contents.damaged
        self.repeated = contents.repeated
        self.saved_count = contents.saved_count
        self.is_finished = contents.is_finished
        self.all_trials = contents.trials
        self.trials = [trial for trial in self.all_trials if trial.purpose != "control"]
        """The trials that the tables are made from. Control trials serve only the noise floor."""

    def restricted_to(self, trials: Iterable[StoredTrial]) -> "StoredRun":
        """Make a view of this run whose tables are made from other `trials`."""
        view = copy.copy(self)
        view.trials = list(trials)
        return view

    def aborted(self) -> list[AbortedTrial]:
        """List the trials that were begun and not finished."""
        return list(self._aborted)

    def trial_identities(self) -> set[tuple[str, int]]:
        """Identify each trial by its start on the controller's clock and on a host's, which copies of it share."""
        identities = set()
        for trial in self.trials:
            identities |= {(trial.started_utc, window.start_ns) for window in trial.windows.values()}
        return identities

    def _recorded_schemas(self) -> Schemas:
        record = self.manifest.record
        if not isinstance(record, MeasuredManifest):
            return {}
        return {name: from_words(columns) for name, columns in record.description.schemas.items()}


def runs_folder() -> Path:
    """Where runs go unless the user says. A notebook runs in notebooks/, beside the project's data/."""
    return Path("../data/runs" if Path.cwd().name == "notebooks" else "data/runs")


def is_finished(folder: Path) -> bool:
    """Whether a run has come to its end, so that there is nothing to resume. No trial is read."""
    record = read_manifest(folder).record
    if record.format_version <= trial_folders.LAST_FORMAT:
        return trial_folders.is_finished(folder, record.planned_trials)
    return trial_log.says_finished(folder, record.planned_trials)


class _RawTables:
    """The source of a format 3 run's rows: its Parquet files, and its journal for what they lack."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        self.files = {name: TableFiles(folder, name) for name in names}

    def read(self, trial: SavedTrial, name: str, columns: Sequence[str] | None) -> pa.Table:
        if not self.files[name].holds(trial):
            stream = journal.open_table(self._folder, trial.tables[name])
            if stream is not None:
                return stream.read_all()
            # The writer has finished the run since it was opened here, and has deleted the journal.
            self.files[name] = TableFiles(self._folder, name)
        if self.files[name].holds(trial):
            with contextlib.suppress(OSError):
                return self.files[name].read(trial, columns)
        raise PqlabError(f"{self._folder} was changed or moved after it was loaded. Load it again.")


def _read_contents(folder: Path, planned_trials: int, schemas: Schemas) -> RunContents:
    # A writer moves rows from the journal to Parquet files and then says that it has finished. Looking in this
    # order misses nothing, whatever it does meanwhile.
    has_finished = trial_log.says_finished(folder, planned_trials)
    log = trial_log.read_log(folder)
    records = log.saved()
    in_journal = [_tables_in_journal(folder, record) for record in records]
    source = _RawTables(folder, sorted({name for record in records for name in record.tables}))

    trials = []
    for record, journalled in zip(records, in_journal, strict=True):
        intact = frozenset(journalled | {name for name in record.tables if source.files[name].holds(record)})
        trials.append(StoredTrial(record, intact, frozenset(record.tables) - intact, schemas, source))

    damaged = list(log.damaged)
    repeated = list(log.repeated)
    for name, files in source.files.items():
        damaged += files.damaged
        repeated += files.repeated
        lost = [trial.record for trial in trials if name in trial.damaged_tables]
        not_yet_named = [trial.number for trial in lost if not files.reports_damage_to(trial)]
        if not_yet_named:
            damaged.append(_place_of_lost_rows(folder, name, describe_trials(not_yet_named)))
    saved_count = sum(record.replaces is None for record in records)
    return RunContents(trials, log.aborted(), saved_count, has_finished, damaged, repeated)


def _place_of_lost_rows(folder: Path, table: str, trials: str) -> str:
    if (folder / layout.TABLES).exists() or not (folder / layout.JOURNAL).exists():
        return f"{layout.TABLES}/{table} ({trials})"
    return f"{layout.JOURNAL} ({table} of {trials})"


def _tables_in_journal(folder: Path, trial: SavedTrial) -> set[str]:
    if not (folder / layout.JOURNAL).exists():
        return set()
    return {name for name, extent in trial.tables.items() if journal.holds(folder, extent)}
