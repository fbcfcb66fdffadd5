"""A way to run programs on a host. `LocalLink` is here; `ssh.link` has the one over SSH."""

import contextlib
import shutil
import socket
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import paramiko

from pqlab.errors import HostError

LINK_FAILURES = (OSError, EOFError, paramiko.SSHException)
READ_BYTES = 1 << 20
START_MARK = b"\x02pqlab\x02"
"""Over SSH, this parts what the login shell prints from what the program does."""
_KEPT_STDERR_BYTES = 500
_MOST_OUTPUT_BYTES = 4 << 20
_LAST_STDERR_PATIENCE_S = 0.2
_SHORTEST_WAIT_FOR_EXIT_S = 0.1


class TooManySessionsError(HostError):
    """sshd refused to start another program on this connection."""


class Process(ABC):
    """A running program. `stream` is its standard input and output."""

    def __init__(self, stream: socket.socket | paramiko.Channel, read_stderr: Callable[[int], bytes]) -> None:
        self.stream = stream
        self._stderr_tail = b""
        # Left unread, standard error fills the SSH window and stalls the program.
        self._drain = threading.Thread(target=self._drain_stderr, args=(read_stderr,), daemon=True)
        self._drain.start()

    def last_stderr(self) -> str:
        """Give the end of its standard error, on one line."""
        self._drain.join(_LAST_STDERR_PATIENCE_S)
        return " ".join(self._stderr_tail.decode(errors="replace").split())

    def close_input(self) -> None:
        """Close its standard input."""
        with contextlib.suppress(*LINK_FAILURES):
            self.stream.shutdown(socket.SHUT_WR)

    @abstractmethod
    def finish(self, timeout_s: float) -> int | None:
        """Wait up to `timeout_s` for it to exit, and close its streams. Return the status, or `None` if it did not."""

    def _drain_stderr(self, read: Callable[[int], bytes]) -> None:
        while True:
            try:
                chunk = read(READ_BYTES)
            except TimeoutError:
                continue
            except LINK_FAILURES:
                return
            if not chunk:
                return
            _from_login_shell, _, stderr = (self._stderr_tail + chunk).rpartition(START_MARK)
            self._stderr_tail = stderr[-_KEPT_STDERR_BYTES:]


@dataclass(frozen=True)
class Completed:
    """What a command that has ended left behind.

    Attributes:
        status: Its exit status. 0 is success, and 127 means that the program was not found.
        output: Its standard output, or the last 4 MB of it. What the login shell prints is left out.
        stderr: The last 500 bytes of its standard error, on one line.
    """

    status: int
    output: str
    stderr: str


class Link(ABC):
    """A connection to a host. No method waits much longer than `patience_s` for a lost host; it raises `HostError`."""

    def __init__(self, patience_s: float) -> None:
        self.patience_s = patience_s

    @abstractmethod
    def spawn(self, arguments: Sequence[str]) -> Process:
        """Start a program in the user's home. Each argument arrives as it is, never as shell code."""

    @abstractmethod
    def upload(self, file: Path, destination: str) -> None:
        """Copy `file` to the path `destination` on the host. Raises `OSError` if the host refuses it."""

    @abstractmethod
    def connect_to(self, hostname: str, port: int) -> socket.socket | paramiko.Channel:
        """Open a TCP connection from the host. Raises `OSError` if it is refused."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""

    def run(self, *arguments: str, text: str = "") -> Completed:
        """Run a short command to its end. `text` is its input, which unlike an argument `ps` cannot show."""
        process = self.spawn(arguments)
        output = b""
        deadline = time.monotonic() + self.patience_s
        with contextlib.suppress(*LINK_FAILURES):
            process.stream.settimeout(self.patience_s)
            if text:
                process.stream.sendall(text.encode())
            process.close_input()
            while time.monotonic() < deadline:
                chunk = process.stream.recv(READ_BYTES)
                if not chunk:
                    break
                output = (output + chunk)[-_MOST_OUTPUT_BYTES:]
        status = process.finish(max(deadline - time.monotonic(), _SHORTEST_WAIT_FOR_EXIT_S))
        if status is None:
            raise HostError(f"`{arguments[0]}` gave no answer in {self.patience_s:g} s. Check the network.")
        return Completed(status, output.decode(errors="replace"), process.last_stderr())


class LocalLink(Link):
    """The controller's own machine, without SSH."""

    def spawn(self, arguments: Sequence[str]) -> Process:
        return _LocalProcess(arguments)

    def upload(self, file: Path, destination: str) -> None:
        shutil.copyfile(file, destination)

    def connect_to(self, hostname: str, port: int) -> socket.socket:
        return socket.create_connection((hostname, port), timeout=self.patience_s)

    def close(self) -> None:
        """There is no connection."""


class _LocalProcess(Process):
    def __init__(self, arguments: Sequence[str]) -> None:
        ours, theirs = socket.socketpair()
        our_errors, their_errors = socket.socketpair()
        with theirs, their_errors:
            # Through a shell, as over SSH, so a missing program is a status and not an exception.
            # In its own session, so Ctrl-C reaches only the controller, which then ends it.
            self._child = subprocess.Popen(
                ["/bin/sh", "-c", 'exec "$@"', "sh", *arguments],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=their_errors.fileno(),
                cwd=Path.home() if Path.home().is_dir() else None,
                start_new_session=True,
            )
        self._errors = our_errors
        super().__init__(ours, our_errors.recv)

    def finish(self, timeout_s: float) -> int | None:
        try:
            return self._child.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
            return None
        finally:
            self._drain.join(_LAST_STDERR_PATIENCE_S)
            self.stream.close()
            self._errors.close()
