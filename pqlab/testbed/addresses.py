"""The address at which one host is reached by the others."""

import ipaddress
import re

from pqlab.errors import PqlabError
from pqlab.testbed.host import Host

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def address_of(host: Host, callers: list[Host]) -> Address:
    """Find the address that `callers` dial to reach `host`: its `address` key, or else the one that SSH saw."""
    name = host.spec.address or _seen_by_ssh(host, callers)
    address = _resolve(name, host, callers[0])
    is_ipv6_link_local = address.version == 6 and address.is_link_local
    if address.is_unspecified or address.is_multicast or is_ipv6_link_local:
        raise PqlabError(
            f"{host.name}: other hosts cannot dial {address}. Set `address` to the one under test."
        )
    return address


def _seen_by_ssh(host: Host, callers: list[Host]) -> str:
    """The address at which SSH reached `host`. For the controller itself, the one that a caller's sshd saw."""
    address = host.ssh_addresses.host if host.ssh_addresses else _controllers_address(callers)
    if address.startswith("fe80:"):  # `pi.local` often gives this, and only the controller can use it.
        other_addresses = host.run("hostname", "-I").output.split()
        if other_addresses:
            return other_addresses[0]
    return address


def _controllers_address(callers: list[Host]) -> str:
    for caller in callers:
        if caller.ssh_addresses:
            return caller.ssh_addresses.controller
    return "127.0.0.1"


def _resolve(name: str, host: Host, caller: Host) -> Address:
    """Turn an address or a host name into an address, and prefer IPv4."""
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise PqlabError(
                f"{host.name}: '{name}' is no address. Write an IP address or a host name, and any port under `port`."
            ) from None
    # The caller looks it up, because Debian maps a host's own name to 127.0.1.1.
    lines = caller.run("getent", "ahosts", name).output.splitlines()
    found = [ipaddress.ip_address(line.split()[0]) for line in lines if " STREAM" in line]
    if not found:
        raise PqlabError(
            f"{host.name}: {caller.name} cannot resolve the address '{name}'. Write the IP address."
        )
    return min(found, key=lambda candidate: candidate.version)
