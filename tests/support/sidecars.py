"""Sidecars started from the command line, and plain servers to put behind them. Needs only the standard library."""

import contextlib
import re
import socket
import subprocess
import threading
import time
from pathlib import Path

PATIENCE_S = 120


class Sidecar:
    """A running sidecar, which listens at `port` and serves its metrics at `metrics_port`."""

    def __init__(self, agent, side, certificates, name, connect_port, *options):
        command = [agent, "sidecar", side, "--certificates", certificates, "--name", name]
        command += ["--listen", "127.0.0.1:0", "--connect", f"127.0.0.1:{connect_port}"]
        command += ["--metrics", "127.0.0.1:0", *options]
        self.side = side
        self.process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        said = self.process.stderr.readline() + self.process.stderr.readline()
        assert " listens at " in said, said
        self.metrics_port, self.port = map(int, re.findall(r"at (?:http://)?127\.0\.0\.1:(\d+)", said))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE_S)

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_S)

    def metrics(self):
        """Each sample, under its name and labels less the prefix `pqlab_sidecar_` and the label `side`."""
        with socket.create_connection(("127.0.0.1", self.metrics_port), timeout=PATIENCE_S) as scrape:
            scrape.sendall(b"GET /metrics HTTP/1.1\r\nHost: sidecar\r\n\r\n")
            _, _, page = read_to_end(scrape).decode().partition("\r\n\r\n")
        samples = {}
        for line in page.splitlines():
            if line.startswith("#"):
                continue
            name, value = line.rsplit(" ", 1)
            name = re.sub(r'^pqlab_sidecar_|,side="\w+"|side="\w+",?', "", name)
            samples[name.removesuffix("{}")] = float(value)
        return samples

    def failures(self):
        """Count the failures by reason, once no connection is open and so the last has been counted."""
        deadline = time.monotonic() + PATIENCE_S
        while self.metrics()["open_connections"]:
            assert time.monotonic() < deadline, "a connection stays open"
            time.sleep(0.01)
        return {
            name.split('"')[1]: count
            for name, count in self.metrics().items()
            if "failures" in name and count
        }

    def memory_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))


class Upstream:
    """Runs `serve(connection)` on a thread for each connection."""

    def __init__(self, serve, port=0):
        self._listener = socket.create_server(("127.0.0.1", port), backlog=2048)
        self._serve = serve
        self.port = self._listener.getsockname()[1]
        self.accepted = []
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in (self._listener, *self.accepted):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.accepted.append(connection)
                threading.Thread(target=self._run, args=(connection,), daemon=True).start()

    def _run(self, connection):
        with connection, contextlib.suppress(OSError):
            self._serve(connection)


def echo(connection):
    while chunk := connection.recv(65536):
        connection.sendall(chunk)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def round_trip(sidecar, message=b"hello"):
    with sidecar.dial() as connection:
        connection.sendall(message)
        connection.shutdown(socket.SHUT_WR)
        return read_to_end(connection)


def issue(agent, folder, *arguments):
    subprocess.run(
        [agent, "sidecar", "issue", "--certificates", folder, *arguments], check=True, capture_output=True
    )
    return folder


@contextlib.contextmanager
def pair(agent, certificates, upstream_port, *options):
    """The AMF's client sidecar and the NRF's server sidecar."""
    with (
        Sidecar(agent, "server", certificates, "nrf", upstream_port, *options) as server,
        Sidecar(agent, "client", certificates, "amf", server.port, "--peer", "nrf", *options) as client,
    ):
        yield client, server
