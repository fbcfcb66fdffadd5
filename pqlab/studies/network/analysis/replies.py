"""What a suite costs once a reply follows its handshake, and from which size of reply that no longer matters."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Labels, Pairs
from pqlab.studies.network.analysis.cells import CELL, has_data, interval_columns
from pqlab.studies.network.analysis.effects import against_baselines, share_percent
from pqlab.tls.analysis.summary import SUITE

NEGLIGIBLE_PERCENT = 5
"""A suite whose share is below this does not matter."""
SHARES = {
    "time": "time_share_percent",
    "time at worst": "worst_time_share_percent",
    "energy": "energy_share_percent",
    "client energy": "client_energy_share_percent",
}
"""For each cost, its column in `reply_shares`."""
SERIES = [column for column in CELL if column != "response_bytes"]
"""The columns that stay the same while only the size of the reply changes."""

_THRESHOLDS = [
    "largest_reply_bytes",
    "above_at_bytes",
    "below_from_bytes",
    "surely_above_at_bytes",
    "surely_below_from_bytes",
]


class Matters(StrEnum):
    """Whether the choice of a suite changes a cost by 5% or more."""

    YES = "yes"
    NO = "no"
    UNDECIDED = "undecided"
    """The share's interval reaches both sides of 5%, or there is none."""


def with_data(trials: pd.DataFrame) -> pd.DataFrame:
    """Keep the trials with data, and the bare handshakes that differ from some of those only in having no reply.

    A bare handshake's last byte is its own, so its latency stands in for its `ttlb_ms`.
    """
    carries_data = has_data(trials)
    series = [trials[column] for column in SERIES]
    is_in_series_with_data = carries_data.groupby(series, observed=True).transform("any")
    kept = trials.assign(ttlb_ms=trials["ttlb_ms"].where(carries_data, trials["latency_ms"]))
    return kept[is_in_series_with_data]


def count_failed(*cells: pd.DataFrame) -> int:
    """Count the failed attempts of some cells' trials. A mean leaves them out, and so flatters a bad link."""
    return sum(int((trials["attempted"] - trials["completed"]).sum()) for trials in cells)


def reply_shares(trials: pd.DataFrame, chosen: Labels | None = None) -> pd.DataFrame:
    """Find the share of a connection's time and energy that is due to its suite.

    A share is what the suite adds to a classical one with the same link, options and data, as a percentage of the
    suite's own cost. With a `chosen` baseline, every other suite is set against that one instead.
    """
    rows = []
    for comparison in against_baselines(with_data(trials), chosen):
        own = comparison.trials
        baseline = comparison.baseline_trials
        times = Pairs.of(own, baseline, "ttlb_ms")
        row: dict[str, Any] = {**comparison.cell, "baseline": comparison.baseline_name}
        row |= mean_of(own, "ttlb_ms").columns("ttlb_ms")
        row |= mean_of(baseline, "ttlb_ms").columns("baseline_ttlb_ms")
        row |= signed_mean(times.differences()).columns("added_ms")
        row |= share_percent(times).columns("time_share_percent")
        row |= _worst_time_share_percent(own, baseline).columns("worst_time_share_percent")
        for side in ("energy", "client_energy"):
            energies = Pairs.of(own, baseline, f"{side}_mj_per_conn")
            row |= share_percent(energies).columns(f"{side}_share_percent")
        row["failed"] = count_failed(own, baseline)
        row["interval_scope"] = scope(times.replicate_count)
        rows.append(row)
    figures = interval_columns("ttlb_ms", "baseline_ttlb_ms", "added_ms", *SHARES.values())
    return pd.DataFrame(rows, columns=[*CELL, "baseline", *figures, "failed", "interval_scope"])


def reply_thresholds(shares: pd.DataFrame) -> pd.DataFrame:
    """Find, for each suite, link and cost, the size of reply from which the suite's share stays under 5%.

    `above_at_bytes` is the largest measured size at which the share was 5% or more, and `below_from_bytes` the
    next one. Either is empty if there is none. `surely_above_at_bytes` and `surely_below_from_bytes` ask the
    same of the share's whole interval.

    Nothing is interpolated, since a share of time jumps by a round trip from one size to the next. The cost
    `time at worst` has no such jumps, so its threshold also holds between the measured sizes.
    `failed` includes the sizes at which no attempt completed, and which therefore have no share.

    Args:
        shares: The result of `reply_shares`.
    """
    rows = []
    for series, of_series in shares.groupby(SERIES, observed=True):
        for cost, column in SHARES.items():
            known = of_series.dropna(subset=column).set_index("response_bytes")
            if known.empty:
                continue
            is_below = known[column] < NEGLIGIBLE_PERCENT
            row: dict[str, Any] = dict(zip(SERIES, series, strict=True))
            row["baseline"] = known["baseline"].iloc[0]
            row["cost"] = cost
            row["largest_reply_bytes"] = known.index.max()
            row["above_at_bytes"] = known.index[~is_below].max()
            row["below_from_bytes"] = _holds_from(is_below)
            is_surely_above = known[f"{column}_ci_low"] >= NEGLIGIBLE_PERCENT
            row["surely_above_at_bytes"] = known.index[is_surely_above].max()
            row["surely_below_from_bytes"] = _holds_from(known[f"{column}_ci_high"] < NEGLIGIBLE_PERCENT)
            row["failed"] = of_series["failed"].sum()
            rows.append(row)
    thresholds = pd.DataFrame(rows, columns=[*SERIES, "baseline", "cost", *_THRESHOLDS, "failed"])
    return thresholds.astype(dict.fromkeys(_THRESHOLDS, "Int64")).sort_values(SUITE, kind="stable")


def matters(row: Mapping[str, Any], share: str) -> Matters:
    """Judge by its interval whether the share in the column `share` is 5% or more, be it a cost or a saving."""
    low = row[f"{share}_ci_low"]
    high = row[f"{share}_ci_high"]
    if low >= NEGLIGIBLE_PERCENT or high <= -NEGLIGIBLE_PERCENT:
        return Matters.YES
    if low > -NEGLIGIBLE_PERCENT and high < NEGLIGIBLE_PERCENT:
        return Matters.NO
    return Matters.UNDECIDED


def _worst_time_share_percent(own: pd.DataFrame, baseline: pd.DataFrame) -> Estimate:
    """Estimate the share of time if the reply won back nothing of what the suite adds to the handshake.

    A large flight opens TCP's window for the reply, which at many sizes saves the round trip that the flight cost.
    """
    baseline_ms = baseline.groupby("repetition")[["latency_ms", "ttlb_ms"]].mean()
    baselines_reply_ms = own["repetition"].map(baseline_ms["ttlb_ms"] - baseline_ms["latency_ms"])
    at_worst = own.assign(ttlb_ms=own["latency_ms"] + baselines_reply_ms)
    return share_percent(Pairs.of(at_worst, baseline, "ttlb_ms"))


def _holds_from(holds_by_size: pd.Series) -> float:
    """Find the smallest size from which a condition holds at every larger one. NaN if it fails at the largest."""
    smallest = math.nan
    for size in sorted(holds_by_size.index, reverse=True):
        if not holds_by_size[size]:
            break
        smallest = size
    return smallest
