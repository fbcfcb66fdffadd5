"""Keeping the legend and the title of a user's figure inside it, and clear of its panels, at any width."""

from typing import Any

import matplotlib.figure
from matplotlib.legend import Legend

from pqlab.exhibits import fitting

_USUAL_TITLE_HEIGHT = 0.98


def arrange(figure: matplotlib.figure.Figure) -> fitting.LegendEntries:
    """Hand a figure's title and legends to matplotlib's layout. Returns the entries that are to go above it.

    A seaborn grid has its legend beside the panels, where a narrow figure has no room. Any other legend keeps its
    side and its look, and one that was put inside a panel stays there.
    """
    _bring_title_inside(figure)
    if fitting.needs_tight_layout(figure):  # That layout makes no room for a figure's legend.
        return fitting.LegendEntries()
    if figure.legends and all(map(_is_of_a_grid, figure.legends)):
        return fitting.take_legends(figure)
    for legend in figure.legends:
        if fitting.outside_side(legend) is None and not _is_in_a_panel(legend, figure):
            place = _nearest_side(legend, figure)
            legend.set_bbox_to_anchor(None)
            legend.set_loc(place)
    return fitting.LegendEntries()


def has_too_wide_legend(figure: matplotlib.figure.Figure) -> bool:
    """Whether a legend that the user laid out is wider than the figure has become."""
    return any(legend.get_window_extent().width > figure.bbox.width for legend in figure.legends)


def _bring_title_inside(figure: matplotlib.figure.Figure) -> None:
    """`suptitle(y=1.03)` is the usual way to clear a grid's panels, and would be cut off."""
    for text in figure.texts:
        if text.get_text() == figure.get_suptitle() and text.get_position()[1] > _USUAL_TITLE_HEIGHT:
            figure.suptitle(text.get_text(), fontproperties=text.get_fontproperties())


def _is_of_a_grid(legend: Legend) -> bool:
    is_beside = legend._loc == Legend.codes["center right"]  # type: ignore[attr-defined]
    return is_beside and not legend.get_frame_on() and fitting.outside_side(legend) is None


def _is_in_a_panel(legend: Legend, figure: matplotlib.figure.Figure) -> bool:
    extent = legend.get_window_extent()
    return any(axes.bbox.contains(*extent.min) and axes.bbox.contains(*extent.max) for axes in figure.axes)


def _nearest_side(legend: Legend, figure: matplotlib.figure.Figure) -> Any:
    extent = legend.get_window_extent().transformed(figure.transFigure.inverted())
    across = (extent.x0 + extent.x1) / 2
    up = (extent.y0 + extent.y1) / 2
    distances = {
        "upper center": 1 - up,
        "lower center": up,
        "left center": across,
        "right center": 1 - across,
    }
    return f"outside {min(distances, key=distances.__getitem__)}"
