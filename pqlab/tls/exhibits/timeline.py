"""Power and temperature over time, with the trials marked."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.study import exhibit
from pqlab.tls.exhibits import labels
from pqlab.tls.run import LoopingRun

_SHADES = {"handshakes": "0.92", "idle baseline": "#CDE6F7", "throttled": "#F6D5BD"}
_HOST_COLOURS = (style.PALETTE[5], style.PALETTE[6], style.PALETTE[4], style.PALETTE[0])
_MOST_NUMBERED_TRIALS = 30


@exhibit
def power_over_time(run: LoopingRun, first: int = 1, last: int | None = None) -> Figure:
    """Trials `first` to `last`, in the order in which they ran; by default, all."""
    windows = run.table("hosts")
    windows = windows[windows["trial"].between(first, last or windows["trial"].max())]
    if windows.empty:
        raise PqlabError(
            f"{run.name} has no trial from {first} to {last}. Choose numbers from its `trials` table."
        )
    power, samples = (
        frame[frame["trial"].isin(windows["trial"])] for frame in map(run.table, ("power", "samples"))
    )
    # Every host is drawn on the server's clock, by lining up the starts of each trial's windows.
    starts = windows.set_index(["trial", "host"])["start_utc"]
    # A server that the user runs has no windows, and then the first client's clock serves.
    timekeeper = run.server if (windows["host"] == run.server).any() else run.clients[0]
    on_server = windows[windows["host"] == timekeeper].set_index("trial")
    elapsed_s = (on_server["start_utc"] - on_server["start_utc"].min()).dt.total_seconds()

    def seconds(frame: pd.DataFrame, column: str) -> pd.Series:
        own_start = frame.join(starts, on=["trial", "host"])["start_utc"]
        return (frame[column] - own_start).dt.total_seconds() + frame["trial"].map(elapsed_s)

    hosts = dict(zip([run.server, *run.clients], _HOST_COLOURS * len(run.power_sources), strict=False))
    sources = sorted({source.label for source in run.power_sources.values()} - {NOT_MEASURED, "measured"})
    with style.applied():
        figure, (upper, lower) = style.new_figure(style.PAGE_IN, 2.8, 2, 1, sharex=True, height_ratios=[3, 2])
        _draw(upper, power.assign(x=seconds(power, "utc"), y=power["power_mw"] / 1e3), hosts)
        _draw(lower, samples.assign(x=seconds(samples, "time_utc"), y=samples["temperature_c"]), hosts)
        upper.set_ylabel(f"Power\n({', '.join(['W', *sources])})")
        lower.set(ylabel="Temperature\n(°C)", xlabel="Time since the first of these trials (s)")
        throttled = windows.groupby("trial")["throttled"].any()
        shades = {}
        for trial, window in on_server.iterrows():
            kind = "throttled" if throttled[trial] else "idle baseline" if window["idle"] else "handshakes"
            shades[kind] = _SHADES[kind]
            span = (
                elapsed_s[trial],
                elapsed_s[trial] + (window["end_utc"] - window["start_utc"]).total_seconds(),
            )
            for axes in (upper, lower):
                axes.axvspan(*span, color=_SHADES[kind], lw=0, zorder=0)
            if len(on_server) <= _MOST_NUMBERED_TRIALS:
                upper.text(
                    sum(span) / 2,
                    1.02,
                    str(trial),
                    transform=upper.get_xaxis_transform(),
                    ha="center",
                    size=6,
                )
        handles = [Line2D([], [], color=colour) for colour in hosts.values()]
        legend = figure.legend(
            [*handles, *(Patch(color=it) for it in shades.values())], ["-"] * (len(hosts) + len(shades)),
            loc="outside upper center", ncols=6,
        )  # fmt: skip
        # Set afterwards, since matplotlib leaves out a label that starts with an underscore.
        for text, name in zip(legend.get_texts(), [*hosts, *shades], strict=True):
            text.set_text(name)
    what = (
        f"Power and temperature during trials {on_server.index.min()} to {on_server.index.max()}. "
        "Each shaded band is a trial's timed window; nothing is sampled while rows are fetched."
    )
    metrics = ["server_mean_power_mw", "client_peak_power_mw"]
    return Figure("power-over-time", labels.caption(run, what, metrics, marks=""), figure)


def _draw(axes: Axes, points: pd.DataFrame, hosts: dict[str, str]) -> None:
    axes.grid(False)
    if points["y"].isna().all():
        axes.set_yticks([])
        axes.text(
            0.5,
            0.5,
            NOT_MEASURED,
            transform=axes.transAxes,
            ha="center",
            va="center",
            bbox={"color": "white"},
        )
    for (_, host), trial in points.groupby(["trial", "host"], observed=True):
        axes.plot(trial["x"], trial["y"], color=hosts[host], lw=0.8, marker=".", ms=1.5)
