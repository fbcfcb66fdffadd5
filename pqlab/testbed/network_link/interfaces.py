"""A host's network interfaces, and the kind of each."""

from dataclasses import dataclass
from ipaddress import IPv4Interface, IPv6Interface

from pqlab.link_records import InterfaceKind
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew
from pqlab.testbed.network_link.messages import Destination, KernelInterface, Listed, ListInterfacesJob

# From linux/if_arp.h.
ARPHRD_ETHER = 1
_ARPHRD_PPP = 512
_ARPHRD_RAWIP = 519
_ARPHRD_LOOPBACK = 772
_ARPHRD_NONE = 0xFFFE

_MODEM_DRIVERS = ("qmi_wwan", "qmi_wwan_q", "cdc_mbim", "huawei_cdc_ncm", "mhi_net")
_MODEM_TYPES = ("wwan", "rmnet")
_TUNNEL_TYPES = (
    *("tun", "wireguard", "ovpn", "ovpn-dco", "vxlan", "geneve", "gtp", "xfrm", "vti", "vti6"),
    *("ipip", "sit", "ip6tnl", "gre", "gretap", "ip6gre", "ip6gretap"),
)
# A hypervisor's devices. The kernel takes them for hardware, but the real link is the hypervisor's.
_GUEST_DRIVERS = ("virtio_net", "vmxnet3", "hv_netvsc", "vif", "xen-netfront", "ena", "gve")
# The ports of a switch chip are sockets for cables, although the kernel makes them in software.
_SWITCH_PORT = "dsa"


@dataclass(frozen=True)
class Interface:
    """One network interface of a host.

    Attributes:
        name: As `ip link` shows it.
        kind: `ethernet`, `wifi`, `cellular`, `tunnel`, `virtual`, `loopback` or `other`. A bridge, a bond or a
            VLAN has the kind of the interfaces beneath it, or `virtual` if those differ.
        addresses: Each with its subnet. Link-local ones are among them.
        up: Whether it is switched on and has a carrier.
    """

    name: str
    kind: InterfaceKind
    addresses: tuple[IPv4Interface | IPv6Interface, ...]
    up: bool


def list_interfaces(host: Host) -> list[Interface]:
    """List the interfaces of `host`, whose agent must be deployed. Empty if its kernel does not tell."""
    known = ask_kernel(host).interfaces.value or ()
    return [Interface(found.name, kind_beneath(found, known), found.addresses, found.up) for found in known]


def ask_kernel(host: Host, towards: Destination | None = None) -> Listed:
    """Get the interfaces of `host` as its kernel describes them, and its route `towards` a destination."""
    with Crew() as crew:
        return crew.start(host, ListInterfacesJob(towards=towards)).expect(Listed)


def own_kind(interface: KernelInterface) -> InterfaceKind:
    """Tell an interface's kind from what the kernel says of it, and never from its name."""
    is_modem = interface.driver in _MODEM_DRIVERS or interface.hardware_type == _ARPHRD_RAWIP
    if interface.hardware_type == _ARPHRD_LOOPBACK:
        return "loopback"
    if interface.is_wireless:
        return "wifi"
    if is_modem or interface.device_type in _MODEM_TYPES or interface.software_type in _MODEM_TYPES:
        return "cellular"
    if interface.software_type in _TUNNEL_TYPES or interface.hardware_type in (_ARPHRD_NONE, _ARPHRD_PPP):
        return "tunnel"
    if interface.software_type not in (None, _SWITCH_PORT) or interface.driver in _GUEST_DRIVERS:
        return "virtual"
    return "ethernet" if interface.hardware_type == ARPHRD_ETHER else "other"


def directly_beneath(interface: KernelInterface, known: tuple[KernelInterface, ...]) -> list[KernelInterface]:
    """List the working members of a bridge or a bond, or the interface that a VLAN or the like is on."""
    if interface.software_type in ("vlan", "macvlan", "macvtap", "ipvlan", "macsec"):
        return [other for other in known if other.index == interface.parent_index]
    return [other for other in known if other.master_index == interface.index and other.up]


def kind_beneath(interface: KernelInterface, known: tuple[KernelInterface, ...]) -> InterfaceKind:
    """Tell an interface's kind, looking through bridges, bonds and VLANs."""
    kinds = {kind_beneath(lower, known) for lower in directly_beneath(interface, known)}
    # The ports of containers and guests do not lead to another host.
    kinds.discard("virtual")
    return kinds.pop() if len(kinds) == 1 else own_kind(interface)
