"""Widgets that pick runs, suites, a metric and concurrency levels, and draw the choice."""

import html
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.exhibits import old_style as style
from pqlab.exhibits.figure import Figure
from pqlab.printable import printable
from pqlab.results import catalogue
from pqlab.results.base import Results
from pqlab.text.formatting import counted, suite_name
from pqlab.tls.analysis.summary import CELL, SUITE
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name
from pqlab.tls.exhibits.suites import label_suites, suites_of

Suite = tuple[str, str]

_MOST_PANELS = 12
_PICKER_ROWS = 8


def explore(*folders: str | Path) -> ipywidgets.Widget:
    """Make widgets that plot any metric of the handshake study, for the chosen runs, suites and loads.

    Args:
        folders: Runs, or folders of runs. Their handshake runs are offered, and so are the published sets.
            A run is read when it is first chosen.
    """
    places = catalogue.places_of("handshakes", [Path(folder) for folder in folders])
    return _Explorer(places).panel


class _Explorer:
    """Four pickers above a figure, which is drawn again whenever one of them changes."""

    def __init__(self, places: list[str]) -> None:
        self._loaded: dict[str, Results] = {}
        self._is_refreshing = False

        metrics = [(quantity_name(metric), metric) for metric in PLOTTABLE]
        self.runs = ipywidgets.SelectMultiple(options=places, value=places[:1], rows=_PICKER_ROWS)
        self.suites = ipywidgets.SelectMultiple(rows=_PICKER_ROWS)
        self.metric = ipywidgets.Select(options=metrics, rows=_PICKER_ROWS)
        self.levels = ipywidgets.SelectMultiple(rows=_PICKER_ROWS, layout={"width": "7em"})
        pickers = {"Runs": self.runs, "Suites": self.suites, "Metric": self.metric, "Clients": self.levels}
        titled_pickers = []
        for title, picker in pickers.items():
            picker.observe(lambda _change: self._refresh(), "value")
            titled_pickers.append(ipywidgets.VBox([ipywidgets.Label(title), picker]))

        self.picture = ipywidgets.Image(format="png", layout={"max_width": "930px", "object_fit": "contain"})
        self.caption = ipywidgets.HTML()
        picker_row = ipywidgets.HBox(titled_pickers, layout={"flex_flow": "row wrap"})
        self.panel = ipywidgets.VBox([picker_row, self.picture, self.caption])
        self._refresh()

    def _refresh(self) -> None:
        if self._is_refreshing:  # Changing a picker's options calls this again.
            return
        self._is_refreshing = True
        try:
            figure = self._chosen_figure()
            self._show(figure.render("png"), figure.caption)
        except PqlabError as error:
            self._show(b"", str(error))
        finally:
            self._is_refreshing = False

    def _show(self, png: bytes, text: str) -> None:
        self.picture.value = png
        self.picture.layout.display = None if png else "none"
        self.caption.value = html.escape(printable(text))

    def _chosen_figure(self) -> Figure:
        sets = [self._load(place) for place in self.runs.value]
        if not sets:
            raise PqlabError("Choose a run. Ctrl-click chooses several.")
        self._offer_cells_of(sets)
        if len(sets) * len(self.levels.value) > _MOST_PANELS:
            raise PqlabError(f"That is more than {_MOST_PANELS} panels. Choose fewer runs or levels.")
        return _draw_figure(sets, list(self.suites.value), self.metric.value, self.levels.value)

    def _load(self, place: str) -> Results:
        if place not in self._loaded:
            self._loaded[place] = catalogue.load_results(place)
        return self._loaded[place]

    def _offer_cells_of(self, sets: Sequence[Results]) -> None:
        cells = pd.concat([_cells(results)[CELL] for results in sets])
        suites = suites_of(cells)
        levels = sorted(int(level) for level in cells["concurrency"].unique())
        extreme_levels = sorted({levels[0], levels[-1]})
        _offer(self.suites, {suite_name(*suite): suite for suite in suites}, default=suites)
        _offer(self.levels, {str(level): level for level in levels}, default=extreme_levels)


def _offer(picker: ipywidgets.Widget, options: dict[str, Any], default: Sequence[Any]) -> None:
    """Set a picker's options. What was chosen and is still on offer stays chosen, or else `default` is."""
    still_offered = [value for value in picker.value if value in options.values()]
    if list(options.items()) != list(picker.options):
        picker.options = list(options.items())
    picker.value = still_offered or default


def _cells(results: Results) -> pd.DataFrame:
    """Get a row for each cell, under the catalogue's names, so that one list of suites serves every set."""
    return results.trials() if results.is_published else results.table("summary")


def _draw_figure(sets: Sequence[Results], suites: list[Suite], metric: str, levels: Sequence[int]) -> Figure:
    """Draw a row of panels for each set of results, and a column for each concurrency."""
    height_in = len(sets) * (0.85 + 0.135 * len(suites))
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, len(sets), len(levels), sharey=True)
        for axes, (results, level) in zip(panels, itertools.product(sets, levels), strict=True):
            _draw_panel(axes, results, suites, metric, level)
        label_suites(panels[0], suites)
    captions = [labels.caption(results, f"Of {results.name}:", [metric], "Bars are") for results in sets]
    return Figure("explored", " ".join(captions), figure)


def _draw_panel(axes: Axes, results: Results, suites: list[Suite], metric: str, level: int) -> None:
    chosen_cells = pd.DataFrame(suites, columns=SUITE).assign(concurrency=level)
    cells = _cells(results).merge(chosen_cells, on=CELL)
    axes.set_title(f"{results.name}\n{counted(level, 'client')}")
    axes.set_xlabel(labels.heading(results, metric, "\n"))
    if metric not in cells or cells[metric].isna().all():
        axes.text(0.5, 0.5, NOT_MEASURED, transform=axes.transAxes, ha="center")
        axes.set_xticks([])
        return
    for suite, cell in cells.groupby(SUITE):
        row = suites.index(suite)
        axes.errorbar(cell[metric], [row], xerr=style.error_bars(cell, metric), **style.look(*suite))
    style.fit_scale(axes, "x", cells[metric])
