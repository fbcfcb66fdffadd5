"""Figures of the handshake study, from a run or from published tables."""

import math
import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import choose
from pqlab.exhibits import footnotes, style
from pqlab.studies.handshakes.exhibits import keys
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Figure, exhibit
from pqlab.text.formatting import counted, estimate, short_name
from pqlab.tls.analysis.summary import SUITE, extreme_levels
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name
from pqlab.tls.exhibits.suites import label_suites, suites_of

_BARS = "Bars are"
_BARS_SHOWN_UP_TO = 2
"""The axis ends at this multiple of the largest value, however far an interval reaches."""
_PANELS_A_ROW = 4
_PALE_FROM = 0.55
"""From this point of the heatmap's colour scale, black text is easier to read than white."""
_HYPHEN_BEFORE_PARAMETER_SET = re.compile(r"-(?=(P-)?\d)")


@exhibit
def latency_energy(results: HandshakeResults) -> Figure:
    """Plot each suite's energy per handshake (mJ) against its latency (ms), as in Hoque's Figure 2.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    energy = "energy_mj_per_conn"
    key = labels.keyed(results, "latency-energy")
    what = "Energy per handshake against latency, at the lowest and the highest concurrency."
    caption = labels.caption(results, what, [energy], _BARS)
    for metric in (energy, "latency_ms"):
        if labels.source_of(results, metric) == NOT_MEASURED:
            return _not_measured(key, caption, metric)

    summary = results.table("summary")
    levels = extreme_levels(summary)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.3, 1, len(levels))
        for axes, level in zip(panels, levels, strict=True):
            cells = summary[summary["concurrency"] == level]
            for (kem, signature), cell in cells.groupby(SUITE):
                axes.errorbar(
                    cell["latency_ms"],
                    cell[energy],
                    xerr=style.error_bars(cell, "latency_ms"),
                    yerr=style.error_bars(cell, energy),
                    linestyle="",
                    markersize=5,
                    **style.look(kem, signature),
                )
            axes.set(title=counted(level, "client"), xlabel=labels.heading(results, "latency_ms"))
            style.fit_scale(axes, "x", cells["latency_ms"])
            style.fit_scale(axes, "y", cells[energy])
        panels[0].set_ylabel(labels.heading(results, energy, "\n"))
        style.add_legend(figure, summary["kem"], summary["signature"])
    return Figure(key, caption, figure)


@exhibit
def against_concurrency(results: HandshakeResults, metric: str) -> Figure:
    """Plot a metric against the number of clients, with a panel for each signature and a line for each KEM.

    Args:
        results: A run, an import or a published set of the handshake study.
        metric: A column of the summary, such as `handshakes_per_s`. `retransmissions` gives Hoque's Figure 3.
    """
    metric = choose("metric", metric, PLOTTABLE)
    summary = results.table("summary")
    key = labels.keyed(results, metric.replace("_", "-"))
    what = f"{quantity_name(metric)} against the number of clients, for each signature."
    if metric in summary and (summary[metric] == 0).all():
        what += " Every value is zero."
    caption = labels.caption(results, what, [metric], _BARS)
    if labels.source_of(results, metric) == NOT_MEASURED:
        return _not_measured(key, caption, metric)

    signatures = style.in_order(summary["signature"], "signature")
    levels = sorted(summary["concurrency"].unique())
    row_count = math.ceil(len(signatures) / _PANELS_A_ROW)
    column_count = min(len(signatures), _PANELS_A_ROW)
    height_in = 0.3 + 1.7 * row_count
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, row_count, column_count, sharey=True)
        for axes, signature in zip(panels, signatures, strict=False):
            of_signature = summary[summary["signature"] == signature]
            for kem, cells in of_signature.groupby("kem", sort=False):
                bars = style.error_bars(cells, metric)
                axes.errorbar(cells["concurrency"], cells[metric], yerr=bars, **style.look(kem, signature))
            axes.set(title=short_name(signature, "signature"), xlabel="Clients at once", xscale="log")
            axes.set_xticks(levels, [str(level) for level in levels])
            axes.set_xticks([], minor=True)
        for unused in panels[len(signatures) :]:
            unused.set_visible(False)
        style.fit_scale(panels[0], "y", summary[metric])
        if _cut_long_bars(panels[0], summary, metric):
            caption += " A bar that reaches the top goes on beyond it."
        panels[0].set_ylabel(labels.heading(results, metric, "\n"))
        style.add_legend(figure, summary["kem"])
    return Figure(key, caption, figure)


def _cut_long_bars(axes: Axes, cells: pd.DataFrame, metric: str) -> bool:
    """Keep one very wide interval from flattening every line. Returns whether a bar leaves the axis."""
    bottom, top = axes.get_ylim()
    highest_top = _BARS_SHOWN_UP_TO * cells[metric].max()
    if 0 < highest_top < top:
        # The margin below zero shrinks with the axis.
        axes.set_ylim(bottom * highest_top / top if cells[metric].min() >= 0 else bottom, highest_top)
        top = highest_top
    return bool((cells.get(f"{metric}_ci_high", cells[metric]) > top).any())


@exhibit
def latency_distributions(run: HandshakeRun) -> Figure:
    """Plot each suite's median, quartiles and extreme percentiles of latency (ms).

    Args:
        run: A measured run of the handshake study.
    """
    key = "latency-distributions"
    what = (
        "The distribution of latency. The marker is the median, the thick line spans the quartiles, and the thin "
        "line runs from the 1st to the 99th percentile; each is the mean over trials. This is spread, not uncertainty."
    )
    caption = labels.caption(run, what, marks="")
    quantiles = run.table("latency_quantiles")
    if quantiles["latency_ms"].isna().all():
        return _not_measured(key, caption, "latency_ms")

    suites = suites_of(run.table("summary"))
    levels = extreme_levels(quantiles)
    height_in = 0.7 + 0.135 * len(suites)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, 1, len(levels), sharey=True)
        for axes, level in zip(panels, levels, strict=True):
            at_level = quantiles[quantiles["concurrency"] == level]
            for suite, of_suite in at_level.groupby(SUITE):
                _draw_distribution(axes, suites.index(suite), suite, of_suite)
            axes.set(title=counted(level, "client"), xlabel=labels.heading(run, "latency_ms"))
            style.fit_scale(axes, "x", at_level["latency_ms"])
        label_suites(panels[0], suites)
    return Figure(key, caption, figure)


def _draw_distribution(axes: Axes, row: int, suite: tuple[str, str], quantiles: pd.DataFrame) -> None:
    kem, signature = suite
    colour = style.colour(kem)
    p1, p25, median, p75, p99 = quantiles.sort_values("quantile")["latency_ms"]
    axes.plot([p1, p99], [row, row], color=colour, linewidth=0.7)
    axes.plot([p25, p75], [row, row], color=colour, linewidth=3.5, solid_capstyle="butt")
    axes.plot(
        median,
        row,
        color=colour,
        marker=style.marker(signature),
        markerfacecolor="white",
        markersize=3.5,
        markeredgewidth=0.8,
    )


@exhibit
def suite_heatmap(results: HandshakeResults, metric: str = "latency_ms") -> Figure:
    """Plot a metric for every KEM and signature, at the lowest and the highest concurrency.

    Args:
        results: A run, an import or a published set of the handshake study.
        metric: A column of the summary, such as `latency_p99_ms`. Its name ends in its unit.
    """
    metric = choose("metric", metric, PLOTTABLE)
    key = labels.keyed(results, keys.with_metric("heatmap", metric))
    what = f"{quantity_name(metric)} of every suite, at the lowest and the highest concurrency."
    caption = labels.caption(results, what, [metric])
    if labels.source_of(results, metric) == NOT_MEASURED:
        return _not_measured(key, caption, metric)

    summary = results.table("summary")
    levels = extreme_levels(summary)
    height_in = 0.6 + 0.33 * summary["kem"].nunique()
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, 1, len(levels), sharey=True)
        for axes, level in zip(panels, levels, strict=True):
            _draw_heatmap(axes, results, metric, level)
    cell_texts = []
    for axes in panels:
        cell_texts += [text.get_text() for text in axes.texts]
    return Figure(key, footnotes.with_footnotes(caption, cell_texts), figure)


def _draw_heatmap(axes: Axes, results: HandshakeResults, metric: str, level: int) -> None:
    """Draw one concurrency. The rows, the columns and the colour scale are those of the whole summary."""
    summary = results.table("summary")
    kems = style.in_order(summary["kem"], "kem")
    signatures = style.in_order(summary["signature"], "signature")
    scale = _colour_scale(summary[metric])

    cells = summary[summary["concurrency"] == level]
    grid = cells.pivot(index="kem", columns="signature", values=metric)
    grid = grid.reindex(index=kems, columns=signatures)
    axes.imshow(grid.to_numpy(float), cmap="cividis", aspect="auto", norm=scale)
    for cell in cells.dropna(subset=metric).to_dict("records"):
        value_above_interval = estimate(cell, metric).replace(" [", "\n[")
        is_pale = np.asarray(scale(cell[metric])) > _PALE_FROM
        axes.text(
            signatures.index(cell["signature"]),
            kems.index(cell["kem"]),
            value_above_interval + labels.flags(results, (cell["kem"], cell["signature"]), level),
            color="black" if is_pale else "white",
            ha="center",
            va="center",
            size=7,
        )

    axes.set_xticks(range(len(signatures)), [_in_two_lines(signature) for signature in signatures])
    axes.set_yticks(range(len(kems)), [short_name(kem, "kem") for kem in kems])
    axes.set_title(f"{labels.heading(results, metric)}, {counted(level, 'client')}")
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)


def _colour_scale(values: pd.Series) -> Normalize:
    if values.min() > 0:
        return LogNorm(values.min(), values.max())
    return Normalize(values.min(), values.max())


def _in_two_lines(signature: str) -> str:
    return _HYPHEN_BEFORE_PARAMETER_SET.sub("\n", short_name(signature, "signature"), count=1)


def _not_measured(key: str, caption: str, metric: str) -> Figure:
    absent = Figure.absent(key, caption, f"{quantity_name(metric)}: {NOT_MEASURED}")
    absent.figure.axes[0].texts[0].set_fontsize(9)
    return absent
