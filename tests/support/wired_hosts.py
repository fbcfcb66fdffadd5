"""Two hosts in network stacks of their own, whose interfaces a test may rearrange or dress up as Wi-Fi."""

import shutil
import subprocess
import sys

import pytest

from pqlab.testbed import testbeds
from pqlab.testbed.lab import Lab
from pqlab.testbed.link import LocalLink
from pqlab.testbed.namespaces import ADDRESSES, linked_stacks
from pqlab.testbed.network_link import probe
from support.labs import require_user_namespaces

SYSTEM_PATH = "/usr/sbin:/sbin:/usr/bin:/bin"

_INDEX_AND_ADDRESS = """
import sys, pyroute2
with pyroute2.IPRoute() as route:
    (link,) = route.link("get", ifname=sys.argv[1])
print(link["index"], link.get("IFLA_ADDRESS"))
"""


class WiredHosts:
    """The client ue1 and the server ue2, joined by the veth pair `lan`."""

    def __init__(self, bench, stacks):
        self.bench = bench
        self.stacks = stacks

    def sysfs(self, host):
        return self.bench.folder / f"sysfs-of-{host}"

    def configure(self, host, *commands):
        """Run commands of iproute2 or nftables in a host's stack."""
        for command in commands:
            name, *arguments = command.split()
            program = shutil.which(name, path=SYSTEM_PATH)
            if program is None:
                pytest.skip(f"`{name}` is not installed")
            subprocess.run([*self.stacks[host].enter, program, *arguments], check=True)

    def dress_up(self, host, interface, device_type):
        """Give an interface the folder in sysfs that a device of this type has, and return the folder."""
        command = [*self.stacks[host].enter, sys.executable, "-c", _INDEX_AND_ADDRESS, interface]
        index, address = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
        folder = self.sysfs(host) / "class/net" / interface
        folder.mkdir(parents=True)
        (folder / "ifindex").write_text(f"{index}\n")
        (folder / "address").write_text(f"{address}\n")
        (folder / "uevent").write_text(f"DEVTYPE={device_type}\nINTERFACE={interface}\nIFINDEX={index}\n")
        return folder

    def testbed(self, **server_keys):
        return self.bench.testbed({"ue1": {}, "ue2": {"address": ADDRESSES["server"]} | server_keys})

    def lab(self, **server_keys):
        return prepared_lab(self.bench, self.testbed(**server_keys))

    def link(self, **server_keys):
        lab = self.lab(**server_keys)
        return probe.examine_link(lab, lab.clients[0])


def prepared_lab(bench, file):
    testbed = testbeds.load_testbed(file)
    lab = Lab(testbed, bench.started.enter_context(testbed.open_hosts()))
    lab.prepare()
    return lab


def wired_hosts(bench, monkeypatch):
    """Make both hosts, and have every testbed file reach them in place of SSH."""
    require_user_namespaces()
    by_role = bench.started.enter_context(linked_stacks())
    hosts = WiredHosts(bench, {"ue1": by_role["client"], "ue2": by_role["server"]})

    class InStack(LocalLink):
        def __init__(self, host):
            super().__init__(patience_s=15)
            self.prefix = [*hosts.stacks[host].enter, "env", f"PQLAB_SYSFS={hosts.sysfs(host)}"]

        def spawn(self, arguments):
            return super().spawn([*self.prefix, *arguments])

    # A busy machine would make fewer than all the exchanges in the usual time.
    monkeypatch.setattr(probe, "_BUDGET_S", 60)
    monkeypatch.setattr(testbeds.Testbed, "_open_link", lambda _, spec: InStack(spec.ssh))
    return hosts
