"""Pairing the trials of two cells block by block, so that whatever changes slowly on a machine cancels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pqlab.analysis import estimates
from pqlab.analysis.estimates import Effect, Sample
from pqlab.analysis.intervals import CONFIDENCE, Estimate

SIGNIFICANCE_LEVEL = round(1 - CONFIDENCE, 10)

Labels = Mapping[str, Any]
"""Values of some of a cell's columns, such as a KEM and a signature."""


@dataclass(frozen=True, eq=False)
class CellTrials:
    """One cell, and its rows of a table of trials."""

    labels: Labels
    rows: pd.DataFrame

    def key(self, columns: Sequence[str]) -> tuple[Any, ...]:
        """The cell's values in `columns`, by which to find its counterpart."""
        return tuple(self.labels[column] for column in columns)

    def matches(self, labels: Labels) -> bool:
        return all(self.labels.get(column) == value for column, value in labels.items())


@dataclass(frozen=True)
class Pairs:
    """One metric of two cells, in each block that has a value for both."""

    a: NDArray[np.float64]
    b: NDArray[np.float64]
    replicates: NDArray[np.int64]
    is_undisturbed: NDArray[np.bool_]
    """False for a disturbed block, and for one whose disturbance is unknown, as in formats 1 and 2."""
    disturbed_count: int = 0

    @classmethod
    def of(cls, rows_of_a: pd.DataFrame, rows_of_b: pd.DataFrame, metric: str) -> "Pairs":
        """Pair two cells' rows by their `repetition`."""
        of_a = _by_block(rows_of_a, metric)
        of_b = _by_block(rows_of_b, metric)
        blocks = sorted(of_a.keys() & of_b.keys())
        replicates = _label_of_blocks(rows_of_a, "replicate")
        disturbed = _label_of_blocks(rows_of_a, "disturbed")
        return cls(
            a=np.array([of_a[block] for block in blocks], dtype=float),
            b=np.array([of_b[block] for block in blocks], dtype=float),
            replicates=np.array([replicates.get(block, 1) for block in blocks], dtype=int),
            is_undisturbed=np.array([not disturbed.get(block, True) for block in blocks], dtype=bool),
            disturbed_count=sum(bool(disturbed.get(block)) for block in blocks),
        )

    def __len__(self) -> int:
        return len(self.a)

    @property
    def replicate_count(self) -> int:
        return len(np.unique(self.replicates))

    @property
    def has_disturbed(self) -> bool:
        return self.disturbed_count > 0

    def have_ratio(self, metric: str) -> bool:
        """Whether every pair has a meaningful ratio: all values are above zero, and the metric has no sign."""
        are_positive = (self.a > 0).all() and (self.b > 0).all()
        return bool(are_positive) and not estimates.may_be_negative(metric)

    def means(self, metric: str) -> tuple[Estimate, Estimate]:
        """Estimate each side's mean over these blocks."""
        of_a = pd.DataFrame({metric: self.a, "replicate": self.replicates})
        of_b = pd.DataFrame({metric: self.b, "replicate": self.replicates})
        return estimates.mean_of(of_a, metric), estimates.mean_of(of_b, metric)

    def differences(self) -> Sample:
        return Sample.of(self.a - self.b, self.replicates)

    def log_ratios(self) -> Sample:
        return Sample.of_log_ratios(self.a, self.b, self.replicates)

    def undisturbed(self) -> "Pairs":
        """Keep the pairs of the blocks that are known to be undisturbed."""
        kept = self.is_undisturbed
        return Pairs(self.a[kept], self.b[kept], self.replicates[kept], self.is_undisturbed[kept])

    def typical_ratio(self) -> Effect:
        return estimates.typical_effect(self.log_ratios()).as_ratio()

    def undisturbed_ratio(self) -> Estimate:
        return self._of_undisturbed(self.undisturbed().typical_ratio())

    def undisturbed_difference(self) -> Estimate:
        return self._of_undisturbed(estimates.typical_effect(self.undisturbed().differences()))

    def _of_undisturbed(self, effect: Effect) -> Estimate:
        """Drop the interval if only one of several replicates has undisturbed blocks: it would hold within that."""
        if self.undisturbed().replicate_count == 1 and self.replicate_count > 1:
            return Estimate(effect.estimate.value)
        return effect.estimate


def split_into_cells(trials: pd.DataFrame, columns: Sequence[str], *, sort: bool = True) -> list[CellTrials]:
    """Split a table of trials by `columns`. Without any, all its rows are one cell."""
    if not columns:
        return [CellTrials({}, trials)] if len(trials) else []
    cells = []
    for values, rows in trials.groupby(list(columns), observed=True, dropna=False, sort=sort):
        known_values = [None if pd.isna(value) else value for value in values]  # NaN would not equal itself.
        cells.append(CellTrials(dict(zip(columns, known_values, strict=True)), rows))
    return cells


def match_cells(
    cells_of_a: Sequence[CellTrials],
    cells_of_b: Sequence[CellTrials],
    conditions: Sequence[str],
    variant_columns: Sequence[str] = (),
) -> list[tuple[CellTrials, CellTrials]]:
    """Find each cell's counterparts on the other side: those that are equal in `conditions`.

    A cell that has several counterparts keeps those that equal it in the most `variant_columns`.
    """
    counterparts: dict[tuple[Any, ...], list[CellTrials]] = {}
    for cell in cells_of_b:
        counterparts.setdefault(cell.key(conditions), []).append(cell)
    candidates = []
    for cell in cells_of_a:
        candidates += [(cell, other) for other in counterparts.get(cell.key(conditions), [])]

    likenesses = [sum(a.labels[name] == b.labels[name] for name in variant_columns) for a, b in candidates]
    best_likeness: dict[CellTrials, int] = {}
    for candidate, likeness in zip(candidates, likenesses, strict=True):
        for cell in candidate:
            best_likeness[cell] = max(best_likeness.get(cell, 0), likeness)
    return [
        (a, b)
        for (a, b), likeness in zip(candidates, likenesses, strict=True)
        if likeness in (best_likeness[a], best_likeness[b])
    ]


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p values by Holm's method. A missing one is no test, and stays missing."""
    adjusted = np.array(p_values, dtype=float)
    tested = np.flatnonzero(~np.isnan(adjusted))
    # statsmodels has this too, but takes a second to import and collects garbage on every call.
    smallest_first = tested[np.argsort(adjusted[tested])]
    multipliers = np.arange(len(tested), 0, -1)
    adjusted[smallest_first] = np.maximum.accumulate(adjusted[smallest_first] * multipliers)
    return adjusted.clip(max=1)


def beside(labels: Labels, figures: Mapping[str, Any]) -> dict[str, Any]:
    """Make a row of a cell's labels and its figures. A label whose name is in use becomes `cell_NAME`."""
    row = {}
    for name, value in labels.items():
        row[f"cell_{name}" if name in figures else name] = value
    return row | dict(figures)


def _by_block(rows: pd.DataFrame, metric: str) -> dict[int, float]:
    """Each block's value. A study's own table may have several rows for one, which are averaged."""
    values = rows[metric].to_numpy(float, na_value=np.nan)
    is_known = np.isfinite(values)
    blocks, positions = np.unique(rows["repetition"].to_numpy(int)[is_known], return_inverse=True)
    means = np.bincount(positions, values[is_known]) / np.bincount(positions)
    return dict(zip(blocks.tolist(), means.tolist(), strict=True))


def _label_of_blocks(rows: pd.DataFrame, column: str) -> dict[int, Any]:
    if column not in rows:
        return {}
    labels = zip(rows["repetition"].tolist(), rows[column].tolist(), strict=True)
    return {block: label for block, label in labels if not pd.isna(label)}
