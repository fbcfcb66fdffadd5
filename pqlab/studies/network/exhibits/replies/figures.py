"""Figures against the size of the reply."""

import itertools
import math
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pqlab.exhibits import colours, plots
from pqlab.exhibits.basis import INTERVALS_OF_MEANS
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.marker_shapes import SHAPES
from pqlab.exhibits.selection import Load, Selection
from pqlab.studies.network.analysis.cells import interval_columns
from pqlab.studies.network.analysis.remedies import NO_REMEDY
from pqlab.studies.network.analysis.replies import NEGLIGIBLE_PERCENT
from pqlab.studies.network.exhibits import suite_lines
from pqlab.studies.network.exhibits.replies import rows as reply_rows
from pqlab.studies.network.exhibits.replies import words
from pqlab.studies.network.exhibits.replies.rows import TIME, WORST_TIME
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Figure
from pqlab.text.formatting import capitalised, paragraph
from pqlab.tls.exhibits import labels

_REPLIES = Load("response_bytes", "response_bytes", "a reply of", unit=" bytes")
_T_BARS = f"Bars are {INTERVALS_OF_MEANS}"
_EXTRA = "over_baseline_percent"
_UNTREATED_LABEL = "No remedy"
_NARROWEST_PANEL_IN = 1.6
# A logarithmic axis has no zero, so no reply is drawn this factor below the smallest one.
_ZERO_BELOW = 10
_AXIS_MARGIN = 1.6
_MOST_SIZES_TICKED = 3
_TITLE_LINE_IN = 0.25  # A line often wraps.
# These are fractions of the range of the values.
_ROOM_FOR_BARS = 0.5
_Y_MARGIN = 0.07
_FAILED_LOOK: dict[str, Any] = {
    "marker": "o",
    "markersize": 9,
    "fillstyle": "none",
    "color": "red",
    "linestyle": "none",
}


@figure_exhibit(load=_REPLIES, table="reply_shares")
def against_reply(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot each suite's share (%) of a connection's time and energy against the size of the reply, for each link.

    Args:
        run: A measured run of the network study.
    """
    key = "network-reply"
    title = "Each suite's share of a connection's cost, against the size of the reply"
    shares = reply_rows.shares(run)
    if not shares.empty:
        shares = chosen.rows_of(shares)
    if shares[TIME].isna().all():
        return words.NO_SHARES.figure(key, title)

    shares = _with_positions(shares)
    energies = reply_rows.energies(run, shares)
    axis_labels = {TIME: "Share of time to\nthe last byte (%)"}
    for energy in energies:
        whose = "machine" if run.record.ends_share_a_machine else energy.whose
        axis_labels[energy.share] = f"Share of {whose}\nenergy (%, {energy.source})"
    shares["title"] = [_title(row.place, row.options) for row in shares.itertuples()]
    panels, panels_a_row = _arrange(list(shares["title"].unique()), list(axis_labels))

    points = plots.stacked(shares, axis_labels, plots.with_gaps)
    points["panel"] = [panels.index(panel) for panel in zip(points["title"], points["metric"], strict=True)]
    layout = {"col_order": range(len(panels)), "col_wrap": panels_a_row, "facet_kws": {"sharey": False}}
    grid = suite_lines.draw(points, x="position_kb", y="value", col="panel", **layout)
    is_cut = False
    for position, (panel_title, metric) in enumerate(panels):
        axes = grid.axes.flat[position]
        _complete_share_panel(axes, shares[shares["title"] == panel_title], metric)
        is_cut |= _limit_y_axis(axes, shares, [TIME, WORST_TIME] if metric == TIME else [metric])
        is_like_its_left = position % panels_a_row > 0 and panels[position - 1][1] == metric
        axes.set_ylabel("" if is_like_its_left else axis_labels[metric], visible=True)
        axes.set_title(panel_title)
    _set_reply_axis(grid, shares)

    what = paragraph(
        f"{title}.",
        words.share_sentence(shares),
        f"The grey line marks {words.LIMIT}.",
        words.AT_WORST,
        _notes_on_marks(shares, list(axis_labels), is_cut),
    )
    power = labels.power_note(run, [energy.metric for energy in energies])
    caption = paragraph(words.caption(run, what, shares, _T_BARS), power)
    return Figure(key, caption, plots.finish(grid.figure, _panel_height_in(shares, 1.6)))


@figure_exhibit(load=_REPLIES, table="remedies")
def remedies_figure(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot how much later (%) the last byte arrives than with a classical suite, without and with each remedy.

    Args:
        run: A measured run of the network study.
    """
    key = "network-remedies"
    title = "Where the choice of suite matters, and which remedy helps"
    savings = reply_rows.savings(run)
    if not savings.empty:
        savings = chosen.rows_of(savings)
    if savings["saved_ms"].isna().all():
        return words.NO_REMEDIES.figure(key, title)

    savings = _with_positions(_with_own_baselines(savings))
    has_one_suite = savings["suite"].nunique() == 1
    savings["title"] = [
        _title(row.place, "" if has_one_suite else row.suite, row.options, row.against)
        for row in savings.itertuples()
    ]
    savings["failed"] += savings["share_failed"]
    grid = _draw_remedies(savings)
    for panel_title, axes in grid.axes_dict.items():
        of_panel = savings[savings["title"] == panel_title]
        axes.axhspan(-NEGLIGIBLE_PERCENT, NEGLIGIBLE_PERCENT, color="0.88", linewidth=0, zorder=0)
        _ring_failures(axes, of_panel[of_panel["failed"] > 0], _EXTRA)
    is_cut = _limit_y_axis(grid.axes.flat[0], savings, [_EXTRA])
    grid.set_titles("{col_name}")
    grid.set_ylabels("Extra time to\nthe last byte (%)")
    _set_reply_axis(grid, savings)

    what = paragraph(
        f"{title}.",
        _what_is_compared(savings),
        f"In the shaded band the two times differ by less than {words.LIMIT}.",
        "Lines only join the measured sizes: between them, a time can jump by a round trip.",
        words.remedy_notes(savings),
        _notes_on_marks(savings, [_EXTRA], is_cut),
    )
    caption = words.caption(run, what, savings, _T_BARS)
    return Figure(key, caption, plots.finish(grid.figure, _panel_height_in(savings, 2.3)))


def _title(*parts: str) -> str:
    return "\n".join(part for part in parts if part)


def _panel_height_in(rows: pd.DataFrame, with_one_line_in: float) -> float:
    """Make room for the further lines of the panels' titles."""
    return with_one_line_in + _TITLE_LINE_IN * int(rows["title"].str.count("\n").max())


def _arrange(titles: list[str], metrics: list[str]) -> tuple[list[tuple[str, str]], int]:
    """Order the panels, and count those of a row. A row has one metric if all titles fit, and else whole titles."""
    if len(titles) > 1 and plots.panels_a_row(len(titles), _NARROWEST_PANEL_IN) == len(titles):
        return [(title, metric) for metric, title in itertools.product(metrics, titles)], len(titles)
    panels = list(itertools.product(titles, metrics))
    if plots.panels_a_row(len(metrics), _NARROWEST_PANEL_IN) < len(metrics):
        return panels, 1
    return panels, len(metrics) * plots.panels_a_row(len(titles), len(metrics) * _NARROWEST_PANEL_IN)


def _complete_share_panel(axes: Axes, shares: pd.DataFrame, metric: str) -> None:
    """Add to the lines of one panel's shares the limit, the worst case and the marks of failure."""
    axes.axhline(NEGLIGIBLE_PERCENT, color="0.4", linewidth=0.6)
    if shares[metric].isna().all():
        axes.text(0.5, 0.5, "No value", transform=axes.transAxes, ha="center", backgroundcolor="white")
    elif metric == TIME:
        _draw_worst_case(axes, shares)
    _ring_failures(axes, shares[shares["failed"] > 0], metric)


def _draw_worst_case(axes: Axes, shares: pd.DataFrame) -> None:
    """Draw each suite's share at worst as a broad, pale line. A broken one would look like a hybrid's."""
    palette = colours.palette(shares["suite"])
    markers = colours.markers(shares["suite"])
    look: dict[str, Any] = {"linewidth": 2.2, "alpha": 0.35, "markeredgewidth": 0, "zorder": 1}
    for suite in shares["suite"].unique():
        line = shares[shares["suite"] == suite]
        axes.plot(line["position_kb"], line[WORST_TIME], color=palette[suite], marker=markers[suite], **look)
    plots.add_interval_bars(axes, shares, "position_kb", WORST_TIME, shares["suite"].map(palette))
    _add_to_legend(axes, Line2D([], [], color="black", label="At worst", **look))


def _limit_y_axis(axes: Axes, rows: pd.DataFrame, metrics: list[str]) -> bool:
    """Show every value, zero and the limit, but let no wide interval flatten them. Returns whether a bar is cut."""
    lowest = min(rows[metrics].min(axis=None), 0)
    highest = max(rows[metrics].max(axis=None), NEGLIGIBLE_PERCENT)
    span = highest - lowest
    ends = rows[interval_columns(*metrics)].astype(float)
    shown = ends.clip(lowest - _ROOM_FOR_BARS * span, highest + _ROOM_FOR_BARS * span)
    bottom = min(lowest, shown.min(axis=None)) - _Y_MARGIN * span
    top = max(highest, shown.max(axis=None)) + _Y_MARGIN * span
    axes.set_ylim(bottom, top)
    return bool(((ends < bottom) | (ends > top)).any(axis=None))


def _with_own_baselines(savings: pd.DataFrame) -> pd.DataFrame:
    """Set a suite that has no baseline, such as the classical one, against itself without a remedy."""
    is_alone = savings["baseline"].isna()
    value, low, high = interval_columns(_EXTRA)
    untreated_is_zero = savings["saved_percent"].mask(savings["remedy"] == NO_REMEDY, 0)
    return savings.assign(
        **{
            value: savings[value].mask(is_alone, -untreated_is_zero),
            low: savings[low].mask(is_alone, -savings["saved_percent_ci_high"]),
            high: savings[high].mask(is_alone, -savings["saved_percent_ci_low"]),
        },
        against=is_alone.map({True: "against itself", False: ""}),
    )


def _draw_remedies(savings: pd.DataFrame) -> sns.FacetGrid:
    """Draw a panel for each `title`, with a bold black line for no remedy and a thin one for each remedy."""
    names = {NO_REMEDY: _UNTREATED_LABEL}
    names |= {label: capitalised(label) for label in reply_rows.remedy_labels(savings)}
    lines = list(names.values())
    remedy_colours = itertools.cycle(colours.CYCLE[:-1])  # The last is black.
    return sns.relplot(
        plots.with_gaps(savings.assign(line=savings["label"].map(names)), _EXTRA),
        kind="line",
        **plots.LINES_WITH_INTERVALS,
        x="position_kb",
        y=_EXTRA,
        hue="line",
        hue_order=lines,
        palette={_UNTREATED_LABEL: "black"} | dict(zip(lines[1:], remedy_colours, strict=False)),
        size="line",
        size_order=lines,
        sizes=dict.fromkeys(lines, 0.9) | {_UNTREATED_LABEL: 2.2},
        style="line",
        style_order=lines,
        dashes=False,
        **plots.open_markers(dict(zip(lines, itertools.cycle(SHAPES), strict=False))),
        col="title",
        col_order=savings["title"].unique(),
        col_wrap=plots.panels_a_row(savings["title"].nunique(), narrowest_in=2.2),
    )


def _what_is_compared(savings: pd.DataFrame) -> str:
    suite = savings["suite"].iloc[0] if savings["suite"].nunique() == 1 else "a suite"
    start = f"Each point is how much longer a connection with {suite} takes to its last byte than one with"
    if savings["baseline"].isna().all():
        return f"{start} the same suite and no remedy, in the same block. There is no other baseline."
    sentence = f"{start} {reply_rows.baseline_name(savings)} and no remedy, in the same block."
    sentence += " It is a percentage of that baseline's time, whereas a share is one of the suite's own."
    if savings["baseline"].isna().any():
        sentence += " A panel marked “against itself” has the same suite without a remedy as its baseline."
    return sentence


def _ring_failures(axes: Axes, failed: pd.DataFrame, metric: str) -> None:
    if failed[metric].notna().any():
        (rings,) = axes.plot(failed["position_kb"], failed[metric], label="Some failed", **_FAILED_LOOK)
        _add_to_legend(axes, rings)


def _add_to_legend(axes: Axes, handle: Line2D) -> None:
    """Add to a panel's own legend, which `plots.finish` gathers with the others."""
    legend = axes.get_legend()
    earlier = legend.legend_handles if legend else []
    axes.legend(handles=[*earlier, handle])


def _notes_on_marks(rows: pd.DataFrame, metrics: list[str], is_a_bar_cut: bool) -> str:
    sentences = [plots.left_out_note(rows, *metrics)]
    if is_a_bar_cut:
        sentences.append("A bar that reaches a panel's edge goes on beyond it.")
    if (rows["failed"] > 0).any():
        sentences.append("A red ring marks a point behind which attempts failed; only the others count.")
    if (rows["response_bytes"] == 0).any():
        sentences.append("A reply of 0 is drawn off the scale, at the left.")
    return paragraph(*sentences)


def _with_positions(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `position_kb`, which is a reply's place on a logarithmic axis."""
    sizes_kb = rows["response_bytes"] / 1000
    smallest_kb = sizes_kb[sizes_kb > 0].min() if sizes_kb.any() else 1
    return rows.assign(position_kb=sizes_kb.mask(sizes_kb == 0, smallest_kb / _ZERO_BELOW))


def _set_reply_axis(grid: sns.FacetGrid, rows: pd.DataFrame) -> None:
    """Set the x axis that the panels share. It has a tick at each of a few sizes, or else at each power of ten."""
    has_reply = rows["response_bytes"] > 0
    ticks_kb = sorted(rows.loc[has_reply, "position_kb"].unique())
    if len(ticks_kb) > _MOST_SIZES_TICKED:
        exponents = range(math.ceil(math.log10(ticks_kb[0])), math.floor(math.log10(ticks_kb[-1])) + 1)
        powers_kb = [10.0**exponent for exponent in exponents]
        ticks_kb = powers_kb if len(powers_kb) > 1 else [ticks_kb[0], ticks_kb[-1]]
    label_by_tick = dict.fromkeys(rows.loc[~has_reply, "position_kb"], "0")
    label_by_tick |= {tick: f"{tick:,g}" for tick in ticks_kb}

    axes = grid.axes.flat[0]
    plots.set_log_ticks(axes, list(label_by_tick))
    axes.set_xticks(list(label_by_tick), list(label_by_tick.values()))
    axes.set_xlim(rows["position_kb"].min() / _AXIS_MARGIN, rows["position_kb"].max() * _AXIS_MARGIN)
    grid.set_xlabels("Reply (kB)")
