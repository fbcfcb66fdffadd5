"""Figures of the handshake study, from a run or from published tables."""

import re
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import choose
from pqlab.exhibits import colours, footnotes, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import CLIENTS, Selection
from pqlab.studies.handshakes.analysis.correlation import WHY_NO_FIT
from pqlab.studies.handshakes.exhibits import keys
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Figure
from pqlab.text.formatting import counted, estimate, paragraph
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.levels import shown_levels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name

_BARS = "Bars are"
_HYPHEN_BEFORE_PARAMETER_SET = re.compile(r"-(?=(P-)?\d)")


@figure_exhibit(load=CLIENTS)
def latency_energy(results: HandshakeResults, *, chosen: Selection) -> Figure:
    """Plot each suite's energy per handshake (mJ) against its latency (ms), as in Hoque's Figure 2.

    If the energy comes from a model, the figure only says why it plots nothing.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    energy = "energy_mj_per_conn"
    key = labels.keyed(results, "latency-energy")
    shown = shown_levels(results.table("summary"), chosen)
    what = f"Energy per {results.unit_of_work} against latency{shown.words}."
    caption = labels.caption(results, what, [energy], _BARS, shown.rows)
    if results.has_modelled_energy:
        return Figure.absent(key, labels.caption(results, what, [energy], "", shown.rows), WHY_NO_FIT)
    for metric in (energy, "latency_ms"):
        if labels.source_of(results, metric) == NOT_MEASURED:
            return _not_measured(key, caption, metric)

    cells = plots.with_labels(shown.rows)
    signatures = colours.in_order(cells["signature"], "signature")
    grid = sns.relplot(
        cells,
        x="latency_ms",
        y=energy,
        **plots.coloured_by_kem(cells),
        style="signature",
        style_order=signatures,
        markers=colours.markers(signatures),
        s=28,
        col="concurrency",
        col_wrap=plots.panels_a_row(len(shown.levels), narrowest_in=2.2),
        facet_kws={"sharex": False, "sharey": False},
    )
    for level, axes in grid.axes_dict.items():
        at_level = cells[cells["concurrency"] == level]
        plots.add_interval_bars(axes, at_level, "latency_ms", energy, map(colours.colour, at_level["kem"]))
        plots.fit_scale(axes, "x", at_level["latency_ms"])
        plots.fit_scale(axes, "y", at_level[energy])
        axes.set_title(counted(level, "client"))
    grid.set_axis_labels(labels.heading(results, "latency_ms"), labels.heading(results, energy, "\n"))
    caption = paragraph(caption, plots.left_out_note(cells, "latency_ms", energy))
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=2.05))


@figure_exhibit(load=CLIENTS)
def against_concurrency(results: HandshakeResults, metric: str, *, chosen: Selection) -> Figure:
    """Plot a metric against the number of clients, with a panel for each signature and a line for each KEM.

    Args:
        results: A run, an import or a published set of the handshake study.
        metric: A column of the summary, such as `handshakes_per_s`. `retransmissions` gives Hoque's Figure 3.
    """
    metric = choose("metric", metric, PLOTTABLE)
    cells = plots.with_labels(chosen.rows_of(results.table("summary")))
    key = labels.keyed(results, metric.replace("_", "-"))
    what = f"{labels.name_of(results, metric)} against the number of clients, for each signature."
    if metric in cells and (cells[metric] == 0).all():
        what += " Every value is zero."
    caption = labels.caption(results, what, [metric], _BARS, cells)
    if _lacks_values(results, cells, metric):
        return _not_measured(key, caption, metric)

    signatures = colours.in_order(cells["signature"], "signature")
    kems = colours.in_order(cells["kem"], "kem")
    grid = sns.relplot(
        plots.with_gaps(cells, metric),
        kind="line",
        **plots.LINES_WITH_INTERVALS,
        x="concurrency",
        y=metric,
        **plots.coloured_by_kem(cells),
        style="kem",
        style_order=kems,
        dashes=colours.dashes(kems),
        marker="o",
        col="signature",
        col_order=signatures,
        col_wrap=plots.panels_a_row(len(signatures), narrowest_in=1.5),
    )
    levels = sorted(cells["concurrency"].unique())
    for axes in grid.axes.flat:
        plots.set_log_ticks(axes, levels)
    first_panel = grid.axes.flat[0]
    plots.fit_scale(first_panel, "y", cells[metric])
    if plots.cut_long_bars(first_panel, "y", cells, metric):
        caption += " A bar that reaches the top goes on beyond it."
    grid.set_titles("{col_name}")
    grid.set_axis_labels("Clients at once", labels.heading(results, metric, "\n"))
    caption = paragraph(caption, plots.left_out_note(cells, metric))
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=1.7))


@figure_exhibit(load=CLIENTS, table="latency_quantiles")
def latency_distributions(run: HandshakeRun, *, chosen: Selection) -> Figure:
    """Plot each suite's median, quartiles and extreme percentiles of latency (ms).

    Args:
        run: A measured run of the handshake study.
    """
    key = "latency-distributions"
    what = (
        "The distribution of latency. The marker is the median, the thick line spans the quartiles, and the thin "
        "line runs from the 1st to the 99th percentile; each is the mean over trials. This is spread, not uncertainty."
    )
    shown = shown_levels(run.table("latency_quantiles"), chosen)
    caption = labels.caption(run, what, marks="", shown=shown.rows)
    quantiles = plots.with_labels(shown.rows)
    if quantiles["latency_ms"].isna().all():
        return _not_measured(key, caption, "latency_ms")

    suites = list(plots.with_labels(chosen.suites_of(run.table("summary")))["suite"].unique())
    wrap = plots.panels_a_row(len(shown.levels), narrowest_in=2.3)
    grid = sns.FacetGrid(quantiles, col="concurrency", col_wrap=wrap, sharex=False)
    by_suite = {"x": "latency_ms", "y": "suite", "order": suites, "hue": "suite", "hue_order": suites}
    points = {"palette": colours.palette(suites), "estimator": "median", "linestyle": "none", "legend": False}
    # A suite has five rows, and the middle half of five values runs from the second to the fourth.
    for percent, width_pt in ((100, 0.7), (50, 3.5)):
        grid.map_dataframe(
            sns.pointplot,
            **by_suite,
            **points,
            errorbar=("pi", percent),
            err_kws={"linewidth": width_pt, "solid_capstyle": "butt", "zorder": 1},
            markers=list(colours.markers(suites).values()),
            markersize=3.5,
            markerfacecolor="white",
            markeredgewidth=0.8,
        )
    for level, axes in grid.axes_dict.items():
        plots.fit_scale(axes, "x", quantiles.loc[quantiles["concurrency"] == level, "latency_ms"])
        axes.set_title(counted(level, "client"))
    grid.set_axis_labels(labels.heading(run, "latency_ms"), "")
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=0.7 + 0.135 * len(suites)))


@figure_exhibit(load=CLIENTS)
def suite_heatmap(results: HandshakeResults, metric: str = "latency_ms", *, chosen: Selection) -> Figure:
    """Plot a metric for every KEM and signature, at the lowest and the highest concurrency.

    Args:
        results: A run, an import or a published set of the handshake study.
        metric: A column of the summary, such as `latency_p99_ms`. Its name ends in its unit.
    """
    metric = choose("metric", metric, PLOTTABLE)
    key = labels.keyed(results, keys.with_metric("heatmap", metric))
    shown = shown_levels(results.table("summary"), chosen)
    what = f"{labels.name_of(results, metric)} of each suite{shown.words}."
    caption = labels.caption(results, what, [metric], shown=shown.rows)
    if _lacks_values(results, shown.rows, metric):
        return _not_measured(key, caption, metric)

    texts = [_cell_text(results, cell, metric) for cell in shown.rows.to_dict("records")]
    cells = plots.with_labels(shown.rows).assign(text=texts)
    panel_width_in = 0.7 + 0.65 * cells["signature"].nunique()
    grid = sns.FacetGrid(
        cells, col="concurrency", col_wrap=plots.panels_a_row(len(shown.levels), panel_width_in)
    )
    for level, axes in grid.axes_dict.items():
        _draw_heatmap(axes, cells, metric, level)
        axes.set_title(f"{labels.heading(results, metric)}, {counted(level, 'client')}")
    figure = plots.finish(grid.figure, panel_height_in=0.6 + 0.33 * cells["kem"].nunique())
    return Figure(key, footnotes.with_footnotes(caption, texts), figure)


def _cell_text(results: HandshakeResults, cell: dict[str, Any], metric: str) -> str:
    if pd.isna(cell[metric]):
        return ""
    value_above_interval = estimate(cell, metric).replace(" [", "\n[")
    return value_above_interval + labels.flags(results, (cell["kem"], cell["signature"]), cell["concurrency"])


def _draw_heatmap(axes: Axes, cells: pd.DataFrame, metric: str, level: int) -> None:
    """Draw one concurrency. The rows, the columns and the colour scale are those of all the cells."""
    kems = colours.in_order(cells["kem"], "kem")
    signatures = colours.in_order(cells["signature"], "signature")
    at_level = cells[cells["concurrency"] == level]

    def by_suite(column: str) -> pd.DataFrame:
        grid = at_level.pivot(index="kem", columns="signature", values=column)
        return grid.reindex(index=kems, columns=signatures)

    plots.heatmap(
        axes, by_suite(metric).rename(columns=_in_two_lines), by_suite("text"), _colour_scale(cells[metric])
    )


def _colour_scale(values: pd.Series) -> Normalize:
    if values.min() > 0:
        return LogNorm(values.min(), values.max())
    return Normalize(values.min(), values.max())


def _in_two_lines(signature: str) -> str:
    return _HYPHEN_BEFORE_PARAMETER_SET.sub("\n", signature, count=1)


def _lacks_values(results: HandshakeResults, cells: pd.DataFrame, metric: str) -> bool:
    return labels.source_of(results, metric) == NOT_MEASURED or bool(cells[metric].isna().all())


def _not_measured(key: str, caption: str, metric: str) -> Figure:
    return Figure.absent(key, caption, f"{quantity_name(metric)}: {NOT_MEASURED}")
