"""A figure of an imported meter's log, drawn over a host's busy and idle windows."""

import math

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import pyplot
from matplotlib.axes import Axes

from pqlab.errors import choose
from pqlab.exhibits import plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.figure import Figure
from pqlab.results.meter_windows import clock_warnings, offset_text, utc_windows, window_powers_mw
from pqlab.results.run import Run
from pqlab.store.traces import Trace
from pqlab.text.formatting import capitalised, listed, paragraph

_KEY = "meter-log"
_BUSY_SHADE = "0.9"
_IDLE_SHADE = "#CDE6F7"
_PANEL_HEIGHT_IN = 1.5
_MOST_POINTS = 2000
_WINDOWS_EACH_SIDE = 3
_MARGIN_SHARE = 0.03


@figure_exhibit(suites=False, table="power")
def meter_log_figure(run: Run, host: str | None = None) -> Figure:
    """Draw an imported meter's log over a host's windows, to show whether their clocks agree.

    Args:
        run: A measured run of any study.
        host: The host whose supply was logged. By default it is that of the newest import.
    """
    key = _KEY
    if host is not None:
        host = choose("host", host, run.record.hosts)
        key = f"{_KEY}-{list(run.record.hosts).index(host) + 1}"
    elif run.traces.newest_first:
        host = run.traces.newest_first[0].host
    if host is None or not run.traces.of_host(host):
        return Figure.absent(key, "A meter's log over the run's windows.", "no meter's log was imported")

    traces = run.traces.of_host(host)
    windows = utc_windows(run.stored, host)
    covered = _covered(windows[windows["gives_energy"]], traces)
    figure, (whole, enlarged) = pyplot.subplots(2, sharey=True)
    _draw(whole, traces, windows, covered)
    _draw(enlarged, traces, windows, _around_an_idle_window(covered))
    whole.set_xlabel("")
    enlarged.set_xlabel("Time since the run's first window (s)")
    return Figure(key, _caption(run, host, traces), plots.finish(figure, _PANEL_HEIGHT_IN))


def _covered(windows: pd.DataFrame, traces: list[Trace]) -> pd.DataFrame:
    """Keep the windows that some log covers. If the logs cover none, keep them all."""
    is_covered = pd.Series(False, windows.index)
    for trace in traces:
        is_covered |= window_powers_mw(trace.readings, windows).notna()
    return windows[is_covered] if is_covered.any() else windows


def _around_an_idle_window(windows: pd.DataFrame) -> pd.DataFrame:
    """Choose the middle idle window and its neighbours. Its edges show an offset best."""
    idle_places = np.flatnonzero(windows["idle"])
    middle = int(idle_places[len(idle_places) // 2]) if len(idle_places) else 0
    neighbours = windows.iloc[max(middle - _WINDOWS_EACH_SIDE, 0) : middle + _WINDOWS_EACH_SIDE + 1]
    # Leave out a neighbour from another replicate, which may be minutes away.
    total_length_ns = (neighbours["end_ns"] - neighbours["start_ns"]).sum()
    distances_ns = (neighbours["start_ns"] - windows["start_ns"].iloc[middle]).abs()
    return neighbours[distances_ns <= 2 * total_length_ns]


def _draw(axes: Axes, traces: list[Trace], windows: pd.DataFrame, shown: pd.DataFrame) -> None:
    """Draw the logs and the windows from the first of `shown` to the last."""
    zero_ns = windows["start_ns"].min()
    margin_ns = round(_MARGIN_SHARE * (shown["end_ns"].max() - shown["start_ns"].min()))
    first_ns = shown["start_ns"].min() - margin_ns
    last_ns = shown["end_ns"].max() + margin_ns
    for is_idle, alike in windows.groupby("idle"):
        starts_s = (alike["start_ns"] - zero_ns) / 1e9
        lengths_s = (alike["end_ns"] - alike["start_ns"]) / 1e9
        axes.broken_barh(
            list(zip(starts_s, lengths_s, strict=True)),
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color=_IDLE_SHADE if is_idle else _BUSY_SHADE,
            linewidth=0,
            label="idle window" if is_idle else "busy window",
        )
    for trace in traces:
        first, end = trace.readings["utc_ns"].searchsorted([first_ns, last_ns])
        readings = trace.readings.iloc[first:end]
        points = pd.DataFrame({"s": (readings["utc_ns"] - zero_ns) / 1e9, "w": readings["power_mw"] / 1e3})
        readings_per_point = max(math.ceil(len(points) / _MOST_POINTS), 1)
        means = points.groupby(np.arange(len(points)) // readings_per_point).mean()
        sns.lineplot(
            means, x="s", y="w", estimator=None, color="black", lw=0.6, label="the meter's log", ax=axes
        )
    axes.legend()
    axes.grid(False)
    axes.set(xlim=((first_ns - zero_ns) / 1e9, (last_ns - zero_ns) / 1e9), ylabel="Power\n(W, imported)")


def _caption(run: Run, host: str, traces: list[Trace]) -> str:
    logs = []
    for trace in traces:
        moved = f" (moved by {offset_text(trace.origin.offset_s)} s)" if trace.origin.offset_s else ""
        logs.append(trace.origin.file + moved)
    return paragraph(
        f"The power of {host}, imported from {listed(logs)}, over the windows that it covers.",
        "The lower panel enlarges a few. If the clocks agree, the power is lowest throughout each idle window.",
        f"Where a panel has over {_MOST_POINTS:,} readings, each point is the mean of several.",
        *map(capitalised, clock_warnings(run.stored, run.traces)),
        run.provenance(),
    )
