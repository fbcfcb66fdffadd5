"""Programs and uploads over SSH, through any number of jump hosts."""

import contextlib
import logging
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import paramiko

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.link import LINK_FAILURES, START_MARK, Link, Process, TooManySessionsError
from pqlab.testbed.ssh import algorithms, login, shell, trust
from pqlab.testbed.ssh.config import Endpoint
from pqlab.testbed.ssh.transport import OrderlyTransport

# Without a handler, paramiko prints a traceback for each failure that we report ourselves.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_LOST = "the SSH connection was lost. Check the host's power and network."
_KEEPALIVE_S = 30
# A forwarded connection must name where it came from, and nothing reads that.
_NOMINAL_ORIGIN = ("127.0.0.1", 0)
_NO_EXIT_STATUS = -1
_UPLOAD_CHUNK_BYTES = 1 << 15
_KEPT_SHELL_OUTPUT_BYTES = 300
# Writes its input to the file $1, and fails unless that then has $2 bytes.
_RECEIVE = """cat > "$1" || exit
[ $(wc -c < "$1") -eq "$2" ] || { echo only a part arrived >&2; exit 1; }"""


class SshLink(Link):
    """A connection to the sshd at `endpoint`, whose host key has been checked."""

    def __init__(self, endpoint: Endpoint, patience_s: float) -> None:
        super().__init__(patience_s)
        self._may_leave_home = endpoint.may_leave_home
        self._opened = contextlib.ExitStack()
        try:
            self._transport = self._connect(endpoint)
        except BaseException:
            self.close()
            raise

    def spawn(self, arguments: Sequence[str]) -> Process:
        with self._watched():
            try:
                channel = self._transport.open_session()
            except paramiko.ChannelException as error:
                raise TooManySessionsError(
                    "sshd refused another session. Raise `MaxSessions` in its sshd_config."
                ) from error
            channel.exec_command(shell.command_line(arguments, return_home=self._may_leave_home))
        process = _SshProcess(channel)
        self._await_start(process)
        return process

    def upload(self, file: Path, destination: str) -> None:
        # Not through SFTP, which a host may lack, and which any output of the login shell breaks.
        content = file.read_bytes()
        process = self.spawn(["sh", "-c", _RECEIVE, "sh", destination, str(len(content))])
        # If `cat` fails, the channel closes, and its status and message tell why.
        with self._watched() as note_progress, contextlib.suppress(*LINK_FAILURES):
            process.stream.settimeout(None)
            for start in range(0, len(content), _UPLOAD_CHUNK_BYTES):
                process.stream.sendall(content[start : start + _UPLOAD_CHUNK_BYTES])
                note_progress()
            process.close_input()
        status = process.finish(self.patience_s)
        if status is None:
            raise HostError(_LOST)
        if status != 0:
            raise OSError(process.last_stderr() or "the write failed")

    def connect_to(self, hostname: str, port: int) -> paramiko.Channel:
        try:
            return self._transport.open_channel(
                "direct-tcpip", (hostname, port), _NOMINAL_ORIGIN, timeout=self.patience_s
            )
        except LINK_FAILURES as error:
            raise OSError(getattr(error, "text", str(error))) from error

    def close(self) -> None:
        self._opened.close()

    def _await_start(self, process: Process) -> None:
        """Read past whatever the login shell prints, up to the start of the program's own output."""
        deadline = time.monotonic() + self.patience_s
        process.stream.settimeout(self.patience_s)
        printed = b""
        with contextlib.suppress(TimeoutError):
            while time.monotonic() < deadline:
                byte = process.stream.recv(1)  # Any more might be the program's.
                if not byte:
                    break
                printed = (printed + byte)[-_KEPT_SHELL_OUTPUT_BYTES:]
                if printed.endswith(START_MARK):
                    return
        has_timed_out = time.monotonic() >= deadline
        process.finish(0)
        if not self._transport.is_active():
            raise HostError(_LOST)
        if has_timed_out:
            raise HostError(
                f"a command did not start in {self.patience_s:g} s. Check the host's power and network, and that "
                "the login shell's start-up files neither wait for input nor start another shell."
            )
        said = " ".join([*printed.decode(errors="replace").split(), process.last_stderr()]).strip()
        raise HostError(
            f"the login shell ended without running pqlab's command (it said: {said or 'nothing'}). "
            "Use an account that may run /bin/sh, with no forced command."
        )

    @contextlib.contextmanager
    def _watched(self) -> Iterator[Callable[[], None]]:
        """Close the transport after `patience_s` without progress, and give a function that reports progress.

        Several of paramiko's calls wait for ever on a silent link, and only closing the transport frees them.
        """
        deadline = time.monotonic() + self.patience_s
        done = threading.Event()

        def note_progress() -> None:
            nonlocal deadline
            deadline = time.monotonic() + self.patience_s

        def watch() -> None:
            while not done.wait(deadline - time.monotonic()):
                if time.monotonic() >= deadline:
                    self._transport.close()
                    return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield note_progress
        except LINK_FAILURES as error:
            raise HostError(_LOST) from error
        finally:
            done.set()

    def _connect(self, endpoint: Endpoint) -> paramiko.Transport:
        known = trust.known_keys(endpoint)
        try:
            transport = self._opened.enter_context(OrderlyTransport(self._open_stream(endpoint)))
            transport.host_key_algorithms = trust.in_order_of_trust(
                transport.host_key_algorithms, endpoint, known
            )
            self._exchange_keys(transport, endpoint)
        except (*LINK_FAILURES, UnicodeError) as error:  # Python cannot encode some names for DNS.
            raise HostError(
                f"cannot reach sshd at {endpoint.hostname} port {endpoint.port} ({str(error) or 'no answer'}). "
                f"Check that the host is on, and that `{endpoint.ssh_command}` works."
            ) from error
        trust.verify_host(endpoint, transport.host_proof, known)
        login.log_in(transport, endpoint, self.patience_s)
        # Keeps a NAT from forgetting the connection between jobs.
        transport.set_keepalive(_KEEPALIVE_S)
        return transport

    def _exchange_keys(self, transport: OrderlyTransport, endpoint: Endpoint) -> None:
        transport.banner_timeout = self.patience_s
        try:
            transport.start_client(timeout=self.patience_s)
        except LINK_FAILURES as error:
            reason = algorithms.why_incompatible(transport, endpoint)
            if reason:
                raise PqlabError(reason) from error
            raise
        if not transport.initial_kex_done:
            raise TimeoutError

    def _open_stream(self, endpoint: Endpoint) -> socket.socket | paramiko.Channel:
        target = (endpoint.hostname, endpoint.port)
        if endpoint.jump:
            jump = self._connect(endpoint.jump)
            return jump.open_channel("direct-tcpip", target, _NOMINAL_ORIGIN, timeout=self.patience_s)
        if endpoint.proxy_command:
            return self._start_proxy(endpoint)
        stream = self._opened.enter_context(self._dial(endpoint))
        # Otherwise each small message waits 40 ms for a delayed ACK.
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream

    def _dial(self, endpoint: Endpoint) -> socket.socket:
        """Connect to the first of the host's addresses that answers, within AddressFamily and from BindAddress."""
        source = (endpoint.bind_address, 0) if endpoint.bind_address else None
        found = socket.getaddrinfo(
            endpoint.hostname, endpoint.port, endpoint.address_family, socket.SOCK_STREAM
        )
        failure = OSError("it has no address")
        for *_, address in found:
            # Unlike the address's first part, this keeps the interface of a link-local address.
            numeric_host, _port = socket.getnameinfo(address, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)
            try:
                return socket.create_connection((numeric_host, endpoint.port), self.patience_s, source)
            except OSError as error:
                failure = error
        raise failure

    def _start_proxy(self, endpoint: Endpoint) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            proxy = subprocess.Popen(
                [endpoint.proxy_shell, "-c", f"exec {endpoint.proxy_command}"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                start_new_session=True,
            )
        self._opened.callback(proxy.wait)
        self._opened.callback(proxy.kill)
        self._opened.enter_context(ours)
        if not endpoint.proxy_passes_socket:
            return ours
        ours.settimeout(self.patience_s)
        _message, descriptors, _flags, _address = socket.recv_fds(ours, bufsize=1, maxfds=1)
        if not descriptors:
            raise OSError("ProxyCommand passed no connection")
        return self._opened.enter_context(socket.socket(fileno=descriptors[0]))


class _SshProcess(Process):
    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        super().__init__(channel, channel.recv_stderr)

    def finish(self, timeout_s: float) -> int | None:
        ended = self._channel.status_event.wait(timeout_s)
        has_status = self._channel.exit_status != _NO_EXIT_STATUS
        # A lost connection and a fatal signal both leave no status. Only after the signal is the connection up.
        is_connected = self._channel.get_transport().is_active()
        saw_exit = ended and (has_status or is_connected)
        with contextlib.suppress(*LINK_FAILURES):
            self._channel.close()
        return self._channel.exit_status if saw_exit else None
