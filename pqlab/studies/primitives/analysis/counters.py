"""Reducing the totals of the CPU's performance counters to events per operation."""

import pandas as pd

from pqlab.analysis.summary import Interval
from pqlab.studies.primitives.analysis.trials import CELL, over_trials

HARDWARE_EVENTS = ("instructions", "cycles", "cache_references", "cache_misses")


def per_operation(counts: pd.DataFrame, interval: Interval) -> pd.DataFrame:
    """Find each cell's mean events per operation. `missing_because` says why a host could not count some.

    Args:
        counts: The raw table `counts`, with a row for each trial, operation and event.
        interval: The way to find a mean and its interval.
    """
    keys = [*CELL, "replicate", "repetition", "trial"]
    counts = counts.astype({"event": str}).assign(each=counts["total"].astype(float) / counts["operations"])
    trials = counts.pivot(index=keys, columns="event", values="each")
    trials = trials.reindex(columns=[*HARDWARE_EVENTS, "cpu_time_ns"]).reset_index()
    trials["cpu_time_us"] = trials["cpu_time_ns"] / 1e3
    trials["instructions_per_cycle"] = trials["instructions"] / trials["cycles"]
    trials["cache_miss_percent"] = 100 * trials["cache_misses"] / trials["cache_references"]
    metrics = [*HARDWARE_EVENTS, "instructions_per_cycle", "cache_miss_percent", "cpu_time_us"]
    cells = over_trials(trials, CELL, metrics, interval)

    missing = counts.dropna(subset="missing_because").astype({"missing_because": str})
    reasons = missing.groupby(CELL)["missing_because"].unique().map("; ".join)
    cells = cells.join(reasons, on=CELL)
    return cells.assign(missing_because=cells["missing_because"].fillna("").astype(str))
