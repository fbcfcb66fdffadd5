"""The network study's statistics, against answers worked out by hand. All the data here is synthetic."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.intervals import clustered_quantile
from pqlab.analysis.verdicts import judge
from pqlab.studies.network.analysis import effects as network_effects
from pqlab.studies.network.analysis import trials as network_trials
from pqlab.testbed.impairment.conditions import Conditions

CELL = dict.fromkeys(network_trials.CELL, 0) | network_trials.PLAIN
CELL |= {"kem": "X25519", "signature": "ECDSA-P-256", "preset": "none", "mtu": 1500, "concurrency": 1}
PURE = {"kem": "ML-KEM-768", "signature": "ML-DSA-65"}


def trials(*rows):
    return pd.DataFrame([CELL | {"repetition": 1, "source": "measured"} | row for row in rows])


def test_a_quantile_counts_failures_as_the_slowest():
    groups = [[10, 20, 30, math.inf, math.inf]] * 2
    assert clustered_quantile(groups, 0.5).value == 30
    assert clustered_quantile(groups, 0.95).value == math.inf
    assert math.isnan(clustered_quantile(groups[:1], 0.5).low)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_a_quantiles_interval_covers_the_truth_on_clustered_data(level):
    random, shift, spread = np.random.default_rng(1), 0.3, 1
    truth = {0.5: 0, 0.95: 1.6449 * math.hypot(shift, spread)}[level]
    estimates = [
        clustered_quantile(random.normal(0, spread, (5, 80)) + random.normal(0, shift, (5, 1)), level)
        for _ in range(400)
    ]
    assert 0.92 <= np.mean([it.low <= truth <= it.high for it in estimates]) <= 0.995


@given(
    st.lists(st.lists(st.one_of(st.floats(0, 1e4), st.just(math.inf)), min_size=1), min_size=2),
    st.sampled_from([0.5, 0.95]),
)
def test_a_quantile_lies_within_its_interval(groups, level):
    estimate = clustered_quantile(groups, level)
    assert estimate.low <= estimate.value <= estimate.high


@given(st.floats(0.1, 50), st.one_of(st.just(0), st.floats(1, 100)))
def test_gilberts_chain_loses_the_share_asked_for(loss_percent, burst_packets):
    begins, ends = Conditions(loss_percent=loss_percent, burst_packets=burst_packets).transitions()
    assert 100 * begins / (begins + ends) == pytest.approx(loss_percent)


def test_slow_start_doubles_the_window():
    assert [network_effects.windows_for(it) for it in (1, 10, 11, 30, 31, 70, 71)] == [1, 1, 2, 2, 3, 3, 4]


def test_the_fit_of_two_sizes_is_their_odds_ratio_with_woolfs_interval():
    small, large = {"handshake_bytes": 1000, "on_time": 45}, PURE | {"handshake_bytes": 4000, "on_time": 30}
    rows = trials(*[it | {"loss_percent": 5, "attempted": 50} for it in (small, large)] * 2)
    (fit,) = network_effects.size_fit(rows).to_dict("records")
    # 90:10 against 60:40, two doublings apart. Identical trials must not narrow the binomial interval.
    log_ratio, error = math.log((60 / 40) / (90 / 10)) / 2, math.sqrt(1 / 90 + 1 / 10 + 1 / 60 + 1 / 40) / 2
    assert fit["odds_ratio"] == pytest.approx(math.exp(log_ratio))
    assert fit["odds_ratio_ci_high"] == pytest.approx(math.exp(log_ratio + 4.3027 * error), rel=1e-3)
    assert network_effects.fitted_percent(fit, 4000) == pytest.approx(60)

    scattered = network_effects.size_fit(rows.assign(on_time=[50, 15, 40, 45])).iloc[0]
    assert scattered["dispersion"] == pytest.approx((2 * 25 / 4.5 + 2 * 225 / 12) / 2)
    assert scattered["odds_ratio_ci_high"] > 1 > fit["odds_ratio"]


def test_outcomes_that_do_not_overlap_in_size_get_no_fit():
    small, large = {"handshake_bytes": 1000, "on_time": 50}, PURE | {"handshake_bytes": 4000, "on_time": 30}
    rows = trials(*[it | {"loss_percent": 5, "attempted": 50} for it in (small, large)] * 2)
    assert network_effects.size_fit(rows)["odds_ratio"].isna().all()


def test_the_share_is_taken_within_blocks_and_of_the_suites_own_latency():
    rows = [{"repetition": block, "latency_ms": ms} for block, ms in ((1, 30), (2, 60))]
    rows += [PURE | {"repetition": block, "latency_ms": ms} for block, ms in ((2, 80), (1, 40))]
    (share,) = network_effects.post_quantum_share(trials(*rows)).itertuples()
    assert (share.added_ms, share.share_percent, share.share_percent_ci_low) == pytest.approx((15, 25, 25))


def test_the_verdicts_on_abbasis_own_tables():
    verdicts = pqlab.claims().set_index("id")
    for name, value in [
        ("post-quantum-handshakes-are-slower", (2.2 * 2.4 * 2.8) ** (1 / 3) / 1.8),
        ("hybrids-add-little", (2.5 / 2.2 * 2.7 / 2.4 * 3.2 / 2.8) ** (1 / 3)),
        ("lattice-kems-add-few-packets", 1),
        ("bike-needs-many-packets", 20 / math.sqrt(12 * 13)),
    ]:
        assert list(verdicts.loc[name, ["published_verdict", "published_value"]]) == [
            "supported",
            pytest.approx(value),
        ]
    assert set(verdicts.query("paper == 'kudaloor2026'")["published_verdict"]) == {"not measured"}


@pytest.mark.parametrize(("on_time", "verdict"), [(60, "supported"), (89, "contradicted")])
def test_the_claim_about_reliability_can_go_either_way(on_time, verdict):
    rows = [
        suite | {"repetition": block, "loss_percent": 5, "on_time_percent": percent + block * drift}
        for block in (1, 2, 3)
        for suite, percent, drift in (
            ({"handshake_bytes": 900}, 90, 0),
            (PURE | {"handshake_bytes": 9e3}, on_time, 0.1),
        )
    ]
    (claim,) = (it for it in claims_for("network") if it.id == "size-hurts-reliability")
    assert judge(claim, trials(*rows)).verdict == verdict


@pytest.mark.parametrize("percent", [0, 100])
def test_a_deadline_that_all_meet_or_all_miss_decides_no_claim(percent):
    rows = [
        suite | {"repetition": block, "loss_percent": 5, "on_time_percent": percent}
        for block in (1, 2)
        for suite in ({"handshake_bytes": 900}, PURE | {"handshake_bytes": 9e3})
    ]
    (claim,) = (it for it in claims_for("network") if it.id == "size-hurts-reliability")
    assert judge(claim, trials(*rows)).verdict == "not measured"


def test_size_is_not_fitted_where_it_only_follows_the_loss():
    small, large = (
        {"handshake_bytes": 1000, "loss_percent": 3},
        PURE | {"handshake_bytes": 4000, "loss_percent": 10},
    )
    rows = trials(*[it | {"on_time": 30, "attempted": 50} for it in (small, large)] * 2)
    assert network_effects.size_fit(rows)["odds_ratio"].isna().all()


def test_a_lost_syn_is_no_part_of_the_round_trip_even_if_every_attempt_lost_one():
    def achieved(*connects_ms):
        attempts = pd.DataFrame(1.0, index=range(len(connects_ms)), columns=network_trials.ATTEMPT_COLUMNS)
        attempts = attempts.assign(outcome="ok", confirmed=True, connect_ms=connects_ms)
        return network_trials.trial_metrics({"delay_ms": 100}, attempts, None, None, 250)["achieved_rtt_ms"]

    assert achieved(202, 1211, 1228) == 202
    assert math.isnan(achieved(1211, 1228))


def test_the_deadline_follows_the_delay_and_stops_at_the_timeout():
    cells = [{"delay_ms": delay_ms, "timeout_s": 3} for delay_ms in (0, 100, 300)]
    assert [network_trials.deadline_for(cell, None) for cell in cells] == [250, 1600, 3000]
    assert network_trials.deadline_for(cells[1], 500) == 500
