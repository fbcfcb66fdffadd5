"""Summarising a cell's trials as means with intervals, and warning where these are weak."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pqlab.analysis.intervals import Estimate, clustered_proportion, t_critical

Interval = Callable[[ArrayLike], Estimate]
"""A way to get a mean and its 95% interval from the trials' values."""

FEWEST_REPETITIONS = 3
NOISY_MARGIN = 0.2
"""A latency whose interval is wider than ±20% cannot tell close cells apart."""

_MOST_REPETITIONS = 1000
_POWER_OR_ENERGY = re.compile(
    r"(client_|server_)?((mean|peak|idle)_power_mw|energy_(above_idle_)?[mu]j_per_(conn|op|attempt))"
)


def source_column(metric: str) -> str:
    """Name the column that says whether `metric` was measured, estimated, imported or published."""
    if not _POWER_OR_ENERGY.fullmatch(metric):
        return "source"
    return "client_energy_source" if metric.startswith("client_") else "energy_source"


def is_estimated(table: pd.DataFrame, column: str) -> bool:
    """Whether a column holds a power or an energy that comes from a model."""
    label_column = source_column(str(column))
    if label_column == "source":
        return False
    return any("estimated" in source for source in set(table.get(label_column, ())))


def summarise_cell(trials: pd.DataFrame, metrics: Sequence[str], interval: Interval) -> dict[str, Any]:
    """Summarise one cell's trials as the columns of one row.

    Every metric is the mean of its trials' values, so each trial counts once, however long it ran.
    """
    row: dict[str, Any] = {
        "trials": len(trials),
        "attempted": int(trials["attempted"].sum()),
        "completed": int(trials["completed"].sum()),
    }
    values_by_metric = trials[list(metrics)].to_numpy(float).T
    for metric, values in zip(metrics, values_by_metric, strict=True):
        row |= interval(values).columns(metric)
    return row | clustered_proportion(trials["completed"], trials["attempted"]).columns("completion_rate")


def precision_warnings(summary: pd.DataFrame) -> list[str]:
    """Warn of cells that have too few trials, or too wide an interval on `latency_ms`."""
    warnings = []
    has_enough_trials = summary["trials"] >= FEWEST_REPETITIONS
    too_few = int((~has_enough_trials).sum())
    if too_few:
        warnings.append(
            f"{too_few} of {len(summary)} cells have fewer than {FEWEST_REPETITIONS} trials, too few for a "
            f"useful interval. Measure with repetitions={FEWEST_REPETITIONS} or more."
        )
    if "latency_ms" not in summary:
        return warnings
    margins = (summary["latency_ms_ci_high"] / summary["latency_ms"] - 1).where(has_enough_trials)
    noisy = summary[margins > NOISY_MARGIN]
    if len(noisy):
        needed = [repetitions_needed(margins[cell], trials) for cell, trials in noisy["trials"].items()]
        warnings.append(
            f"{len(noisy)} of {len(summary)} cells are noisy: their latency interval is wider than "
            f"±{NOISY_MARGIN:.0%} (at worst ±{margins.max():.0%}). Stop other programs on the hosts, raise "
            f"`min_duration_s`, or measure with about repetitions={math.ceil(np.percentile(needed, 90))}."
        )
    return warnings


def failure_warnings(trials: pd.DataFrame) -> list[str]:
    attempted = int(trials["attempted"].sum())
    failed = attempted - int(trials["completed"].sum())
    if not failed:
        return []
    return [
        f"{failed:,} of {attempted:,} attempts failed, and the metrics cover the others only. "
        "See `outcome` and `detail` in the `attempts` table."
    ]


def repetitions_needed(margin: float, trials: int) -> int:
    """How many trials with the same spread would bring the relative `margin` down to `NOISY_MARGIN`."""
    spread = margin * math.sqrt(trials) / t_critical(trials - 1)
    for count in range(trials, _MOST_REPETITIONS):
        if t_critical(count - 1) * spread / math.sqrt(count) <= NOISY_MARGIN:
            return count
    return _MOST_REPETITIONS
