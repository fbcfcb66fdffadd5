"""95% intervals. Every value passed in is one trial's: handshakes in a trial are not independent."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

CONFIDENCE = 0.95
FEWEST_FOR_BOOTSTRAP = 20
"""With three trials a bootstrap's "95%" interval covers the truth about 75% of the time."""

_RESAMPLES = 4999


class Estimate(NamedTuple):
    """What cannot be known, such as the interval of a single trial, is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_ci_low": self.low, f"{name}_ci_high": self.high}

    def map(self, increasing: Callable[[float], Any]) -> "Estimate":
        return Estimate(*(float(increasing(end)) for end in self))


@cache
def t_critical(degrees_of_freedom: float, comparisons: int = 1) -> float:
    return float(stats.t.isf((1 - CONFIDENCE) / 2 / comparisons, degrees_of_freedom))


def around(value: float, standard_error: float, degrees_of_freedom: float) -> Estimate:
    margin = t_critical(degrees_of_freedom) * standard_error
    return Estimate(float(value), float(value - margin), float(value + margin))


def present(values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values, dtype=float)
    return array[np.isfinite(array)]


def t_interval(values: ArrayLike) -> Estimate:
    trials = present(values)
    if len(trials) < 2:
        return Estimate(*map(float, trials))
    return around(trials.mean(), trials.std(ddof=1) / math.sqrt(len(trials)), len(trials) - 1)


def bootstrap_interval(values: ArrayLike, seed: int = 0) -> Estimate:
    """The BCa interval of the mean; with too few trials for that, the t interval."""
    trials = present(values)
    if len(trials) < FEWEST_FOR_BOOTSTRAP or np.ptp(trials) == 0:
        return t_interval(trials)
    result = stats.bootstrap(
        (trials,), np.mean, n_resamples=_RESAMPLES, confidence_level=CONFIDENCE, rng=seed
    )
    return Estimate(float(trials.mean()), *map(float, result.confidence_interval))


def clustered_proportion(successes: ArrayLike, totals: ArrayLike) -> Estimate:
    """Korn and Graubard (Survey Methodology 24, 1998): Clopper–Pearson on the effective sample size.

    Failures come in bursts, so the trials' disagreement decides how many attempts count.
    """
    hits, counts = np.asarray(successes, dtype=float), np.asarray(totals, dtype=float)
    trials, total = len(counts), counts.sum()
    if total == 0:
        return Estimate()
    share = float(hits.sum() / total)
    if trials < 2:
        return Estimate(share)
    variance = trials / (trials - 1) * ((hits - share * counts) ** 2).sum() / total**2
    effective = min(share * (1 - share) / variance, total) if variance > 0 else total
    effective *= (t_critical(total - 1) / t_critical(trials - 1)) ** 2
    good, bad, tail = share * effective, (1 - share) * effective, (1 - CONFIDENCE) / 2
    low = stats.beta.ppf(tail, good, bad + 1) if good else 0
    high = stats.beta.isf(tail, good + 1, bad) if bad else 1
    return Estimate(share, float(low), float(high))


def clustered_quantile(trials: Sequence[ArrayLike], level: float) -> Estimate:
    """A quantile of all the trials' values together, with Woodruff's interval (JASA 47, 1952).

    That is the clustered interval of the share of values up to the quantile, read back off their distribution.
    An attempt that never completed counts as infinite, and so does a quantile that lies among such.
    """
    groups = [np.asarray(values, dtype=float) for values in trials]
    pooled = np.concatenate(groups)

    def at(share: float) -> float:
        return float(np.quantile(pooled, share, method="inverted_cdf"))

    if len(groups) < 2:
        return Estimate(at(level))
    # Ties are broken evenly, since with many timeouts the share up to an infinite quantile would be 1.
    below, tied = (
        np.array([test(group, at(level)).sum() for group in groups]) for test in (np.less, np.equal)
    )
    hits = below + tied * (level * len(pooled) - below.sum()) / tied.sum()
    share = clustered_proportion(hits, list(map(len, groups)))
    # Past the largest value seen, the data sets no limit.
    return Estimate(
        at(level), at(share.low), math.inf if share.high > 1 - 0.5 / len(pooled) else at(share.high)
    )


def paired_ratio(numerators: ArrayLike, denominators: ArrayLike) -> tuple[Estimate, float]:
    """The geometric mean of the blocks' ratios, and the p value of a paired t test on the logarithms."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = present(
            np.log(np.asarray(numerators, dtype=float)) - np.log(np.asarray(denominators, dtype=float))
        )
    testable = len(logs) > 1 and np.ptp(logs) > 1e-12
    return t_interval(logs).map(np.exp), float(stats.ttest_1samp(logs, 0).pvalue) if testable else math.nan


def unpaired_ratio(numerators: ArrayLike, denominators: ArrayLike, *, exact: tuple[bool, bool]) -> Estimate:
    """The ratio of two means: Welch's interval on its logarithm, by the delta method.

    An `exact` side is a published figure. It has no samples, and adds nothing to the interval.
    """
    sides = [present(numerators), present(denominators)]
    if not all(len(side) for side in sides) or sides[1].mean() <= 0:
        return Estimate()
    ratio = float(sides[0].mean() / sides[1].mean())
    sampled = [side for side, is_exact in zip(sides, exact, strict=True) if not is_exact]
    if ratio <= 0 or not sampled or min(map(len, sampled)) < 2:
        return Estimate(ratio)
    variances = np.array([side.var(ddof=1) / len(side) / side.mean() ** 2 for side in sampled])
    if variances.sum() == 0:
        return Estimate(ratio, ratio, ratio)
    freedom = _welch_freedom(variances, sampled)
    return around(math.log(ratio), math.sqrt(variances.sum()), freedom).map(np.exp)._replace(value=ratio)


def unpaired_difference(minuends: ArrayLike, subtrahends: ArrayLike) -> Estimate:
    """The difference of two means, with Welch's interval."""
    sides = [present(minuends), present(subtrahends)]
    fewest = min(len(side) for side in sides)
    if fewest == 0:
        return Estimate()
    difference = float(sides[0].mean() - sides[1].mean())
    if fewest < 2:
        return Estimate(difference)
    variances = np.array([side.var(ddof=1) / len(side) for side in sides])
    if variances.sum() == 0:
        return Estimate(difference, difference, difference)
    return around(difference, math.sqrt(variances.sum()), _welch_freedom(variances, sides))


def _welch_freedom(variances_of_means: NDArray[np.float64], samples: Sequence[NDArray[np.float64]]) -> float:
    """The Welch–Satterthwaite degrees of freedom."""
    freedoms = [len(sample) - 1 for sample in samples]
    return float(variances_of_means.sum() ** 2 / (variances_of_means**2 / freedoms).sum())


def jackknife_of_largest(whole: ArrayLike, leaving_one_out: ArrayLike) -> Estimate:
    """The interval of the largest of several smooth statistics (or of just one), from their values with
    each block left out in turn: a row a block.

    Noise lifts the largest estimate, so the lower end holds for all of them at once (Bonferroni).
    The upper end needs no correction, since it fails only if that of the truly largest one does.
    """
    values, partial = np.asarray(whole, dtype=float), np.asarray(leaving_one_out, dtype=float)
    if len(partial) < 2 or not np.isfinite(partial).all():
        return Estimate(float(values.max()))
    freedom = len(partial) - 1
    errors = np.sqrt(freedom * partial.var(axis=0))
    low, high = values - t_critical(freedom, len(values)) * errors, values + t_critical(freedom) * errors
    return Estimate(float(values.max()), float(low.max()), float(high.max()))
