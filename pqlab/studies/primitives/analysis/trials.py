"""Reducing the primitives' raw rows to a row a trial, and those to a row a cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.estimates import mean_of, signed_mean_of
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.spread import flag_outliers
from pqlab.analysis.summary import Interval, design_columns
from pqlab.studies.primitives.analysis.screening import screen

OPERATION = ["algorithm", "operation"]
CELL = ["host", *OPERATION]
TIME_METRICS = ("mean_us", "median_us", "p95_us", "sd_us", "screened_mean_us")
FEWEST_SAMPLES = 10

_ENOUGH_SAMPLES = 50  # Over all of a cell's trials, however few each of them has.


def describe_samples(timings: pd.DataFrame) -> pd.DataFrame:
    """Reduce the timed calls to a row for each trial, host and operation."""
    keys = [*CELL, "replicate", "repetition", "trial"]
    rows = []
    for key_values, durations_ns in timings.groupby(keys, observed=True, sort=False)["duration_ns"]:
        times_us = durations_ns.to_numpy() / 1e3
        median_us, p95_us = np.percentile(times_us, [50, 95])
        screened_us = screen(times_us)
        statistics = {
            "samples": len(times_us),
            "mean_us": times_us.mean(),
            "median_us": median_us,
            "p95_us": p95_us,
            "sd_us": times_us.std(ddof=1) if len(times_us) > 1 else np.nan,
            "screened_mean_us": screened_us.mean(),
            "outliers": int(flag_outliers(times_us).sum()),
            "screened_out": len(times_us) - len(screened_us),
        }
        rows.append(dict(zip(keys, key_values, strict=True)) | statistics)
    return pd.DataFrame(rows, columns=[*keys, "samples", *TIME_METRICS, "outliers", "screened_out"])


def over_trials(
    trials: pd.DataFrame,
    keys: Sequence[str],
    metrics: Sequence[str],
    interval: Interval = mean_of,
    totals: Sequence[str] = (),
) -> pd.DataFrame:
    """Reduce trials to a row a cell. Each trial counts once, however many samples it took.

    Args:
        trials: A row for each trial.
        keys: The columns that tell cells apart.
        metrics: The columns to average, each with its interval.
        interval: The way to find a mean and its interval.
        totals: The columns to add up.
    """
    rows = []
    for key_values, of_cell in trials.groupby(list(keys), observed=True, sort=False):
        row: dict[str, Any] = dict(zip(keys, key_values, strict=True))
        for metric in metrics:
            row |= interval(of_cell, metric).columns(metric)
        row["trials"] = len(of_cell)
        for name in totals:
            row[name] = of_cell[name].sum(min_count=1)
        rows.append(row | design_columns(of_cell))

    columns = list(keys)  # Named here, so that a frame without rows has them too.
    for metric in metrics:
        columns += Estimate().columns(metric)
    return pd.DataFrame(rows, columns=[*columns, "trials", *totals, *design_columns(trials)])


def add_rates(loops: pd.DataFrame, against: str) -> pd.DataFrame:
    """Add each loop's throughput, and its ratio to that of the trial's loop with the lowest `against`."""
    loops = loops.assign(operations_per_s=1e9 * loops["operations"] / loops["elapsed_ns"])
    loops = loops.sort_values(against)
    baseline = loops.groupby([*CELL, "trial"], observed=True)["operations_per_s"].transform("first")
    return loops.assign(relative_throughput=loops["operations_per_s"] / baseline)


def scaling(loops: pd.DataFrame, against: str, interval: Interval = mean_of) -> pd.DataFrame:
    """Find each cell's throughput at each value of `against`, which is `threads` or `batch_size`."""
    loops = add_rates(loops, against)
    keys = [*CELL, against]
    rates = over_trials(loops, keys, ["operations_per_s"], interval)
    ratios = over_trials(loops, keys, ["relative_throughput"], _geometric_t_interval)
    return rates.merge(ratios[[*keys, *Estimate().columns("relative_throughput")]], on=keys)


def add_energy(loops: pd.DataFrame, host_trials: pd.DataFrame) -> pd.DataFrame:
    """Add each loop's energy per operation: the window's mean power × the loop's time ÷ its operations."""
    readings = host_trials[["trial", "host", "mean_power_mw", "idle_power_mw", "power_note", "throttled"]]
    trials = loops.astype({"host": str}).merge(readings, on=["trial", "host"])
    operation_ms = trials["elapsed_ns"] / trials["operations"] / 1e6
    return trials.assign(
        energy_uj_per_op=trials["mean_power_mw"] * operation_ms,
        energy_above_idle_uj_per_op=(trials["mean_power_mw"] - trials["idle_power_mw"]) * operation_ms,
    )


def time_cap_warnings(summary: pd.DataFrame, profile: str) -> list[str]:
    """Warn of timings that the time cap left with too few samples."""
    has_few_samples = summary["samples"] < (FEWEST_SAMPLES * summary["trials"]).clip(upper=_ENOUGH_SAMPLES)
    count = int((has_few_samples & (summary["capped_trials"] > 0)).sum())
    if not count:
        return []
    remedy = "Raise `time_cap_s`" if profile == "full" else "Raise `time_cap_s`, or use the profile `full`"
    return [
        f"{count} of {len(summary)} timings reached the time cap with fewer than {FEWEST_SAMPLES} samples "
        f"a trial. {remedy}."
    ]


def _geometric_t_interval(trials: pd.DataFrame, metric: str) -> Estimate:
    return signed_mean_of(trials.assign(log_ratio=np.log(trials[metric])), "log_ratio").map(np.exp)
