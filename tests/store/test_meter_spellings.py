"""A known power curve, written in any supported spelling, reads back to the same energy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.meter_logs import read_log
from support.power_curves import energy_pass, meter_trace

from pqlab.analysis.power import trace_power
from pqlab.store.meter_log import blocks

pytestmark = pytest.mark.fast

VOLTS = 5
STEP = pd.Timedelta(milliseconds=100)


@dataclass(frozen=True)
class TimeSpelling:
    heading: str
    write: Callable
    """Takes a reading's moment and the time since the first."""
    options: dict = field(default_factory=dict)
    needs_start: bool = False


def written(heading, form, zone="UTC", **options):
    return TimeSpelling(heading, lambda moment, _: moment.tz_convert(zone).strftime(form), options)


def counter(heading, write, **options):
    return TimeSpelling(heading, lambda _, elapsed: write(elapsed.total_seconds()), options, needs_start=True)


TIMES = [
    TimeSpelling("timestamp", lambda moment, _: moment.timestamp()),
    TimeSpelling("epoch", lambda moment, _: moment.value // 10**6),
    TimeSpelling("unix_ns", lambda moment, _: moment.value),
    TimeSpelling("time", lambda moment, _: moment.tz_convert("Asia/Kolkata").isoformat()),
    written("time", "%Y%m%dT%H%M%S.%fZ"),
    written("time (UTC)", "%Y/%m/%d %H:%M:%S.%f"),
    written("Zeit", "%d.%m.%Y %H:%M:%S,%f", "Europe/Berlin", timezone="Europe/Berlin"),
    written("Date", "%m/%d/%y %I:%M:%S.%f %p", "America/New_York", timezone="America/New_York"),
    written("time", "%d-%b-%Y %H:%M:%S.%f %z", "Australia/Sydney"),
    written("time", "%Y-%m-%d %H:%M:%S", timezone="UTC"),  # Ten readings share each.
    written("TimeStamp", "%H:%M:%S.%f", "Asia/Tokyo", timezone="+09:00"),
    written("time", "%I:%M:%S.%f %p", "Etc/GMT+8", timezone="-08:00"),  # It passes midnight.
    counter("Time (s)", lambda seconds: seconds),
    counter("uptime_ms", lambda seconds: 86_000 + round(1e3 * seconds)),
    counter("elapsed [min]", lambda seconds: seconds / 60),
    counter("micros", lambda seconds: round(1e6 * seconds)),
    counter("t", lambda seconds: round(1e3 * seconds), time_unit="ms"),
    counter("Elapsed Time", lambda seconds: f"{1e3 * seconds:.1f} ms"),
    counter("elapsed", lambda seconds: str(timedelta(seconds=seconds))),
    counter("time", lambda seconds: f"{seconds // 60:02.0f}:{seconds % 60:04.1f}"),
]


@dataclass(frozen=True)
class PowerSpelling:
    write: Callable
    """Takes watts, and gives a value for each heading."""
    options: dict = field(default_factory=dict)


POWERS = [
    PowerSpelling(lambda watts: {"power (W)": watts}),
    PowerSpelling(lambda watts: {"P_mW": 1e3 * watts}),
    PowerSpelling(lambda watts: {"Leistung [kW]": watts / 1e3}),
    PowerSpelling(lambda watts: {"Value": f"{1e3 * watts:.2f} mW"}),
    PowerSpelling(lambda watts: {"power": 1e6 * watts}, {"power_unit": "uW"}),
    PowerSpelling(lambda watts: {"Current(µA)": 1e6 * watts / VOLTS}, {"volts": VOLTS}),
    PowerSpelling(lambda watts: {"voltage_mV": 1e3 * VOLTS, "Amps": watts / VOLTS}),
    PowerSpelling(lambda watts: {"U (V)": VOLTS, "I (mA)": 1e3 * watts / VOLTS, "power": 1e3 * watts}),
    PowerSpelling(lambda watts: {"fan (W)": 0.5, "board (W)": watts}, {"power_column": "board"}),
]


def as_table(rows, separator, decimal):
    return pd.DataFrame(rows).to_csv(index=False, sep=separator, decimal=decimal, float_format="%.8f")


def as_labelled_lines(rows):
    lines = [" | ".join(f"{label}: {value}" for label, value in row.items()) for row in rows]
    return "\n".join(lines)


LAYOUTS = [
    lambda rows: as_table(rows, ",", "."),
    lambda rows: "\ufeffBench 2\r\n\r\n" + as_table(rows, ";", ",").replace("\n", "\r\n"),
    lambda rows: as_table(rows, "\t", ".").upper(),
    lambda rows: as_table(rows[:20], "|", ".") + as_table(rows[20:], "|", "."),
    lambda rows: as_table([dict(reversed(row.items())) for row in rows], ",", "."),
    as_labelled_lines,
]


def energies_mj(trace, windows):
    spans_ns = zip(windows["start_ns"], windows["end_ns"], strict=True)
    return [trace_power(trace, start, end).mean_mw * (end - start) / 1e9 for start, end in spans_ns]


@pytest.mark.parametrize("time", TIMES, ids=lambda time: time.heading)
@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_a_power_curve_in_any_spelling_reads_back_to_the_same_energy(time, seed):
    rng = np.random.default_rng(seed)
    power = POWERS[rng.integers(len(POWERS))]
    layout = LAYOUTS[rng.integers(len(LAYOUTS))]
    windows = energy_pass(rng, cells=2, window_s=1)
    curve = meter_trace(rng, windows, rate_hz=10, margin_s=2)
    moments = pd.to_datetime(curve["utc_ns"], utc=True).dt.floor(STEP)
    curve["utc_ns"] = moments.astype("int64")

    rows = []
    for moment, power_mw in zip(moments, curve["power_mw"], strict=True):
        rows.append({time.heading: time.write(moment, moment - moments[0])} | power.write(power_mw / 1e3))
    options = time.options | power.options
    if time.needs_start:
        options["start"] = moments[0].isoformat()
    run_span_ns = (int(windows["start_ns"].min()), int(windows["end_ns"].max()))
    with mock.patch.object(blocks, "BLOCK_CHARACTERS", int(rng.choice([1500, 100_000]))):
        log = read_log(layout(rows), run_span_ns, **options)

    assert list(log.trace["utc_ns"]) == pytest.approx(list(curve["utc_ns"]), abs=1000)
    assert energies_mj(log.trace, windows) == pytest.approx(energies_mj(curve, windows), rel=1e-4)
