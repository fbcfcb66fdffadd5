"""Checks that a run's traffic really crosses the 5G user plane. It can miss the tunnels without any error."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pqlab import algorithms
from pqlab.errors import HostError, PqlabError
from pqlab.testbed.facts import Facts
from pqlab.testbed.five_g import configs
from pqlab.testbed.five_g.network import Network
from pqlab.testbed.five_g.survey import Survey, source_towards, survey
from pqlab.testbed.health import Finding
from pqlab.testbed.host import Host
from pqlab.testbed.spec import MEASURING_ROLES, FiveGSpec

_OWN_HOST = "Give each UE a host or a network namespace of its own."


@dataclass(frozen=True)
class TlsBytes:
    """The bytes that one end of some connections sent and received."""

    sent: int
    received: int

    def at_the_other_end(self) -> "TlsBytes":
        """The same traffic, as the peer counts it."""
        return TlsBytes(sent=self.received, received=self.sent)


_NOTHING = TlsBytes(sent=0, received=0)


def short_circuits(
    network: Network, facts: Mapping[str, Facts], surveys: Mapping[str, Survey]
) -> Iterator[Finding]:
    """Find hosts that share a network stack, in which the kernel delivers a packet without any tunnel.

    Args:
        network: The 5G network.
        facts: Each host's facts, by the host's name.
        surveys: Each host's survey, by the host's name.
    """

    def share_a_stack(first: Host, second: Host) -> bool:
        return facts[first.name].shares_network_with(facts[second.name])

    ends = [host for host in network.hosts if host.spec.role in MEASURING_ROLES]
    for first, second in itertools.combinations(ends, 2):
        if share_a_stack(first, second):
            cause = (
                f"it shares a network stack with {second.name}, so their packets would never enter a tunnel"
            )
            yield Finding(first.name, "short-circuit", "error", cause, _OWN_HOST)

    core = network.core
    gnb = network.gnb
    if core and gnb and gnb is not core and share_a_stack(gnb, core):
        fix = "Remove it from the testbed file: without a gNB host, the gNB runs on the core's."
        yield Finding(gnb.name, "short-circuit", "error", f"it is the same host as {core.name}", fix)

    for ue in network.ues:
        is_on_listed_core = core is not None and share_a_stack(ue, core)
        if is_on_listed_core or surveys[ue.name].runs("open5gs-upfd"):
            cause = "it shares a network stack with the core, so its packets can skip the RAN and the UPF"
            yield Finding(ue.name, "short-circuit", "error", cause, _OWN_HOST)


def refuse_route_through_tunnel(client: Host, server_address: str) -> None:
    """Refuse a run without the tunnels if `client` would still reach `server_address` through one."""
    tunnel = survey(client).tunnel
    if tunnel and source_towards(client, server_address) == tunnel.address:
        raise PqlabError(
            f"{client.name}: its route to {server_address} leads through {tunnel.name}, so a run without the "
            "tunnels would still cross the 5G network. Give it a route over the LAN for that run, or set "
            "`compare_with_lan: false` under `five_g`."
        )


def check_attachment(network: Network, surveys: Mapping[str, Survey]) -> list[Finding]:
    """Check in the `surveys` that each UE has a tunnel, the gNB and the UPF run, and the UPF has a way out."""
    findings = [_check_tunnel(host, surveys[host.name]) for host in network.ues]
    for part in network.forwarders:
        if part.host not in network.ues and not surveys[part.host.name].runs(part.program):
            fix = "Run `pqlab testbed up`; or, if it runs elsewhere, list that host with `role: core` or `role: gnb`."
            findings.append(Finding(part.host.name, "tunnel", "error", f"no {part.program} runs here", fix))
    if network.n6_server and network.core and surveys[network.core.name].own_pids("open5gs-upfd"):
        findings.append(_check_n6_device(network.core, network.spec))
    return findings


def attachment_errors(network: Network, surveys: Mapping[str, Survey]) -> str:
    """Give the errors of `check_attachment`, one to a line. Empty if there are none."""
    findings = check_attachment(network, surveys)
    return "\n".join(str(finding) for finding in findings if finding.level == "error")


def least_bytes(kem: str, signature: str) -> TlsBytes:
    """Give the fewest bytes that a client can move in a full handshake with that `kem` and `signature`."""
    exchange = algorithms.find(kem, "kem")
    scheme = algorithms.find(signature, "signature")
    # The server sends two signatures, whose lengths vary. Together they exceed one of the greatest length.
    received = exchange.output_bytes + scheme.public_key_bytes + scheme.output_bytes
    return TlsBytes(sent=exchange.public_key_bytes, received=received)


def require_crossing(
    network: Network, tables: Mapping[str, pa.Table], least: TlsBytes, server_address: str
) -> None:
    """Refuse a trial unless each UE's tunnel carried the bytes of its completed handshakes and their data, both ways.

    Args:
        network: The 5G network.
        tables: The trial's raw tables, with `attempts` and `user_plane`.
        least: Stands in for each handshake of a client that counts no bytes, such as `bssl client`.
        server_address: For the remedy.
    """
    carried_by_host = _tunnel_bytes(tables["user_plane"])
    completed = tables["attempts"].filter(pc.field("outcome") == "ok")
    for host in network.ues:
        if host.spec.role == "server":
            moved = _bytes_of(completed, least).at_the_other_end()
        else:
            moved = _bytes_of(completed.filter(pc.field("host") == host.name), least)
        carried = carried_by_host.get(host.name, _NOTHING)
        if carried.sent < moved.sent:
            raise _missed_the_tunnel(host, "sent", moved.sent, carried.sent, server_address)
        if carried.received < moved.received:
            raise _missed_the_tunnel(host, "received", moved.received, carried.received, server_address)


def require_alive(network: Network, tables: Mapping[str, pa.Table]) -> None:
    """Raise `HostError` if a trial's `tables` show that the `network` died, which says nothing about a suite.

    A UE keeps its tunnel when the network behind it dies, so the agent alone would not notice.
    """
    survivors = {(row["host"], row["program"]) for row in tables["user_plane"].to_pylist()}
    active_clients = set(pc.unique(tables["attempts"]["host"].cast(pa.string())).to_pylist())
    for part in network.forwarders:
        host = part.host
        took_part = host.spec.role != "client" or host.name in active_clients
        if took_part and (host.name, part.program) not in survivors:
            raise HostError(f"{host.name}: {part.program} ended during the trial. Read its log.")
    carried_by_host = _tunnel_bytes(tables["user_plane"])
    for name in sorted(active_clients):
        if carried_by_host.get(name, _NOTHING).received == 0:
            raise HostError(f"{name}: nothing came back through its 5G tunnel. Check the gNB and the core.")
    # If only the path to the server is dead, the server still retransmits, so the clients' check above passes.
    for host in network.ues:
        if host.spec.role == "server" and carried_by_host.get(host.name, _NOTHING).received == 0:
            raise HostError(
                f"{host.name}: nothing reached it through its 5G tunnel. Check the gNB and the core."
            )


def _check_tunnel(host: Host, found: Survey) -> Finding:
    if found.tunnel and (host.spec.interface or found.runs("nr-ue")):
        return Finding(host.name, "tunnel", "ok", f"{found.tunnel.name} is up at {found.tunnel.address}")
    if host.spec.interface:
        cause = f"it has no interface {host.spec.interface} that is up with an IPv4 address"
        fix = "Connect the modem or start the UE, and compare with `ip -4 address`. For srsUE, leave `gw.netns` empty."
    elif found.runs("nr-ue"):
        cause = "nr-ue runs, but has no tunnel in this network stack"
        fix = "Read its log. Its config must set neither `tunName` nor `useNamespace`."
    else:
        cause = "no nr-ue runs here"
        fix = "Run `pqlab testbed up`, or start your own UE."
    return Finding(host.name, "tunnel", "error", cause, fix)


def _check_n6_device(core: Host, network: FiveGSpec) -> Finding:
    """Check that the UPF's TUN device has an address. pqlab changes no routing on a lab's hosts, so the user must."""
    device = survey(core, configs.N6_DEVICE).tunnel
    if device:
        return Finding(core.name, "n6", "ok", f"{device.name} is up at {device.address}")
    commands = [
        f"sudo ip address add {network.subnet[1]}/{network.subnet.prefixlen} dev {configs.N6_DEVICE}",
        f"sudo ip link set {configs.N6_DEVICE} up",
    ]
    cause = f"the UPF's {configs.N6_DEVICE} has no address, so nothing reaches a server behind it"
    return Finding(core.name, "n6", "error", cause, f"Run `{'; '.join(commands)}` there.")


def _missed_the_tunnel(
    host: Host, direction: str, moved: int, carried: int, server_address: str
) -> PqlabError:
    return PqlabError(
        f"{host.name}: its handshakes {direction} at least {moved:,} bytes, but its tunnel only "
        f"{carried:,}. They did not cross the 5G user plane, so this trial is not saved. "
        f"`ip route get {server_address}` on each client, and the same back from the server, must "
        "lead into the 5G network: remove the route or rule that leads past it. OpenSSL and bssl "
        f"cannot choose an interface, so they need `sudo ip route add {server_address} dev TUNNEL`."
    )


def _tunnel_bytes(user_plane: pa.Table) -> dict[str, TlsBytes]:
    """What each host's tunnel carried, headers included. Each of a host's rows has the same counters."""
    return {
        row["host"]: TlsBytes(sent=row["tunnel_bytes_sent"] or 0, received=row["tunnel_bytes_received"] or 0)
        for row in user_plane.to_pylist()
    }


def _bytes_of(attempts: pa.Table, least: TlsBytes) -> TlsBytes:
    sent = attempts["bytes_sent"].fill_null(least.sent)
    received = attempts["bytes_received"].fill_null(least.received)
    return TlsBytes(
        sent=_total(sent) + _total(attempts["payload_bytes_sent"]),
        received=_total(received) + _total(attempts["payload_bytes_received"]),
    )


def _total(column: pa.ChunkedArray) -> int:
    return int(pc.sum(column, min_count=0).as_py())
