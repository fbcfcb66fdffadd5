"""Figures of the sidecar study."""

from collections.abc import Iterator
from typing import Any

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.results.base import Results
from pqlab.studies.sidecar.analysis import CELL, VARIANT
from pqlab.studies.sidecar.exhibits import words
from pqlab.study import exhibit
from pqlab.text.formatting import number

_COLOURS = dict(zip(words.DEPLOYMENTS, (style.PALETTE[0], style.PALETTE[5], style.PALETTE[3]), strict=True))
_SIDES = {"client_proxy_ms": ("Client side", "o", -0.15), "server_proxy_ms": ("Server side", "s", 0.15)}


@exhibit
def latency_figure(run: Results) -> Figure:
    """Faval's Figures 5 and 6."""
    summary, trials = words.as_run(run).table("summary"), run.trials()
    with style.applied():
        figure, panels = _side_by_side(summary, sharex=True)
        for axes, cells in _titled(panels, summary):
            for row, cell in enumerate(cells.to_dict("records")):
                medians = cells.iloc[[row]][CELL].merge(trials, on=CELL)["median_ms"]
                colour = _COLOURS[cell["deployment"]]
                axes.plot(medians, [row + 0.25] * len(medians), "|", color=colour, alpha=0.5)
                axes.plot(
                    [cell["q1_ms"], cell["q3_ms"]], [row, row], color=colour, lw=2.5, solid_capstyle="butt"
                )
                axes.plot(cell["median_ms"], row, "o", color=colour, mfc="white")
            _name_rows(axes, cells, "Median request (ms)")
        panels[0].set_xlim(left=0)
    what = (
        "Latency of a request to the NRF. Each tick is one repetition's median; the circle is the median of those, "
        "and the bar spans their quartiles."
    )
    return Figure("sidecar-latency", words.caption(run, what, summary, ""), figure)


@exhibit
def proxy_figure(run: Results) -> Figure:
    """Faval's Figure 13."""
    proxied = words.as_run(run).table("summary").query("deployment != 'native'")
    with style.applied():
        figure, panels = _side_by_side(proxied)
        for axes, cells in _titled(panels, proxied):
            for (metric, (label, marker, shift)), colour in zip(
                _SIDES.items(), style.PALETTE[2:], strict=False
            ):
                look: dict[str, Any] = {
                    "color": colour,
                    "marker": marker,
                    "mfc": "none",
                    "ls": "",
                    "label": label,
                }
                axes.errorbar(
                    cells[metric], np.arange(len(cells)) + shift, xerr=style.error_bars(cells, metric), **look
                )
            _name_rows(axes, cells, "Proxy time per request (ms)")
            axes.set_xlim(left=0)
        if proxied.empty:
            panels[0].set_axis_off()
            panels[0].text(0.5, 0.5, "The run has no sidecar.", ha="center")
        else:
            figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return Figure("sidecar-proxy", words.caption(run, words.PROXY_TIME, proxied, "Bars are"), figure)


@exhibit
def operation_heatmap(run: Results) -> Figure:
    operations = words.as_run(run).table("operations")
    with style.applied():
        figure, panels = _side_by_side(operations)
        for axes, cells in _titled(panels, operations):
            named = cells.assign(
                variant=words.variant_names(cells), operation=cells["operation"].str.capitalize()
            )
            _heatmap(axes, _grid(named, "variant", "operation"), operations["median_ms"])
    what = "Latency by operation (ms): the median of the repetitions' medians. Darker is slower."
    return Figure("sidecar-operations", words.caption(run, what, operations, ""), figure)


@exhibit
def pair_heatmap(run: Results) -> Figure:
    """Faval's Figures 7 to 9."""
    pairs = words.of_main_variants(words.as_run(run), "pairs")
    pairs = pairs.assign(caller=pairs["caller"].str.upper(), callee=pairs["callee"].str.upper())
    deployments, connections = pairs["deployment"].unique(), pairs["connection"].unique()
    callees = sorted(pairs["callee"].unique(), key=lambda name: (name != "NRF", name))
    with style.applied():
        figure, panels = style.new_figure(
            style.PAGE_IN, 1.85 * len(connections), len(connections), len(deployments), sharey=True
        )
        for axes, (connection, deployment) in zip(
            panels, ((a, b) for a in connections for b in deployments), strict=True
        ):
            cells = pairs[(pairs["connection"] == connection) & (pairs["deployment"] == deployment)]
            grid = _grid(cells, "caller", "callee").reindex(sorted(pairs["caller"].unique()), columns=callees)
            _heatmap(axes, grid, pairs["median_ms"])
            axes.set_title(f"{words.DEPLOYMENTS[deployment]}, {connection}")
        figure.supylabel("Driver as", size="medium")
        figure.supxlabel("Real function called", size="medium")
    what = (
        "Latency by pair of functions (ms): the median over repetitions. Darker is slower, and a blank pair was not "
        "exercised. The NRF's column is the mean of its operations' medians."
    )
    if len(callees) > 1:
        what += (
            " Every other function is asked about something that it does not hold, and answers so by itself; "
            "that times the path, and no 5G procedure."
        )
    return Figure("sidecar-pairs", words.caption(run, what, pairs, ""), figure)


def _side_by_side(
    table: pd.DataFrame, *, sharex: bool = False
) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    """A panel for each kind of connection, with a row for each variant."""
    height_in = 0.7 + 0.22 * len(table[VARIANT].drop_duplicates())
    return style.new_figure(style.PAGE_IN, height_in, 1, max(table["connection"].nunique(), 1), sharex=sharex)


def _titled(panels: list[Axes], table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
    present = [name for name in words.CONNECTIONS if name in set(table["connection"])]
    for axes, connection in zip(panels, present, strict=False):
        axes.set_title(words.CONNECTIONS[connection])
        yield axes, table[table["connection"] == connection]


def _name_rows(axes: Axes, cells: pd.DataFrame, quantity: str) -> None:
    axes.set_yticks(range(len(cells)), words.variant_names(cells))
    axes.set(xlabel=quantity, ylim=(len(cells) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)


def _grid(cells: pd.DataFrame, rows: str, columns: str) -> pd.DataFrame:
    grid = cells.pivot(index=rows, columns=columns, values="median_ms")
    return grid.reindex(cells[rows].unique(), columns=cells[columns].unique())


def _heatmap(axes: Axes, grid: pd.DataFrame, whole: pd.Series) -> None:
    """On one scale with the other panels of its figure."""
    top = whole.max() if whole.notna().any() else 1
    axes.imshow(grid.to_numpy(float), cmap="Blues", vmin=-0.15 * top, vmax=top, aspect="auto")
    axes.set_xticks(range(len(grid.columns)), grid.columns)
    axes.set_yticks(range(len(grid)), grid.index)
    axes.grid(visible=False)
    axes.tick_params(length=0)
    for (row, column), value in np.ndenumerate(grid.to_numpy(float)):
        if not np.isnan(value):
            ink = "white" if value > 0.55 * top else "black"
            axes.text(column, row, number(value), ha="center", va="center", color=ink, size=6.5)
