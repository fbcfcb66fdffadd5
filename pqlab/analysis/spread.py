"""The spread of the latencies within one trial."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pqlab.analysis.intervals import present

OUTLIER_Z = 3.5
LATENCY_STATISTICS = (
    "latency_ms",
    "latency_median_ms",
    "latency_p95_ms",
    "latency_p99_ms",
    "latency_iqr_ms",
    "latency_cv_percent",
)

# These make each deviation estimate the standard deviation of normal data.
_MEDIAN_DEVIATION_TO_SIGMA = 1.4826
_MEAN_DEVIATION_TO_SIGMA = 1.2533


def flag_outliers(values: ArrayLike) -> NDArray[np.bool_]:
    """Flag each value whose modified Z-score is above `OUTLIER_Z` (Iglewicz and Hoaglin, 1993).

    pqlab counts outliers, and never drops them.

    Args:
        values: One trial's values. A missing one is no outlier.
    """
    array = np.asarray(values, dtype=float)
    known_values = present(array)
    if len(known_values) == 0:
        return np.zeros(len(array), dtype=bool)
    deviations = np.abs(array - np.median(known_values))
    known_deviations = present(deviations)
    sigma = _MEDIAN_DEVIATION_TO_SIGMA * np.median(known_deviations)
    if sigma == 0:  # Most values are equal.
        sigma = _MEAN_DEVIATION_TO_SIGMA * known_deviations.mean()
    return np.asarray(deviations > OUTLIER_Z * sigma)


def describe_latencies(latencies_ms: ArrayLike) -> dict[str, float]:
    """Compute each of `LATENCY_STATISTICS`.

    Args:
        latencies_ms: One trial's latencies, in milliseconds. Missing ones are left out.
    """
    values = present(latencies_ms)
    if len(values) == 0:
        return dict.fromkeys(LATENCY_STATISTICS, np.nan)
    p25, median, p75, p95, p99 = np.percentile(values, [25, 50, 75, 95, 99])
    cv_percent = 100 * values.std(ddof=1) / values.mean() if len(values) > 1 else np.nan
    return {
        "latency_ms": values.mean(),
        "latency_median_ms": median,
        "latency_p95_ms": p95,
        "latency_p99_ms": p99,
        "latency_iqr_ms": p75 - p25,
        "latency_cv_percent": cv_percent,
    }
