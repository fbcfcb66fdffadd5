"""Figures of the sidecar study."""

from typing import Any

import matplotlib.figure
import pandas as pd
import seaborn as sns
from matplotlib.colors import Normalize

from pqlab.exhibits import colours, plots, style
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Selection
from pqlab.studies.sidecar.analysis.cells import CELL, CONNECTIONS, OPERATIONS, VARIANT, main_variants
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Figure
from pqlab.text.formatting import number

_COLOURS = colours.palette(words.DEPLOYMENTS)
_SIDES = {"client_proxy_ms": "Client side", "server_proxy_ms": "Server side"}
_NO_REQUEST = "No request was completed."

# Lengths with the usual font.
_CHARACTER_IN = 0.06
_LINE_IN = 0.13
_ROW_GAP_IN = 0.1
_FRAME_IN = 0.65
"""The height of a panel's title, ticks and axis label."""


@figure_exhibit()
def latency_figure(run: SidecarRun, *, chosen: Selection) -> Figure:
    """Plot each repetition's median latency in ms, with their median and quartiles, as Faval's Figure 5 does.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-latency"
    cells = _with_names(chosen.suites_of(run.table("summary")))
    what = (
        "Latency of a request to the NRF. Each tick is one repetition's median; the circle is the median of those, "
        "and the bar spans their quartiles."
    )
    caption = words.caption(run, what, cells, intervals=None)
    if cells["median_ms"].isna().all():
        return Figure.absent(key, caption, _NO_REQUEST)

    quartiles = cells.rename(columns={"q1_ms": "median_ms_ci_low", "q3_ms": "median_ms_ci_high"})
    trials = run.trials().merge(cells[[*CELL, "variant"]], on=CELL)
    variants = list(cells["variant"].unique())
    marks = {"x": "median_ms", "y": "variant", "order": variants, "hue": "deployment", "palette": _COLOURS}
    grid = sns.catplot(
        plots.with_interval_ends(quartiles, "median_ms"),
        kind="point",
        **plots.INTERVALS,
        **marks,
        legend=False,
        linestyle="none",
        markersize=4,
        markerfacecolor="white",
        markeredgewidth=0.9,
        err_kws={"linewidth": 2.5, "solid_capstyle": "butt", "zorder": 1.5},
        **_panels_by_connection(cells),
    )
    for connection, axes in grid.axes_dict.items():
        of_panel = trials[trials["connection"] == connection]
        ticks = {"marker": "|", "size": 9, "linewidth": 0.6, "jitter": False, "zorder": 1}
        sns.stripplot(of_panel, **marks, **ticks, legend=False, ax=axes)
    return Figure(key, caption, _finish_rows(grid, cells, "Median request (ms)"))


@figure_exhibit()
def proxy_figure(run: SidecarRun, *, chosen: Selection) -> Figure:
    """Plot the CPU time in ms that each of the two sidecars spends on a request.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-proxy"
    proxied = run.table("summary").query("deployment != 'native'")
    cells = _with_names(chosen.suites_of(proxied))
    caption = words.caption(run, words.proxy_time(cells), cells, intervals="Bars")
    if cells.empty:
        return Figure.absent(key, caption, "The run has no sidecar.")
    if cells[list(_SIDES)].isna().all(axis=None):
        return Figure.absent(key, caption, "The run has no reading of a sidecar's CPU time.")

    sides = plots.stacked(cells, _SIDES)
    grid = sns.catplot(
        sides.assign(side=sides["metric"].map(_SIDES)),
        kind="point",
        **plots.INTERVALS,
        x="value",
        y="variant",
        order=list(cells["variant"].unique()),
        hue="side",
        hue_order=list(_SIDES.values()),
        markers=["o", "s"],
        dodge=0.35,
        linestyle="none",
        markersize=4,
        markerfacecolor="none",
        markeredgewidth=0.9,
        err_kws={"linewidth": plots.BAR_WIDTH_PT},
        **_panels_by_connection(cells),
        sharex=False,
    )
    return Figure(key, caption, _finish_rows(grid, cells, "Proxy time per request (ms)"))


@figure_exhibit(table="operations")
def operation_heatmap(run: SidecarRun, *, chosen: Selection) -> Figure:
    """Draw each deployment's latency in ms for register, discover and heartbeat requests.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-operations"
    cells = _with_names(chosen.suites_of(run.table("operations")))
    what = "Latency by operation (ms): the median of the repetitions' medians. Lighter is slower."
    caption = words.caption(run, what, cells, intervals=None)
    if cells["median_ms"].isna().all():
        return Figure.absent(key, caption, _NO_REQUEST)

    cells = cells.assign(
        panel=cells["connection"].map(words.CONNECTIONS),
        row=cells["variant"],
        column=cells["operation"].str.capitalize(),
    )
    columns = [operation.capitalize() for operation in OPERATIONS]
    grid = _draw_heatmaps(cells, columns, narrowest_in=_labels_width_in(cells) / 2 + 2)
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=0.45 + _rows_height_in(cells)))


@figure_exhibit(table="pairs")
def pair_heatmap(run: SidecarRun, *, chosen: Selection) -> Figure:
    """Draw the latency in ms between each caller and each callee, as Faval's Figures 7 to 9 do.

    A narrow figure has no room for those matrices, and has a row for each pair instead.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-pairs"
    variants = main_variants(chosen.suites_of(run.table("summary")))
    pairs = run.table("pairs").merge(variants, on=VARIANT)
    what = (
        "Latency by pair of functions (ms): the median over repetitions. Lighter is slower, and a blank pair had "
        "too few requests or none. A value for the NRF is the mean of its operations' medians."
    )
    if (pairs["callee"] != "nrf").any():
        what += (
            " Every other function is asked about something that it does not hold, and answers so by itself; "
            "that times the path, and no 5G procedure."
        )
    caption = words.caption(run, what, pairs, intervals=None)
    if pairs["median_ms"].isna().all():
        return Figure.absent(key, caption, _NO_REQUEST)

    pairs = pairs.assign(
        caller=pairs["caller"].str.upper(),
        callee=pairs["callee"].str.upper(),
        deployment=pairs["deployment"].map(words.DEPLOYMENTS),
    )
    return Figure(key, caption, _pairs_as_rows(pairs) if plots.is_narrow() else _pairs_as_matrices(pairs))


def _pairs_as_matrices(pairs: pd.DataFrame) -> matplotlib.figure.Figure:
    titles = pairs["deployment"] + ", " + pairs["connection"]
    cells = pairs.assign(panel=titles, row=pairs["caller"], column=pairs["callee"])
    callees = ["NRF", *sorted(set(pairs["callee"]) - {"NRF"})]
    grid = _draw_heatmaps(cells, callees, narrowest_in=2.3)
    grid.set_axis_labels("Real function called", "Driver as")
    return plots.finish(grid.figure, panel_height_in=0.55 + 0.19 * pairs["caller"].nunique())


def _pairs_as_rows(pairs: pd.DataFrame) -> matplotlib.figure.Figure:
    cells = pairs.assign(
        panel=pairs["connection"].map(words.CONNECTIONS),
        row=pairs["caller"] + " to " + pairs["callee"],
        column=pairs["deployment"].str.replace(" ", "\n"),
    )
    grid = _draw_heatmaps(cells, list(cells["column"].unique()), narrowest_in=1.7)
    grid.set_axis_labels("", "Driver as, to real function")
    return plots.finish(grid.figure, panel_height_in=0.8 + 0.16 * cells["row"].nunique())


def _draw_heatmaps(cells: pd.DataFrame, columns: list[str], narrowest_in: float) -> sns.FacetGrid:
    """Draw each `median_ms` where its `panel`, `row` and `column` say. The panels share one colour scale."""
    cells = cells.sort_values("connection", key=lambda names: names.map(CONNECTIONS.index), kind="stable")
    rows = list(cells["row"].unique())
    colour_scale = Normalize(0, cells["median_ms"].max())
    panels_a_row = plots.panels_a_row(cells["panel"].nunique(), narrowest_in)
    grid = sns.FacetGrid(cells, col="panel", col_wrap=panels_a_row, sharex=False)
    for panel, axes in grid.axes_dict.items():
        medians = cells[cells["panel"] == panel].pivot(index="row", columns="column", values="median_ms")
        medians = medians.reindex(index=rows, columns=columns)
        texts = medians.map(number).where(medians.notna(), "")
        plots.heatmap(axes, medians, texts, colour_scale)
        axes.set_title(panel)
    return grid


def _with_names(cells: pd.DataFrame) -> pd.DataFrame:
    """Add the column `variant`. If a name would take half of the figure's width, each part gets its own line."""
    names = words.variant_names(cells)
    longest_in = max(map(len, names), default=0) * _CHARACTER_IN * style.font_scale()
    if longest_in > 0.45 * style.width_in():
        names = [name.replace(", ", ",\n") for name in names]
    return cells.assign(variant=names)


def _labels_width_in(cells: pd.DataFrame) -> float:
    lines = "\n".join(cells["variant"]).splitlines()
    return _CHARACTER_IN * max(map(len, lines))


def _rows_height_in(cells: pd.DataFrame) -> float:
    variants = cells["variant"].unique()
    line_count = max(len(variant.splitlines()) for variant in variants)
    return len(variants) * (line_count * _LINE_IN + _ROW_GAP_IN)


def _panels_by_connection(cells: pd.DataFrame) -> dict[str, Any]:
    """Make the arguments with which seaborn gives each kind of connection a panel."""
    connections = [connection for connection in CONNECTIONS if connection in set(cells["connection"])]
    narrowest_in = _labels_width_in(cells) / len(connections) + 1.5
    panels_a_row = plots.panels_a_row(len(connections), narrowest_in)
    return {"col": "connection", "col_order": connections, "col_wrap": panels_a_row}


def _finish_rows(grid: sns.FacetGrid, cells: pd.DataFrame, quantity: str) -> matplotlib.figure.Figure:
    """Label and size a grid that has a row for each variant."""
    for connection, axes in grid.axes_dict.items():
        axes.set_title(words.CONNECTIONS[connection])
        axes.set_xlim(left=0)
    grid.set_axis_labels(quantity, "")
    return plots.finish(grid.figure, panel_height_in=_FRAME_IN + _rows_height_in(cells))
