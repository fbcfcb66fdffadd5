"""`trials.jsonl`, which has a line for each time that a trial was begun, aborted or saved.

Lines are only ever added, and each ends in a checksum of itself. A last line says that the run is finished.
`trials.copy.jsonl` then gets the same lines, so that damage to either file costs no trial.
"""

import json
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from pqlab.errors import PqlabError
from pqlab.records import Record
from pqlab.store import format as layout
from pqlab.store.archive.places import on_disk
from pqlab.store.format import AbortedTrial, SavedTrial, StartedTrial
from pqlab.store.manifest import Manifest
from pqlab.store.stored_trial import LeftOut, describe_numbers

_FILES = (layout.TRIAL_LOG, layout.TRIAL_LOG_COPY)
_BEFORE_CHECKSUM = b',"line_crc32":'
_FINISHED_PREFIX = b'{"event":"finished"'
_NO_OUTCOME = "the controller was killed, or is still measuring it"


class _Line(Record):
    run_id: str | None = None
    """The manifest's `pqlab_run_id`, if it has one."""


class Begun(_Line):
    """A trial has begun. It counts as aborted until a later line with its `start_id` says otherwise."""

    event: Literal["begun"] = "begun"
    start_id: str
    """Tells apart the starts of a trial that had to be repeated."""
    trial: StartedTrial


class Aborted(_Line):
    """A trial has ended in an error or an interruption."""

    event: Literal["aborted"] = "aborted"
    start_id: str
    trial: AbortedTrial


class Saved(_Line):
    """A trial's tables are on the disk."""

    event: Literal["saved"] = "saved"
    start_id: str
    trial: SavedTrial


class Finished(_Line):
    """The run has all its trials, and its tables are Parquet files."""

    event: Literal["finished"] = "finished"
    planned_trials: int
    """As in the manifest of that time. An extension raises the number there, which makes the run unfinished."""


Event = Begun | Aborted | Saved | Finished
_EVENT: pydantic.TypeAdapter[Event] = pydantic.TypeAdapter(
    Annotated[Event, pydantic.Field(discriminator="event")]
)


@dataclass
class TrialLog:
    """A run's own intact lines, from its log and from the copy, each line once."""

    events: dict[bytes, Event] = field(default_factory=dict)
    """By the line that holds it."""
    left_out: LeftOut = field(default_factory=LeftOut)

    def saved(self) -> list[SavedTrial]:
        """List the saved trials in the order of their numbers."""
        trials = [event.trial for event in self.events.values() if isinstance(event, Saved)]
        return sorted(trials, key=lambda trial: trial.number)

    def aborted(self) -> list[AbortedTrial]:
        """List the starts that did not end in a saved trial."""
        events = self.events.values()
        saved_ids = {event.start_id for event in events if isinstance(event, Saved)}
        trials = {}
        for event in events:
            if isinstance(event, Saved | Finished) or event.start_id in saved_ids:
                continue
            if isinstance(event, Aborted):
                trials[event.start_id] = event.trial
            else:
                trials.setdefault(event.start_id, AbortedTrial(**dict(event.trial), reason=_NO_OUTCOME))
        return sorted(trials.values(), key=lambda trial: (trial.number, trial.started_utc))


class _LogReader:
    """Gathers the lines of both files into one `TrialLog`."""

    def __init__(self, folder: Path, run_id: str | None) -> None:
        self.log = TrialLog()
        self._folder = folder
        self._run_id = run_id
        self._places_of_trials: dict[int, str] = {}

    def add_file(self, file_name: str, lines: list[bytes]) -> None:
        left_out = self.log.left_out
        seen = set()
        foreign_line_numbers = []
        for line_number, line in enumerate(lines, 1):
            if not line:
                continue
            place = f"{file_name} (line {line_number})"
            event = self.log.events.get(line) or _parse(line)
            if event is None:
                left_out.damaged.append(place)
            elif event.run_id != self._run_id:
                foreign_line_numbers.append(line_number)
            elif line not in self.log.events:
                self._add_event(line, event, place)
            elif line in seen and isinstance(event, Saved):
                left_out.repeated.append(place)
            seen.add(line)
        if foreign_line_numbers:
            left_out.foreign.append(f"{file_name} ({describe_numbers('line', foreign_line_numbers)})")

    def _add_event(self, line: bytes, event: Event, place: str) -> None:
        if isinstance(event, Saved):
            number = event.trial.number
            if number in self._places_of_trials:
                raise PqlabError(
                    f"{self._places_of_trials[number]} and {place} in {self._folder} each have a different "
                    f"trial {number}, so one is another run's. Remove what was added, or restore the file from a "
                    "backup."
                )
            self._places_of_trials[number] = place
        self.log.events[line] = event


def read_log(folder: Path, manifest: Manifest) -> TrialLog:
    """Read a run's log, and fill its gaps from the copy."""
    # The copy is read first, because a writer may be adding lines, and the log must have all that the copy has.
    copy_lines = _read_lines(folder / layout.TRIAL_LOG_COPY)
    lines = _read_lines(folder / layout.TRIAL_LOG)
    reader = _LogReader(folder, manifest.pqlab_run_id)
    log = reader.log
    reader.add_file(layout.TRIAL_LOG, lines)
    is_damage_named = bool(log.left_out.damaged or log.left_out.foreign)
    saved_count = len(log.saved())
    reader.add_file(layout.TRIAL_LOG_COPY, copy_lines)
    if len(log.saved()) > saved_count and not is_damage_named:
        log.left_out.damaged.append(f"{layout.TRIAL_LOG} (some lines are missing)")
    if log.left_out.foreign and not log.events:
        raise PqlabError(
            f"{folder / layout.MANIFEST} and {layout.TRIAL_LOG} belong to different runs. Restore the wrong one "
            "from a backup."
        )
    return log


def says_finished(folder: Path, manifest: Manifest) -> bool:
    """Whether the run was finished with the trials that its manifest plans. No trial's line is parsed."""
    for name in _FILES:
        for line in _read_lines(folder / name):
            event = _parse(line) if line.startswith(_FINISHED_PREFIX) else None
            if not isinstance(event, Finished):
                continue
            if event.run_id == manifest.pqlab_run_id and event.planned_trials >= manifest.planned_trials:
                return True
    return False


def equals_its_copy(folder: Path) -> bool:
    """Whether the log and its copy have the same lines, as they do in a finished run that is not damaged."""
    return _read_lines(folder / layout.TRIAL_LOG) == _read_lines(folder / layout.TRIAL_LOG_COPY)


def add_event(folder: Path, event: Event) -> None:
    file = folder / layout.TRIAL_LOG
    _mend_last_line(file)
    # If a power failure takes the line of a trial's beginning, no result is lost with it.
    layout.append(file, _joined([as_line(event)]), durably=not isinstance(event, Begun))


def mark_finished(folder: Path, log: TrialLog, manifest: Manifest) -> None:
    """Write the copy, and the line that says that the run is finished."""
    finished = Finished(run_id=manifest.pqlab_run_id, planned_trials=manifest.planned_trials)
    lines = dict.fromkeys([*log.events, as_line(finished)])
    layout.write_whole(folder / layout.TRIAL_LOG_COPY, _joined(lines))
    add_event(folder, finished)


def as_line(event: Event) -> bytes:
    """Write an event as JSON that ends in its own checksum, since one changed digit leaves JSON valid."""
    # The kind of event comes first, so that `says_finished` finds its line without parsing the others.
    entries = {"event": event.event, **event.model_dump()}
    content = json.dumps(entries, separators=(",", ":")).encode()
    return _sealed(content.removesuffix(b"}"))


def _sealed(content: bytes) -> bytes:
    return b"%s%s%d}" % (content, _BEFORE_CHECKSUM, zlib.crc32(content))


def _is_sealed(line: bytes) -> bool:
    content, _, _ = line.rpartition(_BEFORE_CHECKSUM)
    return line == _sealed(content)


def _parse(line: bytes) -> Event | None:
    if not _is_sealed(line):
        return None
    try:
        return _EVENT.validate_python(json.loads(line))
    except ValueError:
        return None


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)


def _read_lines(file: Path) -> list[bytes]:
    """Read a file's lines, without a last one that a crash has cut short or that is still being written."""
    try:
        content = on_disk(file).read_bytes()
    except OSError:
        return []
    # Git may have changed the line ends.
    lines = [line.removesuffix(b"\r") for line in content.split(b"\n")]
    return lines if _is_sealed(lines[-1]) else lines[:-1]


def _mend_last_line(file: Path) -> None:
    """Remove a last line that a crash has cut short, so that the next one does not join it."""
    if not file.exists() or file.stat().st_size == 0:
        return
    with file.open("r+b") as stream:
        stream.seek(-1, os.SEEK_END)
        if stream.read(1) == b"\n":
            return
        stream.seek(0)
        content = stream.read()
        start = content.rfind(b"\n") + 1
        if _is_sealed(content[start:].removesuffix(b"\r")):
            stream.write(b"\n")
        else:
            stream.truncate(start)
