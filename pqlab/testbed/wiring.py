"""Lays the cable between two network stacks. `namespaces` runs this as a program inside the client's."""

import array
import fcntl
import socket
import struct
import sys
from pathlib import Path

import pyroute2.netns
from pyroute2 import IPRoute

# From <linux/sockios.h>, <linux/ethtool.h> and <linux/if.h>.
_SIOCETHTOOL = 0x8946
_ETHTOOL_STXCSUM = 0x17
_IFF_UP = 0x1
_IFF_NOARP = 0x80

_IPV4_SETTINGS = Path("/proc/sys/net/ipv4")


def wire(
    server_pid: str, client_address: str, server_address: str, link: str, detour_in: str, detour_out: str
) -> None:
    """Join this process's stack, the client's, to that of the process `server_pid`, and `configure` both."""
    with IPRoute() as route:
        route.link("add", ifname=link, kind="veth", peer={"ifname": link, "net_ns_pid": int(server_pid)})
    configure(client_address, link, detour_in, detour_out)
    pyroute2.netns.setns(f"/proc/{server_pid}/ns/net", flags=0)
    configure(server_address, link, detour_in, detour_out)


def configure(address: str, link: str, detour_in: str, detour_out: str) -> None:
    """Set up the stack that this process is in.

    Args:
        address: The stack's IPv4 address, in a /24.
        link: Its end of the cable, which exists already.
        detour_in: The end of a new veth pair into which the relay routes packets.
        detour_out: The end from which the relay reads them.
    """
    flags_by_interface = {"lo": _IFF_UP, link: _IFF_UP, detour_out: _IFF_UP, detour_in: _IFF_UP | _IFF_NOARP}
    with IPRoute() as route:
        route.link("add", ifname=detour_in, kind="veth", peer=detour_out, gso_max_segs=1)
        route.addr("add", index=socket.if_nametoindex(link), address=address, prefixlen=24)
        for interface, flags in flags_by_interface.items():
            route.link("set", index=socket.if_nametoindex(interface), flags=flags, change=flags)
    _switch_offloads_off(detour_in)
    # Replies come back over the link while the route points into the detour, which rp_filter would refuse.
    for interface in ("all", "default", link):
        (_IPV4_SETTINGS / "conf" / interface / "rp_filter").write_text("0")
    # No connection may learn its first timeout or window from an earlier one.
    (_IPV4_SETTINGS / "tcp_no_metrics_save").write_text("1")


def _switch_offloads_off(interface: str) -> None:
    """Switch checksum offload off, and so segmentation offload too: packets leave as they would on a wire."""
    ethtool_value = array.array("I", [_ETHTOOL_STXCSUM, 0])
    pointer, _length = ethtool_value.buffer_info()
    ifreq = struct.pack("16sP16x", interface.encode(), pointer)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCETHTOOL, ifreq)


if __name__ == "__main__":
    wire(*sys.argv[1:])
