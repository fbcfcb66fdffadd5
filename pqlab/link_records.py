"""Typed records of the network link between a client and the server, as `doctor` and a run's manifest have them."""

from typing import Literal

from pqlab.records import Record

InterfaceKind = Literal["ethernet", "wifi", "cellular", "tunnel", "virtual", "loopback", "other"]

_KIND_WORDS = {
    "ethernet": "Ethernet",
    "wifi": "Wi-Fi",
    "cellular": "a cellular modem",
    "tunnel": "a tunnel",
    "virtual": "a virtual interface",
    "loopback": "loopback",
}


class Carrier(Record):
    """An interface that carried the traffic. A value is `None` if it is `missing`, or its kind has none."""

    name: str
    kind: str
    """An `InterfaceKind`. A later release may know more kinds."""
    driver: str | None = None
    beneath: tuple[str, ...] = ()
    """The tunnel, bridge, bond or VLAN interfaces above it, from the top down."""
    sends: bool = True
    receives: bool = True
    mtu: int | None = None
    """The smallest of its own and those of any bridge, bond or VLAN above it."""
    speed_mbit_per_s: float | None = None
    """Of Wi-Fi, the rate at which it last sent."""
    duplex: str | None = None
    """`full` or `half`."""
    eee: str | None = None
    """Energy-Efficient Ethernet: `off`, `active`, or `inactive` if it is enabled and not in use."""
    power_saving: bool | None = None
    missing: dict[str, str] = {}
    """For each field that could not be read, the reason."""

    def describe(self) -> str:
        """Give the kind, the name, the speed and the MTU, as in "Ethernet (eth0), 1,000 Mbit/s, MTU 1500"."""
        names = " beneath ".join([self.name, *reversed(self.beneath)])
        phrases = [f"{_KIND_WORDS.get(self.kind, 'an interface of another kind')} ({names})"]
        if self.speed_mbit_per_s is not None:
            phrases.append(f"{self.speed_mbit_per_s:,g} Mbit/s")
        elif "speed_mbit_per_s" in self.missing:
            phrases.append(f"speed unknown ({self.missing['speed_mbit_per_s']})")
        if self.duplex:
            phrases.append(f"{self.duplex} duplex")
        phrases.append(f"MTU {self.mtu or 'unknown'}")
        return ", ".join(phrases)


class LinkEnd(Record):
    """One host's end of a link."""

    host: str
    carriers: tuple[Carrier, ...] = ()
    """Usually one. There are more if the directions differ, or a tunnel or a bond lies above them."""
    why_missing: str = ""
    """Why there are no `carriers`."""
    counters_confirm: bool = False
    """Whether the interfaces' counters showed the probe's bytes. Otherwise only the route names them."""
    on_one_subnet: tuple[str, ...] = ()
    """The interfaces on the subnet in use, if there are several."""

    @property
    def uses_wifi(self) -> bool:
        return any(carrier.kind == "wifi" for carrier in self.carriers)


class ProbeRecord(Record):
    """What a probe found. In each exchange, the client sends one message over TCP and the server echoes it."""

    exchanges: int
    with_loss: int
    """The exchanges that had to wait for TCP to send a packet again, or that got no echo in time."""
    message_bytes: int
    min_rtt_ms: float | None = None
    """The times are those of the exchanges without loss, and `None` if there were fewer than two."""
    median_rtt_ms: float | None = None
    p95_rtt_ms: float | None = None
    max_rtt_ms: float | None = None


class LinkRecord(Record):
    """The link between one client and the server, at one moment."""

    client: LinkEnd
    server: LinkEnd | None = None
    """`None` for a server that pqlab did not start."""
    probe: ProbeRecord | None = None
    why_no_probe: str = ""

    @property
    def ends(self) -> list[LinkEnd]:
        return [self.client, self.server] if self.server else [self.client]


class LinkCheck(Record):
    """Every client's link, as a campaign found them before or after some trials."""

    checked_utc: str
    replicate: int
    links: tuple[LinkRecord, ...]

    @property
    def ends(self) -> list[LinkEnd]:
        """The ends whose interfaces are known."""
        ends = []
        for link in self.links:
            ends += [end for end in link.ends if end.carriers]
        return ends

    def wifi_by_host(self) -> dict[str, bool]:
        """For each host whose interfaces are known, whether any of its traffic crossed Wi-Fi."""
        on_wifi = {end.host for end in self.ends if end.uses_wifi}
        return {end.host: end.host in on_wifi for end in self.ends}
