"""The figure and the paragraph on how much of each gap between suites is the implementation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from pqlab.errors import PqlabError
from pqlab.exhibits import colours, footnotes, plots
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import CLIENTS, Selection
from pqlab.exhibits.text import Numbers
from pqlab.results.mixed_run import MixedRun
from pqlab.studies.handshakes.exhibits.ranked_figures import set_log_axis
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Figure, Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, paragraph, short_name, suite_name
from pqlab.text.implementations import code_in_use, label_of
from pqlab.tls.analysis.summary import SUITE, is_of_suite
from pqlab.tls.exhibits import labels

_KEY = "implementation"
_TABLE = "implementation_gaps"
_SAME_CODE = "*"
_SERIES = {"best_ratio": "Best code", "portable_ratio": "Portable code", "speed_up": "Portable ÷ best"}
_COLOURS = dict(zip(_SERIES.values(), (colours.CYCLE[0], colours.CYCLE[1], "black"), strict=True))
_MARKERS = dict(zip(_SERIES.values(), "osD", strict=True))
# The two implementations' marks lie this far above and below their row, so that neither hides the other.
_SHIFTS = {"best_ratio": -0.14, "portable_ratio": 0.14, "speed_up": 0}
_LOG_MARGIN = 1.15
_LONGEST_BAR_RATIO = 4
"""An axis ends at this factor beyond the furthest mark, however far an interval reaches."""


@figure_exhibit(load=CLIENTS, table=_TABLE)
def implementation_figure(run: MixedRun | HandshakeRun, *, chosen: Selection) -> Figure:
    """Plot each suite's latency over the baseline's with the best and with portable code, and what the best buys.

    By default the figure shows the lowest concurrency, which comes closest to the cost of the algorithms.

    Args:
        run: A handshakes run that was measured with `implementation=[best,portable]`.
    """
    whole = _of_both(run)
    cells = chosen.rows_of(whole.table(_TABLE))
    if not chosen.loads:
        cells = cells[cells["concurrency"] == cells["concurrency"].min()]
    if cells["speed_up"].isna().all():
        return Figure.absent(_KEY, whole.provenance(), "No block has a latency with both implementations.")

    names = _row_names(whole, cells)
    cells = cells.assign(name=names).sort_values(["concurrency", "best_ratio"])
    rows = list(cells["name"].unique())
    points = _points(cells, rows)
    panels = points["panel"].unique()
    grid = sns.FacetGrid(points, col="panel", col_wrap=1 if plots.is_narrow() else 2, sharex=False)
    for panel, axes in zip(panels, grid.axes.flat, strict=True):
        _draw_panel(axes, points[points["panel"] == panel])
    grid.set(yticks=range(len(rows)), yticklabels=rows, ylim=(len(rows) - 0.5, -0.5), ylabel="")
    figure = plots.finish(grid.figure, panel_height_in=0.75 + 0.16 * len(rows))
    return Figure(_KEY, footnotes.with_footnotes(_caption(whole, cells), rows), figure)


@exhibit
def implementation_text(run: MixedRun | HandshakeRun) -> Text:
    """Say how much the best code buys, and whose gap to the baseline it changes most.

    Args:
        run: A measured run of the handshake study. If it has only one implementation, the text says so.
    """
    numbers = Numbers()
    absent = _why_absent(run)
    if absent:
        return Text(_KEY, {"absent": absent, "gaps": ""}, numbers)

    whole = _of_both(run)
    gaps = whole.table(_TABLE).dropna(subset="speed_up")
    lightest = gaps[gaps["concurrency"] == gaps["concurrency"].min()]
    findings = paragraph(_speed_ups(numbers, lightest), _largest_change(numbers, lightest))
    text = paragraph(
        "Every block measured each suite with both the best code for the CPU and portable code.",
        Basis.of(whole, lightest["blocks"], "block").added_to(findings),
        f"Every other result here is that of the {run.implementations[0]} code.",
    )
    return Text(_KEY, {"absent": "", "gaps": text}, numbers)


def _of_both(run: MixedRun | HandshakeRun) -> MixedRun:
    if isinstance(run, MixedRun):
        return run
    if len(run.measured_implementations) < 2:
        raise PqlabError(
            f"this figure needs both implementations, and {run.name} measured only the {run.implementations[0]} "
            'code. Measure a run with `pqlab run handshakes --set "implementation=[best,portable]"`.'
        )
    return MixedRun(run)


def _why_absent(run: MixedRun | HandshakeRun) -> str:
    if len(run.measured_implementations) < 2:
        return (
            f"This run measured only the {run.implementations[0]} code, and so cannot show how much of each gap is "
            "the implementation. A run with implementation=[best,portable] can."
        )
    try:
        gaps = _of_both(run).table(_TABLE)
    except PqlabError as error:
        return f"This run cannot show how much of each gap is the implementation, since {error}"
    return "No block has a latency with both implementations." if gaps["speed_up"].isna().all() else ""


def _row_names(whole: MixedRun, cells: pd.DataFrame) -> list[str]:
    """Name each cell's suite, with a mark on an algorithm that has one code only, and the usual footnote marks."""
    parts = [whole.with_implementation(name) for name in whole.implementations]
    names = []
    for cell in cells.to_dict("records"):
        kem = short_name(cell["kem"], "kem") + (_SAME_CODE if cell["same_kem_code"] else "")
        signature = short_name(cell["signature"], "signature")
        signature += _SAME_CODE if cell["same_signature_code"] else ""
        marks: set[str] = set()
        for part in parts:
            for level in cells["concurrency"].unique():
                marks.update(labels.flags(part, (cell["kem"], cell["signature"]), level))
        names.append(f"{kem} + {signature}{''.join(sorted(marks))}")
    return names


def _points(cells: pd.DataFrame, rows: list[str]) -> pd.DataFrame:
    """Make a row for each mark: its panel, its series, its place and its value with the interval."""
    frames = []
    for level, at_level in cells.groupby("concurrency"):
        for column, series in _SERIES.items():
            is_speed_up = column == "speed_up"
            question = "Speed-up" if is_speed_up else "Gap to the baseline"
            marks = {
                "panel": f"{question}, {counted(level, 'client')}",
                "axis": "Portable latency ÷ best" if is_speed_up else "Latency ÷ the baseline's",
                "series": series,
                "name": at_level["name"],
                "row": at_level["name"].map(rows.index) + _SHIFTS[column],
                "value": at_level[column],
                "value_ci_low": at_level[f"{column}_ci_low"],
                "value_ci_high": at_level[f"{column}_ci_high"],
            }
            frames.append(pd.DataFrame(marks))
    return pd.concat(frames, ignore_index=True)


def _draw_panel(axes: Axes, points: pd.DataFrame) -> None:
    for _, of_suite in points.groupby("name"):
        axes.plot(of_suite["value"], of_suite["row"], color="0.75", linewidth=1.5, zorder=0.8)
    has_two_series = points["series"].nunique() > 1
    looks = {"hue": "series", "palette": _COLOURS, "style": "series", "markers": _MARKERS}
    sns.scatterplot(points, x="value", y="row", **looks, s=16, linewidth=0, legend=has_two_series, ax=axes)
    plots.add_interval_bars(axes, points, "value", "row", points["series"].map(_COLOURS))
    axes.axvline(1, color="0.5", linewidth=0.6, linestyle="--", zorder=0.7)
    axes.set_title(points["panel"].iloc[0])
    axes.set_xlabel(points["axis"].iloc[0], visible=True)

    # Always logarithmic, so that the distance between any two suites' marks is their ratio.
    ratios = pd.Series([1, *points["value"], *points["value_ci_low"], *points["value_ci_high"]])
    lowest = max(ratios.min(), min(1, points["value"].min()) / _LONGEST_BAR_RATIO)
    highest = min(ratios.max(), max(1, points["value"].max()) * _LONGEST_BAR_RATIO)
    set_log_axis(axes, lowest / _LOG_MARGIN, highest * _LOG_MARGIN)


def _caption(whole: MixedRun, cells: pd.DataFrame) -> str:
    kem, signature = cells["baseline"].iloc[0].split(" + ")
    has_same_code = cells[["same_kem_code", "same_signature_code"]].any(axis=None)
    methods = listed(cells.dropna(subset="speed_up")["ratio_method"].unique())
    return paragraph(
        "How much of each gap is the implementation.",
        f"A gap is a suite's latency over that of {suite_name(kem, signature)}, with the best code for the CPU on "
        "both sides or with portable code on both. The distance between two suites' marks of one kind is their ratio.",
        "The speed-up is what the best code buys a suite.",
        "Portable code uses no extension of the CPU, in the record layer either, but the classical algorithms "
        "remain hand-written assembly.",
        _other_libraries_note(whole, cells),
        whole.provenance(),
        f"Each ratio is taken within blocks, and a mark is their {methods}.",
        Basis.of(whole, cells["blocks"], "block").sentence("Bars are 95% intervals"),
        "A bar that reaches the edge goes on beyond it." if _has_long_bar(cells) else "",
        f"{_SAME_CODE}: this algorithm ran the same code both times." if has_same_code else "",
    )


def _has_long_bar(cells: pd.DataFrame) -> bool:
    for column in _SERIES:
        reach_above = cells[f"{column}_ci_high"] / cells[column]
        reach_below = cells[column] / cells[f"{column}_ci_low"]
        if max(reach_above.max(), reach_below.max()) > _LONGEST_BAR_RATIO:
            return True
    return False


def _other_libraries_note(whole: MixedRun, cells: pd.DataFrame) -> str:
    """Name the algorithms whose portable code is another library's, so that more changes than the extensions."""
    names = [*cells["kem"], *cells["signature"]]
    of_best = code_in_use(whole.with_implementation("best").record.hosts, names)
    of_portable = code_in_use(whole.with_implementation("portable").record.hosts, names)
    changed = []
    for best, portable in zip(of_best, of_portable, strict=True):
        if best.libraries != portable.libraries:
            changed.append(label_of(best.algorithm))
    if not changed:
        return ""
    return f"For {listed(dict.fromkeys(changed))}, the portable code is also another library's."


def _speed_ups(numbers: Numbers, cells: pd.DataFrame) -> str:
    ranked = cells.sort_values("speed_up").to_dict("records")
    opening = f"With {counted(ranked[0]['concurrency'], 'client')}, portable code multiplied the latency by"
    least = _ratio_and_suite(numbers, "least speed-up", ranked[0])
    if len(ranked) == 1:
        return f"{opening} {least}."
    return f"{opening} between {least} and {_ratio_and_suite(numbers, 'most speed-up', ranked[-1])}."


def _ratio_and_suite(numbers: Numbers, name: str, cell: Mapping[str, Any]) -> str:
    suite = numbers.note(f"{name} suite", suite_name(cell["kem"], cell["signature"]))
    return f"{numbers.note(name, estimate(cell, 'speed_up'))} ({suite})"


def _largest_change(numbers: Numbers, cells: pd.DataFrame) -> str:
    """Describe the suite whose ratio to the baseline differs most between the implementations, either way."""
    kem, signature = cells["baseline"].iloc[0].split(" + ")
    others = cells[~is_of_suite(cells, (kem, signature))].dropna(subset="gap_change")
    if others.empty:
        return ""
    factors = pd.concat([others["gap_change"], 1 / others["gap_change"]], axis="columns").max(axis="columns")
    cell = others.loc[factors.idxmax()]
    suite = numbers.note("most changed suite", suite_name(*cell[SUITE]))
    best = numbers.note("most changed best", estimate(cell, "best_ratio"))
    portable = numbers.note("most changed portable", estimate(cell, "portable_ratio"))
    return (
        f"The ratio to {suite_name(kem, signature)} changed most for {suite}, from {best} with the best code to "
        f"{portable} with portable code."
    )
