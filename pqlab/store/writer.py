"""Writes a run: one writer at a time, each trial whole or not at all, no trial ever replaced."""

import contextlib
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pqlab.folders import disk_errors, exclusive
from pqlab.store import format as layout
from pqlab.store import journal, trial_log
from pqlab.store.format import AbortedTrial, Measurement, PlannedTrial, SavedTrial, StartedTrial
from pqlab.store.manifest import is_copy_pending, parse_manifest, read_manifest
from pqlab.store.packing import pack_journal


def now_utc() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@contextlib.contextmanager
def open_writer(folder: Path) -> Iterator["RunWriter"]:
    """Create and lock a run folder. A new folder is removed again if nothing was written to it."""
    with disk_errors(folder):
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        if is_new:
            layout.sync(folder.parent)
    with exclusive(folder):
        try:
            if is_copy_pending(folder):
                with disk_errors(folder):
                    layout.publish(folder / layout.MANIFEST_COPY)
            yield RunWriter(folder)
        finally:
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


class RunWriter:
    """The only writer of a run folder. `open_writer` makes one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_empty(self) -> bool:
        return all(entry.name.endswith(".partial") for entry in self.folder.iterdir())

    def write_manifest(self, entries: Mapping[str, Any]) -> None:
        """Add the format's version to `entries`, and the time unless they have it. Then write both copies."""
        # The version is the first key. It is set afterwards, since a pool's `entries` may have an older one.
        content = {"format_version": None, "started_utc": now_utc(), **entries}
        content["format_version"] = layout.FORMAT_VERSION
        parse_manifest(content)
        files = [self.folder / layout.MANIFEST, self.folder / layout.MANIFEST_COPY]
        with disk_errors(self.folder):
            # Both are written before either is renamed, so that a crash in between is not taken for damage.
            for file in files:
                layout.stage(file, layout.as_json(content))
            for file in files:
                layout.publish(file)

    def saved_trials(self) -> list[SavedTrial]:
        """List the records of the trials that the folder holds."""
        return trial_log.read_log(self.folder).saved()

    @contextlib.contextmanager
    def attempt(self, trial: PlannedTrial) -> Iterator["TrialWriter"]:
        """Begin a trial. It counts as aborted until it is saved, so a `kill -9` leaves a true record."""
        started = StartedTrial(**asdict(trial), started_utc=now_utc())
        staged = TrialWriter(self.folder, started)
        staged.begin()
        try:
            yield staged
        except BaseException as error:
            with contextlib.suppress(OSError):  # The disk may be what failed.
                staged.abort("interrupted" if isinstance(error, KeyboardInterrupt) else str(error))
            raise

    def adopt(self, trial: StartedTrial, measurement: Measurement) -> None:
        """Save a trial that was measured in another run, with the time at which it began there."""
        TrialWriter(self.folder, trial).save(measurement)

    def adopt_aborted(self, trial: AbortedTrial) -> None:
        """Record a trial that was aborted in another run."""
        with disk_errors(self.folder):
            TrialWriter(self.folder, trial).abort(trial.reason)

    def finish(self) -> None:
        """Turn the journal into Parquet files, and mark the run as finished. It can be repeated after a crash."""
        log = trial_log.read_log(self.folder)
        planned_trials = read_manifest(self.folder).record.planned_trials
        with disk_errors(self.folder):
            pack_journal(self.folder, log.saved())
            trial_log.mark_finished(self.folder, log, planned_trials)


class TrialWriter:
    """Records one start of a trial, and how it ended."""

    def __init__(self, folder: Path, started: StartedTrial) -> None:
        self._folder = folder
        # An adopted trial is a `SavedTrial` or an `AbortedTrial`. This drops the fields that those add.
        self._started = StartedTrial.model_validate(dict(started))
        self._start_id = secrets.token_hex(8)

    def begin(self) -> None:
        with disk_errors(self._folder):
            trial_log.add_event(self._folder, trial_log.Begun(start_id=self._start_id, trial=self._started))

    def abort(self, reason: str) -> None:
        aborted = AbortedTrial(**dict(self._started), reason=reason)
        trial_log.add_event(self._folder, trial_log.Aborted(start_id=self._start_id, trial=aborted))

    def save(self, measurement: Measurement) -> SavedTrial:
        """Put the tables on the disk, and only then the line in the log that makes the trial count."""
        with disk_errors(self._folder):
            saved = SavedTrial(
                **dict(self._started),
                windows=measurement.windows,
                outside_use=measurement.outside_use,
                tables=journal.add_tables(self._folder, measurement.tables),
            )
            trial_log.add_event(self._folder, trial_log.Saved(start_id=self._start_id, trial=saved))
        return saved
