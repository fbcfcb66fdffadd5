"""Analysis of variance: how much the signature, the KEM and the concurrency each explain."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

FACTORS = ("signature", "kem", "concurrency")

_COLUMNS = ("term", "df", "sum_sq", "f", "p_value", "eta_squared", "partial_eta_squared", "omega_squared")


def anova_of_metrics(trials: pd.DataFrame, logged: Sequence[str], plain: Sequence[str]) -> pd.DataFrame:
    """Make a row for each metric and term.

    Args:
        trials: A row for each trial.
        logged: The metrics to analyse as logarithms, which suits costs that multiply.
        plain: The metrics to analyse as they are.
    """
    tables = []
    for metric in (*logged, *plain):
        response = trials[metric].astype(float)
        if metric in logged:
            response = np.log(response.where(response > 0))
        table = anova(trials, response)
        table.insert(0, "metric", metric)
        table.insert(1, "scale", "log" if metric in logged else "linear")
        tables.append(table)
    # An empty table's columns have no type, and would spoil those of the others.
    filled = [table for table in tables if not table.empty]
    return pd.concat(filled, ignore_index=True) if filled else tables[0]


def anova(trials: pd.DataFrame, response: pd.Series) -> pd.DataFrame:
    """Make a type II ANOVA, in which `eta_squared` is a term's share of the variance.

    It is empty if the trials are too few to tell the terms apart.
    """
    from statsmodels.formula.api import ols  # Slow to import, and seldom needed.
    from statsmodels.stats.anova import anova_lm

    design = trials[[*FACTORS, "repetition"]].astype(str).rename(columns={"repetition": "block"})
    design["response"] = response
    design = design[np.isfinite(design["response"])]
    terms = _terms(design)
    if not terms or design["response"].nunique() < 2:
        return pd.DataFrame(columns=_COLUMNS)

    model = ols(f"response ~ {' + '.join(terms)}", design)
    coefficient_count = model.exog.shape[1]
    has_residual = len(design) > coefficient_count
    if not has_residual or np.linalg.matrix_rank(model.exog) < coefficient_count:
        return pd.DataFrame(columns=_COLUMNS)
    return _with_effect_sizes(anova_lm(model.fit(), typ=2))


def _terms(design: pd.DataFrame) -> list[str]:
    """List the model's terms. Blocks and interactions need repeated trials, which a published table lacks."""
    factors = [name for name in FACTORS if design[name].nunique() > 1]
    if not factors or design["block"].nunique() < 2:
        return factors
    terms = [*factors, "block"]
    cell_count = len(design.drop_duplicates(list(FACTORS)))
    is_full_grid = cell_count == math.prod(design[name].nunique() for name in FACTORS)
    if is_full_grid:
        terms += [":".join(pair) for pair in combinations(factors, 2)]
    return terms


def _with_effect_sizes(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns={"F": "f", "PR(>F)": "p_value"}, index={"Residual": "residual"})
    # On a full grid this is the data's own total. With cells missing, it keeps the shares adding up to 1.
    total_sum_sq = table["sum_sq"].sum()
    residual = table.loc["residual"]
    effects = table.drop("residual")
    mean_sq_error = residual["sum_sq"] / residual["df"]
    omega_squared = (effects["sum_sq"] - effects["df"] * mean_sq_error) / (total_sum_sq + mean_sq_error)
    table = table.assign(
        df=table["df"].astype(int),
        eta_squared=table["sum_sq"] / total_sum_sq,
        partial_eta_squared=effects["sum_sq"] / (effects["sum_sq"] + residual["sum_sq"]),
        omega_squared=omega_squared.clip(lower=0),
    )
    return table.reset_index(names="term")[list(_COLUMNS)]
