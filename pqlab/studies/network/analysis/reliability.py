"""How a handshake's size changes its odds of finishing on time under loss."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.estimates import count_replicates, scope_of
from pqlab.analysis.intervals import Estimate, around
from pqlab.studies.network.analysis.cells import interval_columns
from pqlab.tls.analysis.summary import SUITE

_COLUMNS = [
    "loss_percent",
    "trials",
    "attempted",
    *interval_columns("odds_ratio"),
    "intercept",
    "dispersion",
    "interval_scope",
]


def size_fit(trials: pd.DataFrame) -> pd.DataFrame:
    """Fit a logistic model of finishing on time against size: at each level of loss, then over all of them.

    The odds ratio is for a handshake twice the size.

    Args:
        trials: Trials that differ only in suite and loss.
    """
    # The size is taken over all of a suite's trials, since one under heavy loss may complete no handshake.
    size_bytes = trials.groupby(SUITE, observed=True)["handshake_bytes"].transform("median")
    sized = trials.assign(doublings=np.log2(size_bytes)).dropna(subset="doublings")
    lossy = sized[sized["loss_percent"] > 0]

    by_loss = {f"{loss:g}": group for loss, group in lossy.groupby("loss_percent")}
    if len(by_loss) > 1:
        # Where every attempt was on time, or none, a level says nothing about size.
        mixed = [group for group in by_loss.values() if 0 < group["on_time"].sum() < group["attempted"].sum()]
        by_loss["all"] = pd.concat(mixed) if mixed else lossy

    rows = []
    for loss, group in by_loss.items():
        row = {"loss_percent": loss, "trials": len(group), "attempted": int(group["attempted"].sum())}
        if _outcomes_overlap(group):
            row |= _fit_logistic(group)
        rows.append(row | scope_of(group))
    return pd.DataFrame(rows, columns=_COLUMNS)


def fitted_percent(fit: pd.Series, handshake_bytes: Any) -> Any:
    """Predict the percentage of handshakes that are on time.

    Args:
        fit: The row of `size_fit` for one level of loss.
        handshake_bytes: A size, or an array of sizes.
    """
    log_odds = fit["intercept"] + np.log(fit["odds_ratio"]) * np.log2(handshake_bytes)
    return 100 / (1 + np.exp(-log_odds))


def _late(trials: pd.DataFrame) -> pd.Series:
    return trials["attempted"] - trials["on_time"]


def _outcomes_overlap(trials: pd.DataFrame) -> bool:
    """Whether late attempts and those on time overlap in size. Under separation, the likelihood has no maximum.

    Sizes are compared within a level of loss, since each level has an intercept of its own.
    """
    sizes_on_time = trials["doublings"].where(trials["on_time"] > 0).groupby(trials["loss_percent"])
    sizes_late = trials["doublings"].where(_late(trials) > 0).groupby(trials["loss_percent"])
    larger_was_on_time = (sizes_on_time.max() > sizes_late.min()).any()
    larger_was_late = (sizes_late.max() > sizes_on_time.min()).any()
    return bool(larger_was_on_time and larger_was_late)


def _fit_logistic(trials: pd.DataFrame) -> dict[str, float]:
    """A quasi-binomial fit to each trial's counts. Their scatter may widen the interval, but never narrows it."""
    from statsmodels.api import GLM, families  # Slow to import, and seldom needed.

    outcomes = np.column_stack([trials["on_time"], _late(trials)])
    intercepts = pd.get_dummies(trials["loss_percent"], dtype=float)
    design = intercepts.assign(doublings=trials["doublings"])
    with warnings.catch_warnings(action="ignore"):  # A fit with no residual warns; it gets no interval below.
        fit = GLM(outcomes, design.to_numpy(), families.Binomial()).fit()

    slope = Estimate(fit.params[-1])
    dispersion = math.nan
    if fit.df_resid > 0:
        dispersion = fit.pearson_chi2 / fit.df_resid
        standard_error = fit.bse[-1] * math.sqrt(max(dispersion, 1))
        slope = around(slope.value, standard_error, fit.df_resid)
        replicate_count = count_replicates(trials)
        if replicate_count > 1:
            standard_error = max(standard_error, _error_across_replicates(fit, design, trials))
            slope = around(slope.value, standard_error, replicate_count - 1)
    with np.errstate(over="ignore"):
        odds_ratio = slope.map(np.exp)

    intercept = fit.params[0] if len(intercepts.columns) == 1 else math.nan
    return odds_ratio.columns("odds_ratio") | {"intercept": intercept, "dispersion": dispersion}


def _error_across_replicates(fit: Any, design: pd.DataFrame, trials: pd.DataFrame) -> float:
    """The slope's cluster-robust standard error: the scatter of the replicates' influences on it."""
    residuals = trials["on_time"] - trials["attempted"] * fit.fittedvalues
    influences = residuals * (design.to_numpy() @ fit.cov_params()[:, -1])
    by_replicate = influences.groupby(trials["replicate"]).sum()
    return math.sqrt(len(by_replicate) * by_replicate.var())
