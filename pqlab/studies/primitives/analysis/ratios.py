"""Ratios of mean times: between hosts, and between two ways of timing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.estimates import Sample, scope, signed_mean
from pqlab.analysis.intervals import Estimate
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
        log_ratios = Sample.of_log_ratios(of_cell["mean_us"], of_cell["mean_us_other"], of_cell["replicate"])
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        row |= signed_mean(log_ratios).map(np.exp).columns(name)
        row["interval_scope"] = scope(log_ratios.replicate_count)
        rows.append(row)
    return pd.DataFrame(rows, columns=[*CELL, *Estimate().columns(name), "interval_scope"])


def slowdown(trials: pd.DataFrame) -> pd.DataFrame:
    """Divide every other host's times by the fastest host's."""
    fastest = fastest_host(trials)
    is_fastest = trials["host"] == fastest
    ratios = paired_ratios(trials[~is_fastest], trials[is_fastest], OPERATION, "slowdown")
    return ratios.assign(against=fastest)
