"""The two ways to impair what a host sends: the kernel's netem, and the agent's relay."""

import ipaddress
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.resources import files
from typing import ClassVar

from pqlab.errors import HostError, PqlabError, warn
from pqlab.testbed import namespaces
from pqlab.testbed.five_g.layout import N6_LINK
from pqlab.testbed.host import Host
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.exits import Exit, find_exits, run_with_sbin
from pqlab.testbed.impairment.jobs import Impairment, NetemDone, RelayDone, RelayJob
from pqlab.testbed.impairment.rights import as_root, require_root
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Ready, Started

_DISCARD_PORT = 9
_ETHERNET_HEADER_BYTES = 14
# netem keeps packets in order only when it has a rate.
_NO_LIMIT_KBIT_S = 1e9
_QUEUE_PACKETS = 1_000_000


@dataclass(frozen=True)
class PacketCounts:
    """How many packets a shaper was handed, and how many of them it dropped."""

    packets: int
    dropped: int


class Shaper(ABC):
    """A way to impair the traffic that each host of a lab sends."""

    name: ClassVar[str]

    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    @abstractmethod
    def start_job(self, crew: Crew, host: Host, port: int, conditions: Conditions, seed: int) -> Job:
        """Start a job that reports `Ready`, and then impairs from the command `start` to the command `stop`.

        Args:
            crew: The crew that the job joins.
            host: The host whose outgoing packets are impaired.
            port: The server's port, of TCP or UDP. No other traffic is touched.
            conditions: What to do to the packets.
            seed: The seed of the random losses and delays. netem takes none.
        """

    @abstractmethod
    def await_counts(self, job: Job) -> PacketCounts:
        """Wait for a `job` that has been sent `stop` to finish, and return what it counted."""


class Relay(Shaper):
    """The agent's own shaper, for kernels without netem. It needs the detour that built-in testbeds have."""

    name = "relay"

    def start_job(self, crew: Crew, host: Host, port: int, conditions: Conditions, seed: int) -> Job:
        good_to_bad, bad_to_good = conditions.transitions()
        impairment = Impairment(
            delay_ms=conditions.delay_ms,
            jitter_ms=conditions.jitter_ms,
            rate_kbit_s=conditions.rate_from(host.spec.role),
            good_to_bad=good_to_bad,
            bad_to_good=bad_to_good,
        )
        job = RelayJob(
            peer=self._peer_of(host),
            port=port,
            link=self._link_of(host),
            detour_in=namespaces.DETOUR_IN,
            detour_out=namespaces.DETOUR_OUT,
            impairment=impairment,
            seed=seed,
        )
        return crew.start(host, job)

    def await_counts(self, job: Job) -> PacketCounts:
        done = job.expect(RelayDone)
        return PacketCounts(done.packets, done.dropped)

    def _peer_of(self, host: Host) -> str:
        if host is not self._lab.server:
            return self._lab.server_address
        (client,) = self._lab.clients
        if client.name in self._lab.tunnels:
            return self._lab.tunnels[client.name].address
        assert client.spec.address, "every built-in testbed has one client, and gives it an address"
        return client.spec.address

    def _link_of(self, host: Host) -> str:
        if host.name in self._lab.tunnels:
            return self._lab.tunnels[host.name].name
        return N6_LINK if self._lab.network else namespaces.LINK


class Netem(Shaper):
    """The kernel's netem, set up and taken down by `netem.sh`."""

    name = "netem"

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self._exits_by_addresses: dict[tuple[str, ...], dict[str, Exit]] = {}

    def try_out(self) -> None:
        """Set netem up and take it down again on every host, on a port that carries nothing."""
        for host in self._lab.hosts:
            require_root(self._lab, host, "impairing its link")
            with Crew() as crew:
                job = self.start_job(crew, host, _DISCARD_PORT, Conditions(), seed=0)
                job.expect(Ready)
                job.send("start")
                job.expect(Started)
                job.send("stop")
                job.expect(NetemDone)
            if not self._lab.testbed.built_in and run_with_sbin(host, "ethtool", "--version").status != 0:
                warn(
                    f"{host.name}: without ethtool its receive offload stays on, so it may send fewer ACKs. Install it."
                )

    def start_job(self, crew: Crew, host: Host, port: int, conditions: Conditions, seed: int) -> Job:
        way_out = self._exit_of(host)
        is_ipv4 = ipaddress.ip_address(self._lab.server_address).version == 4
        arguments = [
            way_out.interface,
            " ".join(way_out.peers),
            f"{host.silence_s:g}",
            "ip" if is_ipv4 else "ipv6",
            self._u32_match(host, port, header="ip" if is_ipv4 else "ip6"),
            netem_arguments(conditions, host.spec.role, is_ethernet=way_out.is_ethernet),
        ]
        script = (files(__package__) / "netem.sh").read_text()
        return crew.start_script(
            host, [*as_root(self._lab, host), "bash", "-c", script, "pqlab-netem", *arguments]
        )

    def await_counts(self, job: Job) -> PacketCounts:
        done = job.expect(NetemDone)
        netem = next(qdisc for qdisc in done.qdiscs if qdisc.kind == "netem")
        return PacketCounts(packets=netem.packets + netem.drops + netem.qlen, dropped=netem.drops)

    def _u32_match(self, host: Host, port: int, header: str) -> str:
        """The filter for tc that picks the packets from the server's port, or on a client those to it.

        `netem.sh` adds the test for TCP, and in a second filter that for UDP.
        """
        is_server = host is self._lab.server
        address_field = "src" if is_server else "dst"
        port_field = "sport" if is_server else "dport"
        tests = [f"{address_field} {self._lab.server_address}", f"{port_field} {port} 0xffff"]
        return " ".join(f"match {header} {test}" for test in tests)

    def _exit_of(self, host: Host) -> Exit:
        # A UE that attaches again has a new address, and then the exits are looked up again.
        tunnel_addresses = [tunnel.address for tunnel in self._lab.tunnels.values()]
        addresses = (self._lab.server_address, *tunnel_addresses)
        if addresses not in self._exits_by_addresses:
            self._exits_by_addresses[addresses] = find_exits(self._lab)
        return self._exits_by_addresses[addresses][host.name]


def netem_arguments(conditions: Conditions, role: str, *, is_ethernet: bool) -> str:
    """Write what follows `netem` in a tc command.

    Args:
        conditions: What to do to the packets.
        role: The sending host's role, `client` or `server`.
        is_ethernet: Whether its interface adds an Ethernet header, which must not count against the rate.
    """
    good_to_bad, bad_to_good = conditions.transitions()
    if conditions.burst_packets and conditions.loss_percent < 100:
        loss = f"gemodel {100 * good_to_bad:.8f}% {100 * bad_to_good:.8f}% 100% 0%"
    else:
        loss = f"random {100 * good_to_bad:.8f}%"
    rate_bit_s = round(1000 * (conditions.rate_from(role) or _NO_LIMIT_KBIT_S))
    overhead_bytes = -_ETHERNET_HEADER_BYTES if is_ethernet else 0
    return (
        f"limit {_QUEUE_PACKETS} delay {conditions.delay_ms:.3f}ms {conditions.jitter_ms:.3f}ms loss {loss} "
        f"rate {rate_bit_s}bit {overhead_bytes}"
    )


def choose_shaper(lab: Lab, wanted: str) -> Shaper:
    """Choose how to impair the link.

    Args:
        lab: The hosts.
        wanted: `netem`, `relay` or `auto`. `auto` prefers netem, and falls back on a built-in testbed's relay.
    """
    _require_a_link_for_each_client(lab)
    if wanted == "relay":
        return Relay(lab)
    netem = Netem(lab)
    try:
        netem.try_out()
    except HostError:
        raise  # A lost host says nothing about netem.
    except PqlabError:
        if wanted == "netem" or not lab.testbed.has_own_stacks:
            raise
        return Relay(lab)
    return netem


def _require_a_link_for_each_client(lab: Lab) -> None:
    for client in lab.clients:
        for other in lab.hosts:
            if other is not client and lab.facts[other.name].shares_network_with(lab.facts[client.name]):
                raise PqlabError(
                    f"{client.name} and {other.name} share one network stack, so they have no link of their own "
                    "to impair. Use two machines, or the testbed `namespaces`."
                )
