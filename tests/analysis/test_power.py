"""The arithmetic of power, on readings whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.analysis import energy, power

pytestmark = pytest.mark.fast

SECOND = 10**9
HANDSHAKE = energy.Work(noun="handshake", suffix="conn")


def readings(times_s, watts, length_s=0.0):
    time_ns = (np.asarray(times_s) * SECOND).round()
    return pd.DataFrame(
        {"from_ns": time_ns - length_s * SECOND, "time_ns": time_ns, "power_mw": np.multiply(watts, 1e3)}
    )


def test_readings_that_reach_outside_the_window_do_not_count():
    times_s = np.arange(0.05, 2, 0.1)
    watts = np.where((times_s > 0.6) & (times_s < 1.5), 5, 100)
    result = power.window_power(readings(times_s, watts, length_s=0.1), SECOND // 2, 3 * SECOND // 2)
    assert result == power.Power(mean_mw=5000, peak_mw=5000)


def test_a_crowd_of_readings_weighs_no_more_than_its_time():
    times_s = [*np.arange(0.005, 1, 0.01), *np.arange(1.005, 2, 0.1)]
    result = power.window_power(readings(times_s, [2] * 100 + [6] * 10), 0, 2 * SECOND)
    assert result.mean_mw == pytest.approx(4000)
    assert result.peak_mw == 6000


@pytest.mark.parametrize(
    ("times_s", "why"), [([0.2, 0.4, 0.6, 0.8], "fewer than 5"), (np.arange(0.05, 0.6, 0.05), "uncovered")]
)
def test_thin_readings_give_no_power(times_s, why):
    result = power.window_power(readings(times_s, [3] * len(times_s)), 0, SECOND)
    assert np.isnan([result.mean_mw, result.peak_mw]).all()
    assert why in result.missing_because


@given(st.lists(st.floats(0, 20), min_size=5, max_size=50))
def test_the_mean_lies_among_the_readings(watts):
    result = power.window_power(readings(np.arange(len(watts)) + 0.5, watts), 0, len(watts) * SECOND)
    assert result.mean_mw == pytest.approx(1e3 * np.mean(watts))


@pytest.mark.parametrize(
    ("flags", "throttled"),
    [
        ([0, 0, 0], False),
        ([0x50000] * 3, False),
        ([0, 0x50005, 0x50000], True),
        ([0, 0, 0x40000], True),
        ([np.nan] * 3, None),
    ],
    ids=["never", "before the trial", "under-voltage", "between two samples", "no firmware"],
)
def test_throttling(flags, throttled):
    samples = pd.DataFrame({"time_ns": [1, 2, 3], "throttle_flags": flags})
    assert power.was_throttled(samples, start_ns=0, end_ns=4) is throttled


MACHINE_OF_HOST = {"s": "s", "a": "a", "also-a": "a", "b": "b"}


def host_row(name, *, trial, repetition, watts, idle=False):
    """Make a row of the table `hosts`. The host `s` is the server."""
    return {
        "trial": trial,
        "repetition": repetition,
        "idle": idle,
        "host": name,
        "machine": MACHINE_OF_HOST[name],
        "role": "server" if name == "s" else "client",
        "mean_power_mw": watts * 1e3,
        "power_note": "",
        "peak_power_mw": 1.0,
        "peak_temp_c": 1.0,
        "cpu_percent": 1.0,
        "throttled": False,
    }


def test_energy_uses_its_own_blocks_idle_and_counts_a_shared_client_machine_once():
    hosts = pd.DataFrame(
        [
            *(host_row(name, trial=1, repetition=1, watts=2, idle=True) for name in MACHINE_OF_HOST),
            *(host_row(name, trial=2, repetition=1, watts=5) for name in MACHINE_OF_HOST),
            host_row("s", trial=3, repetition=2, watts=3, idle=True),
            host_row("s", trial=4, repetition=2, watts=5),
            host_row("a", trial=4, repetition=2, watts=5),
            host_row("b", trial=4, repetition=2, watts=np.nan),
        ]
    )
    trials = pd.DataFrame({"trial": [2, 4], "duration_s": 10, "completed": 1000})
    result = energy.add_energy(trials, energy.add_idle_power(hosts), HANDSHAKE)
    assert list(result["energy_mj_per_conn"]) == pytest.approx([50, 50])
    assert list(result["energy_above_idle_mj_per_conn"]) == pytest.approx([30, 20])
    assert list(result["client_energy_mj_per_conn"]) == pytest.approx([100, np.nan], nan_ok=True)

    without_baselines = energy.add_energy(trials, energy.add_idle_power(hosts.query("not idle")), HANDSHAKE)
    assert "no idle baseline" in without_baselines["energy_note"][0]
