"""Analysis of variance: how much the signature, the KEM and the concurrency each explain.

The shares of variance are those of all the trials. With several replicates, a factor is tested as in a
repeated-measures design: against how much its effect differs from one replicate to the next.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from pqlab.analysis import estimates

FACTORS = ("signature", "kem", "concurrency")

_COLUMNS = (
    "term",
    "df",
    "sum_sq",
    "f",
    "p_value",
    "eta_squared",
    "partial_eta_squared",
    "omega_squared",
    "error_df",
    "p_value_scope",
)
_SMALLEST_SINGULAR_VALUE = 1e-9


@dataclass(frozen=True)
class _Squares:
    """A sum of squares, with its degrees of freedom."""

    sum_sq: float
    df: int

    def __sub__(self, other: "_Squares") -> "_Squares":
        return _Squares(max(self.sum_sq - other.sum_sq, 0), self.df - other.df)

    def row_against(self, error: "_Squares") -> dict[str, float]:
        """Make the columns of the F test of this effect."""
        if self.df == 0 or error.df == 0 or error.sum_sq == 0:
            return {"f": math.nan, "p_value": math.nan, "error_df": error.df}
        f = (self.sum_sq / self.df) / (error.sum_sq / error.df)
        return {"f": f, "p_value": float(stats.f.sf(f, self.df, error.df)), "error_df": error.df}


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
    design["replicate"] = trials.get("replicate", 1)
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

    table = anova_lm(model.fit(), typ=2)
    table = table.rename(columns={"F": "f", "PR(>F)": "p_value"}, index={"Residual": "residual"})
    table["error_df"] = table.loc["residual", "df"]
    table["p_value_scope"] = estimates.WITHIN_ONE_REPLICATE if "block" in terms else estimates.OVER_CELLS
    if design["replicate"].nunique() > 1:
        table = _across_replicates(table, design, [term for term in terms if term != "block"])
    table.loc["residual", ["error_df", "p_value_scope"]] = [math.nan, ""]
    return _with_effect_sizes(table)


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


def _across_replicates(table: pd.DataFrame, design: pd.DataFrame, terms: list[str]) -> pd.DataFrame:
    """Test each of the factors' `terms` across replicates, and split the replicates' share off the blocks'."""
    rows = table.to_dict("index")
    means = design.groupby([*FACTORS, "replicate"], as_index=False)["response"].mean()
    for term in terms:
        rows[term] |= _test_across_replicates(means, term, terms)
        rows[term]["p_value_scope"] = estimates.ACROSS_REPLICATES

    residual_row = rows.pop("residual")
    residual = _Squares(residual_row["sum_sq"], int(residual_row["df"]))
    block_row = rows.pop("block")
    replicates = _unexplained(design, terms) - _unexplained(design, [*terms, "replicate"])
    blocks = _Squares(block_row["sum_sq"], int(block_row["df"])) - replicates
    # Blocks are nested in replicates. With one block in each, only the residual is left to test against.
    rows["replicate"] = asdict(replicates) | replicates.row_against(blocks if blocks.df else residual)
    rows["replicate"]["p_value_scope"] = estimates.ACROSS_REPLICATES
    if blocks.df:
        rows["block"] = block_row | asdict(blocks) | blocks.row_against(residual)
    rows["residual"] = residual_row
    return pd.DataFrame.from_dict(rows, orient="index")


def _test_across_replicates(means: pd.DataFrame, term: str, terms: list[str]) -> dict[str, float]:
    """Test a term against its interaction with the replicate, given each cell's mean in each replicate."""
    factors = set(term.split(":"))
    others = [other for other in terms if not factors <= set(other.split(":"))]
    model = ["replicate", *(f"{other}:replicate" for other in others)]
    without_term = _unexplained(means, model)
    with_term = _unexplained(means, [*model, term])
    with_interaction = _unexplained(means, [*model, f"{term}:replicate"])
    return (without_term - with_term).row_against(with_term - with_interaction)


def _unexplained(design: pd.DataFrame, terms: list[str]) -> _Squares:
    """Fit the terms by least squares, and give the residual. They may be nested, which `anova_lm` cannot take."""
    indicators = [pd.get_dummies(design.groupby(term.split(":")).ngroup(), dtype=float) for term in terms]
    matrix = np.hstack(indicators)
    response = design["response"].to_numpy()
    coefficients, _, rank, _ = np.linalg.lstsq(matrix, response, rcond=_SMALLEST_SINGULAR_VALUE)
    residuals = response - matrix @ coefficients
    return _Squares(float(residuals @ residuals), len(design) - int(rank))


def _with_effect_sizes(table: pd.DataFrame) -> pd.DataFrame:
    # On a full grid this is the data's own total. With cells missing, it keeps the shares adding up to 1.
    total_sum_sq = table["sum_sq"].sum()
    residual = table.loc["residual"]
    effects = table.drop("residual")
    mean_sq_error = residual["sum_sq"] / residual["df"]
    omega_squared = (effects["sum_sq"] - effects["df"] * mean_sq_error) / (total_sum_sq + mean_sq_error)
    table = table.assign(
        df=table["df"].astype(int),
        error_df=table["error_df"].astype("Int64"),
        eta_squared=table["sum_sq"] / total_sum_sq,
        partial_eta_squared=effects["sum_sq"] / (effects["sum_sq"] + residual["sum_sq"]),
        omega_squared=omega_squared.clip(lower=0),
    )
    return table.reset_index(names="term")[list(_COLUMNS)]
