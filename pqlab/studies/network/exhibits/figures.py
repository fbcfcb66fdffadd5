"""Figures of the network study."""

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.results.base import Results
from pqlab.studies.network.analysis.effects import fitted_percent
from pqlab.studies.network.analysis.trials import QUANTILES
from pqlab.studies.network.exhibits import views
from pqlab.study import exhibit
from pqlab.text.formatting import suite_name
from pqlab.tls.analysis.summary import SUITE

_T_BARS = "Bars are 95% t intervals"
_CLUSTERED_BARS = "Bars are 95% intervals, clustered"
_HEIGHT_IN = 2.3
_QUANTILE_NAMES = ("Median", "95th percentile")


@exhibit
def against_rtt(run: Results) -> Figure:
    """Abbasi's Figure 4, and the share of each handshake that is due to its post-quantum algorithms."""
    key, what = "network-rtt", "Latency against the round trip achieved"
    if (cells := views.by_delay(run)).empty:
        return _not_measured(key, what, "delay")
    shares = views.shares(run)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 1 + bool(len(shares)))
        _lines(panels[0], cells, "achieved_rtt_ms", "latency_ms")
        panels[0].set(ylabel="Mean latency (ms)", ylim=(0, None))
        if len(shares):
            _lines(panels[1], shares, "achieved_rtt_ms", "share_percent")
            # Linear near zero, since a suite can be quicker than the classical one.
            panels[1].set_yscale("symlog", linthresh=1, linscale=0.5)
            ticks = [-100, -10, -1, 0, 1, 10, 100]
            panels[1].set_yticks(ticks, [f"{tick}".replace("-", "−") for tick in ticks])
            panels[1].set(
                ylabel="Post-quantum share (%)", ylim=(min(-1, 3 * shares["share_percent"].min()), 130)
            )
            what += (
                f", and the share of it that a suite adds to {shares['baseline'].iloc[0]} in the same block"
            )
        for axes in panels:
            axes.set_xlabel("Round trip (ms)")
        _legend(figure, cells)
    return Figure(key, views.caption(run, f"{what}. {views.held(cells, 'delay_ms')}", cells, _T_BARS), figure)


@exhibit
def packets_figure(run: Results, published: Results) -> Figure:
    key, what = "network-mtu", "Packets that carry one handshake's TLS bytes, against the MTU"
    if (cells := views.by_mtu(run)).empty:
        return _not_measured(key, what, "mtu")
    theirs = published.trials().dropna(subset="data_packets").assign(signature="ECDSA-P-256")
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 2, sharex=True, sharey=True)
        for axes, rows, title in zip(panels, (cells, theirs), ("Measured", "Published"), strict=True):
            _lines(axes, rows, "mtu", "data_packets")
            axes.set(title=title, xlabel="MTU (bytes)")
        panels[0].set_ylabel("Packets")
        style.fit_scale(panels[0], "y", pd.concat([cells["data_packets"], theirs["data_packets"]]))
        _legend(figure, pd.concat([cells[SUITE], theirs[SUITE]]))
    caption = views.caption(run, f"{what}. {views.held(cells, 'mtu')}", cells, _T_BARS)
    return Figure(
        key, f"{caption} On the right: {published.provenance()} Their signature is not stated.", figure
    )


@exhibit
def against_loss(run: Results) -> Figure:
    key, what = "network-loss", "Handshakes against the loss each way"
    if (cells := views.by_loss(run)).empty:
        return _not_measured(key, what, "loss")
    timeout_ms = 1e3 * cells["timeout_s"].iloc[0]
    # Side by side, since intervals at one loss would hide each other.
    suite_number = cells.groupby(SUITE, sort=False).ngroup()
    cells = cells.assign(
        x=cells["loss_percent"] + (suite_number - suite_number.mean()) * cells["loss_percent"].max() / 70
    )
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 3, sharex=True)
        _lines(panels[0], cells, "x", "on_time_percent")
        panels[0].set(ylabel=f"Done within {cells['deadline_ms'].iloc[0]:g} ms (%)", ylim=(-3, 103))
        for axes, metric, name in zip(panels[1:], QUANTILES, _QUANTILE_NAMES, strict=True):
            ends = [metric, f"{metric}_ci_low", f"{metric}_ci_high"]
            capped = cells.assign(**{end: cells[end].clip(upper=timeout_ms) for end in ends})
            _lines(axes, capped, "x", metric)
            axes.axhline(timeout_ms, color="0.5", lw=0.6, ls="--")
            axes.set(ylabel=f"{name} (ms)")
            style.fit_scale(
                axes,
                "y",
                pd.concat([cells["median_of_all_ms"].clip(upper=timeout_ms), pd.Series([timeout_ms])]),
            )
        for axes in panels:
            axes.set_xlabel("Loss (%)")
        _legend(figure, cells)
    what += (
        ": the share on time, and two quantiles of the time that all attempts took. A point or a bar on the "
        "dashed line, the timeout, stands for that or more. Suites are drawn slightly apart. "
        + views.held(cells, "loss_percent")
    )
    return Figure(key, views.caption(run, what, cells, _CLUSTERED_BARS), figure)


@exhibit
def against_size(run: Results) -> Figure:
    key, what = (
        "network-size",
        "The share of handshakes on time against their size, with a logistic fit at each loss",
    )
    if (swept := views.by_loss(run).dropna(subset="size")).empty:
        return _not_measured(key, what, "loss")
    fits, levels = (
        run.table("size_fit").set_index("loss_percent"),
        swept.query("loss_percent > 0").groupby("loss_percent"),
    )
    sizes = np.geomspace(swept["size"].min() / 1.2, swept["size"].max() * 1.2, 50)
    with style.applied():
        figure, (axes,) = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, 1)
        shades = matplotlib.colormaps["cividis"](np.linspace(0, 0.85, len(levels)))
        for (loss, cells), shade in zip(levels, shades, strict=True):
            bars = style.error_bars(cells, "on_time_percent")
            label = f"{loss:g}% loss"
            axes.errorbar(
                cells["size"],
                cells["on_time_percent"],
                bars,
                fmt="o",
                color=shade,
                elinewidth=0.6,
                label=label,
            )
            axes.plot(sizes, fitted_percent(fits.loc[f"{loss:g}"], sizes), color=shade)
        axes.set(xlabel="TLS bytes of one handshake, both ways", ylim=(-3, 103))
        axes.set_ylabel(f"Done within {swept['deadline_ms'].iloc[0]:g} ms (%)")
        style.fit_scale(axes, "x", pd.Series(sizes))
        figure.legend(loc="outside right center")
    return Figure(
        key,
        views.caption(run, f"{what}. {views.held(swept, 'loss_percent')}", swept, _CLUSTERED_BARS),
        figure,
    )


def _lines(axes: Axes, cells: pd.DataFrame, x: str, y: str) -> None:
    for (kem, signature), points in cells.sort_values(x).groupby(SUITE):
        look = style.look(kem, signature)
        axes.errorbar(points[x], points[y], style.error_bars(points, y), ls=style.dashes(kem), **look)


def _legend(figure: matplotlib.figure.Figure, cells: pd.DataFrame) -> None:
    handles = []
    for kem, signature in cells[SUITE].drop_duplicates().itertuples(index=False):
        look = {name: it for name, it in style.look(kem, signature).items() if name != "elinewidth"}
        handles.append(Line2D([], [], ls=style.dashes(kem), label=suite_name(kem, signature), **look))
    figure.legend(
        handles=handles, loc="outside upper center", ncols=3 if len(handles) != 4 else 4, handlelength=2.6
    )


def _not_measured(key: str, what: str, sweep: str) -> Figure:
    return Figure.absent(key, f"{what}.", views.HOW_TO_MEASURE[sweep].replace("`", ""))
