"""Lays the cables of the testbed `5g`. `one_machine` runs this as a program, inside the switch's network stack."""

import fcntl
import os
import socket
import struct
import sys
from ipaddress import IPv4Interface, IPv4Network
from pathlib import Path

import pyroute2.netns
from pyroute2 import IPRoute

from pqlab.testbed import wiring
from pqlab.testbed.five_g.configs import N6_DEVICE
from pqlab.testbed.five_g.layout import N6_LINK, Layout, N6Cable, WiredHost
from pqlab.testbed.namespaces import DETOUR_IN, DETOUR_OUT, LINK

# From <linux/if_tun.h>.
_TUNSETIFF = 0x400454CA
_TUNSETPERSIST = 0x400454CB
_TUN_WITHOUT_HEADER = 0x1001


def wire(layout: Layout) -> None:
    """Lay every cable of the `layout`. This moves the process from one network stack to another."""
    _plug_into_a_switch(layout.hosts)
    for host in layout.hosts:
        _enter(host.pid)
        wiring.configure(str(host.address), LINK, DETOUR_IN, DETOUR_OUT)
        with IPRoute() as route:
            # TCP sizes its segments by the interface of its route, which the relay turns into the detour.
            route.link("set", index=socket.if_nametoindex(DETOUR_IN), mtu=layout.path_mtu)
    if layout.n6:
        _lay_n6_cable(layout.n6)


def _lay_n6_cable(cable: N6Cable) -> None:
    _enter(cable.core_pid)
    _make_n6_device(cable.ue_gateway)
    with IPRoute() as route:
        route.link(
            "add", ifname=N6_LINK, kind="veth", peer={"ifname": N6_LINK, "net_ns_pid": cable.server_pid}
        )
    _bring_up(N6_LINK, cable.core_address)
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")

    _enter(cable.server_pid)
    _bring_up(N6_LINK, cable.server_address)
    _add_route(cable.ue_gateway.network, via=cable.core_address)


def _plug_into_a_switch(hosts: list[WiredHost]) -> None:
    with IPRoute() as route:
        route.link("add", ifname="switch", kind="bridge")
        switch = socket.if_nametoindex("switch")
        route.link("set", index=switch, state="up")
        for number, host in enumerate(hosts):
            port = f"port{number}"
            route.link("add", ifname=port, kind="veth", peer={"ifname": LINK, "net_ns_pid": host.pid})
            route.link("set", index=socket.if_nametoindex(port), master=switch, state="up")


def _enter(pid: int) -> None:
    pyroute2.netns.setns(f"/proc/{pid}/ns/net", flags=0)


def _make_n6_device(gateway: IPv4Interface) -> None:
    """Make the UPF's TUN device in advance, because the UPF never gives one an address itself."""
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH22x", N6_DEVICE.encode(), _TUN_WITHOUT_HEADER))
    fcntl.ioctl(device, _TUNSETPERSIST, 1)
    os.close(device)
    _bring_up(N6_DEVICE, gateway)


def _bring_up(interface: str, address: IPv4Interface) -> None:
    index = socket.if_nametoindex(interface)
    with IPRoute() as route:
        route.addr("add", index=index, address=str(address.ip), prefixlen=address.network.prefixlen)
        route.link("set", index=index, state="up")


def _add_route(destination: IPv4Network, via: IPv4Interface) -> None:
    with IPRoute() as route:
        route.route("add", dst=str(destination), gateway=str(via.ip))


if __name__ == "__main__":
    wire(Layout.model_validate_json(sys.argv[1]))
