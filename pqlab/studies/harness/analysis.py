"""Whether a harness gives the shape of Hoque's tables: latency in proportion to the clients, at low CPU use."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from pqlab.analysis.intervals import Estimate, around, t_interval

LOADED_CLIENTS = 4
"""The published latencies are proportional from here on."""
PROPORTIONAL_EXPONENTS = (0.75, 1.25)
LOW_CPU_PERCENT = 10

YES, NO, UNCLEAR = "yes", "no", "unclear"


def growth_exponent(trials: pd.DataFrame) -> Estimate:
    """The slope of log latency against log clients, by least squares over trials: 1 is proportional, and 0 flat."""
    loaded = trials[trials["concurrency"] >= LOADED_CLIENTS].dropna(subset="latency_ms")
    if loaded["concurrency"].nunique() < 2:
        return Estimate()
    fit = stats.linregress(np.log(loaded["concurrency"]), np.log(loaded["latency_ms"]))
    return around(fit.slope, fit.stderr, len(loaded) - 2) if len(loaded) > 2 else Estimate(float(fit.slope))


def shape(trials: pd.DataFrame, *, exact: bool = False) -> dict[str, float | str]:
    """Of one harness and one suite. `exact` figures have no intervals."""
    exponent = growth_exponent(trials)
    fewest, most = (
        trials[trials["concurrency"] == level] for level in trials["concurrency"].agg(["min", "max"])
    )
    estimates = {
        "fewest_clients_latency_ms": t_interval(fewest["latency_ms"]),
        "most_clients_latency_ms": t_interval(most["latency_ms"]),
        "exponent": Estimate(exponent.value) if exact else exponent,
        **{it: t_interval(most.get(it, [])) for it in ("server_own_cpu_percent", "client_own_cpu_percent")},
    }
    proportional = _lies_within(estimates["exponent"], *PROPORTIONAL_EXPONENTS, exact=exact)
    idle = _lies_within(estimates["server_own_cpu_percent"], -math.inf, LOW_CPU_PERCENT, exact=exact)
    both = NO if NO in (proportional, idle) else YES if proportional == idle == YES else UNCLEAR
    columns = {key: value for name, it in estimates.items() for key, value in it.columns(name).items()}
    return {**columns, "proportional": proportional, "low_cpu": idle, "published_shape": both}


def published_shape(cells: pd.DataFrame) -> dict[str, float | str]:
    """The published CPU use is the whole machine's, which is at least the server's own."""
    return shape(cells.assign(server_own_cpu_percent=cells["server_cpu_percent"]), exact=True)


def _lies_within(estimate: Estimate, low: float, high: float, *, exact: bool) -> str:
    """The whole interval has to be inside, or outside."""
    lowest, highest = (estimate.value, estimate.value) if exact else (estimate.low, estimate.high)
    if low <= lowest and highest <= high:
        return YES
    return NO if highest < low or lowest > high else UNCLEAR
