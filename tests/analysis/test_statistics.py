"""Statistics against known answers, and intervals against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from pqlab.analysis import estimates, intervals, precision, spread
from pqlab.analysis.estimates import Sample

SIMULATIONS = 2000


def coverage(estimates, truth):
    """The share of the intervals that hold the truth."""
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def correlated_trials(random, trials, attempts=200):
    """Latencies with mean 10: each trial has a level of its own, and each attempt follows the last."""
    noise = signal.lfilter([1], [1, -0.9], random.normal(0, 0.5, (trials, attempts)), axis=1)
    return 10 + random.normal(0, 0.4, (trials, 1)) + noise


@pytest.mark.fast
def test_the_t_interval_of_a_textbook_sample():
    # The mean is 12 and s is 2; t(0.975, 2) is 4.3027.
    assert intervals.t_interval([10, 12, np.nan, 14]) == pytest.approx((12, 7.0317, 16.9683), abs=1e-4)
    assert intervals.t_interval([5]) == pytest.approx((5, np.nan, np.nan), nan_ok=True)
    assert np.isnan(intervals.t_interval([])).all()


@pytest.mark.parametrize("trials", [3, 5])
def test_intervals_over_trials_cover_95_percent_where_those_over_attempts_fail(trials):
    random = np.random.default_rng(trials)
    runs = [correlated_trials(random, trials) for _ in range(SIMULATIONS)]
    over_trials = [intervals.t_interval(run.mean(axis=1)) for run in runs]
    over_attempts = [intervals.t_interval(run.ravel()) for run in runs]
    assert coverage(over_trials, 10) == pytest.approx(0.95, abs=0.015)
    assert coverage(over_attempts, 10) < 0.4


@pytest.mark.slow
def test_the_bootstrap_is_used_only_with_enough_trials_and_then_covers():
    random = np.random.default_rng(1)
    few = random.normal(size=intervals.FEWEST_FOR_BOOTSTRAP - 1)
    assert intervals.bootstrap_interval(few) == intervals.t_interval(few)

    runs = [correlated_trials(random, 30, attempts=20).mean(axis=1) for _ in range(400)]
    estimates = [intervals.bootstrap_interval(run) for run in runs]
    assert estimates[0] == intervals.bootstrap_interval(runs[0]), "it is seeded"
    assert estimates[0] != intervals.t_interval(runs[0])
    assert coverage(estimates, 10) == pytest.approx(0.95, abs=0.035)


@pytest.mark.slow
def test_completion_rates_cover_when_failures_cluster_by_trial():
    random = np.random.default_rng(2)
    totals = np.full(5, 500)
    runs = random.binomial(500, random.beta(18, 2, (SIMULATIONS, 5)))
    assert coverage((intervals.clustered_proportion(run, totals) for run in runs), 0.9) > 0.93
    pooled = (stats.binomtest(int(run.sum()), 2500).proportion_ci() for run in runs[:200])
    assert coverage(pooled, 0.9) < 0.5


@pytest.mark.fast
def test_a_perfect_completion_rate_still_has_an_interval():
    rate = intervals.clustered_proportion([50] * 5, [50] * 5)
    effective = 250 * (stats.t.ppf(0.975, 249) / stats.t.ppf(0.975, 4)) ** 2
    assert rate == pytest.approx((1, 0.025 ** (1 / effective), 1))


def test_ratios_cover_and_pairing_removes_the_drift_between_blocks():
    random = np.random.default_rng(3)
    drift = random.lognormal(0, 0.5, (SIMULATIONS, 5))
    slow = 3 * random.lognormal(0, 0.05, (SIMULATIONS, 5))
    fast = 2 * random.lognormal(0, 0.05, (SIMULATIONS, 5))
    log_ratios = map(Sample.of_log_ratios, slow * drift, fast * drift)
    paired = [estimates.signed_mean(sample).map(np.exp) for sample in log_ratios]
    assert coverage(paired, 1.5) == pytest.approx(0.95, abs=0.015)
    assert np.median([ratio.high / ratio.low for ratio in paired]) < 1.25
    unpaired = (intervals.unpaired_ratio(a, b, exact=(False, False)) for a, b in zip(slow, fast, strict=True))
    assert coverage(unpaired, 1.5) == pytest.approx(0.95, abs=0.02)


@pytest.mark.fast
def test_a_difference_has_welchs_interval():
    first = [5.1, 6.3, 4.4, 7.0]
    second = [0.6, 0.7, 0.5]
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert tuple(estimates.unpaired_difference(Sample.of(first), Sample.of(second))) == pytest.approx(
        (5.1, expected.low, expected.high)
    )
    assert np.isnan(estimates.unpaired_difference(Sample.of([5.1]), Sample.of(second)).low)


@pytest.mark.fast
def test_the_spread_of_one_to_a_hundred():
    described = spread.describe_latencies(np.arange(1, 101))
    assert list(described.values()) == pytest.approx(
        [50.5, 50.5, 95.05, 99.01, 49.5, 100 * 29.0115 / 50.5], rel=1e-5
    )


@pytest.mark.fast
def test_outliers_by_modified_z_score():
    # The median is 10 and the MAD 1, so the limit lies at 10 ± 3.5 ÷ 0.6745 = 10 ± 5.19.
    values = [9, 9, 10, 10, 10, 11, 11, 15.1, 15.3, 4.7, 10, np.nan]
    assert list(np.flatnonzero(spread.flag_outliers(values))) == [8, 9]
    assert list(np.flatnonzero(spread.flag_outliers([1] * 20 + [50]))) == [20]
    assert not spread.flag_outliers([1, 1, 1]).any()


@given(st.lists(st.integers(1, 1000), min_size=2, max_size=12), st.integers(1, 50))
def test_an_interval_holds_its_mean_and_scales_with_its_unit(values, factor):
    estimate = intervals.t_interval(values)
    assert estimate.low <= estimate.value <= estimate.high
    assert intervals.t_interval(np.multiply(values, factor)) == pytest.approx(
        np.multiply(estimate, factor), abs=1e-6
    )


@pytest.mark.fast
def test_noise_and_too_few_repetitions_are_warned_of_with_a_remedy():
    cells = pd.DataFrame({"trials": [2, 3, 3], "latency_ms": 10.0, "latency_ms_ci_high": [30, 11, 15]})
    few, noisy = precision.precision_warnings(cells, precision.RunSize(3))
    assert "1 of 3 cells have fewer than 3 trials" in few
    # A spread of 16.3% reaches 22.5% above the mean with five trials, and 18.7% with six.
    assert "1 of 3 cells are noisy" in noisy
    assert "repetitions=6" in noisy
    assert precision.precision_warnings(cells[1:2], precision.RunSize(3)) == []
