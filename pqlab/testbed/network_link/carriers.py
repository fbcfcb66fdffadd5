"""Which of a host's interfaces carried a probe, by the route and by the interfaces' counters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from pqlab.link_records import Carrier, LinkEnd
from pqlab.testbed.network_link.interfaces import ARPHRD_ETHER, directly_beneath, kind_beneath, own_kind
from pqlab.testbed.network_link.messages import Eee, KernelInterface, Listed, Route, Traffic

# Fewer bytes than this could not be told from those of the controller's own SSH connection.
_LEAST_TELLING_BYTES = 20_000
# Headers and retransmissions add less than this to a probe's bytes. More than that is other traffic.
_MOST_OVERHEAD = 1.5


@dataclass(frozen=True)
class _Layer:
    """An interface that carried the traffic, and those above it, from the top down."""

    interface: KernelInterface
    above: tuple[KernelInterface, ...] = ()


@dataclass(frozen=True)
class _Direction:
    """What a host's interfaces sent during a probe, or what they received."""

    known: tuple[KernelInterface, ...]
    bytes_by_index: Mapping[int, int]
    probe_bytes: int

    def could_have_carried(self, interface: KernelInterface) -> bool:
        counted_bytes = self.bytes_by_index.get(interface.index, 0)
        return counted_bytes >= self.probe_bytes >= _LEAST_TELLING_BYTES

    def likeliest(self, candidates: Sequence[KernelInterface]) -> KernelInterface | None:
        """Of those that counted all the probe's bytes, the one that counted the fewest others."""
        possible = [interface for interface in candidates if self.could_have_carried(interface)]
        return min(possible, key=lambda interface: self.bytes_by_index[interface.index], default=None)

    def entrance(self, routed: KernelInterface) -> KernelInterface:
        """The interface at which the peer's packets arrived. The peer's ARP table decides that, not the route."""
        is_only_the_probe = self.bytes_by_index.get(routed.index, 0) <= _MOST_OVERHEAD * self.probe_bytes
        if own_kind(routed) == "loopback" or (self.could_have_carried(routed) and is_only_the_probe):
            return routed
        return self.likeliest([routed, *self._ways_out()]) or routed

    def layers(self, top: KernelInterface, above: tuple[KernelInterface, ...] = ()) -> Iterator[_Layer]:
        """Follow the traffic down from `top`. A tunnel counts itself, and a bridge, bond or VLAN does not."""
        if own_kind(top) == "tunnel":
            yield _Layer(top, above)
            underlay = self.likeliest([way for way in self._ways_out() if way not in above])
            if underlay:
                yield from self.layers(underlay, (*above, top))
            return
        lower = self._used_beneath(top)
        if not lower:
            yield _Layer(top, above)
        for interface in lower:
            yield from self.layers(interface, (*above, top))

    def _used_beneath(self, interface: KernelInterface) -> list[KernelInterface]:
        lower = directly_beneath(interface, self.known)
        used = self.likeliest(lower)
        if used:
            return [used]
        # A bond may share the traffic out. Of unlike members, though, none may be named without evidence.
        kinds = {kind_beneath(member, self.known) for member in lower}
        return lower if len(kinds) == 1 else []

    def _ways_out(self) -> list[KernelInterface]:
        addressed = [interface for interface in self.known if _has_own_address(interface)]
        return [interface for interface in addressed if own_kind(interface) not in ("loopback", "tunnel")]


def describe_end(host: str, listed: Listed, traffic: Mapping[int, Traffic], probe_bytes: int) -> LinkEnd:
    """Describe one end of a link.

    Args:
        host: The host's name.
        listed: Its interfaces, and its route to the peer.
        traffic: By index, what each interface carried during the probe. Empty if there was none.
        probe_bytes: The bytes that the probe is known to have carried each way.
    """
    known = listed.interfaces.value
    if known is None:
        return LinkEnd(host=host, why_missing=listed.interfaces.why_missing)
    if listed.route is None:
        return LinkEnd(host=host, why_missing="the client's address is unknown")
    route = listed.route.value
    if route is None:
        return LinkEnd(host=host, why_missing=listed.route.why_missing)
    routed = next((interface for interface in known if interface.index == route.interface_index), None)
    if routed is None:
        return LinkEnd(host=host, why_missing="the route's interface has gone")

    sent = _Direction(known, {index: rise.bytes_sent for index, rise in traffic.items()}, probe_bytes)
    received = _Direction(known, {index: rise.bytes_received for index, rise in traffic.items()}, probe_bytes)
    entrance = received.entrance(routed)
    sending = list(sent.layers(routed))
    receiving = list(received.layers(entrance))
    layers = dict.fromkeys([*sending, *receiving])
    return LinkEnd(
        host=host,
        carriers=tuple(_carrier(layer, layer in sending, layer in receiving) for layer in layers),
        counters_confirm=sent.could_have_carried(routed) and received.could_have_carried(entrance),
        on_one_subnet=_on_one_subnet(routed, route, known),
    )


def _carrier(layer: _Layer, sends: bool, receives: bool) -> Carrier:
    interface = layer.interface
    kind = own_kind(interface)
    # Only hardware has a speed. A veth or a tunnel reports a made-up one.
    readings: dict[str, Any] = {}
    if kind == "ethernet":
        readings = {
            "speed_mbit_per_s": interface.speed_mbit_per_s,
            "duplex": interface.duplex,
            "eee": interface.eee,
        }
    elif kind == "wifi":
        readings = {"speed_mbit_per_s": interface.speed_mbit_per_s, "power_saving": interface.power_saving}
    values = {name: reading.value for name, reading in readings.items()}
    if values.get("eee"):
        values["eee"] = _eee_state(values["eee"])
    stacked = [upper for upper in layer.above if own_kind(upper) != "tunnel"]
    return Carrier(
        name=interface.name,
        kind=kind,
        driver=interface.driver,
        beneath=tuple(upper.name for upper in layer.above),
        sends=sends,
        receives=receives,
        mtu=min((part.mtu for part in (*stacked, interface) if part.mtu), default=None),
        missing={name: reading.why_missing for name, reading in readings.items() if reading.value is None},
        **values,
    )


def _eee_state(eee: Eee) -> str:
    if not eee.enabled:
        return "off"
    return "active" if eee.active else "inactive"


def _has_own_address(interface: KernelInterface) -> bool:
    return any(not address.is_link_local or address.version == 4 for address in interface.addresses)


def _on_one_subnet(
    routed: KernelInterface, route: Route, known: Sequence[KernelInterface]
) -> tuple[str, ...]:
    """Name the working interfaces whose subnets hold the address in use, if there are several."""
    if route.source is None or routed.hardware_type != ARPHRD_ETHER:
        return ()
    source = ip_address(route.source)
    names = []
    for interface in known:
        is_in_subnet = any(source in address.network for address in interface.addresses)
        if is_in_subnet and interface.up and interface.hardware_type == ARPHRD_ETHER:
            names.append(interface.name)
    return tuple(names) if len(names) > 1 else ()
