"""A run's network link in words, for its set-up and its captions. A run that recorded none gets no words."""

from collections.abc import Sequence

from pqlab.link_records import Carrier, LinkCheck, ProbeRecord
from pqlab.text.formatting import counted, listed, number

LINK_ROW = "link"
PROBE_ROW = "link probe"


def describe_wifi(checks: Sequence[LinkCheck]) -> str:
    """Say where the traffic crossed Wi-Fi, as in "Wi-Fi at the client". Empty if no check found any."""
    found_by_host: dict[str, set[bool]] = {}
    for check in checks:
        for host, uses_wifi in check.wifi_by_host().items():
            found_by_host.setdefault(host, set()).add(uses_wifi)
    always = [_in_words(host) for host, found in found_by_host.items() if found == {True}]
    at_times = [_in_words(host) for host, found in found_by_host.items() if len(found) > 1]
    places = []
    if always:
        places.append(f"at {listed(always)}")
    if at_times:
        places.append(f"at {listed(at_times)} for part of the run")
    return f"Wi-Fi {', and '.join(places)}" if places else ""


def link_rows(checks: Sequence[LinkCheck]) -> dict[str, str]:
    """Make the set-up's rows on the link. Only the probe's row has figures that vary from run to run."""
    if not checks:
        return {}
    return {LINK_ROW: describe_interfaces(checks), PROBE_ROW: _describe_probes(checks)}


def describe_interfaces(checks: Sequence[LinkCheck]) -> str:
    """Name every interface that any check found to carry each host's traffic."""
    phrases_by_host: dict[str, list[str]] = {}
    for check in checks:
        for end in check.ends:
            phrases = [_describe_carrier(carrier) for carrier in end.carriers]
            phrases_by_host.setdefault(end.host, []).extend(phrases)
    words_by_host = {host: " and ".join(dict.fromkeys(phrases)) for host, phrases in phrases_by_host.items()}
    return "; ".join(f"{host}: {words}" for host, words in words_by_host.items()) or "unknown"


def _in_words(host: str) -> str:
    return f"the {host}" if host in ("server", "client") else host


def _describe_carrier(carrier: Carrier) -> str:
    if carrier.kind == "wifi":  # Its rate changes from packet to packet, and is no part of the set-up.
        carrier = carrier.model_copy(update={"speed_mbit_per_s": None, "missing": {}})
    words = carrier.describe()
    if carrier.eee == "active":
        words += ", Energy-Efficient Ethernet active"
    if carrier.power_saving:
        words += ", power saving on"
    return words


def _describe_probes(checks: Sequence[LinkCheck]) -> str:
    probes: list[ProbeRecord] = []
    for check in checks:
        probes += [link.probe for link in check.links if link.probe]
    if not probes:
        return f"none ({checks[0].links[0].why_no_probe})"
    with_loss = sum(probe.with_loss for probe in probes)
    exchanges = sum(probe.exchanges for probe in probes)
    words = f"{with_loss:,} of {exchanges:,} exchanges met loss, in {counted(len(probes), 'probe')}"
    medians_ms = [probe.median_rtt_ms for probe in probes if probe.median_rtt_ms is not None]
    tails_ms = [probe.p95_rtt_ms for probe in probes if probe.p95_rtt_ms is not None]
    if medians_ms and tails_ms:
        words += f"; median round trip {_span(medians_ms)} ms, 95th percentile {_span(tails_ms)} ms"
    return words


def _span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys([number(min(values)), number(max(values))]))
