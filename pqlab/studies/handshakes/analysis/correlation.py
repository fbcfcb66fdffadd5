"""How closely energy follows latency."""

import math
from typing import Any

import pandas as pd
from scipy import stats

from pqlab.analysis.estimates import OVER_CELLS
from pqlab.analysis.intervals import CONFIDENCE, Estimate, around

ALMOST_ONE = 1 - 1e-12
"""Beyond this, a correlation counts as perfect. Fisher's z is infinite at 1."""

WHY_NO_FIT = (
    "Energy from a model is computed from CPU time, so a fit to latency would be circular and none is made."
)

_FEWEST_POINTS = 3


def fit_energy_to_latency(cells: pd.DataFrame, energy_metric: str) -> pd.DataFrame:
    """Fit an energy to latency over the cells' means: first over all cells, then within each concurrency.

    The intervals describe the scatter of the cells, and not the error of a measurement.
    """
    rows = []
    for concurrency, group in [("all", cells), *cells.groupby("concurrency")]:
        points = group[["latency_ms", energy_metric]].dropna()
        row: dict[str, Any] = {"concurrency": str(concurrency), "cells": len(points)}
        for name, estimate in _fit(points["latency_ms"], points[energy_metric]).items():
            row |= estimate.columns(name)
        rows.append(row)
    return pd.DataFrame(rows).assign(interval_scope=OVER_CELLS)


def _fit(latency: pd.Series, energy: pd.Series) -> dict[str, Estimate]:
    """Estimate both correlations and the least-squares line, by the names of their columns."""
    count = len(latency)
    if count < _FEWEST_POINTS or latency.nunique() < 2 or energy.nunique() < 2:
        return dict.fromkeys(("pearson_r", "spearman_rho", "slope", "intercept"), Estimate())
    line = stats.linregress(latency, energy)
    rho = stats.spearmanr(latency, energy).statistic
    rho_variance_factor = 1 + rho**2 / 2  # Bonett and Wright, Psychometrika 65 (2000).
    degrees_of_freedom = count - 2
    return {
        "pearson_r": _fisher_interval(line.rvalue, count),
        "spearman_rho": _fisher_interval(rho, count, rho_variance_factor),
        "slope": around(line.slope, line.stderr, degrees_of_freedom),
        "intercept": around(line.intercept, line.intercept_stderr, degrees_of_freedom),
    }


def _fisher_interval(coefficient: float, count: int, variance_factor: float = 1) -> Estimate:
    """Make a correlation's interval from Fisher's z, whose variance is `variance_factor` ÷ (count − 3)."""
    if count <= _FEWEST_POINTS or abs(coefficient) > ALMOST_ONE:
        return Estimate(float(coefficient))
    fisher_z = math.atanh(coefficient)
    margin = stats.norm.ppf((1 + CONFIDENCE) / 2) * math.sqrt(variance_factor / (count - 3))
    return Estimate(float(coefficient), math.tanh(fisher_z - margin), math.tanh(fisher_z + margin))
