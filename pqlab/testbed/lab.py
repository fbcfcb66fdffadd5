"""A testbed that is ready to measure: hosts connected, agents deployed, the path between them known."""

import time
from ipaddress import IPv4Interface, ip_address
from typing import Any

from pqlab.errors import HostError, PqlabError, say
from pqlab.testbed.addresses import address_of
from pqlab.testbed.facts import Facts, PowerPlan, gather_facts, plan_power
from pqlab.testbed.five_g import proof
from pqlab.testbed.five_g.modem import Modem, find_modem
from pqlab.testbed.five_g.network import Network
from pqlab.testbed.five_g.survey import Survey
from pqlab.testbed.host import Host
from pqlab.testbed.messages import Recording
from pqlab.testbed.testbeds import MEASURING_ROLES, Testbed

_TUNNEL_POLL_S = 0.5
_UP_FOR_THIS_COMMAND = "bringing the 5G network up; it runs until this command ends"
_UP_UNTIL_DOWN = "bringing the 5G network up; it runs until `pqlab testbed down`"


class Lab:
    def __init__(self, testbed: Testbed, hosts: list[Host], *, needs_path: bool = True) -> None:
        """Without `needs_path`, nothing passes between the hosts: all are measured, and no network is touched."""
        self.testbed, self.needs_path = testbed, needs_path
        self.hosts = [host for host in hosts if host.spec.role in MEASURING_ROLES or not needs_path]
        self.network_hosts = [host for host in hosts if host not in self.hosts]
        """The core's and the gNB's, which are only watched."""
        self.server = next(host for host in hosts if host.spec.role == "server")
        self.clients = [host for host in hosts if host.spec.role == "client"]
        is_5g = needs_path and testbed.spec.path == "5g"
        self.network = Network(testbed.spec.five_g, hosts) if is_5g else None
        self.facts: dict[str, Facts] = {}
        self.power: dict[str, PowerPlan] = {}
        self.tunnels: dict[str, dict[str, Any]] = {}
        self.modems: dict[str, Modem] = {}
        self.forwarder_versions: dict[str, str] = {}
        self.server_address = ""

    def prepare(self) -> None:
        """Also after a lost connection: the hosts may have rebooted, so nothing is taken on trust."""
        self.connect()
        for host in self.hosts:
            self.choose_power(host)
        if self.network:
            self._attach(self.network)
        if self.needs_path:
            self.find_server_address()

    def connect(self) -> None:
        for host in self.hosts + self.network_hosts:
            host.connect()
            host.deploy()
            self.inspect(host)

    def refuse_short_circuits(self, network: Network) -> dict[str, Survey]:
        found = network.survey()
        if problems := list(proof.short_circuits(network, self.facts, found)):
            raise PqlabError("\n".join(map(str, problems)))
        return found

    def inspect(self, host: Host) -> None:
        self.facts[host.name] = gather_facts(host)

    def choose_power(self, host: Host) -> None:
        self.power[host.name] = plan_power(host, self.facts[host.name], generic_model=self.testbed.built_in)

    def note_tunnels(self, found: dict[str, Survey]) -> None:
        ues = [host for host in self.hosts if host.spec.is_ue]
        self.tunnels = {host.name: tunnel for host in ues if (tunnel := found[host.name].tunnel)}

    def find_server_address(self) -> None:
        if self.network and self.server.spec.is_ue:
            self.server_address = self.tunnels[self.server.name]["address"]
            return
        address = address_of(self.server, self.clients)
        if self.network and address.version != 4:
            raise PqlabError(
                f"{self.server.name}: the UEs' sessions are IPv4, so they cannot reach it at {address}. "
                "Set its `address` to an IPv4 one."
            )
        server = self.facts[self.server.name]
        for client in self.clients:
            if address.is_loopback and not server.shares_network_with(self.facts[client.name]):
                raise PqlabError(
                    f"{self.server.name}: {client.name} cannot reach it at {address}. "
                    "Give the server the `address` that its clients should dial."
                )
        self.server_address = str(address)
        # Only a server behind the UPF has the same address with and without the tunnels.
        if self.network is None and self.server.spec.side == "n6":
            for client in self.clients:
                proof.refuse_route_through_tunnel(client, self.server_address)

    def interface_to_bind(self, host: Host) -> str | None:
        """The tunnel's name, if the host's sockets must bind to it because a peer is outside its subnet."""
        tunnel = self.tunnels.get(host.name)
        if tunnel is None:
            return None
        subnet = IPv4Interface((tunnel["address"], tunnel["prefix_length"])).network
        peers = [self.server_address]
        if host is self.server:
            peers = [self.tunnels[client.name]["address"] for client in self.clients]
        if all(ip_address(peer) in subnet for peer in peers):
            return None
        return str(tunnel["name"])

    @property
    def has_idling_radio(self) -> bool:
        """UERANSIM's UEs stay connected. Any other is released by its gNB when it has been quiet for a while."""
        return self.network is not None and any(host.spec.interface for host in self.hosts)

    @property
    def path(self) -> str:
        """What the handshakes really cross, whatever the testbed file says. Each 5G trial has to prove it."""
        if not self.needs_path:
            return "none"
        if self.network:
            return "5g"
        server = self.facts[self.server.name]

        def path_from(client: Facts) -> str:
            if client.shares_network_with(server):
                return "loopback"
            return "emulated" if client.shares_machine_with(server) else "lan"

        return "+".join(sorted({path_from(self.facts[client.name]) for client in self.clients}))

    @property
    def has_sensor(self) -> bool:
        return any(plan.sensor for plan in self.power.values())

    def recording(self, host: Host, *, telemetry: bool = True) -> Recording:
        """The part of a job that says where to spool and what to sample."""
        plan = self.power.get(host.name, PowerPlan())
        sensors = {"power": plan.sensor, "rails": plan.rails} if telemetry else None
        watch = None
        # A server behind the UPF is no part of the user plane, even if it shares the core's host.
        if self.network and host is not self.network.n6_server:
            watch = {"tunnel_name": host.spec.tunnel_name, "tunnel": self.tunnels.get(host.name)}
        return Recording.model_validate({"folder": host.workdir, "sensors": sensors, "user_plane": watch})

    def host_records(self) -> dict[str, dict[str, Any]]:
        """The hosts as a manifest describes them: without an address, an account or a path."""
        records = {}
        for host in self.hosts:
            facts = self.facts[host.name]
            same = [other.name for other in self.hosts if facts.shares_machine_with(self.facts[other.name])]
            records[host.name] = {
                "role": host.spec.role,
                **facts.identity,
                "shares_machine_with": [name for name in same if name != host.name],
                "agent_sha256": host.agent_sha256,
                "libraries": facts.software["libraries"],
                "cipher_suite": facts.software["cipher_suite"],
                "implementations": {it["name"]: it["implementation"] for it in facts.software["algorithms"]},
                "power": self.power[host.name].record(),
            }
        return records

    def network_host_records(self) -> dict[str, dict[str, Any]]:
        return {
            host.name: {"role": host.spec.role, **self.facts[host.name].identity}
            for host in self.network_hosts
        }

    def _attach(self, network: Network) -> None:
        """Finds each UE's tunnel. Of a network that is partly the lab's own, only what `up` began is kept up."""
        found, was_attached = self.refuse_short_circuits(network), bool(self.tunnels)
        is_ours = not network.has_foreign_part(found) or network.was_brought_up()
        if network.core and network.ueransim_ues and is_ours:
            if proof.attachment_errors(network, found):
                say(_UP_FOR_THIS_COMMAND if self.testbed.built_in else _UP_UNTIL_DOWN)
            network.up()
            found = network.survey()
        # In mid-campaign, the lab's own UE may be on its way back.
        deadline = time.monotonic() + network.spec.patience_s
        while (
            (errors := proof.attachment_errors(network, found))
            and was_attached
            and time.monotonic() < deadline
        ):
            time.sleep(_TUNNEL_POLL_S)
            found = network.survey()
        if errors:
            raise (HostError if was_attached else PqlabError)(errors)
        self.note_tunnels(found)
        self.forwarder_versions = network.versions(found)
        declared = [host for host in network.ues if host.spec.interface]
        self.modems = {host.name: modem for host in declared if (modem := find_modem(host))}
