"""A cell's link, as a record and in words."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from pqlab.studies.network.columns import ETHERNET_MTU, NO_PRESET
from pqlab.testbed.impairment.conditions import Conditions

LINK_FACTORS = [field.name for field in fields(Conditions)]
UNIMPAIRED = "unimpaired"


def link_of(cell: Mapping[str, Any]) -> Conditions:
    """Read the link from a cell, or from a table's row."""
    return Conditions(**{factor: cell[factor] for factor in LINK_FACTORS})


def link_label(cell: Mapping[str, Any]) -> str:
    """Name a cell's link by its preset, or else describe it."""
    if cell["preset"] != NO_PRESET:
        return f"{cell['preset']} preset"
    return describe_link(link_of(cell))


def describe_link(link: Conditions, without: str | None = None) -> str:
    """Say in a few words how a link is impaired, such as "10 ms each way, 3% loss".

    Args:
        link: The link.
        without: A factor to leave out, such as the one that a table varies.
    """
    phrases = {}
    if link.delay_ms:
        phrases["delay_ms"] = f"{link.delay_ms:g} ms each way"
    if link.jitter_ms:
        phrases["jitter_ms"] = f"±{link.jitter_ms:g} ms jitter"
    if link.loss_percent:
        phrases["loss_percent"] = f"{link.loss_percent:g}% loss"
    if link.burst_packets:
        phrases["burst_packets"] = f"bursts of {link.burst_packets:g}"
    if link.rate_kbit_s:
        phrases["rate_kbit_s"] = f"{link.rate_kbit_s:,.10g} kbit/s"
    if link.uplink_kbit_s:
        phrases["uplink_kbit_s"] = f"{link.uplink_kbit_s:,.10g} kbit/s up"
    if link.mtu != ETHERNET_MTU:
        phrases["mtu"] = f"MTU {link.mtu}"
    shown = [phrase for factor, phrase in phrases.items() if factor != without]
    return ", ".join(shown) or UNIMPAIRED
