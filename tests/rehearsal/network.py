"""A private network with one switch and no route out. Its names resolve only inside it."""

import contextlib
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# These addresses are reserved for documentation (RFC 5737).
LAPTOP_ADDRESS = "192.0.2.1"
BOARD_ADDRESSES = {"pi-a": "192.0.2.11", "pi-b": "192.0.2.12"}
PREFIX_LENGTH = 24
USER_ID = 1000

# ssh finds its files through /etc/passwd, not $HOME. With an account of its own, it leaves the real ones alone.
_SET_UP = f"""
mount --bind hosts /etc/hosts
mount --bind passwd /etc/passwd
ip link set lo up
ip link add switch address 52:54:00:00:00:01 type bridge
ip address add {LAPTOP_ADDRESS}/{PREFIX_LENGTH} dev switch
ip link set switch up
echo ready
exec cat
"""


@dataclass(frozen=True)
class Network:
    """The namespaces that hold the network.

    Attributes:
        holder_pid: The process that keeps them alive.
        home: The home folder of the only account in them.
    """

    holder_pid: int
    home: Path

    def enter(self) -> list[str]:
        """Return the words that run a command inside, with the right to change the network."""
        namespaces = ["--user", "--net", "--mount", "--preserve-credentials"]
        return ["nsenter", f"--target={self.holder_pid}", *namespaces, f"--wd={self.home}"]

    def add_port(self, name: str) -> None:
        """Add a tap device to the switch."""
        subprocess.run([*self.enter(), "ip", "tuntap", "add", name, "mode", "tap"], check=True)
        subprocess.run([*self.enter(), "ip", "link", "set", name, "master", "switch", "up"], check=True)

    def pin_neighbour(self, address: str, hardware_address: str) -> None:
        """Have the laptop reach `address` at that card, without asking by ARP."""
        entry = [address, "lladdr", hardware_address, "dev", "switch"]
        subprocess.run([*self.enter(), "ip", "neighbour", "add", *entry], check=True)


@contextlib.contextmanager
def private_network(folder: Path) -> Iterator[Network]:
    """Make the network, which ends with this process at the latest."""
    home = folder / "home"
    home.mkdir()
    hosts = ["127.0.0.1 localhost\n"]
    for name, address in BOARD_ADDRESSES.items():
        hosts.append(f"{address} {name}.local\n")
    (folder / "hosts").write_text("".join(hosts))
    (folder / "passwd").write_text(f"researcher:x:{USER_ID}:{USER_ID}::{home}:/bin/bash\n")
    command = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", _SET_UP]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n", "the rehearsal needs user namespaces"
        yield Network(holder.pid, home)
