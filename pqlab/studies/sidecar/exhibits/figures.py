"""Figures of the sidecar study."""

import itertools
from dataclasses import dataclass

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pqlab.exhibits import old_style as style
from pqlab.studies.sidecar.analysis.cells import CELL, VARIANT
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Figure, exhibit
from pqlab.text.formatting import number

_COLOURS = {"native": style.PALETTE[0], "tls_sidecar": style.PALETTE[5], "pqc_sidecar": style.PALETTE[3]}
_FRAME_HEIGHT_IN = 0.7
_ROW_HEIGHT_IN = 0.22
_PAIR_PANEL_HEIGHT_IN = 1.85
_TICKS_BELOW_ROW = 0.25
# Shares of a heatmap's largest value. The scale starts below zero, so that no cell is as white as a blank one.
_SCALE_START = -0.15
_WHITE_TEXT_ABOVE = 0.55


@dataclass(frozen=True)
class _Side:
    """How `proxy_figure` draws one of the two sidecars."""

    metric: str
    label: str
    marker: str
    colour: str
    row_offset: float


_SIDES = (
    _Side("client_proxy_ms", "Client side", "o", style.PALETTE[2], -0.15),
    _Side("server_proxy_ms", "Server side", "s", style.PALETTE[3], 0.15),
)


@dataclass(frozen=True)
class _Panel:
    """The axes for one kind of connection, and the rows to draw on them."""

    axes: Axes
    cells: pd.DataFrame


@exhibit
def latency_figure(run: SidecarRun) -> Figure:
    """Plot each repetition's median latency in ms, with their median and quartiles, as Faval's Figures 5 and 6 do.

    Args:
        run: A measured run of the sidecar study.
    """
    summary = run.table("summary")
    trials_by_cell = run.trials().groupby(CELL)
    with style.applied():
        figure, panels = _panels_by_connection(summary, sharex=True)
        for panel in panels:
            for row, cell in enumerate(panel.cells.to_dict("records")):
                trials = trials_by_cell.get_group(tuple(cell[column] for column in CELL))
                _draw_medians(panel.axes, row, cell, trials["median_ms"])
            _name_rows(panel, "Median request (ms)")
        panels[0].axes.set_xlim(left=0)
    what = (
        "Latency of a request to the NRF. Each tick is one repetition's median; the circle is the median of those, "
        "and the bar spans their quartiles."
    )
    return Figure("sidecar-latency", words.caption(run, what, summary, intervals=None), figure)


@exhibit
def proxy_figure(run: SidecarRun) -> Figure:
    """Plot the CPU time in ms that each of the two sidecars spends on a request, as Faval's Figure 13 does.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-proxy"
    proxied = run.table("summary").query("deployment != 'native'")
    caption = words.caption(run, words.PROXY_TIME, proxied, intervals="Bars")
    if proxied.empty:
        return Figure.absent(key, caption, "The run has no sidecar.")
    with style.applied():
        figure, panels = _panels_by_connection(proxied)
        for panel in panels:
            for side in _SIDES:
                panel.axes.errorbar(
                    panel.cells[side.metric],
                    np.arange(len(panel.cells)) + side.row_offset,
                    xerr=style.error_bars(panel.cells, side.metric),
                    color=side.colour,
                    marker=side.marker,
                    markerfacecolor="none",
                    linestyle="",
                    label=side.label,
                )
            _name_rows(panel, "Proxy time per request (ms)")
            panel.axes.set_xlim(left=0)
        handles, labels = panels[0].axes.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=len(_SIDES))
    return Figure(key, caption, figure)


@exhibit
def operation_heatmap(run: SidecarRun) -> Figure:
    """Draw each deployment's latency in ms for register, discover and heartbeat requests.

    Args:
        run: A measured run of the sidecar study.
    """
    operations = run.table("operations")
    with style.applied():
        figure, panels = _panels_by_connection(operations)
        for panel in panels:
            cells = panel.cells.assign(variant=words.variant_names(panel.cells))
            grid = cells.pivot(index="variant", columns="operation", values="median_ms")
            grid = grid.reindex(cells["variant"].unique(), columns=cells["operation"].unique())
            _draw_heatmap(panel.axes, grid.rename(columns=str.capitalize), operations["median_ms"])
    what = "Latency by operation (ms): the median of the repetitions' medians. Darker is slower."
    return Figure("sidecar-operations", words.caption(run, what, operations, intervals=None), figure)


@exhibit
def pair_heatmap(run: SidecarRun) -> Figure:
    """Draw the latency in ms between each caller and each callee, as Faval's Figures 7 to 9 do.

    Args:
        run: A measured run of the sidecar study.
    """
    pairs = words.of_main_variants(run, "pairs")
    connections = pairs["connection"].unique()
    deployments = pairs["deployment"].unique()
    callers = sorted(pairs["caller"].unique())
    callees = ["nrf", *sorted(set(pairs["callee"]) - {"nrf"})]
    with style.applied():
        height_in = _PAIR_PANEL_HEIGHT_IN * len(connections)
        figure, all_axes = style.new_figure(
            style.PAGE_IN, height_in, len(connections), len(deployments), sharey=True
        )
        places = itertools.product(connections, deployments)
        for axes, (connection, deployment) in zip(all_axes, places, strict=True):
            cells = pairs[(pairs["connection"] == connection) & (pairs["deployment"] == deployment)]
            grid = cells.pivot(index="caller", columns="callee", values="median_ms")
            grid = grid.reindex(callers, columns=callees).rename(index=str.upper, columns=str.upper)
            _draw_heatmap(axes, grid, pairs["median_ms"])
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
    return Figure("sidecar-pairs", words.caption(run, what, pairs, intervals=None), figure)


def _panels_by_connection(
    table: pd.DataFrame, *, sharex: bool = False
) -> tuple[matplotlib.figure.Figure, list[_Panel]]:
    """Make a figure with a titled panel for each kind of connection, high enough for a row for each variant."""
    connections = [connection for connection in words.CONNECTIONS if connection in set(table["connection"])]
    height_in = _FRAME_HEIGHT_IN + _ROW_HEIGHT_IN * len(table[VARIANT].drop_duplicates())
    figure, all_axes = style.new_figure(style.PAGE_IN, height_in, 1, len(connections), sharex=sharex)
    panels = []
    for axes, connection in zip(all_axes, connections, strict=True):
        axes.set_title(words.CONNECTIONS[connection])
        panels.append(_Panel(axes, table[table["connection"] == connection]))
    return figure, panels


def _name_rows(panel: _Panel, quantity: str) -> None:
    """Label each row with its variant, from the top down, and the horizontal axis with `quantity`."""
    row_count = len(panel.cells)
    panel.axes.set_yticks(range(row_count), words.variant_names(panel.cells))
    panel.axes.set(xlabel=quantity, ylim=(row_count - 0.4, -0.6))
    panel.axes.grid(axis="y", visible=False)


def _draw_medians(axes: Axes, row: int, cell: words.Row, medians_ms: pd.Series) -> None:
    colour = _COLOURS[cell["deployment"]]
    axes.plot(medians_ms, np.full(len(medians_ms), row + _TICKS_BELOW_ROW), "|", color=colour, alpha=0.5)
    axes.plot([cell["q1_ms"], cell["q3_ms"]], [row, row], color=colour, linewidth=2.5, solid_capstyle="butt")
    axes.plot(cell["median_ms"], row, "o", color=colour, markerfacecolor="white")


def _draw_heatmap(axes: Axes, grid: pd.DataFrame, all_values: pd.Series) -> None:
    """Draw `grid` with a number in each cell. `all_values` are the whole figure's, so its panels share a scale."""
    largest = all_values.max() if all_values.notna().any() else 1
    values = grid.to_numpy(float)
    axes.imshow(values, cmap="Blues", vmin=_SCALE_START * largest, vmax=largest, aspect="auto")
    axes.set_xticks(range(len(grid.columns)), grid.columns)
    axes.set_yticks(range(len(grid)), grid.index)
    axes.grid(visible=False)
    axes.tick_params(length=0)
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            ink = "white" if value > _WHITE_TEXT_ABOVE * largest else "black"
            axes.text(column, row, number(value), ha="center", va="center", color=ink, size=6.5)
