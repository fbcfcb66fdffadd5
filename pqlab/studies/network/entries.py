"""The entries that the network study adds to a run's manifest."""

from pqlab.records import Record


class NetworkEntries(Record):
    """What impaired the link, and what limited its packets."""

    shaper: str
    """`netem` or `relay`."""
    tunnel_mtu: int | None = None
    """On a 5G path, the smallest MTU of its tunnels in bytes. No cell's `mtu` is larger."""
