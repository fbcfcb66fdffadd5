"""A matplotlib figure that keeps the settings that it was drawn with, and lays itself out for its size."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine, LayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text

from pqlab.exhibits import fitting, style

SCREEN_DPI = 130

_MOST_LAYOUT_PASSES = 3
# The settings that matplotlib reads only when it draws.
_LATE_SETTINGS = ("font.", "text.", "mathtext.", "legend.", "xtick.", "ytick.", "grid.", "axes.", "savefig.")


@dataclass(frozen=True)
class _Wrapped:
    """A label whose lines were broken."""

    text: Text
    original: str
    broken: str


@dataclass
class _Fit:
    """What was done to fit a figure to one size, so that it can be undone for another."""

    size_in: tuple[float, ...] = ()
    legend: Legend | None = None
    wrapped: list[_Wrapped] = field(default_factory=list)
    turned: list[Axes] = field(default_factory=list)

    def undo(self) -> None:
        for label in reversed(self.wrapped):
            if label.text.get_text() == label.broken:  # Otherwise the user has since written their own.
                label.text.set_text(label.original)
        for axes in self.turned:
            fitting.set_tick_label_angle(axes, 0)


class FittedFigure(matplotlib.figure.Figure):
    """A matplotlib figure whose `savefig` gives the same fonts and a legible layout, wherever it is called."""

    _settings: dict[Any, Any]
    _legend_entries: fitting.LegendEntries
    _fit: _Fit

    @classmethod
    def adopt(cls, figure: matplotlib.figure.Figure, legend: fitting.LegendEntries) -> "FittedFigure":
        """Turn a figure into one of these, with matplotlib's present settings and with this legend above it."""
        figure.__class__ = cls  # Seaborn's grids make their own figure, and take no class for it.
        assert isinstance(figure, cls)
        settings = matplotlib.rcParams.items()
        figure._settings = {name: value for name, value in settings if name.startswith(_LATE_SETTINGS)}
        figure._settings |= style.FILE_SETTINGS
        # "tight" would give a file another size than the figure's.
        figure._settings["savefig.bbox"] = "standard"
        figure._legend_entries = legend
        figure._fit = _Fit()
        with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)  # An engine would lay it out again for each file.
        return figure

    @property
    def legend_labels(self) -> list[str]:
        """The entries of the gathered legend, which is not made until the figure is laid out, and of any other."""
        labels = list(self._legend_entries.labels)
        for legend in self.legends:
            if legend is not self._fit.legend:
                labels += [text.get_text() for text in legend.get_texts()]
        return labels

    def lay_out(self) -> None:
        """Fit the legend, the panels and their labels into the figure, unless that was done for this size."""
        size_in = tuple(self.get_size_inches())
        if size_in == self._fit.size_in:
            return
        earlier = self._fit
        earlier.undo()
        self._fit = _Fit(size_in)
        with matplotlib.rc_context(self._settings):
            if earlier.legend in self.legends:
                earlier.legend.remove()
            elif earlier.size_in:  # The user has removed it, or there was none.
                self._legend_entries = fitting.LegendEntries()
            self._fit.legend = fitting.add_legend(self, self._legend_entries)
            for _ in range(_MOST_LAYOUT_PASSES):
                self._new_engine().execute(self)
                if not self._make_room():
                    break
            # An engine that `hand_over` left was made for the earlier size.
            if self.get_layout_engine() is not None:
                self.set_layout_engine(self._new_engine())

    def gather_legends(self) -> None:
        """Replace the legends that the user made with one above the figure, which always fits its width."""
        if self._fit.legend is None:
            self._fit.undo()
            self._fit = _Fit()
            self._legend_entries = fitting.take_legends(self)

    def hand_over(self) -> None:
        """Lay the figure out, and have matplotlib make room for whatever the user adds to it."""
        self.lay_out()
        if self.get_layout_engine() is None:
            self.set_layout_engine(self._new_engine())

    def _new_engine(self) -> LayoutEngine:
        if fitting.needs_tight_layout(self):
            return TightLayoutEngine()
        return ConstrainedLayoutEngine(rect=(0, 0, 1, fitting.stack_title_and_legend(self)))

    def _make_room(self) -> bool:
        """Break long labels and turn crowded ones. Returns whether there were any, which changes the layout."""
        labels = fitting.overflowing_labels(self)
        has_changed = fitting.level_upright_labels(self)
        for label in labels:
            original = label.text.get_text()
            label.wrap()
            if label.text.get_text() != original:
                self._fit.wrapped.append(_Wrapped(label.text, original, label.text.get_text()))
                has_changed = True
        for axes in fitting.crowded_axes(self):
            fitting.turn_tick_labels(axes)
            self._fit.turned.append(axes)
            has_changed = True
        return has_changed

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure as matplotlib does, laid out for its present size and in its own fonts."""
        self.lay_out()
        with matplotlib.rc_context(self._settings), self._panels_put_back():
            super().savefig(*args, **kwargs)

    @contextlib.contextmanager
    def _panels_put_back(self) -> Iterator[None]:
        """Undo a layout engine's work after a block.

        An engine starts from where the panels are and moves them a little, so each file would differ from the last.
        """
        margins = self.subplotpars.to_dict()
        places = {axes: axes.get_position(original=True) for axes in self.axes}
        try:
            yield
        finally:
            self.subplotpars.update(**margins)
            for axes, place in places.items():
                is_in_layout = axes.get_in_layout()
                axes.set_position(place, which="original")
                axes.set_in_layout(is_in_layout)  # `set_position` has taken the panel out of the layout.

    def _ipython_display_(self) -> None:
        from IPython.display import display

        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=SCREEN_DPI)
        display({"image/png": stream.getvalue(), "text/plain": repr(self)}, raw=True)  # type: ignore[no-untyped-call]
        pyplot.close(self)  # Otherwise the notebook would show it again at the end of the cell.
