"""95% confidence intervals.

The attempts within one trial are not independent, so these functions take one value or one count for each trial.
With several replicates, `estimates.py` gives them one for each replicate instead.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
"""The chance that the truth lies beyond one given end of an interval."""
FEWEST_FOR_BOOTSTRAP = 20
"""With three trials a bootstrap's "95%" interval covers the truth about 75% of the time."""

_RESAMPLES = 4999


class Estimate(NamedTuple):
    """A value and the ends of its interval. What cannot be known, such as the interval of one trial, is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def columns(self, name: str) -> dict[str, float]:
        """Make a table's columns `NAME`, `NAME_ci_low` and `NAME_ci_high`.

        Args:
            name: The column of the value.
        """
        return {name: self.value, f"{name}_ci_low": self.low, f"{name}_ci_high": self.high}

    def map(self, increasing: Callable[[float], Any]) -> "Estimate":
        """Transform the value and both ends.

        Args:
            increasing: A function that keeps the order of numbers, such as `np.exp`.
        """
        return Estimate(*(float(increasing(number)) for number in self))


@cache
def t_critical(degrees_of_freedom: float) -> float:
    """Find by how many standard errors a t interval reaches to each side.

    Args:
        degrees_of_freedom: Those of the standard error.
    """
    return float(stats.t.isf(TAIL, degrees_of_freedom))


def around(value: float, standard_error: float, degrees_of_freedom: float) -> Estimate:
    """Put a t interval around a value.

    Args:
        value: The estimate.
        standard_error: In the value's unit.
        degrees_of_freedom: Those of the standard error.
    """
    margin = t_critical(degrees_of_freedom) * standard_error
    return Estimate(float(value), float(value - margin), float(value + margin))


def present(values: ArrayLike) -> NDArray[np.float64]:
    """Keep the finite values.

    Args:
        values: Numbers, of which some may be missing or infinite.
    """
    array = np.asarray(values, dtype=float)
    return array[np.isfinite(array)]


def t_interval(values: ArrayLike) -> Estimate:
    """Estimate a mean, with Student's t interval.

    Args:
        values: One for each trial. Missing ones are left out.
    """
    trials = present(values)
    if len(trials) == 0:
        return Estimate()
    if len(trials) == 1:
        return Estimate(float(trials[0]))
    standard_error = trials.std(ddof=1) / math.sqrt(len(trials))
    return around(trials.mean(), standard_error, len(trials) - 1)


def bootstrap_interval(values: ArrayLike, seed: int = 0) -> Estimate:
    """Estimate a mean, with the BCa bootstrap interval. With too few trials for that, it is the t interval.

    Args:
        values: One for each trial. Missing ones are left out.
        seed: Fixes the resampling.
    """
    trials = present(values)
    if len(trials) < FEWEST_FOR_BOOTSTRAP or np.ptp(trials) == 0:
        return t_interval(trials)
    result = stats.bootstrap(
        (trials,), np.mean, n_resamples=_RESAMPLES, confidence_level=CONFIDENCE, rng=seed
    )
    low, high = result.confidence_interval
    return Estimate(float(trials.mean()), float(low), float(high))


def clustered_proportion(successes: ArrayLike, totals: ArrayLike) -> Estimate:
    """Estimate the share of attempts that succeed, with Korn and Graubard's interval.

    That is Clopper and Pearson's interval on an effective sample size (Survey Methodology 24, 1998). Failures
    come in bursts, so the more the trials disagree, the fewer attempts count.

    Args:
        successes: For each trial, how many of its attempts succeeded.
        totals: For each trial, how many attempts it had.
    """
    hits = np.asarray(successes, dtype=float)
    counts = np.asarray(totals, dtype=float)
    trials = len(counts)
    total = counts.sum()
    if total == 0:
        return Estimate()
    share = float(hits.sum() / total)
    if trials < 2:
        return Estimate(share)

    residuals = hits - share * counts
    variance = trials / (trials - 1) * (residuals**2).sum() / total**2
    effective_size = min(share * (1 - share) / variance, total) if variance > 0 else total
    # A variance from few trials is itself uncertain.
    effective_size *= (t_critical(total - 1) / t_critical(trials - 1)) ** 2

    effective_hits = share * effective_size
    effective_misses = (1 - share) * effective_size
    low = stats.beta.ppf(TAIL, effective_hits, effective_misses + 1) if effective_hits else 0
    high = stats.beta.isf(TAIL, effective_hits + 1, effective_misses) if effective_misses else 1
    return Estimate(share, float(low), float(high))


def clustered_quantile(trials: Sequence[ArrayLike], level: float) -> Estimate:
    """Estimate a quantile of all the trials' values together, with Woodruff's interval (JASA 47, 1952).

    The share of values up to the quantile gets a `clustered_proportion` interval, and the quantiles at that
    interval's ends are the ends of this one.

    Args:
        trials: Each trial's values. An attempt that never completed is infinite, and so may the quantile be.
        level: Between 0 and 1, such as 0.95 for the 95th percentile.
    """
    groups = [np.asarray(values, dtype=float) for values in trials]
    pooled = np.concatenate(groups)

    def quantile_at(share: float) -> float:
        return float(np.quantile(pooled, share, method="inverted_cdf"))

    quantile = quantile_at(level)
    if len(groups) < 2:
        return Estimate(quantile)

    # Ties are broken evenly, since with many timeouts the share up to an infinite quantile would be 1.
    below = np.array([(group < quantile).sum() for group in groups])
    tied = np.array([(group == quantile).sum() for group in groups])
    ties_to_count = level * len(pooled) - below.sum()
    hits = below + tied * ties_to_count / tied.sum()
    share = clustered_proportion(hits, [len(group) for group in groups])

    # Past the largest value seen, the data sets no limit.
    is_past_largest = share.high > 1 - 0.5 / len(pooled)
    high = math.inf if is_past_largest else quantile_at(share.high)
    return Estimate(quantile, quantile_at(share.low), high)


def ratio_of_estimates(a: Estimate, b: Estimate) -> Estimate:
    """Divide two independent estimates of which only the intervals are known.

    This is the method of variance estimates recovery on the log scale (Zou and Donner, Statistics in Medicine
    27, 2008). The ratio has no interval unless both estimates have one above zero.
    """
    ratio = a.value / b.value if b.value else math.nan
    if not (a.low > 0 and b.low > 0):
        return Estimate(ratio)
    below = math.hypot(math.log(a.value / a.low), math.log(b.high / b.value))
    above = math.hypot(math.log(a.high / a.value), math.log(b.value / b.low))
    return Estimate(ratio, ratio / math.exp(below), ratio * math.exp(above))


def unpaired_ratio(numerators: ArrayLike, denominators: ArrayLike, *, exact: tuple[bool, bool]) -> Estimate:
    """Estimate the ratio of two means, with Welch's interval on its logarithm by the delta method.

    Args:
        numerators: One value for each trial.
        denominators: One value for each trial of the other side.
        exact: For each side, whether it is a published figure, which adds nothing to the interval.
    """
    above = present(numerators)
    below = present(denominators)
    if len(above) == 0 or len(below) == 0 or below.mean() <= 0:
        return Estimate()
    ratio = float(above.mean() / below.mean())
    sampled = [side for side, is_exact in zip((above, below), exact, strict=True) if not is_exact]
    if ratio <= 0 or not sampled or any(len(side) < 2 for side in sampled):
        return Estimate(ratio)

    variances_of_logs = np.array([_variance_of_mean(side) / side.mean() ** 2 for side in sampled])
    if variances_of_logs.sum() == 0:
        return Estimate(ratio, ratio, ratio)
    freedom = welch_freedom(variances_of_logs, [len(side) for side in sampled])
    interval = around(math.log(ratio), math.sqrt(variances_of_logs.sum()), freedom).map(np.exp)
    return Estimate(ratio, interval.low, interval.high)


def welch_freedom(variances_of_means: NDArray[np.float64], sizes: Sequence[int]) -> float:
    """Find the Welch–Satterthwaite degrees of freedom of a sum of independent means.

    Args:
        variances_of_means: Each mean's squared standard error.
        sizes: How many independent values each mean is of.
    """
    freedoms = np.array(sizes) - 1
    return float(variances_of_means.sum() ** 2 / (variances_of_means**2 / freedoms).sum())


def _variance_of_mean(sample: NDArray[np.float64]) -> np.floating[Any]:
    return sample.var(ddof=1) / len(sample)
