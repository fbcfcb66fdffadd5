"""The sidecar with the Prometheus that `make core` installs."""

import contextlib
import json
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
from support.commands import wait_until
from support.sidecars import Upstream, echo, issue, pair, round_trip

from pqlab.toolchain import core
from pqlab.toolchain.cargo import agent_binary

pytestmark = [pytest.mark.extra, pytest.mark.usefixtures("installed_core")]


@pytest.fixture
def certificates(tmp_path):
    return issue(agent_binary(), tmp_path / "certificates")


@contextlib.contextmanager
def prometheus_scraping(folder, sidecars):
    """Run Prometheus, and yield a function that gives the values of a query. They are `None` until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    targets = [f"127.0.0.1:{sidecar.metrics_port}" for sidecar in sidecars]
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "sidecars", "static_configs": [{"targets": targets}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(query):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        with contextlib.suppress(OSError), without_proxy.open(url) as reply:
            return [float(series["value"][1]) for series in json.load(reply)["data"]["result"]]

    command = [core.tool("prometheus"), f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder) as prometheus:
        try:
            yield ask
        finally:
            prometheus.terminate()


def test_prometheus_reads_the_metrics(tmp_path, certificates):
    with Upstream(echo) as upstream, pair(agent_binary(), certificates, upstream.port) as (client, server):
        for _ in range(5):
            assert round_trip(client) == b"hello"
        with server.dial() as stranger:
            stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
            stranger.recv(1)
        assert server.failures() == {"protocol": 1}

        with prometheus_scraping(tmp_path, [client, server]) as ask:
            wait_until(lambda: ask("up") == [1, 1], "Prometheus has scraped both", 120)
            assert ask("pqlab_sidecar_handshakes_total") == [5, 5]
            assert ask('sum(pqlab_sidecar_failures_total{side="server"})') == [1]
            assert ask('pqlab_sidecar_bytes_total{side="client",direction="sent"}')[0] > 5 * 8000
            for query in (
                "histogram_quantile(0.5, pqlab_sidecar_handshake_seconds_bucket)",
                "pqlab_sidecar_processing_seconds_total",
                "process_cpu_seconds_total",
                "process_resident_memory_bytes",
            ):
                assert [value > 0 for value in ask(query)] == [True, True], query
