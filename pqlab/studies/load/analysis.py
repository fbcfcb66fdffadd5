"""Latency under arrivals at a set rate, and the highest rate that keeps its 99th percentile under a limit."""

import math
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.estimates import mean_of
from pqlab.analysis.intervals import present
from pqlab.analysis.summary import design_columns
from pqlab.tls.analysis import user_plane
from pqlab.tls.analysis.summary import SUITE

STEP = ["trial", "step"]
"""The columns that tell a run's steps apart."""

FEWEST_FOR_P99 = 100
LIMITS_A_STEP = 10
"""A step should last this many times the limit. An overload of a tenth then builds a queue that breaks it."""

_MOSTLY_IDLE_PERCENT = 15
_METRICS = ("handshakes_per_s", "highest_per_s", "highest_share_percent")


def step_metrics(attempts: pd.DataFrame, limit_ms: float) -> dict[str, float]:
    """Count one step's attempts, find their percentiles, and judge them against the limit.

    A failed attempt counts as infinitely slow. Otherwise a server could keep the limit by dropping attempts.

    Args:
        attempts: The step's rows of the table `attempts`.
        limit_ms: The limit on the 99th percentile of latency, in milliseconds.
    """
    latencies_ms = attempts["latency_ms"].fillna(math.inf).to_numpy(float)
    median_ms, p99_ms = np.quantile(latencies_ms, [0.5, 0.99], method="inverted_cdf")
    lags_ms = present(attempts["lag_ms"])
    return {
        "attempted": len(attempts),
        "completed": int((attempts["outcome"] == "ok").sum()),
        "latency_median_ms": median_ms,
        "latency_p99_ms": p99_ms,
        "lag_p99_ms": np.quantile(lags_ms, 0.99) if len(lags_ms) else math.nan,
        "keeps_limit": p99_ms <= limit_ms,
    }


def offered_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """Keep the steps that offered a rate, and leave out those of the looping clients.

    Args:
        steps: Rows of the table `steps`.
    """
    return steps.dropna(subset="offered_per_s")


def search_result(steps: pd.DataFrame) -> dict[str, float]:
    """Reduce one search to a row. If no rate kept the limit, the highest rate is missing and not zero.

    Args:
        steps: One trial's rows of the table `steps`.
    """
    looping = steps[steps["offered_per_s"].isna()].iloc[0]
    offered = offered_steps(steps)
    highest_kept = offered.loc[offered["keeps_limit"], "offered_per_s"].max()
    broken = offered.loc[~offered["keeps_limit"], "offered_per_s"]
    return {
        "handshakes_per_s": looping["handshakes_per_s"],
        "highest_per_s": highest_kept,
        "highest_share_percent": 100 * highest_kept / looping["handshakes_per_s"],
        "next_per_s": broken[broken > highest_kept].min(),
        "broke_below": bool((broken < highest_kept).any()),
        "server_own_cpu_percent": looping["server_own_cpu_percent"],
        "client_own_cpu_percent": looping["client_own_cpu_percent"],
        "attempted": int(steps["attempted"].sum()),
        "completed": int(steps["completed"].sum()),
        "delayed_ack": bool(steps["delayed_ack"].any()),
        "listen_overflows": steps["listen_overflows"].sum(min_count=1),
    }


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each suite, with the mean and the interval of its rates over its searches.

    Args:
        trials: A row for each search, in the order that the suites are to have.
    """
    rows = []
    for suite, searches in trials.groupby(SUITE, sort=False):
        row: dict[str, Any] = dict(zip(SUITE, suite, strict=True))
        row["trials"] = len(searches)
        row["attempted"] = int(searches["attempted"].sum())
        row["completed"] = int(searches["completed"].sum())
        row["trials_with_a_rate"] = int(searches["highest_per_s"].count())
        row["trials_never_broken"] = int(_is_lower_bound(searches).sum())
        for metric in _METRICS:
            row |= mean_of(searches, metric).columns(metric)
        rows.append(row | design_columns(searches))
    return pd.DataFrame(rows)


def search_warnings(trials: pd.DataFrame) -> list[str]:
    """Warn of searches whose result is missing, is only a bound, or may be due to chance.

    Args:
        trials: A row for each search.
    """
    no_rate = (
        "no rate kept the limit, so they give no highest rate and the mean covers the others only. "
        "Raise `p99_limit_ms`, or give lower `rates`."
    )
    lower_bound = (
        "even the highest rate tried kept the limit, so the true one is higher. "
        "Give higher `rates`, or a lower `p99_limit_ms`."
    )
    chance = (
        "a lower rate broke the limit that a higher one kept, so chance played a part. "
        "Stop other programs on the hosts, or raise `step_s`."
    )
    mostly_idle = (
        "the looping clients left both sides mostly idle, so their number may have set the rate. "
        "Raise `in_flight`."
    )
    cpu_percent = trials[["server_own_cpu_percent", "client_own_cpu_percent"]]
    both_sides_idle = (cpu_percent < _MOSTLY_IDLE_PERCENT).all(axis=1)
    counts = {
        no_rate: trials["highest_per_s"].isna().sum(),
        lower_bound: _is_lower_bound(trials).sum(),
        chance: trials["broke_below"].sum(),
        mostly_idle: both_sides_idle.sum(),
    }
    return [f"in {count} of {len(trials)} searches {text}" for text, count in counts.items() if count]


def step_warnings(steps: pd.DataFrame, limit_ms: float, step_s: float) -> list[str]:
    """Warn of steps that were too short to show an overload, or too small to have a 99th percentile.

    Args:
        steps: The table `steps`.
        limit_ms: The limit on the 99th percentile of latency, in milliseconds.
        step_s: The shortest length of a step, in seconds.
    """
    warnings = []
    if step_s * 1e3 < LIMITS_A_STEP * limit_ms:
        warnings.append(
            f"a step of {step_s:g} s is too short for a slight overload to break a limit of {limit_ms:g} ms, so the "
            f"highest rates may not be sustainable. Raise `step_s` to {LIMITS_A_STEP * limit_ms / 1e3:g} or more."
        )
    too_small = (offered_steps(steps)["attempted"] < FEWEST_FOR_P99).sum()
    if too_small:
        warnings.append(
            f"{too_small} steps had fewer than {FEWEST_FOR_P99} arrivals, so their p99 is their slowest attempt. "
            "Raise `step_arrivals`."
        )
    return warnings


def user_plane_warnings(forwarders: pd.DataFrame, drops: pd.DataFrame) -> list[str]:
    """Warn of steps in which the 5G user plane was saturated or dropped packets.

    Args:
        forwarders: The table `forwarders`.
        drops: The table `drops`.
    """
    warnings = []
    for row in forwarders[forwarders["saturated_steps"] > 0].itertuples():
        warnings.append(
            f"the program {row.program} on {row.host} was saturated in {row.saturated_steps} of {row.steps} "
            "steps, so it limited their rate, and not the handshake. Give it a faster host or one of its own."
        )
    if not drops.empty:
        warnings.append(
            f"the 5G user plane dropped packets in {drops.groupby(STEP).ngroups} steps, at "
            f"{user_plane.describe_places(drops)}. Their latencies include that loss: see `dropped_at` in "
            "the `steps` table."
        )
    return warnings


def _is_lower_bound(trials: pd.DataFrame) -> pd.Series:
    """Whether each search's result is only a lower bound, because even the highest rate tried kept the limit."""
    return trials["highest_per_s"].notna() & trials["next_per_s"].isna()
