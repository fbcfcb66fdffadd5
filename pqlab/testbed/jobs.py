"""The controller's side of the conversation with an agent; `agent/src/control.rs` describes it."""

import contextlib
import json
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from types import TracebackType
from typing import Any, Self, TypeVar, overload

from pydantic_core import to_jsonable_python

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.host import Host
from pqlab.testbed.link import LINK_FAILURES, READ_BYTES
from pqlab.testbed.messages import Event, JobSpec

Fields = dict[str, Any]
AnyEvent = TypeVar("AnyEvent", bound=Event)

_HEARTBEATS_PER_SILENCE = 10
_EVENT_START = b'{"event":'


class Crew:
    """Jobs that run together. If one fails, waiting for any of them fails, and all are ended."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.changed = threading.Condition()
        self.failure: PqlabError | None = None

    def start(self, host: Host, job: JobSpec | str, **fields: Any) -> "Job":
        if isinstance(job, JobSpec):  # SCAFFOLD: a job given as a string and fields goes once none is left.
            job, fields = job.job, job.model_dump(mode="json")
        fields = to_jsonable_python(fields)
        self.jobs.append(Job(self, host, {"job": job, "silence_s": host.silence_s, **fields}))
        return self.jobs[-1]

    def start_script(self, host: Host, command: Sequence[str]) -> "Job":
        """A program that converses as the agent does, for work that needs more rights than the agent has."""
        self.jobs.append(Job(self, host, {}, command))
        return self.jobs[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        for job in self.jobs:
            job.ask_to_end()
        for job in self.jobs:
            job.await_end()


class Job:
    """One agent process."""

    def __init__(self, crew: Crew, host: Host, description: Fields, command: Sequence[str] = ()) -> None:
        self.host, self._crew = host, crew
        self.tables: dict[str, bytes] = {}
        self._events: dict[str, deque[Fields]] = defaultdict(deque)
        self._unread = bytearray()
        self._sending = threading.Lock()
        self._ending = self._fell_silent = False
        self._pid: int | None = None
        self._process = host.spawn(command)
        self._process.stream.settimeout(host.silence_s / _HEARTBEATS_PER_SILENCE)
        self._heard_at = self._beat_at = time.monotonic()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self.send(json.dumps(description))
        self._listener.start()

    def send(self, line: str) -> None:
        # The listener meets the same failure, and knows more about its cause.
        with self._sending, contextlib.suppress(*LINK_FAILURES):
            if not self._ending:
                self._process.stream.sendall(line.encode() + b"\n")

    @overload
    def expect(self, event: type[AnyEvent], within_s: float = 0) -> AnyEvent: ...
    @overload
    def expect(self, event: str, within_s: float = 0) -> Fields: ...  # SCAFFOLD

    def expect(self, event: Any, within_s: float = 0) -> Any:
        if isinstance(event, str):  # SCAFFOLD: an event named by a string goes once none is left.
            return self._next_event(event, within_s)
        return event.model_validate(self._next_event(event.event, within_s))

    def _next_event(self, event: str, within_s: float) -> Fields:
        """The next `event`, for which the agent has `within_s` and a margin."""
        patience_s = within_s + max(4 * self.host.silence_s, 60)
        with self._crew.changed:
            self._crew.changed.wait_for(lambda: self._events[event] or self._crew.failure, patience_s)
            if self._events[event]:
                return self._events[event].popleft()
            raise self._crew.failure or HostError(
                f"{self.host.name}: the agent was not {event} after {patience_s:.0f} s. Check the host's load."
            )

    def ask_to_end(self) -> None:
        with self._sending:
            self._ending = True
        self._process.close_input()

    def await_end(self) -> None:
        if self._process.finish(0 if self._fell_silent else min(self.host.silence_s, 5)) is None:
            self.host.note_stray_agent(self._pid)

    def _listen(self) -> None:
        failure: PqlabError
        try:
            while True:
                self._read_event()
        except PqlabError as reported:
            failure = reported
        except TimeoutError:
            self._fell_silent = True
            failure = HostError(
                f"{self.host.name}: no sign of life for {self.host.silence_s:g} s. Check its power and network."
            )
        except (*LINK_FAILURES, ValueError):
            said = "" if self._ending else self._process.last_stderr()
            failure = HostError(
                f"{self.host.name}: the agent was ended or its connection was lost"
                f"{f' (it last said: {said})' if said else ''}. Check the host's network and memory."
            )
        with self._crew.changed:
            self._crew.failure = self._crew.failure or failure
            self._crew.changed.notify_all()

    def _read_event(self) -> None:
        while (end := self._unread.find(b"\n")) < 0:
            self._receive()
        line = self._take(end + 1)
        if _EVENT_START not in line:  # The login shell may print something of its own.
            return
        message = json.loads(line[line.index(_EVENT_START) :])
        event, fields = message["event"], message["fields"]
        if event == "error":
            raise PqlabError(f"{self.host.name}: {fields['message']}")
        if event == "disturbed":
            raise HostError(f"{self.host.name}: {fields['message']}")
        if event == "table":
            self.tables[fields["name"]] = self._take(fields["bytes"])
        elif event == "alive":
            self._pid = fields["pid"]
        else:
            with self._crew.changed:
                self._events[event].append(fields)
                self._crew.changed.notify_all()

    def _take(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._receive()
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def _receive(self) -> None:
        """Wait briefly for bytes, and send a heartbeat if one is due."""
        if time.monotonic() - self._beat_at >= self.host.silence_s / _HEARTBEATS_PER_SILENCE:
            self._beat_at = time.monotonic()
            self.send("")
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
