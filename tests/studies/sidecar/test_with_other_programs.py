"""The sidecar with the socat that `make core` installs."""

import json
import random
import sys

import pytest
from support.paths import ROOT
from support.sidecars import issue
from support.uml import run_in_uml

from pqlab.toolchain import core
from pqlab.toolchain.cargo import agent_binary

pytestmark = [pytest.mark.extra, pytest.mark.usefixtures("installed_core")]

NGAP_PROTOCOL = 60


@pytest.fixture
def certificates(tmp_path):
    return issue(agent_binary(), tmp_path / "certificates")


def test_sctp_crosses_the_bridges_and_loses_its_streams_and_boundaries(tmp_path, certificates):
    messages = [random.Random(size).randbytes(size).hex() for size in (1, 70, 3000)]
    guest = [sys.executable, ROOT / "tests/support/n2_guest.py", agent_binary(), certificates]
    guest += [ROOT / "scripts/n2-bridge.sh", core.tool("socat"), *messages]
    ran = run_in_uml(guest, modules=["hmac", "sctp"])
    assert ran.returncode == 0, ran.stdout

    report = json.loads((tmp_path / "report.json").read_text())
    # Each was sent on stream 1, there and back, and arrives on stream 0.
    expected = []
    for message in messages:
        arrival = {"message": message, "stream": 0, "protocol": NGAP_PROTOCOL}
        expected += [arrival, arrival]
    assert report["seen"] == expected
    assert bytes.fromhex(report["queued"]) == b"onetwo"
    assert report["ended"]
    assert report["handshakes"] == 1
