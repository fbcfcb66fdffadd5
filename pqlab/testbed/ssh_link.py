"""Programs and uploads over SSH, through any number of jump hosts."""

import contextlib
import logging
import shlex
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import paramiko

from pqlab.errors import HostError
from pqlab.testbed import ssh_trust
from pqlab.testbed.link import LINK_FAILURES, Link, Process, TooManySessionsError
from pqlab.testbed.ssh_config import Endpoint
from pqlab.testbed.ssh_transport import OrderlyTransport

# Without a handler, paramiko prints a traceback for each failure that we report ourselves.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_KEEPALIVE_S = 30
# A forwarded connection must name where it came from, and nothing reads that.
_NOMINAL_ORIGIN = ("127.0.0.1", 0)
_NO_EXIT_STATUS = -1


class SshLink(Link):
    """A connection to the sshd at `endpoint`, whose host key has been checked."""

    def __init__(self, endpoint: Endpoint, patience_s: float) -> None:
        super().__init__(patience_s)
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
            channel.exec_command(f"exec {shlex.join(arguments)}")
        return _SshProcess(channel)

    def upload(self, file: Path, destination: str) -> None:
        refusal = None
        with self._watched() as note_progress:
            try:
                channel = self._transport.open_session()
                channel.invoke_subsystem("sftp")
                # In a thread, because an interrupt within `put` leaves it waiting for the reply to half a packet.
                with ThreadPoolExecutor(max_workers=1) as thread, paramiko.SFTPClient(channel) as sftp:
                    thread.submit(sftp.put, str(file), destination, lambda *_: note_progress()).result()
            except LINK_FAILURES as error:
                if not self._transport.is_active():
                    raise
                refusal = error
        if refusal:
            raise OSError(f"SFTP failed ({refusal})")

    def connect_to(self, hostname: str, port: int) -> paramiko.Channel:
        try:
            return self._transport.open_channel(
                "direct-tcpip", (hostname, port), _NOMINAL_ORIGIN, timeout=self.patience_s
            )
        except LINK_FAILURES as error:
            raise OSError(getattr(error, "text", str(error))) from error

    def close(self) -> None:
        self._opened.close()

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
            raise HostError("the SSH connection was lost. Check the host's power and network.") from error
        finally:
            done.set()

    def _connect(self, endpoint: Endpoint) -> paramiko.Transport:
        known = ssh_trust.known_keys(endpoint)
        try:
            transport = self._opened.enter_context(OrderlyTransport(self._open_stream(endpoint)))
            transport.banner_timeout = self.patience_s
            transport.auth_timeout = self.patience_s
            ssh_trust.prefer_known_key_types(transport, known)
            transport.start_client(timeout=self.patience_s)
            offered = transport.get_remote_server_key()
        except LINK_FAILURES as error:
            raise HostError(
                f"cannot reach sshd at {endpoint.hostname} port {endpoint.port} ({error or 'no answer'}). "
                f"Check that the host is on, and that `{endpoint.ssh_command}` works."
            ) from error
        ssh_trust.verify_host_key(endpoint, offered, known)
        ssh_trust.log_in(transport, endpoint)
        # Keeps a NAT from forgetting the connection between jobs.
        transport.set_keepalive(_KEEPALIVE_S)
        return transport

    def _open_stream(self, endpoint: Endpoint) -> socket.socket | paramiko.Channel:
        target = (endpoint.hostname, endpoint.port)
        if endpoint.jump:
            jump = self._connect(endpoint.jump)
            return jump.open_channel("direct-tcpip", target, _NOMINAL_ORIGIN, timeout=self.patience_s)
        if endpoint.proxy_command:
            return self._start_proxy(endpoint.proxy_command)
        stream = self._opened.enter_context(socket.create_connection(target, timeout=self.patience_s))
        # Otherwise each small message waits 40 ms for a delayed ACK.
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream

    def _start_proxy(self, command: str) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            proxy = subprocess.Popen(
                f"exec {command}",
                shell=True,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                start_new_session=True,
            )
        self._opened.callback(proxy.wait)
        self._opened.callback(proxy.kill)
        return self._opened.enter_context(ours)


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
