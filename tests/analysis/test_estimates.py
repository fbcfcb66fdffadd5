"""Intervals within and across replicates: known answers, and coverage by seeded simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pqlab.analysis import estimates
from pqlab.analysis.estimates import Sample
from pqlab.analysis.summary import summarise_cell

pytestmark = pytest.mark.fast

SIMULATIONS = 4000
TRUE_RATIO = 1.5
NOISE = 0.03
STALLED_SHARE = 0.1


def simulate(replicates, blocks, *, stalls=False, drift=False, shift=0.0, seed=1):
    """Latencies of a suite and of its baseline, as arrays of simulation × trial, and each trial's replicate."""
    random = np.random.default_rng(seed)
    shape = (SIMULATIONS, replicates, blocks)
    machine = np.zeros(shape)
    if drift:  # The machine's speed wanders from block to block, for both alike.
        machine = random.normal(0, 0.05, shape).cumsum(axis=2)
    sides = []
    for level in (TRUE_RATIO, 1):
        of_replicate = random.normal(0, shift, (SIMULATIONS, replicates, 1))
        latencies = level * np.exp(machine + of_replicate + random.normal(0, NOISE, shape))
        if stalls:
            is_stalled = random.random(shape) < STALLED_SHARE
            latencies *= np.where(is_stalled, random.uniform(1.5, 4, shape), 1)
        sides.append(latencies.reshape(SIMULATIONS, -1))
    return *sides, np.repeat(np.arange(replicates), blocks)


def typical_ratios(*arguments, **options):
    suite, baseline, replicates = simulate(*arguments, **options)
    samples = (Sample.of_log_ratios(*pair, replicates) for pair in zip(suite, baseline, strict=True))
    return [estimates.typical_effect(sample).as_ratio().estimate for sample in samples]


def coverage(intervals, truth):
    return np.mean([interval.low <= truth <= interval.high for interval in intervals])


@pytest.mark.parametrize(
    ("replicates", "blocks", "shift"),
    [(1, 3, 0), (1, 9, 0), (2, 9, 0.03), (5, 9, 0.03), (5, 1, 0.03)],
    ids=["an old run", "quick", "two replicates", "full", "full with long trials"],
)
def test_the_typical_ratio_keeps_its_coverage_under_stalls_drift_and_shifts(replicates, blocks, shift):
    ratios = typical_ratios(replicates, blocks, stalls=True, drift=True, shift=shift)
    assert coverage(ratios, TRUE_RATIO) >= 0.94


def test_many_blocks_of_one_replicate_do_not_cover_a_shift_between_replicates():
    assert coverage(typical_ratios(1, 45, shift=0.03), TRUE_RATIO) < 0.5


@pytest.mark.parametrize(("replicates", "blocks", "shift"), [(1, 3, 0), (1, 9, 0), (5, 9, 0.03)])
def test_a_positive_mean_keeps_its_coverage(replicates, blocks, shift):
    _, latencies, labels = simulate(replicates, blocks, shift=shift)
    means = [estimates.positive_mean(Sample.of(trials, labels)) for trials in latencies]
    assert coverage(means, math.exp((NOISE**2 + shift**2) / 2)) >= 0.94


def test_a_mean_across_replicates_keeps_its_coverage_under_stalls_drift_and_shifts():
    _, latencies, labels = simulate(5, 9, stalls=True, drift=True, shift=0.03)
    means = [estimates.positive_mean(Sample.of(trials, labels)) for trials in latencies]
    assert coverage(means, latencies.mean()) >= 0.94


def test_one_stall_moves_the_geometric_mean_but_not_the_typical_ratio():
    ratios = [1.48, 1.49, 1.495, 1.5, 1.5, 1.505, 1.51, 1.52, 30]
    sample = Sample.of(np.log(ratios))
    assert estimates.typical_effect(sample).as_ratio().estimate == pytest.approx((1.5, 1.49, 1.52))
    assert estimates.mean_effect(sample).as_ratio().estimate.value > 2


@pytest.mark.parametrize("blocks", [6, 9, 20])
def test_the_test_of_a_typical_effect_errs_at_most_as_often_as_it_says(blocks):
    suite, baseline, _ = simulate(1, blocks, stalls=True)
    log_ratios = np.log(suite / TRUE_RATIO / baseline)
    p_values = np.array([estimates.typical_effect(Sample.of(row)).p_value for row in log_ratios])
    assert np.mean(p_values < 0.05) <= 0.06
    assert np.mean(p_values < 0.005) <= 0.01


def test_equal_replicates_give_the_t_interval_and_test_of_their_means():
    values = np.random.default_rng(1).normal(0.5, 1, (4, 3))
    effect = estimates.mean_effect(Sample.of(values.ravel(), np.repeat([1, 2, 3, 4], 3)))
    expected = stats.ttest_1samp(values.mean(axis=1), 0)
    assert effect.estimate == pytest.approx((values.mean(), *expected.confidence_interval()))
    assert effect.p_value == pytest.approx(expected.pvalue)


def test_a_mean_counts_each_trial_once_however_large_its_replicate():
    trials = pd.DataFrame({"replicate": [1, 1, 1, 2], "latency_ms": [1, 1, 1, 5]})
    assert estimates.mean_of(trials, "latency_ms").value == 2


def test_the_interval_of_a_positive_mean_is_known():
    # The standard error is 1/√3, and t is 4.3027 for two degrees of freedom.
    factor = math.exp(4.302653 / math.sqrt(3) / 2)
    mean = estimates.mean_of(pd.DataFrame({"latency_ms": [1, 2, 3]}), "latency_ms")
    assert mean == pytest.approx((2, 2 / factor, 2 * factor))


@given(st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=12), st.integers(1, 4))
def test_no_interval_of_a_positive_quantity_reaches_zero(values, replicates):
    trials = pd.DataFrame({"latency_ms": values, "replicate": np.arange(len(values)) % replicates})
    mean = estimates.mean_of(trials, "latency_ms")
    assert 0 < mean.low <= mean.value <= mean.high


def test_a_difference_may_reach_below_zero():
    trials = pd.DataFrame({"energy_above_idle_mj_per_conn": [0.1, 0.2, 3]})
    assert estimates.mean_of(trials, "energy_above_idle_mj_per_conn").low < 0


def test_a_summary_counts_disturbed_trials_among_those_that_it_counts_as_trials():
    trials = pd.DataFrame(
        {"purpose": ["timing", "timing", "energy", "energy"], "disturbed": [False, True, True, True]}
    )
    row = summarise_cell(trials.assign(attempted=1, completed=1), [], estimates.mean_of)
    assert (row["trials"], row["disturbed_trials"]) == (2, 1)
