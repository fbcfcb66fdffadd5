"""Setting the cells of two sets of results side by side, and judging a rerun against an earlier run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis import estimates, pairing, reruns
from pqlab.analysis.estimates import Sample
from pqlab.analysis.intervals import Estimate, ratio_of_estimates, unpaired_ratio
from pqlab.analysis.pairing import CellTrials, Labels, Pairs
from pqlab.analysis.summary import is_estimated, source_column
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.results.sides import side_name
from pqlab.store.imports import NOT_STATED

_NO_VALUES = Sample.of([])


@dataclass(frozen=True)
class Side:
    """One of the two sets of results."""

    cells: Sequence[CellTrials]
    is_exact: bool
    """Whether its figures are printed ones, which count as exact unless they come with an interval."""

    @property
    def cell_columns(self) -> list[str]:
        """The study's cell columns that this side has. A paper's table may lack some."""
        return list(self.cells[0].labels) if self.cells else []


@dataclass(frozen=True)
class Rerun:
    """Which of two measured runs came first, and the baseline that both divide their cells by."""

    earlier: Literal["a", "b"]
    baseline: Labels | None = None

    def earlier_first(self, of_a: Sample, of_b: Sample) -> tuple[Sample, Sample]:
        return (of_a, of_b) if self.earlier == "a" else (of_b, of_a)


def side_by_side(
    a: Side, b: Side, metrics: Sequence[str], rules: ComparisonRules, rerun: Rerun | None = None
) -> pd.DataFrame:
    """Make a row for each cell and metric that both sides have. `ratio` is a ÷ b."""
    cell_columns = dict.fromkeys([*a.cell_columns, *b.cell_columns])
    keys = [name for name in cell_columns if name not in rules.origin_columns]
    baselines = _baseline_cells(a, rules, rerun) | _baseline_cells(b, rules, rerun)
    rows = []
    for cell_a, cell_b in _counterparts(a, b, keys):
        labels = {name: _stated_value(name, cell_a, cell_b) for name in keys}
        labels |= _headings(rules, cell_a, cell_b)
        for metric in metrics:
            of_a = Sample.from_rows(cell_a.rows, metric)
            of_b = Sample.from_rows(cell_b.rows, metric)
            if len(of_a.values) == 0 or len(of_b.values) == 0:
                continue
            mean_of_a = _mean(a, cell_a, metric)
            mean_of_b = _mean(b, cell_b, metric)
            ratio = _ratio_of_means(of_a, of_b, exact=(a.is_exact, b.is_exact))
            scope = _scope((a, of_a), (b, of_b))
            if _states_interval(a, cell_a, metric) or _states_interval(b, cell_b, metric):
                ratio = ratio_of_estimates(_with_interval(a, mean_of_a), _with_interval(b, mean_of_b))
                scope = estimates.UNKNOWN_SCOPE
            # A mean that may be zero leaves the ratio unbounded.
            if mean_of_a.low <= 0 or mean_of_b.low <= 0:
                ratio = Estimate(ratio.value)
            figures = {
                "metric": metric,
                **mean_of_a.columns("a"),
                **mean_of_b.columns("b"),
                **ratio.columns("ratio"),
                **_origin("a", cell_a, metric, rules.origin_columns),
                **_origin("b", cell_b, metric, rules.origin_columns),
                "interval_scope": scope,
            }
            if rerun:
                is_judged = _is_rerun_of(cell_a, cell_b, metric, rules.origin_columns)
                figures |= _agreement_of_means(of_a, of_b, metric, rerun, is_judged=is_judged)
            if rerun and rerun.baseline:
                logs_of_a = _log_ratios(cell_a, baselines, metric)
                logs_of_b = _log_ratios(cell_b, baselines, metric)
                figures["baseline"] = side_name(rerun.baseline)
                figures |= _agreement_of_ratios(logs_of_a, logs_of_b, rerun, is_judged=is_judged)
            rows.append(pairing.beside(labels, figures))
    if not rows:
        return pd.DataFrame(columns=[*keys, "metric"])
    table = pd.DataFrame(rows)
    return table.astype({name: "boolean" for name in ("agrees", "typical_ratio_agrees") if name in table})


def _counterparts(a: Side, b: Side, keys: Sequence[str]) -> list[tuple[CellTrials, CellTrials]]:
    """Match the cells. What a paper does not state of a cell matches anything."""
    stated = [name for name in keys if all(_states(cell, name) for cell in (*a.cells, *b.cells))]
    partly_stated = [name for name in keys if name not in stated]

    def conflict(cell_a: CellTrials, cell_b: CellTrials) -> bool:
        shared = [name for name in partly_stated if _states(cell_a, name) and _states(cell_b, name)]
        return cell_a.key(shared) != cell_b.key(shared)

    return [match for match in pairing.match_cells(a.cells, b.cells, stated) if not conflict(*match)]


def _states(cell: CellTrials, column: str) -> bool:
    return bool(cell.labels.get(column, NOT_STATED) != NOT_STATED)


def _stated_value(column: str, cell_a: CellTrials, cell_b: CellTrials) -> Any:
    return cell_a.labels[column] if _states(cell_a, column) else cell_b.labels.get(column, NOT_STATED)


def _headings(rules: ComparisonRules, cell_a: CellTrials, cell_b: CellTrials) -> dict[str, Any]:
    """The words for a cell's conditions, from whichever side has them."""
    headings: dict[str, Any] = {}
    for cell in (cell_b, cell_a):
        names = [name for name in rules.headings if name in cell.rows and name not in cell.labels]
        headings |= {name: cell.rows[name].iloc[0] for name in names}
    return headings


def _states_interval(side: Side, cell: CellTrials, metric: str) -> bool:
    """Whether a printed figure comes with an interval, as those of an imported summary do."""
    low = f"{metric}_ci_low"
    return side.is_exact and len(cell.rows) == 1 and low in cell.rows and bool(cell.rows[low].notna().all())


def _mean(side: Side, cell: CellTrials, metric: str) -> Estimate:
    if _states_interval(side, cell, metric):
        row = cell.rows.iloc[0]
        return Estimate(float(row[metric]), float(row[f"{metric}_ci_low"]), float(row[f"{metric}_ci_high"]))
    return estimates.mean_of(cell.rows, metric)


def _with_interval(side: Side, mean: Estimate) -> Estimate:
    """Give an exact figure an interval of no width."""
    if side.is_exact and np.isnan(mean.low):
        return Estimate(mean.value, mean.value, mean.value)
    return mean


def _ratio_of_means(a: Sample, b: Sample, exact: tuple[bool, bool]) -> Estimate:
    return unpaired_ratio(_independent_values(a), _independent_values(b), exact=exact)


def _independent_values(sample: Sample) -> NDArray[np.float64]:
    """A value for each trial or, with several replicates, for each replicate. Their mean is the sample's."""
    if sample.replicate_count == 1:
        return sample.values
    means = np.array([values.mean() for values in sample.by_replicate()])
    centred: NDArray[np.float64] = means - means.mean() + sample.values.mean()
    return centred


def _scope(*sides: tuple[Side, Sample]) -> str | None:
    """A ratio's interval holds across replicates only if every side that has trials has several."""
    counts = [sample.replicate_count for side, sample in sides if not side.is_exact]
    return estimates.scope(min(counts)) if counts else None


def _origin(side: str, cell: CellTrials, metric: str, origin_columns: Sequence[str]) -> dict[str, Any]:
    """Say where a side's number came from. Its `method` is the sensor or the model behind a power or an energy."""
    source = source_column(metric)
    method = None if source == "source" else source.replace("_source", "_method")
    columns = {name: name for name in origin_columns} | {"source": source, "path": "path", "method": method}
    return {
        f"{side}_{name}": cell.rows[column].iloc[0] if column in cell.rows else None
        for name, column in columns.items()
    }


def _is_rerun_of(cell_a: CellTrials, cell_b: CellTrials, metric: str, origin_columns: Sequence[str]) -> bool:
    """Estimated energy decides nothing, and one host's figure is no rerun of another's."""
    if is_estimated(cell_a.rows, metric) or is_estimated(cell_b.rows, metric):
        return False
    return cell_a.key(origin_columns) == cell_b.key(origin_columns)


def _baseline_cells(side: Side, rules: ComparisonRules, rerun: Rerun | None) -> dict[CellTrials, CellTrials]:
    """Find, for each cell that has one, the baseline's cell under the same conditions."""
    if rerun is None or rerun.baseline is None:
        return {}
    free_columns = (*rerun.baseline, *rules.variant_columns)
    conditions = [name for name in side.cell_columns if name not in free_columns]
    baselines = [cell for cell in side.cells if cell.matches(rerun.baseline)]
    others = [cell for cell in side.cells if not cell.matches(rerun.baseline)]
    return dict(pairing.match_cells(others, baselines, conditions, rules.variant_columns))


def _log_ratios(cell: CellTrials, baselines: dict[CellTrials, CellTrials], metric: str) -> Sample:
    if cell not in baselines:
        return _NO_VALUES
    pairs = Pairs.of(cell.rows, baselines[cell].rows, metric)
    return pairs.log_ratios() if pairs.have_ratio(metric) else _NO_VALUES


def _agreement_of_means(
    of_a: Sample, of_b: Sample, metric: str, rerun: Rerun, *, is_judged: bool
) -> dict[str, Any]:
    prediction = reruns.Prediction()
    if is_judged:
        prediction = reruns.predict_mean(*rerun.earlier_first(of_a, of_b), metric)
    return {"earlier": rerun.earlier, **prediction.columns()}


def _agreement_of_ratios(
    logs_of_a: Sample, logs_of_b: Sample, rerun: Rerun, *, is_judged: bool
) -> dict[str, Any]:
    prediction = reruns.Prediction()
    if is_judged:
        prediction = reruns.predict_typical_ratio(*rerun.earlier_first(logs_of_a, logs_of_b))
    return {
        **estimates.typical_effect(logs_of_a).as_ratio().estimate.columns("a_typical_ratio"),
        **estimates.typical_effect(logs_of_b).as_ratio().estimate.columns("b_typical_ratio"),
        **prediction.columns("typical_ratio_"),
    }
