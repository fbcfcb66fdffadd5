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

from pqlab.records import Record
from pqlab.store import format as layout
from pqlab.store.format import AbortedTrial, SavedTrial, StartedTrial

_FILES = (layout.TRIAL_LOG, layout.TRIAL_LOG_COPY)
_BEFORE_CHECKSUM = b',"line_crc32":'
_FINISHED_PREFIX = b'{"event":"finished"'
_NO_OUTCOME = "the controller was killed, or is still measuring it"


class Begun(Record):
    """A trial has begun. It counts as aborted until a later line with its `start_id` says otherwise."""

    event: Literal["begun"] = "begun"
    start_id: str
    """Tells apart the starts of a trial that had to be repeated."""
    trial: StartedTrial


class Aborted(Record):
    """A trial has ended in an error or an interruption."""

    event: Literal["aborted"] = "aborted"
    start_id: str
    trial: AbortedTrial


class Saved(Record):
    """A trial's tables are on the disk."""

    event: Literal["saved"] = "saved"
    start_id: str
    trial: SavedTrial


class Finished(Record):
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
    """The intact lines of a run's log and of its copy, each line once."""

    events: dict[bytes, Event] = field(default_factory=dict)
    """By the line that holds it."""
    damaged: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)

    def saved(self) -> list[SavedTrial]:
        """List the saved trials in the order of their numbers, each number once."""
        trials: dict[int, SavedTrial] = {}
        for event in self.events.values():
            if isinstance(event, Saved):
                trials.setdefault(event.trial.number, event.trial)
        return [trials[number] for number in sorted(trials)]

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


def read_log(folder: Path) -> TrialLog:
    """Read a run's log, and fill its gaps from the copy."""
    # The copy is read first, because a writer may be adding lines, and the log must have all that the copy has.
    copy_lines = _read_lines(folder / layout.TRIAL_LOG_COPY)
    lines = _read_lines(folder / layout.TRIAL_LOG)
    log = TrialLog()
    _add_lines(log, layout.TRIAL_LOG, lines)
    is_damage_named = bool(log.damaged)
    saved_count = len(log.saved())
    _add_lines(log, layout.TRIAL_LOG_COPY, copy_lines)
    if len(log.saved()) > saved_count and not is_damage_named:
        log.damaged.append(f"{layout.TRIAL_LOG} (some lines are missing)")
    return log


def says_finished(folder: Path, planned_trials: int) -> bool:
    """Whether a run of this many planned trials was finished. No trial's line is parsed."""
    for name in _FILES:
        for line in _read_lines(folder / name):
            event = _parse(line) if line.startswith(_FINISHED_PREFIX) else None
            if isinstance(event, Finished) and event.planned_trials >= planned_trials:
                return True
    return False


def add_event(folder: Path, event: Event) -> None:
    file = folder / layout.TRIAL_LOG
    _mend_last_line(file)
    # If a power failure takes the line of a trial's beginning, no result is lost with it.
    layout.append(file, _joined([as_line(event)]), durably=not isinstance(event, Begun))


def mark_finished(folder: Path, log: TrialLog, planned_trials: int) -> None:
    """Write the copy, and the line that says that the run is finished."""
    finished = Finished(planned_trials=planned_trials)
    lines = dict.fromkeys([*log.events, as_line(finished)])
    layout.write_whole(folder / layout.TRIAL_LOG_COPY, _joined(lines))
    add_event(folder, finished)


def as_line(event: Event) -> bytes:
    """Write an event as JSON that ends in its own checksum, since one changed digit leaves JSON valid."""
    content = json.dumps(event.model_dump(), separators=(",", ":")).encode()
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
        content = file.read_bytes()
    except OSError:
        return []
    # Git may have changed the line ends.
    lines = [line.removesuffix(b"\r") for line in content.split(b"\n")]
    return lines if _is_sealed(lines[-1]) else lines[:-1]


def _add_lines(log: TrialLog, file_name: str, lines: list[bytes]) -> None:
    saved_numbers = set()
    for line_number, line in enumerate(lines, 1):
        if not line:
            continue
        event = log.events.get(line) or _parse(line)
        if event is None:
            log.damaged.append(f"{file_name} (line {line_number})")
            continue
        if isinstance(event, Saved):
            if event.trial.number in saved_numbers:
                log.repeated.append(f"{file_name} (line {line_number})")
                continue
            saved_numbers.add(event.trial.number)
        log.events[line] = event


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
