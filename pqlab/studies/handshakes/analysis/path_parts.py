"""What a 5G path adds to a handshake's latency, split into round trips, forwarding and loss.

Every part is a mean, so the parts add up. A part that could not be measured is missing. The time in a program
that was not timed then counts as round trips, and any other missing time counts as the rest.
"""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab.analysis import estimates
from pqlab.analysis.estimates import Sample, mean_of
from pqlab.analysis.intervals import Estimate
from pqlab.tls.analysis.summary import CELL

FORWARDING = ("ue_ms", "gnb_ms", "upf_ms")
PARTS = ("round_trips_ms", *FORWARDING, "loss_ms", "rest_ms")

ATTEMPT_COLUMNS = (
    "connection_id",
    "outcome",
    "latency_ms",
    "retransmissions",
    "lost_packets",
    "connect_rtt_ms",
    "awaited_ms",
)
CONNECTION_COLUMNS = ("connection_id", "outcome", "retransmissions", "lost_packets", "answer_ms")
FORWARDING_COLUMNS = ("connection_id", "element", "forwarding_ms")


@dataclass(frozen=True)
class TrialParts:
    """One trial's mean latency, and the parts of it that the path caused."""

    latency_ms: float
    loss_ms: float = math.nan
    """What the handshakes with a retransmission add to the mean."""
    transit_ms: float = math.nan
    """The time that the other handshakes' packets were under way. It includes the three times below."""
    ue_ms: float = math.nan
    gnb_ms: float = math.nan
    upf_ms: float = math.nan


def split_trial(attempts: pd.DataFrame, connections: pd.DataFrame, forwarding: pd.DataFrame) -> TrialParts:
    """Split a trial's mean latency, given its stored tables of the same names."""
    completed = attempts[attempts["outcome"] == "ok"]
    answered = connections[connections["outcome"] == "ok"]
    forwarded = _forwarding_by_handshake(forwarding)
    latency_ms = completed["latency_ms"].mean()

    # Only the agent keeps the rows that pair the two ends of a handshake.
    pairs = completed.dropna(subset="connection_id").merge(
        answered, on="connection_id", suffixes=("", "_server")
    )
    if pairs.empty:
        return TrialParts(latency_ms, **_mean_forwarding(forwarded))

    lossless = pairs[_lost_nothing(pairs, "") & _lost_nothing(pairs, "_server")]
    loss_ms = latency_ms - lossless["latency_ms"].mean()
    if forwarded.empty:
        return TrialParts(latency_ms, loss_ms, _mean_transit_ms(lossless))

    # Transit includes forwarding, so both must be means over the same handshakes.
    timed = lossless[lossless["connection_id"].isin(forwarded.index)]
    forwarding_ms = _mean_forwarding(forwarded.loc[timed["connection_id"]])
    return TrialParts(latency_ms, loss_ms, _mean_transit_ms(timed), **forwarding_ms)


def _lost_nothing(pairs: pd.DataFrame, suffix: str) -> pd.Series:
    """Tell whether one end lost no packet. TCP counts retransmissions, and QUIC lost packets."""
    return (pairs[f"retransmissions{suffix}"] == 0) | (pairs[f"lost_packets{suffix}"] == 0)


def _mean_transit_ms(pairs: pd.DataFrame) -> float:
    """Average the time under way. As in NTP, that is the client's wait minus the server's time to answer."""
    # Only QUIC counts lost packets, and it has no round trip to connect.
    is_quic = pairs["lost_packets"].notna()
    waited_ms = pairs["connect_rtt_ms"].mask(is_quic, 0) + pairs["awaited_ms"]
    return float((waited_ms - pairs["answer_ms"]).astype(float).mean())


def _mean_forwarding(forwarded: pd.DataFrame) -> dict[str, float]:
    return {name: forwarded[name].mean() for name in FORWARDING}


def added_time(over_5g: pd.DataFrame, over_lan: pd.DataFrame) -> pd.DataFrame:
    """Subtract the LAN's times from 5G's, in all and by part, in a row for each cell that both runs have.

    Each frame has a row for each trial, with its cell and its `TrialParts`.
    """
    lan_cells = dict(list(over_lan.dropna(subset="latency_ms").groupby(CELL)))
    rows = []
    for cell, trials in over_5g.dropna(subset="latency_ms").groupby(CELL, sort=False):
        if cell in lan_cells:
            rows.append(dict(zip(CELL, cell, strict=True)) | _added_in_cell(trials, lan_cells[cell]))
    if not rows:
        return pd.DataFrame(columns=[*CELL, "latency_ms", "lan_latency_ms", "added_ms", *PARTS])
    return pd.DataFrame(rows)


def _added_in_cell(over_5g: pd.DataFrame, over_lan: pd.DataFrame) -> dict[str, Any]:
    over_lan = over_lan.assign(**dict.fromkeys(FORWARDING, 0.0))  # A LAN has no 5G programs.
    # The parts add up only if all are means over the same trials, so a part that any trial lacks is left out.
    unknown = [
        name
        for name in ("transit_ms", *FORWARDING, "loss_ms")
        if over_5g[name].isna().any() or over_lan[name].isna().any()
    ]
    five_g = _with_remainders(over_5g, unknown)
    lan = _with_remainders(over_lan, unknown)
    row: dict[str, Any] = mean_of(five_g, "latency_ms").columns("latency_ms")
    row |= mean_of(lan, "latency_ms").columns("lan_latency_ms")
    row |= _difference(five_g, lan, "latency_ms").columns("added_ms")
    for part in PARTS:
        # The time in a 5G program has nothing subtracted from it, and so is positive.
        added = mean_of(five_g, part) if part in FORWARDING else _difference(five_g, lan, part)
        row |= added.columns(part)
    fewer_replicates = min(estimates.count_replicates(five_g), estimates.count_replicates(lan))
    return row | {"interval_scope": estimates.scope(fewer_replicates)}


def _difference(five_g: pd.DataFrame, lan: pd.DataFrame, metric: str) -> Estimate:
    return estimates.unpaired_difference(Sample.from_rows(five_g, metric), Sample.from_rows(lan, metric))


def _with_remainders(trials: pd.DataFrame, unknown: list[str]) -> pd.DataFrame:
    """Blank the `unknown` parts, and add the two parts that are found by subtraction.

    Round trips are the transit outside the three 5G programs. The rest is the latency outside every other part.
    """
    trials = trials.assign(**dict.fromkeys(unknown, math.nan))
    trials["round_trips_ms"] = trials["transit_ms"] - trials[list(FORWARDING)].sum(axis=1)
    trials["rest_ms"] = trials["latency_ms"] - trials[["round_trips_ms", *FORWARDING, "loss_ms"]].sum(axis=1)
    return trials


def _forwarding_by_handshake(rows: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each handshake that every host on the way timed, with a column for each 5G program."""
    if rows.empty:
        return pd.DataFrame(columns=list(FORWARDING), dtype=float)
    # A handshake that some host missed has fewer rows than the others.
    rows_of_handshake = rows.groupby("connection_id")["element"].transform("size")
    whole = rows[rows_of_handshake == rows_of_handshake.max()]
    by_element = whole.pivot_table(
        index="connection_id", columns="element", values="forwarding_ms", aggfunc="sum"
    )
    return by_element.add_suffix("_ms").reindex(columns=list(FORWARDING))
