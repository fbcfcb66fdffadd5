"""A figure that the user has drawn, and fitting it to a width."""

import sys
import weakref
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np

from pqlab.exhibits import own_legends, style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.fitted_figure import FittedFigure
from pqlab.exhibits.style import Style

_LOWEST_SHRUNK_IN = 3

Size = tuple[float, float]
"""A width and a height in inches."""


@dataclass
class _Sizes:
    """What is remembered of a figure, so that one paper's width never becomes another's."""

    drawn_in: Size
    """The size that the user gave it."""
    fitted_in: Size
    """The size that pqlab last gave it."""
    fitted_width_in: float | None = None
    """The width that was asked for then."""
    chosen_width_in: float | None = None
    """A width that was named for this very figure, which a paper's default does not override."""


_sizes: weakref.WeakKeyDictionary[matplotlib.figure.Figure, _Sizes] = weakref.WeakKeyDictionary()


class OwnFigure(Figure):
    """A user's plot, which is printed at its true size. Several of these may share one matplotlib figure."""

    def __init__(
        self, key: str, caption: str, figure: matplotlib.figure.Figure, width_in: float | None = None
    ) -> None:
        super().__init__(key, caption, figure)
        self._width_in = width_in or _sizes_of(figure).chosen_width_in
        _fit(figure, self._width_in)

    def in_style(self, defaults: Style, width_in: float | None = None) -> Figure:
        """Fit the figure to a paper's width. It keeps the fonts that it was drawn with."""
        width_in = width_in or _sizes_of(self.figure).chosen_width_in or defaults.width_in
        return OwnFigure(self.key, self.caption, self.figure, width_in) if width_in else self

    def _drawing(self) -> matplotlib.figure.Figure:
        if _sizes_of(self.figure).fitted_width_in != self._width_in:
            _fit(self.figure, self._width_in)
        return self.figure

    def _has_true_size(self) -> bool:
        return True


def matplotlib_figure(plot: Any, look: Style) -> matplotlib.figure.Figure | None:
    """Find the figure of axes, a seaborn grid or a figure. `None` for anything else.

    A `seaborn.objects` plot is not drawn until it is needed, and so is drawn here, in `look`.
    """
    objects = sys.modules.get("seaborn.objects")
    if objects and isinstance(plot, objects.Plot):
        return _draw_seaborn_plot(plot, look)
    if isinstance(plot, np.ndarray) and plot.size:  # The panels from `pyplot.subplots`, or from pandas.
        plot = plot.flat[0]
    if isinstance(plot, matplotlib.artist.Artist):
        return plot.get_figure(root=True)
    # What a `seaborn.objects` plot's own `plot()` returns has no public name for its figure.
    drawn = getattr(plot, "figure", None if objects is None else getattr(plot, "_figure", None))
    return drawn if isinstance(drawn, matplotlib.figure.Figure) else None


def _draw_seaborn_plot(plot: Any, look: Style) -> matplotlib.figure.Figure:
    """Such a plot ignores matplotlib's settings for those of its class. Its own `theme` overrides both."""
    theme = plot.config.theme
    earlier = dict(theme)
    with style.applied(look):
        drawn = matplotlib.figure.Figure()
        theme.update(matplotlib.rcParams)
        try:
            plot.on(drawn).plot()
        finally:
            theme.update(earlier)
        _fit(drawn, None)
    return drawn


def choose_width(drawn: matplotlib.figure.Figure, width_in: float) -> None:
    """Name a width for a figure, which it then has in any paper."""
    _sizes_of(drawn).chosen_width_in = width_in


def finish(drawn: matplotlib.figure.Figure, width_in: float | None) -> None:
    """Lay out a figure at the end of a `styled` block, unless it has become an exhibit in the block."""
    if drawn in _sizes or isinstance(drawn, FittedFigure):
        return
    _sizes_of(drawn).chosen_width_in = width_in
    _fit(drawn, width_in)


def _sizes_of(drawn: matplotlib.figure.Figure) -> _Sizes:
    size_in = (drawn.get_figwidth(), drawn.get_figheight())
    sizes = _sizes.setdefault(drawn, _Sizes(size_in, size_in))
    if size_in != sizes.fitted_in:  # The user has resized it since.
        sizes.drawn_in = size_in
        sizes.fitted_in = size_in
        sizes.chosen_width_in = size_in[0]
    return sizes


def _fit(drawn: matplotlib.figure.Figure, width_in: float | None) -> None:
    """Lay a figure out for a width. With `None` it has its own, up to a page's."""
    sizes = _sizes_of(drawn)
    sizes.fitted_width_in = width_in
    sizes.fitted_in = _size_for(sizes.drawn_in, width_in or min(sizes.drawn_in[0], style.PAGE_IN))
    # Panels that were placed by hand stay as they are.
    if not isinstance(drawn, FittedFigure) and any(axes.get_subplotspec() for axes in drawn.axes):
        drawn = FittedFigure.adopt(drawn, own_legends.arrange(drawn))
    drawn.set_size_inches(sizes.fitted_in, forward=False)
    if isinstance(drawn, FittedFigure):
        if own_legends.has_too_wide_legend(drawn):
            drawn.gather_legends()
        drawn.hand_over()


def _size_for(drawn_in: Size, width_in: float) -> Size:
    own_width_in, own_height_in = drawn_in
    in_proportion_in = own_height_in * width_in / own_width_in
    # Text keeps its size, so a figure that shrinks in proportion soon has no room for anything else.
    return width_in, min(own_height_in, max(in_proportion_in, _LOWEST_SHRUNK_IN))
