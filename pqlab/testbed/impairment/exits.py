"""Finding the interface through which the traffic under test leaves each host."""

import json
from dataclasses import dataclass
from typing import Any

from pqlab.errors import PqlabError
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.testbed.link import Completed


@dataclass(frozen=True)
class Exit:
    """Where the traffic under test leaves a host."""

    interface: str
    is_ethernet: bool
    peers: list[str]
    """The addresses that it goes to."""


def find_exits(lab: Lab) -> dict[str, Exit]:
    """Find the exit of each measured host of `lab`, by the host's name."""
    exits = {}
    client_addresses = []
    for client in lab.clients:
        tunnel = lab.tunnels.get(client.name)
        if tunnel:
            interface = tunnel.name
            client_addresses.append(tunnel.address)
        else:
            route = _ask_ip(client, "route", "get", lab.server_address)
            interface = route["dev"]
            client_addresses.append(route["prefsrc"])
        exits[client.name] = _describe_exit(client, interface, [lab.server_address])
    servers_interface = _servers_interface(lab, client_addresses)
    exits[lab.server.name] = _describe_exit(lab.server, servers_interface, client_addresses)
    return exits


def run_with_sbin(host: Host, *command: str) -> Completed:
    """Run a `command` on `host` that may lie in an sbin folder, which an ordinary user's PATH lacks."""
    return host.run("sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin; exec "$@"', "sh", *command)


def _servers_interface(lab: Lab, client_addresses: list[str]) -> str:
    if lab.server.name in lab.tunnels:
        return lab.tunnels[lab.server.name].name
    interfaces: set[str] = set()
    for address in client_addresses:
        route = _ask_ip(lab.server, "route", "get", address, "from", lab.server_address)
        interfaces.add(route["dev"])
    if len(interfaces) > 1:
        raise PqlabError(
            f"{lab.server.name}: it reaches its clients over {' and '.join(sorted(interfaces))}, and pqlab can "
            "impair only one interface of a host. Keep only the clients that are behind one of them."
        )
    return interfaces.pop()


def _describe_exit(host: Host, interface: str, peers: list[str]) -> Exit:
    link = _ask_ip(host, "link", "show", "dev", interface)
    return Exit(interface, is_ethernet=link["link_type"] == "ether", peers=peers)


def _ask_ip(host: Host, *arguments: str) -> dict[str, Any]:
    """Run `ip -j`, and return the first object that it lists."""
    result = run_with_sbin(host, "ip", "-j", *arguments)
    if result.status != 0:
        raise PqlabError(
            f"{host.name}: `ip {' '.join(arguments)}` failed ({result.stderr}). Install iproute2, and check the route."
        )
    # A login shell may print lines of its own first.
    listed: list[dict[str, Any]] = json.loads(result.output.splitlines()[-1])
    return listed[0]
