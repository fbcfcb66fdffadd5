"""The jobs and events that any study exchanges with an agent. Each mirrors a struct in `agent/src/`.

A study's own jobs and events are subclasses of `JobSpec` and `Event`, in the study's folder.
"""

import json
from typing import ClassVar

import pydantic

from pqlab.algorithms import Implementation
from pqlab.records import Record, Window


class JobPart(Record):
    """A job, or a group of its fields. A misspelt field is refused here, as the agent would refuse it."""

    model_config = pydantic.ConfigDict(extra="forbid")


class JobSpec(JobPart):
    """What one agent process is asked to do."""

    job: ClassVar[str]
    """The variant of `Job` in `agent/src/main.rs`, in snake case."""

    def as_line(self, silence_s: float) -> str:
        """Write the job as an agent reads it. The agent ends if it then hears nothing for `silence_s`."""
        return json.dumps({"job": self.job, "silence_s": silence_s, **self.model_dump(mode="json")})


class CryptoJob(JobSpec):
    """A job whose cryptography is measured."""

    implementation: Implementation = "best"


class Event(Record):
    """Something that an agent reports."""

    event: ClassVar[str]


class SensorCommand(JobPart):
    """A program that prints watts, and its arguments."""

    command: tuple[str, ...]


class Sensors(JobPart):
    """What the agent samples besides CPU use, temperature and frequency."""

    power: str | SensorCommand | None
    """The word for a sensor that the agent knows, such as `pmic`, or a command."""
    rails: tuple[str, ...]
    """The rails to add up. Empty for a sensor that gives a single figure."""


class Tunnel(Record):
    """A UE's network interface into the 5G user plane."""

    name: str
    index: int
    """The kernel's. A tunnel that is made again has a new one, even under the same name and address."""
    address: str
    prefix_length: int
    mtu: int | None = None


class UserPlaneWatch(JobPart):
    """Asks the agent to count what the host's 5G programs and tunnel carry during the window."""

    tunnel_name: str | None
    """`None` stands for the newest of UERANSIM's interfaces."""
    tunnel: Tunnel | None
    """The job ends if this tunnel goes down or changes. A host that is no UE has none."""


class Recording(JobPart):
    """Where a job spools its rows, and what it records about its host."""

    folder: str
    sensors: Sensors | None
    """`None` switches sampling off."""
    user_plane: UserPlaneWatch | None = None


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


class Left(Event):
    """The job has cleaned up, after the command `leave`."""

    event = "left"
