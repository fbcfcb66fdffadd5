"""Finding what makes a figure hard to read: text that is cut off, or that lies on other text."""

import io
import itertools

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg

from pqlab.exhibits.fitting import shown_tick_labels

_SLACK_PIXELS = 1
_NARROWEST_PANEL_IN = 0.4


def faults_of(figure):
    """Describe each fault of a matplotlib figure, as it is saved. A legible one has none."""
    figure.savefig(io.BytesIO(), format="raw")
    # How many ticks an axis has depends on the settings under which it is asked.
    with matplotlib.rc_context(getattr(figure, "_settings", {})):
        return _faults_as_drawn(figure)


def _faults_as_drawn(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    extents = {text: text.get_window_extent(renderer).padded(-_SLACK_PIXELS) for text in _shown_texts(figure)}
    faults = []
    for text, extent in extents.items():
        if not (figure.bbox.contains(*extent.min) and figure.bbox.contains(*extent.max)):
            faults.append(f"{text.get_text()!r} is cut off")
    # The boxes around slanted labels overlap even when the labels do not.
    level = [text for text in extents if text.get_rotation() % 90 == 0]
    for one, other in itertools.combinations(level, 2):
        if extents[one].overlaps(extents[other]):
            faults.append(f"{one.get_text()!r} overlaps {other.get_text()!r}")
    for axes in figure.axes:
        is_panel = axes.get_visible() and axes.axison and axes.get_label() != "<colorbar>"
        if is_panel and axes.bbox.width / figure.dpi < _NARROWEST_PANEL_IN:
            faults.append(f"the panel {axes.get_title()!r} is squeezed")
    return faults


def _shown_texts(figure):
    texts = list(figure.texts)
    legends = list(figure.legends)
    for axes in figure.axes:
        if not axes.get_visible():
            continue
        texts += [axes.title, *axes.texts]
        legends.append(axes.get_legend())
        for axis in (axes.xaxis, axes.yaxis):
            if axes.axison and axis.get_visible():
                texts += [axis.label, *shown_tick_labels(axis)]
    for legend in filter(None, legends):
        texts += [legend.get_title(), *legend.get_texts()]
    return [text for text in texts if text.get_visible() and text.get_text().strip()]
