"""The default statistics of a study: one row for each trial, and then one for each cell."""

import re
from collections.abc import Sequence

import pandas as pd

from pqlab.analysis import energy
from pqlab.analysis.spread import describe_latencies
from pqlab.analysis.summary import Interval, summarise_cell

ATTEMPT = energy.Work(noun="attempt", suffix="attempt")

# Numbers that describe an attempt or a trial, and whose mean says nothing.
_BOOKKEEPING = (
    *("trial", "repetition", "replicate", "start_ns", "exit_status"),
    *("attempted", "completed", "duration_s", "steal_percent", "other_cpu_percent"),
)
_FLAGS = ("throttled", "idle_throttled", "disturbed")
_DETAIL = re.compile(
    r"(client|server)_((mean|peak|idle)_power_mw|peak_temp_c|cpu_percent)|latency_(p99_ms|iqr_ms|cv_percent)"
    r"|completion_rate|(client_)?energy_trials"
)


def metrics_of(rows: pd.DataFrame, cell_columns: Sequence[str]) -> list[str]:
    """List the columns that hold a measured number."""
    numeric = rows.select_dtypes(["number", "bool"]).columns
    return [name for name in numeric if name not in (*cell_columns, *_BOOKKEEPING, *_FLAGS)]


def is_detail(column: str) -> bool:
    """Whether a column of the default summary is left out where space is short."""
    name = column.removesuffix("_ci_low").removesuffix("_ci_high")
    return _DETAIL.fullmatch(name) is not None


def reduce_trial(attempts: pd.DataFrame, cell_columns: Sequence[str]) -> dict[str, float]:
    """Count one trial's attempts, and take the mean of each metric over those that succeeded."""
    completed = attempts[attempts["outcome"] == "ok"]
    row: dict[str, float] = {"attempted": len(attempts), "completed": len(completed)}
    for metric in metrics_of(attempts, cell_columns):
        if metric == "latency_ms":
            row |= describe_latencies(completed[metric])
        else:
            row[metric] = completed[metric].astype(float).mean()
    return row


def summarise(trials: pd.DataFrame, cell_columns: Sequence[str], interval: Interval) -> pd.DataFrame:
    """Make a row for each cell, with the mean and the interval of each metric over the cell's trials."""
    metrics = metrics_of(trials, cell_columns)
    rows = []
    for _, of_cell in trials.groupby(list(cell_columns) or _one_group, dropna=False, observed=True):
        row = {column: of_cell[column].iloc[0] for column in cell_columns}
        row |= summarise_cell(of_cell, metrics, interval)
        if "throttled" in trials:
            row["throttled_trials"] = of_cell["throttled"].sum(min_count=1)
        if ATTEMPT.energy_column("server") in trials:
            row |= energy.cell_coverage(of_cell, ATTEMPT)
        rows.append(row)
    return pd.DataFrame(rows)


def _one_group(_index: object) -> int:
    """A study without a grid has a single cell."""
    return 0
