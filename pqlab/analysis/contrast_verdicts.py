"""Deciding from paired blocks whether one cell is higher than another, lower, or equivalent to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from pqlab.analysis import estimates
from pqlab.analysis.disturbance import FEWEST_TO_CONFIRM, UNCONFIRMED
from pqlab.analysis.estimates import Effect, Sample
from pqlab.analysis.pairing import SIGNIFICANCE_LEVEL, Pairs, holm
from pqlab.analysis.precision import FEWEST_REPETITIONS

HIGHER = "higher"
LOWER = "lower"
EQUIVALENT = "equivalent"
INCONCLUSIVE = "inconclusive"

_ROUNDING_ERROR = 1e-12
_SHARE_ENDINGS = ("_percent", "_rate", "_share")


@dataclass(frozen=True)
class Judgement:
    """The verdict on one row of a contrast, with the p values behind it."""

    verdict: str
    reason: str
    """Why the verdict is inconclusive, or `UNCONFIRMED`. Otherwise it is empty."""
    p_value: float
    p_adjusted: float
    p_equivalence: float
    """The p value of the two one-sided tests of equivalence, adjusted for the number of rows."""


@dataclass(frozen=True)
class _Tests:
    """One row's tests, before they are adjusted for the other rows."""

    p_value: float = math.nan
    p_equivalence: float = math.nan
    direction: str = ""
    """`HIGHER` or `LOWER` if the interval lies wholly on that side."""
    obstacle: str = ""
    """Why nothing could be tested."""


@dataclass(frozen=True)
class _Row:
    """One row's pairs, and how they are to be tested."""

    pairs: Pairs
    is_on_ratios: bool
    is_exact: bool
    """Whether each side is a constant, such as a size, which neither chance nor a disturbance has moved."""

    @classmethod
    def of(cls, pairs: Pairs, metric: str) -> "_Row":
        # A share of a few attempts can be 100% in every block by chance.
        is_exact = (
            len(pairs) >= FEWEST_REPETITIONS
            and not metric.endswith(_SHARE_ENDINGS)
            and max(np.ptp(pairs.a), np.ptp(pairs.b)) <= _ROUNDING_ERROR
        )
        return cls(pairs, pairs.have_ratio(metric), bool(is_exact))

    @property
    def may_be_disturbed(self) -> bool:
        return self.pairs.has_disturbed and not self.is_exact

    def undisturbed(self) -> "_Row":
        return replace(self, pairs=self.pairs.undisturbed()) if self.may_be_disturbed else self


def judge(all_pairs: Sequence[Pairs], metric: str, margin_percent: float) -> list[Judgement]:
    """Judge each row. If blocks were disturbed, a verdict must be the same with them and without."""
    rows = [_Row.of(pairs, metric) for pairs in all_pairs]
    with_all = _judge_together(rows, margin_percent)
    if not any(row.may_be_disturbed for row in rows):
        return with_all
    without_disturbed = _judge_together([row.undisturbed() for row in rows], margin_percent)
    return [
        _checked_for_disturbance(row, of_all, of_undisturbed)
        for row, of_all, of_undisturbed in zip(rows, with_all, without_disturbed, strict=True)
    ]


def _checked_for_disturbance(row: _Row, with_all: Judgement, without: Judgement) -> Judgement:
    """Withdraw a verdict that the undisturbed blocks alone do not give, if they are enough to tell."""
    if with_all.verdict == INCONCLUSIVE or not row.may_be_disturbed:
        return with_all
    has_no_interval = math.isnan(row.pairs.undisturbed_difference().low)
    if has_no_interval or len(row.pairs.undisturbed()) < FEWEST_TO_CONFIRM:
        return replace(with_all, reason=UNCONFIRMED)
    if without.verdict == with_all.verdict:
        return with_all
    reason = f"{with_all.verdict} with every block, but {without.verdict} without the disturbed ones"
    return replace(with_all, verdict=INCONCLUSIVE, reason=reason)


def _judge_together(rows: Sequence[_Row], margin_percent: float) -> list[Judgement]:
    all_tests = [_test(row, margin_percent / 100) for row in rows]
    p_adjusted = holm([tests.p_value for tests in all_tests])
    p_equivalence = holm([tests.p_equivalence for tests in all_tests])
    return [
        _decide(tests, float(p_adjusted[row]), float(p_equivalence[row]), margin_percent)
        for row, tests in enumerate(all_tests)
    ]


def _decide(tests: _Tests, p_adjusted: float, p_equivalence: float, margin_percent: float) -> Judgement:
    undecided = Judgement(INCONCLUSIVE, tests.obstacle, tests.p_value, p_adjusted, p_equivalence)
    if tests.obstacle:
        return undecided
    # A difference within the margin does not matter, however certain it is.
    if p_equivalence < SIGNIFICANCE_LEVEL:
        return replace(undecided, verdict=EQUIVALENT)
    if tests.direction and p_adjusted < SIGNIFICANCE_LEVEL:
        return replace(undecided, verdict=tests.direction)
    if tests.direction:
        return replace(undecided, reason=f"it looks {tests.direction}, but the adjusted p allows chance")
    return replace(
        undecided, reason=f"it shows neither a difference nor equivalence within {margin_percent:g}%"
    )


def _test(row: _Row, margin: float) -> _Tests:
    pairs = row.pairs
    if len(pairs) == 0:
        return _Tests(obstacle="no block has a value for both sides")
    if not pairs.a.any() and not pairs.b.any():
        return _Tests(obstacle="both sides are zero in every block, so a margin in percent means nothing")
    paired = pairs.log_ratios() if row.is_on_ratios else pairs.differences()
    effect = _tested_effect(paired, is_exact=row.is_exact)
    if math.isnan(effect.p_value):
        return _Tests(obstacle="there are too few blocks for a test")

    interval = estimates.typical_effect(paired).estimate
    direction = ""
    if interval.low > 0 and effect.estimate.value > 0:
        direction = HIGHER
    elif interval.high < 0 and effect.estimate.value < 0:
        direction = LOWER

    # Schuirmann's two one-sided tests. Either side may exceed the other by the margin.
    if row.is_on_ratios:
        over_upper_limit = paired.values - math.log1p(margin)
        under_lower_limit = -paired.values - math.log1p(margin)
    else:
        over_upper_limit = paired.values - margin * np.abs(pairs.b)
        under_lower_limit = -paired.values - margin * np.abs(pairs.a)
    p_equivalence = max(
        _p_of_being_negative(Sample(over_upper_limit, paired.replicates), is_exact=row.is_exact),
        _p_of_being_negative(Sample(under_lower_limit, paired.replicates), is_exact=row.is_exact),
    )
    return _Tests(effect.p_value, p_equivalence, direction)


def _p_of_being_negative(sample: Sample, *, is_exact: bool) -> float:
    """The p value of a one-sided test, whose alternative is that the typical value is below zero."""
    effect = _tested_effect(sample, is_exact=is_exact)
    if math.isnan(effect.p_value):
        return 1.0
    return effect.p_value / 2 if effect.estimate.value < 0 else 1 - effect.p_value / 2


def _tested_effect(sample: Sample, *, is_exact: bool) -> Effect:
    """The typical effect, with a p value also for counts and sizes, which hardly vary between blocks."""
    lower_quartile, upper_quartile = np.percentile(sample.values, [25, 75])
    if upper_quartile - lower_quartile > _ROUNDING_ERROR:
        typical = estimates.typical_effect(sample)
        if not math.isnan(typical.p_value):
            return typical
    # When most blocks tie, their median says nothing of the others.
    mean = estimates.mean_effect(sample)
    if not math.isnan(mean.p_value) or len(sample.values) < 2:
        return mean
    signs = np.sign(sample.values[np.abs(sample.values) > _ROUNDING_ERROR])
    if len(signs) == 0:
        return Effect(mean.estimate, 1.0)
    if is_exact:
        return Effect(mean.estimate, 0.0)
    # Without any spread there is no t test, but there is still the sign test.
    return Effect(mean.estimate, float(stats.binomtest(int((signs > 0).sum()), len(signs)).pvalue))
