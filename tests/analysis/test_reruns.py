"""Prediction intervals for a rerun, against known answers and by seeded simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from support.blocks import simulated_pairs

from pqlab.analysis import reruns
from pqlab.analysis.estimates import Sample

pytestmark = pytest.mark.fast

SIMULATIONS = 2000
# 94%, less two standard errors of a rate from so few simulations.
LEAST_COVERAGE = 0.94 - 2 * (0.05 * 0.95 / SIMULATIONS) ** 0.5


def test_the_prediction_of_one_more_value_is_that_of_least_squares():
    values = np.array([-1.0, 0.5, 2, 3.5, 1])
    fit = sm.OLS(values, np.ones(5)).fit()
    expected = fit.get_prediction([1]).conf_int(obs=True)[0]

    prediction = reruns.predict_mean(Sample.of(values), Sample.of([5.0]), "added_ms")

    assert [prediction.low, prediction.high] == pytest.approx(expected)
    assert prediction.agrees
    assert not reruns.predict_mean(Sample.of(values), Sample.of([7.0]), "added_ms").agrees


def test_a_positive_quantity_is_predicted_above_zero_however_noisy():
    assert reruns.predict_mean(Sample.of([1, 2, 90]), Sample.of([1, 2, 3]), "latency_ms").low > 0


def test_a_constant_agrees_only_with_itself_and_one_trial_predicts_nothing():
    constant = Sample.of([0.7, 0.7, 0.7])
    assert reruns.predict_mean(constant, Sample.of([0.7] * 7), "size_kb").agrees
    assert not reruns.predict_mean(constant, Sample.of([0.71] * 7), "size_kb").agrees
    assert reruns.predict_mean(Sample.of([0.7]), constant, "size_kb").agrees is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("later_replicates", "later_blocks", "stall_share"), [(5, 9, 0.1), (1, 9, 0), (5, 3, 0)]
)
def test_five_replicates_predict_a_rerun(later_replicates, later_blocks, stall_share):
    rng = np.random.default_rng(1)
    ratios_agree = []
    means_agree = []
    for _ in range(SIMULATIONS):
        earlier = simulated_pairs(rng, 1.5, replicates=5, blocks=9, stall_share=stall_share)
        later = simulated_pairs(rng, 1.5, replicates=5, blocks=later_blocks, stall_share=stall_share)
        kept = later.replicates <= later_replicates
        later_logs = Sample(later.log_ratios().values[kept], later.replicates[kept])
        ratios_agree.append(reruns.predict_typical_ratio(earlier.log_ratios(), later_logs).agrees)
        later_values = Sample(later.a[kept], later.replicates[kept])
        means_agree.append(
            reruns.predict_mean(Sample(earlier.a, earlier.replicates), later_values, "latency_ms").agrees
        )
    assert np.mean(ratios_agree) >= LEAST_COVERAGE
    assert np.mean(means_agree) >= LEAST_COVERAGE


def test_a_rerun_whose_ratio_changed_by_a_third_does_not_agree():
    rng = np.random.default_rng(2)
    agreed = 0
    for _ in range(100):
        earlier = simulated_pairs(rng, 1.5, replicates=5, blocks=9)
        later = simulated_pairs(rng, 2, replicates=5, blocks=9)
        agreed += reruns.predict_typical_ratio(earlier.log_ratios(), later.log_ratios()).agrees
    assert agreed <= 5


def test_chance_allows_nine_of_a_hundred_rows_to_disagree_but_not_ten():
    assert reruns.is_within_chance(9, 100)
    assert not reruns.is_within_chance(10, 100)
