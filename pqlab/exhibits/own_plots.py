"""For plots that users draw themselves: pqlab's look, its intervals, and a caption with the run's provenance."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd
from matplotlib import pyplot

from pqlab.analysis.estimates import mean_of
from pqlab.errors import PqlabError, choose
from pqlab.exhibits import colours, own_figure, style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.own_figure import OwnFigure
from pqlab.exhibits.provenance import Sources, with_provenance
from pqlab.exhibits.style import Style, Width
from pqlab.public_calls import public


@public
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
                own_figure.finish(pyplot.figure(number), style.current().width_in)


@public
def figure(
    key: str, plot: Any, run: Sources | None = None, caption: str = "", width: Width | None = None
) -> Figure:
    """Make a plot of your own into an exhibit, which has a caption and which `paper.add` and `save` take.

    Args:
        key: The name of its files.
        plot: A matplotlib figure or axes, or what a seaborn function returned. It is laid out afresh.
        run: The results that it shows, or a list of them. The caption then says where they came from.
        caption: What it shows.
        width: `column`, `page`, or a number of inches. By default it keeps its own, up to a page's.
    """
    chosen = Style.checked(width).over(style.current())
    drawn = own_figure.matplotlib_figure(plot, chosen)
    if drawn is None:
        raise PqlabError(
            f"`report.figure` takes a key and then a plot, and got a {type(plot).__name__} as the plot. Give it a "
            "matplotlib figure or axes, or what a seaborn function returned."
        )
    caption = with_provenance(caption, run)
    if chosen.width_in:
        own_figure.choose_width(drawn, chosen.width_in)
    return OwnFigure(key, caption, drawn)


@public
def palette(names: Iterable[str]) -> dict[str, str] | None:
    """Give each algorithm or suite the colour that it has in pqlab's figures, as seaborn's `palette=` takes it.

        sns.pointplot(trials, x="latency_ms", y="signature", hue="kem", palette=report.palette(trials["kem"]))

    Args:
        names: KEMs, signatures, or suites such as "X25519 + ML-DSA-44", in any spelling. They may repeat. A suite
            has its KEM's colour. Any other names take turns with seven colours.
    """
    return colours.palette(names) or None  # Seaborn warns of a palette for a plot without rows.


@public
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
