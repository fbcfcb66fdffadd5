"""`CommandStudy`: a study that times a command on each client."""

import os
import shlex
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from pqlab.errors import PqlabError
from pqlab.project_code import ProjectCodeError
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial, Purpose
from pqlab.store.schemas import TEXT, Schemas
from pqlab.study.base import SHORTEST_WITH_SENSOR_S, Study, settle_s
from pqlab.study.parameters import Count, Seconds, StudyParameters
from pqlab.study.recording import Watchers, collect
from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Done, JobSpec, Ready, Recording

_MOST_ATTEMPTS = 1_000_000
_SHORTEST_REHEARSAL_TIMEOUT_S = 5.0

_TABLES: Schemas = {
    "attempts": pa.schema(
        {
            "start_ns": pa.int64(),
            "latency_ms": pa.float64(),
            "outcome": TEXT,
            "exit_status": pa.int32(),
            "detail": TEXT,
        }
    )
}


class CommandJob(JobSpec):
    """Run a command again and again, and time each execution."""

    job = "command"
    command: list[str]
    attempts: int
    warmup_attempts: int
    min_duration_s: float
    timeout_s: float
    recording: Recording


class CommandParameters(StudyParameters):
    """The parameters that every `CommandStudy` has."""

    attempts: Count = Field(default=10, ge=1, le=_MOST_ATTEMPTS)
    """How often each client runs the command in a trial, at least."""
    warmup_attempts: Count = Field(default=1, ge=0, le=_MOST_ATTEMPTS)
    """Executions before the timed ones, which are not kept."""
    min_duration_s: Seconds = 0.3
    """The clients go on until a trial has lasted this long. With a power sensor, the default is 2 s."""
    timeout_s: Seconds = Field(default=10, gt=0)
    """An execution that takes longer is ended, and counts as failed."""


class CommandStudy(Study[CommandParameters]):
    """A study that times a command. A subclass must define `command`.

    The agent on each client runs the command in a loop, and times each execution from its start to its exit.
    Each execution is a row of the table `attempts`, and one that exits with a status other than 0 has failed.

    Args:
        profile: `quick` or `full`, which chooses the entry of `profiles`.
        settings: The parameters that the user set. They outrank the profile's.
    """

    Parameters: ClassVar[type[CommandParameters]] = CommandParameters
    drives_agents = True
    schemas = _TABLES
    caveat = (
        "Latency runs from the start of a command to its exit. Only the exit status was checked, not what the "
        "command did or where its traffic went."
    )

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        self._attempt_s: dict[str, float] = {}
        self._overhead_s = 0.0

    @abstractmethod
    def command(self, lab: Lab, cell: Cell) -> Sequence[str]:
        """Return the program and its arguments for one cell. No shell reads them.

        `cell` is a dict with a value of each `Grid` parameter. `lab.server_address` is the server's address.
        """

    def adapt(self, lab: Lab) -> None:
        """Lengthen the trials if a host has a power sensor, unless the user has set `min_duration_s`."""
        if lab.has_sensor and "min_duration_s" not in self.chosen:
            min_duration_s = max(self.parameters.min_duration_s, SHORTEST_WITH_SENSOR_S)
            self.parameters = self.parameters.model_copy(update={"min_duration_s": min_duration_s})

    def rehearse(self, lab: Lab) -> None:
        """Run each cell's command once on each client, and stop at the first that fails."""
        # A tight timeout is something to measure, and no sign of a broken command.
        timeout_s = max(self.parameters.timeout_s, _SHORTEST_REHEARSAL_TIMEOUT_S)
        once = {"attempts": 1, "warmup_attempts": 0, "min_duration_s": 0, "timeout_s": timeout_s}
        parameters = self.parameters.model_copy(update=once)
        for cell in self.cells():
            if cell == IDLE:
                continue
            command = self._checked_command(lab, cell)
            started = time.monotonic()
            attempts = _time_command(lab, command, parameters).tables["attempts"]
            for attempt in attempts.to_pylist():
                if attempt["outcome"] != "ok":
                    raise PqlabError(_describe_failure(attempt, command))
            attempt_s = pc.max(attempts["latency_ms"]).as_py() / 1e3
            self._attempt_s[repr(cell)] = attempt_s
            self._overhead_s = max(time.monotonic() - started - attempt_s, 0)

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        """Estimate how many seconds one trial will take, from the rehearsal."""
        if cell == IDLE:
            return self._overhead_s + self.baseline_s(lab) + settle_s(lab)
        attempt_s = self._attempt_s.get(repr(cell), 0)
        window_s = max(self.parameters.attempts * attempt_s, self.parameters.min_duration_s)
        return self._overhead_s + self.parameters.warmup_attempts * attempt_s + window_s

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        """Estimate the rows of one trial, from the rehearsal."""
        attempts: float = self.parameters.attempts
        if self._attempt_s.get(repr(cell)):
            attempts = max(attempts, self.parameters.min_duration_s / self._attempt_s[repr(cell)])
        return {"attempts": attempts * len(lab.clients)}

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        """Time the cell's command on every client at once, while the other hosts record their power."""
        return _time_command(lab, self._checked_command(lab, trial.cell), self.parameters)

    def _checked_command(self, lab: Lab, cell: Cell) -> list[str]:
        words = self.command(lab, cell)
        is_list = isinstance(words, list | tuple) and len(words) > 0
        if not is_list or not all(isinstance(word, str | int | float | os.PathLike) for word in words):
            raise ProjectCodeError(
                f"studies/{self.name}: `command` returned {words!r}. Return the program and each argument as a "
                'list, such as ["sleep", "1"]. For a shell, return ["sh", "-c", SCRIPT].'
            )
        return [str(word) for word in words]


def _time_command(lab: Lab, command: list[str], parameters: CommandParameters) -> Measurement:
    with Crew() as crew:
        watchers = Watchers(crew, lab, [host for host in lab.hosts if host not in lab.clients])
        clients = []
        for host in lab.clients:
            job = CommandJob(
                command=command,
                attempts=parameters.attempts,
                warmup_attempts=parameters.warmup_attempts,
                min_duration_s=parameters.min_duration_s,
                timeout_s=parameters.timeout_s,
                recording=lab.recording(host),
            )
            clients.append(crew.start(host, job))
        for client in clients:
            client.expect(Ready, parameters.warmup_attempts * parameters.timeout_s)
        watchers.start()
        for client in clients:
            client.send("start")
        longest_s = parameters.min_duration_s + (parameters.attempts + 1) * parameters.timeout_s
        windows = {client: client.expect(Done, min(longest_s, 1e8)) for client in clients}
        return collect(lab, {**windows, **watchers.stop()}, _TABLES)


def _describe_failure(attempt: Mapping[str, Any], command: list[str]) -> str:
    if attempt["outcome"] == "timeout":
        how = "did not end in time; raise `timeout_s` if it is only slow"
    elif attempt["exit_status"] is None:
        how = "could not be run to its end"
    else:
        how = f"exited with status {attempt['exit_status']}"
    said = f" It said: {attempt['detail']}" if attempt["detail"] else ""
    return (
        f"{attempt['host']}: in the rehearsal, `{shlex.join(command)}` {how}.{said}\n"
        "Nothing was measured. Make that command succeed on that host, then repeat this one."
    )
