"""Every panel's query, in the Prometheus that `make core` installs, on real sidecars with real traffic."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from dataclasses import dataclass

import pytest
from support.commands import pqlab_command, wait_until
from support.sidecars import Sidecar, Upstream, echo, issue, pair, round_trip

from pqlab.testbed.ports import reserved_port
from pqlab.toolchain import core
from pqlab.toolchain.cargo import agent_binary

pytestmark = [pytest.mark.extra, pytest.mark.usefixtures("installed_core")]

CALLS = 20
REQUEST_BYTES = 100_000
STRANGERS = 3
REFUSED_CALLS = 2
HELD_CONNECTIONS = 4
# No fewer than an ML-KEM-768 key share, and an ML-DSA-65 certificate and signature.
HANDSHAKE_BYTES = range(9_000, 20_000)


class Prometheus:
    """Asks the Prometheus at `address` what Grafana would ask for a panel of the dashboard in `folder`."""

    def __init__(self, address, folder):
        self._address = address
        dashboard = json.loads((folder / "dashboard.json").read_text())
        self.panels = {panel["title"]: panel for panel in dashboard["panels"]}
        self.menus = {menu["name"]: menu for menu in dashboard["templating"]["list"]}
        self.titles_asked = set()

    def get(self, path, parameters):
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with without_proxy.open(url, timeout=60) as reply:
            return json.load(reply)["data"]

    def scrape_after(self, moment_s, address):
        """Wait for a scrape of `address` that began after `moment_s`, and give its time."""
        query = f'timestamp(up{{instance="{address}"}}) > {moment_s}'

        def scrapes():
            with contextlib.suppress(OSError):  # Prometheus does not listen at once.
                return self.get("query", {"query": query})["result"]

        (scrape,) = wait_until(scrapes, f"Prometheus has scraped {address}", 120)
        return float(scrape["value"][1])

    def lines(self, title, time_s, window_s, function=None):
        """Give the labels and the value of each line of a panel."""
        self.titles_asked.add(title)
        (target,) = self.panels[title]["targets"]
        query = target["expr"].replace("$__rate_interval", f"{round(window_s * 1000)}ms")
        query = query.replace("$function", function or self.menus["function"]["allValue"])
        result = self.get("query", {"query": query, "time": f"{time_s:.3f}"})["result"]
        legends = [legend(target["legendFormat"], series["metric"]) for series in result]
        assert len(set(legends)) == len(legends), f"two lines of '{title}' have one name"
        return [(series["metric"], float(series["value"][1])) for series in result]


def legend(template, labels):
    return template.replace("{{", "{").replace("}}", "}").format(**labels)


@contextlib.contextmanager
def running_prometheus(folder, address):
    command = [core.tool("prometheus"), "--config.file=prometheus.yml", f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield Prometheus(address, folder)
        finally:
            process.terminate()


@dataclass
class Window:
    """The time between two scrapes of a sidecar. Prometheus extrapolates nothing over just this window."""

    prometheus: Prometheus
    sidecar: Sidecar
    start_s: float
    end_s: float

    def lines(self, title, unit):
        assert self.prometheus.panels[title]["fieldConfig"]["defaults"]["unit"] == unit
        # A millisecond more at each end keeps both scrapes inside.
        lines = self.prometheus.lines(title, self.end_s + 0.001, self.end_s - self.start_s + 0.002)
        return [(labels, value) for labels, value in lines if labels["instance"] == address_of(self.sidecar)]

    def value(self, title, unit):
        ((labels, value),) = self.lines(title, unit)
        assert labels.get("side", self.sidecar.side) == self.sidecar.side
        return value

    def total(self, title, unit):
        """Turn a panel's rate back into the amount in the window."""
        return self.value(title, unit) * (self.end_s - self.start_s)

    def failures(self):
        lines = self.lines("Failed connections per second, by reason", "suffix:/s")
        return {labels["reason"]: rate * (self.end_s - self.start_s) for labels, rate in lines}


def address_of(sidecar):
    return f"127.0.0.1:{sidecar.metrics_port}"


def about(expected):
    return pytest.approx(expected, rel=0.005)


def count_bytes(connection):
    """Answer a long request with a short reply, so that the two directions differ."""
    received_bytes = sum(map(len, iter(lambda: connection.recv(65536), b"")))
    connection.sendall(b"%d" % received_bytes)


def test_every_panel_shows_what_the_sidecars_did(tmp_path):
    agent = agent_binary()
    certificates = issue(agent, tmp_path / "certificates")
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        amf, nrf = start(pair(agent, certificates, start(Upstream(count_bytes)).port))
        echo_port = start(Upstream(echo)).port
        second_nrf = start(Sidecar(agent, "server", certificates, "nrf", echo_port, "--allow", "amf"))
        smf = start(Sidecar(agent, "client", certificates, "smf", second_nrf.port, "--peer", "nrf"))
        sidecars = [amf, nrf, second_nrf, smf]

        not_listening = start(socket.socket())
        not_listening.bind(("127.0.0.1", 0))
        dead_address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        own_address = f"127.0.0.1:{reserved_port()}"
        functions = dict(zip(map(address_of, sidecars), ["amf", "nrf", "nrf", "smf"], strict=True))
        # Prometheus itself stands for a program that is no sidecar, but has `process_*` metrics too.
        named = functions | {dead_address: "udm", own_address: "pcf"}
        words = [f"{function}={address}" for address, function in named.items()]
        written = pqlab_command("sidecar", "monitoring", "--out", tmp_path / "monitoring", *words)
        assert written.returncode == 0, written.stderr
        prometheus = start(running_prometheus(tmp_path / "monitoring", own_address))

        def next_scrapes_s():
            now_s = time.time()
            return [prometheus.scrape_after(now_s, address_of(sidecar)) for sidecar in sidecars]

        starts_s = next_scrapes_s()
        cpu_before_s = [sidecar.metrics()["process_cpu_seconds_total"] for sidecar in sidecars]
        traffic_s = send_traffic(amf, nrf, second_nrf, smf)
        counted = [sidecar.metrics() for sidecar in sidecars]
        ends_s = next_scrapes_s()
        windows = [Window(prometheus, *each) for each in zip(sidecars, starts_s, ends_s, strict=True)]

        check_handshakes_and_failures(*windows)
        check_bytes(*windows[:2])
        for window, metrics, before_s in zip(windows, counted, cpu_before_s, strict=True):
            check_resources(window, metrics, before_s)
        for window, metrics in zip(windows[:2], counted, strict=False):
            check_latency(window, metrics, traffic_s)
        check_open_connections(prometheus, second_nrf)
        assert prometheus.titles_asked == set(prometheus.panels) - {"Sidecars"}
        check_who_is_shown(prometheus, functions, named)


def send_traffic(amf, nrf, second_nrf, smf):
    """Make good calls to one NRF and bad ones to the other. Returns how long the good ones took in all."""
    started_s = time.monotonic()
    for _ in range(CALLS):
        assert round_trip(amf, bytes(REQUEST_BYTES)) == b"%d" % REQUEST_BYTES
    traffic_s = time.monotonic() - started_s
    for _ in range(STRANGERS):
        with second_nrf.dial() as stranger:
            stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
            stranger.recv(1)
    for _ in range(REFUSED_CALLS):
        with pytest.raises(OSError):
            round_trip(smf)
    for sidecar in (amf, nrf, second_nrf, smf):
        sidecar.failures()  # It waits until every connection has been counted.
    return traffic_s


def check_handshakes_and_failures(amf, nrf, second_nrf, smf):
    windows = (amf, nrf, second_nrf, smf)
    handshakes = [window.total("Handshakes per second, on each side", "suffix:/s") for window in windows]
    # The SMF has finished its handshakes by the time that the server refuses its name.
    assert handshakes == about([CALLS, CALLS, 0, REFUSED_CALLS])
    failures = [window.total("Failed connections per second", "suffix:/s") for window in windows]
    assert failures == about([0, 0, STRANGERS + REFUSED_CALLS, REFUSED_CALLS])
    assert second_nrf.failures() == about({"protocol": STRANGERS, "wrong_name": REFUSED_CALLS})
    assert amf.failures() == {}


def check_bytes(client, server):
    requests_bytes = client.total("TLS bytes sent per second", "Bps")
    replies_bytes = server.total("TLS bytes sent per second", "Bps")
    assert server.total("TLS bytes received per second", "Bps") == about(requests_bytes)
    assert client.total("TLS bytes received per second", "Bps") == about(replies_bytes)
    assert round(requests_bytes / CALLS) - REQUEST_BYTES in HANDSHAKE_BYTES
    assert round(replies_bytes / CALLS) in HANDSHAKE_BYTES


def check_latency(window, metrics, traffic_s):
    mean_s = window.value("Handshake latency, mean", "s")
    assert mean_s == about(metrics["handshake_seconds_sum"] / CALLS)
    assert 0 < mean_s < traffic_s / CALLS

    buckets = {float(name.split('"')[1]): count for name, count in metrics.items() if "_bucket" in name}
    for name, quantile in (("median", 0.5), ("95th percentile", 0.95)):
        lower_s = max((edge_s for edge_s, count in buckets.items() if count < quantile * CALLS), default=0)
        upper_s = min(edge_s for edge_s, count in buckets.items() if count > quantile * CALLS)
        estimate_s = window.value(f"Handshake latency, estimated {name}", "s")
        assert lower_s <= estimate_s <= upper_s


def check_resources(window, metrics, cpu_before_s):
    processing_s = window.total("CPU in handshakes and relaying, as a share of one core", "percentunit")
    assert processing_s == pytest.approx(metrics["processing_seconds_total"], rel=0.02)
    process_s = window.total("CPU of the process, as a share of one core", "percentunit")
    cpu_now_s = window.sidecar.metrics()["process_cpu_seconds_total"]
    assert 0 < processing_s < process_s < cpu_now_s
    assert process_s > 0.99 * (metrics["process_cpu_seconds_total"] - cpu_before_s)
    memory_mb = window.value("Resident memory", "decbytes") / 1e6
    assert memory_mb == pytest.approx(window.sidecar.memory_mb(), rel=0.1)


def check_open_connections(prometheus, sidecar):
    with contextlib.ExitStack() as held:
        for _ in range(HELD_CONNECTIONS):
            held.enter_context(sidecar.dial())
        wait_until(lambda: sidecar.metrics()["open_connections"] == HELD_CONNECTIONS, "all are accepted")
        scrape_s = prometheus.scrape_after(time.time(), address_of(sidecar))
    window = Window(prometheus, sidecar, scrape_s, scrape_s)
    assert window.value("Open connections", "short") == HELD_CONNECTIONS


def check_who_is_shown(prometheus, functions, named):
    """`functions` has the function of each real sidecar's address, and `named` that of every address."""
    for address in named:
        prometheus.scrape_after(0, address)
    now_s = time.time()
    status = {labels["instance"]: value for labels, value in prometheus.lines("Sidecars", now_s, 60)}
    assert status == {address: int(address in functions) for address in named}

    selector, label = prometheus.menus["function"]["query"].removeprefix("label_values(")[:-1].split(", ")
    assert prometheus.get(f"label/{label}/values", {"match[]": selector}) == sorted(set(named.values()))

    for title in prometheus.panels.keys() - {"Sidecars"}:
        shown = {labels["instance"]: labels["function"] for labels, _ in prometheus.lines(title, now_s, 60)}
        assert shown.items() <= functions.items(), title
        chosen = prometheus.lines(title, now_s, 60, function="nrf")
        assert {labels["function"] for labels, _ in chosen} == {"nrf"}, title
