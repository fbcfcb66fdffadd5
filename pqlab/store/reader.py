"""Reads a run folder, even while it is being written. What is damaged is named and left out; the rest loads."""

import contextlib
import copy
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from pqlab.errors import PqlabError
from pqlab.store import belonging, journal, table_files, trial_folders, trial_log
from pqlab.store import format as layout
from pqlab.store.archive.places import on_disk
from pqlab.store.format import AbortedTrial, SavedTrial
from pqlab.store.manifest import Manifest, MeasuredManifest, read_manifest
from pqlab.store.schemas import HOST_TABLES, Schemas, from_words
from pqlab.store.stored_trial import RunContents, describe_numbers
from pqlab.store.stored_trial import StoredTrial as StoredTrial
from pqlab.store.table_files import TableFiles

_OWN_FILES = {layout.MANIFEST, layout.MANIFEST_COPY, layout.TRIAL_LOG, layout.TRIAL_LOG_COPY}
# File managers and sync tools put their marks before the suffix, as in "trials (conflicted copy).jsonl".
_LOOKALIKES = ("manifest*.json", "trials*.jsonl")


class StoredRun:
    """A run folder, with every file checked against its checksums."""

    def __init__(self, folder: Path, schemas: Schemas | None = None) -> None:
        """`schemas` are the study's raw tables. They are added to those that the manifest records."""
        self.folder = folder
        # Absolute, since rows are read later, when a notebook may have changed its directory.
        self.location = on_disk(folder, with_rows=True).absolute()
        """Where its files are read. That is `folder`, unless the run is in an archive."""
        self.manifest = read_manifest(folder)
        self.study_schemas = {**self._recorded_schemas(), **(schemas or {})}
        self.schemas: Schemas = {**HOST_TABLES, **self.study_schemas}

        record = self.manifest.record
        contents = self._read_contents()
        membership = belonging.find_membership(record, contents.trials)
        self._aborted = contents.aborted
        self.all_trials = membership.own
        planned = [trial for trial in self.all_trials if trial.replaces is None]
        self.saved_count = len(planned) + contents.unreadable_count
        """How many of the planned trials were saved. Those of replacement blocks are not counted."""
        self._require_manifest_fits(contents.trials)
        self.is_finished = contents.is_finished

        left_out = contents.left_out
        self.damaged = self.manifest.damaged_files + left_out.damaged
        self.repeated = left_out.repeated
        self.foreign = left_out.foreign + [self.place_of(trial) for trial in membership.foreign]
        self.stray = left_out.stray + _stray_files(self.location)
        self.out_of_order = [self.place_of(trial) for trial in membership.out_of_order]
        starts = [*self._aborted, *(trial.record for trial in self.all_trials)]
        self.has_odd_start_time = belonging.has_odd_start_time(record, starts)
        self.has_late_last_trial = self._has_trial_folders and belonging.has_late_last_trial(
            self.all_trials, self._aborted
        )
        self.trials = [trial for trial in self.all_trials if trial.purpose != "control"]
        """The trials that the tables are made from. Control trials serve only the noise floor."""

    def restricted_to(self, trials: Iterable[StoredTrial]) -> "StoredRun":
        """Make a view of this run whose tables are made from other `trials`."""
        view = copy.copy(self)
        view.trials = list(trials)
        return view

    def with_corrected_trials(self, all_trials: list[StoredTrial]) -> "StoredRun":
        """Make a view of this run that has these in the place of all its trials, the controls included."""
        view = self.restricted_to(trial for trial in all_trials if trial.purpose != "control")
        view.all_trials = all_trials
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

    def place_of(self, trial: StoredTrial) -> str:
        """Name the file or folder that has a trial's record."""
        if self._has_trial_folders:
            return trial_folders.place_of(trial.number)
        return f"{layout.TRIAL_LOG} (trial {trial.number})"

    def manifest_error(self, cause: str) -> PqlabError:
        """Make the error for a manifest that contradicts the rest of its run."""
        return PqlabError(
            f"{self.folder / layout.MANIFEST} does not describe the trials beside it: {cause}. Restore the run "
            "from a backup."
        )

    @property
    def _has_trial_folders(self) -> bool:
        return self.manifest.record.format_version <= trial_folders.LAST_FORMAT

    def _read_contents(self) -> RunContents:
        record = self.manifest.record
        has_folders = (self.location / trial_folders.TRIALS).is_dir()
        has_log = (self.location / layout.TRIAL_LOG).is_file()
        is_layout_clear = has_folders != has_log
        if is_layout_clear and has_folders != self._has_trial_folders:
            raise self.manifest_error(f"it says format {record.format_version}, and they are in another")
        if self._has_trial_folders:
            return trial_folders.read_contents(self.location, record.planned_trials, self.schemas)
        return _read_log_and_tables(self.folder, record, self.schemas)

    def _require_manifest_fits(self, found_trials: Sequence[StoredTrial]) -> None:
        record = self.manifest.record
        if found_trials and not self.all_trials:
            raise self.manifest_error("they ran on other hosts")
        if belonging.was_written_after(record, found_trials):
            raise self.manifest_error("it was written after they were measured")
        if self.saved_count > record.planned_trials:
            raise self.manifest_error(
                f"it plans {record.planned_trials}, and {layout.TRIAL_LOG} has {self.saved_count}"
            )

    def _recorded_schemas(self) -> Schemas:
        record = self.manifest.record
        if not isinstance(record, MeasuredManifest):
            return {}
        try:
            return {name: from_words(columns) for name, columns in record.description.schemas.items()}
        except ValueError:
            raise self.manifest_error("it gives a column an unknown type") from None


def runs_folder() -> Path:
    """Where runs go unless the user says. A notebook runs in notebooks/, beside the project's data/."""
    return Path("../data/runs" if Path.cwd().name == "notebooks" else "data/runs")


def is_finished(folder: Path) -> bool:
    """Whether a run has come to its end, so that there is nothing to resume. No trial is read."""
    record = read_manifest(folder).record
    if record.format_version <= trial_folders.LAST_FORMAT:
        return trial_folders.is_finished(on_disk(folder), record.planned_trials)
    return trial_log.says_finished(folder, record)


class _RawTables:
    """The source of a format 3 run's rows: its Parquet files, and its journal for what they lack."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        self._location = on_disk(folder, with_rows=True).absolute()
        self.files = {name: TableFiles(self._location, name) for name in names}

    def read(self, trial: SavedTrial, name: str, columns: Sequence[str] | None) -> pa.Table:
        if not self.files[name].holds(trial):
            stream = journal.open_table(self._location, trial.tables[name])
            if stream is not None:
                return stream.read_all()
            # The writer has finished the run since it was opened here, and has deleted the journal.
            self.files[name] = TableFiles(self._location, name)
        if self.files[name].holds(trial):
            with contextlib.suppress(OSError):
                return self.files[name].read(trial, columns)
        raise PqlabError(f"{self._folder} was changed or moved after it was loaded. Load it again.")


def _read_log_and_tables(folder: Path, manifest: Manifest, schemas: Schemas) -> RunContents:
    # A writer moves rows from the journal to Parquet files and then says that it has finished. Looking in this
    # order misses nothing, whatever it does meanwhile.
    has_finished = trial_log.says_finished(folder, manifest)
    log = trial_log.read_log(folder, manifest)
    records = log.saved()
    location = on_disk(folder, with_rows=True)
    in_journal = [_tables_in_journal(location, record) for record in records]
    source = _RawTables(folder, sorted({name for record in records for name in record.tables}))

    trials = []
    for record, journalled in zip(records, in_journal, strict=True):
        intact = frozenset(journalled | {name for name in record.tables if source.files[name].holds(record)})
        trials.append(StoredTrial(record, intact, frozenset(record.tables) - intact, schemas, source))

    left_out = log.left_out
    for name, files in source.files.items():
        left_out.add(files.left_out)
        left_out.foreign += files.files_unused_by(records)
        lost = [trial.record for trial in trials if name in trial.damaged_tables]
        not_yet_named = [trial.number for trial in lost if not files.reports_damage_to(trial)]
        if not_yet_named:
            left_out.damaged.append(
                _place_of_lost_rows(location, name, describe_numbers("trial", not_yet_named))
            )
    return RunContents(trials, log.aborted(), unreadable_count=0, is_finished=has_finished, left_out=left_out)


def _stray_files(folder: Path) -> list[str]:
    files = []
    for pattern in _LOOKALIKES:
        files += [file for file in sorted(folder.glob(pattern)) if file.name not in _OWN_FILES]
    return [str(file.relative_to(folder)) for file in files + table_files.stray_files(folder)]


def _place_of_lost_rows(folder: Path, table: str, trials: str) -> str:
    if (folder / layout.TABLES).exists() or not (folder / layout.JOURNAL).exists():
        return f"{layout.TABLES}/{table} ({trials})"
    return f"{layout.JOURNAL} ({table} of {trials})"


def _tables_in_journal(folder: Path, trial: SavedTrial) -> set[str]:
    if not (folder / layout.JOURNAL).exists():
        return set()
    return {name for name, extent in trial.tables.items() if journal.holds(folder, extent)}
