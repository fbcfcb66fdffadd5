"""The sidecar's SCTP side. tests/guest/n2.py has the tests that need a kernel with SCTP."""

import socket
import subprocess

import pytest
from support.paths import BIN, ROOT
from support.sidecars import issue
from support.uml import run_in_uml

from pqlab.toolchain import preloads
from pqlab.toolchain.cargo import agent_binary


def kernel_has_sctp():
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP).close()
    except OSError:
        return False
    return True


@pytest.mark.extra
def test_sctp_in_a_guest_kernel():
    built = [
        f"PQLAB_TEST_AGENT={agent_binary()}",
        f"PQLAB_TEST_CORE_TRACE={preloads.library('core_trace')}",
        f"PQLAB_TEST_SCTP_OVER_TCP={preloads.library('sctp_over_tcp')}",
    ]
    # Importing pqlab and pytest's plugins would take the guest longer than the tests do.
    pytest_alone = [
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
        BIN / "pytest",
        "--noconftest",
        "-p",
        "no:cacheprovider",
    ]
    command = ["env", *built, *pytest_alone, "-q", "--tb=short", ROOT / "tests/guest/n2.py"]
    result = run_in_uml(command, modules=["hmac", "sctp"])
    print(result.stdout)
    assert result.returncode == 0, result.stdout[-6000:]


@pytest.mark.parametrize("side", [["client", "--peer", "amf"], ["server"]])
def test_a_kernel_without_sctp_is_refused_at_the_start(tmp_path, side):
    if kernel_has_sctp():
        pytest.skip("this kernel has SCTP")
    certificates = issue(agent_binary(), tmp_path / "certificates", "amf")
    options = ["--certificates", certificates, "--name", "amf", "--listen", "127.0.0.1:0"]
    command = [agent_binary(), "sidecar", *side, *options, "--connect", "127.0.0.1:38412", "--sctp"]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 1
    assert "this kernel has no SCTP" in refused.stderr
    assert "sudo modprobe sctp" in refused.stderr
