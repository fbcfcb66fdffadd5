"""From the primitives' rows to a row a trial, and from those to a row a cell."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pqlab.analysis.intervals import Estimate, paired_ratio, t_interval, unpaired_ratio
from pqlab.analysis.spread import flag_outliers
from pqlab.analysis.summary import FEWEST_REPETITIONS, NOISY_MARGIN

OPERATION = ["algorithm", "operation"]
CELL = ["host", *OPERATION]
TIME_METRICS = ("mean_us", "median_us", "p95_us", "sd_us")

Interval = Callable[[ArrayLike], Estimate]

FEWEST_SAMPLES = 10


def describe_samples(timings: pd.DataFrame) -> pd.DataFrame:
    """A row for each trial, host and operation."""
    keys, rows = [*CELL, "repetition", "trial"], []
    for place, durations_ns in timings.groupby(keys, observed=True, sort=False)["duration_ns"]:
        values_us = durations_ns.to_numpy() / 1e3
        sd_us = values_us.std(ddof=1) if len(values_us) > 1 else np.nan
        statistics = (values_us.mean(), *np.percentile(values_us, [50, 95]), sd_us)
        rows.append((*place, len(values_us), *statistics, int(flag_outliers(values_us).sum())))
    return pd.DataFrame(rows, columns=[*keys, "samples", *TIME_METRICS, "outliers"])


def over_trials(
    trials: pd.DataFrame,
    keys: Sequence[str],
    metrics: Sequence[str],
    interval: Interval = t_interval,
    totals: Sequence[str] = (),
) -> pd.DataFrame:
    """Each metric is the mean of its trials' values, so a trial counts once however many samples it took."""
    rows = []
    for cell, group in trials.groupby(list(keys), observed=True, sort=False):
        row: dict[str, Any] = dict(zip(keys, cell, strict=True))
        for metric in metrics:
            row |= interval(group[metric]).columns(metric)
        rows.append(row | {"trials": len(group)} | {name: group[name].sum(min_count=1) for name in totals})
    columns = [*keys, *(name for metric in metrics for name in Estimate().columns(metric)), "trials", *totals]
    return pd.DataFrame(rows, columns=columns)


def add_rates(loops: pd.DataFrame, against: str) -> pd.DataFrame:
    """Each loop's throughput, and that over the throughput at the trial's lowest value of `against`."""
    loops = loops.assign(operations_per_s=1e9 * loops["operations"] / loops["elapsed_ns"]).sort_values(
        against
    )
    first = loops.groupby([*CELL, "trial"], observed=True)["operations_per_s"].transform("first")
    return loops.assign(relative_throughput=loops["operations_per_s"] / first)


def scaling(loops: pd.DataFrame, against: str, interval: Interval = t_interval) -> pd.DataFrame:
    loops, keys = add_rates(loops, against), [*CELL, against]
    ratios = over_trials(loops, keys, ["relative_throughput"], lambda it: t_interval(np.log(it)).map(np.exp))
    return over_trials(loops, keys, ["operations_per_s"], interval).merge(
        ratios.drop(columns="trials"), on=keys
    )


def add_energy(loops: pd.DataFrame, host_trials: pd.DataFrame) -> pd.DataFrame:
    """Energy is the window's mean power × the loop's time ÷ its operations."""
    readings = ["trial", "host", "mean_power_mw", "idle_power_mw", "power_note", "throttled"]
    trials = loops.astype({"host": str}).merge(host_trials[readings], on=["trial", "host"])
    each_ms = trials["elapsed_ns"] / trials["operations"] / 1e6
    return trials.assign(
        energy_uj_per_op=trials["mean_power_mw"] * each_ms,
        energy_above_idle_uj_per_op=(trials["mean_power_mw"] - trials["idle_power_mw"]) * each_ms,
    )


def fastest_host(trials: pd.DataFrame) -> str:
    """By the geometric mean over the operations that every host has."""
    if trials.empty:
        return ""
    means = trials.pivot_table("mean_us", OPERATION, "host", observed=True, sort=False).dropna()
    return str(np.log(means).mean().idxmin() if len(means) else trials["host"].iloc[0])


def paired_ratios(
    numerators: pd.DataFrame, denominators: pd.DataFrame, on: Sequence[str], name: str
) -> pd.DataFrame:
    """For each cell of `numerators`, its mean time over that of the trial which matches it `on`, block by block."""
    keys = [*on, "repetition"]
    pairs = numerators.merge(denominators[[*keys, "mean_us"]], on=keys, suffixes=("", "_other"))
    rows = [
        (*cell, *paired_ratio(group["mean_us"], group["mean_us_other"])[0])
        for cell, group in pairs.groupby(CELL, observed=True, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*CELL, *Estimate().columns(name)])


def slowdown(trials: pd.DataFrame) -> pd.DataFrame:
    """Every other host's time over the fastest host's."""
    is_fastest = trials["host"] == (fastest := fastest_host(trials))
    return paired_ratios(trials[~is_fastest], trials[is_fastest], OPERATION, "slowdown").assign(
        against=fastest
    )


def side_by_side(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """A row for each operation that both have, and each pair of their hosts; `ratio` is a ÷ b."""
    labels, rows = ("host", "implementation", "source"), []
    of_b: dict[tuple[str, str], list[pd.DataFrame]] = {}
    for (algorithm, operation, *_), group in b.dropna(subset="mean_us").groupby(
        [*OPERATION, *labels], sort=False
    ):
        of_b.setdefault((algorithm, operation), []).append(group)
    for (algorithm, operation, *_), ours in a.dropna(subset="mean_us").groupby(
        [*OPERATION, *labels], sort=False
    ):
        for theirs in of_b.get((algorithm, operation), ()):
            row = {"algorithm": algorithm, "operation": operation, "metric": "mean_us"}
            for side, trials in (("a", ours), ("b", theirs)):
                row |= t_interval(trials["mean_us"]).columns(side)
                row |= {f"{side}_{label}": trials[label].iloc[0] for label in labels}
            exact = (row["a_source"] == "published", row["b_source"] == "published")
            rows.append(
                row | unpaired_ratio(ours["mean_us"], theirs["mean_us"], exact=exact).columns("ratio")
            )
    return pd.DataFrame(rows, columns=None if rows else [*OPERATION, "metric"])


def precision_warnings(summary: pd.DataFrame) -> list[str]:
    warnings, total = [], len(summary)
    enough = summary["trials"] >= FEWEST_REPETITIONS
    if few := int((~enough).sum()):
        warnings.append(
            f"{few} of {total} timings have fewer than {FEWEST_REPETITIONS} trials, too few for a useful interval. "
            f"Measure with repetitions={FEWEST_REPETITIONS} or more."
        )
    if sparse := int(
        ((summary["samples"] < FEWEST_SAMPLES * summary["trials"]) & (summary["capped_trials"] > 0)).sum()
    ):
        warnings.append(
            f"{sparse} of {total} timings reached the time cap with fewer than {FEWEST_SAMPLES} samples a trial. "
            "Raise `time_cap_s`, or use the profile `full`."
        )
    margins = (summary["mean_us_ci_high"] / summary["mean_us"] - 1)[enough]
    if noisy := int((margins > NOISY_MARGIN).sum()):
        warnings.append(
            f"{noisy} of {total} timings are noisy: their interval is wider than ±{NOISY_MARGIN:.0%}. "
            "Stop other programs on the hosts, or raise `repetitions` and `time_cap_s`."
        )
    return warnings


def extremes(cells: pd.DataFrame, metric: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cells with the largest and the smallest value."""
    ranked = cells.sort_values(metric, kind="stable").to_dict("records")
    return ranked[-1], ranked[0]
