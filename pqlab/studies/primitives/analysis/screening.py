"""Abbasi's screening of outliers. pqlab keeps every sample, and gives the screened mean only for comparison."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pqlab.analysis.spread import flag_outliers


def screen(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop each of a trial's samples that the modified Z-score or Chauvenet's criterion rejects.

    The paper names both tests, but not how it combined them. Each is applied once here, to all the samples.
    """
    return times[~(flag_outliers(times) | _fails_chauvenet(times))]


def _fails_chauvenet(times: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Flag each value so far from the mean that under half a sample of normal data would lie further out."""
    if np.ptp(times) == 0:
        return np.zeros(len(times), dtype=bool)
    z_scores = np.abs(times - times.mean()) / times.std(ddof=1)
    return np.asarray(len(times) * special.erfc(z_scores / np.sqrt(2)) < 0.5)
