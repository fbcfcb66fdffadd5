"""Ratios of mean times: between hosts, between two ways of timing, and between two sets of results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.intervals import Estimate, paired_ratio, t_interval, unpaired_ratio
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION

_ORIGIN = ["host", "implementation", "source"]


def fastest_host(trials: pd.DataFrame) -> str:
    """Name the host with the lowest geometric mean time, over the operations that every host has."""
    if trials.empty:
        return ""
    means = trials.pivot_table("mean_us", OPERATION, "host", observed=True, sort=False)
    in_common = means.dropna()
    if in_common.empty:
        return str(trials["host"].iloc[0])
    return str(np.log(in_common).mean().idxmin())


def paired_ratios(
    numerators: pd.DataFrame, denominators: pd.DataFrame, on: Sequence[str], name: str
) -> pd.DataFrame:
    """Divide each cell's mean time by that of the matching trials, block by block.

    Args:
        numerators: Trials. The result has a row for each of their cells.
        denominators: The trials to divide by.
        on: The columns in which the two trials of a pair agree, besides `repetition`.
        name: The name of the ratio's column.
    """
    keys = [*on, "repetition"]
    pairs = numerators.merge(denominators[[*keys, "mean_us"]], on=keys, suffixes=("", "_other"))
    rows = []
    for cell, of_cell in pairs.groupby(CELL, observed=True, sort=False):
        ratio, _p_value = paired_ratio(of_cell["mean_us"], of_cell["mean_us_other"])
        rows.append(dict(zip(CELL, cell, strict=True)) | ratio.columns(name))
    return pd.DataFrame(rows, columns=[*CELL, *Estimate().columns(name)])


def slowdown(trials: pd.DataFrame) -> pd.DataFrame:
    """Divide every other host's times by the fastest host's."""
    fastest = fastest_host(trials)
    is_fastest = trials["host"] == fastest
    ratios = paired_ratios(trials[~is_fastest], trials[is_fastest], OPERATION, "slowdown")
    return ratios.assign(against=fastest)


def side_by_side(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each operation that both sets of trials have, and each pair of hosts. `ratio` is a ÷ b."""
    cells_of_b: dict[tuple[str, str], list[pd.DataFrame]] = {}
    for cell in _split_into_cells(b):
        cells_of_b.setdefault(_operation_of(cell), []).append(cell)

    rows = []
    for cell in _split_into_cells(a):
        for counterpart in cells_of_b.get(_operation_of(cell), []):
            rows.append(_comparison_row(cell, counterpart))
    if not rows:
        return pd.DataFrame(columns=[*OPERATION, "metric"])
    return pd.DataFrame(rows)


def _split_into_cells(trials: pd.DataFrame) -> list[pd.DataFrame]:
    timed = trials.dropna(subset="mean_us")
    return [cell for _, cell in timed.groupby([*OPERATION, *_ORIGIN], sort=False)]


def _operation_of(cell: pd.DataFrame) -> tuple[str, str]:
    return cell["algorithm"].iloc[0], cell["operation"].iloc[0]


def _comparison_row(a: pd.DataFrame, b: pd.DataFrame) -> dict[str, Any]:
    algorithm, operation = _operation_of(a)
    row: dict[str, Any] = {"algorithm": algorithm, "operation": operation, "metric": "mean_us"}
    for side, trials in (("a", a), ("b", b)):
        row |= t_interval(trials["mean_us"]).columns(side)
        row |= {f"{side}_{label}": trials[label].iloc[0] for label in _ORIGIN}
    exact = (row["a_source"] == "published", row["b_source"] == "published")
    return row | unpaired_ratio(a["mean_us"], b["mean_us"], exact=exact).columns("ratio")
