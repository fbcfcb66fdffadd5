"""Whether a harness gives the shape of Hoque's tables: latency in proportion to the clients, at low CPU use."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from pqlab.analysis.estimates import Sample, count_replicates, mean_of, signed_mean
from pqlab.analysis.intervals import Estimate, around
from pqlab.analysis.summary import design_columns
from pqlab.tls.analysis.summary import CELL

HARNESS_CELL = ["harness", *CELL]

LOADED_CLIENTS = 4
"""The published latencies are proportional from this many clients on."""
LOWEST_PROPORTIONAL_EXPONENT = 0.75
HIGHEST_PROPORTIONAL_EXPONENT = 1.25
LOW_CPU_PERCENT = 10

YES = "yes"
NO = "no"
UNCLEAR = "unclear"

_METRICS = ("latency_ms", "handshakes_per_s", "server_own_cpu_percent", "client_own_cpu_percent")


def own_cpu_percent(cpu_ms_per_handshake: float, handshakes_per_s: float, cores: float) -> float:
    """Find the share of its machine that one side's own processes used.

    Args:
        cpu_ms_per_handshake: That side's CPU time for one handshake, in milliseconds.
        handshakes_per_s: The completed handshakes a second.
        cores: That side's usable cores.
    """
    cpu_ms_per_s = cpu_ms_per_handshake * handshakes_per_s
    percent_of_one_core = cpu_ms_per_s / 10  # 1,000 ms a second is 100%.
    return percent_of_one_core / cores


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell, with the mean and the interval of its latency, its rate and its CPU use.

    Args:
        trials: A row for each trial, in the order that the cells are to have.
    """
    rows = []
    for cell, of_cell in trials.groupby(HARNESS_CELL, sort=False):
        row: dict[str, Any] = dict(zip(HARNESS_CELL, cell, strict=True))
        row["trials"] = len(of_cell)
        row["attempted"] = int(of_cell["attempted"].sum())
        row["completed"] = int(of_cell["completed"].sum())
        row["delayed_ack_trials"] = int(of_cell["delayed_ack"].sum())
        for metric in _METRICS:
            row |= mean_of(of_cell, metric).columns(metric)
        rows.append(row | design_columns(of_cell))
    return pd.DataFrame(rows)


def growth_exponent(trials: pd.DataFrame) -> Estimate:
    """Fit the slope of log latency against log clients. It is 1 if latency is proportional, and 0 if it is flat.

    With several replicates, each gets a fit of its own, and the estimate is the mean of their slopes.

    Args:
        trials: The trials of one harness and one suite. Those with fewer than `LOADED_CLIENTS` are left out.
    """
    loaded = trials[trials["concurrency"] >= LOADED_CLIENTS].dropna(subset="latency_ms")
    if count_replicates(trials) == 1:
        return _fit_exponent(loaded)
    slopes = [_fit_exponent(of_replicate).value for _, of_replicate in loaded.groupby("replicate")]
    return signed_mean(Sample.of(slopes))


def _fit_exponent(loaded: pd.DataFrame) -> Estimate:
    if loaded["concurrency"].nunique() < 2:
        return Estimate()
    fit = stats.linregress(np.log(loaded["concurrency"]), np.log(loaded["latency_ms"]))
    degrees_of_freedom = len(loaded) - 2
    if degrees_of_freedom == 0:
        return Estimate(float(fit.slope))
    return around(fit.slope, fit.stderr, degrees_of_freedom)


def shape(trials: pd.DataFrame, levels: Collection[int], *, exact: bool = False) -> dict[str, float | str]:
    """Judge whether one harness has the published shape, and give the figures that decide it.

    Args:
        trials: The trials of one harness and one suite.
        levels: The run's numbers of clients. Figures are given at the smallest and at the largest, and are
            missing if this harness has no trial there.
        exact: Whether the rows are published figures, which have no intervals.
    """
    exponent = growth_exponent(trials)
    if exact:
        exponent = Estimate(exponent.value)
    server_cpu = _mean_at(trials, max(levels), "server_own_cpu_percent")
    client_cpu = _mean_at(trials, max(levels), "client_own_cpu_percent")

    proportional = _lies_within(
        exponent, LOWEST_PROPORTIONAL_EXPONENT, HIGHEST_PROPORTIONAL_EXPONENT, exact=exact
    )
    low_cpu = _lies_within(server_cpu, -math.inf, LOW_CPU_PERCENT, exact=exact)
    return {
        **_mean_at(trials, min(levels), "latency_ms").columns("fewest_clients_latency_ms"),
        **_mean_at(trials, max(levels), "latency_ms").columns("most_clients_latency_ms"),
        **exponent.columns("exponent"),
        **server_cpu.columns("server_own_cpu_percent"),
        **client_cpu.columns("client_own_cpu_percent"),
        "proportional": proportional,
        "low_cpu": low_cpu,
        "published_shape": _both(proportional, low_cpu),
    }


def published_shape(cells: pd.DataFrame) -> dict[str, float | str]:
    """Judge a paper's figures as `shape` judges a harness.

    Args:
        cells: The paper's cells of one suite. Their CPU use is the whole machine's, which is at least the
            server's own.
    """
    cells = cells.assign(server_own_cpu_percent=cells["server_cpu_percent"])
    return shape(cells, cells["concurrency"], exact=True)


def _mean_at(trials: pd.DataFrame, clients: int, metric: str) -> Estimate:
    """Estimate a metric at one load. Other loads' rows stay, empty, so that every replicate is still counted."""
    if metric not in trials:  # A paper gives no CPU use of its clients.
        return Estimate()
    at_load = trials[metric].where(trials["concurrency"] == clients)
    return mean_of(trials.assign(**{metric: at_load}), metric)


def _lies_within(estimate: Estimate, low: float, high: float, *, exact: bool) -> str:
    """Say yes if the whole interval is between `low` and `high`, and no if all of it is outside."""
    if exact:
        estimate = Estimate(estimate.value, estimate.value, estimate.value)
    if low <= estimate.low and estimate.high <= high:
        return YES
    if estimate.high < low or estimate.low > high:
        return NO
    return UNCLEAR


def _both(first: str, second: str) -> str:
    """Combine two verdicts with "and"."""
    if NO in (first, second):
        return NO
    if UNCLEAR in (first, second):
        return UNCLEAR
    return YES
