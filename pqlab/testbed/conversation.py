"""The stream to one program that speaks the agent's protocol; `agent/src/control.rs` describes it."""

import contextlib
import json
import threading
import time
from typing import Any, Protocol

import pydantic

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.link import LINK_FAILURES, READ_BYTES, Process
from pqlab.testbed.messages import Event

Fields = dict[str, Any]
"""A job or an event as plain JSON."""

_HEARTBEAT = ""
_HEARTBEATS_PER_SILENCE = 10
_EVENT_START = b'{"event":'
_LONGEST_WAIT_FOR_EXIT_S = 5


class _Alive(Event):
    """The agent's heartbeat."""

    event = "alive"
    pid: int | None
    """`None` from a script."""


class _StandingBy(Event):
    """The job's process has ended, and the agent that started it can take another job."""

    event = "standing_by"
    cpu_ns: int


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


class Recipient(Protocol):
    """The job that gets a conversation's events. Its methods are called on the conversation's own thread."""

    def receive_event(self, name: str, fields: Fields) -> None:
        """Take an event."""

    def receive_table(self, name: str, csv: bytes) -> None:
        """Take a table."""

    def receive_failure(self, failure: PqlabError) -> None:
        """Take the reason that nothing more will come."""


class Conversation:
    """A running agent or script. A thread reads its events and sends it heartbeats, also between jobs.

    Attributes:
        pid: The program's id on its host, once it has told it. A job's own process dies with it.
        cpu_ns: The CPU time of an agent on standby and of all its finished jobs.
        failure: Why its events stopped. `None` while it lives.
        fell_silent: Whether they stopped without any sign, as behind a pulled cable.
    """

    def __init__(self, process: Process, host_name: str, silence_s: float) -> None:
        self.pid: int | None = None
        self.cpu_ns = 0
        self.failure: PqlabError | None = None
        self.fell_silent = False
        self._process = process
        self._host_name = host_name
        self._silence_s = silence_s
        self._recipient: Recipient | None = None
        self._is_busy = False
        self._was_told_to_end = False
        self._is_closing = False
        self._changed = threading.Condition()
        self._sending = threading.Lock()
        self._unread = bytearray()

        self._heartbeat_interval_s = silence_s / _HEARTBEATS_PER_SILENCE
        self._heard_at = time.monotonic()
        self._heartbeat_sent_at = time.monotonic()
        process.stream.settimeout(self._heartbeat_interval_s)
        self._listener = threading.Thread(target=self._listen, daemon=True)

    @property
    def is_standing_by(self) -> bool:
        """Whether it can take another job."""
        return not self._is_busy and not self._is_closing and self.failure is None

    def begin(self, recipient: Recipient, opening: str) -> None:
        """Send the `opening` lines of a job, and pass all that comes of it to `recipient`."""
        with self._changed:
            self._recipient = recipient
            self._is_busy = True
            self._was_told_to_end = False
            failure = self.failure
        if failure:
            recipient.receive_failure(failure)
            return
        self.send(opening)
        # The listener sends heartbeats. Started any earlier, one might reach a script in place of its job.
        if self._listener.ident is None:
            self._listener.start()

    def send(self, line: str) -> None:
        """Send one line."""
        # A failure is left to the listener, which meets it too and knows more about its cause.
        with self._sending, contextlib.suppress(*LINK_FAILURES):
            if not self._is_closing:
                self._process.stream.sendall(line.encode() + b"\n")

    def end_job(self) -> None:
        """Tell the job's process to exit, and leave the agent that started it up."""
        if self._is_busy and not self._was_told_to_end:
            self._was_told_to_end = True
            self.send("end")

    def await_standby(self) -> None:
        """Wait until the job's process has gone or the agent has failed, as it does after `silence_s` of silence."""
        with self._changed:
            self._changed.wait_for(lambda: not self._is_busy or self.failure, 3 * self._silence_s)

    def close_input(self) -> None:
        """Close the program's input, on which it exits."""
        with self._sending:
            self._is_closing = True
        self._process.close_input()

    def await_exit(self) -> bool:
        """Wait briefly for the program to exit, and say whether it was seen to."""
        patience_s = 0 if self.fell_silent else min(self._silence_s, _LONGEST_WAIT_FOR_EXIT_S)
        return self._process.finish(patience_s) is not None

    def _listen(self) -> None:
        failure = self._read_until_failure()
        with self._changed:
            self.failure = failure
            if self._recipient:
                self._recipient.receive_failure(failure)
            self._changed.notify_all()

    def _read_until_failure(self) -> PqlabError:
        """Read events for as long as the program lives, and return the reason that they stopped."""
        try:
            while True:
                self._read_event()
        except PqlabError as reported:
            return reported
        except TimeoutError:
            self.fell_silent = True
            return HostError(
                f"{self._host_name}: no sign of life for {self._silence_s:g} s. Check its power and network."
            )
        except (*LINK_FAILURES, ValueError):
            stderr = "" if self._is_closing else self._process.last_stderr()
            last_words = f" (it last said: {stderr})" if stderr else ""
            return HostError(
                f"{self._host_name}: the agent was ended or its connection was lost{last_words}. "
                "Check the host's network and memory."
            )

    def _read_event(self) -> None:
        line = self._read_line()
        if _EVENT_START not in line:  # A script, or a job that the login shell left running, may print too.
            return
        message = json.loads(line[line.index(_EVENT_START) :])
        fields = message["fields"]
        match message["event"]:
            case _Failed.event:
                raise PqlabError(f"{self._host_name}: {_Failed.model_validate(fields).message}")
            case _Disturbed.event:
                raise HostError(f"{self._host_name}: {_Disturbed.model_validate(fields).message}")
            case _Alive.event:
                self.pid = self.pid or _Alive.model_validate(fields).pid
            case _StandingBy.event:
                self._note_standby(_StandingBy.model_validate(fields))
            case _TableFollows.event if self._recipient:
                table = _TableFollows.model_validate(fields)
                self._recipient.receive_table(table.name, self._read_bytes(table.size))
            case name if self._recipient:
                self._recipient.receive_event(name, fields)

    def _note_standby(self, standing_by: _StandingBy) -> None:
        with self._changed:
            self.cpu_ns = standing_by.cpu_ns
            self._recipient = None
            self._is_busy = False
            self._changed.notify_all()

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
            if time.monotonic() - self._heard_at > self._silence_s:
                raise
            return
        if not chunk:
            raise EOFError
        self._unread += chunk
        self._heard_at = time.monotonic()
