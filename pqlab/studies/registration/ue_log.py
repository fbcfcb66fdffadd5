"""Reading each UE's times and outcome from the log of `nr-ue`, whose clock counts whole milliseconds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

_REGISTERING = "Sending Initial Registration"
_REGISTERED = "Initial Registration is successful"
_ASKING_FOR_SESSION = "Sending PDU Session Establishment Request"
_HAS_SESSION = "PDU Session establishment is successful"
_BARRED = "No response from RRC from UAC checks"

# The outcome that each of these texts means.
_FAILURES = {
    "Initial Registration failed": "registration_rejected",
    "Authentication Reject received": "registration_rejected",
    "Sending Authentication Failure": "authentication_failed",
    "NAS timer[3510] expired": "registration_timeout",
    "PDU Session Establishment Reject received": "session_rejected",
    "SM forwarding failure": "session_rejected",
    "due to T3580 expiry": "session_timeout",
    "RRC Establishment failure": "radio_failure",
    "Radio link failure": "radio_failure",
}
FINAL_WORDS = [_HAS_SESSION, *_FAILURES]
"""After one of these a UE's attempt is over. It may try again later, which does not count."""

# An `nr-ue` with only one UE names no IMSI.
_LINE = re.compile(r"\[(?P<time>[\d-]+ [\d:.]+)\] \[(?:(?P<imsi>\d+)\|)?[\w-]+\] \[\w+\] (?P<text>.*)")
_MILLISECOND = timedelta(milliseconds=1)


@dataclass(frozen=True)
class _Entry:
    time: datetime
    text: str


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One UE's first attempt to register and open a session. The fields are columns of `registrations`."""

    start_ms: float | None = None
    """When it sent its request, after the first UE of its wave."""
    registration_ms: float | None = None
    session_ms: float | None = None
    latency_ms: float | None = None
    """From the request for registration until the session was open."""
    was_barred: bool = False
    """Whether UERANSIM paused the UE in mid-attempt, since one of its threads got no core in time."""
    outcome: str
    detail: str | None = None


def attempts_in(lines: Iterable[str], ues: int) -> list[Attempt]:
    """Read the attempt of each of a wave's `ues`, in the order of their IMSIs."""
    entries_by_imsi: dict[str, list[_Entry]] = defaultdict(list)
    for line in lines:
        parts = _LINE.fullmatch(line)
        if parts and (parts["imsi"] or ues == 1):
            entry = _Entry(datetime.fromisoformat(parts["time"]), parts["text"])
            entries_by_imsi[parts["imsi"] or ""].append(entry)

    stories = [_until_the_outcome(entries_by_imsi[imsi]) for imsi in sorted(entries_by_imsi)]
    starts = [_time_of(_REGISTERING, story) for story in stories]
    first_start = min((start for start in starts if start), default=None)
    attempts = [_attempt_of(story, first_start) for story in stories]
    silent = Attempt(outcome="not_started", detail="the UE logged nothing")
    return attempts + [silent] * (ues - len(attempts))


def _until_the_outcome(entries: list[_Entry]) -> list[_Entry]:
    for index, entry in enumerate(entries):
        if any(words in entry.text for words in FINAL_WORDS):
            return entries[: index + 1]
    return entries


def _attempt_of(story: Sequence[_Entry], first_start: datetime | None) -> Attempt:
    start = _time_of(_REGISTERING, story)
    session_open = _time_of(_HAS_SESSION, story)
    last_words = story[-1].text
    return Attempt(
        start_ms=_ms_between(first_start, start),
        registration_ms=_ms_between(start, _time_of(_REGISTERED, story)),
        session_ms=_ms_between(_time_of(_ASKING_FOR_SESSION, story), session_open),
        latency_ms=_ms_between(start, session_open),
        was_barred=any(_BARRED in entry.text for entry in story if start and entry.time > start),
        outcome="ok" if session_open else _failure_of(last_words, has_started=start is not None),
        detail=None if session_open else last_words,
    )


def _failure_of(last_words: str, *, has_started: bool) -> str:
    for words, outcome in _FAILURES.items():
        if words in last_words:
            return outcome
    return "unfinished" if has_started else "not_started"


def _time_of(words: str, story: Sequence[_Entry]) -> datetime | None:
    return next((entry.time for entry in story if words in entry.text), None)


def _ms_between(start: datetime | None, end: datetime | None) -> float | None:
    if start is None or end is None:
        return None
    return (end - start) / _MILLISECOND
