"""Writes a run: one writer at a time, each trial whole or not at all, no trial ever replaced."""

import contextlib
import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pqlab.folders import disk_errors, exclusive
from pqlab.store import format as layout
from pqlab.store import journal, trial_log
from pqlab.store.archive.places import refuse_writing_into_archive
from pqlab.store.format import AbortedTrial, Measurement, PlannedTrial, SavedTrial, StartedTrial, now_utc
from pqlab.store.manifest import Manifest, is_copy_pending, is_run, parse_manifest, read_manifest
from pqlab.store.packing import pack_journal

_ONLY_FOR_OWNER = 0o600


@contextlib.contextmanager
def open_writer(folder: Path) -> Iterator["RunWriter"]:
    """Create and lock a run folder. A new folder is removed again if nothing was written to it."""
    refuse_writing_into_archive(folder)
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
        self._manifest: Manifest | None = None

    @property
    def manifest(self) -> Manifest:
        """The manifest that the folder holds."""
        if self._manifest is None:
            self._manifest = read_manifest(self.folder).record
        return self._manifest

    def is_empty(self) -> bool:
        return all(entry.name.endswith(".partial") for entry in self.folder.iterdir())

    def write_manifest(self, entries: Mapping[str, Any]) -> None:
        """Write both copies, adding the format's version, the run's id, a checksum and, if need be, the time."""
        # The version is the first key. It is set afterwards, since a pool's `entries` may have an older one.
        content = {"format_version": None, "started_utc": now_utc(), **entries}
        content["format_version"] = layout.FORMAT_VERSION
        # An existing run keeps its id, which its log repeats. One of an earlier release keeps having none.
        content["pqlab_run_id"] = self.manifest.pqlab_run_id if is_run(self.folder) else secrets.token_hex(8)
        # Writing JSON turns every key into text, so the checksum is taken of the content as it will be read back.
        content = layout.sealed(json.loads(layout.as_json(content)))
        record = parse_manifest(content)
        files = [self.folder / layout.MANIFEST, self.folder / layout.MANIFEST_COPY]
        with disk_errors(self.folder):
            # Both are written before either is renamed, so that a crash in between is not taken for damage.
            for file in files:
                layout.stage(file, layout.as_json(content))
            for file in files:
                layout.publish(file)
        self._manifest = record

    def saved_trials(self) -> list[SavedTrial]:
        """List the records of the trials that the folder holds."""
        return trial_log.read_log(self.folder, self.manifest).saved()

    @contextlib.contextmanager
    def attempt(self, trial: PlannedTrial) -> Iterator["TrialWriter"]:
        """Begin a trial. It counts as aborted until it is saved, so a `kill -9` leaves a true record."""
        started = StartedTrial(**asdict(trial), started_utc=now_utc())
        staged = self._trial_writer(started)
        staged.begin()
        try:
            yield staged
        except BaseException as error:
            with contextlib.suppress(OSError):  # The disk may be what failed.
                staged.abort("interrupted" if isinstance(error, KeyboardInterrupt) else str(error))
            raise

    def adopt(self, trial: StartedTrial, measurement: Measurement) -> None:
        """Save a trial that was measured in another run, with the time at which it began there."""
        self._trial_writer(trial).save(measurement)

    def adopt_aborted(self, trial: AbortedTrial) -> None:
        """Record a trial that was aborted in another run."""
        with disk_errors(self.folder):
            self._trial_writer(trial).abort(trial.reason)

    def finish(self) -> None:
        """Turn the journal into Parquet files, and mark the run as finished. It can be repeated after a crash."""
        log = trial_log.read_log(self.folder, self.manifest)
        with disk_errors(self.folder):
            pack_journal(self.folder, log.saved())
            trial_log.mark_finished(self.folder, log, self.manifest)

    def _trial_writer(self, started: StartedTrial) -> "TrialWriter":
        return TrialWriter(self.folder, self.manifest.pqlab_run_id, started)


class TrialWriter:
    """Records one start of a trial, and how it ended."""

    def __init__(self, folder: Path, run_id: str | None, started: StartedTrial) -> None:
        self._folder = folder
        self._run_id = run_id
        # An adopted trial is a `SavedTrial` or an `AbortedTrial`. This drops the fields that those add.
        self._started = StartedTrial.model_validate(dict(started))
        self._start_id = secrets.token_hex(8)

    def begin(self) -> None:
        begun = trial_log.Begun(run_id=self._run_id, start_id=self._start_id, trial=self._started)
        with disk_errors(self._folder):
            trial_log.add_event(self._folder, begun)

    def abort(self, reason: str) -> None:
        aborted = AbortedTrial(**dict(self._started), reason=reason)
        event = trial_log.Aborted(run_id=self._run_id, start_id=self._start_id, trial=aborted)
        trial_log.add_event(self._folder, event)

    def save(self, measurement: Measurement) -> SavedTrial:
        """Put the tables on the disk, and only then the line in the log that makes the trial count."""
        with disk_errors(self._folder):
            if measurement.key_log:
                self._add_to_key_log(measurement.key_log)
            saved = SavedTrial(
                **dict(self._started),
                windows=measurement.windows,
                outside_use=measurement.outside_use,
                tables=journal.add_tables(self._folder, measurement.tables),
            )
            event = trial_log.Saved(run_id=self._run_id, start_id=self._start_id, trial=saved)
            trial_log.add_event(self._folder, event)
        return saved

    def _add_to_key_log(self, lines: Sequence[str]) -> None:
        file = self._folder / layout.KEY_LOG
        file.touch(mode=_ONLY_FOR_OWNER)
        layout.append(file, "".join(f"{line}\n" for line in lines).encode())
