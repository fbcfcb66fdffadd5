import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.power_curves import energy_pass, meter_trace, with_clock_error

from pqlab.analysis.alignment import find_alignment

pytestmark = pytest.mark.fast


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), error_s=st.floats(-4e8, 4e8), rate_hz=st.sampled_from([5, 10, 200]))
def test_any_error_of_the_clock_is_found_to_within_two_readings(seed, error_s, rate_hz):
    rng = np.random.default_rng(seed)
    windows = energy_pass(rng, cells=16)
    trace = with_clock_error(meter_trace(rng, windows, rate_hz), error_s)
    (fit,) = find_alignment(trace, windows).fits
    assert fit.earliest_s <= -error_s <= fit.latest_s
    assert fit.shift_s == pytest.approx(-error_s, abs=max(2 / rate_hz, 0.1))


@pytest.mark.parametrize("error_s", [-0.4, 0.4, 12.3, 3600])
def test_a_clock_that_is_off_disagrees(error_s):
    """12.3 s is the time from one idle window to the next."""
    rng = np.random.default_rng(1)
    windows = energy_pass(rng, cells=16)
    assert find_alignment(with_clock_error(meter_trace(rng, windows), error_s), windows).disagrees


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("meter", [{"noise_w": 0}, {"noise_w": 1}, {"rate_hz": 1}, {"busy_w": (0, 0.3)}])
def test_a_right_clock_agrees(seed, meter):
    rng = np.random.default_rng(seed)
    windows = energy_pass(rng)
    assert find_alignment(meter_trace(rng, windows, **meter), windows).agreeing_fit


def test_heavier_work_before_the_run_is_not_taken_for_it():
    rng = np.random.default_rng(2)
    windows = energy_pass(rng, cells=16)
    trace = meter_trace(rng, windows, margin_s=200)
    trace.loc[:600, "power_mw"] += 20_000 * (np.arange(601) // 37 % 2)
    (fit,) = find_alignment(trace, windows).fits
    assert fit.shift_s == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_a_log_of_the_middle_of_a_repeating_pattern_fits_in_several_places(seed):
    rng = np.random.default_rng(seed)
    windows = energy_pass(rng)
    alignment = find_alignment(meter_trace(rng, windows).iloc[700:1050], windows)
    assert len(alignment.fits) > 1
    assert alignment.agreeing_fit


@pytest.mark.parametrize(("noise_w", "drift_mw"), [(0, 0), (0.1, 0), (0.1, 50)])
def test_a_log_without_the_pattern_fits_nowhere(noise_w, drift_mw):
    rng = np.random.default_rng(3)
    windows = energy_pass(rng)
    trace = meter_trace(rng, windows, noise_w=noise_w, busy_w=(0, 0))
    trace["power_mw"] += np.cumsum(rng.normal(0, drift_mw, len(trace)))
    alignment = find_alignment(trace, windows)
    assert not alignment.fits
    assert "does not clearly fall" in alignment.unknown_because


def test_a_single_rise_in_power_is_no_pattern():
    rng = np.random.default_rng(4)
    windows = energy_pass(rng)
    trace = meter_trace(rng, windows, margin_s=0).iloc[:40]
    assert "two idle windows" in find_alignment(trace, windows).unknown_because


def test_a_short_log_that_spans_no_idle_window_is_not_moved_to_where_it_would():
    rng = np.random.default_rng(6)
    windows = energy_pass(rng, cells=16).assign(idle=lambda rows: rows.index.isin([1, 2]))
    trace = meter_trace(rng, windows, noise_w=0, busy_w=(2, 2), margin_s=0).iloc[300:400].copy()
    trace["power_mw"] = np.where(trace.index.isin(range(325, 375)), 4000, 5000)  # Two lighter trials.
    assert not find_alignment(trace, windows).fits


def test_a_run_without_idle_windows_has_no_pattern():
    rng = np.random.default_rng(5)
    windows = energy_pass(rng)
    alignment = find_alignment(meter_trace(rng, windows), windows[~windows["idle"]])
    assert "both busy and idle" in alignment.unknown_because
