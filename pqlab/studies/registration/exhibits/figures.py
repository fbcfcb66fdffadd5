"""The registration study's figures: a UE's wait by deployment, and under delay."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from pqlab.exhibits import colours, footnotes, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Load, Selection
from pqlab.studies.registration.analysis.cells import blank_failing_cells, in_order
from pqlab.studies.registration.exhibits import choices, words
from pqlab.studies.registration.run import RegistrationRun
from pqlab.study import Figure
from pqlab.text.formatting import capitalised, counted, paragraph

_BURSTS = Load("bursts", "burst", "bursts of")
_DELAYS = Load("delay_ms", "delay_ms", "a delay of", unit=" ms")
_PARTS = {"registration_ms": "Registration", "latency_ms": "PDU session"}
"""The whole wait is drawn behind the registration, so that only the session's share of it shows."""
_COLOURS = {"Registration": "#3b7dbd", "PDU session": "#b5d3ec"}
_MARKERS = "osD^vP"
_ONLY_FAILURES = "UEs failed in every cell, so no times can be compared."

# Lengths with the usual font.
_NARROWEST_PANEL_IN = 1.6
_LINE_IN = 0.13
_ROW_GAP_IN = 0.07
_FRAME_IN = 0.65
"""The height of a panel's title, ticks and axis label."""


@figure_exhibit(load=_BURSTS)
def wait_figure(
    run: RegistrationRun, delay_ms: float | None = None, main_suites: bool = False, *, chosen: Selection
) -> Figure:
    """Plot a UE's mean wait in ms by deployment, with a panel for each burst and kind of connection.

    Args:
        run: A measured run of the registration study.
        delay_ms: The delay between functions to show. By default it is the shortest.
        main_suites: Whether to show only one suite of the PQC sidecars, which keeps the figure small.
    """
    key = "registration-wait"
    cells = chosen.rows_of(choices.at_delay(choices.with_usual_n2(run.table("summary")), delay_ms))
    if main_suites:
        cells = choices.of_main_variants(cells)
    what = (
        "A UE's mean wait from its request for registration until its PDU session is open, with "
        f"{words.describe_conditions(cells)}. Each panel has its own scale."
    )
    caption = _caption(run, what, cells)
    cells = _prepared(cells)
    if cells["latency_ms"].isna().all():
        return Figure.absent(key, caption, _ONLY_FAILURES)

    cells["panel"] = [f"{counted(cell.burst, 'UE')}, {cell.connection}" for cell in cells.itertuples()]
    variants = list(cells["variant"].unique())
    grid = _grid(cells, list(in_order(cells, ["burst", "connection"])["panel"].unique()))
    for panel, axes in grid.axes_dict.items():
        of_panel = cells[cells["panel"] == panel]
        rows = of_panel["variant"].map(variants.index)
        for metric, part in reversed(_PARTS.items()):
            axes.barh(rows, of_panel[metric], height=0.65, color=_COLOURS[part], label=part)
        plots.add_interval_bars(axes, of_panel.assign(row=rows), "latency_ms", "row", ["black"])
        axes.collections[-1].set_zorder(2)
    grid.axes.flat[0].legend(reverse=True)
    return _finish(key, caption, grid, cells)


@figure_exhibit(load=_DELAYS)
def delay_figure(run: RegistrationRun, burst: int | None = None, *, chosen: Selection) -> Figure:
    """Plot a UE's mean wait in ms at each delay between functions, with a panel for each kind of connection.

    Args:
        run: A measured run of the registration study.
        burst: The burst to show. By default it is the smallest.
    """
    key = "registration-delay"
    cells = chosen.rows_of(choices.at_burst(choices.with_usual_n2(run.table("summary")), burst))
    what = (
        "A UE's mean wait until its PDU session is open, by the one-way delay between any two functions, with "
        f"{words.describe_conditions(cells)}. Each panel has its own scale."
    )
    caption = _caption(run, what, cells)
    cells = _prepared(cells)
    if cells["latency_ms"].isna().all():
        return Figure.absent(key, caption, _ONLY_FAILURES)

    cells["panel"] = [capitalised(f"{connection} connections") for connection in cells["connection"]]
    cells["delay"] = [f"{delay_ms:g} ms" for delay_ms in cells["delay_ms"]]
    variants = list(cells["variant"].unique())
    delays = list(cells.sort_values("delay_ms")["delay"].unique())
    colour_of = colours.palette(delays)
    grid = _grid(cells, list(in_order(cells, ["connection"])["panel"].unique()))
    for panel, axes in grid.axes_dict.items():
        for place, delay in enumerate(delays):
            points = cells[(cells["panel"] == panel) & (cells["delay"] == delay)]
            points = points.assign(row=points["variant"].map(variants.index))
            look = {"color": colour_of[delay], "marker": _MARKERS[place % len(_MARKERS)], "s": 12}
            axes.scatter(points["latency_ms"], points["row"], label=f"Delay {delay}", **look)
            plots.add_interval_bars(axes, points, "latency_ms", "row", [colour_of[delay]])
    grid.axes.flat[0].legend()
    return _finish(key, caption, grid, cells)


def _caption(run: RegistrationRun, what: str, cells: pd.DataFrame) -> str:
    marks = {words.mark_of(cell) for cell in cells.to_dict("records")}
    notes = []
    if footnotes.FAILED in marks:
        notes.append(f"{footnotes.FAILED}: UEs failed, and the other UEs' times are not drawn.")
    if words.OVERFLOWED in marks:
        notes.append(words.OVERFLOW_NOTE)
    return paragraph(words.caption(run, what, cells, intervals="Lines"), *notes)


def _prepared(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the rows, and blank the times that must not be drawn beside the others."""
    times = ["registration_ms", "latency_ms", "latency_ms_ci_low", "latency_ms_ci_high"]
    cells = words.with_names(blank_failing_cells(cells, times))
    if plots.is_narrow():
        cells["variant"] = cells["variant"].str.replace(", ", ",\n")
    return cells


def _grid(cells: pd.DataFrame, panels: list[str]) -> sns.FacetGrid:
    panels_a_row = plots.panels_a_row(len(panels), _NARROWEST_PANEL_IN)
    return sns.FacetGrid(cells, col="panel", col_order=panels, col_wrap=panels_a_row, sharex=False)


def _finish(key: str, caption: str, grid: sns.FacetGrid, cells: pd.DataFrame) -> Figure:
    """Give each panel a row for each variant, its scale and its marks."""
    variants = list(cells["variant"].unique())
    cuts_an_interval = False
    for panel, axes in grid.axes_dict.items():
        of_panel = cells[cells["panel"] == panel]
        axes.set_title(panel)
        axes.set_yticks(range(len(variants)), variants)
        axes.set_ylim(len(variants) - 0.5, -0.5)
        axes.grid(False, axis="y")
        cuts_an_interval |= _set_scale(axes, of_panel)
        for variant, of_row in of_panel.groupby("variant"):
            _add_marks(axes, of_row, variants.index(variant))
    grid.set_axis_labels("Wait (ms)", "")
    if cuts_an_interval:
        caption += " An interval that reaches a panel's edge goes beyond it."

    line_count = max(len(variant.splitlines()) for variant in variants)
    rows_in = len(variants) * (line_count * _LINE_IN + _ROW_GAP_IN)
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=_FRAME_IN + rows_in))


def _set_scale(axes: Axes, cells: pd.DataFrame) -> bool:
    """Start the axis at zero. Returns whether an interval passes its end."""
    if cells["latency_ms"].isna().all():
        axes.set(xlim=(0, 1), xticks=[])
        return False
    axes.set_xlim(0, 1.1 * cells[["latency_ms", "latency_ms_ci_high"]].max(axis=None))
    return plots.cut_long_bars(axes, "x", cells, "latency_ms")


def _add_marks(axes: Axes, cells: pd.DataFrame, row: int) -> None:
    """Mark the cells of one row of a panel."""
    for cell in cells.to_dict("records"):
        if words.mark_of(cell) == words.OVERFLOWED:
            axes.annotate(words.OVERFLOWED, (cell["latency_ms"], row), (2, -1), textcoords="offset points")
    failing = cells[cells["completed"] < cells["attempted"]]
    if not failing.empty:
        text = footnotes.FAILED
        if len(cells) == 1:
            text += f" {failing['attempted'].item() - failing['completed'].item():,} failed"
        axes.annotate(text, (0, row), (2, 0), textcoords="offset points", verticalalignment="center")
