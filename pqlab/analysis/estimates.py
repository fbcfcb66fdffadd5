"""Estimates from a run's trials, whose intervals respect its replicates.

Trials of one replicate share their processes, their keys and the state of the machine at that hour. So with
several replicates the replicate is the unit of an interval, and with one it is the trial. Rows that have no
column `replicate` count as one replicate.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from pqlab.analysis.intervals import (
    CONFIDENCE,
    FEWEST_FOR_BOOTSTRAP,
    Estimate,
    around,
    bootstrap_interval,
    clustered_proportion,
    clustered_quantile,
    welch_freedom,
)

FEWEST_FOR_MEDIAN = 6
"""With five values, even the smallest and the largest enclose the true median only 94% of the time."""
FEWEST_FOR_VERDICT = 5
"""A verdict on timing from fewer replicates than this is provisional."""

WITHIN_ONE_REPLICATE = "within one replicate"
ACROSS_REPLICATES = "across replicates"
OVER_CELLS = "over cells"
"""The scope of an interval that describes how a grid's cells scatter, and not the error of a measurement."""
UNKNOWN_SCOPE = "not stated"

_TRIMMED_SHARE = 0.2
_ROUNDING_ERROR = 1e-12
_SIGNED_METRIC = re.compile(r"(^|_)(above_idle|added|difference|delta|change|offset)(_|$)|_(db|dbm|c)$")


@dataclass(frozen=True)
class Sample:
    """The known values of one quantity, each with the replicate that it belongs to."""

    values: NDArray[np.float64]
    replicates: NDArray[np.int64]

    @classmethod
    def of(cls, values: ArrayLike, replicates: ArrayLike | None = None) -> "Sample":
        """Leave out the values that are missing or infinite."""
        numbers = np.asarray(values, dtype=float)
        labels = np.ones(len(numbers), int) if replicates is None else np.asarray(replicates, dtype=int)
        is_known = np.isfinite(numbers)
        return cls(numbers[is_known], labels[is_known])

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, metric: str) -> "Sample":
        """Take a column of a table that has a row for each trial."""
        return cls.of(rows[metric].to_numpy(float), rows.get("replicate"))

    @classmethod
    def of_log_ratios(
        cls, numerators: ArrayLike, denominators: ArrayLike, replicates: ArrayLike | None = None
    ) -> "Sample":
        """Take the logarithm of each pair's ratio. A pair with a missing value or a zero is left out."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_numerators = np.log(np.asarray(numerators, dtype=float))
            log_denominators = np.log(np.asarray(denominators, dtype=float))
            return cls.of(log_numerators - log_denominators, replicates)

    @cached_property
    def replicate_count(self) -> int:
        return len(np.unique(self.replicates))

    @property
    def unit_count(self) -> int:
        """How many independent observations there are: replicates, or the trials of a single one."""
        return self.replicate_count if self.replicate_count > 1 else len(self.values)

    def by_replicate(self) -> list[NDArray[np.float64]]:
        return [self.values[self.replicates == replicate] for replicate in np.unique(self.replicates)]

    def standard_error(self) -> float:
        """The standard error of the mean of all the values. It is NaN for fewer than two."""
        if len(self.values) < 2:
            return math.nan
        if self.replicate_count == 1:
            return float(self.values.std(ddof=1) / math.sqrt(len(self.values)))
        # The jackknife allows for replicates of unequal size. For equal ones it is the error of their means.
        means_without_one = [
            self.values[self.replicates != left].mean() for left in np.unique(self.replicates)
        ]
        return math.sqrt((self.replicate_count - 1) * np.var(means_without_one))


@dataclass(frozen=True)
class Effect:
    """A paired difference or ratio, and the p value of the hypothesis that there is none."""

    estimate: Estimate
    p_value: float = math.nan

    def as_ratio(self) -> "Effect":
        """Turn an effect on the log scale into a ratio."""
        return Effect(self.estimate.map(np.exp), self.p_value)


def scope(replicate_count: int) -> str:
    """Say what an interval from this many replicates holds for."""
    return ACROSS_REPLICATES if replicate_count > 1 else WITHIN_ONE_REPLICATE


def count_replicates(rows: pd.DataFrame) -> int:
    """Count the replicates that a table's rows come from."""
    return int(rows["replicate"].nunique()) if "replicate" in rows else 1


def scope_of(rows: pd.DataFrame) -> dict[str, str]:
    """Make the column `interval_scope` for estimates from these rows. A paper's figures get none."""
    return {"interval_scope": scope(count_replicates(rows))} if "replicate" in rows else {}


def units_of(rows: pd.DataFrame) -> pd.Series:
    """Label each row with its independent unit: its replicate if there are several, and otherwise its block."""
    return rows["replicate"] if count_replicates(rows) > 1 else rows["repetition"]


def may_be_negative(metric: str) -> bool:
    """Whether a column's name shows a quantity with a sign, such as a difference or a temperature."""
    return _SIGNED_METRIC.search(metric) is not None


def mean_of(rows: pd.DataFrame, metric: str) -> Estimate:
    """Estimate the mean of a column over trials. A positive quantity gets an interval that stays above zero."""
    return _mean_of(rows, metric, signed_mean if may_be_negative(metric) else positive_mean)


def signed_mean_of(rows: pd.DataFrame, metric: str) -> Estimate:
    """Estimate as `mean_of` does, for a column that may be negative although its name does not show it."""
    return _mean_of(rows, metric, signed_mean)


def bootstrap_mean_of(rows: pd.DataFrame, metric: str) -> Estimate:
    """Estimate as `mean_of` does, but with the bootstrap if there are enough trials or enough replicates."""
    sample = Sample.from_rows(rows, metric)
    if sample.unit_count < FEWEST_FOR_BOOTSTRAP or _lacks_other_replicates(sample, rows):
        return mean_of(rows, metric)
    units = sample.values
    if sample.replicate_count > 1:
        units = np.array([values.mean() for values in sample.by_replicate()])
    estimate = bootstrap_interval(units)._replace(value=float(sample.values.mean()))
    if estimate.low <= 0 and not may_be_negative(metric):  # Many resamples of a rare count hold only zeros.
        return mean_of(rows, metric)
    return estimate


def signed_mean(sample: Sample) -> Estimate:
    """Estimate the mean of a quantity that may be negative, with Student's t interval."""
    if len(sample.values) == 0:
        return Estimate()
    mean = float(sample.values.mean())
    if len(sample.values) == 1:
        return Estimate(mean)
    return around(mean, sample.standard_error(), sample.unit_count - 1)


def positive_mean(sample: Sample) -> Estimate:
    """Estimate the arithmetic mean of a positive quantity, with a t interval on its logarithm.

    The standard error of the logarithm is the relative standard error (the delta method). If a value is
    negative after all, or every value is zero, the interval is that of `signed_mean`.
    """
    is_positive = len(sample.values) > 1 and sample.values.min() >= 0 and sample.values.max() > 0
    if not is_positive:
        return signed_mean(sample)
    mean = float(sample.values.mean())
    # A few replicates can agree by chance. Their mean is never surer than that of independent trials.
    standard_error = max(sample.standard_error(), Sample.of(sample.values).standard_error())
    # Only the jackknife of very unequal replicates gives more than 1, and its exponential could overflow.
    relative_error = min(standard_error / mean, 1)
    log_factors = around(0, relative_error, sample.unit_count - 1)
    return log_factors.map(lambda log_factor: mean * math.exp(log_factor))


def share_of(rows: pd.DataFrame, part: str, whole: str) -> Estimate:
    """Estimate the share that the counts in the column `part` have of those in `whole`."""
    counts = rows[[part, whole]]
    if count_replicates(rows) > 1:
        counts = counts.groupby(rows["replicate"]).sum()
    return clustered_proportion(counts[part], counts[whole])


def quantile_of(rows: pd.DataFrame, values_by_trial: Sequence[ArrayLike], level: float) -> Estimate:
    """Estimate a quantile of all the trials' values together. `values_by_trial` has an entry for each row."""
    if count_replicates(rows) == 1:
        return clustered_quantile(values_by_trial, level)
    by_replicate: dict[int, list[ArrayLike]] = {}
    for replicate, values in zip(rows["replicate"], values_by_trial, strict=True):
        by_replicate.setdefault(replicate, []).append(values)
    return clustered_quantile([np.concatenate(trials) for trials in by_replicate.values()], level)


def unpaired_difference(minuends: Sample, subtrahends: Sample) -> Estimate:
    """Estimate the difference of two runs' means, with Welch's interval on each run's own units."""
    if len(minuends.values) == 0 or len(subtrahends.values) == 0:
        return Estimate()
    difference = float(minuends.values.mean() - subtrahends.values.mean())
    variances = np.array([minuends.standard_error(), subtrahends.standard_error()]) ** 2
    if np.isnan(variances).any():
        return Estimate(difference)
    if variances.sum() == 0:
        return Estimate(difference, difference, difference)
    freedom = welch_freedom(variances, [minuends.unit_count, subtrahends.unit_count])
    return around(difference, math.sqrt(variances.sum()), freedom)


def mean_effect(paired: Sample) -> Effect:
    """Estimate the mean of paired differences or log ratios, with a t interval and a t test."""
    estimate = signed_mean(paired)
    standard_error = paired.standard_error()
    if not standard_error > _ROUNDING_ERROR:
        return Effect(estimate)
    t_statistic = abs(estimate.value) / standard_error
    return Effect(estimate, float(2 * stats.t.sf(t_statistic, paired.unit_count - 1)))


def typical_effect(paired: Sample) -> Effect:
    """Estimate the median of paired differences or log ratios, which a stalled trial hardly moves.

    With several replicates it is the mean of their medians, with a t interval. With one, the interval lies
    between two of the sorted values. One replicate with too few blocks for that gets `mean_effect`.
    """
    if paired.replicate_count > 1:
        return mean_effect(Sample.of([np.median(values) for values in paired.by_replicate()]))
    if len(paired.values) < FEWEST_FOR_MEDIAN:
        return mean_effect(paired)
    ordered = np.sort(paired.values)
    left_out = _left_out_of_median_interval(len(ordered))
    median = Estimate(float(np.median(ordered)), float(ordered[left_out]), float(ordered[-1 - left_out]))
    return Effect(median, _trimmed_t_test(paired.values))


def typical_method(paired: Sample) -> str:
    """Name what `typical_effect` computes from these log ratios."""
    if paired.replicate_count > 1:
        return "geometric mean of the replicates' medians"
    return "median" if len(paired.values) >= FEWEST_FOR_MEDIAN else "geometric mean"


def _mean_of(rows: pd.DataFrame, metric: str, mean: Callable[[Sample], Estimate]) -> Estimate:
    sample = Sample.from_rows(rows, metric)
    estimate = mean(sample)
    return Estimate(estimate.value) if _lacks_other_replicates(sample, rows) else estimate


def _lacks_other_replicates(sample: Sample, rows: pd.DataFrame) -> bool:
    """Whether only one of several replicates has values, so that no interval would hold across replicates."""
    return sample.replicate_count == 1 and len(sample.values) < len(rows) and count_replicates(rows) > 1


@cache
def _left_out_of_median_interval(count: int) -> int:
    """How many of `count` sorted values lie below the median's interval. As many lie above it."""
    return int(stats.quantile_test(np.arange(count, dtype=float)).confidence_interval(CONFIDENCE).low)


def _trimmed_t_test(values: NDArray[np.float64]) -> float:
    """The p value of Tukey and McLaughlin's test that the trimmed mean is zero.

    The sign test would match the median, but its p value cannot fall below 0.004 with nine blocks. Corrected
    for many comparisons, it would then find no difference however large.
    """
    count = len(values)
    cut = int(_TRIMMED_SHARE * count)
    kept = np.sort(values)[cut : count - cut]
    winsorised = np.clip(values, kept[0], kept[-1])
    sum_of_squares = count * winsorised.var()
    standard_error = math.sqrt(sum_of_squares / (len(kept) * (len(kept) - 1)))
    if standard_error <= _ROUNDING_ERROR:
        return mean_effect(Sample.of(values)).p_value
    return float(2 * stats.t.sf(abs(kept.mean()) / standard_error, len(kept) - 1))
