"""The controller's side of the conversation with an agent; `agent/src/control.rs` describes it."""

import contextlib
import json
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, Self, TypeVar

import pydantic

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.host import Host
from pqlab.testbed.link import LINK_FAILURES, READ_BYTES
from pqlab.testbed.messages import Event, JobSpec

Fields = dict[str, Any]
"""A job or an event as plain JSON."""
AnyEvent = TypeVar("AnyEvent", bound=Event)

_HEARTBEAT = ""
_HEARTBEATS_PER_SILENCE = 10
_EVENT_START = b'{"event":'
# How much longer than expected an event may take: this many times `silence_s`, and at least a minute.
_MARGIN_SILENCES = 4
_SHORTEST_MARGIN_S = 60
_LONGEST_WAIT_FOR_EXIT_S = 5


class _Alive(Event):
    """The agent's heartbeat."""

    event = "alive"
    pid: int | None
    """`None` from a script."""


class _Failed(Event):
    """The job cannot be done, and trying again would not help."""

    event = "error"
    message: str


class _Disturbed(Event):
    """Something outside the job spoiled it, so it is worth trying again."""

    event = "disturbed"
    message: str


class _TableFollows(Event):
    """The next bytes are a table, as CSV."""

    event = "table"
    name: str
    size: int = pydantic.Field(alias="bytes")


class Crew:
    """Jobs that run together, for a `with` statement. Leaving it ends them all.

    If one job fails, waiting for any of them raises that failure.
    """

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.changed = threading.Condition()
        """Notified when any job gets an event or fails."""
        self.failure: PqlabError | None = None

    def start(self, host: Host, job: JobSpec) -> "Job":
        """Start an agent on `host`, and send it `job`."""
        started = Job(
            self, host, {"job": job.job, "silence_s": host.silence_s, **job.model_dump(mode="json")}
        )
        self.jobs.append(started)
        return started

    def start_script(self, host: Host, command: Sequence[str]) -> "Job":
        """Start a `command` on `host` that speaks the agent's protocol, for work that needs more rights."""
        started = Job(self, host, {}, command)
        self.jobs.append(started)
        return started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for job in self.jobs:
            job.ask_to_end()
        for job in self.jobs:
            job.await_end()


class Job:
    """One agent process. A thread reads its events and sends it heartbeats.

    Attributes:
        host: Where it runs.
        tables: By name, the CSV of each table that it has sent.
    """

    def __init__(self, crew: Crew, host: Host, description: Fields, command: Sequence[str] = ()) -> None:
        self.host = host
        self.tables: dict[str, bytes] = {}
        self._crew = crew
        self._events: dict[str, deque[Fields]] = defaultdict(deque)
        self._unread = bytearray()
        self._sending = threading.Lock()
        self._is_ending = False
        self._fell_silent = False
        self._pid: int | None = None
        self._heartbeat_interval_s = host.silence_s / _HEARTBEATS_PER_SILENCE

        self._process = host.spawn(command)
        self._process.stream.settimeout(self._heartbeat_interval_s)
        self._heard_at = time.monotonic()
        self._heartbeat_sent_at = time.monotonic()
        self.send(json.dumps(description))
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, line: str) -> None:
        """Send a command, such as `start`."""
        # A failure is left to the listener, which meets it too and knows more about its cause.
        with self._sending, contextlib.suppress(*LINK_FAILURES):
            if not self._is_ending:
                self._process.stream.sendall(line.encode() + b"\n")

    def expect(self, event: type[AnyEvent], within_s: float = 0) -> AnyEvent:
        """Wait for the next event of one kind, and return it.

        Args:
            event: The kind, such as `Ready`.
            within_s: The seconds that the agent's work may take. A margin of a minute or more is added.
        """
        return event.model_validate(self._next_event(event.event, within_s))

    def ask_to_end(self) -> None:
        """Close the agent's input, on which it exits."""
        with self._sending:
            self._is_ending = True
        self._process.close_input()

    def await_end(self) -> None:
        """Wait briefly for the agent to exit. One that does not is ended when its host is next connected."""
        patience_s = 0 if self._fell_silent else min(self.host.silence_s, _LONGEST_WAIT_FOR_EXIT_S)
        if self._process.finish(patience_s) is None:
            self.host.note_stray_agent(self._pid)

    def _next_event(self, name: str, within_s: float) -> Fields:
        patience_s = within_s + max(_MARGIN_SILENCES * self.host.silence_s, _SHORTEST_MARGIN_S)
        with self._crew.changed:
            arrived = self._events[name]
            self._crew.changed.wait_for(lambda: arrived or self._crew.failure, patience_s)
            if arrived:
                return arrived.popleft()
            if self._crew.failure:
                raise self._crew.failure
        raise HostError(
            f"{self.host.name}: the agent did not report '{name}' in {patience_s:.0f} s. Check the host's load."
        )

    def _listen(self) -> None:
        failure = self._read_until_failure()
        with self._crew.changed:
            if self._crew.failure is None:
                self._crew.failure = failure
            self._crew.changed.notify_all()

    def _read_until_failure(self) -> PqlabError:
        """Read events for as long as the agent lives, and return the reason that they stopped."""
        try:
            while True:
                self._read_event()
        except PqlabError as reported:
            return reported
        except TimeoutError:
            self._fell_silent = True
            return HostError(
                f"{self.host.name}: no sign of life for {self.host.silence_s:g} s. Check its power and network."
            )
        except (*LINK_FAILURES, ValueError):
            stderr = "" if self._is_ending else self._process.last_stderr()
            last_words = f" (it last said: {stderr})" if stderr else ""
            return HostError(
                f"{self.host.name}: the agent was ended or its connection was lost{last_words}. "
                "Check the host's network and memory."
            )

    def _read_event(self) -> None:
        line = self._read_line()
        if _EVENT_START not in line:  # The login shell may print something of its own.
            return
        message = json.loads(line[line.index(_EVENT_START) :])
        fields = message["fields"]
        match message["event"]:
            case _Failed.event:
                raise PqlabError(f"{self.host.name}: {_Failed.model_validate(fields).message}")
            case _Disturbed.event:
                raise HostError(f"{self.host.name}: {_Disturbed.model_validate(fields).message}")
            case _TableFollows.event:
                table = _TableFollows.model_validate(fields)
                self.tables[table.name] = self._read_bytes(table.size)
            case _Alive.event:
                self._pid = _Alive.model_validate(fields).pid
            case name:
                with self._crew.changed:
                    self._events[name].append(fields)
                    self._crew.changed.notify_all()

    def _read_line(self) -> bytes:
        while b"\n" not in self._unread:
            self._receive()
        return self._read_bytes(self._unread.index(b"\n") + 1)

    def _read_bytes(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._receive()
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def _receive(self) -> None:
        """Send a heartbeat if one is due, and wait briefly for more bytes."""
        if time.monotonic() - self._heartbeat_sent_at >= self._heartbeat_interval_s:
            self._heartbeat_sent_at = time.monotonic()
            self.send(_HEARTBEAT)
        try:
            chunk = self._process.stream.recv(READ_BYTES)
        except TimeoutError:
            if time.monotonic() - self._heard_at > self.host.silence_s:
                raise
            return
        if not chunk:
            raise EOFError
        self._unread += chunk
        self._heard_at = time.monotonic()
