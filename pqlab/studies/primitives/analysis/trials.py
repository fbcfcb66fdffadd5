"""Reducing the primitives' raw rows to a row a trial, and those to a row a cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.estimates import Sample, mean_of, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.precision import FEWEST_REPETITIONS, NOISY_MARGIN
from pqlab.analysis.spread import flag_outliers
from pqlab.analysis.summary import Interval

OPERATION = ["algorithm", "operation"]
CELL = ["host", *OPERATION]
TIME_METRICS = ("mean_us", "median_us", "p95_us", "sd_us")
FEWEST_SAMPLES = 10


def describe_samples(timings: pd.DataFrame) -> pd.DataFrame:
    """Reduce the timed calls to a row for each trial, host and operation."""
    keys = [*CELL, "repetition", "trial"]
    rows = []
    for key_values, durations_ns in timings.groupby(keys, observed=True, sort=False)["duration_ns"]:
        times_us = durations_ns.to_numpy() / 1e3
        median_us, p95_us = np.percentile(times_us, [50, 95])
        statistics = {
            "samples": len(times_us),
            "mean_us": times_us.mean(),
            "median_us": median_us,
            "p95_us": p95_us,
            "sd_us": times_us.std(ddof=1) if len(times_us) > 1 else np.nan,
            "outliers": int(flag_outliers(times_us).sum()),
        }
        rows.append(dict(zip(keys, key_values, strict=True)) | statistics)
    return pd.DataFrame(rows, columns=[*keys, "samples", *TIME_METRICS, "outliers"])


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
        rows.append(row)

    columns = list(keys)  # Named here, so that a frame without rows has them too.
    for metric in metrics:
        columns += Estimate().columns(metric)
    return pd.DataFrame(rows, columns=[*columns, "trials", *totals])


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
    return rates.merge(ratios.drop(columns="trials"), on=keys)


def add_energy(loops: pd.DataFrame, host_trials: pd.DataFrame) -> pd.DataFrame:
    """Add each loop's energy per operation: the window's mean power × the loop's time ÷ its operations."""
    readings = host_trials[["trial", "host", "mean_power_mw", "idle_power_mw", "power_note", "throttled"]]
    trials = loops.astype({"host": str}).merge(readings, on=["trial", "host"])
    operation_ms = trials["elapsed_ns"] / trials["operations"] / 1e6
    return trials.assign(
        energy_uj_per_op=trials["mean_power_mw"] * operation_ms,
        energy_above_idle_uj_per_op=(trials["mean_power_mw"] - trials["idle_power_mw"]) * operation_ms,
    )


def precision_warnings(summary: pd.DataFrame) -> list[str]:
    """Warn of timings that have too few trials, too few samples, or too wide an interval."""
    has_few_trials = summary["trials"] < FEWEST_REPETITIONS
    has_few_samples = summary["samples"] < FEWEST_SAMPLES * summary["trials"]
    is_sparse = has_few_samples & (summary["capped_trials"] > 0)
    margins = summary["mean_us_ci_high"] / summary["mean_us"] - 1
    is_noisy = (margins > NOISY_MARGIN) & ~has_few_trials

    total = len(summary)
    warnings = []
    if has_few_trials.any():
        warnings.append(
            f"{has_few_trials.sum()} of {total} timings have fewer than {FEWEST_REPETITIONS} trials, too few for "
            f"a useful interval. Measure with repetitions={FEWEST_REPETITIONS} or more."
        )
    if is_sparse.any():
        warnings.append(
            f"{is_sparse.sum()} of {total} timings reached the time cap with fewer than {FEWEST_SAMPLES} samples "
            "a trial. Raise `time_cap_s`, or use the profile `full`."
        )
    if is_noisy.any():
        warnings.append(
            f"{is_noisy.sum()} of {total} timings are noisy: their interval is wider than ±{NOISY_MARGIN:.0%}. "
            "Stop other programs on the hosts, or raise `repetitions` and `time_cap_s`."
        )
    return warnings


def _geometric_t_interval(trials: pd.DataFrame, metric: str) -> Estimate:
    log_ratios = Sample.of(np.log(trials[metric]), trials.get("replicate"))
    return signed_mean(log_ratios).map(np.exp)
