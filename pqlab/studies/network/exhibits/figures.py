"""The network study's figures."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from pqlab.exhibits import plots
from pqlab.exhibits.basis import INTERVALS_OF_MEANS
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Selection
from pqlab.exhibits.unlike_code import NO_SUITES
from pqlab.studies.network.analysis.cells import has_data, interval_columns
from pqlab.studies.network.analysis.reliability import fitted_percent
from pqlab.studies.network.exhibits import captions, suite_lines, views
from pqlab.studies.network.published import PublishedNetwork
from pqlab.studies.network.run import NetworkRun
from pqlab.studies.network.sweeps import CLASSICAL_SIGNATURE
from pqlab.study import Figure
from pqlab.text.formatting import listed, paragraph
from pqlab.tls.analysis.summary import SUITE

_T_BARS = f"Bars are {INTERVALS_OF_MEANS}"
_NONE_COMPLETED = "No handshake of these cells completed."
_QUANTILE_LABELS = {"median_of_all_ms": "Median (ms)", "p95_of_all_ms": "95th percentile (ms)"}
_PANEL_HEIGHT_IN = 1.8
_SHARE_TICKS = (-100, -10, -1, 0, 1, 10, 100)
# The loss axis is divided into this many steps, and neighbouring suites are drawn one step apart.
_STEPS_ACROSS_LOSS_AXIS = 70
# The fitted curves reach this factor past the smallest and the largest suite.
_CURVE_MARGIN = 1.2
_POINTS_A_CURVE = 50


@figure_exhibit(load=suite_lines.DELAYS)
def against_rtt(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot latency (ms) against the round trip, as Abbasi et al.'s Figure 4 does, and its post-quantum share.

    Args:
        run: A measured run of the network study.
    """
    key = "network-rtt"
    title = "Latency against the round trip achieved"
    cells = chosen.rows_of(views.by_delay(run))
    if cells.empty:
        return captions.NO_DELAYS.figure(key, title)
    if cells["latency_ms"].isna().all():
        return Figure.absent(key, f"{title}.", _NONE_COMPLETED)

    shares = _shares_of(run, cells)
    rows = plots.stacked(cells, ["latency_ms"], plots.with_gaps)
    if not shares.empty:
        share_rows = plots.stacked(shares, ["share_percent"], plots.with_gaps)
        rows = pd.concat([rows, share_rows], ignore_index=True)
        title += f", and the share of it that a suite adds to {shares['baseline'].iloc[0]} in the same block"
    # A cell in which nothing completed may have achieved no round trip, yet its gap needs a place on the axis.
    has_no_place = rows["is_gap"] & rows["achieved_rtt_ms"].isna()
    rows.loc[has_no_place, "achieved_rtt_ms"] = 2 * rows["delay_ms"]
    grid = _draw_panel_for_each_metric(plots.with_labels(rows), "achieved_rtt_ms", "Round trip (ms)")
    grid.axes_dict["latency_ms"].set(ylabel="Mean latency (ms)", ylim=(0, None))
    if not shares.empty:
        name = "Added share" if run.chosen_baseline else "Post-quantum share"
        _set_share_axis(grid.axes_dict["share_percent"], shares, name)

    held = captions.held_constant(cells, "delay_ms")
    what = paragraph(f"{title}.", plots.left_out_note(cells, "latency_ms"), held)
    caption = captions.caption(run, what, cells, _T_BARS, compared=_with_baseline(cells, shares))
    if (shares["share_percent_ci_low"] < _lowest_shown_percent(shares)).any():
        caption += " A bar that reaches the bottom goes on beyond it."
    return Figure(key, caption, plots.finish(grid.figure, _PANEL_HEIGHT_IN))


def _shares_of(run: NetworkRun, cells: pd.DataFrame) -> pd.DataFrame:
    """Get these cells' post-quantum shares, or no rows if none is known. Their baseline need not be among them."""
    shares = views.shares(run).merge(cells[[*SUITE, "delay_ms"]])
    if shares["share_percent"].isna().all():
        return shares.head(0)
    return shares


def _with_baseline(cells: pd.DataFrame, shares: pd.DataFrame) -> pd.DataFrame:
    """List the suites of `cells` and the baseline of their shares, which need not be drawn."""
    baselines = pd.DataFrame([name.split(" + ") for name in shares["baseline"].unique()], columns=SUITE)
    return pd.concat([cells[SUITE], baselines])


def _draw_panel_for_each_metric(rows: pd.DataFrame, x: str, x_label: str) -> sns.FacetGrid:
    """Draw the rows of `plots.stacked`. The caller labels each panel's y axis."""
    grid = suite_lines.draw(
        rows,
        x=x,
        y="value",
        col="metric",
        col_wrap=plots.panels_a_row(rows["metric"].nunique(), narrowest_in=1.9),
        facet_kws={"sharey": False},
    )
    grid.set_titles("")
    grid.set_xlabels(x_label)
    return grid


def _set_share_axis(axes: Axes, shares: pd.DataFrame, name: str) -> None:
    # Linear near zero, since a suite can be quicker than the baseline.
    axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    axes.set_yticks(_SHARE_TICKS, [str(tick).replace("-", "−") for tick in _SHARE_TICKS])
    axes.set(ylabel=f"{name} (%)", ylim=(_lowest_shown_percent(shares), 130))


def _lowest_shown_percent(shares: pd.DataFrame) -> float:
    return float(min(-1, 3 * shares["share_percent"].min()))


@figure_exhibit(load=suite_lines.MTUS)
def packets_figure(run: NetworkRun, published: PublishedNetwork, *, chosen: Selection) -> Figure:
    """Plot the packets in one handshake against the MTU (bytes), beside those that Abbasi et al. counted.

    Args:
        run: A measured run of the network study.
        published: The paper's figures, from `pqlab.load("abbasi2025-tls")`.
    """
    key = "network-mtu"
    title = "Packets that carry one handshake's TLS bytes, against the MTU"
    cells = chosen.rows_of(views.by_mtu(run))
    gap = captions.mtu_gap(cells)
    if gap:
        return gap.figure(key, title)
    if cells["data_packets"].isna().all():
        return Figure.absent(key, f"{title}.", _NONE_COMPLETED)

    theirs = _published_packets(published, cells, chosen)
    if has_data(cells).any():
        title = "Packets that carry one connection's handshake and data, against the MTU"
        theirs = theirs.head(0)  # They counted a handshake's.
    both = pd.concat([cells.assign(origin="Measured"), theirs.assign(origin="Published")], ignore_index=True)
    rows = plots.with_gaps(plots.with_labels(both), "data_packets")
    grid = suite_lines.draw(rows, x="mtu", y="data_packets", col="origin")
    plots.fit_scale(grid.axes.flat[0], "y", both["data_packets"])
    grid.set_titles("{col_name}")
    grid.set_axis_labels("MTU (bytes)", "Packets")

    held = captions.held_constant(cells, "mtu")
    what = paragraph(f"{title}.", plots.left_out_note(cells, "data_packets"), held)
    caption = captions.caption(run, what, cells, _T_BARS, compared=NO_SUITES)
    if not theirs.empty:
        caption += f" On the right: {published.provenance()} Their signature is not stated."
    return Figure(key, caption, plots.finish(grid.figure, _PANEL_HEIGHT_IN))


def _published_packets(published: PublishedNetwork, cells: pd.DataFrame, chosen: Selection) -> pd.DataFrame:
    """Get the paper's counts. Whatever limits our cells limits these, too."""
    # With our signature, each of their KEMs gets the same marker as ours.
    theirs = published.trials().dropna(subset="data_packets").assign(signature=CLASSICAL_SIGNATURE)
    if chosen.kems or chosen.signatures or chosen.suites:
        theirs = theirs.merge(cells[SUITE].drop_duplicates())
    if chosen.loads:
        theirs = theirs[theirs["mtu"].isin(chosen.loads)]
    return theirs


@figure_exhibit(load=suite_lines.LOSSES)
def against_loss(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot the share of handshakes on time, and two quantiles of their time (ms), against the loss (%).

    Args:
        run: A measured run of the network study.
    """
    key = "network-loss"
    title = "Handshakes against the loss each way"
    cells = chosen.rows_of(views.by_loss(run))
    if cells.empty:
        return captions.NO_LOSS.figure(key, title)

    points = plots.with_labels(cells)
    timeout_ms = 1e3 * cells["timeout_s"].iloc[0]
    for column in interval_columns(*_QUANTILE_LABELS):
        points[column] = points[column].clip(upper=timeout_ms)
    step_percent = cells["loss_percent"].max() / _STEPS_ACROSS_LOSS_AXIS
    shifts_percent = step_percent * suite_lines.places_side_by_side(points)
    points["shifted_loss_percent"] = points["loss_percent"] + shifts_percent

    rows = plots.stacked(points, ["on_time_percent", *_QUANTILE_LABELS])
    grid = _draw_panel_for_each_metric(rows, "shifted_loss_percent", "Loss (%)")
    first_panel = grid.axes_dict["on_time_percent"]
    first_panel.set(ylabel=_on_time_label(cells), ylim=suite_lines.PERCENT_LIMITS)
    # An axis around one level of loss would magnify the shifts until they looked like other levels.
    first_panel.update_datalim([(0, 0)], updatey=False)
    first_panel.autoscale(axis="x")
    for quantile, label in _QUANTILE_LABELS.items():
        axes = grid.axes_dict[quantile]
        axes.axhline(timeout_ms, color="0.5", linewidth=0.6, linestyle="--")
        axes.set_ylabel(label)
        # Scaled by the medians whichever quantile this is, so that the two panels can be compared.
        plots.fit_scale(axes, "y", pd.Series([*points["median_of_all_ms"], timeout_ms]))

    what = paragraph(
        f"{title}: the share on time, and two quantiles of the time that all attempts took.",
        "A point or a bar on the grey dashed line, the timeout, stands for that or more.",
        suite_lines.shift_note(shifts_percent),
        captions.held_constant(cells, "loss_percent"),
    )
    caption = captions.caption(run, what, cells, captions.CLUSTERED_BARS)
    return Figure(key, caption, plots.finish(grid.figure, 1.4 if plots.is_narrow() else _PANEL_HEIGHT_IN))


@figure_exhibit(load=suite_lines.LOSSES)
def against_size(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot the share of handshakes on time against their size (bytes), with a logistic fit at each loss.

    Args:
        run: A measured run of the network study.
    """
    key = "network-size"
    title = "The share of handshakes on time against their size, with a logistic fit at each loss"
    sweep = views.by_loss(run)
    # As in the fit, a suite has one size, since under heavy loss it may complete no handshake.
    sweep["size_bytes"] = sweep.groupby(SUITE)["handshake_bytes"].transform("median")
    lossy = sweep[sweep["loss_percent"] > 0].sort_values("loss_percent", kind="stable")
    lossy["loss"] = [f"{loss:g}% loss" for loss in lossy["loss_percent"]]
    cells = chosen.rows_of(lossy)
    if cells.empty:
        return captions.NO_LOSS.figure(key, title)
    left_out = plots.left_out_note(cells, "size_bytes")
    cells = cells.dropna(subset="size_bytes")
    if cells.empty:
        return Figure.absent(key, f"{title}.", _NONE_COMPLETED)

    palette = _darkest_first(list(lossy["loss"].unique()))
    by_loss = {"x": "size_bytes", "y": "on_time_percent", "hue": "loss", "palette": palette}
    grid = sns.relplot(cells, **by_loss, s=24)
    axes = grid.ax
    plots.add_interval_bars(axes, cells, "size_bytes", "on_time_percent", cells["loss"].map(palette))
    curves = _fitted_curves(run, cells)
    has_fit = curves["on_time_percent"].notna()
    if has_fit.any():
        sns.lineplot(curves[has_fit], **by_loss, estimator=None, legend=False, ax=axes)
    unit = "UDP bytes" if captions.uses_quic(cells) else "TLS bytes"
    axes.set(xlabel=f"{unit} of one handshake, both ways", ylabel=_on_time_label(cells))
    axes.set_ylim(suite_lines.PERCENT_LIMITS)
    plots.fit_scale(axes, "x", curves["size_bytes"])

    sentences = [f"{title}.", left_out]
    if not has_fit.all():
        unfitted = listed(curves.loc[~has_fit, "loss"].unique())
        sentences.append(f"There is no fit at {unfitted}, where the outcomes do not overlap in size.")
    if has_fit.any() and len(chosen.suites_of(lossy)) < len(lossy):
        sentences.append("The fits are to every suite of the sweep, including those that are not shown.")
    what = paragraph(*sentences, captions.held_constant(cells, "loss_percent"))
    caption = captions.caption(run, what, cells, captions.CLUSTERED_BARS)
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=2.1))


def _darkest_first(names: list[str]) -> dict[str, str]:
    shades = colormaps["cividis"](np.linspace(0, 0.85, len(names)))  # Its last shades are too pale on white.
    return {name: to_hex(shade) for name, shade in zip(names, shades, strict=True)}


def _fitted_curves(run: NetworkRun, cells: pd.DataFrame) -> pd.DataFrame:
    """Evaluate the table `size_fit` across the sizes of these cells, at each of their levels of loss."""
    fits = run.table("size_fit").set_index("loss_percent")
    smallest_bytes = cells["size_bytes"].min() / _CURVE_MARGIN
    largest_bytes = cells["size_bytes"].max() * _CURVE_MARGIN
    sizes_bytes = np.geomspace(smallest_bytes, largest_bytes, _POINTS_A_CURVE)
    curves = []
    for level in cells.drop_duplicates("loss").to_dict("records"):
        percents = fitted_percent(fits.loc[f"{level['loss_percent']:g}"], sizes_bytes)
        curve = pd.DataFrame({"size_bytes": sizes_bytes, "on_time_percent": percents})
        curves.append(curve.assign(loss=level["loss"]))
    return pd.concat(curves, ignore_index=True)


def _on_time_label(cells: pd.DataFrame) -> str:
    return f"Done within {cells['deadline_ms'].iloc[0]:g} ms (%)"
