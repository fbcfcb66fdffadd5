"""Where more clients stop giving more handshakes, checked against Little's law."""

import math
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.analysis.intervals import Estimate
from pqlab.tls.analysis.summary import SUITE

PLATEAU = 0.9
"""Levels within 10% of a suite's highest throughput count as saturated."""
COLLAPSE = 0.5
"""A suite that ends below half its highest throughput has not levelled off."""


def find_saturation(trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each suite that has a throughput: whether it saturated, from which load, and at what rate."""
    rows = []
    for suite, of_suite in trials.groupby(SUITE, observed=True):
        if of_suite["throughput_kb_s"].max() > 0:
            rows.append(dict(zip(SUITE, suite, strict=True)) | _saturation_of_suite(of_suite))
    if rows:
        table = pd.DataFrame(rows)
    else:
        table = pd.DataFrame(columns=[*SUITE, "saturated", "collapsed", "onset_concurrency"])
    return table.astype({"onset_concurrency": "Int64"})


def _saturation_of_suite(trials: pd.DataFrame) -> dict[str, Any]:
    throughput_by_level = trials.groupby("concurrency")["throughput_kb_s"].mean().dropna()
    highest = throughput_by_level.max()
    plateau_levels = throughput_by_level.index[throughput_by_level >= PLATEAU * highest]
    has_collapsed = bool(throughput_by_level.iloc[-1] < COLLAPSE * highest)
    is_saturated = bool(plateau_levels.min() < throughput_by_level.index.max()) and not has_collapsed

    on_plateau = trials[trials["concurrency"].isin(plateau_levels)]
    throughput = _mean_over_blocks(on_plateau, "throughput_kb_s")
    row = {
        "saturated": is_saturated,
        "collapsed": has_collapsed,
        "onset_concurrency": plateau_levels.min() if is_saturated else None,
        **throughput.columns("throughput_kb_s"),
    }
    if "loop_ms" in trials:  # A paper's table has no loop times.
        row |= _littles_law(trials, on_plateau, is_saturated)
    return row | scope_of(on_plateau)


def _mean_over_blocks(trials: pd.DataFrame, metric: str) -> Estimate:
    """Average within each block first, since its loads share its conditions and are not independent."""
    block = [name for name in ("replicate", "repetition") if name in trials]
    return mean_of(trials.groupby(block, as_index=False)[metric].mean(), metric)


def _littles_law(trials: pd.DataFrame, on_plateau: pd.DataFrame, is_saturated: bool) -> dict[str, float]:
    """Apply Little's law, by which the clients in a system are its rate × the time that each spends in it.

    `littles_law_ratio` is rate × loop time ÷ C on the plateau, which is 1 if every client was looping throughout.
    `littles_law_onset` is the load at which saturation should begin: the plateau's rate × one client's loop time.
    """
    rate = _mean_over_blocks(on_plateau, "handshakes_per_s")
    busy_clients = on_plateau["handshakes_per_s"] * on_plateau["loop_ms"] / 1e3
    shares = on_plateau.assign(busy_share=busy_clients / on_plateau["concurrency"])
    lone_loop_s = trials.loc[trials["concurrency"] == 1, "loop_ms"].mean() / 1e3
    return {
        **rate.columns("handshakes_per_s"),
        **_mean_over_blocks(shares, "busy_share").columns("littles_law_ratio"),
        "littles_law_onset": rate.value * lone_loop_s if is_saturated else math.nan,
    }
