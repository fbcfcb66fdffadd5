"""Reducing each trial to one row, and each cell's trials to their means."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pqlab.analysis.estimates import mean_of
from pqlab.analysis.summary import design_columns
from pqlab.studies.registration.analysis.cells import CELL, TRIAL, blank_failing_cells, groups, in_order

_SUMMED = ("attempted", "completed", "barred", "listen_overflows", "udp_drops", "plain_sbi_bytes")
_TIMES = ("latency_ms", "registration_ms", "session_ms", "slowest_ms", "n2_transit_ms")
_COSTS = (
    "registrations_per_s",
    "requests_per_registration",
    "connections_per_registration",
    "handshakes_per_registration",
    "sbi_bytes_per_registration",
    "function_cpu_ms_per_registration",
    "sidecar_cpu_ms_per_registration",
)
METRICS = (*_TIMES, *_COSTS)
"""The columns of `trials` whose means are in `summary`."""


@dataclass(frozen=True, kw_only=True)
class RawTables:
    """A run's raw tables, each with the rows of all its trials."""

    registrations: pd.DataFrame
    requests: pd.DataFrame
    traffic: pd.DataFrame
    n2_messages: pd.DataFrame
    processes: pd.DataFrame
    pods: pd.DataFrame


def trial_rows(raw: RawTables) -> pd.DataFrame:
    """Make a row for each trial.

    The times are means over the UEs that opened their session. What a registration costs, and how many the core
    completes in a second, is missing for a trial in which a UE failed, since the totals include that UE's work.
    """
    completed = raw.registrations["outcome"] == "ok"
    # A UE that registered and then got no session would otherwise count in one of the two means only.
    attempts = raw.registrations.assign(registration_ms=raw.registrations["registration_ms"].where(completed))
    by_trial = attempts.groupby(TRIAL, observed=True)
    trials = by_trial.agg(
        attempted=("outcome", "size"),
        completed=("latency_ms", "count"),
        latency_ms=("latency_ms", "mean"),
        registration_ms=("registration_ms", "mean"),
        session_ms=("session_ms", "mean"),
        slowest_ms=("latency_ms", "max"),
        barred=("was_barred", "sum"),
    )
    trials = trials.reset_index().set_index("trial", drop=False)
    registrations = trials["completed"].where(trials["completed"] == trials["attempted"])

    in_bursts = registrations.where(trials["burst"] > 1)
    trials["registrations_per_s"] = in_bursts / _busy_s(attempts[completed])
    trials["n2_transit_ms"] = raw.n2_messages.groupby("trial")["transit_ms"].median()
    for name, totals in _totals(raw, trials.index).items():
        trials[f"{name}_per_registration"] = totals / registrations
    trials["plain_sbi_bytes"] = _sum_by_trial(raw.traffic[raw.traffic["interface"] == "sbi"], "plain_bytes")
    trials["listen_overflows"] = _sum_by_trial(raw.pods, "listen_overflows")
    trials["udp_drops"] = _sum_by_trial(raw.pods, "udp_drops")
    return in_order(trials.reset_index(drop=True), TRIAL)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell, with the means of its trials and their intervals.

    A cell in which a UE failed has the other UEs' times, and no costs and no rate.
    """
    rows = []
    for labels, cell in groups(blank_failing_cells(trials, _COSTS), CELL):
        row = labels | {"trials": len(cell)}
        for count in _SUMMED:
            row[count] = cell[count].sum(skipna=False)
        for metric in METRICS:
            row |= mean_of(cell, metric).columns(metric)
        rows.append(row | design_columns(cell))
    return pd.DataFrame(rows)


def covered_ms(starts_ms: pd.Series, lengths_ms: pd.Series) -> float:
    """Measure the time during which at least one of some attempts was under way."""
    order = np.argsort(starts_ms.to_numpy())
    starts = starts_ms.to_numpy(float)[order]
    ends = starts + lengths_ms.to_numpy(float)[order]
    latest_ends = np.maximum.accumulate(ends)
    idle_ms = np.clip(starts[1:] - latest_ends[:-1], 0, None).sum()
    return float(latest_ends[-1] - starts[0] - idle_ms)


def _busy_s(completed: pd.DataFrame) -> pd.Series:
    """By trial, the time during which a UE was waiting. UERANSIM now and then starts one UE seconds late."""
    busy_s: dict[int, float] = {}
    for (trial, _wave), wave in completed.groupby(["trial", "wave"]):
        busy_s[trial] = busy_s.get(trial, 0) + covered_ms(wave["start_ms"], wave["latency_ms"]) / 1e3
    return pd.Series(busy_s, dtype=float)


def _totals(raw: RawTables, trials: pd.Index) -> dict[str, pd.Series]:
    """By trial, what all its timed waves have cost."""
    sbi = raw.traffic[(raw.traffic["interface"] == "sbi") & (raw.traffic["wave"] > 0)]
    functions = raw.processes[raw.processes["part"] == "function"]
    sidecars = raw.processes[raw.processes["part"].isin(["sidecar", "n2_sidecar"])]
    return {
        "requests": raw.requests.groupby("trial").size().reindex(trials),
        "connections": _sum_by_trial(sbi, "connections"),
        "handshakes": _sum_by_trial(sbi, "handshakes"),
        "sbi_bytes": _sum_by_trial(sbi, "payload_bytes"),
        "function_cpu_ms": _sum_by_trial(functions, "cpu_ms"),
        "sidecar_cpu_ms": _sum_by_trial(sidecars, "cpu_ms"),
    }


def _sum_by_trial(rows: pd.DataFrame, column: str) -> pd.Series:
    """Add up a column. The sum is missing if any of its parts is."""
    return rows[column].astype(float).groupby(rows["trial"]).sum(skipna=False)
