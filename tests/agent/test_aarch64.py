"""The Pi's agent, cross-built and run under qemu as the Pi 5's Cortex-A76."""

import contextlib
import shutil
import subprocess

import pytest
from support.agent import Agent, Server, dial, issue
from support.sensors import write_tree
from support.suites import SUITES

from pqlab import PqlabError
from pqlab.testbed.testbeds import load_testbed
from pqlab.toolchain.cargo import agent_binary
from pqlab.toolchain.compilers import pinned_compilers

pytestmark = pytest.mark.extra


@pytest.fixture(scope="module")
def arm():
    qemu = shutil.which("qemu-aarch64-static") or shutil.which("qemu-aarch64")
    if not qemu:
        pytest.skip("qemu-user-static is not installed")
    return [qemu, "-cpu", "cortex-a76", agent_binary("aarch64")]


@pytest.fixture(scope="module")
def readelf():
    return pinned_compilers("x86_64").cargo_folder / "x86_64-conda-linux-gnu-readelf"


@pytest.mark.parametrize(("kem", "signature"), SUITES)
def test_every_suite_on_arm_and_against_x86(arm, kem, signature):
    for on_server, on_client in ((arm, arm), (arm, None), (None, arm)):
        credentials = issue(signature, on_server)
        with Server(kem, signature, credentials, on_server) as server:
            attempts = dial(server.port, kem, signature, credentials["ca_pem"], on_client, attempts=1)
            assert list(server.connections()["outcome"]) == ["ok"]
        assert attempts[["outcome", "negotiated_kem", "negotiated_signature"]].to_numpy().tolist() == [
            ["ok", kem, signature]
        ]


def test_the_arm_agent_says_which_code_it_runs(arm, tmp_path):
    with Agent("describe", arm, folder=str(tmp_path)) as agent:
        offered = agent.expect("described")["software"]["algorithms"]
    code = {entry["name"]: entry["implementation"] for entry in offered}
    assert code["ML-KEM-512"] == code["Falcon-512"] == "liboqs NEON"
    assert code["ML-DSA-44"] == "liboqs portable"


def test_a_host_that_says_aarch64_is_sent_the_static_arm_agent(arm, readelf, bench, tmp_path):
    (write_tree(tmp_path / "bin", {"uname": "#!/bin/sh\necho aarch64"}) / "uname").chmod(0o755)
    bench.host("ue2", {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    with load_testbed(bench.testbed({"ue1": {}, "ue2": {}})).open_hosts() as (_, pi):
        pi.connect()
        # This machine runs it only if its kernel hands ARM programs to qemu.
        with contextlib.suppress(PqlabError):
            pi.deploy()
    (uploaded,) = bench.workdir("ue2").iterdir()
    assert uploaded.read_bytes() == agent_binary("aarch64").read_bytes()
    # A Pi 5 has 16 KB pages and may have any C library.
    headers = subprocess.check_output([readelf, "-lW", uploaded], text=True)
    assert "INTERP" not in headers
    assert min(int(line.split()[-1], 16) for line in headers.splitlines() if " LOAD " in line) >= 16384
