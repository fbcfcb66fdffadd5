"""Fitting a figure's legend, titles and tick labels into the room that its size leaves them."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text

_WIDEST_LEGEND_SHARE = 0.98
_TICK_LABEL_GAP_PT = 2
_TICK_LABEL_ANGLES = (45, 90)
_BARE_VALUE = re.compile(r"True|False|[-−]?[\d.,]+")
"""A legend's entry that means nothing without its column's name."""
_PLACE_TO_BREAK = re.compile(r"(?<=\w[ -])|(?<=\W )|(?<=\+-)")


@dataclass(frozen=True)
class LegendEntries:
    """What a figure's one legend shows."""

    handles: Sequence[Artist] = ()
    labels: Sequence[str] = ()


def needs_tight_layout(figure: matplotlib.figure.Figure) -> bool:
    """Whether a figure has a part that matplotlib's constrained layout cannot place.

    Those are a colour bar that was added without that layout, and the panels of a seaborn joint plot.
    """
    for axes in figure.axes:
        place = axes.get_subplotspec()
        if place is None:
            continue
        if axes.get_label() == "<colorbar>" or getattr(place.get_gridspec(), "figure", None) is None:
            return True
    return False


def take_legends(figure: matplotlib.figure.Figure) -> LegendEntries:
    """Remove the legends that seaborn gave a figure and its panels, and return each of their entries once."""
    legends: list[Legend | None] = [*figure.legends, *(axes.get_legend() for axes in figure.axes)]
    handles_by_label: dict[str, Artist] = {}
    for legend in filter(None, legends):
        heading = legend.get_title().get_text()
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
            label = text.get_text()
            if handle is None or _is_heading(handle):
                heading = label
                continue
            if heading and _BARE_VALUE.fullmatch(label):
                label = f"{heading} = {label}"
            handles_by_label.setdefault(label, handle)
        legend.remove()
    return LegendEntries(list(handles_by_label.values()), list(handles_by_label))


def _is_heading(handle: Artist) -> bool:
    """Seaborn names a column in its legend with an entry whose handle is a white line."""
    return isinstance(handle, Line2D) and str(handle.get_color()) == "w" and str(handle.get_marker()) == ""


def outside_side(legend: Legend) -> str | None:
    """Name the side, such as "upper", on which matplotlib's layout makes room for a figure's legend."""
    side: str | None = legend._outside_loc  # type: ignore[attr-defined]
    return side


def stack_title_and_legend(figure: matplotlib.figure.Figure) -> float:
    """Put a legend that is above a figure beneath its title, since matplotlib would put both at the very top.

    Returns the share of the figure's height that is left for the layout.
    """
    titles = [text for text in figure.texts if text.get_text() and text.get_text() == figure.get_suptitle()]
    legends = [legend for legend in figure.legends if outside_side(legend) == "upper"]
    if not titles or not legends:
        return 1
    title = titles[0]
    title.set_in_layout(False)
    under_title = title.get_window_extent().y0 / figure.bbox.height
    for legend in legends:
        legend.set_bbox_to_anchor((0, 0, 1, under_title), figure.transFigure)
    return float(min(legend.get_window_extent().y0 for legend in legends) / figure.bbox.height)


def add_legend(figure: matplotlib.figure.Figure, entries: LegendEntries) -> Legend | None:
    """Put a legend above a figure, in as few rows as fit its width."""
    count = len(entries.labels)
    column_counts = {math.ceil(count / rows) for rows in range(1, count + 1)}
    for columns in sorted(column_counts, reverse=True):
        legend = figure.legend(entries.handles, entries.labels, loc="outside upper center", ncols=columns)
        if columns == 1 or legend.get_window_extent().width <= _WIDEST_LEGEND_SHARE * figure.bbox.width:
            return legend
        legend.remove()
    return None


@dataclass(frozen=True)
class Label:
    """A title or an axis label, which may be as long as one side of its panel."""

    text: Text
    axes: Axes
    is_upright: bool

    @property
    def overflows(self) -> bool:
        extent = self.text.get_window_extent()
        if self.is_upright:
            return bool(extent.height > self.axes.bbox.height)
        return bool(extent.width > self.axes.bbox.width)

    def wrap(self) -> None:
        """Break its lines until it fits, or until each is one word."""
        lines = self.text.get_text().splitlines()
        longest_line = max(map(len, lines))
        for characters in range(longest_line - 1, 0, -1):
            wrapped = [_broken(line, characters) for line in lines]
            self.text.set_text("\n".join(wrapped))
            if not self.overflows:
                return


def _broken(line: str, most_characters: int) -> str:
    """Break a line at spaces and hyphens. `textwrap` would not break a name such as SPHINCS+-128f."""
    lines = [""]
    for piece in _PLACE_TO_BREAK.split(line):
        if lines[-1] and len(lines[-1] + piece.rstrip()) > most_characters:
            lines.append("")
        lines[-1] += piece
    return "\n".join(part.rstrip() for part in lines)


def overflowing_labels(figure: matplotlib.figure.Figure) -> list[Label]:
    """List the titles and axis labels that are longer than their panel, and that hold no formula."""
    labels = []
    for axes in _shown_axes(figure):
        labels.append(Label(axes.title, axes, is_upright=False))
        labels.append(Label(axes.xaxis.label, axes, is_upright=False))
        labels.append(Label(axes.yaxis.label, axes, is_upright=True))
    return [label for label in labels if _can_be_broken(label.text) and label.overflows]


def _can_be_broken(text: Text) -> bool:
    has_formula = text.get_parse_math() and "$" in text.get_text()
    return bool(text.get_text().strip()) and text.get_visible() and not has_formula


def crowded_axes(figure: matplotlib.figure.Figure) -> list[Axes]:
    """List the panels whose level tick labels run together along the x axis."""
    crowded = []
    for axes in _shown_axes(figure):
        labels = shown_tick_labels(axes.xaxis)
        if labels and labels[0].get_rotation() == 0 and _run_together(labels, axes):
            crowded.append(axes)
    return crowded


def level_upright_labels(figure: matplotlib.figure.Figure) -> bool:
    """Set level the upright y tick labels that run together, as a heatmap's may. Returns whether there were any."""
    has_changed = False
    for axes in _shown_axes(figure):
        labels = [label for label in shown_tick_labels(axes.yaxis) if label.get_rotation() == 90]
        extents = sorted((label.get_window_extent() for label in labels), key=lambda extent: extent.y0)
        if any(lower.y1 > upper.y0 for lower, upper in itertools.pairwise(extents)):
            axes.tick_params(axis="y", labelrotation=0)
            has_changed = True
    return has_changed


def turn_tick_labels(axes: Axes) -> None:
    """Turn a panel's x tick labels no further than they need to stand apart."""
    labels = shown_tick_labels(axes.xaxis)
    extents = [label.get_window_extent() for label in labels]
    centres = sorted((extent.x0 + extent.x1) / 2 for extent in extents)
    spacing = min(right - left for left, right in itertools.pairwise(centres))
    line_height = max(extent.height for extent in extents)
    gentle, steep = _TICK_LABEL_ANGLES
    has_room = spacing * math.sin(math.radians(gentle)) >= line_height
    set_tick_label_angle(axes, gentle if has_room else steep)


def set_tick_label_angle(axes: Axes, degrees: float) -> None:
    """Turn a panel's x tick labels, so that each one ends at its tick."""
    mode: Any = "xtick" if degrees else "default"
    axes.tick_params(axis="x", which="both", labelrotation=degrees, labelrotation_mode=mode)


def shown_tick_labels(axis: Axis) -> list[Text]:
    """List the tick labels that are drawn. matplotlib also keeps some that lie beyond the axis's limits."""
    low, high = sorted(axis.get_view_interval())
    slack = (high - low) * 1e-9
    shown = []
    for label in [*axis.get_majorticklabels(), *axis.get_minorticklabels()]:
        x, y = label.get_position()
        position = x if axis is axis.axes.xaxis else y
        if label.get_text() and low - slack <= position <= high + slack:
            shown.append(label)
    return shown


def _run_together(labels: list[Text], axes: Axes) -> bool:
    gap = _TICK_LABEL_GAP_PT * axes.figure.dpi / 72
    extents = sorted((label.get_window_extent() for label in labels), key=lambda extent: extent.x0)
    return any(left.x1 + gap > right.x0 for left, right in itertools.pairwise(extents))


def _shown_axes(figure: matplotlib.figure.Figure) -> list[Axes]:
    return [axes for axes in figure.axes if axes.get_visible() and axes.axison]
