"""Abbasi's Figures 1 to 3, 5 and 6."""

from typing import Any, Literal

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from pqlab.exhibits import colours, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Load, Selection
from pqlab.studies.primitives.exhibits import selection, series, words
from pqlab.studies.primitives.exhibits.selection import RunOrImport
from pqlab.studies.primitives.published import LAPTOP
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Figure
from pqlab.text.formatting import listed, paragraph

_THREADS = Load("threads", "threads", "threads")
_ENERGY = "energy_uj_per_op"
_SIZE = "ciphertext_or_signature_bytes"
_NO_TABLE = "The published figure comes with no table, so it cannot be drawn here."
_CUT_BARS = "A bar that reaches the panel's edge goes on beyond it."

_TIME_LABELS = {"encaps": "Encapsulation (µs)", "verify": "Verification (µs)"}
_VERBS = {"encaps": "to encapsulate", "verify": "to verify"}
_OUTPUTS = {"kem": "ciphertext", "signature": "signature"}
_STEPS = {
    "keygen": "key generation",
    "encaps": "encapsulate or sign",
    "sign": "encapsulate or sign",
    "decaps": "decapsulate or verify",
    "verify": "decapsulate or verify",
}

_MARKER_EDGE_PT = 0.9
_OPERATION_MARKERS = {"keygen": "o", "encaps": "^", "sign": "v", "decaps": "D", "verify": "s"}
_OPERATION_DASHES = {"keygen": (1, 1.2), "encaps": (), "sign": (4, 1.5), "decaps": (4, 1.5), "verify": ()}
_STEP_MARKERS = {"key generation": "o", "encapsulate or sign": "^", "decapsulate or verify": "s"}
_STEP_COLOURS = dict(zip(_STEP_MARKERS, colours.CYCLE, strict=False))
# These have the sizes of an earlier version, which a thinner line then draws on top of theirs.
_THICK_LINES = ("ML-KEM", "HQC (2025)", "ML-DSA", "SLH-DSA")
_WITH_LARGE_KEYS = ("McEliece", "UOV")
_MOST_LINES_IN_LOW_PANELS = 12


@figure_exhibit()
def levels_figure(results: RunOrImport, *, chosen: Selection) -> Figure:
    """Plot the µs to encapsulate and to verify against the NIST level, as Abbasi's Figures 1 and 2 do.

    Each host gets its own panels, and so do the paper's server and its device.

    Args:
        results: A primitives run, or an import of timings.
    """
    key = "primitives-levels"
    ours = _with_levels(selection.summary_of(results), "mean_us")
    ours = ours[ours["operation"].isin(_TIME_LABELS)]
    if ours.empty:
        what = "Time to encapsulate and to verify against the NIST level."
        return Figure.absent(key, what, "These results time neither in any post-quantum algorithm.")

    ours = selection.chosen_algorithms(ours, chosen)
    theirs = selection.published_beside(selection.published().trials(), ours, chosen)
    theirs = theirs[theirs["operation"].isin(_TIME_LABELS) & (theirs["host"] != LAPTOP)]
    theirs = theirs.assign(host=theirs["host"] + ", published")
    cells = _with_schemes(ours, theirs)
    operations = [operation for operation in _TIME_LABELS if operation in set(cells["operation"])]

    grid = _draw_times(cells, operations)
    cut_note = ""
    for operation in operations:
        # An operation's panels share their scale.
        axes = next(axes for axes in grid.axes.flat if axes.get_ylabel() == _TIME_LABELS[operation])
        of_operation = cells[cells["operation"] == operation]
        cut_note = fit_scale(axes, "y", of_operation, "mean_us") or cut_note
    what = f"Time {listed(_VERBS[operation] for operation in operations)} against the NIST level."
    caption = paragraph(words.caption_with_intervals(results, what, ours, shown_as="Bars"), cut_note)
    return Figure(key, _with_source(caption, theirs), plots.finish(grid.figure, _panel_height_in(cells, 1.7)))


def _draw_times(cells: pd.DataFrame, operations: list[str]) -> sns.FacetGrid:
    """Draw a row of panels for each operation or, if the hosts do not fit side by side, a column."""
    hosts = selection.hosts_in(cells)
    hosts_fit_in_a_row = plots.panels_a_row(len(hosts), narrowest_in=1.1) == len(hosts)
    operations_in, hosts_in = ("row", "col") if hosts_fit_in_a_row else ("col", "row")
    facets = {operations_in: "operation", f"{operations_in}_order": operations, hosts_in: "host"}
    colouring = _coloured_by_scheme(cells)
    grid = sns.relplot(
        plots.with_interval_ends(cells, "mean_us"),
        kind="line",
        **plots.LINES_WITH_INTERVALS,
        x="nist_level",
        y="mean_us",
        **colouring,
        style="scheme",
        style_order=colouring["hue_order"],
        markers=series.markers(),
        dashes=False,
        **facets,
        facet_kws={"sharey": operations_in},
    )
    for names, axes in grid.axes_dict.items():
        operation, host = names if hosts_fit_in_a_row else reversed(names)
        axes.set(title=host, ylabel=_TIME_LABELS[operation])
    _label_levels(grid)
    _open_markers(grid)
    return grid


@figure_exhibit(table="sizes")
def sizes_figure(results: RunOrImport, *, chosen: Selection) -> Figure:
    """Plot the bytes of ciphertexts and signatures against the NIST level, as Abbasi's Figure 3 does.

    Args:
        results: A primitives run, or an import of timings.
    """
    key = "primitives-sizes"
    ours = _with_levels(results.table("sizes"), _SIZE)
    if ours.empty:
        what = "Sizes of ciphertexts and signatures against the NIST level."
        return Figure.absent(key, what, "These results have the sizes of no post-quantum algorithm.")

    ours = selection.chosen_algorithms(ours, chosen)
    theirs = selection.published_beside(selection.published().under_our_names("sizes"), ours, chosen)
    is_hidden = _has_sha2_twin(ours["algorithm"])
    cells = _with_schemes(ours[~is_hidden], theirs).astype({_SIZE: float})
    kinds = [kind for kind in _OUTPUTS if kind in set(cells["kind"])]
    colouring = _coloured_by_scheme(cells)
    schemes = colouring["hue_order"]
    our_source = words.source_of(results)
    grid = sns.relplot(
        cells,
        kind="line",
        estimator=None,
        x="nist_level",
        y=_SIZE,
        **colouring,
        size="scheme",
        size_order=schemes,
        sizes={scheme: 2.6 if scheme.startswith(_THICK_LINES) else 1 for scheme in schemes},
        style="source",
        markers={our_source: "o", "published": "X"},
        dashes={our_source: (), "published": (1, 1.2)},
        col="kind",
        col_order=kinds,
        facet_kws={"sharey": False},
    )
    for kind, axes in grid.axes_dict.items():
        plots.fit_scale(axes, "y", cells.loc[cells["kind"] == kind, _SIZE])
        axes.set(title="", ylabel=f"{_OUTPUTS[kind].capitalize()} (bytes)")
    _label_levels(grid)
    _open_markers(grid)

    what = f"Sizes of {listed(f'{_OUTPUTS[kind]}s' for kind in kinds)} against the NIST level."
    if any(scheme.startswith(_THICK_LINES) for scheme in schemes):
        what += " A scheme's latest version is drawn thicker, since an earlier one may have the same sizes."
    if is_hidden.any():
        what += " SLH-DSA has the same sizes with SHAKE as with SHA-2."
    with_large_keys = [scheme for scheme in schemes if scheme in _WITH_LARGE_KEYS]
    if with_large_keys:
        what += f" Public keys are not shown, and those of {listed(with_large_keys)} are far larger."
    caption = _with_source(words.caption(results, what), theirs)
    return Figure(key, caption, plots.finish(grid.figure, _panel_height_in(cells, 2.2)))


def _has_sha2_twin(algorithms: pd.Series) -> pd.Series:
    """Mark each of SLH-DSA's SHAKE sets whose SHA-2 set, which has the same sizes, is there too."""
    is_shake = algorithms.str.startswith("SLH-DSA-SHAKE")
    return is_shake & algorithms.str.replace("SHAKE", "SHA2").isin(algorithms)


@figure_exhibit(load=_THREADS, table="threads")
def threads_figure(results: RunOrImport, *, chosen: Selection) -> Figure:
    """Plot each host's operations a second against the number of threads, as Abbasi's Figure 5 does.

    Args:
        results: A primitives run. An import has no such numbers, and its figure says so.
    """
    key = "primitives-threads"
    what = "Throughput against the number of threads."
    measured = selection.table_of(results, "threads")
    if measured.empty:
        return Figure.absent(key, what, words.not_measured("threads"))

    shown = selection.few_algorithms(chosen.loads_of(measured), chosen)
    cells = _with_labels(shown.rows)
    grid = sns.relplot(
        plots.with_interval_ends(cells, "operations_per_s"),
        kind="line",
        **plots.LINES_WITH_INTERVALS,
        x="threads",
        y="operations_per_s",
        hue="algorithm",
        palette=colours.palette(cells["algorithm"]),
        style="operation",
        markers=_OPERATION_MARKERS,
        dashes=_OPERATION_DASHES,
        col="host",
        col_wrap=plots.panels_a_row(cells["host"].nunique(), narrowest_in=1.6),
    )
    _open_markers(grid)
    cores_by_host = cells.groupby("host")["usable_cores"].first()
    for host, axes in grid.axes_dict.items():
        # It is wide, so that it shows behind the bars at the same number of threads.
        axes.axvline(cores_by_host[host], color="0.85", linewidth=5, zorder=0.9)
        plots.set_log_ticks(axes, sorted(cells["threads"].unique()))
    cut_note = fit_scale(grid.axes.flat[0], "y", cells, "operations_per_s")
    grid.set_titles("{col_name}")
    grid.set_axis_labels("Threads", "Operations a second")

    what = paragraph(what, shown.note, "The grey upright line marks the host's number of logical cores.")
    caption = words.caption_with_intervals(results, what, shown.rows, shown_as="Bars")
    figure = plots.finish(grid.figure, panel_height_in=2.2)
    return Figure(key, paragraph(caption, cut_note, _NO_TABLE), figure)


@figure_exhibit(table="energy")
def energy_figure(results: RunOrImport, *, chosen: Selection) -> Figure:
    """Plot the µJ per operation on each host that has a power reading, as Abbasi's Figure 6 does.

    Args:
        results: A primitives run. An import has no such numbers, and its figure says so.
    """
    key = "primitives-energy"
    what = "Energy per operation, idle power included."
    if not isinstance(results, PrimitiveRun) or results.table("energy").empty:
        return Figure.absent(key, what, words.not_measured("energy"))
    power_note = words.power_note(results)
    measured = results.table("energy").dropna(subset=_ENERGY)
    if measured.empty:
        return Figure.absent(key, f"{what} {power_note}", "Not measured: no trial has a power reading.")

    shown = selection.few_algorithms(measured, chosen)
    cells = _with_labels(shown.rows).assign(step=shown.rows["operation"].map(_STEPS))
    steps = [step for step in _STEP_MARKERS if step in set(cells["step"])]
    grid = sns.catplot(
        plots.with_interval_ends(cells, _ENERGY),
        kind="point",
        **plots.INTERVALS,
        x=_ENERGY,
        y="algorithm",
        hue="step",
        hue_order=steps,
        palette=_STEP_COLOURS,
        markers=[_STEP_MARKERS[step] for step in steps],
        dodge=0.5 if len(steps) > 1 else False,
        linestyle="none",
        markersize=4,
        markerfacecolor="none",
        markeredgewidth=_MARKER_EDGE_PT,
        err_kws={"linewidth": plots.BAR_WIDTH_PT},
        col="host",
        col_wrap=plots.panels_a_row(cells["host"].nunique(), narrowest_in=2.2),
    )
    cut_note = fit_scale(grid.axes.flat[0], "x", cells, _ENERGY)
    grid.set_axis_labels("Energy per operation (µJ)", "")
    # One host may have a sensor and another a model, and only the lowest panels have an axis label.
    source_by_host = cells.groupby("host")["energy_source"].first()
    for host, axes in grid.axes_dict.items():
        axes.set_title(f"{host}, {source_by_host[host]} energy")

    caption = words.caption_with_intervals(results, paragraph(what, shown.note), shown.rows, shown_as="Bars")
    figure = plots.finish(grid.figure, panel_height_in=0.75 + 0.25 * cells["algorithm"].nunique())
    return Figure(key, paragraph(caption, cut_note, power_note, _NO_TABLE), figure)


def _with_levels(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Keep the purely post-quantum algorithms that have a value."""
    return cells[cells["family"] != "hybrid"].dropna(subset=["nist_level", metric])


def _with_schemes(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Join our rows and the published ones, and add the column `scheme`, which names each row's line."""
    cells = pd.concat([ours, theirs], ignore_index=True)
    return cells.assign(scheme=cells["algorithm"].map(series.series_of))


def _panel_height_in(cells: pd.DataFrame, usual_in: float) -> float:
    """Make a panel higher if it has many lines."""
    if cells["scheme"].nunique() > _MOST_LINES_IN_LOW_PANELS:
        return 1.4 * usual_in
    return usual_in


def _with_labels(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.assign(algorithm=cells["algorithm"].map(words.label))


def _coloured_by_scheme(cells: pd.DataFrame) -> dict[str, Any]:
    schemes = series.in_order(cells["scheme"])
    return {"hue": "scheme", "hue_order": schemes, "palette": series.palette()}


def fit_scale(axes: Axes, direction: Literal["x", "y"], cells: pd.DataFrame, metric: str) -> str:
    """Fit an axis to a metric's values. Returns a sentence for the caption if that cuts a bar off."""
    plots.fit_scale(axes, direction, cells[metric])
    return _CUT_BARS if plots.cut_long_bars(axes, direction, cells, metric) else ""


def _label_levels(grid: sns.FacetGrid) -> None:
    grid.set(xticks=[1, 2, 3, 5], xlim=(0.7, 5.3))
    grid.set_xlabels("NIST level")


def _open_markers(grid: sns.FacetGrid) -> None:
    """Hollow out the markers of a line plot and its legend, so that overlapping points show.

    A thicker line gets a larger marker.
    """
    lines = list(grid.legend.legend_handles)
    for axes in grid.axes.flat:
        lines += axes.lines
    for line in lines:
        line.set(fillstyle="none", markeredgecolor="auto", markeredgewidth=_MARKER_EDGE_PT)
        line.set_markersize(2.5 + 1.5 * line.get_linewidth())


def _with_source(caption: str, published_rows: pd.DataFrame) -> str:
    """Add where the published values came from, if the figure has any."""
    if published_rows.empty:
        return caption
    return f"{caption} {selection.published().provenance()}"
