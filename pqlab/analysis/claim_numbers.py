"""Computing a claim's numbers from a table of trials, with their noise."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from pqlab import project_code
from pqlab.analysis import counting_noise, jackknife
from pqlab.analysis.claims import Claim
from pqlab.analysis.evidence import TRANSFORMS, Evidence, Noise, Numbers
from pqlab.analysis.intervals import TAIL
from pqlab.analysis.jackknife import LeftOut
from pqlab.analysis.summary import is_estimated, source_column

_TINY = 1e-30
_HUGE = 1e30


class ClaimTrials:
    """The trials that some claims are judged on. It keeps the cells' means, which the claims share."""

    def __init__(self, trials: pd.DataFrame, cell_columns: Sequence[str]) -> None:
        # A claim's function could also read an estimate from a column that is not its metric.
        estimated = [column for column in trials if is_estimated(trials, column)]
        self.rows = trials.assign(**dict.fromkeys(estimated, math.nan))
        self._cell_columns = cell_columns
        self._means: dict[tuple[tuple[str, ...], LeftOut | None], pd.DataFrame] = {}

    def is_exact(self, claim: Claim) -> bool:
        """Whether a claim's number has no interval, since it is published or simply observed."""
        return claim.scale == "observed" or set(self.rows[source_column(claim.metric)]) == {"published"}

    def evidence(self, claim: Claim) -> Evidence | None:
        """Compute a claim's numbers and their noise. `None` means that the trials give no finite number."""
        values = _statistic(claim, self._input(claim)).dropna()
        if values.empty or not math.isfinite(Evidence(claim, values).deciding_value):
            return None
        if self.is_exact(claim):
            return Evidence(claim, values, [Noise.none(len(values))])
        between_units = self._jackknife_noise(claim, values)
        if between_units is None:
            return Evidence(claim, values)
        of_counting = self._counting_noise(claim, values)
        return Evidence(claim, values, [between_units, of_counting] if of_counting else [between_units])

    def needs_a_failed_cell(self, claim: Claim) -> bool:
        """Whether a project's claim depends on a cell in which nothing completed, which a mean would skip."""
        if claim.is_built_in or claim.scale == "observed" or "completed" not in self.rows:
            return False
        cells = self._cells(claim)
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

    def values_without_each(self, claim: Claim) -> dict[str, float]:
        """Compute the deciding number without each value of the columns `claim.drop_each`, where that leaves one."""
        rows = self._input(claim)
        deciding_values = {}
        for column in claim.drop_each:
            for dropped in rows[column].unique():
                values = _statistic_or_nothing(claim, rows[rows[column] != dropped]).dropna()
                if not values.empty:
                    deciding_values[str(dropped)] = Evidence(claim, values).deciding_value
        return deciding_values

    def _input(self, claim: Claim) -> pd.DataFrame:
        return self.rows if claim.scale == "observed" else self._cells(claim)

    def _keys(self, claim: Claim) -> list[str]:
        # A paper's table may lack some of the columns that tell a run's cells apart.
        return [column for column in claim.cell or self._cell_columns if column in self.rows]

    def _cells(self, claim: Claim, without: LeftOut | None = None) -> pd.DataFrame:
        keys = self._keys(claim)
        which = (tuple(keys), without)
        if which not in self._means:
            rows = without.remove_from(self.rows) if without else self.rows
            metrics = list(rows.select_dtypes("number").columns.difference(keys))
            self._means[which] = _by_cell(rows, keys, metrics, "mean")
        return self._means[which]

    def _jackknife_noise(self, claim: Claim, values: pd.Series) -> Noise | None:
        transform = TRANSFORMS[claim.scale]
        strata = []
        for stratum in jackknife.strata_of(self.rows, claim.metric):
            without_one = [_recomputed(claim, self._cells(claim, left_out), values) for left_out in stratum]
            strata.append(transform.forward(np.array(without_one)))
        found = jackknife.standard_errors(strata)
        if found is None:
            return None

        noise = Noise(transform, found.errors, found.errors, found.freedom)
        reaches_zero = (values > 0).all() and (noise.lows(values.to_numpy(), TAIL / len(values)) <= 0).any()
        # An interval that cannot reach zero would decide a test against zero by itself.
        is_tested_against_zero = 0 in (claim.at_least, claim.at_most)
        may_use_logarithms = claim.scale == "linear" and reaches_zero and not is_tested_against_zero
        if may_use_logarithms and self._is_positive(claim, values):
            # The standard error of a logarithm is the relative standard error (the delta method).
            relative = found.errors / values.to_numpy()
            return replace(noise, transform=TRANSFORMS["ratio"], errors_below=relative, errors_above=relative)
        return noise

    def _is_positive(self, claim: Claim, values: pd.Series) -> bool:
        """Whether the numbers stay above zero for any positive readings, as a mean does and a difference does not.

        It tries the extremes: all the readings tiny, and each cell's reading huge in turn. A number that none of
        them moves comes from another column than the claim's metric, and may be anything.
        """
        cells = self._cells(claim)
        readings = cells[claim.metric].astype(float)
        if (self.rows[claim.metric] < 0).any():
            return False
        extremes = [readings * _TINY]
        extremes += [readings.mask(readings.index == cell, _HUGE) for cell in readings.dropna().index]
        has_moved = np.zeros(len(values), dtype=bool)
        for extreme in extremes:
            at_extreme = _recomputed(claim, cells.assign(**{claim.metric: extreme}), values)
            if not (at_extreme > 0).all():
                return False
            has_moved |= at_extreme != values.to_numpy()
        return bool(has_moved.all())

    def _counting_noise(self, claim: Claim, values: pd.Series) -> Noise | None:
        """Find the noise that the numbers have from counting alone. `None` if the metric is no rate or count.

        Each cell's rate is moved to its limits in turn, and the numbers' moves are added up in squares.
        For the difference of two rates that is Newcombe's method (Statistics in Medicine 17, 1998).
        """
        cells = self._cells(claim)
        trial_counts = _by_cell(self.rows, self._keys(claim), [claim.metric], "count")[claim.metric]
        limits = counting_noise.limits_of_cells(self.rows, cells.assign(trials=trial_counts), claim.metric)
        if limits is None:
            return None

        transform = TRANSFORMS[claim.scale]
        centres = transform.forward(values.to_numpy())
        readings = cells[claim.metric].astype(float)
        squares_below = np.zeros(len(values))
        squares_above = np.zeros(len(values))
        for cell in readings.dropna().index:
            moves = [np.zeros(len(values))]
            for limit in limits.loc[cell]:
                moved = cells.assign(**{claim.metric: readings.mask(readings.index == cell, limit)})
                moves.append(transform.forward(_recomputed(claim, moved, values)) - centres)
            squares_below += np.nanmin(moves, axis=0) ** 2
            squares_above += np.nanmax(moves, axis=0) ** 2
        z_critical = stats.norm.isf(TAIL)
        return Noise(transform, np.sqrt(squares_below) / z_critical, np.sqrt(squares_above) / z_critical)


def _by_cell(rows: pd.DataFrame, keys: list[str], metrics: list[str], reduction: str) -> pd.DataFrame:
    if not keys:
        return rows[metrics].agg(reduction).to_frame().T
    reduced = rows.groupby(keys, observed=True, dropna=False)[metrics].agg(reduction)
    # The copy joins the columns into one block of memory, with which the claims' functions run faster.
    return reduced.copy().reset_index()


def _statistic(claim: Claim, rows: pd.DataFrame) -> pd.Series:
    returned = claim.function(rows.copy(deep=False), claim.metric)
    # A comparison such as `mean < 5` would pass for the number 1, and give a verdict that means nothing.
    is_number = isinstance(returned, numbers.Real) and not isinstance(returned, bool)
    is_numbers = isinstance(returned, pd.Series) and not pd.api.types.is_bool_dtype(returned)
    if not (is_number or is_numbers):
        raise project_code.ProjectCodeError(
            f"{claim.place}: a claim returns its deciding number, but this returned {type(returned).__name__}. "
            "Return the number, and give the threshold as `at_least` or `at_most`."
        )
    values = pd.Series(returned, dtype=float)
    if len(values) > 1 and math.isfinite(claim.at_least) and not (claim.each or claim.is_built_in):
        raise project_code.ProjectCodeError(
            f"{claim.place}: of several numbers the largest decides, so `at_least` would say nothing of the others. "
            "Return one number, or give `each=True`."
        )
    return values


def _statistic_or_nothing(claim: Claim, cells: pd.DataFrame) -> pd.Series:
    """Compute a claim's numbers, or none if a cell that it looks up was left out."""
    try:
        return _statistic(claim, cells)
    except (LookupError, ValueError):
        return pd.Series(dtype=float)


def _recomputed(claim: Claim, cells: pd.DataFrame, values: pd.Series) -> Numbers:
    """Compute each of `values` again from other cells. One that they do not give is NaN."""
    return np.asarray(_statistic_or_nothing(claim, cells).reindex(values.index), dtype=float)
