"""The jobs and events that any study exchanges with an agent. Each mirrors a struct in `agent/src/`.

A study's own jobs and events are subclasses of `JobSpec` and `Event`, in the study's folder.
"""

from typing import Any, ClassVar

import pydantic

from pqlab.records import Record, Window


class JobPart(Record):
    """A job, or a group of its fields. A misspelt field is refused here, as the agent would refuse it."""

    model_config = pydantic.ConfigDict(extra="forbid")


class JobSpec(JobPart):
    """What one agent process is asked to do."""

    job: ClassVar[str]
    """The variant of `Job` in `agent/src/main.rs`, in snake case."""


class Event(Record):
    """Something that an agent reports."""

    event: ClassVar[str]


class Sensors(JobPart):
    """What the agent samples besides CPU use, temperature and frequency."""

    power: str | None
    rails: tuple[str, ...]


class Recording(JobPart):
    """Where a job spools its rows, and what it records about its host."""

    folder: str
    sensors: Sensors | None
    """`None` switches sampling off."""
    user_plane: dict[str, Any] | None = None


class IdleJob(JobSpec):
    """A window in which the agent does nothing but sample."""

    job = "idle"
    duration_s: float | None
    """`None` keeps the window open until the command `stop`."""
    recording: Recording


class Ready(Event):
    """The job is set up, and waits for the command `start`."""

    event = "ready"


class Started(Event):
    """The window is open."""

    event = "started"


class Done(Event, Window):
    """The window has closed."""

    event = "done"


class Fetched(Event):
    """Every table has been sent."""

    event = "fetched"
