"""What a registration costs: its requests, each process's CPU time and memory, and the bytes beside Pantani's."""

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.analysis.intervals import Estimate
from pqlab.studies.registration.analysis.cells import CELL, SUITE, TRIAL, VARIANT, groups, in_order, lost_a_ue

COUNTED = ["requests_per_registration", "connections_per_registration", "sbi_bytes_per_registration"]

_MB_PER_KB = 1024 / 1e6
"""The kernel's kB has 1,024 bytes, and an MB has a million."""


def by_process(processes: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell and process. A trial's `nr-ue` share a row, with the memory of the largest."""
    process = ["part", "function"]
    by_trial = processes.groupby([*TRIAL, *process], observed=True)
    used = by_trial["cpu_ms"].sum(skipna=False).reset_index()
    used["peak_memory_mb"] = by_trial["peak_memory_kb"].max().to_numpy(float) * _MB_PER_KB
    used["cpu_ms_per_registration"] = used["cpu_ms"] / used["trial"].map(_registrations_by_trial(trials))

    rows = []
    for labels, group in groups(used, [*CELL, *process]):
        cpu_ms = mean_of(group, "cpu_ms_per_registration").columns("cpu_ms_per_registration")
        rows.append(labels | cpu_ms | {"peak_memory_mb": group["peak_memory_mb"].max()} | scope_of(group))
    estimates = Estimate().columns("cpu_ms_per_registration")
    return pd.DataFrame(rows, columns=[*CELL, *process, *estimates, "peak_memory_mb", "interval_scope"])


def by_operation(requests: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each kind of SBI request, in each cell in which no UE failed."""
    kind = ["caller", "callee", "operation"]
    registrations = _registrations_by_trial(trials).dropna()
    of_whole_trials = requests[requests["trial"].isin(registrations.index)]
    by_trial = of_whole_trials.groupby([*TRIAL, *kind], observed=True)["latency_ms"]
    sent = by_trial.agg(requests="size", latency_ms="mean").reset_index()
    cells_registrations = trials.assign(whole=trials["trial"].map(registrations)).groupby(CELL)["whole"].sum()

    rows = []
    for labels, group in groups(sent, [*CELL, *kind]):
        cell = tuple(labels[name] for name in CELL)
        count = {"per_registration": group["requests"].sum() / cells_registrations[cell]}
        rows.append(labels | count | mean_of(group, "latency_ms").columns("latency_ms") | scope_of(group))
    estimates = Estimate().columns("latency_ms")
    return pd.DataFrame(rows, columns=[*CELL, *kind, "per_registration", *estimates, "interval_scope"])


def beside_published(summary: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Set each deployment's counts beside the published ones for the same suite and kind of connection.

    Ours are those of the smallest burst and the shortest delay, since the captures have one UE on a loopback.
    """
    simplest = summary[summary["burst"] == summary["burst"].min()]
    simplest = simplest[simplest["delay_ms"] == simplest["delay_ms"].min()]
    ours = simplest.drop_duplicates([*VARIANT, "connection"])[[*CELL, *COUNTED]]
    keys = [*SUITE, "connection"]
    theirs = published[[*keys, *COUNTED]].rename(columns={name: f"published_{name}" for name in COUNTED})
    both = ours.merge(theirs, on=keys, how="left")
    both["bytes_ratio"] = both["sbi_bytes_per_registration"] / both["published_sbi_bytes_per_registration"]
    return in_order(both, CELL)


def _registrations_by_trial(trials: pd.DataFrame) -> pd.Series:
    """Count each trial's UEs. The count is missing in a cell in which any failed.

    The totals include the failed UEs' work, so they cannot be divided among the others.
    """
    return trials["completed"].mask(lost_a_ue(trials)).set_axis(trials["trial"])
