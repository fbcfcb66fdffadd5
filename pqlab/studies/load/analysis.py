"""Latency under arrivals at a set rate, and the highest rate that keeps its 99th percentile under a limit."""

import math

import numpy as np
import pandas as pd

from pqlab.analysis.intervals import present, t_interval
from pqlab.analysis.summary import FEWEST_REPETITIONS
from pqlab.tls.analysis.summary import SUITE

FEWEST_FOR_P99 = 100
LIMITS_A_STEP = 10
"""In a step of this many limits, an overload of under a tenth builds too short a queue to break the limit."""
_MOSTLY_IDLE_PERCENT = 15


def step_metrics(attempts: pd.DataFrame, limit_ms: float) -> dict[str, float]:
    """A failed attempt counts as infinitely slow, or dropping attempts would look like a cure for overload."""
    latencies_ms = attempts["latency_ms"].fillna(math.inf).to_numpy(float)
    median_ms, p99_ms = np.quantile(latencies_ms, [0.5, 0.99], method="inverted_cdf")
    return {
        "attempted": len(attempts),
        "completed": int((attempts["outcome"] == "ok").sum()),
        "latency_median_ms": median_ms,
        "latency_p99_ms": p99_ms,
        "lag_p99_ms": np.quantile(lags, 0.99) if len(lags := present(attempts["lag_ms"])) else math.nan,
        "keeps_limit": p99_ms <= limit_ms,
    }


def search_result(steps: pd.DataFrame) -> dict[str, float]:
    """Of one trial. If no rate kept the limit there is no highest one, which is not a rate of zero."""
    looping, offered = steps[steps["offered_per_s"].isna()].iloc[0], steps.dropna(subset="offered_per_s")
    highest = offered.loc[offered["keeps_limit"], "offered_per_s"].max()
    broken = offered.loc[~offered["keeps_limit"], "offered_per_s"]
    return {
        "handshakes_per_s": looping["handshakes_per_s"],
        "highest_per_s": highest,
        "highest_share_percent": 100 * highest / looping["handshakes_per_s"],
        "next_per_s": broken[broken > highest].min(),
        "broke_below": bool((broken < highest).any()),
        "server_own_cpu_percent": looping["server_own_cpu_percent"],
        "client_own_cpu_percent": looping["client_own_cpu_percent"],
        **{name: int(steps[name].sum()) for name in ("attempted", "completed")},
        "delayed_ack": bool(steps["delayed_ack"].any()),
        "listen_overflows": steps["listen_overflows"].sum(min_count=1),
    }


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for suite, group in trials.groupby(SUITE, sort=False):
        row = dict(zip(SUITE, suite, strict=True)) | {"trials": len(group)}
        row |= {name: int(group[name].sum()) for name in ("attempted", "completed")}
        row["trials_with_a_rate"] = int(group["highest_per_s"].count())
        row["trials_never_broken"] = int((group["highest_per_s"].notna() & group["next_per_s"].isna()).sum())
        for metric in ("handshakes_per_s", "highest_per_s", "highest_share_percent"):
            row |= t_interval(group[metric]).columns(metric)
        rows.append(row)
    return pd.DataFrame(rows)


def search_warnings(trials: pd.DataFrame, steps: pd.DataFrame, limit_ms: float, step_s: float) -> list[str]:
    has_rate, is_idle = (
        trials["highest_per_s"].notna(),
        trials.filter(like="_own_cpu_percent") < _MOSTLY_IDLE_PERCENT,
    )
    counts = {
        "no rate kept the limit, so they give no highest rate and the mean covers the others only. "
        "Raise `p99_limit_ms`, or give lower `rates`.": ~has_rate,
        "even the highest rate tried kept the limit, so the true one is higher. "
        "Give higher `rates`, or a lower `p99_limit_ms`.": has_rate & trials["next_per_s"].isna(),
        "a lower rate broke the limit that a higher one kept, so chance played a part. "
        "Stop other programs on the hosts, or raise `step_s`.": trials["broke_below"],
        "the looping clients left both sides mostly idle, so their number may have set the rate. "
        "Raise `in_flight`.": is_idle.all(axis=1),
    }
    warnings = [f"in {it.sum()} of {len(trials)} searches {text}" for text, it in counts.items() if it.any()]
    if trials.groupby(SUITE).size().min() < FEWEST_REPETITIONS:
        warnings.append(
            f"some suites have fewer than {FEWEST_REPETITIONS} searches, too few for a useful interval. "
            f"Measure with repetitions={FEWEST_REPETITIONS} or more."
        )
    if step_s * 1e3 < LIMITS_A_STEP * limit_ms:
        warnings.append(
            f"a step of {step_s:g} s is too short for a slight overload to break a limit of {limit_ms:g} ms, so the "
            f"highest rates may not be sustainable. Raise `step_s` to {LIMITS_A_STEP * limit_ms / 1e3:g} or more."
        )
    if few := int((steps.dropna(subset="offered_per_s")["attempted"] < FEWEST_FOR_P99).sum()):
        warnings.append(
            f"{few} steps had fewer than {FEWEST_FOR_P99} arrivals, so their p99 is their slowest attempt. "
            "Raise `step_arrivals`."
        )
    return warnings
