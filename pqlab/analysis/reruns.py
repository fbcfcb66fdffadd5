"""Whether a rerun agrees with an earlier run, by a 95% prediction interval.

A confidence interval is too narrow for that, since it leaves out the rerun's own noise.
"""

import math
from dataclasses import dataclass

from scipy import stats

from pqlab.analysis import estimates
from pqlab.analysis.estimates import Sample
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import SIGNIFICANCE_LEVEL

_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True)
class Prediction:
    """Where an earlier run says that a rerun's figure will lie, and whether it did."""

    low: float = math.nan
    high: float = math.nan
    agrees: bool | None = None
    """`None` if the earlier run gives no interval, or the rerun no figure."""

    @classmethod
    def of(cls, predicted: Estimate, observed: float) -> "Prediction":
        if math.isnan(predicted.low) or math.isnan(observed):
            return cls(predicted.low, predicted.high)
        slack = _ROUNDING_ERROR * abs(predicted.value)
        return cls(predicted.low, predicted.high, predicted.low - slack <= observed <= predicted.high + slack)

    def columns(self, prefix: str = "") -> dict[str, float | bool | None]:
        return {
            f"{prefix}predicted_low": self.low,
            f"{prefix}predicted_high": self.high,
            f"{prefix}agrees": self.agrees,
        }


def predict_mean(earlier: Sample, later: Sample, metric: str) -> Prediction:
    """Judge a rerun's mean. A positive quantity is predicted on the log scale, and so above zero."""
    if len(earlier.values) == 0 or len(later.values) == 0:
        return Prediction()
    is_positive = earlier.values.min() >= 0 and earlier.values.max() > 0
    if is_positive and not estimates.may_be_negative(metric):
        of_logs = estimates.positive_mean(earlier).map(math.log)
        predicted = _widened(of_logs, earlier, later).map(math.exp)
    else:
        predicted = _widened(estimates.signed_mean(earlier), earlier, later)
    return Prediction.of(predicted, float(later.values.mean()))


def predict_typical_ratio(earlier: Sample, later: Sample) -> Prediction:
    """Judge a rerun's typical ratio, given each run's paired log ratios."""
    if len(earlier.values) == 0 or len(later.values) == 0:
        return Prediction()
    predicted = _widened(estimates.typical_effect(earlier).estimate, earlier, later)
    observed = estimates.typical_effect(later).estimate.value
    return Prediction.of(predicted.map(math.exp), math.exp(observed))


def is_within_chance(disagreeing: int, judged: int) -> bool:
    """Whether chance explains that `disagreeing` of `judged` independent rows lie outside their 95% intervals."""
    return bool(stats.binom.sf(disagreeing - 1, judged, SIGNIFICANCE_LEVEL) >= SIGNIFICANCE_LEVEL)


def _widened(interval: Estimate, earlier: Sample, later: Sample) -> Estimate:
    """Turn a confidence interval from n units into a prediction interval for m more: √(1 + n/m) times as wide.

    A rerun is noisier if it has fewer replicates or fewer blocks, and n/m is the larger of those two ratios.
    """
    size_ratio = max(earlier.replicate_count / later.replicate_count, len(earlier.values) / len(later.values))
    factor = math.sqrt(1 + size_ratio)
    return interval.map(lambda end: interval.value + factor * (end - interval.value))
