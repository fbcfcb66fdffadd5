"""Judging whether a link could spoil a measurement."""

from collections.abc import Iterable, Iterator

from pqlab.link_records import Carrier, LinkEnd, LinkRecord
from pqlab.testbed.health import Finding

_USE_A_CABLE = (
    "Wi-Fi adds delay and loss of its own to every latency, and captions will say so. Connect a cable, set the "
    "server's `address` to that of its Ethernet port, and switch Wi-Fi off (`sudo rfkill block wifi`) once SSH "
    "uses the cable too."
)
_MEND_LOSS = (
    "A lost packet can add 200 ms or more to a handshake. Try another cable and another port of the switch, and "
    "avoid Wi-Fi and Energy-Efficient Ethernet."
)
_MEND_LOSS_OVER_5G = (
    "A lost packet can add 200 ms or more to a handshake. Check the radio's signal, the load on the gNB and the "
    "core, and the links to them."
)


def check_links(links: Iterable[LinkRecord], *, is_5g: bool) -> list[Finding]:
    """Report on both ends of each link and on its probe. What several links share is reported once."""
    findings: list[Finding] = []
    for link in links:
        for end in link.ends:
            findings += _check_end(end)
        findings.append(_check_probe(link, _MEND_LOSS_OVER_5G if is_5g else _MEND_LOSS))
    return list(dict.fromkeys(findings))


def _check_end(end: LinkEnd) -> Iterator[Finding]:
    if not end.carriers:
        yield Finding(end.host, "link", "note", f"the interface is unknown ({end.why_missing})")
    for carrier in end.carriers:
        yield _check_carrier(end, carrier)
        if carrier.kind == "wifi":
            yield _check_power_saving(end.host, carrier)
        if carrier.kind == "ethernet":
            yield _check_eee(end.host, carrier)
    if end.on_one_subnet:
        yield _warn_of_one_subnet(end)


def _check_carrier(end: LinkEnd, carrier: Carrier) -> Finding:
    detail = f"the traffic {_verb(carrier)} {carrier.describe()}"
    if not end.counters_confirm:
        detail += " (by the route; no counters confirm it)"
    if carrier.kind == "wifi":
        return Finding(end.host, "link", "warning", detail, _USE_A_CABLE)
    if carrier.duplex == "half":
        fix = f"Try another cable, and let both ends negotiate: `sudo ethtool -s {carrier.name} autoneg on`."
        return Finding(end.host, "link", "warning", detail, fix)
    return Finding(end.host, "link", "ok", detail)


def _verb(carrier: Carrier) -> str:
    if carrier.sends and carrier.receives:
        return "crosses"
    return "leaves through" if carrier.sends else "arrives through"


def _check_power_saving(host: str, carrier: Carrier) -> Finding:
    check = "power saving"
    subject = f"Wi-Fi power saving on {carrier.name}"
    if carrier.power_saving is None:
        detail = f"{subject} cannot be read ({carrier.missing['power_saving']})"
        return Finding(host, check, "note", detail, f"See `iw dev {carrier.name} get power_save`.")
    if not carrier.power_saving:
        return Finding(host, check, "ok", f"{subject} is off")
    fix = (
        "The radio then sleeps when idle, and packets wait for it to wake. Run "
        f"`sudo iw dev {carrier.name} set power_save off`, which lasts until the host reconnects or restarts."
    )
    return Finding(host, check, "warning", f"{subject} is on", fix)


def _check_eee(host: str, carrier: Carrier) -> Finding:
    subject = f"Energy-Efficient Ethernet on {carrier.name}"
    if carrier.eee is None:
        return Finding(host, "EEE", "note", f"{subject} cannot be read ({carrier.missing['eee']})")
    if carrier.eee == "off":
        return Finding(host, "EEE", "ok", f"{subject} is off")
    if carrier.eee == "inactive":
        return Finding(host, "EEE", "ok", f"{subject} is enabled, but not in use on this cable")
    fix = (
        "The port then sleeps between packets, and with some switches it loses packets or the link. Run "
        f"`sudo ethtool --set-eee {carrier.name} eee off`, which drops the link for a few seconds. On a Raspberry "
        "Pi, `dtparam=eee=off` in /boot/firmware/config.txt keeps it off after a restart."
    )
    return Finding(host, "EEE", "warning", f"{subject} is active", fix)


def _warn_of_one_subnet(end: LinkEnd) -> Finding:
    detail = f"{' and '.join(end.on_one_subnet)} are on one subnet"
    fix = (
        "Linux answers ARP for its addresses on each of them, so the traffic may change interface at any time, "
        "whatever `address` says. Keep only the one to be measured, and let SSH use it too: switch Wi-Fi off with "
        "`sudo rfkill block wifi`, or another interface with `sudo ip link set NAME down`. "
        "The other hosts may take a minute to notice."
    )
    return Finding(end.host, "subnet", "warning", detail, fix)


def _check_probe(link: LinkRecord, remedy_for_loss: str) -> Finding:
    host = link.client.host
    probe = link.probe
    if probe is None or link.server is None:
        return Finding(host, "probe", "note", f"loss and round trips are unknown ({link.why_no_probe})")
    detail = f"{probe.with_loss} of {probe.exchanges} exchanges with {link.server.host} met loss"
    detail += " (TCP had to resend, or no echo came)"
    if probe.median_rtt_ms is not None:
        detail += (
            f"; round trips without loss took {probe.min_rtt_ms:.3f} to {probe.max_rtt_ms:.3f} ms, with a median "
            f"of {probe.median_rtt_ms:.3f} and a 95th percentile of {probe.p95_rtt_ms:.3f}"
        )
    if probe.with_loss:
        return Finding(host, "probe", "warning", detail, remedy_for_loss)
    return Finding(host, "probe", "ok", detail)
