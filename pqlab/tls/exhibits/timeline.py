"""Power and temperature over time, with the trials marked."""

import itertools
from dataclasses import dataclass

import matplotlib.figure
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pqlab.analysis.energy_pass import energy_rows, is_energy_window
from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.exhibits import old_style as style
from pqlab.study import Figure, exhibit
from pqlab.tls.exhibits import labels
from pqlab.tls.run import LoopingRun

_SHADES = {"handshakes": "0.92", "idle baseline": "#CDE6F7", "throttled": "#F6D5BD"}
_HOST_COLOURS = (style.PALETTE[5], style.PALETTE[6], style.PALETTE[4], style.PALETTE[0])
_MOST_NUMBERED_TRIALS = 30
_HEIGHT_IN = 2.8


@dataclass(frozen=True)
class _Band:
    """A trial's timed window on the figure's time axis."""

    trial: int
    kind: str
    """One of `_SHADES`."""
    start_s: float
    end_s: float


@exhibit
def power_over_time(run: LoopingRun, first: int = 1, last: int | None = None) -> Figure:
    """Draw each host's power in W and its temperature in °C, over the trials in the order in which they ran.

    Args:
        run: A measured run of the handshakes or the network study. If it has an energy pass, only that pass's
            windows are shown, and `first` and `last` count those.
        first: The number of the first trial to show.
        last: The number of the last trial to show. By default it is the run's last.
    """
    windows = _windows_of_trials(run, first, last)
    bands = _bands(run, windows)
    power = _on_time_axis(run.table("power"), "utc", windows, bands)
    samples = _on_time_axis(run.table("samples"), "time_utc", windows, bands)
    colours = dict(zip([run.server, *run.clients], itertools.cycle(_HOST_COLOURS)))
    sources = {source.label for source in run.power_sources.values()}
    unit = ", ".join(["W", *sorted(sources - {NOT_MEASURED, "measured"})])

    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 2, 1, sharex=True, height_ratios=[3, 2])
        upper, lower = panels
        _draw_lines(upper, power.assign(power_w=power["power_mw"] / 1e3), "power_w", colours)
        _draw_lines(lower, samples, "temperature_c", colours)
        upper.set_ylabel(f"Power\n({unit})")
        lower.set(ylabel="Temperature\n(°C)", xlabel="Time since the first of these trials (s)")
        for axes in panels:
            _shade(axes, bands)
        if len(bands) <= _MOST_NUMBERED_TRIALS:
            _number_trials(upper, bands)
        _add_legend(figure, colours, bands)

    trials = [band.trial for band in bands]
    what = (
        f"Power and temperature during trials {min(trials)} to {max(trials)}. "
        "Each shaded band is a trial's timed window; nothing is sampled while rows are fetched."
    )
    metrics = ["server_mean_power_mw", "client_peak_power_mw"]
    return Figure("power-over-time", labels.caption(run, what, metrics, marks=""), figure)


def _windows_of_trials(run: LoopingRun, first: int, last: int | None) -> pd.DataFrame:
    """Get the rows of the table `hosts` from trial `first` to trial `last`."""
    windows = energy_rows(run.table("hosts"))
    places = windows["trial"]
    if is_energy_window(windows).any():
        places = places.rank(method="dense").astype(int)
    final = places.max()
    chosen = windows[places.between(first, final if last is None else last)]
    if chosen.empty:
        asked = f"from {first} on" if last is None else f"from {first} to {last}"
        raise PqlabError(
            f"{run.name} has no trial {asked}. Choose `first` and `last` from {places.min()} to {final}."
        )
    return chosen


def _bands(run: LoopingRun, windows: pd.DataFrame) -> list[_Band]:
    """Place the trials by the server's clock, or by the first client's if the user ran the server."""
    timekeeper = run.server if (windows["host"] == run.server).any() else run.clients[0]
    own_windows = windows[windows["host"] == timekeeper]
    starts_s = (own_windows["start_utc"] - own_windows["start_utc"].min()).dt.total_seconds()
    throttled = windows.groupby("trial")["throttled"].any()

    bands = []
    for window, start_s in zip(own_windows.to_dict("records"), starts_s, strict=True):
        if throttled[window["trial"]]:
            kind = "throttled"
        elif window["idle"]:
            kind = "idle baseline"
        else:
            kind = "handshakes"
        length_s = (window["end_utc"] - window["start_utc"]).total_seconds()
        bands.append(_Band(window["trial"], kind, start_s, start_s + length_s))
    return bands


def _on_time_axis(
    readings: pd.DataFrame, time_column: str, windows: pd.DataFrame, bands: list[_Band]
) -> pd.DataFrame:
    """Keep the readings of these trials, and add `elapsed_s`.

    The hosts' clocks may disagree, so each reading is placed by its time since its own host's window opened.
    """
    readings = readings[readings["trial"].isin(windows["trial"])]
    window_starts = windows.set_index(["trial", "host"])["start_utc"]
    opened_utc = readings.join(window_starts, on=["trial", "host"])["start_utc"]
    into_trial_s = (readings[time_column] - opened_utc).dt.total_seconds()
    trial_starts_s = pd.Series({band.trial: band.start_s for band in bands})
    return readings.assign(elapsed_s=into_trial_s + readings["trial"].map(trial_starts_s))


def _draw_lines(axes: Axes, readings: pd.DataFrame, column: str, colours: dict[str, str]) -> None:
    axes.grid(False)
    if readings[column].isna().all():
        axes.set_yticks([])
        background = {"color": "white"}
        axes.text(0.5, 0.5, NOT_MEASURED, transform=axes.transAxes, ha="center", va="center", bbox=background)
    for (_, host), line in readings.groupby(["trial", "host"], observed=True):
        # A short trial has a single reading, which no line makes visible.
        marker_size = 1.5 if line[column].count() > 1 else 5
        axes.plot(line["elapsed_s"], line[column], color=colours[host], lw=0.8, marker=".", ms=marker_size)


def _shade(axes: Axes, bands: list[_Band]) -> None:
    for band in bands:
        axes.axvspan(band.start_s, band.end_s, color=_SHADES[band.kind], lw=0, zorder=0)


def _number_trials(axes: Axes, bands: list[_Band]) -> None:
    # Side by side, numbers of three digits would run into each other.
    has_long_numbers = max(band.trial for band in bands) >= 100
    look = {"ha": "center", "size": 6, "rotation": 90 if has_long_numbers else 0}
    for band in bands:
        middle_s = (band.start_s + band.end_s) / 2
        axes.text(middle_s, 1.02, str(band.trial), look, transform=axes.get_xaxis_transform())


def _add_legend(figure: matplotlib.figure.Figure, colours: dict[str, str], bands: list[_Band]) -> None:
    kinds = list(dict.fromkeys(band.kind for band in bands))
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    patches = [Patch(color=_SHADES[kind]) for kind in kinds]
    names = [*colours, *kinds]
    # The names are set afterwards, since matplotlib leaves out a label that starts with an underscore.
    legend = figure.legend([*lines, *patches], ["-" for _ in names], loc="outside upper center", ncols=6)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
