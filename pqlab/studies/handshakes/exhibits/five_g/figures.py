"""The 5G user plane's figure."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pqlab.exhibits import footnotes
from pqlab.exhibits import old_style as style
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Figure, exhibit
from pqlab.text.formatting import counted, paragraph
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.suites import label_suites, suites_of

_COLOURS = {
    "ue_ms": "#0072B2",
    "gnb_ms": "#E69F00",
    "upf_ms": "#009E73",
    "round_trips_ms": "#56B4E9",
    "loss_ms": "#D55E00",
}


@exhibit
def added_time_figure(run: HandshakeRun, lan: HandshakeRun | None) -> Figure:
    """Plot the time (ms) that each part of the 5G path adds to a handshake, for each suite and load.

    Args:
        run: A measured run of the handshake study. Off a 5G path, the figure says so.
        lan: The same hosts without the tunnels, as from `run.lan_twin()`. With `None`, the figure says so.
    """
    key = "five-g-added"
    what = "The time that each part of the 5G path adds to a handshake."
    reason = common.why_no_added_time(run, lan)
    if reason:
        return Figure.absent(key, what, reason)
    cells = run.added_time(lan)
    parts = [part for part in _COLOURS if part in common.measured_parts(cells)]
    if not parts:
        return Figure.absent(key, f"{what} {common.missing_parts_note(cells)}", "No part was measured.")

    suites = suites_of(cells)
    levels = sorted(cells["concurrency"].unique())
    height_in = 1.0 + 0.15 * len(suites)
    marks = []
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, 1, len(levels), sharey=True)
        for axes, level in zip(panels, levels, strict=True):
            for cell in cells[cells["concurrency"] == level].to_dict("records"):
                suite = (cell["kem"], cell["signature"])
                mark = labels.flags(run, suite, level)
                _draw_bar(axes, suites.index(suite), cell, parts, mark)
                marks.append(mark)
            axes.axvline(0, color="black", linewidth=0.6)
            axes.set(title=counted(level, "client"), xlabel="Time (ms)")
            axes.grid(False, axis="y")
            axes.margins(x=0.1)
        label_suites(panels[0], suites)
        handles = [Patch(color=_COLOURS[part], label=common.PART_NAMES[part]) for part in parts]
        figure.legend(handles=handles, loc="outside upper center", ncols=len(parts), handlelength=1.2)
    caption = paragraph(
        what,
        common.PARTS_EXPLAINED,
        "A part that came out below zero is drawn to the left. The change in the two ends' own time is left out.",
        common.missing_parts_note(cells),
        run.provenance(),
    )
    return Figure(key, footnotes.with_footnotes(caption, marks), figure)


def _draw_bar(axes: Axes, row: int, cell: Mapping[str, Any], parts: list[str], mark: str) -> None:
    """Stack the positive parts to the right of zero, and the negative ones to its left."""
    sizes = pd.Series({part: cell[part] for part in parts}).dropna()
    for side in (sizes[sizes >= 0], sizes[sizes < 0]):
        ends = side.cumsum()
        colours = [_COLOURS[part] for part in side.index]
        axes.hlines([row] * len(side), ends - side, ends, colours, linewidth=7.5)
    right_end = sizes.clip(lower=0).sum()
    axes.annotate(mark, xy=(right_end, row), xytext=(2, 0), textcoords="offset points", va="center")
