"""The 5G user plane's figure."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from pqlab.exhibits import footnotes, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import CLIENTS, Selection
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Figure
from pqlab.text.formatting import counted, paragraph
from pqlab.tls.exhibits.levels import shown_levels

_COLOURS = {
    "ue_ms": "#0072B2",
    "gnb_ms": "#E69F00",
    "upf_ms": "#009E73",
    "round_trips_ms": "#56B4E9",
    "loss_ms": "#D55E00",
}


@figure_exhibit(load=CLIENTS, table="report.added_time_table")
def added_time_figure(run: HandshakeRun, lan: HandshakeRun | None, *, chosen: Selection) -> Figure:
    """Plot the time (ms) that each part of the 5G path adds to a handshake, for each suite and load.

    Args:
        run: A measured run of the handshake study. Off a 5G path, the figure says so.
        lan: The same hosts without the tunnels, as from `run.lan_twin()`. With `None`, the figure says so.
    """
    key = "five-g-added"
    what = "The time that each part of the 5G path adds to a handshake."
    reason = common.why_no_added_time(run, lan)
    if reason or lan is None:
        return Figure.absent(key, what, reason)
    cells = chosen.rows_of(run.added_time(lan))
    if plots.is_narrow():
        # The panels lie above each other, and one for every load would be longer than a page.
        shown = shown_levels(cells, chosen)
        cells = shown.rows
        what = f"{what.removesuffix('.')}{shown.words}."
    parts = [part for part in _COLOURS if part in common.measured_parts(cells)]
    if not parts:
        return Figure.absent(key, f"{what} {common.missing_parts_note(cells)}", "No part was measured.")

    marks = []
    for cell in cells.to_dict("records"):
        suite = (cell["kem"], cell["signature"])
        marks.append(common.flags_of_difference(run, lan, suite, cell["concurrency"]))
    cells = plots.with_labels(cells).assign(mark=marks)
    suites = list(cells["suite"].unique())
    cells["suite"] = pd.Categorical(cells["suite"], suites)
    wrap = plots.panels_a_row(cells["concurrency"].nunique(), narrowest_in=2.3 if plots.is_narrow() else 1.2)
    grid = sns.FacetGrid(cells, col="concurrency", col_wrap=wrap, sharex=False)
    for level, axes in grid.axes_dict.items():
        _draw_bars(axes, cells[cells["concurrency"] == level], parts)
        axes.set_title(counted(level, "client"))
    grid.set(ylim=(len(suites) - 0.4, -0.6))
    grid.set_axis_labels("Time (ms)", "")
    figure = plots.finish(grid.figure, panel_height_in=0.8 + 0.15 * len(suites))

    caption = paragraph(
        what,
        common.PARTS_EXPLAINED,
        "A part that came out below zero is drawn to the left. The change in the two ends' own time is left out.",
        common.missing_parts_note(cells),
        run.provenance(),
        *common.wifi_of_twin(lan),
        unlike_code_note(run, cells),
    )
    return Figure(key, footnotes.with_footnotes(caption, marks), figure)


def _draw_bars(axes: Axes, cells: pd.DataFrame, parts: list[str]) -> None:
    """Stack each suite's positive parts to the right of zero, and its negative ones to the left."""
    colour_by_name = {common.PART_NAMES[part]: _COLOURS[part] for part in parts}
    sizes_ms = cells.set_index("suite")[parts].rename(columns=common.PART_NAMES).fillna(0)
    positive_ms = sizes_ms.clip(lower=0)
    negative_ms = sizes_ms.clip(upper=0)
    for side in (positive_ms, negative_ms):
        sns.histplot(
            side.melt(var_name="part", value_name="size_ms", ignore_index=False).reset_index(),
            weights="size_ms",
            **plots.stacked_bars(colour_by_name),
            shrink=0.7,
            ax=axes,
        )
    sns.move_legend(axes, "upper center", reverse=True)

    rows = cells["suite"].cat.codes
    for row, right_end, mark in zip(rows, positive_ms.sum(axis="columns"), cells["mark"], strict=True):
        axes.annotate(mark, xy=(right_end, row), xytext=(2, 0), textcoords="offset points", va="center")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.grid(False, axis="y")
    axes.margins(x=0.1)
