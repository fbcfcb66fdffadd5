"""Two UEs in network stacks of their own, with a stand-in for the 5G network between their tunnels."""

import os
import socket
import subprocess
import sys
import tempfile

import pytest

from pqlab.testbed import testbeds
from pqlab.testbed.link import LocalLink
from pqlab.testbed.namespaces import ADDRESSES, linked_stacks
from support.labs import require_user_namespaces
from support.paths import ROOT

# An IPv4 header with no addresses. A tunnel counts it, and the kernel then discards it.
_STRAY_PACKET = bytes([0x45]) + bytes(19)


class Ues:
    """The hosts ue1 and ue2, each of which can run a stand-in UE."""

    def __init__(self, bench, stacks, sockets):
        self.bench = bench
        self.stacks = stacks
        self.sockets = sockets
        self.running = {}

    def attach(self, name, address, **environment):
        """Give the host `name` a tunnel at `address`. stand_in_ue.py reads the `environment`."""
        other = "ue2" if name == "ue1" else "ue1"
        arguments = [
            ROOT / "tests/support/stand_in_ue.py",
            address,
            f"{self.sockets}/{name}",
            f"{self.sockets}/{other}",
        ]
        command = [*self.stacks[name].enter, sys.executable, *arguments]
        ue = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | environment
        )
        self.running[name] = self.bench.started.enter_context(ue)
        assert ue.stdout.readline() == b"up\n"

    def detach(self, name):
        self.running[name].stdin.close()
        self.running[name].wait(10)

    def deliver_stray_packet(self, name):
        """Put a packet that belongs to no connection into the tunnel of the host `name`."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as radio:
            radio.sendto(_STRAY_PACKET, f"{self.sockets}/{name}")

    def accept_packets_without_a_route_back(self):
        for stack in self.stacks.values():
            turn_off = "echo 0 | tee /proc/sys/net/ipv4/conf/*/rp_filter"
            subprocess.run([*stack.enter, "sh", "-c", turn_off], check=True, stdout=subprocess.DEVNULL)

    def testbed(self, five_g=None, **changes):
        hosts = {"ue1": {}, "ue2": {"address": ADDRESSES["server"]}} | changes
        return self.bench.testbed(hosts, path="5g", five_g=five_g or {})


def attached_ues(bench, monkeypatch):
    """Make both hosts, attach them, and have every testbed file reach them in place of SSH."""
    if not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("this user may not open /dev/net/tun")
    require_user_namespaces()
    by_role = bench.started.enter_context(linked_stacks())
    stacks = {"ue1": by_role["client"], "ue2": by_role["server"]}

    class InStack(LocalLink):
        def __init__(self, stack):
            super().__init__(patience_s=15)
            self.stack = stack

        def spawn(self, arguments):
            return super().spawn([*self.stack.enter, *arguments])

    monkeypatch.setattr(testbeds.Testbed, "_open_link", lambda _, spec: InStack(stacks[spec.ssh]))
    lab = Ues(bench, stacks, bench.started.enter_context(tempfile.TemporaryDirectory()))
    lab.attach("ue1", "10.45.0.2")
    lab.attach("ue2", "10.45.0.3")
    return lab
