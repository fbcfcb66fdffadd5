"""Traffic can miss the tunnels without any error. These checks are what lets a run be called 5G."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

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
from pqlab.testbed.spec import FiveGSpec

_OWN_HOST = "Give each UE a host or a network namespace of its own."


def short_circuits(
    network: Network, facts: Mapping[str, Facts], found: Mapping[str, Survey]
) -> Iterator[Finding]:
    """Within one network stack the kernel delivers a packet directly, whatever address it is bound to."""
    ends = [host for host in network.hosts if host.spec.role in ("server", "client")]
    for first, second in itertools.combinations(ends, 2):
        if facts[first.name].shares_network_with(facts[second.name]):
            cause = (
                f"it shares a network stack with {second.name}, so their packets would never enter a tunnel"
            )
            yield Finding(first.name, "short-circuit", "error", cause, _OWN_HOST)
    core, gnb = network.core, network.gnb
    if core and gnb and gnb is not core and facts[gnb.name].shares_network_with(facts[core.name]):
        fix = "Remove it from the testbed file: without a gNB host, the gNB runs on the core's."
        yield Finding(gnb.name, "short-circuit", "error", f"it is the same host as {core.name}", fix)
    for ue in network.ues:
        on_core = network.core and facts[ue.name].shares_network_with(facts[network.core.name])
        if on_core or found[ue.name].runs("open5gs-upfd"):
            cause = "it shares a network stack with the core, so its packets can skip the RAN and the UPF"
            yield Finding(ue.name, "short-circuit", "error", cause, _OWN_HOST)


def refuse_route_through_tunnel(client: Host, server_address: str) -> None:
    """For a run without the tunnels, which would otherwise cross the 5G network under the label `lan`."""
    tunnel = survey(client).tunnel
    if tunnel and source_towards(client, server_address) == tunnel["address"]:
        raise PqlabError(
            f"{client.name}: its route to {server_address} leads through {tunnel['name']}, so a run without the "
            "tunnels would still cross the 5G network. Give it a route over the LAN for that run, or set "
            "`compare_with_lan: false` under `five_g`."
        )


def check_attachment(network: Network, found: Mapping[str, Survey]) -> list[Finding]:
    """Each UE's tunnel, that a host listed as the core or the gNB is one, and the way out of pqlab's UPF."""
    findings = [_check_tunnel(host, found[host.name]) for host in network.ues]
    for host, program in network.forwarders:
        if host not in network.ues and not found[host.name].runs(program):
            fix = "Run `pqlab testbed up`; or, if it runs elsewhere, list that host with `role: core` or `role: gnb`."
            findings.append(Finding(host.name, "tunnel", "error", f"no {program} runs here", fix))
    if network.n6_server and network.core and found[network.core.name].own_pids("open5gs-upfd"):
        findings.append(_check_n6_device(network.core, network.spec))
    return findings


def attachment_errors(network: Network, found: Mapping[str, Survey]) -> str:
    return "\n".join(str(it) for it in check_attachment(network, found) if it.level == "error")


def _check_tunnel(host: Host, found: Survey) -> Finding:
    if found.tunnel and (host.spec.interface or found.runs("nr-ue")):
        return Finding(
            host.name, "tunnel", "ok", f"{found.tunnel['name']} is up at {found.tunnel['address']}"
        )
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
    """pqlab changes no routing on a lab's hosts, so the way out of its UPF is the user's to make."""
    if device := survey(core, configs.N6_DEVICE).tunnel:
        return Finding(core.name, "n6", "ok", f"{device['name']} is up at {device['address']}")
    commands = [
        f"sudo ip address add {network.subnet[1]}/{network.subnet.prefixlen} dev {configs.N6_DEVICE}",
        f"sudo ip link set {configs.N6_DEVICE} up",
    ]
    cause = f"the UPF's {configs.N6_DEVICE} has no address, so nothing reaches a server behind it"
    return Finding(core.name, "n6", "error", cause, f"Run `{'; '.join(commands)}` there.")


@dataclass(frozen=True)
class TlsBytes:
    sent: int
    received: int

    def at_the_other_end(self) -> "TlsBytes":
        return TlsBytes(sent=self.received, received=self.sent)


def least_bytes(kem: str, signature: str) -> TlsBytes:
    """What a client that counts no bytes, such as `bssl client`, must have moved in one full handshake."""
    exchange = algorithms.find(kem, "kem")
    scheme = algorithms.find(signature, "signature")
    # The server sends two signatures, whose lengths vary. Together they exceed one of the greatest length.
    received = exchange.output_bytes + scheme.public_key_bytes + scheme.output_bytes
    return TlsBytes(sent=exchange.public_key_bytes, received=received)


def require_crossing(
    network: Network, tables: Mapping[str, pa.Table], least: TlsBytes, server_address: str
) -> None:
    """Each UE's tunnel must have carried at least the TLS bytes of its completed handshakes, both ways."""
    counters = _tunnel_counters(tables)
    completed = tables["attempts"].filter(pc.field("outcome") == "ok")
    for host in network.ues:
        if host.spec.role == "server":
            moved = _bytes_of(completed, least).at_the_other_end()
        else:
            moved = _bytes_of(completed.filter(pc.field("host") == host.name), least)
        for direction, tls_bytes in (("sent", moved.sent), ("received", moved.received)):
            carried = counters.get(host.name, {}).get(f"tunnel_bytes_{direction}") or 0
            if carried < tls_bytes:
                raise PqlabError(
                    f"{host.name}: its handshakes {direction} at least {tls_bytes:,} bytes, but its tunnel only "
                    f"{carried:,}. They did not cross the 5G user plane, so this trial is not saved. "
                    f"`ip route get {server_address}` on each client, and the same back from the server, must "
                    "lead into the 5G network: remove the route or rule that leads past it. OpenSSL and bssl "
                    f"cannot choose an interface, so they need `sudo ip route add {server_address} dev TUNNEL`."
                )


def require_alive(network: Network, tables: Mapping[str, pa.Table]) -> None:
    """A UE keeps its tunnel when the network behind it dies. Such a trial says nothing about a suite."""
    seen = {(row["host"], row["program"]) for row in tables["user_plane"].to_pylist()}
    clients = set(pc.unique(tables["attempts"]["host"].cast(pa.string())).to_pylist())
    for host, program in network.forwarders:
        took_part = host.spec.role != "client" or host.name in clients
        if took_part and (host.name, program) not in seen:
            raise HostError(f"{host.name}: {program} ended during the trial. Read its log.")
    counters = _tunnel_counters(tables)
    for name in sorted(clients):
        if not counters[name]["tunnel_bytes_received"]:
            raise HostError(f"{name}: nothing came back through its 5G tunnel. Check the gNB and the core.")


def _tunnel_counters(tables: Mapping[str, pa.Table]) -> dict[str, dict[str, Any]]:
    """By host. Each of a host's rows has the same counters."""
    return {row["host"]: row for row in tables["user_plane"].to_pylist()}


def _bytes_of(attempts: pa.Table, least: TlsBytes) -> TlsBytes:
    sent = attempts["bytes_sent"].fill_null(least.sent)
    received = attempts["bytes_received"].fill_null(least.received)
    return TlsBytes(sent=pc.sum(sent, min_count=0).as_py(), received=pc.sum(received, min_count=0).as_py())
