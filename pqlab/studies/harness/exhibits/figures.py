"""The harness study's figure: one suite under each harness, beside the published figures."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pqlab.exhibits import old_style as style
from pqlab.exhibits.basis import Basis, method_of_means
from pqlab.results.base import Results
from pqlab.studies.harness.exhibits.common import harness_in_words, published_cells
from pqlab.studies.harness.harnesses import BASELINE
from pqlab.studies.harness.run import HarnessRun
from pqlab.study import Figure, exhibit
from pqlab.text.formatting import capitalised, suite_name

# Options of `errorbar`, by harness.
_LOOKS: dict[str, dict[str, Any]] = {
    BASELINE: {"color": style.PALETTE[0], "marker": "o"},
    "process": {"color": style.PALETTE[1], "marker": "^"},
    "one_worker": {"color": style.PALETTE[2], "marker": "s"},
    "nagle": {"color": style.PALETTE[3], "marker": "v"},
    "nagle_records": {"color": style.PALETTE[6], "marker": "D"},
    "one_worker_nagle_records": {"color": style.PALETTE[4], "marker": "P"},
    "round_trip": {"color": style.PALETTE[0], "marker": "x"},
    "one_worker_round_trip": {"color": style.PALETTE[5], "marker": "X"},
    "openssl": {"color": style.PALETTE[1], "marker": "<"},
    "bssl": {"color": style.PALETTE[2], "marker": ">"},
}
_AXIS_LABELS = {"latency_ms": "Latency (ms)", "server_own_cpu_percent": "Server's CPU use (% of its cores)"}
_HEIGHT_IN = 2.9


@exhibit
def shape_figure(run: HarnessRun, published: Results) -> Figure:
    """Plot latency and the server's CPU use against the number of clients, with a line for each harness.

    Args:
        run: A run of the harness study.
        published: A paper's handshake figures, such as `pqlab.load("hoque2026")`. They are drawn dashed.
    """
    ours = run.of_switched_suite(run.table("summary"))
    theirs = published_cells(run, published)
    theirs = theirs.assign(server_own_cpu_percent=theirs["server_cpu_percent"])
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, len(_AXIS_LABELS))
        for axes, metric in zip(panels, _AXIS_LABELS, strict=True):
            _draw_panel(axes, run, ours, theirs, metric)
        handles, labels = panels[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=3)

    bars = Basis.of(run, ours["trials"]).sentence(f"Bars are {method_of_means(run)}")
    caption = f"{suite_name(*run.switched)} under each harness. {run.provenance()} {bars}"
    if not theirs.empty:
        caption += f" Dashed, with the whole machine's CPU use: {published.provenance()}"
    return Figure("harness-shape", caption, figure)


def _draw_panel(axes: Axes, run: HarnessRun, ours: pd.DataFrame, theirs: pd.DataFrame, metric: str) -> None:
    for harness, cells in ours.groupby("harness", sort=False):
        axes.errorbar(
            cells["concurrency"],
            cells[metric],
            style.error_bars(cells, metric),
            label=capitalised(harness_in_words(run, harness)),
            elinewidth=0.6,
            mfc="none",
            **_LOOKS[harness],
        )
    if not theirs.empty:
        axes.plot(theirs["concurrency"], theirs[metric], color="0.5", ls="--", marker=".", label="Published")

    axes.set(xlabel="Clients at once", ylabel=_AXIS_LABELS[metric], xscale="log")
    levels = sorted({*ours["concurrency"], *theirs["concurrency"]})
    axes.set_xticks(levels, [str(level) for level in levels])
    axes.set_xticks([], minor=True)
    style.fit_scale(axes, "y", pd.concat([ours[metric], theirs[metric]]))
