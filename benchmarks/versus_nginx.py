"""A pair of sidecars beside a pair of nginx stream proxies with TLS, in front of one web server."""

# The helpers that this file borrows from the tests have no type annotations.
# mypy: disable-error-code="no-untyped-call"

import contextlib
import math
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.result import Result
from pqlab.analysis.estimates import Sample, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.testbed.ports import reserved_port
from pqlab.toolchain.cargo import agent_binary
from tests.support.sidecars import issue, pair

STARTS = 15
"""The proxies are started anew this often, since a process keeps its place in memory and often its core."""
ROUNDS = 20
REQUESTS = 50
REQUEST = b"GET / HTTP/1.1\r\nHost: nrf\r\n\r\n"
REPLY_BODY = "x" * 1000 + "end"
"""About as long as an NRF's reply."""
LOOPBACK = "127.0.0.1"
PATIENCE_S = 10

_WEB_SERVER = """
http {{
    access_log off;
    keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen {address}; location / {{ return 200 "{body}"; }} }}
}}
"""
_SERVER_PROXY = """
stream {{
    server {{
        listen {address} ssl;
        proxy_pass {onward};
        ssl_protocols TLSv1.3;
        ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
        ssl_certificate "{certificates}/nrf.pem";
        ssl_certificate_key "{certificates}/nrf.key";
        ssl_client_certificate "{certificates}/ca.pem";
        ssl_verify_client on;
    }}
}}
"""
_CLIENT_PROXY = """
stream {{
    server {{
        listen {address};
        proxy_pass {onward};
        proxy_ssl on;
        proxy_ssl_protocols TLSv1.3;
        proxy_ssl_certificate "{certificates}/amf.pem";
        proxy_ssl_certificate_key "{certificates}/amf.key";
        proxy_ssl_trusted_certificate "{certificates}/ca.pem";
        proxy_ssl_verify on;
        proxy_ssl_name nrf;
    }}
}}
"""


@dataclass(frozen=True)
class Nginx:
    """An installed nginx that can proxy streams with TLS."""

    program: str
    version: str
    loads_stream: str
    """The directive that loads the module `stream`. Empty if it is built in."""

    @classmethod
    def find(cls) -> "Nginx | None":
        program = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if program is None:
            return None
        build = subprocess.run([program, "-V"], capture_output=True, text=True).stderr
        version = re.search(r"nginx/(\S+)", build)
        if version is None or "--with-stream_ssl_module" not in build:
            return None
        modules = re.search(r"--modules-path=(\S+)", build)
        if "--with-stream=dynamic" not in build or modules is None:
            return cls(program, version[1], loads_stream="")
        module = Path(modules[1], "ngx_stream_module.so")
        return cls(program, version[1], f'load_module "{module}";') if module.exists() else None

    @contextlib.contextmanager
    def running(self, folder: Path, template: str, **fields: object) -> Iterator[int]:
        """Run nginx as a single process, like one of its workers, and give the port at which it listens."""
        port = reserved_port()
        home = folder / f"nginx-{port}"
        home.mkdir(exist_ok=True)
        common = f"{self.loads_stream} daemon off; master_process off; pid nginx.pid; events {{}}"
        (home / "nginx.conf").write_text(common + template.format(address=f"{LOOPBACK}:{port}", **fields))
        with subprocess.Popen([self.program, "-p", home, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                # It writes this file once it listens.
                deadline = time.monotonic() + PATIENCE_S
                while not (home / "nginx.pid").exists():
                    assert time.monotonic() < deadline, "nginx did not start"
                    time.sleep(0.01)
                yield port
            finally:
                process.terminate()


def pooled_requests(folder: Path) -> Iterator[Result]:
    """Measure what each kind of pair adds to a request on an open connection."""
    measure = "What the sidecars add to a pooled request, less what nginx adds"
    nginx = Nginx.find()
    if nginx is None:
        reason = "not measured, because it needs nginx with TLS for streams: Debian's `libnginx-mod-stream`"
        yield Result(measure, math.nan, "µs", reason)
        return

    post_quantum = issue(agent_binary(), folder / "post-quantum")
    # An open connection does no public-key work, so it does not matter that nginx lacks ML-DSA.
    classical = issue(agent_binary(), folder / "classical", "--signature", "ECDSA-P-256")
    shuffler = random.Random(1)
    starts = []
    for _ in range(STARTS):
        with contextlib.ExitStack() as running:
            web_port = running.enter_context(nginx.running(folder, _WEB_SERVER, body=REPLY_BODY))
            client, _server = running.enter_context(pair(agent_binary(), post_quantum, web_port))
            nginx_port = web_port
            for proxy in (_SERVER_PROXY, _CLIENT_PROXY):
                starting = nginx.running(
                    folder, proxy, onward=f"{LOOPBACK}:{nginx_port}", certificates=classical
                )
                nginx_port = running.enter_context(starting)
            starts.append(
                _medians_us({"direct": web_port, "sidecars": client.port, "nginx": nginx_port}, shuffler)
            )

    def difference_us(minuend: str, subtrahend: str) -> Estimate:
        return signed_mean(Sample.of([start[minuend] - start[subtrahend] for start in starts]))

    direct_us = statistics.mean(start["direct"] for start in starts)
    excess = difference_us("sidecars", "nginx")
    detail = (
        f"95% interval {excess.low:.1f} to {excess.high:.1f} over {STARTS} starts; a direct request takes "
        f"{direct_us:.1f} µs, the sidecars add {difference_us('sidecars', 'direct').value:.1f} µs, and "
        f"nginx {nginx.version} adds {difference_us('nginx', 'direct').value:.1f} µs"
    )
    yield Result(measure, excess.value, "µs", detail, at_most=0)


def _medians_us(ports: Mapping[str, int], shuffler: random.Random) -> dict[str, float]:
    """Time requests over one connection to each port. The paths take turns, in a new order in each round."""
    times_us: dict[str, list[float]] = {path: [] for path in ports}
    with contextlib.ExitStack() as opened:
        connections = {}
        for path, port in ports.items():
            connections[path] = opened.enter_context(socket.create_connection((LOOPBACK, port)))
            _time_request_us(connections[path])  # This one waits for the handshake.
        for _ in range(ROUNDS):
            for path in shuffler.sample(list(ports), len(ports)):
                times_us[path] += [_time_request_us(connections[path]) for _ in range(REQUESTS)]
    return {path: statistics.median(times) for path, times in times_us.items()}


def _time_request_us(connection: socket.socket) -> float:
    reply = b""
    started_ns = time.perf_counter_ns()
    connection.sendall(REQUEST)
    while not reply.endswith(b"end"):
        received = connection.recv(65536)
        assert received, "the connection was closed"
        reply += received
    return (time.perf_counter_ns() - started_ns) / 1e3
