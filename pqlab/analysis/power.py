"""One host's power during one window: from a sensor, a meter's log or a model. Never a guess."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis.columns import Columns, numbers
from pqlab.records import HostRecord, LinearPowerModel, PowerRecord, Window

FEWEST_READINGS = 5
LONGEST_GAP = 1 / 3
"""The largest share of a window that may pass without a reading."""
SHORTEST_CPU_WINDOW_S = 0.1
"""The kernel counts CPU time in ticks of 10 ms."""

# A Pi 5's input power against the sum of its PMIC rails, from one USB meter (GitHub: jfikar/RPi5-power).
BOARD_GAIN = 1.1451
BOARD_OFFSET_MW = 587.9

NOT_MEASURED = "not measured"
SHARED = "client and server"
"""What a figure covers if both ran on one machine."""

_RAISE_MIN_DURATION = "raise `min_duration_s`"
_MOST_NAMED_RAILS = 11
# Bits of a Pi's `vcgencmd get_throttled`.
_THROTTLED_NOW = 0xF
_THROTTLED_SINCE_BOOT = 0xF0000


@dataclass(frozen=True)
class Power:
    """A host's power during one window, or the reason why it is not known."""

    mean_mw: float = math.nan
    peak_mw: float = math.nan
    missing_because: str = ""


@dataclass(frozen=True)
class PowerSource:
    """Where one host's power comes from throughout a run, so that no table mixes sources."""

    label: str
    """`measured`, `imported`, `estimated` or `not measured`."""
    method: str
    """The sensor or the model in words; or else why there is none."""
    cores: int | None
    calibrate: bool = False
    model: LinearPowerModel | None = None
    traces: Sequence[pd.DataFrame] = ()
    """Newest first, each with sorted `utc_ns` on the host's clock, and `power_mw`."""
    how_to_lengthen: str = _RAISE_MIN_DURATION
    """The remedy for a window that is too short."""

    @property
    def has_readings(self) -> bool:
        """Whether the power rests on a sensor or on a meter's log, and not on a model."""
        return self.label != NOT_MEASURED and self.model is None

    def readings(self, samples: Columns, window: Window) -> pd.DataFrame:
        """List the power readings, as `from_ns`, `time_ns` and `power_mw` on the host's monotonic clock."""
        if self.traces:
            return self._logged_readings(window)
        if self.model:
            from_ns = pd.Series(samples["time_ns"]).shift()
            power_mw = self._modelled_mw(samples["cpu_percent"])
        else:
            from_ns = samples["power_from_ns"].astype(float)
            power_mw = samples["power_mw"]
            if self.calibrate:
                power_mw = BOARD_GAIN * power_mw + BOARD_OFFSET_MW
        return pd.DataFrame({"from_ns": from_ns, "time_ns": samples["time_ns"], "power_mw": power_mw})

    def during(self, samples: Columns, window: Window) -> Power:
        """Find the mean and the peak power during the window."""
        if self.label == NOT_MEASURED:
            return Power(missing_because=self.method)
        if self.model:
            return self._modelled_power(samples, window)
        readings = self.readings(samples, window)
        power = window_power(readings, window.start_ns, window.end_ns, self.how_to_lengthen)
        if not power.missing_because:
            return power
        if self.traces:
            return Power(missing_because="the imported log has too few readings of this trial, or none")
        time_ns = np.asarray(samples["time_ns"])
        if len(time_ns) == 0:
            return Power(
                missing_because=f"nothing was sampled; switch `telemetry` on, or {self.how_to_lengthen}"
            )
        is_inside = (time_ns >= window.start_ns) & (time_ns <= window.end_ns)
        errors = pd.Series(samples["power_error"])[is_inside].dropna()
        if len(errors):
            return Power(missing_because=f"the sensor failed ({errors.iloc[0]})")
        return power

    def _logged_readings(self, window: Window) -> pd.DataFrame:
        """From the newest log that covers the window."""
        start_utc_ns = window.start_ns + window.utc_shift_ns
        end_utc_ns = window.end_ns + window.utc_shift_ns
        chosen = self.traces[0]
        for trace in self.traces:
            if not trace_power(trace, start_utc_ns, end_utc_ns).missing_because:
                chosen = trace
                break
        readings = _trace_readings(chosen, start_utc_ns, end_utc_ns)
        readings[["from_ns", "time_ns"]] -= window.utc_shift_ns
        return readings

    def _modelled_power(self, samples: Columns, window: Window) -> Power:
        # The window's own counters are exact, where samples would leave out its edges.
        mean_percent = machine_cpu_percent(window)
        if math.isnan(mean_percent):
            return Power(missing_because=f"the window is too short to read CPU use; {self.how_to_lengthen}")
        # A sample's CPU use covers the time since the sample before it.
        time_ns = np.asarray(samples["time_ns"])
        is_inside = (time_ns[:-1] >= window.start_ns) & (time_ns[1:] <= window.end_ns)
        peak_percent = max(numbers(samples, "cpu_percent")[1:][is_inside], default=math.nan)
        # The samples miss the window's edges, which may have been its busiest part.
        if peak_percent < mean_percent:
            peak_percent = mean_percent
        return Power(self._modelled_mw(mean_percent), self._modelled_mw(peak_percent))

    def _modelled_mw(self, cpu_percent: Any) -> Any:
        assert self.model is not None and self.cores is not None
        return 1e3 * (self.model.idle_w + self.model.busy_core_w * self.cores * cpu_percent / 100)


def choose_source(
    host: HostRecord, traces: Sequence[pd.DataFrame] = (), calibrate: bool | None = None
) -> PowerSource:
    """Choose a host's source of power. An imported log outranks a sensor, and a sensor a model."""
    plan = host.power
    if calibrate is None:
        calibrate = plan.calibrate
    if traces:
        return PowerSource("imported", "an external meter's log", host.cores, traces=traces)
    if plan.sensor == "pmic" and calibrate:
        fit = f"{BOARD_GAIN} × the PMIC's rails + {BOARD_OFFSET_MW / 1e3:g} W (jfikar/RPi5-power)"
        return PowerSource("estimated", f"board power as {fit}", host.cores, calibrate=True)
    if plan.sensor:
        return PowerSource("measured", _describe_sensor(plan), host.cores)
    if plan.model:
        formula = f"{plan.model.idle_w:g} W + {plan.model.busy_core_w:g} W per busy core"
        method = f"a linear model, {formula} ({plan.model.source})"
        return PowerSource("estimated", method, host.cores, model=plan.model)
    return PowerSource(NOT_MEASURED, plan.why_no_sensor, host.cores)


def how_to_lengthen(parameters: Mapping[str, Any]) -> str:
    """Say how a run with these parameters would get longer windows of energy."""
    if parameters.get("energy_window_s"):
        return "raise `energy_window_s`"
    if "energy_window_s" in parameters:
        return f"{_RAISE_MIN_DURATION}, or set `energy_window_s`"
    return _RAISE_MIN_DURATION if "min_duration_s" in parameters else "make each trial longer"


def window_power(
    readings: pd.DataFrame, start_ns: int, end_ns: int, remedy: str = _RAISE_MIN_DURATION
) -> Power:
    """Find the time-weighted mean and the peak of the readings that lie wholly inside the window."""
    is_inside = (readings["from_ns"] >= start_ns) & (readings["time_ns"] <= end_ns)
    inside = readings[is_inside].dropna(subset="power_mw")
    if len(inside) < FEWEST_READINGS:
        return Power(
            missing_because=f"fewer than {FEWEST_READINGS} power readings fall in the window; {remedy}"
        )
    middles_ns = ((inside["from_ns"] - start_ns) + (inside["time_ns"] - start_ns)).to_numpy(float) / 2
    length_ns = end_ns - start_ns
    gaps_ns = np.diff(middles_ns, prepend=0, append=length_ns)
    if gaps_ns.max() > LONGEST_GAP * length_ns:
        return Power(missing_because="the power readings leave over a third of the window uncovered")
    # Each reading stands for the time that is nearer to it than to any other.
    borders_ns = (middles_ns[1:] + middles_ns[:-1]) / 2
    weights = np.diff(borders_ns, prepend=0, append=length_ns)
    return Power(float(np.average(inside["power_mw"], weights=weights)), float(inside["power_mw"].max()))


def trace_power(trace: pd.DataFrame, start_utc_ns: int, end_utc_ns: int) -> Power:
    """Find the power that a meter's log shows between two times."""
    return window_power(_trace_readings(trace, start_utc_ns, end_utc_ns), start_utc_ns, end_utc_ns)


def machine_cpu_percent(window: Window) -> float:
    """The share of all the machine's cores that was busy. NaN if the window is too short to tell."""
    is_too_short = window.length_ns < SHORTEST_CPU_WINDOW_S * 1e9
    if is_too_short or window.machine_busy_ticks is None or not window.machine_total_ticks:
        return math.nan
    return 100 * window.machine_busy_ticks / window.machine_total_ticks


def was_throttled(samples: Columns, start_ns: int, end_ns: int) -> bool | None:
    """Whether the firmware reported under-voltage or a lowered clock. `None` if it reported nothing."""
    time_ns = np.asarray(samples["time_ns"])
    flags = numbers(samples, "throttle_flags")
    is_known = ~np.isnan(flags)
    inside = flags[is_known & (time_ns >= start_ns) & (time_ns <= end_ns)].astype(int)
    if len(inside) == 0:
        return None
    # A spell between two samples shows only as a new "has occurred" bit.
    first_flags = int(flags[is_known][0])
    newly_set = inside[-1] & ~first_flags & _THROTTLED_SINCE_BOOT
    return bool((inside & _THROTTLED_NOW).any() or newly_set)


def _describe_sensor(plan: PowerRecord) -> str:
    name = plan.sensor_name or str(plan.sensor).upper()
    if not plan.rails:
        return f"{name} readings"
    if len(plan.rails) > _MOST_NAMED_RAILS:
        return f"{name} readings of all {len(plan.rails)} rails"
    return f"{name} readings of {', '.join(plan.rails)}"


def _trace_readings(trace: pd.DataFrame, start_utc_ns: int, end_utc_ns: int) -> pd.DataFrame:
    first, last = trace["utc_ns"].searchsorted([start_utc_ns, end_utc_ns + 1])
    part = trace.iloc[first:last]
    return pd.DataFrame({"from_ns": part["utc_ns"], "time_ns": part["utc_ns"], "power_mw": part["power_mw"]})
