"""The sidecar study on the real SD-Core that `make core` installs."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.commands import processes_naming, wait_until
from support.paths import BIN, ROOT

import pqlab
from pqlab.studies.sidecar.deployment import deployed
from pqlab.studies.sidecar.sd_core import SdCore
from pqlab.testbed.lab import Lab
from pqlab.tls.sidecars.credentials import CLASSICAL, Suite, enrol

pytestmark = [pytest.mark.extra, pytest.mark.usefixtures("installed_core")]


@pytest.fixture
def namespaces():
    testbed = pqlab.load_testbed("namespaces")
    reason = testbed.why_unavailable()
    if reason:
        pytest.skip(reason)
    return testbed


@pytest.fixture
def lab(namespaces):
    with namespaces.open_hosts() as hosts:
        lab = Lab(namespaces, hosts)
        lab.prepare()
        yield lab


def programs_running(folder, network_stack):
    """List the processes of the programs in `folder` that are inside one network namespace."""
    inside = []
    for pid in processes_naming(folder):
        with contextlib.suppress(OSError):
            if str(Path(f"/proc/{pid}/ns/net").readlink()) == network_stack:
                inside.append(pid)
    return inside


def test_the_study_measures_sd_core_in_every_deployment(namespaces, sidecar_run):
    run = pqlab.run(
        "sidecar", out="run", cas="ML-DSA-87", wrapper_connections="pooled,fresh", repetitions=1, requests=42
    )
    summary = run.table("summary").set_index(["deployment", "connection"])
    assert list(summary["completed"]) == [42] * 8
    assert set(run.table("queries")["outcome"]) == {"ok"}
    for deployment in ("tls_sidecar", "pqc_sidecar", "pqc_wrappers"):
        assert summary.loc[(deployment, "pooled"), "handshakes_per_request"] == 0
        assert summary.loc[(deployment, "fresh"), "handshakes_per_request"] >= 1
    assert summary.loc[("pqc_wrappers", "pooled"), "wrapper_calls_per_request"] == 0
    assert summary.loc[("pqc_wrappers", "fresh"), "wrapper_calls_per_request"] >= 9
    assert {"wrapper_kem", "wrapper_sign"} < set(run.table("resources")["part"])
    # Two keys and two signatures of ML-DSA-65, two of the CA, and ML-KEM-768's key and ciphertext.
    least_bytes = 2 * (1952 + 3309 + 4627) + 1184 + 1088
    assert summary.loc[("pqc_sidecar", "fresh"), "tls_bytes_per_request"] > least_bytes
    assert set(run.table("requests").query("deployment == 'native'")["negotiated_kem"]) == {"X25519"}
    assert len(run.table("pairs").groupby(["caller", "callee"])) == 17
    assert (run.table("resources")[["cpu_ms_per_request", "peak_memory_mb"]] > 0).all(axis=None)
    assert set(summary["path"]) == {"emulated"}
    assert run.manifest["core"].keys() == sidecar_run.manifest["core"].keys()


def test_the_unmodified_ausf_reaches_the_nrf_through_the_sidecars_and_no_other_way(lab, core_folder):
    core = SdCore(lab, heartbeat_s=1)
    credentials = enrol(lab.server, Suite("ML-KEM-768", "ML-DSA-65", "ML-DSA-65"), core.callees)
    # The UDM's certificate is from another CA, so the NRF's sidecar turns it away.
    foreign = enrol(lab.server, credentials.suite, ["udm"])
    credentials = replace(credentials, identities=credentials.identities | foreign.identities)
    network_stack = lab.server.run("sh", "-c", "readlink /proc/self/ns/net").output.strip()
    with deployed(lab, core, credentials, [], native=False):
        wait_until(lambda: core.heard_by_the_nrf()["ausf", "update"] >= 3, "the AUSF has sent heartbeats")
        heard = core.heard_by_the_nrf()
        assert heard["ausf", "register"] >= 1
        assert heard["udm", "register"] == 0
        assert programs_running(core_folder, network_stack)
    wait_until(lambda: not programs_running(core_folder, network_stack), "the core has ended with its agent")


def test_a_testbed_file_can_name_a_running_cores_https(lab, tmp_path):
    core = SdCore(lab)
    credentials = enrol(lab.server, CLASSICAL, core.callees)
    ca_file = tmp_path / "ca.pem"
    ca_file.write_text(credentials.ca_pem)
    urls = {name: f"https://{core.https_route(name, credentials).connect}" for name in ("nrf", "udr")}
    testbed = {
        "hosts": {"vm": {"role": "core", "ssh": "local"}},
        "sbi": {"software": "sd-core", "functions": urls, "ca": str(ca_file), "certified_as": "{function}"},
    }
    (tmp_path / "core.yml").write_text(json.dumps(testbed))
    # The core can be reached only inside the testbed's namespaces, so the command runs there.
    command = ["env", "-C", tmp_path, f"PYTHONPATH={ROOT}", BIN / "pqlab", "run", "sidecar", "--out", "run"]
    command += ["--testbed", "core.yml", "--set", "repetitions=1 connections=pooled requests=21"]
    with deployed(lab, core, credentials, [], native=True):
        lab.server.link.patience_s = 300
        ran = lab.server.run(*map(str, command))
        assert ran.status == 0, ran.stderr
        assert core.heard_by_the_nrf()["smf", "deregister"] == 2  # After the rehearsal and the trial.
    (cell,) = pqlab.load("run").table("summary").to_dict("records")
    assert (cell["deployment"], cell["signature"], cell["completed"]) == ("native", "the core's own", 21)
