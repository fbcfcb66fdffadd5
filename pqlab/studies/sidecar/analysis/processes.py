"""What the sidecars, their wrappers, the core's programs and the driver used."""

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.analysis.intervals import Estimate
from pqlab.studies.sidecar.analysis.cells import CELL, PARTS, in_order

_METRICS = ("cpu_ms_per_request", "cpu_percent", "peak_memory_mb")


def sum_by_trial(processes: pd.DataFrame, part: str, column: str) -> pd.Series:
    """Add up a column over the processes of one of `PARTS`. A trial without any reading gets NaN, not 0."""
    on_the_path = _on_the_path(processes)
    return on_the_path[on_the_path["part"] == part].groupby("trial")[column].sum(min_count=1)


def resources_by_part(processes: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell and part, with the CPU time of all its processes and the mean memory of one."""
    by_part = _on_the_path(processes).groupby(["trial", "part"], observed=True)
    used = by_part.agg(
        processes=("cpu_ms", "size"), cpu_ms=("cpu_ms", "sum"), peak_memory_kb=("peak_memory_kb", "mean")
    )
    used = used.reset_index().merge(trials, on="trial")
    used["cpu_ms_per_request"] = used["cpu_ms"] / used["attempted"]
    used["cpu_percent"] = 100 * used["cpu_ms"] / used["window_ms"]
    used["peak_memory_mb"] = used["peak_memory_kb"] * 1024 / 1e6

    keys = [*CELL, "part"]
    rows = []
    for labels, part in used.groupby(keys, observed=True):
        row = dict(zip(keys, labels, strict=True))
        row["processes"] = part["processes"].max()
        for metric in _METRICS:
            row |= mean_of(part, metric).columns(metric)
        rows.append(row | scope_of(part))

    columns = [*keys, "processes"]
    for metric in _METRICS:
        columns.extend(Estimate().columns(metric))
    return in_order(pd.DataFrame(rows, columns=[*columns, "interval_scope"]), keys)


def _on_the_path(processes: pd.DataFrame) -> pd.DataFrame:
    """Keep the processes that requests to the NRF pass through, each with one of `PARTS` as its `part`."""
    function = processes["function"].astype(str)
    part = processes["part"].astype(str)
    part = part.mask(part == "core", function)  # Each of the core's programs is a part of its own.
    is_another_callees_sidecar = (part == "server_sidecar") & (function != "nrf")
    return processes.assign(part=part)[part.isin(PARTS) & ~is_another_callees_sidecar]
