"""Reading the points and the bars of a seaborn line plot, to compare them with a table."""

from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib.colors import to_hex


@dataclass
class DrawnLine:
    """The points of one line, and the low and the high end of each one's bar."""

    x: list
    y: list
    bars: list


def drawn_lines(axes):
    """Map each legend entry that has a line in this panel to that line. Its colour and marker identify it."""
    axes.figure.lay_out()
    legend = axes.get_legend() or axes.figure.legends[0]
    entries = zip(legend.legend_handles, legend.get_texts(), strict=True)
    label_by_look = {_look(handle): text.get_text() for handle, text in entries}
    lines = {}
    for line, errorbars in zip(marked_lines(axes), axes.containers, strict=True):
        (segments,) = errorbars.lines[2]
        bars = [_ends(segment) for segment in segments.get_segments()]
        lines[label_by_look[_look(line)]] = DrawnLine(list(line.get_xdata()), list(line.get_ydata()), bars)
    return lines


def marked_lines(axes):
    return [line for line in axes.lines if line.get_marker() not in ("None", "") and len(line.get_xdata())]


def assert_shows(line, cells, metric):
    """Check a line against a table's rows, which come in the order of its points."""
    assert line.y == pytest.approx(list(cells[metric]))
    for bar, cell in zip(line.bars, cells.to_dict("records"), strict=True):
        interval = (cell[f"{metric}_ci_low"], cell[f"{metric}_ci_high"])
        if bar is None:
            assert np.isnan(interval).all() or interval[0] == pytest.approx(interval[1])
        else:
            assert bar == pytest.approx(interval)


def _look(line):
    return to_hex(line.get_color()), line.get_marker(), line.get_fillstyle(), line.get_linestyle()


def _ends(segment):
    return tuple(segment[:, 1]) if len(segment) == 2 else None
