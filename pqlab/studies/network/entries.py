"""The entries that the network study adds to a run's manifest."""

from collections.abc import Sequence

from pqlab.records import Record
from pqlab.text.formatting import listed


class NetworkEntries(Record):
    """What impaired the link, what limited its packets, and which hosts refused CUBIC."""

    shaper: str
    """`netem` or `relay`."""
    tunnel_mtu: int | None = None
    """On a 5G path, the smallest MTU of its tunnels in bytes. No cell's `mtu` is larger."""
    cubic_refused_by: tuple[str, ...] = ()
    """The hosts that do not allow CUBIC. If there are any, every host used its own congestion control."""


def cubic_warnings(refusing_hosts: Sequence[str]) -> list[str]:
    """Warn that CUBIC could not be pinned, if any host refused it."""
    if not refusing_hosts:
        return []
    return [
        f"CUBIC is not allowed on {listed(refusing_hosts)}, so each host uses its own congestion control, and results "
        "under loss may differ from those with CUBIC. To allow it, run `sudo modprobe tcp_cubic` there, and add "
        "`cubic` to the sysctl `net.ipv4.tcp_allowed_congestion_control`. To keep the hosts' own without this "
        "warning, set `congestion_control=host`."
    ]
