"""A user's lab: real sshd processes, reached through ~/.ssh/config and a testbed file."""

import contextlib
import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from pqlab.testbed.ports import reserved_port
from pqlab.testbed.sshd import throwaway_sshd
from support.commands import processes_naming
from support.paths import BIN


class Bench:
    """The hosts of one test. They keep their files in `folder`, and the ExitStack `started` ends them."""

    def __init__(self, folder, started):
        self.folder = folder
        self.started = started
        self.ssh_folder = Path.home() / ".ssh"
        self.sshds = {}

    def host(self, alias, environment=None, *, launcher=(), relayed=False, trusted=True, **options):
        """Start an sshd, and list it in ~/.ssh/config. Returns its relay, if it has one.

        Args:
            alias: Its name in the config.
            environment: Variables for its sessions.
            launcher: A command that runs sshd.
            relayed: Whether it is reached through a `Relay`.
            trusted: Whether its key goes into known_hosts.
            options: More settings for the config. `None` leaves one out.
        """
        variables = {"PATH": os.defpath, "PQLAB_SYSFS": os.environ["PQLAB_SYSFS"], **(environment or {})}
        sshd = self.started.enter_context(throwaway_sshd(variables, launcher))
        endpoint = self.sshds.setdefault(alias, sshd).endpoint
        relay = self.started.enter_context(Relay(endpoint.port)) if relayed else None
        port = relay.port if relay else endpoint.port
        settings = {
            "HostName": "127.0.0.1",
            "Port": port,
            "IdentityFile": endpoint.identity_files[0],
        } | options
        lines = (f"  {key} {value}\n" for key, value in settings.items() if value is not None)
        self.append("config", f"Host {alias}\n{''.join(lines)}")
        if trusted:
            self.append("known_hosts", f"[127.0.0.1]:{port} {self.host_key(alias)}\n")
        return relay

    def host_key(self, alias):
        line = self.sshds[alias].endpoint.known_hosts_files[0].read_text()
        _names, _, key = line.strip().partition(" ")
        return key

    def append(self, name, text):
        self.ssh_folder.mkdir(exist_ok=True)
        with (self.ssh_folder / name).open("a") as file:
            file.write(text)

    def workdir(self, name):
        return self.folder / "hosts" / name

    def testbed(self, hosts, **top):
        """Write a testbed file. `hosts` maps names to keys; by default a name is its alias, and ue2 serves."""
        listed = {}
        for name, keys in hosts.items():
            role = "server" if name == "ue2" else "client"
            listed[name] = {"role": role, "ssh": name, "workdir": str(self.workdir(name))} | keys
        file = self.folder / "lab.yml"
        file.write_text(yaml.safe_dump({"path": "loopback", "hosts": listed, **top}))
        return file

    def pair(self, **top):
        self.host("ue1")
        self.host("ue2")
        return self.testbed({"ue1": {}, "ue2": {}}, **top)

    def agents(self, name=""):
        """The process ids of the agents on one host, or on all."""
        return processes_naming(self.folder / "hosts" / name)


class Relay:
    """A TCP relay that can drop its connections, or fall silent like a pulled cable."""

    def __init__(self, target_port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._target_port = target_port
        self._sockets = []
        self._silenced = set()
        self.plugged_in = True
        self.bytes_out = 0
        self.bytes_back = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.drop()

    def drop(self):
        while self._sockets:
            connection = self._sockets.pop()
            with connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def fall_silent(self, *, for_good=False):
        self._silenced.update(self._sockets)
        self.plugged_in = not for_good

    def _accept(self):
        try:
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                if self.plugged_in:
                    far = socket.create_connection(("127.0.0.1", self._target_port))
                    self._sockets.append(far)
                    self._start_copying(near, far, "bytes_out")
                    self._start_copying(far, near, "bytes_back")
        except OSError:
            return

    def _start_copying(self, source, sink, counter):
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._copy, args=(source, sink, counter), daemon=True).start()

    def _copy(self, source, sink, counter):
        try:
            while True:
                data = source.recv(65536)
                if source in self._silenced:
                    return
                if not data:
                    sink.shutdown(socket.SHUT_WR)
                    return
                setattr(self, counter, getattr(self, counter) + len(data))
                sink.sendall(data)
        except OSError:
            return


def descendants(pid):
    """The ids of a process's children, their children and so on."""
    found = []
    with contextlib.suppress(OSError):
        listings = list(Path(f"/proc/{pid}/task").glob("*/children"))
        for listing in listings:
            with contextlib.suppress(OSError):  # A thread may end meanwhile.
                for child in listing.read_text().split():
                    found += [int(child), *descendants(child)]
    return found


def closed_port():
    """A port of 127.0.0.1 on which nothing listens."""
    return reserved_port()


UNSHARE = [str(BIN / "unshare"), "--user", "--map-current-user", "--keep-caps"]


def require_user_namespaces():
    if subprocess.run([*UNSHARE, "--net", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine forbids user namespaces")
