"""The addresses of the testbed `5g`, and the plan by which `wiring` joins its network stacks."""

from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import Self

from pydantic import BaseModel

LAN = IPv4Network("198.51.100.0/24")
"""Set aside for documentation (RFC 5737), so nobody's real hosts."""
N6_LINK = "n6"
"""The interface at each end of the `N6Cable`."""


class WiredHost(BaseModel):
    """A host that is plugged into the switch."""

    pid: int
    """The id of a process in its network stack."""
    address: IPv4Address


class N6Cable(BaseModel):
    """The cable from the core's host to a server behind the UPF."""

    core_pid: int
    server_pid: int
    ue_gateway: IPv4Interface
    """The address of the UPF's TUN device."""
    core_address: IPv4Interface
    server_address: IPv4Interface

    @classmethod
    def between(cls, core_pid: int, server_pid: int, ue_subnet: IPv4Network) -> Self:
        """Plan the cable between the stacks of two processes, with the last addresses of `ue_subnet`.

        The core never hands those out to so few UEs. A UE's tunnel comes with a route to that subnet, so even
        a client that cannot choose its interface reaches the server through the UPF.
        """
        return cls(
            core_pid=core_pid,
            server_pid=server_pid,
            ue_gateway=IPv4Interface((ue_subnet[1], ue_subnet.prefixlen)),
            core_address=IPv4Interface((ue_subnet[-3], 30)),
            server_address=IPv4Interface((ue_subnet[-2], 30)),
        )


class Layout(BaseModel):
    """Every cable of the testbed."""

    hosts: list[WiredHost]
    path_mtu: int
    """The MTU of the path under test."""
    n6: N6Cable | None
