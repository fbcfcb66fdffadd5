"""Which suites fit a budget, why the others do not, and which of those that fit no other beats."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.studies.network.analysis.effects import CLIENTS_LAST_FLIGHT_BYTES, windows_for

COSTS = ("latency_ms", "energy_mj", "handshake_bytes")

_WORDS = {
    "latency_ms": ("latency", "ms"),
    "energy_mj": ("energy", "mJ"),
    "handshake_bytes": ("size", "bytes"),
}
_HEADER_BYTES = 52  # IPv4, TCP and its timestamps


def suite_level(kem: str, signature: str, *, classical_signature: bool) -> int:
    """The lower of its algorithms' NIST categories; a classical one has 0. With `classical_signature`, the KEM's."""
    of_kem, of_signature = (
        algorithms.find(kem, "kem").nist_level,
        algorithms.find(signature, "signature").nist_level,
    )
    return (of_kem or 0) if classical_signature else min(of_kem or 0, of_signature or 0)


def cautions(kem: str, signature: str) -> str:
    entries = (algorithms.find(kem, "kem"), algorithms.find(signature, "signature"))
    notes = [f"{it.label} is {'built on ' * bool(it.parts)}{it.caution}" for it in entries if it.caution]
    notes += [
        f"{it.label} has no standard codepoint"
        for it in entries
        if not it.caution and it.codepoint_owner != "IANA"
    ]
    return "; ".join(notes)


def link_ms(bytes_sent: float, bytes_received: float, link: Mapping[str, Any]) -> float:
    """What a link adds when no packet is lost: slow start's round trips, and the time to send both flights."""
    if math.isnan(bytes_sent + bytes_received):
        return math.nan
    flights = (bytes_sent - CLIENTS_LAST_FLIGHT_BYTES, bytes_received)
    segments = [math.ceil(size / (link["mtu"] - _HEADER_BYTES)) for size in flights]
    rates_kbit_s = (link["uplink_kbit_s"] or link["rate_kbit_s"], link["rate_kbit_s"])
    sending_ms = sum(
        8 * (size + count * _HEADER_BYTES) / rate
        for size, count, rate in zip(flights, segments, rates_kbit_s, strict=True)
        if rate
    )
    return float(2 * link["delay_ms"] * sum(map(windows_for, segments)) + sending_ms)


def judge_suites(suites: pd.DataFrame, budget: Mapping[str, Any]) -> pd.DataFrame:
    """`suites` has a row a suite, with each of `COSTS` and its interval. Those that fit come first."""
    rows = suites.to_dict("records")
    levels = [
        suite_level(it["kem"], it["signature"], classical_signature=budget["classical_signature"])
        for it in rows
    ]
    why_not = ["; ".join(_objections(row, level, budget)) for row, level in zip(rows, levels, strict=True)]
    judged = suites.assign(
        level=levels,
        fits=[not text for text in why_not],
        why_not=why_not,
        warning=[cautions(it["kem"], it["signature"]) for it in rows],
    )
    judged["on_front"] = pareto_front(judged.loc[judged["fits"], list(COSTS)]).reindex(
        judged.index, fill_value=False
    )
    order = ["on_front", "fits", "latency_ms"]
    return judged.sort_values(order, ascending=[False, False, True], ignore_index=True)


def pareto_front(costs: pd.DataFrame) -> pd.Series:
    """The rows that no other matches in every cost and beats in one. A cost that any row lacks is left out."""
    values = costs.dropna(axis=1).to_numpy(float)
    beaten = [((values <= row).all(axis=1) & (values < row).any(axis=1)).any() for row in values]
    return ~pd.Series(beaten, index=costs.index, dtype=bool)


def _objections(row: Mapping[str, Any], level: int, budget: Mapping[str, Any]) -> Iterator[str]:
    if level < budget["level"]:
        yield f"level {level} is below {budget['level']}" if level else "it is not quantum-safe"
    if row["unmeasured"]:
        yield row["unmeasured"]
        return
    if row["failed"]:
        yield f"{row['failed']:,} of its attempts failed"
    for cost, (word, unit) in _WORDS.items():
        if (limit := budget[cost]) is None:
            continue
        value, high = row[cost], row.get(f"{cost}_ci_high", math.nan)
        if math.isnan(value):
            yield f"its {word} was not measured"
        elif value > limit:
            yield f"its {word} is over {limit:,g} {unit}"
        elif high > limit:
            yield f"its {word}'s interval reaches past {limit:,g} {unit}"
    if (least := budget["handshakes_per_s"]) is not None:
        if not row["handshakes_per_s"] >= least:
            yield f"that many clients make fewer than {least:,g} handshakes a second"
        elif row["handshakes_per_s_ci_low"] < least:
            yield f"its rate's interval reaches below {least:,g} a second"
