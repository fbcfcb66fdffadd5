"""The netem path, in User-Mode Linux, since this machine's kernel may have no netem."""

import pytest
from support.paths import BIN, ROOT
from support.uml import run_in_uml

from pqlab.toolchain.cargo import agent_binary


@pytest.mark.extra
def test_netem_in_a_guest_kernel():
    agent_binary()  # Building it in the guest would take an hour.
    command = [
        BIN / "pytest",
        "-q",
        "-rP",
        "--show-capture=stdout",
        "--durations=0",
        "-p",
        "no:cacheprovider",
        ROOT / "tests/guest/netem.py",
    ]
    result = run_in_uml(
        command, modules=["veth", "tun", "sch_netem", "sch_prio", "cls_u32", "ipv6"], timeout_s=1200
    )
    print(result.stdout)
    assert result.returncode == 0, result.stdout[-6000:]
    assert "skipped" not in result.stdout
