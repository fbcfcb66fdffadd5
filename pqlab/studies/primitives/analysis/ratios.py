"""Ratios of mean times: between hosts, and between two ways of timing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pqlab.analysis.intervals import Estimate, paired_ratio
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION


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
