"""What a sidecar adds to the mean request, split into parts that add up. Medians would not."""

import pandas as pd

from pqlab.analysis.estimates import scope_of, signed_mean_of
from pqlab.analysis.intervals import Estimate
from pqlab.studies.sidecar.analysis.cells import CELL
from pqlab.studies.sidecar.deployment_names import CLASSICAL_DEPLOYMENTS, DEPLOYMENTS

TIMED_PARTS = ("cryptography_ms", "wrapper_calls_ms", "proxying_ms")
"""The columns of `trials` that add up to the two proxies' time by the clock."""
ADDED = ("added_cryptography_ms", "added_wrapper_calls_ms", "added_proxying_ms", "added_elsewhere_ms")
"""The columns of `breakdown` that add up to `added_mean_ms`."""
_METRICS = ("added_mean_ms", *ADDED)


def split_added_time(trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each sidecar cell and each classical deployment before it, from differences within blocks."""
    timed = _fully_timed(trials)
    rows = []
    for labels, cell in timed.groupby(CELL, observed=True, sort=False):
        row = dict(zip(CELL, labels, strict=True))
        same_connection = timed[timed["connection"] == row["connection"]]
        for baseline in CLASSICAL_DEPLOYMENTS[: DEPLOYMENTS.index(row["deployment"])]:
            added = _differences(cell, same_connection[same_connection["deployment"] == baseline])
            if added.empty:
                continue
            estimates: dict[str, float] = {}
            for metric in _METRICS:
                estimates |= signed_mean_of(added, metric).columns(metric)
            rows.append({**row, "over": baseline, "repetitions": len(added), **estimates, **scope_of(added)})

    columns = [*CELL, "over", "repetitions"]
    for metric in _METRICS:
        columns.extend(Estimate().columns(metric))
    return pd.DataFrame(rows, columns=[*columns, "interval_scope"])


def _fully_timed(trials: pd.DataFrame) -> pd.DataFrame:
    """Keep the trials whose proxies were timed and whose requests all completed. Native HTTPS has no proxy.

    A failed request has no latency, but its time in the proxies cannot be taken out of their totals.
    """
    complete = trials[trials["completed"] == trials["attempted"]].copy()
    complete.loc[complete["deployment"] == "native", list(TIMED_PARTS)] = 0.0
    return complete.dropna(subset=list(TIMED_PARTS))


def _differences(cell: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Subtract the baseline's times from the cell's, in each block that has both."""
    times = ["mean_ms", *TIMED_PARTS]
    block = ["replicate", "repetition"]
    added = cell.groupby(block)[times].mean() - baseline.groupby(block)[times].mean()
    added = added.dropna()
    added["elsewhere_ms"] = added["mean_ms"] - added[list(TIMED_PARTS)].sum(axis="columns")
    return added.add_prefix("added_").reset_index()
