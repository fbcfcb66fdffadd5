"""For plots that users draw themselves: pqlab's look, its intervals, and a caption with the run's provenance."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.figure
import pandas as pd
from matplotlib import pyplot

from pqlab.analysis.estimates import mean_of
from pqlab.errors import PqlabError, choose
from pqlab.exhibits import fitting, style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.fitted_figure import FittedFigure
from pqlab.exhibits.provenance import with_provenance
from pqlab.exhibits.style import Style, Width
from pqlab.results.base import Results

_LOWEST_SHRUNK_IN = 3


@contextlib.contextmanager
def styled(
    width: Width | None = None, font: str | None = None, font_size: float | None = None
) -> Iterator[None]:
    """Give the plots that are drawn in a `with` block the look of pqlab's figures.

        with report.styled(width="column", font="serif", font_size=8):
            sns.scatterplot(trials, x="latency_ms", y="server_cpu_ms_per_conn")

    pqlab's own figures that are made in the block take this width and font too.

    Args:
        width: `column`, `page`, a number of inches, or a length such as `8.5cm`.
        font: `serif`, `sans-serif`, or the name of an installed font. By default it is matplotlib's.
        font_size: In points. By default it is 7.5.
    """
    open_before = set(pyplot.get_fignums())
    with style.applied(Style.checked(width, font, font_size)):
        yield
        for number in pyplot.get_fignums():
            if number not in open_before:
                fit(pyplot.figure(number), style.current().width_in)


def figure(
    key: str, plot: Any, run: Results | None = None, caption: str = "", width: Width | None = None
) -> Figure:
    """Make a plot of your own into an exhibit, which has a caption and which `paper.add` and `save` take.

    Args:
        key: The name of its files.
        plot: A matplotlib figure or axes, or what a seaborn function returned. It is laid out afresh.
        run: The results that it shows. The caption then says where they came from.
        caption: What it shows.
        width: `column`, `page`, or a number of inches. By default it keeps its own, up to a page's.
    """
    drawn = matplotlib_figure(plot)
    if drawn is None:
        raise PqlabError(
            f"`report.figure` takes a key and then a plot, and got a {type(plot).__name__} as the plot. Give it a "
            "matplotlib figure or axes, or what a seaborn function returned."
        )
    if run is not None:
        caption = with_provenance(caption, run)
    fit(drawn, Style.checked(width).over(style.current()).width_in)
    return Figure(key, caption, drawn)


def matplotlib_figure(plot: Any) -> matplotlib.figure.Figure | None:
    """Find the figure of an axes, a seaborn grid or a figure. `None` for anything else."""
    drawn = getattr(plot, "figure", None)
    return drawn if isinstance(drawn, matplotlib.figure.Figure) else None


def fit(drawn: matplotlib.figure.Figure, width_in: float | None) -> None:
    """Lay a user's figure out for a width. With `None` it keeps its own, up to a page's."""
    own_width_in, own_height_in = drawn.get_size_inches()
    if width_in is None and not isinstance(drawn, FittedFigure):
        width_in = min(own_width_in, style.PAGE_IN)
    if width_in is not None:
        in_proportion_in = own_height_in * width_in / own_width_in
        # Text keeps its size, so a figure that shrinks in proportion soon has no room for anything else.
        height_in = min(own_height_in, max(in_proportion_in, _LOWEST_SHRUNK_IN))
        drawn.set_size_inches(width_in, height_in)
    if not any(axes.get_subplotspec() for axes in drawn.axes):
        return  # Its panels were placed by hand, or it has none.
    if not isinstance(drawn, FittedFigure):
        drawn = FittedFigure.adopt(drawn, _take_legend_of_grid(drawn))
    drawn.hand_over()


def _take_legend_of_grid(drawn: matplotlib.figure.Figure) -> fitting.LegendEntries:
    """A seaborn grid has its legend beside the panels, where a narrow figure has no room. Others stay in place."""
    if not drawn.legends or fitting.needs_tight_layout(drawn):
        return fitting.LegendEntries()
    return fitting.take_legends(drawn)


def t_bounds(trials: pd.DataFrame, metric: str | None = None) -> Callable[[pd.Series], tuple[float, float]]:
    """Make seaborn's `errorbar=` draw the 95% t intervals that pqlab's tables give for means.

        sns.pointplot(trials, x="latency_ms", y="signature", hue="kem", errorbar=report.t_bounds(trials, "latency_ms"))

    Seaborn's own bootstrap is too narrow on a few trials, and takes no account of replicates. Set a log scale
    after plotting, or seaborn averages logarithms.

    Args:
        trials: The DataFrame that is plotted: some rows of `run.table("trials")`, with their `replicate`.
        metric: The column that is plotted.
    """
    if not isinstance(trials, pd.DataFrame) or metric is None:
        raise PqlabError(
            "`t_bounds` needs the trials, to see which replicate each value is from. "
            'Write `errorbar=report.t_bounds(trials, "latency_ms")`.'
        )
    column = choose("column", metric, map(str, trials.columns))
    if not trials.index.is_unique:
        raise PqlabError(
            "`t_bounds` cannot tell these rows apart. Call `.reset_index(drop=True)` on them first."
        )

    def bounds(plotted: pd.Series) -> tuple[float, float]:
        rows = trials.reindex(plotted.index)
        _require_same_values(plotted, rows[column])
        estimate = mean_of(rows, column)
        return estimate.low, estimate.high

    return bounds


def _require_same_values(plotted: pd.Series, given: pd.Series) -> None:
    """Refuse to draw the interval of one quantity around the mean of another."""
    if not plotted.astype(float).equals(given.astype(float)):
        raise PqlabError(
            f"the plot does not show the '{given.name}' of the rows that `t_bounds` was given. Give both the same "
            "DataFrame and column, and set any log scale after plotting."
        )
