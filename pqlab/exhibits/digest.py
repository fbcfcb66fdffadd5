"""A short hash of what a figure shows, since nbval compares text but not pictures.

It covers the marks with their colours, and the words. It leaves out whatever depends on the layout or the font.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryLocator
from matplotlib.collections import Collection, QuadMesh
from matplotlib.colors import to_rgba
from matplotlib.ticker import FixedLocator

from pqlab.exhibits.fitted_figure import FittedFigure

_DIGEST_CHARACTERS = 12
# Another CPU may leave a residue where the answer is zero.
_SMALLEST = 1e-9


def digest(figure: matplotlib.figure.Figure) -> str:
    """Hash the figure's lines, points, bars, areas, meshes and images, and its labels."""
    parts = [_without_spaces(label) for label in _legend_labels(figure)]
    for axes in figure.axes:
        parts += [_rounded(array) for array in _plotted_arrays(axes)]
        parts += [_without_spaces(label) for label in _labels(axes)]
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:_DIGEST_CHARACTERS]


def _plotted_arrays(axes: Axes) -> Iterator[Any]:
    for line in axes.lines:
        yield line.get_xydata()
        yield to_rgba(line.get_color())
    for collection in axes.collections:
        yield from _arrays_of_collection(collection)
    for patch in axes.patches:
        yield patch.get_patch_transform().transform(patch.get_path().vertices)
        yield to_rgba(patch.get_facecolor())
    for image in axes.images:
        yield image.get_array()


def _arrays_of_collection(collection: Collection) -> Iterator[Any]:
    values = collection.get_array()
    if values is None:
        yield collection.get_facecolor()
    else:  # These give the colours, but only once the figure is drawn.
        yield values
    if isinstance(collection, QuadMesh):
        yield collection.get_coordinates()
        return
    yield collection.get_offsets()
    for path in collection.get_paths():
        yield path.vertices


def _labels(axes: Axes) -> Iterator[str]:
    yield axes.get_title()
    for text in axes.texts:
        yield text.get_text()
    for axis in (axes.xaxis, axes.yaxis):
        yield axis.get_label_text()
        yield axis.get_scale()
        yield from _category_names(axis)


def _category_names(axis: Axis) -> list[str]:
    """List the labels of ticks that were placed by hand. How many other ticks there are depends on the layout."""
    locator = axis.get_major_locator()
    if not isinstance(locator, FixedLocator | StrCategoryLocator):
        return []
    labels = axis.get_major_formatter().format_ticks(list(locator()))
    return list(map(str, labels))  # A heatmap leaves numbers as they are.


def _legend_labels(figure: matplotlib.figure.Figure) -> list[str]:
    labels = []
    legends = [axes.get_legend() for axes in figure.axes]
    if isinstance(figure, FittedFigure):
        labels += figure.legend_labels
    else:
        legends += figure.legends
    for legend in filter(None, legends):
        labels += [text.get_text() for text in legend.get_texts()]
    return labels


def _rounded(array: Any) -> str:
    values = np.ma.filled(np.ma.asarray(array, dtype=float), np.nan).ravel()
    values = np.where(np.abs(values) < _SMALLEST, 0, values)
    return " ".join(f"{value:.4g}" for value in values)


def _without_spaces(text: str) -> str:
    """A narrow layout breaks lines, also after a hyphen."""
    return "".join(text.split())
