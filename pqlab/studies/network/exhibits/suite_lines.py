"""What the network study's figures share: a line for each suite, against the factor that a sweep varies."""

from typing import Any

import pandas as pd
import seaborn as sns

from pqlab.exhibits import colours, plots
from pqlab.exhibits.selection import Load

DELAYS = Load("delay_ms", "delay_ms", "a delay each way of", unit=" ms")
MTUS = Load("mtu", "mtu", "an MTU of", unit=" bytes")
LOSSES = Load("loss_percent", "loss_percent", "a loss of", unit="%")

PERCENT_LIMITS = (-3, 103)

# Further out, a point would seem to belong to another value on the axis.
_FURTHEST_PLACE = 2


def draw(rows: pd.DataFrame, x: str, y: str, **panels: Any) -> sns.FacetGrid:
    """Draw a line with bars for each suite.

    Args:
        rows: Those of `plots.with_interval_ends` or `plots.with_gaps`, with the column `suite`.
        x: The column along the x axis.
        y: The column with the intervals.
        **panels: The arguments of seaborn's `relplot` that divide the rows into panels.
    """
    suites = list(rows["suite"].unique())
    return sns.relplot(
        rows,
        kind="line",
        **plots.LINES_WITH_INTERVALS,
        x=x,
        y=y,
        hue="suite",
        hue_order=suites,
        palette=colours.palette(suites),
        style="suite",
        style_order=suites,
        dashes=colours.dashes(suites),
        **plots.open_markers(colours.markers(suites)),
        **panels,
    )


def places_side_by_side(cells: pd.DataFrame) -> pd.Series:
    """Number each row's suite outwards from zero. Shifted by that, intervals do not hide each other."""
    numbers = cells.groupby("suite", sort=False).ngroup()
    middle = numbers.max() / 2
    places = numbers - middle
    if middle > _FURTHEST_PLACE:
        return places * _FURTHEST_PLACE / middle
    return places


def shift_note(shifts: pd.Series) -> str:
    """Make a caption's sentence on suites that are drawn side by side, if any is shifted."""
    return "Suites are drawn slightly apart." if shifts.any() else ""
