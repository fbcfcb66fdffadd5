"""Figures of the handshake study, from a run or from published tables."""

import math
import re

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import choose
from pqlab.exhibits import footnotes, style
from pqlab.exhibits.figure import Figure
from pqlab.results.base import Results
from pqlab.study import exhibit
from pqlab.text.formatting import counted, estimate, short_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name
from pqlab.tls.exhibits.suites import label_suites, suites_of

_BARS = "Bars are"
_PANELS_A_ROW = 4


@exhibit
def latency_energy(results: Results) -> Figure:
    """Hoque's Figure 2."""
    summary, energy = results.table("summary"), "energy_mj_per_conn"
    what = "Energy per handshake against latency, at the lowest and the highest concurrency."
    key, caption = labels.keyed(results, "latency-energy"), labels.caption(results, what, [energy], _BARS)
    if labels.source_of(results, energy) == NOT_MEASURED:
        return _not_measured(key, caption, energy)
    levels = _extreme_levels(summary)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.3, 1, len(levels))
        for axes, level in zip(panels, levels, strict=True):
            cells = summary[summary["concurrency"] == level]
            for (kem, signature), cell in cells.groupby(SUITE):
                bars = {"xerr": style.error_bars(cell, "latency_ms"), "yerr": style.error_bars(cell, energy)}
                look = style.look(kem, signature)
                axes.errorbar(cell["latency_ms"], cell[energy], ls="", ms=5, **bars, **look)
            axes.set(title=counted(level, "client"), xlabel=labels.heading(results, "latency_ms"))
            style.fit_scale(axes, "x", cells["latency_ms"])
            style.fit_scale(axes, "y", cells[energy])
        panels[0].set_ylabel(labels.heading(results, energy, "\n"))
        style.add_legend(figure, summary["kem"], summary["signature"])
    return Figure(key, caption, figure)


@exhibit
def against_concurrency(results: Results, metric: str) -> Figure:
    """A panel for each signature and a line for each KEM. With `retransmissions`, Hoque's Figure 3."""
    metric, summary = choose("metric", metric, PLOTTABLE), results.table("summary")
    what = f"{quantity_name(metric)} against the number of clients, for each signature."
    if metric in summary and (summary[metric] == 0).all():
        what += " Every value is zero."
    key = labels.keyed(results, metric.replace("_", "-"))
    caption = labels.caption(results, what, [metric], _BARS)
    if labels.source_of(results, metric) == NOT_MEASURED:
        return _not_measured(key, caption, metric)
    signatures, levels = (
        style.in_order(summary["signature"], "signature"),
        sorted(summary["concurrency"].unique()),
    )
    rows, columns = math.ceil(len(signatures) / _PANELS_A_ROW), min(len(signatures), _PANELS_A_ROW)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 0.3 + 1.7 * rows, rows, columns, sharey=True)
        for axes, signature in zip(panels, signatures, strict=False):
            for kem, cells in summary[summary["signature"] == signature].groupby("kem", sort=False):
                look = style.look(kem, signature)
                bars = style.error_bars(cells, metric)
                axes.errorbar(cells["concurrency"], cells[metric], yerr=bars, **look)
            axes.set(title=short_name(signature, "signature"), xlabel="Clients at once", xscale="log")
            axes.set_xticks(levels, map(str, levels))
            axes.set_xticks([], minor=True)
        for unused in panels[len(signatures) :]:
            unused.set_visible(False)
        style.fit_scale(panels[0], "y", summary[metric])
        panels[0].set_ylabel(labels.heading(results, metric, "\n"))
        style.add_legend(figure, summary["kem"])
    return Figure(key, caption, figure)


@exhibit
def latency_distributions(run: Results) -> Figure:
    quantiles, suites = run.table("latency_quantiles"), suites_of(run.table("summary"))
    what = (
        "The distribution of latency. The marker is the median, the thick line spans the quartiles, and the thin "
        "line runs from the 1st to the 99th percentile; each is the mean over trials. This is spread, not uncertainty."
    )
    key, caption = "latency-distributions", labels.caption(run, what, marks="")
    if quantiles["latency_ms"].isna().all():
        return _not_measured(key, caption, "latency_ms")
    levels = _extreme_levels(quantiles)
    with style.applied():
        figure, panels = style.new_figure(
            style.PAGE_IN, 0.7 + 0.135 * len(suites), 1, len(levels), sharey=True
        )
        for axes, level in zip(panels, levels, strict=True):
            at_level = quantiles[quantiles["concurrency"] == level]
            for (kem, signature), cell in at_level.groupby(SUITE):
                p1, q1, median, q3, p99 = cell.sort_values("quantile")["latency_ms"]
                row, colour = suites.index((kem, signature)), style.colour(kem)
                axes.plot([p1, p99], [row, row], color=colour, lw=0.7)
                axes.plot([q1, q3], [row, row], color=colour, lw=3.5, solid_capstyle="butt")
                axes.plot(
                    median, row, color=colour, marker=style.marker(signature), mfc="white", ms=3.5, mew=0.8
                )
            axes.set(title=counted(level, "client"), xlabel=labels.heading(run, "latency_ms"))
            style.fit_scale(axes, "x", at_level["latency_ms"])
        label_suites(panels[0], suites)
    return Figure(key, caption, figure)


@exhibit
def suite_heatmap(results: Results, metric: str = "latency_ms") -> Figure:
    """Every suite, at the lowest and the highest concurrency."""
    metric, summary = choose("metric", metric, PLOTTABLE), results.table("summary")
    what = f"{quantity_name(metric)} of every suite, at the lowest and the highest concurrency."
    key, caption = (
        labels.keyed(results, f"heatmap-{metric.split('_')[0]}"),
        labels.caption(results, what, [metric]),
    )
    if labels.source_of(results, metric) == NOT_MEASURED:
        return _not_measured(key, caption, metric)
    kems, signatures = (
        style.in_order(summary["kem"], "kem"),
        style.in_order(summary["signature"], "signature"),
    )
    levels, lowest, highest = _extreme_levels(summary), summary[metric].min(), summary[metric].max()
    shade = LogNorm(lowest, highest) if lowest > 0 else Normalize(lowest, highest)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 0.6 + 0.33 * len(kems), 1, len(levels), sharey=True)
        for axes, level in zip(panels, levels, strict=True):
            cells = summary[summary["concurrency"] == level]
            grid = cells.pivot(index="kem", columns="signature", values=metric).reindex(
                index=kems, columns=signatures
            )
            axes.imshow(grid.to_numpy(float), cmap="cividis", aspect="auto", norm=shade)
            for row in cells.dropna(subset=metric).to_dict("records"):
                text = estimate(row, metric).replace(" ±", "\n±").replace(" [", "\n[")
                text += labels.flags(results, (row["kem"], row["signature"]), level)
                place = (signatures.index(row["signature"]), kems.index(row["kem"]))
                ink = "black" if np.asarray(shade(row[metric])) > 0.55 else "white"
                axes.text(*place, text, color=ink, ha="center", va="center", size=7)
            axes.set_xticks(
                range(len(signatures)), [_in_two_lines(short_name(it, "signature")) for it in signatures]
            )
            axes.set_yticks(range(len(kems)), [short_name(it, "kem") for it in kems])
            axes.set_title(f"{labels.heading(results, metric)}, {counted(level, 'client')}")
            axes.tick_params(length=0)
            axes.grid(False)
            axes.spines[:].set_visible(False)
    shown = (text.get_text() for axes in panels for text in axes.texts)
    return Figure(key, footnotes.with_footnotes(caption, shown), figure)


def _in_two_lines(name: str) -> str:
    return re.sub(r"-(?=(P-)?\d)", "\n", name, count=1)


def _extreme_levels(cells: pd.DataFrame) -> list[int]:
    return sorted({int(cells["concurrency"].min()), int(cells["concurrency"].max())})


def _not_measured(key: str, caption: str, metric: str) -> Figure:
    with style.applied():
        figure, (axes,) = style.new_figure(style.PAGE_IN, 0.4, 1, 1)
        axes.set_axis_off()
        axes.text(0.5, 0.5, f"{quantity_name(metric)}: {NOT_MEASURED}", ha="center", va="center", size=9)
    return Figure(key, caption, figure)
