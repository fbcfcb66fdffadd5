"""Abbasi's Figures 1 to 3, 5 and 6."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pqlab.exhibits import old_style as style
from pqlab.studies.primitives.analysis.trials import OPERATION
from pqlab.studies.primitives.exhibits import looks, selection, words
from pqlab.studies.primitives.exhibits.selection import RunOrImport
from pqlab.studies.primitives.published import LAPTOP
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Figure, exhibit


@dataclass(frozen=True)
class _EnergySeries:
    """The points of one kind of operation. `offset` moves them off their algorithm's row, so that none overlap."""

    label: str
    operations: tuple[str, ...]
    marker: str
    colour: str
    offset: float


_ENERGY_SERIES = (
    _EnergySeries("key generation", ("keygen",), "o", style.PALETTE[0], -0.22),
    _EnergySeries("encapsulate or sign", ("encaps", "sign"), "^", style.PALETTE[3], 0),
    _EnergySeries("decapsulate or verify", ("decaps", "verify"), "s", style.PALETTE[5], 0.22),
)
_ENERGY = "energy_uj_per_op"
_SIZE = "ciphertext_or_signature_bytes"
_SIZE_LABELS = {"kem": "Ciphertext (bytes)", "signature": "Signature (bytes)"}
_DASHES = {"keygen": ":", "encaps": "-", "decaps": "--", "sign": "--", "verify": "-"}

_MOST_ALGORITHMS = 8
# The standards and Abbasi's five schemes, at level 3 or just above.
_MAIN_ALGORITHMS = (
    "ML-KEM-768",
    "Kyber768",
    "NTRU-HPS-2048-677",
    "BIKE-L3",
    "ML-DSA-65",
    "Dilithium3",
    "Falcon-1024",
)
_NO_TABLE = "The published figure comes with no table, so it cannot be drawn here."


@exhibit
def levels_figure(results: RunOrImport) -> Figure:
    """Plot the µs to encapsulate and to verify against the NIST level, as Abbasi's Figures 1 and 2 do.

    Each host gets a column of panels, and so do the paper's server and its device.

    Args:
        results: A primitives run, or an import of timings.
    """
    key = "primitives-levels"
    what = "Time to encapsulate (above) and to verify (below) against the NIST level."
    ours = _post_quantum(selection.summary_of(results))
    if ours.empty:
        return Figure.absent(key, what, "These results time no post-quantum algorithm.")

    published = selection.published()
    theirs = published.trials().dropna(subset="nist_level")
    by_title = {}
    for host, cells in ours.groupby("host", sort=False):
        by_title[host] = cells
    for host, cells in theirs[theirs["host"] != LAPTOP].groupby("host", sort=False):
        by_title[f"{host}, published"] = cells

    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 3.6, 2, len(by_title), sharey="row", sharex=True)
        upper = panels[: len(by_title)]
        lower = panels[len(by_title) :]
        _draw_operation(upper, list(by_title.values()), "encaps", "Encapsulation (µs)")
        _draw_operation(lower, list(by_title.values()), "verify", "Verification (µs)")
        for axes, title in zip(upper, by_title, strict=True):
            axes.set_title(title)
        for axes in lower:
            axes.set_xlabel("NIST level")
        looks.add_legend(figure, panels)
    caption = words.caption_with_intervals(results, what, ours, shown_as="Bars")
    return Figure(key, f"{caption} {published.provenance()}", figure)


@exhibit
def sizes_figure(results: RunOrImport) -> Figure:
    """Plot the bytes of ciphertexts and signatures against the NIST level, as Abbasi's Figure 3 does.

    Args:
        results: A primitives run, or an import of timings.
    """
    key = "primitives-sizes"
    what = "Ciphertexts and signatures against the NIST level."
    ours = _post_quantum(results.table("sizes"))
    if ours.empty:
        return Figure.absent(key, what, "These results have the sizes of no post-quantum algorithm.")

    published = selection.published()
    theirs = published.under_our_names("sizes")
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.4, 1, len(_SIZE_LABELS))
        for axes, kind in zip(panels, _SIZE_LABELS, strict=True):
            found = ours[ours["kind"] == kind]
            printed = theirs[theirs["kind"] == kind]
            _draw_levels(axes, found, _SIZE)
            _draw_levels(axes, printed, _SIZE, ls=":", marker="x")
            axes.set(xlabel="NIST level", ylabel=_SIZE_LABELS[kind])
            style.fit_scale(axes, "y", pd.concat([found[_SIZE], printed[_SIZE]]))
        looks.add_legend(figure, panels)
    what += " Dotted lines with crosses are the published sizes. A standard and its submission overlap."
    return Figure(key, f"{words.caption(results, what)} {published.provenance()}", figure)


@exhibit
def threads_figure(results: RunOrImport) -> Figure:
    """Plot each host's operations a second against the number of threads, as Abbasi's Figure 5 does.

    Args:
        results: A primitives run. An import has no such numbers, and its figure says so.
    """
    key = "primitives-threads"
    what = "Throughput against the number of threads."
    cells = selection.table_of(results, "threads")
    if cells.empty:
        return Figure.absent(key, what, words.not_measured("threads"))

    cells = _few_algorithms(cells)
    thread_counts = sorted(cells["threads"].unique())
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.6, 1, cells["host"].nunique(), sharey=True)
        for axes, (host, of_host) in zip(panels, cells.groupby("host", sort=False), strict=True):
            _draw_throughput(axes, of_host)
            axes.set(title=host, xlabel="Threads", xscale="log")
            axes.set_xticks(thread_counts, [str(count) for count in thread_counts])
            axes.set_xticks([], minor=True)
        style.fit_scale(panels[0], "y", cells["operations_per_s"])
        panels[0].set_ylabel("Operations a second")
        looks.add_legend(figure, panels, columns=4)
    what += " The upright line marks the host's logical cores."
    caption = words.caption_with_intervals(results, what, cells, shown_as="Bars")
    return Figure(key, f"{caption} {_NO_TABLE}", figure)


@exhibit
def energy_figure(results: RunOrImport) -> Figure:
    """Plot the µJ per operation on each host that has a power reading, as Abbasi's Figure 6 does.

    Args:
        results: A primitives run. An import has no such numbers, and its figure says so.
    """
    key = "primitives-energy"
    what = "The whole machine's energy per operation."
    if not isinstance(results, PrimitiveRun) or results.table("energy").empty:
        return Figure.absent(key, what, words.not_measured("energy"))
    power_note = words.power_note(results)
    cells = _few_algorithms(results.table("energy").dropna(subset=_ENERGY))
    if cells.empty:
        return Figure.absent(key, f"{what} {power_note}", "Not measured: no trial has a power reading.")

    algorithms = list(cells["algorithm"].unique())
    height_in = 0.9 + 0.22 * len(algorithms)
    host_count = cells["host"].nunique()
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, 1, host_count, sharey=True, sharex=True)
        for axes, (host, of_host) in zip(panels, cells.groupby("host", sort=False), strict=True):
            _draw_energy(axes, of_host, algorithms)
            source = of_host["energy_source"].iloc[0]
            axes.set(title=host, xlabel=f"Energy per operation (µJ, {source})")
        style.fit_scale(panels[0], "x", cells[_ENERGY])
        panels[0].set_yticks(range(len(algorithms)), [words.label(name) for name in algorithms])
        panels[0].set_ylim(len(algorithms) - 0.5, -0.5)  # The first algorithm is at the top.
        looks.add_legend(figure, panels)
    caption = words.caption_with_intervals(results, what, cells, shown_as="Bars")
    return Figure(key, f"{caption} {power_note} {_NO_TABLE}", figure)


def _post_quantum(cells: pd.DataFrame) -> pd.DataFrame:
    return cells[cells["nist_level"].notna() & (cells["family"] != "hybrid")]


def _few_algorithms(cells: pd.DataFrame) -> pd.DataFrame:
    """If there are more algorithms than a panel can show, keep the main ones, or failing those the first few."""
    names = list(cells["algorithm"].unique())
    if len(names) <= _MOST_ALGORITHMS:
        return cells
    main = [name for name in names if name in _MAIN_ALGORITHMS]
    return cells[cells["algorithm"].isin(main or names[:_MOST_ALGORITHMS])]


def _draw_operation(panels: list[Axes], by_host: list[pd.DataFrame], operation: str, label: str) -> None:
    """Draw one operation's times in a row of panels, which share their scale."""
    shown = [cells[cells["operation"] == operation] for cells in by_host]
    for axes, cells in zip(panels, shown, strict=True):
        _draw_levels(axes, cells, "mean_us")
    style.fit_scale(panels[0], "y", pd.concat(shown)["mean_us"])
    panels[0].set_ylabel(label)


def _draw_levels(axes: Axes, cells: pd.DataFrame, metric: str, **look_changes: Any) -> None:
    """Draw a line for each scheme, through its levels."""
    schemes = cells["algorithm"].map(looks.scheme_of)
    for _, line in cells.sort_values("nist_level").groupby(schemes, sort=False):
        look = looks.look(line["algorithm"].iloc[0]) | look_changes
        bars = style.error_bars(line, metric)
        axes.errorbar(line["nist_level"].astype(float), line[metric].astype(float), yerr=bars, **look)
    axes.set(xticks=[1, 2, 3, 5], xlim=(0.7, 5.3))


def _draw_throughput(axes: Axes, cells: pd.DataFrame) -> None:
    """Draw one host's line for each algorithm and operation, and mark its number of cores."""
    for (algorithm, operation), line in cells.groupby(OPERATION, sort=False):
        look = looks.look(algorithm)
        look["label"] = f"{words.label(algorithm)}, {operation}"
        look["ls"] = _DASHES[operation]
        bars = style.error_bars(line, "operations_per_s")
        axes.errorbar(line["threads"], line["operations_per_s"], yerr=bars, **look)
    axes.axvline(cells["usable_cores"].iloc[0], color="0.6", lw=0.8, ls="--")


def _draw_energy(axes: Axes, cells: pd.DataFrame, algorithms: list[str]) -> None:
    """Draw one host's energies, in a row for each of `algorithms`."""
    for series in _ENERGY_SERIES:
        points = cells[cells["operation"].isin(series.operations)]
        heights = [algorithms.index(name) + series.offset for name in points["algorithm"]]
        axes.errorbar(
            points[_ENERGY],
            heights,
            xerr=style.error_bars(points, _ENERGY),
            marker=series.marker,
            color=series.colour,
            mfc="none",
            ls="",
            elinewidth=looks.BAR_WIDTH,
            label=series.label,
        )
