"""Writes a run: one writer at a time, each trial whole or not at all, nothing ever replaced."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pqlab.folders import disk_errors, exclusive
from pqlab.store import format as layout
from pqlab.store.format import AbortedTrial, Measurement, PlannedTrial, SavedTrial, StartedTrial
from pqlab.store.manifest import parse_manifest, read_json_object

# A dictionary of these columns' values would be as large as the column.
_NEARLY_UNIQUE = {"start_ns", "time_ns", "connection_id", "connect_ms", "latency_ms", "elapsed_ms"}
_RISING = ("start_ns", "time_ns")


def now_utc() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@contextlib.contextmanager
def open_writer(folder: Path) -> Iterator["RunWriter"]:
    """Create and lock a run folder. A new folder is removed again if nothing was written to it."""
    with disk_errors(folder):
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder):
        try:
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
        """Add the format's version and the time to `entries`, check them, and write both copies."""
        content = {"format_version": layout.FORMAT_VERSION, "started_utc": now_utc(), **entries}
        parse_manifest(content)
        with disk_errors(self.folder):
            for name in (layout.MANIFEST, layout.MANIFEST_COPY):
                layout.write_json(self.folder / name, content)

    def saved_trials(self) -> list[SavedTrial]:
        """List the records of the trials that the folder holds."""
        files = sorted(self.folder.glob(f"{layout.TRIALS}/*/{layout.TRIAL_RECORD}"))
        return [SavedTrial.model_validate(read_json_object(file)) for file in files]

    def finish(self) -> None:
        """Call this once the run has all its trials."""

    @contextlib.contextmanager
    def attempt(self, trial: PlannedTrial) -> Iterator["TrialWriter"]:
        """Begin a trial. It is recorded as aborted until it is saved, so a `kill -9` leaves a true record."""
        started = StartedTrial(**asdict(trial), started_utc=now_utc())
        with disk_errors(self.folder):
            staging = self._new_staging_folder(trial)
            _record_as_aborted(staging, started, "the controller was killed, or is still measuring it")
        try:
            yield TrialWriter(staging, self._trial_folder(trial), started)
        except BaseException as error:
            reason = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
            with contextlib.suppress(OSError):  # The disk may be what failed.
                for table in staging.glob("*.parquet"):
                    table.unlink()
                _record_as_aborted(staging, started, reason)
            raise

    def _new_staging_folder(self, trial: PlannedTrial) -> Path:
        unfinished = self.folder / layout.UNFINISHED
        earlier_tries = [int(path.name.partition("-")[2]) for path in unfinished.glob(f"{trial.number:05}-*")]
        staging = unfinished / f"{trial.number:05}-{max(earlier_tries, default=0) + 1}"
        staging.mkdir(parents=True)
        return staging

    def _trial_folder(self, trial: PlannedTrial) -> Path:
        return self.folder / layout.TRIALS / f"{trial.number:05}"


class TrialWriter:
    """Saves one trial: its files are written in a staging folder, which is then renamed into `trials/`."""

    def __init__(self, staging: Path, destination: Path, started: StartedTrial) -> None:
        self._staging = staging
        self._destination = destination
        self._started = started

    def save(self, measurement: Measurement) -> SavedTrial:
        trials_folder = self._destination.parent
        with disk_errors(trials_folder.parent):
            checksums = {}
            for name, table in sorted(measurement.tables.items()):
                if len(table) > 0:
                    checksums[name] = self._write_table(name, table)
            saved = SavedTrial(
                **dict(self._started),
                windows=measurement.windows,
                outside_use=measurement.outside_use,
                crc32=checksums,
            )
            layout.write_json(self._staging / layout.TRIAL_RECORD, layout.sealed(saved.model_dump()))
            layout.sync(self._staging)
            trials_folder.mkdir(exist_ok=True)
            self._staging.rename(self._destination)
            layout.sync(trials_folder)
        return saved

    def _write_table(self, name: str, table: pa.Table) -> int:
        """Returns the file's checksum."""
        # Each file carries its cell, so that any Parquet reader can use it alone.
        labels = self._started.cell | {"repetition": self._started.repetition, "trial": self._started.number}
        file = self._staging / f"{name}.parquet"
        _write_parquet(layout.labelled(table, labels), file)
        layout.sync(file)
        return layout.checksum(file)


def _record_as_aborted(staging: Path, started: StartedTrial, reason: str) -> None:
    aborted = AbortedTrial(**dict(started), reason=reason)
    layout.write_json(staging / layout.TRIAL_RECORD, aborted.model_dump())


def _write_parquet(table: pa.Table, file: Path) -> None:
    pq.write_table(
        table,
        file,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in _NEARLY_UNIQUE],
        column_encoding={name: "DELTA_BINARY_PACKED" for name in _RISING if name in table.column_names},
        # These two would outweigh a small trial's rows.
        write_statistics=False,
        store_schema=False,
    )
