"""The network study's figures."""

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pqlab.exhibits import old_style as style
from pqlab.exhibits.basis import INTERVALS_OF_MEANS
from pqlab.studies.network.analysis.cells import interval_columns
from pqlab.studies.network.analysis.reliability import fitted_percent
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.published import PublishedNetwork
from pqlab.studies.network.run import NetworkRun
from pqlab.studies.network.sweeps import CLASSICAL_SIGNATURE
from pqlab.study import Figure, exhibit
from pqlab.text.formatting import suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits.suites import suites_of

_T_BARS = f"Bars are {INTERVALS_OF_MEANS}"
_CLUSTERED_BARS = "Bars are 95% clustered intervals"
_HEIGHT_IN = 2.3
_PERCENT_LIMITS = (-3, 103)
_SHARE_TICKS = (-100, -10, -1, 0, 1, 10, 100)
# The loss axis is divided into this many steps, and neighbouring suites are drawn one step apart.
_STEPS_ACROSS_LOSS_AXIS = 70
# The fitted curves reach this factor past the smallest and the largest suite.
_CURVE_MARGIN = 1.2


@exhibit
def against_rtt(run: NetworkRun) -> Figure:
    """Plot latency (ms) against the round trip, as Abbasi et al.'s Figure 4 does, and its post-quantum share.

    Args:
        run: A measured run of the network study.
    """
    key = "network-rtt"
    title = "Latency against the round trip achieved"
    cells = views.by_delay(run)
    if cells.empty:
        return captions.NO_DELAYS.figure(key, title)

    shares = views.shares(run)
    with style.applied():
        panel_count = 1 if shares.empty else 2
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, panel_count)
        _draw_suites(panels[0], cells, "achieved_rtt_ms", "latency_ms")
        panels[0].set(ylabel="Mean latency (ms)", ylim=(0, None))
        if not shares.empty:
            _draw_shares(panels[1], shares, "Added share" if run.chosen_baseline else "Post-quantum share")
        for axes in panels:
            axes.set_xlabel("Round trip (ms)")
        _add_legend(figure, cells)

    if not shares.empty:
        title += f", and the share of it that a suite adds to {shares['baseline'].iloc[0]} in the same block"
    what = f"{title}. {captions.held_constant(cells, 'delay_ms')}"
    return Figure(key, captions.caption(run, what, cells, _T_BARS), figure)


@exhibit
def packets_figure(run: NetworkRun, published: PublishedNetwork) -> Figure:
    """Plot the packets in one handshake against the MTU (bytes), beside those that Abbasi et al. counted.

    Args:
        run: A measured run of the network study.
        published: The paper's figures, from `pqlab.load("abbasi2025-tls")`.
    """
    key = "network-mtu"
    title = "Packets that carry one handshake's TLS bytes, against the MTU"
    cells = views.by_mtu(run)
    if cells.empty:
        return captions.NO_MTUS.figure(key, title)

    # With our signature, each of their KEMs gets the same marker as ours.
    theirs = published.trials().dropna(subset="data_packets").assign(signature=CLASSICAL_SIGNATURE)
    with style.applied():
        figure, (left, right) = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 2, sharex=True, sharey=True)
        _draw_suites(left, cells, "mtu", "data_packets")
        left.set(title="Measured", xlabel="MTU (bytes)", ylabel="Packets")
        _draw_suites(right, theirs, "mtu", "data_packets")
        right.set(title="Published", xlabel="MTU (bytes)")
        style.fit_scale(left, "y", pd.concat([cells["data_packets"], theirs["data_packets"]]))
        _add_legend(figure, pd.concat([cells[SUITE], theirs[SUITE]]))

    of_ours = captions.caption(run, f"{title}. {captions.held_constant(cells, 'mtu')}", cells, _T_BARS)
    caption = f"{of_ours} On the right: {published.provenance()} Their signature is not stated."
    return Figure(key, caption, figure)


@exhibit
def against_loss(run: NetworkRun) -> Figure:
    """Plot the share of handshakes on time, and two quantiles of their time (ms), against the loss (%).

    Args:
        run: A measured run of the network study.
    """
    key = "network-loss"
    title = "Handshakes against the loss each way"
    cells = views.by_loss(run)
    if cells.empty:
        return captions.NO_LOSS.figure(key, title)

    # Side by side, since intervals at one loss would hide each other.
    suite_number = cells.groupby(SUITE, sort=False).ngroup()
    step = cells["loss_percent"].max() / _STEPS_ACROSS_LOSS_AXIS
    cells["shifted_loss"] = cells["loss_percent"] + step * (suite_number - suite_number.mean())
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 3, sharex=True)
        _draw_suites(panels[0], cells, "shifted_loss", "on_time_percent")
        panels[0].set(ylabel=_on_time_label(cells), ylim=_PERCENT_LIMITS)
        _draw_quantile(panels[1], cells, "median_of_all_ms", "Median (ms)")
        _draw_quantile(panels[2], cells, "p95_of_all_ms", "95th percentile (ms)")
        for axes in panels:
            axes.set_xlabel("Loss (%)")
        _add_legend(figure, cells)

    what = (
        f"{title}: the share on time, and two quantiles of the time that all attempts took. A point or a bar on "
        "the dashed line, the timeout, stands for that or more. Suites are drawn slightly apart. "
        f"{captions.held_constant(cells, 'loss_percent')}"
    )
    return Figure(key, captions.caption(run, what, cells, _CLUSTERED_BARS), figure)


@exhibit
def against_size(run: NetworkRun) -> Figure:
    """Plot the share of handshakes on time against their size (bytes), with a logistic fit at each loss.

    Args:
        run: A measured run of the network study.
    """
    key = "network-size"
    title = "The share of handshakes on time against their size, with a logistic fit at each loss"
    cells = views.by_loss(run).dropna(subset="size")
    if cells.empty:
        return captions.NO_LOSS.figure(key, title)

    fits = run.table("size_fit").set_index("loss_percent")
    by_loss = cells.query("loss_percent > 0").groupby("loss_percent")
    sizes = np.geomspace(cells["size"].min() / _CURVE_MARGIN, cells["size"].max() * _CURVE_MARGIN, 50)
    with style.applied():
        figure, (axes,) = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 1)
        shades = matplotlib.colormaps["cividis"](np.linspace(0, 0.85, len(by_loss)))
        for (loss, at_loss), shade in zip(by_loss, shades, strict=True):
            axes.errorbar(
                at_loss["size"],
                at_loss["on_time_percent"],
                style.error_bars(at_loss, "on_time_percent"),
                fmt="o",
                color=shade,
                elinewidth=0.6,
                label=f"{loss:g}% loss",
            )
            axes.plot(sizes, fitted_percent(fits.loc[f"{loss:g}"], sizes), color=shade)
        axes.set(xlabel="TLS bytes of one handshake, both ways", ylabel=_on_time_label(cells))
        axes.set_ylim(_PERCENT_LIMITS)
        style.fit_scale(axes, "x", pd.Series(sizes))
        figure.legend(loc="outside right center")

    what = f"{title}. {captions.held_constant(cells, 'loss_percent')}"
    return Figure(key, captions.caption(run, what, cells, _CLUSTERED_BARS), figure)


def _draw_suites(axes: Axes, cells: pd.DataFrame, x: str, y: str) -> None:
    """Draw a line with error bars for each suite."""
    for (kem, signature), points in cells.sort_values(x).groupby(SUITE):
        look = style.look(kem, signature)
        axes.errorbar(points[x], points[y], style.error_bars(points, y), ls=style.dashes(kem), **look)


def _draw_shares(axes: Axes, shares: pd.DataFrame, name: str) -> None:
    _draw_suites(axes, shares, "achieved_rtt_ms", "share_percent")
    # Linear near zero, since a suite can be quicker than the baseline.
    axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    axes.set_yticks(_SHARE_TICKS, [str(tick).replace("-", "−") for tick in _SHARE_TICKS])
    bottom = min(-1, 3 * shares["share_percent"].min())
    axes.set(ylabel=f"{name} (%)", ylim=(bottom, 130))


def _draw_quantile(axes: Axes, cells: pd.DataFrame, quantile: str, label: str) -> None:
    """Draw a quantile against the loss. Whatever lies past the timeout is drawn on it."""
    timeout_ms = 1e3 * cells["timeout_s"].iloc[0]
    capped = cells.copy()
    for column in interval_columns(quantile):
        capped[column] = cells[column].clip(upper=timeout_ms)
    _draw_suites(axes, capped, "shifted_loss", quantile)
    axes.axhline(timeout_ms, color="0.5", lw=0.6, ls="--")
    axes.set_ylabel(label)

    # Scaled by the medians whichever quantile this is, so that the two panels can be compared.
    medians_ms = cells["median_of_all_ms"].clip(upper=timeout_ms)
    style.fit_scale(axes, "y", pd.Series([*medians_ms, timeout_ms]))


def _on_time_label(cells: pd.DataFrame) -> str:
    return f"Done within {cells['deadline_ms'].iloc[0]:g} ms (%)"


def _add_legend(figure: matplotlib.figure.Figure, cells: pd.DataFrame) -> None:
    handles = []
    for kem, signature in suites_of(cells):
        look = style.look(kem, signature)
        del look["elinewidth"]  # A legend's line has no error bars.
        handles.append(Line2D([], [], ls=style.dashes(kem), label=suite_name(kem, signature), **look))
    columns = 4 if len(handles) == 4 else 3  # A fourth entry would otherwise stand alone in a second row.
    figure.legend(handles=handles, loc="outside upper center", ncols=columns, handlelength=2.6)
