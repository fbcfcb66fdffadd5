"""Widgets that pick runs, suites, a metric and concurrency levels, and draw the choice."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets
import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.results import catalogue
from pqlab.results.base import Results
from pqlab.text.formatting import counted, suite_name
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name
from pqlab.tls.exhibits.suites import label_suites, suites_of

Suite = tuple[str, str]

_MOST_PANELS = 12


def explore(*folders: str | Path) -> ipywidgets.Widget:
    """Offers every handshake run in `folders`, and the published sets. A run is read when first chosen."""
    return _Explorer(catalogue.places_of("handshakes", map(Path, folders))).panel


def chosen_figure(sets: Sequence[Results], suites: list[Suite], metric: str, levels: Sequence[int]) -> Figure:
    """A row of panels for each set of results, and a column for each concurrency."""
    with style.applied():
        height_in = len(sets) * (0.85 + 0.135 * len(suites))
        figure, panels = style.new_figure(style.PAGE_IN, height_in, len(sets), len(levels), sharey=True)
        for axes, (results, level) in zip(
            panels, [(it, level) for it in sets for level in levels], strict=True
        ):
            cells = _cells(results).merge(pd.DataFrame([(*suite, level) for suite in suites], columns=CELL))
            axes.set(
                title=f"{results.name}\n{counted(level, 'client')}",
                xlabel=labels.heading(results, metric, "\n"),
            )
            if metric not in cells or cells[metric].isna().all():
                axes.text(0.5, 0.5, NOT_MEASURED, transform=axes.transAxes, ha="center")
                axes.set_xticks([])
                continue
            for (kem, signature, _), cell in cells.groupby(CELL):
                look = style.look(kem, signature)
                axes.errorbar(
                    cell[metric],
                    [suites.index((kem, signature))],
                    xerr=style.error_bars(cell, metric),
                    **look,
                )
            style.fit_scale(axes, "x", cells[metric])
        label_suites(panels[0], suites)
    caption = " ".join(labels.caption(it, f"Of {it.name}:", [metric], "Bars are") for it in sets)
    return Figure("explored", caption, figure)


def _cells(results: Results) -> pd.DataFrame:
    """Under the catalogue's names, so that one list of suites serves every set."""
    return results.trials() if results.is_published else results.table("summary")


class _Explorer:
    def __init__(self, places: list[str]) -> None:
        self._loaded: dict[str, Results] = {}
        self._refreshing = False
        self.runs = ipywidgets.SelectMultiple(options=places, value=places[:1], rows=8)
        self.suites = ipywidgets.SelectMultiple(rows=8)
        self.levels = ipywidgets.SelectMultiple(rows=8, layout={"width": "7em"})
        self.metric = ipywidgets.Select(options=[(quantity_name(it), it) for it in PLOTTABLE], rows=8)
        self.picture, self.caption = ipywidgets.Image(format="png"), ipywidgets.HTML()
        pickers = {"Runs": self.runs, "Suites": self.suites, "Metric": self.metric, "Clients": self.levels}
        for picker in pickers.values():
            picker.observe(lambda _: self._refresh(), "value")
        titled = [ipywidgets.VBox([ipywidgets.Label(title), picker]) for title, picker in pickers.items()]
        row = ipywidgets.HBox(titled, layout={"flex_flow": "row wrap"})
        self.picture.layout = {"max_width": "930px", "object_fit": "contain"}
        self.panel = ipywidgets.VBox([row, self.picture, self.caption])
        self._refresh()

    def _refresh(self) -> None:
        if self._refreshing:  # Changing a picker's options calls this again.
            return
        self._refreshing = True
        try:
            self.picture.value, text = self._draw()
        except PqlabError as error:
            self.picture.value, text = b"", str(error)
        finally:
            self._refreshing = False
        self.picture.layout.display = None if self.picture.value else "none"
        self.caption.value = html.escape(text)

    def _draw(self) -> tuple[bytes, str]:
        for place in set(self.runs.value) - set(self._loaded):
            self._loaded[place] = catalogue.load_results(place)
        sets = [self._loaded[place] for place in self.runs.value]
        if not sets:
            return b"", "Choose a run. Ctrl-click chooses several."
        cells = pd.concat([_cells(results)[CELL] for results in sets])
        levels = sorted(map(int, cells["concurrency"].unique()))
        _offer(self.suites, {suite_name(*suite): suite for suite in suites_of(cells)})
        _offer(
            self.levels, {str(level): level for level in levels}, otherwise=sorted({levels[0], levels[-1]})
        )
        if len(sets) * len(self.levels.value) > _MOST_PANELS:
            return b"", f"That is more than {_MOST_PANELS} panels. Choose fewer runs or levels."
        figure = chosen_figure(sets, list(self.suites.value), self.metric.value, self.levels.value)
        return figure.render("png"), figure.caption


def _offer(picker: ipywidgets.Widget, options: dict[str, Any], otherwise: Sequence[Any] = ()) -> None:
    """Keeps what is chosen, as far as it is still on offer."""
    kept = [value for value in picker.value if value in options.values()]
    if list(options.items()) != list(picker.options):
        picker.options = list(options.items())
    picker.value = kept or otherwise or list(options.values())
