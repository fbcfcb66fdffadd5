"""The network study's statistics, against answers worked out by hand. All the data here is synthetic."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.analysis.intervals import clustered_quantile
from pqlab.studies.network.analysis.effects import post_quantum_share
from pqlab.studies.network.analysis.reliability import fitted_percent, size_fit
from pqlab.studies.network.analysis.slow_start import windows_for
from pqlab.studies.network.analysis.trials import ATTEMPT_COLUMNS, deadline_for, trial_metrics

PURE = {"kem": "ML-KEM-768", "signature": "ML-DSA-65"}
SMALL = {"handshake_bytes": 1000, "loss_percent": 5, "attempted": 50}
LARGE = SMALL | PURE | {"handshake_bytes": 4000}


@pytest.mark.fast
def test_a_quantile_counts_failures_as_the_slowest():
    groups = [[10, 20, 30, math.inf, math.inf]] * 2
    assert clustered_quantile(groups, 0.5).value == 30
    assert clustered_quantile(groups, 0.95).value == math.inf
    assert math.isnan(clustered_quantile(groups[:1], 0.5).low)


@pytest.mark.parametrize(("level", "standard_score"), [(0.5, 0), (0.95, 1.6449)])
def test_a_quantiles_interval_covers_the_truth_on_clustered_data(level, standard_score):
    random = np.random.default_rng(1)
    within_trials = 1
    between_trials = 0.3
    truth = standard_score * math.hypot(within_trials, between_trials)
    covered = []
    for _ in range(400):
        trials = random.normal(0, within_trials, (5, 80)) + random.normal(0, between_trials, (5, 1))
        estimate = clustered_quantile(trials, level)
        covered.append(estimate.low <= truth <= estimate.high)
    assert 0.92 <= np.mean(covered) <= 0.995


@given(
    st.lists(st.lists(st.one_of(st.floats(0, 1e4), st.just(math.inf)), min_size=1), min_size=2),
    st.sampled_from([0.5, 0.95]),
)
def test_a_quantile_lies_within_its_interval(groups, level):
    estimate = clustered_quantile(groups, level)
    assert estimate.low <= estimate.value <= estimate.high


@pytest.mark.fast
def test_slow_start_doubles_the_window():
    assert [windows_for(segments) for segments in (1, 10, 11, 30, 31, 70, 71)] == [1, 1, 2, 2, 3, 3, 4]


def test_the_fit_of_two_sizes_is_their_odds_ratio_with_woolfs_interval(make_trials):
    trials = make_trials([SMALL | {"on_time": 45}, LARGE | {"on_time": 30}] * 2)
    (fit,) = size_fit(trials).to_dict("records")
    # 90:10 against 60:40, two doublings apart. Identical trials must not narrow the binomial interval.
    log_ratio = math.log((60 / 40) / (90 / 10)) / 2
    error = math.sqrt(1 / 90 + 1 / 10 + 1 / 60 + 1 / 40) / 2
    assert fit["odds_ratio"] == pytest.approx(math.exp(log_ratio))
    assert fit["odds_ratio_ci_high"] == pytest.approx(math.exp(log_ratio + 4.3027 * error), rel=1e-3)
    assert fitted_percent(fit, 4000) == pytest.approx(60)

    scattered = size_fit(trials.assign(on_time=[50, 15, 40, 45])).iloc[0]
    assert scattered["dispersion"] == pytest.approx((2 * 25 / 4.5 + 2 * 225 / 12) / 2)
    assert scattered["odds_ratio_ci_high"] > 1 > fit["odds_ratio"]


@pytest.mark.fast
def test_outcomes_that_do_not_overlap_in_size_get_no_fit(make_trials):
    trials = make_trials([SMALL | {"on_time": 50}, LARGE | {"on_time": 30}] * 2)
    assert size_fit(trials)["odds_ratio"].isna().all()


@pytest.mark.fast
def test_size_is_not_fitted_where_it_only_follows_the_loss(make_trials):
    trials = make_trials([SMALL | {"loss_percent": 3}, LARGE | {"loss_percent": 10}] * 2)
    assert size_fit(trials.assign(on_time=30))["odds_ratio"].isna().all()


@pytest.mark.fast
def test_the_share_is_taken_within_blocks_and_of_the_suites_own_latency(make_trials):
    trials = make_trials(
        [
            {"repetition": 1, "latency_ms": 30},
            {"repetition": 2, "latency_ms": 60},
            {"repetition": 2, "latency_ms": 80, **PURE},
            {"repetition": 1, "latency_ms": 40, **PURE},
        ]
    )
    (share,) = post_quantum_share(trials).itertuples()
    assert (share.added_ms, share.share_percent, share.share_percent_ci_low) == pytest.approx((15, 25, 25))


@pytest.mark.fast
def test_a_lost_syn_is_no_part_of_the_round_trip_even_if_every_attempt_lost_one():
    def achieved_rtt_ms(*connects_ms):
        attempts = pd.DataFrame(1.0, index=range(len(connects_ms)), columns=ATTEMPT_COLUMNS)
        attempts = attempts.assign(outcome="ok", confirmed=True, connect_ms=connects_ms)
        cell = {"delay_ms": 100, "transport": "tcp", "response_bytes": 0}
        return trial_metrics(cell, attempts, None, None, 250)["achieved_rtt_ms"]

    assert achieved_rtt_ms(202, 1211, 1228) == 202
    assert math.isnan(achieved_rtt_ms(1211, 1228))


@pytest.mark.fast
def test_the_deadline_follows_the_delay_and_stops_at_the_timeout():
    cells = [{"delay_ms": delay_ms, "timeout_s": 3} for delay_ms in (0, 100, 300)]
    assert [deadline_for(cell, None) for cell in cells] == [250, 1600, 3000]
    assert deadline_for(cells[1], 500) == 500
