"""A claim's numbers with their uncertainty, as an interval and as a test against the claim's threshold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from pqlab.analysis.claims import Claim, Scale
from pqlab.analysis.intervals import TAIL, Estimate

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Transform:
    """A pair of functions: to the scale on which an interval is symmetric, and back."""

    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]


def _fisher_z(correlation: Any) -> Any:
    return np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))


def _log(positive: Any) -> Any:
    return np.log(np.maximum(positive, 0))


TRANSFORMS: dict[Scale, Transform] = {
    "linear": Transform(np.positive, np.positive),
    "ratio": Transform(_log, np.exp),
    "correlation": Transform(_fisher_z, np.tanh),
    "observed": Transform(np.positive, np.positive),
}


@dataclass(frozen=True)
class Noise:
    """The standard errors of some numbers by one method, to each side and on a transformed scale."""

    transform: Transform
    errors_below: Numbers
    errors_above: Numbers
    freedom: float = math.inf

    @classmethod
    def none(cls, count: int) -> "Noise":
        """Make the noise of numbers that are taken as exact."""
        return cls(TRANSFORMS["linear"], np.zeros(count), np.zeros(count))

    def lows(self, values: Numbers, tail: float) -> Numbers:
        reach = stats.t.isf(tail, self.freedom) * self.errors_below
        return np.asarray(self.transform.back(self.transform.forward(values) - reach))

    def highs(self, values: Numbers, tail: float) -> Numbers:
        reach = stats.t.isf(tail, self.freedom) * self.errors_above
        return np.asarray(self.transform.back(self.transform.forward(values) + reach))

    def t_statistics(self, values: Numbers, limit: float, *, is_upper: bool) -> Numbers:
        """Find each value's distance from a limit in standard errors. It is negative on the forbidden side."""
        if math.isinf(limit):
            return np.full(len(values), math.inf)
        distances = np.abs(self.transform.forward(values) - self.transform.forward(limit))
        errors = np.where(values > limit, self.errors_below, self.errors_above)
        sizes = np.where(errors > 0, distances / errors, math.inf)
        keeps_limit = values <= limit if is_upper else values >= limit
        return np.where(keeps_limit, sizes, -sizes)


@dataclass(frozen=True)
class PValues:
    """One-sided p values. A small `holds` shows that a limit is kept, and a small `fails` that it is broken."""

    holds: Numbers
    fails: Numbers


@dataclass(frozen=True)
class Test:
    """Whether the data speaks for a claim or against it, and the two-sided p value of that."""

    holds: bool
    p_value: float

    @classmethod
    def of(cls, p_holds: float, p_fails: float) -> "Test":
        return cls(p_holds < p_fails, min(2 * p_holds, 2 * p_fails, 1))


@dataclass(frozen=True)
class Evidence:
    """A claim's numbers, with their noise by one or more methods.

    The method that gives the widest interval counts. With no `noises` there is neither an interval nor a test.

    Either the largest number decides, or each must lie in the claim's range. Showing that all the numbers lie on
    one side of a limit needs no correction. Showing that at least one does gets Bonferroni's, since each number
    is another chance of a false finding.
    """

    claim: Claim
    values: pd.Series
    noises: Sequence[Noise] = ()

    @property
    def deciding_value(self) -> float:
        return float(self.values.iloc[self._deciding_position()])

    def interval(self, claim_count: int = 1) -> Estimate:
        """Estimate the deciding number, with an interval that holds for `claim_count` claims at once."""
        value = self.deciding_value
        if not self.noises:
            return Estimate(value)
        tail = TAIL / claim_count
        corrected_tail = tail / len(self.values)
        if not self.claim.each:
            return Estimate(value, float(self._lows(corrected_tail).max()), float(self._highs(tail).max()))
        if not self.claim.admits(value):
            tail = corrected_tail
        position = self._deciding_position()
        return Estimate(value, float(self._lows(tail)[position]), float(self._highs(tail)[position]))

    def test(self) -> Test:
        """Test the whole claim."""
        lower = self._p_values(self.claim.at_least, is_upper=False)
        upper = self._p_values(self.claim.at_most, is_upper=True)
        count = len(self.values)
        if self.claim.each:
            p_holds = max(lower.holds.max(), upper.holds.max())
            p_fails = count * min(lower.fails.min(), upper.fails.min())
        else:
            p_holds = max(count * lower.holds.min(), upper.holds.max())
            p_fails = min(lower.fails.max(), count * upper.fails.min())
        return Test.of(float(p_holds), float(p_fails))

    def tests_of_each(self) -> list[Test]:
        """Test each number by itself, with p values that allow for there being several."""
        lower = self._p_values(self.claim.at_least, is_upper=False)
        upper = self._p_values(self.claim.at_most, is_upper=True)
        p_holds = len(self.values) * np.maximum(lower.holds, upper.holds)
        p_fails = len(self.values) * np.minimum(lower.fails, upper.fails)
        return [Test.of(holds, fails) for holds, fails in zip(p_holds, p_fails, strict=True)]

    def _deciding_position(self) -> int:
        """The position of the largest number or, with `each`, of the number that is worst for the claim."""
        values = self.values.to_numpy()
        if not self.claim.each:
            return int(values.argmax())
        room = np.minimum(values - self.claim.at_least, self.claim.at_most - values)
        return int(room.argmin())

    def _lows(self, tail: float) -> Numbers:
        return np.asarray(np.min([noise.lows(self.values.to_numpy(), tail) for noise in self.noises], axis=0))

    def _highs(self, tail: float) -> Numbers:
        return np.asarray(
            np.max([noise.highs(self.values.to_numpy(), tail) for noise in self.noises], axis=0)
        )

    def _p_values(self, limit: float, *, is_upper: bool) -> PValues:
        holds = []
        fails = []
        for noise in self.noises:
            t_statistics = noise.t_statistics(self.values.to_numpy(), limit, is_upper=is_upper)
            holds.append(stats.t.sf(t_statistics, noise.freedom))
            fails.append(stats.t.cdf(t_statistics, noise.freedom))
        return PValues(np.max(holds, axis=0), np.max(fails, axis=0))
