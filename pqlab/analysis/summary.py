"""Summarising a cell's trials as means with intervals."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from pqlab.analysis import estimates
from pqlab.analysis.energy_pass import timing_rows
from pqlab.analysis.intervals import Estimate

Interval = Callable[[pd.DataFrame, str], Estimate]
"""A way to get the mean of one column of a cell's trials, with its 95% interval."""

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

    Every metric is the mean of its trials' values, so each trial counts once, however long it ran. The
    counts leave out the windows of the energy pass.
    """
    timed = timing_rows(trials)
    row: dict[str, Any] = {
        "trials": len(timed),
        "attempted": int(timed["attempted"].sum()),
        "completed": int(timed["completed"].sum()),
    }
    for metric in metrics:
        row |= interval(trials, metric).columns(metric)
    row |= estimates.share_of(timed, "completed", "attempted").columns("completion_rate")
    return row | _replicate_columns(trials) | _disturbance_columns(timed)


def design_columns(trials: pd.DataFrame) -> dict[str, Any]:
    """Count one cell's replicates and disturbed trials, and say what its intervals hold for."""
    return _replicate_columns(trials) | _disturbance_columns(trials)


def _replicate_columns(trials: pd.DataFrame) -> dict[str, Any]:
    replicates = estimates.count_replicates(trials)
    return {"replicates": replicates, "interval_scope": estimates.scope(replicates)}


def _disturbance_columns(trials: pd.DataFrame) -> dict[str, Any]:
    if "disturbed" not in trials:
        return {}
    disturbed = trials["disturbed"].dropna()
    return {"disturbed_trials": float(disturbed.sum()) if len(disturbed) else math.nan}


def failure_warnings(trials: pd.DataFrame) -> list[str]:
    attempted = int(trials["attempted"].sum())
    failed = attempted - int(trials["completed"].sum())
    if not failed:
        return []
    return [
        f"{failed:,} of {attempted:,} attempts failed, and the metrics cover the others only. "
        "See `outcome` and `detail` in the `attempts` table."
    ]
