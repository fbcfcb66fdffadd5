"""Latency against energy, and which factor explains how much."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from pqlab.analysis.intervals import CONFIDENCE, Estimate, around

FACTORS = ("signature", "kem", "concurrency")
ANOVA_COLUMNS = (
    "term",
    "df",
    "sum_sq",
    "f",
    "p_value",
    "eta_squared",
    "partial_eta_squared",
    "omega_squared",
)

_FEWEST_POINTS = 3


def correlation(cells: pd.DataFrame, energy: str) -> pd.DataFrame:
    """`energy` against latency over the cells' means: pooled, then within each concurrency.

    The intervals describe the scatter of the cells, and are no measurement intervals.
    """
    groups = [("all", cells), *cells.groupby("concurrency")]
    rows = []
    for concurrency, group in groups:
        points = group[["latency_ms", energy]].dropna()
        row = {"concurrency": str(concurrency), "cells": len(points)}
        for name, estimate in _fit(points["latency_ms"], points[energy]).items():
            row |= estimate.columns(name)
        rows.append(row)
    return pd.DataFrame(rows)


def _fit(x: pd.Series, y: pd.Series) -> dict[str, Estimate]:
    names, count = ("pearson_r", "spearman_rho", "slope", "intercept"), len(x)
    if count < _FEWEST_POINTS or x.nunique() < 2 or y.nunique() < 2:
        return dict.fromkeys(names, Estimate())
    line, rho = stats.linregress(x, y), stats.spearmanr(x, y).statistic
    estimates = (
        _fisher_interval(line.rvalue, 1, count),
        _fisher_interval(rho, 1 + rho**2 / 2, count),  # Bonett and Wright, Psychometrika 65 (2000).
        around(line.slope, line.stderr, count - 2),
        around(line.intercept, line.intercept_stderr, count - 2),
    )
    return dict(zip(names, estimates, strict=True))


def _fisher_interval(r: float, variance_factor: float, count: int) -> Estimate:
    if count <= _FEWEST_POINTS or abs(r) > 1 - 1e-12:
        return Estimate(float(r))
    margin = stats.norm.ppf((1 + CONFIDENCE) / 2) * math.sqrt(variance_factor / (count - 3))
    return Estimate(float(r), math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin))


def anova(trials: pd.DataFrame, response: pd.Series) -> pd.DataFrame:
    """Type II ANOVA. `eta_squared` is a term's share of the variance.

    Blocks are a term of their own. Interactions need repeated trials, which a published table lacks.
    """
    from statsmodels.formula.api import ols  # Slow to import, and seldom needed.
    from statsmodels.stats.anova import anova_lm

    frame = trials[[*FACTORS, "repetition"]].astype(str).assign(y=response)
    frame = frame[np.isfinite(frame["y"])].rename(columns={"repetition": "block"})
    varied = [name for name in (*FACTORS, "block") if frame[name].nunique() > 1]
    factors = [name for name in varied if name != "block"]
    terms = list(varied)
    is_full_grid = len(frame[list(FACTORS)].drop_duplicates()) == math.prod(
        frame[name].nunique() for name in FACTORS
    )
    if "block" in varied and is_full_grid:
        terms += [":".join(pair) for pair in combinations(factors, 2)]
    if not factors or frame["y"].nunique() < 2:
        return pd.DataFrame(columns=ANOVA_COLUMNS)
    model = ols(f"y ~ {' + '.join(terms)}", frame)
    # Too few trials leave no residual, or confound one term with another.
    if len(frame) <= model.exog.shape[1] or np.linalg.matrix_rank(model.exog) < model.exog.shape[1]:
        return pd.DataFrame(columns=ANOVA_COLUMNS)
    return _with_effect_sizes(anova_lm(model.fit(), typ=2))


def _with_effect_sizes(table: pd.DataFrame) -> pd.DataFrame:
    # On a full grid this is the data's own total. With cells missing, it keeps the shares adding up to 1.
    total_sum_sq = table["sum_sq"].sum()
    table = table.rename(columns={"F": "f", "PR(>F)": "p_value"}, index={"Residual": "residual"})
    residual, effects = table.loc["residual"], table.drop("residual")
    error = residual["sum_sq"] / residual["df"]
    table = table.assign(
        df=table["df"].astype(int),
        eta_squared=table["sum_sq"] / total_sum_sq,
        partial_eta_squared=effects["sum_sq"] / (effects["sum_sq"] + residual["sum_sq"]),
        omega_squared=((effects["sum_sq"] - effects["df"] * error) / (total_sum_sq + error)).clip(lower=0),
    )
    return table.reset_index(names="term")[list(ANOVA_COLUMNS)]


def anova_of_metrics(trials: pd.DataFrame, logged: Sequence[str], plain: Sequence[str]) -> pd.DataFrame:
    """Costs multiply, so they are analysed as logarithms."""
    tables = []
    for metric in (*logged, *plain):
        values = trials[metric].astype(float)
        response = np.log(values.where(values > 0)) if metric in logged else values
        table = anova(trials, response)
        table.insert(0, "scale", "log" if metric in logged else "linear")
        table.insert(0, "metric", metric)
        tables.append(table)
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
