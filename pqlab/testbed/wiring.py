"""Lays the cable between two network stacks. `namespaces` runs this as a program inside the client's."""

import array
import fcntl
import socket
import struct
import sys
from pathlib import Path

import pyroute2.netns
from pyroute2 import IPRoute

_SIOCETHTOOL, _ETHTOOL_STXCSUM = 0x8946, 0x17
_UP, _NO_ARP = 0x1, 0x80


def wire(server_pid: str, client_address: str, server_address: str, link: str, *detour: str) -> None:
    with IPRoute() as route:
        route.link("add", ifname=link, kind="veth", peer={"ifname": link, "net_ns_pid": int(server_pid)})
    configure(client_address, link, *detour)
    pyroute2.netns.setns(f"/proc/{server_pid}/ns/net", flags=0)
    configure(server_address, link, *detour)


def configure(address: str, link: str, detour_in: str, detour_out: str) -> None:
    """Sets up the stack that this process is in: its end of the cable, and the detour for the relay."""
    with IPRoute() as route:
        route.link("add", ifname=detour_in, kind="veth", peer=detour_out, gso_max_segs=1)
        route.addr("add", index=socket.if_nametoindex(link), address=address, prefixlen=24)
        for name, flags in (("lo", _UP), (link, _UP), (detour_out, _UP), (detour_in, _UP | _NO_ARP)):
            route.link("set", index=socket.if_nametoindex(name), flags=flags, change=flags)
    _switch_offloads_off(detour_in)
    # Replies come back over the link while the route points into the detour, which rp_filter would refuse.
    # And no connection may learn its first timeout or window from an earlier one.
    settings = {f"conf/{interface}/rp_filter": "0" for interface in ("all", "default", link)}
    settings["tcp_no_metrics_save"] = "1"
    for name, value in settings.items():
        Path("/proc/sys/net/ipv4", name).write_text(value)


def _switch_offloads_off(interface: str) -> None:
    """Without checksum offload there is no segmentation offload either, so packets leave whole and finished."""
    request = array.array("I", [_ETHTOOL_STXCSUM, 0])
    with socket.socket() as any_socket:
        fcntl.ioctl(
            any_socket, _SIOCETHTOOL, struct.pack("16sP16x", interface.encode(), request.buffer_info()[0])
        )


if __name__ == "__main__":
    wire(*sys.argv[1:])
