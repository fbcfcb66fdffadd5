"""The least uncertainty that a rate or a count of events has, however well its trials agree."""

import re

import numpy as np
import pandas as pd
from scipy import stats

from pqlab.analysis.intervals import TAIL

_EVENT_COUNTS = ("retransmissions", "listen_overflows", "dropped")
_OUTCOME = re.compile(r"on_time|completed|completion|success|failed|failures?|errors?|timeouts?")
_FULL_SCALE_BY_ENDING = {"_percent": 100, "_rate": 1, "_share": 1}


def limits_of_cells(trials: pd.DataFrame, cells: pd.DataFrame, metric: str) -> pd.DataFrame | None:
    """Find the exact 95% limits, `low` and `high`, of each cell's mean. `None` if `metric` counts nothing.

    A share of the attempts gets Clopper and Pearson's binomial limits, and a count of events Poisson's.

    Args:
        trials: A row for each trial.
        cells: A row of means for each cell. Its column `trials` counts the cell's trials that have the metric.
        metric: The column.
    """
    if metric in _EVENT_COUNTS:
        events = cells[metric] * cells["trials"]
        low = np.where(events > 0, stats.gamma.ppf(TAIL, events), 0)
        high = stats.gamma.isf(TAIL, events + 1)
        return pd.DataFrame({"low": low, "high": high}).div(cells["trials"], axis="index")

    whole = _value_of_all_attempts(trials, cells, metric)
    if whole is None:
        return None
    attempts = cells["attempted"] * cells["trials"]
    hits = attempts * cells[metric] / whole
    misses = attempts - hits
    low = np.where(hits > 0, stats.beta.ppf(TAIL, hits, misses + 1), 0)
    high = np.where(misses > 0, stats.beta.isf(TAIL, hits + 1, misses), 1)
    return pd.DataFrame({"low": low, "high": high}).mul(whole, axis="index")


def _value_of_all_attempts(
    trials: pd.DataFrame, cells: pd.DataFrame, metric: str
) -> float | pd.Series | None:
    """The value that a rate has if every attempt counts, such as 100. `None` if the metric is no such rate."""
    if "attempted" not in cells:
        return None
    if _OUTCOME.fullmatch(metric):
        return cells["attempted"]
    for ending, whole in _FULL_SCALE_BY_ENDING.items():
        if not metric.endswith(ending):
            continue
        shares = trials[metric].astype(float) / whole
        counts = (shares * trials["attempted"]).dropna()
        # Unlike a share of the CPU, a share of the attempts gives a whole number of them.
        is_of_attempts = _OUTCOME.match(metric) or np.allclose(counts, counts.round(), rtol=0, atol=1e-6)
        if is_of_attempts and shares.dropna().between(0, 1).all():
            return whole
    return None
