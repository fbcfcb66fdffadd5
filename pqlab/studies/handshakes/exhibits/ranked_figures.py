"""The two figures that fit one column of the paper. Each ranks the suites by one number."""

import matplotlib.figure
import pandas as pd
import seaborn as sns
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullFormatter

from pqlab.analysis.power import NOT_MEASURED
from pqlab.exhibits import colours, footnotes, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import CLIENTS, Selection
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Figure
from pqlab.text.formatting import counted, paragraph, suite_name
from pqlab.tls.analysis.summary import SUITE, is_of_suite
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.levels import shown_levels

SERVER_ENERGY = "energy_mj_per_conn"
_CLIENT_ENERGY = "client_energy_mj_per_conn"

_ROW_HEIGHT_IN = 0.145
_SHARE_OF_ROW_FOR_MARKS = 0.36
_LOG_MARGIN = 1.2
_LONGEST_BAR_RATIO = 3
"""An axis ends at this factor beyond the furthest mark, however far an interval reaches."""
_SPARSE_TICKS_FROM_RATIO = 33
_EVEN_TICKS_BELOW_RATIO = 5
_LONG_BAR = "A bar that reaches the edge goes on beyond it."


@figure_exhibit(load=CLIENTS, table="ratios")
def ratios_figure(run: HandshakeRun, *, chosen: Selection) -> Figure:
    """Plot each suite's typical latency as a multiple of the baseline's, at the lowest and the highest concurrency.

    Args:
        run: A measured run of the handshake study.
    """
    key = "handshakes-ratios"
    baseline = find_baseline(run.trials(), run.chosen_baseline)
    reason = why_no_ratios(run)
    if reason or baseline is None:
        return Figure.absent(key, f"Latency over the baseline's. {run.provenance()}", reason)

    ratios = run.table("ratios").query("metric == 'latency_ms'").dropna(subset="typical_ratio")
    cells = shown_levels(ratios, chosen).rows
    # What spoils the baseline spoils every ratio to it.
    names = _row_names(run, cells, also_marked_by=baseline)
    figure, axes = pyplot.subplots()
    has_long_bar = _draw_ranked(axes, cells.assign(name=names), "typical_ratio", also_shown=[1])
    axes.axvline(1, color="0.4", linewidth=0.6, linestyle="--", zorder=0.7)
    axes.set_xlabel("Latency ÷ the baseline's")
    what = (
        f"Each suite's typical latency as a multiple of that of {suite_name(*baseline)} under the same load."
    )
    compared = pd.concat([cells[SUITE], pd.DataFrame([baseline], columns=SUITE)])
    caption = paragraph(
        labels.caption(run, what, marks="", shown=compared),
        labels.basis_of(run).sentence("Bars are 95% intervals"),
        _LONG_BAR if has_long_bar else "",
    )
    return Figure(key, footnotes.with_footnotes(caption, names), _finished(figure, names))


@figure_exhibit(load=CLIENTS)
def energy_figure(run: HandshakeRun, *, chosen: Selection) -> Figure:
    """Plot each suite's energy per handshake (mJ), at the lowest and the highest concurrency.

    The energy is the server's, unless only the clients have power readings.

    Args:
        run: A measured run of the handshake study.
    """
    key = "handshakes-energy"
    metric = energy_with_readings(run) or SERVER_ENERGY
    shown = shown_levels(run.table("summary"), chosen).rows
    what = f"Each suite's energy per {run.unit_of_work}, with what the machine draws when idle."
    caption = labels.caption(run, what, [metric], "Bars are", shown)
    cells = shown[shown[metric] > 0]
    if cells.empty:
        return Figure.absent(key, caption, f"Energy: {NOT_MEASURED}")

    names = _row_names(run, cells)
    figure, axes = pyplot.subplots()
    has_long_bar = _draw_ranked(axes, cells.assign(name=names), metric, also_shown=[])
    axes.set_xlabel(labels.heading(run, metric, "\n"))
    caption = paragraph(caption, _LONG_BAR if has_long_bar else "", plots.left_out_note(shown, metric))
    return Figure(key, footnotes.with_footnotes(caption, names), _finished(figure, names))


def why_no_ratios(run: HandshakeRun) -> str:
    """Say why `ratios_figure` has nothing to show. Empty if it has something."""
    baseline = find_baseline(run.trials(), run.chosen_baseline)
    if baseline is None:
        return "No classical suite was measured, so there are no ratios to one."
    timed = run.trials().dropna(subset="latency_ms")
    is_baseline = is_of_suite(timed, baseline)
    if timed[is_baseline].merge(timed[~is_baseline], on=["concurrency", "repetition"]).empty:
        return "No other suite completed a handshake beside the baseline, so there are no ratios to it."
    return ""


def energy_with_readings(run: HandshakeRun) -> str | None:
    """Name the column of an energy from a sensor or a meter's log: the server's, or else the clients'."""
    for metric, hosts in ((SERVER_ENERGY, [run.server]), (_CLIENT_ENERGY, run.clients)):
        if labels.source_of(run, metric) != NOT_MEASURED and not any(map(run.is_power_modelled, hosts)):
            return metric
    return None


def _row_names(
    run: HandshakeRun, cells: pd.DataFrame, also_marked_by: tuple[str, str] | None = None
) -> list[str]:
    """Name each cell's suite, with the footnote marks of all its loads that are shown."""
    levels = cells["concurrency"].unique()

    def marks_of(suite: tuple[str, str] | None) -> str:
        return "".join(labels.flags(run, suite, level) for level in levels) if suite else ""

    shared_marks = marks_of(also_marked_by)
    suites = list(cells[SUITE].itertuples(index=False, name=None))
    names = {}
    for suite in set(suites):
        names[suite] = suite_name(*suite) + "".join(sorted(set(marks_of(suite) + shared_marks)))
    return [names[suite] for suite in suites]


def _draw_ranked(axes: Axes, cells: pd.DataFrame, metric: str, also_shown: list[float]) -> bool:
    """Draw a row for each `name` and a mark for each load, on a log scale. Returns whether a bar passes the edge."""
    rows = list(cells.sort_values(["concurrency", metric])["name"].unique())
    levels = sorted(cells["concurrency"].unique())
    # The loads' marks lie a little apart, so that neither hides the other.
    shifts = (cells["concurrency"].map(levels.index) + 0.5) / len(levels) - 0.5
    points = cells.assign(
        row=cells["name"].map(rows.index) + 2 * _SHARE_OF_ROW_FOR_MARKS * shifts,
        load=[counted(level, "client") for level in cells["concurrency"]],
    )
    loads = [counted(level, "client") for level in levels]
    palette = dict(zip(loads, sns.color_palette(colours.CYCLE, len(loads)).as_hex(), strict=True))
    looks = {"hue": "load", "hue_order": loads, "palette": palette, "style": "load", "style_order": loads}
    sns.scatterplot(points, x=metric, y="row", **looks, s=16, linewidth=0, ax=axes)
    plots.add_interval_bars(axes, points, metric, "row", points["load"].map(palette))
    axes.set(yticks=range(len(rows)), yticklabels=rows, ylim=(len(rows) - 0.5, -0.5), ylabel="")

    marks = pd.Series([*also_shown, *points[metric]])
    ends = pd.concat([marks, points[f"{metric}_ci_low"], points[f"{metric}_ci_high"]]).astype(float)
    lowest = max(ends.min(), marks.min() / _LONGEST_BAR_RATIO) / _LOG_MARGIN
    highest = min(ends.max(), marks.max() * _LONGEST_BAR_RATIO) * _LOG_MARGIN
    set_log_axis(axes, lowest, highest)
    return bool(ends.min() < lowest or ends.max() > highest)


def set_log_axis(axes: Axes, lowest: float, highest: float) -> None:
    """Make the x axis logarithmic between these limits, with plain numbers at its ticks."""
    axes.set_xscale("log")
    axes.set_xlim(lowest, highest)
    axes.xaxis.set_major_locator(_ticks_for(highest / lowest))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _ticks_for(span_ratio: float) -> Locator:
    """Choose the ticks of a logarithmic axis. A short one may hold only one of 1, 2 and 5, and gets even steps."""
    if span_ratio < _EVEN_TICKS_BELOW_RATIO:
        return MaxNLocator(nbins=4)
    return LogLocator(subs=(1, 3) if span_ratio > _SPARSE_TICKS_FROM_RATIO else (1, 2, 5))


def _finished(figure: matplotlib.figure.Figure, names: list[str]) -> matplotlib.figure.Figure:
    return plots.finish(figure, panel_height_in=0.6 + _ROW_HEIGHT_IN * max(len(set(names)), 4))
