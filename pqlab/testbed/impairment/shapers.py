"""The two ways to impair what a host sends: the kernel's netem, and the agent's relay."""

import ipaddress
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, ClassVar

from pqlab.errors import HostError, PqlabError, warn
from pqlab.testbed import namespaces
from pqlab.testbed.five_g.layout import N6_LINK
from pqlab.testbed.host import Host
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.jobs import Crew, Fields, Job
from pqlab.testbed.lab import Lab

_WITH_SBIN = 'PATH=$PATH:/usr/sbin:/sbin; exec "$@"'
_DISCARD_PORT = 9
_ETHERNET_HEADER_BYTES = 14
# netem keeps packets in order only when it has a rate.
_NO_LIMIT_KBIT_S = 1e9
_QUEUE_PACKETS = 1_000_000


class Shaper(ABC):
    name: ClassVar[str]

    @abstractmethod
    def start_job(self, crew: Crew, host: Host, port: int, conditions: Conditions, seed: int) -> Job:
        """A job that says `ready`, impairs from `start` to `stop`, and then says `done`."""

    @abstractmethod
    def counts(self, done: Fields) -> tuple[int, int]:
        """How many packets it was handed, and how many of them it dropped."""


class Relay(Shaper):
    name = "relay"

    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def start_job(self, crew: Crew, host: Host, port: int, conditions: Conditions, seed: int) -> Job:
        good_to_bad, bad_to_good = conditions.transitions()
        return crew.start(
            host,
            "relay",
            peer=self._peer_of(host),
            port=port,
            link=self._link_of(host),
            detour_in=namespaces.DETOUR_IN,
            detour_out=namespaces.DETOUR_OUT,
            seed=seed,
            impairment={
                "delay_ms": conditions.delay_ms,
                "jitter_ms": conditions.jitter_ms,
                "rate_kbit_s": conditions.rate_from(host.spec.role),
                "good_to_bad": good_to_bad,
                "bad_to_good": bad_to_good,
            },
        )

    def counts(self, done: Fields) -> tuple[int, int]:
        return done["packets"], done["dropped"]

    def _peer_of(self, host: Host) -> str | None:
        if host is not self._lab.server:
            return self._lab.server_address
        (client,) = self._lab.clients  # Every built-in testbed has one.
        tunnel = self._lab.tunnels.get(client.name)
        return tunnel["address"] if tunnel else client.spec.address

    def _link_of(self, host: Host) -> str:
        if tunnel := self._lab.tunnels.get(host.name):
            return str(tunnel["name"])
        return N6_LINK if self._lab.network else namespaces.LINK


@dataclass(frozen=True)
class _Exit:
    """Where the traffic under test leaves a host."""

    interface: str
    is_ethernet: bool
    peers: list[str]


class Netem(Shaper):
    name = "netem"

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._exits: dict[tuple[str, ...], dict[str, _Exit]] = {}

    def try_out(self) -> None:
        """Sets every host up and back, on a port that carries nothing."""
        for host in self._lab.hosts:
            if self._sudo(host) and (tried := host.run(*self._sudo(host), "bash", "-c", "true")).status:
                raise PqlabError(
                    f"{host.name}: impairing its link needs root ({tried.stderr}). Let this user run "
                    "`sudo bash` without a password, or log in as root."
                )
            with Crew() as crew:
                job = self.start_job(crew, host, _DISCARD_PORT, Conditions(), 0)
                for command, event in (("", "ready"), ("start", "started"), ("stop", "done")):
                    job.send(command)
                    job.expect(event)
            if (
                not self._lab.testbed.built_in
                and host.run("sh", "-c", _WITH_SBIN, "sh", "ethtool", "--version").status
            ):
                warn(
                    f"{host.name}: without ethtool its receive offload stays on, so it may send fewer ACKs. Install it."
                )

    def start_job(self, crew: Crew, host: Host, port: int, conditions: Conditions, seed: int) -> Job:
        way_out, server = self._exit_of(host), ipaddress.ip_address(self._lab.server_address)
        protocol, header = ("ip", "ip") if server.version == 4 else ("ipv6", "ip6")
        address, end = ("src", "sport") if host is self._lab.server else ("dst", "dport")
        match = f"match {header} protocol 6 0xff match {header} {address} {server} match {header} {end} {port} 0xffff"
        netem = netem_arguments(conditions, host.spec.role, is_ethernet=way_out.is_ethernet)
        script = (files(__package__) / "netem.sh").read_text()
        arguments = [
            way_out.interface,
            " ".join(way_out.peers),
            f"{host.silence_s:g}",
            protocol,
            match,
            netem,
        ]
        return crew.start_script(host, [*self._sudo(host), "bash", "-c", script, "pqlab-netem", *arguments])

    def counts(self, done: Fields) -> tuple[int, int]:
        netem = next(qdisc for qdisc in done["qdiscs"] if qdisc["kind"] == "netem")
        return netem["packets"] + netem["drops"] + netem["qlen"], netem["drops"]

    def _sudo(self, host: Host) -> list[str]:
        return [] if host.is_root or self._lab.testbed.has_own_stacks else ["sudo", "-n"]

    def _exit_of(self, host: Host) -> _Exit:
        # A UE that attaches again has a new address.
        addresses = (self._lab.server_address, *(tunnel["address"] for tunnel in self._lab.tunnels.values()))
        if addresses not in self._exits:
            self._exits[addresses] = self._find_exits()
        return self._exits[addresses][host.name]

    def _find_exits(self) -> dict[str, _Exit]:
        lab, exits, sources = self._lab, {}, []
        for client in lab.clients:
            if tunnel := lab.tunnels.get(client.name):
                interface, source = tunnel["name"], tunnel["address"]
            else:
                route = _ip(client, "route", "get", lab.server_address)
                interface, source = route["dev"], route["prefsrc"]
            sources.append(source)
            exits[client.name] = _exit(client, interface, [lab.server_address])
        if tunnel := lab.tunnels.get(lab.server.name):
            return exits | {lab.server.name: _exit(lab.server, tunnel["name"], sources)}
        back = {
            _ip(lab.server, "route", "get", source, "from", lab.server_address)["dev"] for source in sources
        }
        if len(back) > 1:
            raise PqlabError(
                f"{lab.server.name}: it reaches its clients over {' and '.join(sorted(back))}, and pqlab impairs "
                "one interface a host. Keep the clients of one."
            )
        return exits | {lab.server.name: _exit(lab.server, back.pop(), sources)}


def netem_arguments(conditions: Conditions, role: str, *, is_ethernet: bool) -> str:
    begins, ends = (f"{100 * chance:.8f}%" for chance in conditions.transitions())
    loss = (
        f"gemodel {begins} {ends} 100% 0%"
        if conditions.burst_packets and conditions.loss_percent < 100
        else f"random {begins}"
    )
    rate_bit_s = round(1000 * (conditions.rate_from(role) or _NO_LIMIT_KBIT_S))
    return (
        f"limit {_QUEUE_PACKETS} delay {conditions.delay_ms:.3f}ms {conditions.jitter_ms:.3f}ms loss {loss} "
        f"rate {rate_bit_s}bit {-_ETHERNET_HEADER_BYTES * is_ethernet}"
    )


def choose_shaper(lab: Lab, wanted: str) -> Shaper:
    """netem wherever it works. Only the built-in testbeds have the relay."""
    for client in lab.clients:
        others = [host for host in lab.hosts if host is not client]
        if twin := next(
            (it for it in others if lab.facts[it.name].shares_network_with(lab.facts[client.name])), None
        ):
            raise PqlabError(
                f"{client.name} and {twin.name} share one network stack, so they have no link of their own to "
                "impair. Use two machines, or the testbed `namespaces`."
            )
    if wanted == "relay":
        return Relay(lab)
    try:
        netem = Netem(lab)
        netem.try_out()
    except PqlabError as error:
        if wanted == "netem" or isinstance(error, HostError) or not lab.testbed.has_own_stacks:
            raise
        return Relay(lab)
    return netem


def _exit(host: Host, interface: str, peers: list[str]) -> _Exit:
    return _Exit(interface, _ip(host, "link", "show", "dev", interface)["link_type"] == "ether", peers)


def _ip(host: Host, *arguments: str) -> dict[str, Any]:
    result = host.run("sh", "-c", _WITH_SBIN, "sh", "ip", "-j", *arguments)
    if result.status:
        raise PqlabError(
            f"{host.name}: `ip {' '.join(arguments)}` failed ({result.stderr}). Install iproute2, and check the route."
        )
    answer: dict[str, Any] = json.loads(result.output.splitlines()[-1])[0]
    return answer
