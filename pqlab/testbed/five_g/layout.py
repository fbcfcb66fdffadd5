"""The addresses of the testbed `5g`, and the plan by which `wiring` joins its network stacks."""

from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import Self

from pydantic import BaseModel

LAN = IPv4Network("198.51.100.0/24")
"""Set aside for documentation (RFC 5737), so nobody's real hosts."""
N6_LINK = "n6"
"""The cable from the core's host to a server behind the UPF, at both ends."""


class WiredHost(BaseModel):
    pid: int
    """Of a process in its network stack."""
    address: IPv4Address


class N6Cable(BaseModel):
    core_pid: int
    server_pid: int
    ue_gateway: IPv4Interface
    core_address: IPv4Interface
    server_address: IPv4Interface

    @classmethod
    def between(cls, core_pid: int, server_pid: int, ue_subnet: IPv4Network) -> Self:
        """Its addresses are the last of the UEs' subnet, which the core never hands out to so few UEs.

        A UE's tunnel comes with a route to that subnet, so even a client that cannot choose its interface
        reaches the server through the UPF.
        """
        return cls(
            core_pid=core_pid,
            server_pid=server_pid,
            ue_gateway=IPv4Interface((ue_subnet[1], ue_subnet.prefixlen)),
            core_address=IPv4Interface((ue_subnet[-3], 30)),
            server_address=IPv4Interface((ue_subnet[-2], 30)),
        )


class Layout(BaseModel):
    hosts: list[WiredHost]
    path_mtu: int
    """Of the path under test."""
    n6: N6Cable | None
