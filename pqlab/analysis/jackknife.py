"""The jackknife of a claim's numbers: which trials are left out in turn, and the standard errors that follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.estimates import count_replicates, units_of

MOST_GROUPS = 12
"""More blocks than this are left out in groups of neighbours, so that a long run is judged as fast as a short one."""

_ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class LeftOut:
    """The trials whose `column`, which is `replicate` or `repetition`, has one of `labels`."""

    column: str
    labels: tuple[int, ...]

    def remove_from(self, trials: pd.DataFrame) -> pd.DataFrame:
        return trials[~trials[self.column].isin(self.labels)]


@dataclass(frozen=True)
class StandardErrors:
    """The standard error of each of some numbers, and their degrees of freedom."""

    errors: NDArray[np.float64]
    freedom: float


def strata_of(trials: pd.DataFrame, metric: str) -> list[list[LeftOut]]:
    """List what to leave out in turn, in strata of like units.

    The units are the replicates that measured `metric`, or else the blocks. Blocks of timing and blocks of
    energy are strata of their own, since neither is a repetition of the other.
    """
    with_metric = trials[trials[metric].notna()]
    if count_replicates(with_metric) > 1:
        return [[LeftOut("replicate", (replicate,)) for replicate in units_of(with_metric).unique()]]

    passes = [rows for _, rows in trials.groupby("purpose")] if "purpose" in trials else [trials]
    strata = []
    for rows in passes:
        has_metric = rows[metric].notna()
        # A pass without the metric may have another column that the claim reads.
        counted = rows[has_metric] if has_metric.any() else rows
        blocks = np.sort(counted["repetition"].unique())
        groups = np.array_split(blocks, min(len(blocks), MOST_GROUPS))
        strata.append([LeftOut("repetition", tuple(group)) for group in groups])
    return strata


def standard_errors(strata: Sequence[NDArray[np.float64]]) -> StandardErrors | None:
    """Add up the jackknife variances of the strata. `None` means that there are too few units.

    Args:
        strata: For each stratum, an array with a row for each unit: the numbers without that unit.
    """
    if not all(np.isfinite(without_one).all() for without_one in strata):
        return None
    repeated = [without_one for without_one in strata if len(without_one) > 1]
    if not repeated:
        return None

    variances = np.zeros(repeated[0].shape[1])
    freedom = math.inf
    for without_one in repeated:
        variance = (len(without_one) - 1) * without_one.var(axis=0)
        varies = np.sqrt(variance) > _ROUNDING_ERROR * np.abs(without_one).max(axis=0)
        if varies.any():
            variances += np.where(varies, variance, 0)
            freedom = min(freedom, len(without_one) - 1)
    return StandardErrors(np.sqrt(variances), freedom)
