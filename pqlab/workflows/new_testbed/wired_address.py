"""Finding a host's wired address, where the one at which SSH reached it is not the one to measure."""

from collections.abc import Sequence
from ipaddress import IPv4Interface, IPv6Interface

from pqlab.errors import PqlabError
from pqlab.testbed.addresses import Address, address_of
from pqlab.testbed.host import Host
from pqlab.testbed.network_link.interfaces import Interface, list_interfaces

# In order of preference. A virtual machine's cable is `virtual`.
_WIRED_KINDS = ("ethernet", "virtual")

_Interfaces = Sequence[Interface]


def find_wired_address(host: Host, clients: list[Host]) -> str | None:
    """Find the `address` to write for `host`. `None` if it needs none, or has none that the `clients` share."""
    try:
        default = address_of(host, clients)
    except PqlabError:
        default = None  # No other host can dial the address that SSH used.
    chosen = choose_address(default, list_interfaces(host), [list_interfaces(client) for client in clients])
    return None if chosen is None else str(chosen)


def choose_address(
    default: Address | None, own: _Interfaces, of_clients: Sequence[_Interfaces]
) -> Address | None:
    """Choose a wired address on a subnet of every client, unless the `default` will do.

    Args:
        default: The address that the clients dial if the testbed file names none.
        own: The host's interfaces.
        of_clients: Each client's interfaces.
    """
    if default is not None and not _is_detour(default, own, of_clients):
        return None
    for kind in _WIRED_KINDS:
        candidates = _addresses([interface for interface in own if interface.kind == kind])
        shared = [found.ip for found in candidates if _is_neighbour_of_all(found.ip, of_clients)]
        if shared:
            return min(shared, key=lambda address: (address.is_link_local, address.version))
    return None


def _is_detour(default: Address, own: _Interfaces, of_clients: Sequence[_Interfaces]) -> bool:
    """Whether SSH arrived over Wi-Fi, a VPN or a modem, or at a forwarded port."""
    not_wired = [interface for interface in own if interface.kind not in _WIRED_KINDS]
    # Virtual machines that each sit behind a NAT of their own all have the same address.
    is_a_clients_too = any(_has(interfaces, default) for interfaces in of_clients)
    return default.is_loopback or _has(not_wired, default) or is_a_clients_too


def _is_neighbour_of_all(address: Address, of_clients: Sequence[_Interfaces]) -> bool:
    if address.version == 6 and address.is_link_local:
        return False  # It cannot be dialled without naming an interface.
    for interfaces in of_clients:
        is_on_a_subnet = any(address in found.network for found in _addresses(interfaces))
        if not is_on_a_subnet or _has(interfaces, address):
            return False
    return True


def _has(interfaces: _Interfaces, address: Address) -> bool:
    return any(found.ip == address for found in _addresses(interfaces))


def _addresses(interfaces: _Interfaces) -> list[IPv4Interface | IPv6Interface]:
    """List the addresses of those `interfaces` that are up."""
    addresses: list[IPv4Interface | IPv6Interface] = []
    for interface in interfaces:
        if interface.up:
            addresses += interface.addresses
    return addresses
