"""Keeping a run's two passes apart: short trials give the timings, and long windows give the energy."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

ONLY_IN_THE_PASS = "only the windows of the energy pass have one"
"""Why a timing trial has no energy."""


def is_energy_window(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows of a table of trials, or of hosts in trials, that come from the energy pass."""
    if "purpose" not in rows:
        return pd.Series(False, index=rows.index)
    return rows["purpose"] == "energy"


def timing_rows(trials: pd.DataFrame) -> pd.DataFrame:
    """Leave out the windows of the energy pass."""
    return trials[~is_energy_window(trials)]


def energy_rows(trials: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows that energy is taken from: the windows of the energy pass, or all if there are none."""
    is_window = is_energy_window(trials)
    return trials[is_window] if is_window.any() else trials


def without_values(trials: pd.DataFrame, is_blanked: pd.Series, columns: Sequence[str]) -> pd.DataFrame:
    """Make the values of `columns` missing in the rows that `is_blanked` marks."""
    blanked = {}
    for column in columns:
        values = trials[column]
        if values.dtype == bool:
            values = values.astype("boolean")
        blanked[column] = values.mask(is_blanked)
    return trials.assign(**blanked)


def interpolated_idle_mw(windows: pd.DataFrame) -> pd.Series:
    """Interpolate the idle power at the middle of each of one host's windows in one block.

    A window that has an idle power on one side only, as at the end of an unfinished run, gets that one.
    """
    middles_utc = windows["start_utc"] + (windows["end_utc"] - windows["start_utc"]) / 2
    middles_s = (middles_utc - middles_utc.min()).dt.total_seconds()
    known_s = middles_s[windows["idle"] & windows["mean_power_mw"].notna()].sort_values()
    if known_s.empty:
        return pd.Series(np.nan, index=windows.index)
    known_mw = windows.loc[known_s.index, "mean_power_mw"]
    return pd.Series(np.interp(middles_s, known_s, known_mw), index=windows.index)
