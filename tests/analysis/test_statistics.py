"""Statistics against known answers, and intervals against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import pqlab
from pqlab.analysis import intervals, spread, summary
from pqlab.studies.handshakes.analysis import contrasts, fits, published_findings, saturation

SIMULATIONS = 2000


def covers(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def correlated_trials(random, trials, attempts=200):
    """Latencies with mean 10: each trial has a level of its own, and each attempt follows the last."""
    noise = signal.lfilter([1], [1, -0.9], random.normal(0, 0.5, (trials, attempts)), axis=1)
    return 10 + random.normal(0, 0.4, (trials, 1)) + noise


def test_the_t_interval_of_a_textbook_sample():
    # The mean is 12 and s is 2; t(0.975, 2) is 4.3027.
    assert intervals.t_interval([10, 12, np.nan, 14]) == pytest.approx((12, 7.0317, 16.9683), abs=1e-4)
    assert intervals.t_interval([5]) == pytest.approx((5, np.nan, np.nan), nan_ok=True)
    assert np.isnan(intervals.t_interval([])).all()


@pytest.mark.parametrize("trials", [3, 5])
def test_intervals_over_trials_cover_95_percent_where_those_over_attempts_fail(trials):
    random = np.random.default_rng(trials)
    runs = [correlated_trials(random, trials) for _ in range(SIMULATIONS)]
    assert covers((intervals.t_interval(run.mean(axis=1)) for run in runs), 10) == pytest.approx(
        0.95, abs=0.015
    )
    assert covers((intervals.t_interval(run.ravel()) for run in runs), 10) < 0.4


def test_the_bootstrap_is_used_only_with_enough_trials_and_then_covers():
    random = np.random.default_rng(1)
    few = random.normal(size=intervals.FEWEST_FOR_BOOTSTRAP - 1)
    assert intervals.bootstrap_interval(few) == intervals.t_interval(few)
    runs = [correlated_trials(random, 30, attempts=20).mean(axis=1) for _ in range(400)]
    assert (
        intervals.bootstrap_interval(runs[0])
        == intervals.bootstrap_interval(runs[0])
        != intervals.t_interval(runs[0])
    )
    assert covers(map(intervals.bootstrap_interval, runs), 10) == pytest.approx(0.95, abs=0.035)


def test_completion_rates_cover_when_failures_cluster_by_trial():
    random, totals = np.random.default_rng(2), np.full(5, 500)
    runs = random.binomial(500, random.beta(18, 2, (SIMULATIONS, 5)))
    assert covers((intervals.clustered_proportion(run, totals) for run in runs), 0.9) > 0.93
    pooled = (stats.binomtest(int(run.sum()), 2500).proportion_ci() for run in runs[:200])
    assert covers(pooled, 0.9) < 0.5


def test_a_perfect_completion_rate_still_has_an_interval():
    rate = intervals.clustered_proportion([50] * 5, [50] * 5)
    effective = 250 * (stats.t.ppf(0.975, 249) / stats.t.ppf(0.975, 4)) ** 2
    assert rate == pytest.approx((1, 0.025 ** (1 / effective), 1))


def test_ratios_cover_and_pairing_removes_the_drift_between_blocks():
    random = np.random.default_rng(3)
    drift = random.lognormal(0, 0.5, (SIMULATIONS, 5))
    slow, fast = (level * random.lognormal(0, 0.05, (SIMULATIONS, 5)) for level in (3, 2))
    paired = [intervals.paired_ratio(a, b)[0] for a, b in zip(slow * drift, fast * drift, strict=True)]
    assert covers(paired, 1.5) == pytest.approx(0.95, abs=0.015)
    assert np.median([it.high / it.low for it in paired]) < 1.25
    unpaired = (intervals.unpaired_ratio(a, b, exact=(False, False)) for a, b in zip(slow, fast, strict=True))
    assert covers(unpaired, 1.5) == pytest.approx(0.95, abs=0.02)


def test_the_jackknife_of_a_mean_is_its_t_interval():
    values = np.array([3.0, 1, 4, 1, 5])
    partial = [[np.delete(values, index).mean()] for index in range(5)]
    assert intervals.jackknife_of_largest([values.mean()], partial) == pytest.approx(
        intervals.t_interval(values)
    )


def test_the_spread_of_one_to_a_hundred():
    described = spread.describe_latencies(np.arange(1, 101))
    assert list(described.values()) == pytest.approx(
        [50.5, 50.5, 95.05, 99.01, 49.5, 100 * 29.0115 / 50.5], rel=1e-5
    )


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


def test_ratios_to_the_baseline_are_paired_by_block_with_holms_correction():
    latencies = {
        "P-256": [1, 2, 4],
        "X25519": [1.1, 1.9, 4.2],
        "ML-KEM-512": [2, 4.2, 7.8],
        "HQC-128": [10, 22, 39],
    }
    rows = [
        {"kem": kem, "signature": "ECDSA-P-256", "concurrency": 1, "repetition": block, "latency_ms": value}
        for kem, values in latencies.items()
        for block, value in enumerate(values)
    ]
    trials = pd.DataFrame(rows).assign(source="measured").sample(frac=1, random_state=1)
    ratios = contrasts.ratios_to_baseline(trials, ("P-256", "ECDSA-P-256")).set_index("kem")
    p = {
        kem: stats.ttest_rel(np.log(latencies[kem]), np.log(latencies["P-256"])).pvalue
        for kem in ratios.index
    }
    assert ratios.loc["ML-KEM-512", "ratio"] == pytest.approx((2 * 2.1 * 1.95) ** (1 / 3))
    assert ratios["p_value"].to_dict() == pytest.approx(p)
    holm = {"HQC-128": 3 * p["HQC-128"], "ML-KEM-512": 2 * p["ML-KEM-512"], "X25519": p["X25519"]}
    assert ratios["p_holm"].to_dict() == pytest.approx(holm)


def test_the_fit_of_anscombes_first_set():
    x, y = (
        [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5],
        [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68],
    )
    fit = fits.correlation(pd.DataFrame({"concurrency": 1, "latency_ms": x, "energy": y}), "energy").iloc[0]
    expected = {
        "pearson_r": 0.8164,
        "pearson_r_ci_low": 0.4244,
        "pearson_r_ci_high": 0.9507,
        "spearman_rho": 0.8182,
    }
    expected |= {"slope": 0.5001, "slope_ci_low": 0.2334, "slope_ci_high": 0.7668, "intercept": 3.0001}
    assert fit[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)


def test_saturation_of_an_ideal_four_core_server():
    # A loop takes 10 ms alone, so four cores give 400 a second from four clients on.
    levels = np.array([1, 2, 4, 8, 16])
    rate = 100 * np.minimum(levels, 4)
    trials = pd.DataFrame(
        {"kem": "a", "signature": "b", "concurrency": levels, "repetition": 1, "handshakes_per_s": rate}
    )
    trials = trials.assign(throughput_kb_s=2 * rate, loop_ms=1e3 * levels / rate)
    row = saturation.saturation(trials).iloc[0]
    assert list(row[["onset_concurrency", "handshakes_per_s", "littles_law_onset", "littles_law_ratio"]]) == [
        4,
        400,
        4,
        1,
    ]
    unsaturated = saturation.saturation(trials[:3]).iloc[0]
    assert not unsaturated["saturated"]
    assert pd.isna(unsaturated["onset_concurrency"])
    collapsed = saturation.saturation(trials.assign(throughput_kb_s=[100, 200, 400, 400, 10])).iloc[0]
    assert (collapsed["saturated"], collapsed["collapsed"]) == (False, True)


def test_shares_of_variance_add_up_when_cells_are_missing(reference):
    trials = reference.trials().query("not (signature == 'Falcon-512' and concurrency > 1)").iloc[:90]
    assert fits.anova(trials, np.log(trials["latency_ms"]))["eta_squared"].sum() == pytest.approx(1)


def test_the_interval_of_the_largest_of_many_equal_means_covers_it():
    random, estimates = np.random.default_rng(4), []
    for blocks in random.normal(1.2, 0.08, (SIMULATIONS, 5, 40)):
        partial = (blocks.sum(axis=0) - blocks) / 4
        estimates.append(intervals.jackknife_of_largest(blocks.mean(axis=0), partial))
    assert np.mean([it.value for it in estimates]) > 1.26, "noise lifts the largest"
    assert covers(estimates, 1.2) >= 0.95


def test_a_real_run_obeys_littles_law(reference):
    assert reference.table("saturation")["littles_law_ratio"].between(0.85, 1.0).all()


def test_the_summary_is_what_the_raw_rows_give(reference):
    cell = "kem == 'ML-KEM-512' and signature == 'ML-DSA-44' and concurrency == 4"
    attempts, connections, row = (
        reference.table(name).query(cell) for name in ("attempts", "connections", "summary")
    )
    means = attempts.groupby("repetition")["latency_ms"].mean()
    low, high = stats.t.interval(0.95, 2, means.mean(), stats.sem(means))
    assert list(row.iloc[0][["latency_ms", "latency_ms_ci_low", "latency_ms_ci_high"]]) == pytest.approx(
        [means.mean(), low, high]
    )
    assert row["attempted"].item() == len(attempts)
    assert row["outliers"].item() == attempts["outlier"].sum() > 0
    assert row["rtt_ms"].item() == pytest.approx(connections.groupby("repetition")["rtt_ms"].mean().mean())
    kilobytes = (connections["bytes_sent"] + connections["bytes_received"]).mean() / 1e3
    assert row["throughput_kb_s"].item() == pytest.approx(kilobytes * row["handshakes_per_s"].item())


def test_retransmissions_are_scaled_to_the_nominal_number_of_attempts():
    from pqlab.tls.analysis.handshake_trials import server_metrics

    rows = pd.DataFrame({"outcome": ["ok"] * 399 + ["timeout"], "retransmissions": [0] * 392 + [1] * 8})
    rows = rows.assign(bytes_sent=600, bytes_received=400, rtt_ms=1.0, min_rtt_ms=1.0)
    metrics = server_metrics(rows, window_s=2, nominal_share=50 / 400)
    assert (metrics["retransmissions"], metrics["throughput_kb_s"]) == (1, 199.5)


def test_noise_and_too_few_repetitions_are_warned_of_with_a_remedy():
    cells = pd.DataFrame({"trials": [2, 3, 3], "latency_ms": 10.0, "latency_ms_ci_high": [30, 11, 15]})
    few, noisy = summary.precision_warnings(cells)
    assert "1 of 3 cells have fewer than 3 trials" in few
    # A spread of 20.1% gives ±21.1% with six trials and ±18.6% with seven.
    assert "1 of 3 cells are noisy" in noisy
    assert "repetitions=7" in noisy
    assert summary.precision_warnings(cells[1:2]) == []


class TestWhatHoquesOwnTablesSay:
    published = pqlab.load("hoque2026")

    def test_latency_and_energy_correlate_weakly_overall_and_strongly_at_one_load(self):
        r = self.published.table("correlation").set_index("concurrency")["pearson_r"]
        assert r["all"] == pytest.approx(0.352, abs=5e-4)
        assert r.drop("all").min() > 0.7

    def test_the_shares_of_variance(self):
        shares = self.published.table("anova").set_index(["metric", "term"])["eta_squared"].round(3)
        assert [shares["latency_ms", term] for term in ("concurrency", "signature", "kem")] == [
            0.807,
            0.159,
            0.018,
        ]
        assert shares["rtt_ms", "signature"] == 0.903

    def test_the_arithmetic(self):
        cells = self.published.table("summary")
        serial = published_findings.serial_server_signs(cells, "P-256", "ECDSA-P-256")
        assert (serial["per_client_low_ms"], serial["per_client_high_ms"], serial["alone_ms"]) == (
            30,
            31.5,
            106,
        )
        energy = published_findings.energy_by_arithmetic(cells, "ML-KEM-512", "ML-DSA-44")
        assert (round(energy["implied_mj"]), energy["printed_mj"]) == (77, 140)
        assert np.round(published_findings.one_client_power_w(cells), 1).tolist() == [1.2, 1.5]

    @pytest.mark.parametrize("name", ["summary", "ratios", "saturation"])
    def test_no_measurement_interval_is_invented(self, name):
        assert self.published.table(name).filter(regex="_ci_|^p_").isna().all(axis=None)
