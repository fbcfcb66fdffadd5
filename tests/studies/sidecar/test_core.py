"""The sidecar among the real programs that `make core` installs: SD-Core, Prometheus and socat."""

import contextlib
import json
import random
import socket
import subprocess
import sys
import urllib.parse
import urllib.request
from dataclasses import replace
from pathlib import Path

import pytest
from support.commands import processes_naming, wait_until
from support.paths import BIN, ROOT
from support.sidecars import Upstream, echo, issue, pair, round_trip
from support.uml import run_in_uml

import pqlab
from pqlab.studies.sidecar.credentials import CLASSICAL, Suite, enrol
from pqlab.studies.sidecar.deployment import deployed
from pqlab.studies.sidecar.sd_core import SdCore
from pqlab.testbed.lab import Lab
from pqlab.toolchain import core
from pqlab.toolchain.cargo import agent_binary

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(not core.is_installed(), reason="the core is not installed; run `make core`"),
]

INSTALLED = core.folder()
"""Found before a test gets a home of its own."""


@pytest.fixture(autouse=True)
def installed_core(monkeypatch):
    monkeypatch.setenv("PQLAB_CORE_DIR", str(INSTALLED))


@pytest.fixture
def namespaces():
    testbed = pqlab.load_testbed("namespaces")
    if reason := testbed.why_unavailable():
        pytest.skip(reason)
    return testbed


@pytest.fixture
def lab(namespaces):
    with namespaces.open_hosts() as hosts:
        lab = Lab(namespaces, hosts)
        lab.prepare()
        yield lab


def test_the_study_measures_sd_core_in_every_deployment(namespaces):
    run = pqlab.run("sidecar", out="run", cas="ML-DSA-87", repetitions=1, requests=42)
    summary = run.table("summary").set_index(["deployment", "connection"])
    assert list(summary["completed"]) == [42] * 6 and set(run.table("queries")["outcome"]) == {"ok"}
    for deployment in ("tls_sidecar", "pqc_sidecar"):
        assert summary.loc[(deployment, "pooled"), "handshakes_per_request"] == 0
        assert summary.loc[(deployment, "fresh"), "handshakes_per_request"] >= 1
    # Two keys and two signatures of ML-DSA-65, two of the CA, and ML-KEM-768's key and ciphertext.
    least_bytes = 2 * (1952 + 3309 + 4627) + 1184 + 1088
    assert summary.loc[("pqc_sidecar", "fresh"), "tls_bytes_per_request"] > least_bytes
    assert set(run.table("requests").query("deployment == 'native'")["negotiated_kem"]) == {"X25519"}
    assert len(run.table("pairs").groupby(["caller", "callee"])) == 17
    assert (run.table("resources")[["cpu_ms_per_request", "peak_memory_mb"]] > 0).all(axis=None)
    assert set(summary["path"]) == {"emulated"}


def test_the_unmodified_ausf_reaches_the_nrf_through_the_sidecars_and_no_other_way(lab):
    functions = SdCore(lab, heartbeat_s=1)
    credentials = enrol(lab.server, Suite("ML-KEM-768", "ML-DSA-65", "ML-DSA-65"), functions.callees)
    foreign = enrol(lab.server, credentials.suite, ["udm"])
    credentials = replace(credentials, identities=credentials.identities | foreign.identities)
    with deployed(lab, functions, credentials, [], native=False):
        wait_until(
            lambda: functions.heard_by_the_nrf()["ausf", "update"] >= 3, "the AUSF has sent heartbeats"
        )
        heard = functions.heard_by_the_nrf()
        assert heard["ausf", "register"] >= 1 and heard["udm", "register"] == 0
        programs = lab.server.run("sh", "-c", "readlink /proc/self/ns/net").output.strip()
        assert running_in(programs)
    wait_until(lambda: not running_in(programs), "the core has ended with its agent")


def running_in(network_stack):
    def is_inside(pid):
        with contextlib.suppress(OSError):
            return str(Path(f"/proc/{pid}/ns/net").readlink()) == network_stack

    return list(filter(is_inside, processes_naming(INSTALLED)))


def test_a_testbed_file_can_name_a_running_cores_https(lab, tmp_path):
    functions = SdCore(lab)
    credentials = enrol(lab.server, CLASSICAL, functions.callees)
    (tmp_path / "ca.pem").write_text(credentials.ca_pem)
    urls = {it: f"https://{functions.https_route(it, credentials)['connect']}" for it in ("nrf", "udr")}
    sbi = {
        "software": "sd-core",
        "functions": urls,
        "ca": str(tmp_path / "ca.pem"),
        "certified_as": "{function}",
    }
    (tmp_path / "core.yml").write_text(
        json.dumps({"hosts": {"vm": {"role": "core", "ssh": "local"}}, "sbi": sbi})
    )
    command = ["env", "-C", tmp_path, f"PYTHONPATH={ROOT}", BIN / "pqlab", "run", "sidecar", "--out", "run"]
    command += ["--testbed", "core.yml", "--set", "repetitions=1 connections=pooled requests=21"]
    with deployed(lab, functions, credentials, [], native=True):
        lab.server.link.patience_s = 300
        ran = lab.server.run(*map(str, command))
        assert ran.status == 0, ran.stderr
        assert functions.heard_by_the_nrf()["smf", "deregister"] == 2  # After the rehearsal and the trial.
    (cell,) = pqlab.load("run").table("summary").to_dict("records")
    assert (cell["deployment"], cell["signature"], cell["completed"]) == ("native", "the core's own", 21)


def test_prometheus_reads_the_metrics(tmp_path):
    certificates = issue(agent_binary(), tmp_path / "certificates")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(query):
        with (
            contextlib.suppress(OSError),
            direct.open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}") as reply,
        ):
            return [float(it["value"][1]) for it in json.load(reply)["data"]["result"]]

    with Upstream(echo) as upstream, pair(agent_binary(), certificates, upstream.port) as (client, server):
        assert [round_trip(client) for _ in range(5)] == [b"hello"] * 5
        with server.dial() as stranger:
            stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
            stranger.recv(1)
        assert server.failures() == {"protocol": 1}
        targets = [{"targets": [f"127.0.0.1:{it.metrics_port}" for it in (client, server)]}]
        config = {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [{"job_name": "s", "static_configs": targets}],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        with subprocess.Popen([core.tool("prometheus"), f"--web.listen-address={address}"]) as prometheus:
            try:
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
            finally:
                prometheus.terminate()


def test_sctp_crosses_the_bridges_and_loses_its_streams_and_boundaries(tmp_path):
    certificates = issue(agent_binary(), tmp_path / "certificates")
    messages = [random.Random(size).randbytes(size).hex() for size in (1, 70, 3000)]
    guest = [sys.executable, ROOT / "tests/support/n2_guest.py", agent_binary(), certificates]
    ran = run_in_uml(
        [*guest, ROOT / "scripts/n2-bridge.sh", core.tool("socat"), *messages], modules=["hmac", "sctp"]
    )
    assert ran.returncode == 0, ran.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    # Each was sent on stream 1, there and back.
    assert report["seen"] == [
        {"message": it, "stream": 0, "protocol": 60} for it in messages for _ in range(2)
    ]
    assert bytes.fromhex(report["queued"]) == b"onetwo"
    assert report["ended"] and report["handshakes"] == 1
