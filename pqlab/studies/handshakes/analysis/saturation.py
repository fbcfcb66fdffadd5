"""Where more clients stop giving more handshakes, checked against Little's law."""

import math
from typing import Any

import pandas as pd

from pqlab.analysis.intervals import t_interval
from pqlab.tls.analysis.summary import SUITE

PLATEAU = 0.9
"""Levels within 10% of a suite's highest throughput count as saturated."""
COLLAPSE = 0.5
"""A suite that ends below half its highest throughput has not levelled off."""


def saturation(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a suite.

    Little's law says that clients in the system = rate × time in it. `littles_law_ratio` is
    rate × loop time ÷ C at saturation: 1 if every client was looping throughout. The law also
    predicts the onset, as the saturated rate × one client's loop time.
    """
    rows = []
    for suite, group in trials.groupby(SUITE, observed=True):
        by_level = group.groupby("concurrency")["throughput_kb_s"].mean().dropna()
        if by_level.empty or by_level.max() == 0:
            continue
        plateau = by_level.index[by_level >= PLATEAU * by_level.max()]
        saturated = group[group["concurrency"].isin(plateau)]
        blocks = saturated.groupby("repetition")
        collapsed = bool(by_level.iloc[-1] < COLLAPSE * by_level.max())
        reached = bool(plateau.min() < by_level.index.max()) and not collapsed
        row: dict[str, Any] = dict(zip(SUITE, suite, strict=True))
        row |= {
            "saturated": reached,
            "collapsed": collapsed,
            "onset_concurrency": plateau.min() if reached else None,
        }
        row |= t_interval(blocks["throughput_kb_s"].mean()).columns("throughput_kb_s")
        if "loop_ms" in trials:
            rate = t_interval(blocks["handshakes_per_s"].mean())
            in_system = saturated["handshakes_per_s"] * saturated["loop_ms"] / 1e3
            per_client = (in_system / saturated["concurrency"]).groupby(saturated["repetition"]).mean()
            alone_s = group.loc[group["concurrency"] == 1, "loop_ms"].mean() / 1e3
            row |= rate.columns("handshakes_per_s") | t_interval(per_client).columns("littles_law_ratio")
            row["littles_law_onset"] = rate.value * alone_s if reached else math.nan
        rows.append(row)
    table = pd.DataFrame(
        rows, columns=None if rows else [*SUITE, "saturated", "collapsed", "onset_concurrency"]
    )
    return table.astype({"onset_concurrency": "Int64"})
