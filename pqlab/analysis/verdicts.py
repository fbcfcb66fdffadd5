"""A verdict on each claim, by the same test on a paper's tables and on a run."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pqlab import project_code
from pqlab.analysis.claims import Claim, Scale
from pqlab.analysis.intervals import Estimate, jackknife_of_largest
from pqlab.analysis.power import NOT_MEASURED, SHARED
from pqlab.analysis.summary import is_estimated, source_column
from pqlab.errors import nearest_name

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"

_SIMILAR_ENOUGH_FOR_A_TYPO = 0.75
_TINY = 1e-30
_HUGE = 1e30

COLUMNS = (
    *("id", "paper", "claim", "number", "threshold"),
    *("published_verdict", "published_value", "published_why"),
    *("run_verdict", "run_value", "run_value_ci_low", "run_value_ci_high", "run_why"),
    *("remark", "study"),
)


@dataclass(frozen=True)
class _Transform:
    """To the scale on which an interval is symmetric, and back."""

    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]


def _fisher_z(correlation: Any) -> Any:
    return np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))


_TRANSFORMS: dict[Scale, _Transform] = {
    "linear": _Transform(np.positive, np.positive),
    "ratio": _Transform(np.log, np.exp),
    "correlation": _Transform(_fisher_z, np.tanh),
}


@dataclass(frozen=True)
class Verdict:
    """The verdict on one claim, its deciding number, and the reason if it is undecided."""

    verdict: str
    number: Estimate = Estimate()  # noqa: RUF009 (it is immutable)
    why: str = ""


def judge(claim: Claim, trials: pd.DataFrame, cell_columns: Sequence[str]) -> Verdict:
    """Judge a claim on a table that has one row for each trial.

    A run's verdict needs its whole interval on one side of the threshold. A published table has only its value.
    """
    if claim.metric not in trials or trials[claim.metric].isna().all():
        return Verdict(NOT_MEASURED, why=_why_no_reading(claim, trials))
    if is_estimated(trials, claim.metric):
        return Verdict(NOT_MEASURED, why="estimated energy decides no claim")
    # The function could also read an estimate from a column that is not its metric.
    trials = trials.assign(**{column: math.nan for column in trials if is_estimated(trials, column)})
    # A paper's table may lack some of the columns that tell a run's cells apart.
    keys = [column for column in claim.cell or cell_columns if column in trials]

    with project_code.errors_located(), np.errstate(divide="ignore", invalid="ignore"):
        try:
            number = _deciding_number(claim, trials, keys)
            needs_a_failed_cell = _needs_a_failed_cell(claim, trials, keys)
        except LookupError as error:
            # A project's claim looks its cells up, and a run with a smaller grid is no error.
            place = project_code.place_of(error)
            if place is None:
                raise
            missing = error if isinstance(error, KeyError) else "such row"
            return Verdict(
                NOT_MEASURED, why=f"the cells have no {missing} ({project_code.describe_place(place)})"
            )

    if needs_a_failed_cell:
        return Verdict(INCONCLUSIVE, why="every attempt failed in a cell that it needs")
    if not math.isfinite(number.value):
        lacking = (
            "the grid lacks the cells"
            if claim.is_built_in
            else "a value that it needs is missing or estimated"
        )
        return Verdict(NOT_MEASURED, why=lacking)
    if claim.network and SHARED in set(trials.get("energy_covers", ())):
        return Verdict(INCONCLUSIVE, number, "both ends were one machine")
    is_published = set(trials[source_column(claim.metric)]) == {"published"}
    return _against_threshold(claim, number, is_exact=is_published or claim.scale == "observed")


def verdict_row(claim: Claim, on_published: Verdict, on_run: Verdict) -> dict[str, Any]:
    """Make a claim's row of the table of verdicts, which has `COLUMNS`."""
    return {
        "id": claim.name,
        "paper": claim.paper,
        "claim": claim.text,
        "number": claim.number,
        "threshold": claim.threshold,
        "published_verdict": on_published.verdict,
        "published_value": on_published.number.value,
        "published_why": on_published.why,
        "run_verdict": on_run.verdict,
        **on_run.number.columns("run_value"),
        "run_why": on_run.why,
        "remark": claim.remark,
        "study": claim.study,
    }


def _against_threshold(claim: Claim, number: Estimate, *, is_exact: bool) -> Verdict:
    low = number.value if is_exact else number.low
    high = number.value if is_exact else number.high
    if math.isnan(low) and claim.scale == "ratio" and number.value <= 0:
        return Verdict(INCONCLUSIVE, number, "the scale `ratio` needs a number above zero")
    if math.isnan(low):
        return Verdict(INCONCLUSIVE, number, "too few repetitions")
    if claim.at_least <= low and high <= claim.at_most:
        return Verdict(SUPPORTED, number)
    if high < claim.at_least or low > claim.at_most:
        return Verdict(CONTRADICTED, number)
    return Verdict(INCONCLUSIVE, number, "the interval spans the threshold")


def _needs_a_failed_cell(claim: Claim, trials: pd.DataFrame, keys: list[str]) -> bool:
    """Whether a project's claim depends on a cell in which nothing completed, which a mean would skip."""
    if claim.is_built_in or claim.scale == "observed" or "completed" not in trials:
        return False
    cells = _cell_means(trials, keys)
    has_failed = (cells["completed"] == 0) & cells[claim.metric].isna()
    if not has_failed.any():
        return False
    # If some value in that cell's place would change the number, the number depends on the cell.
    without_it = _statistic(claim, cells)
    for stand_in in (_TINY, _HUGE):
        filled = cells.assign(**{claim.metric: cells[claim.metric].mask(has_failed, stand_in)})
        if not _statistic(claim, filled).equals(without_it):
            return True
    return False


def _why_no_reading(claim: Claim, trials: pd.DataFrame) -> str:
    if claim.is_built_in or claim.metric in trials:
        return "no such reading"
    nearest = nearest_name(claim.metric, trials.columns, _SIMILAR_ENOUGH_FOR_A_TYPO)
    hint = f"; did you mean '{nearest}'?" if nearest else ""
    return f"the trials have no '{claim.metric}' ({claim.place}){hint}"


def _deciding_number(claim: Claim, trials: pd.DataFrame, keys: list[str]) -> Estimate:
    if claim.scale == "observed":
        return Estimate(float(_statistic(claim, trials).max()))
    values = _statistic(claim, _cell_means(trials, keys)).dropna()
    if values.empty:
        return Estimate()

    blocks = trials["repetition"].unique()
    leaving_one_out = []
    if len(blocks) > 1:
        for block in blocks:
            others = trials[trials["repetition"] != block]
            leaving_one_out.append(_statistic_or_nan(claim, _cell_means(others, keys)).reindex(values.index))
    transform = _TRANSFORMS[claim.scale]
    interval = jackknife_of_largest(transform.forward(values), transform.forward(np.array(leaving_one_out)))
    return interval.map(transform.back)._replace(value=values.max())


def _cell_means(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    metrics = trials.select_dtypes("number").columns.difference(keys)
    if not keys:
        return trials[metrics].mean().to_frame().T
    return trials.groupby(keys, observed=True, dropna=False)[metrics].mean().reset_index()


def _statistic(claim: Claim, rows: pd.DataFrame) -> pd.Series:
    returned = claim.function(rows, claim.metric)
    # A comparison such as `mean < 5` would pass for the number 1, and give a verdict that means nothing.
    is_number = isinstance(returned, numbers.Real) and not isinstance(returned, bool)
    is_numbers = isinstance(returned, pd.Series) and not pd.api.types.is_bool_dtype(returned)
    if not (is_number or is_numbers):
        raise project_code.ProjectCodeError(
            f"{claim.place}: a claim returns its deciding number, but this returned {type(returned).__name__}. "
            "Return the number, and give the threshold as `at_least` or `at_most`."
        )
    values = pd.Series(returned, dtype=float)
    if len(values) > 1 and math.isfinite(claim.at_least) and not claim.is_built_in:
        raise project_code.ProjectCodeError(
            f"{claim.place}: of several numbers the largest decides, so `at_least` would say nothing of the others. "
            "Return one number, or return their reciprocals and use `at_most`."
        )
    return values


def _statistic_or_nan(claim: Claim, cells: pd.DataFrame) -> pd.Series:
    """In an unfinished run, leaving a block out may leave a cell out."""
    try:
        return _statistic(claim, cells)
    except (LookupError, ValueError):
        return pd.Series(dtype=float)
