"""The harness study's figures: one suite under several harnesses, beside the published figures."""

from collections.abc import Mapping
from dataclasses import dataclass

import matplotlib.figure
import pandas as pd
import seaborn as sns

from pqlab.exhibits import colours, plots
from pqlab.exhibits.basis import Basis, method_of_means
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.colours import PALETTE
from pqlab.exhibits.selection import CLIENTS, Selection
from pqlab.results.base import Results
from pqlab.studies.harness.exhibits.common import harness_in_words, other_code_note, published_cells
from pqlab.studies.harness.exhibits.pattern import featured_harness, plain_label
from pqlab.studies.harness.harnesses import BASELINE
from pqlab.studies.harness.run import HarnessRun
from pqlab.study import Figure
from pqlab.text.formatting import capitalised, paragraph, suite_name


@dataclass(frozen=True)
class _Look:
    """How one line is drawn."""

    colour: str
    marker: str
    dashes: colours.Dashes = ()


_PUBLISHED = "published"
_LOOKS = {
    BASELINE: _Look(PALETTE[0], "o"),
    "process": _Look(PALETTE[1], "^"),
    "one_worker": _Look(PALETTE[2], "s"),
    "nagle": _Look(PALETTE[3], "v"),
    "nagle_records": _Look(PALETTE[6], "D"),
    "one_worker_nagle_records": _Look(PALETTE[4], "P"),
    "round_trip": _Look("#999933", "d"),
    "one_worker_round_trip": _Look(PALETTE[5], "X"),
    "openssl": _Look("#882255", "<"),
    "bssl": _Look("#332288", ">"),
    _PUBLISHED: _Look("0.5", ".", dashes=(4, 1.5)),
}
_AXIS_LABELS = {"latency_ms": "Latency (ms)", "server_own_cpu_percent": "Server's CPU use (% of its cores)"}
_SHORT_AXIS_LABELS = {"latency_ms": "Latency (ms)", "server_own_cpu_percent": "Server's CPU use (%)"}


@figure_exhibit(load=CLIENTS)
def shape_figure(run: HarnessRun, published: Results, *, chosen: Selection) -> Figure:
    """Plot latency and the server's CPU use against the number of clients, with a line for each harness.

    Args:
        run: A run of the harness study.
        published: A paper's handshake figures, such as `pqlab.load("hoque2026")`. They are drawn dashed.
    """
    key = "harness-shape"
    ours = chosen.rows_of(run.of_switched_suite(run.table("summary")))
    theirs = published_cells(run, published)
    if chosen.loads:
        theirs = theirs[theirs["concurrency"].isin(chosen.loads)]
    caption = f"{suite_name(*run.switched)} under each harness. {run.provenance()}"
    if ours["latency_ms"].isna().all():
        return Figure.absent(key, caption, "No handshake of this suite has completed.")

    names = {harness: capitalised(harness_in_words(run, harness)) for harness in ours["harness"]}
    panels_a_row = plots.panels_a_row(len(_AXIS_LABELS), narrowest_in=2.2)
    figure = _draw(ours, theirs, names, _AXIS_LABELS, panels_a_row)
    intervals = Basis.of(run, ours["trials"]).sentence(f"Bars are {method_of_means(run)}")
    caption = paragraph(caption, intervals, _notes(run, ours, published, theirs))
    return Figure(key, caption, plots.finish(figure, panel_height_in=2 if plots.is_narrow() else 2.4))


@figure_exhibit(suites=False)
def pattern_figure(run: HarnessRun, published: Results) -> Figure:
    """Plot what `shape_figure` does, but only for the two harnesses that the study's first finding compares.

    Args:
        run: A run of the harness study.
        published: A paper's handshake figures, such as `pqlab.load("hoque2026")`. They are drawn dashed.
    """
    key = "harness-pattern"
    theirs = published_cells(run, published)
    caption = f"{suite_name(*run.switched)} as the number of clients grows, by the way of running the test."
    featured = featured_harness(run)
    if featured is None:
        return Figure.absent(key, f"{caption} {run.provenance()}", "The run has latencies at too few loads.")

    shown = [shape["harness"] for shape in (featured.shape, featured.control) if shape]
    ours = run.of_switched_suite(run.table("summary"))
    ours = ours[ours["harness"].isin(shown)]
    names = {harness: plain_label(run, harness) for harness in shown}
    figure = _draw(ours, theirs, names, _SHORT_AXIS_LABELS, panels_a_row=len(_SHORT_AXIS_LABELS))
    added_ms = max(run.added_ms(harness) for harness in shown)
    delay = f"“+{added_ms:g} ms” is added to each round trip." if added_ms else ""
    intervals = Basis.of(run, ours["trials"]).sentence("Bars are 95% intervals")
    caption = paragraph(caption, delay, run.provenance(), intervals, _notes(run, ours, published, theirs))
    return Figure(key, caption, plots.finish(figure, panel_height_in=1.7))


def _draw(
    ours: pd.DataFrame,
    theirs: pd.DataFrame,
    our_names: Mapping[str, str],
    axis_labels: Mapping[str, str],
    panels_a_row: int,
) -> matplotlib.figure.Figure:
    """Draw a panel for each metric in `axis_labels`, with a line for each harness and one for the paper."""
    theirs = theirs.assign(harness=_PUBLISHED, server_own_cpu_percent=theirs["server_cpu_percent"])
    cells = pd.concat([ours, theirs], ignore_index=True)
    names = {**our_names, _PUBLISHED: "Published"}
    looks = {names[harness]: _LOOKS[harness] for harness in cells["harness"]}
    grid = sns.relplot(
        plots.stacked(cells.replace({"harness": names}), axis_labels, plots.with_gaps),
        kind="line",
        **plots.LINES_WITH_INTERVALS,
        x="concurrency",
        y="value",
        hue="harness",
        palette={name: look.colour for name, look in looks.items()},
        style="harness",
        dashes={name: look.dashes for name, look in looks.items()},
        **plots.open_markers({name: look.marker for name, look in looks.items()}),
        col="metric",
        col_wrap=panels_a_row,
        facet_kws={"sharey": False},
    )
    for metric, axes in grid.axes_dict.items():
        plots.set_log_ticks(axes, sorted(cells["concurrency"].unique()))
        plots.fit_scale(axes, "y", cells[metric])
        axes.set(title="", ylabel=axis_labels[metric])
    grid.set_xlabels("Clients at once")
    figure: matplotlib.figure.Figure = grid.figure
    return figure


def _notes(run: HarnessRun, ours: pd.DataFrame, published: Results, theirs: pd.DataFrame) -> str:
    """End a caption with any other code, any cells without a mark, and the source of the dashed line."""
    dashed = "" if theirs.empty else f"Dashed, with the whole machine's CPU use: {published.provenance()}"
    return paragraph(other_code_note(run, ours), plots.left_out_note(ours, "latency_ms"), dashed)
