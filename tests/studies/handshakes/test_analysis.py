"""The handshake study's statistics, against known answers and against the reference run's raw rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pqlab.studies.handshakes.analysis import contrasts, variance
from pqlab.studies.handshakes.analysis.correlation import fit_energy_to_latency
from pqlab.studies.handshakes.analysis.saturation import find_saturation
from pqlab.tls.analysis.handshake_trials import server_metrics


def test_ratios_to_the_baseline_are_paired_by_block_with_holms_correction():
    latencies = {
        "P-256": [1, 2, 4],
        "X25519": [1.1, 1.9, 4.2],
        "ML-KEM-512": [2, 4.2, 7.8],
        "HQC-128": [10, 22, 39],
    }
    trials = pd.DataFrame(latencies).reset_index(names="repetition")
    trials = trials.melt("repetition", var_name="kem", value_name="latency_ms")
    trials = trials.assign(signature="ECDSA-P-256", concurrency=1, source="measured")
    shuffled = trials.sample(frac=1, random_state=1)

    ratios = contrasts.ratios_to_baseline(shuffled, ("P-256", "ECDSA-P-256")).set_index("kem")

    assert ratios.loc["ML-KEM-512", "ratio"] == pytest.approx((2 * 2.1 * 1.95) ** (1 / 3))
    baseline = np.log(latencies["P-256"])
    p_values = {kem: stats.ttest_rel(np.log(latencies[kem]), baseline).pvalue for kem in ratios.index}
    assert ratios["p_value"].to_dict() == pytest.approx(p_values)
    holm = {
        "HQC-128": 3 * p_values["HQC-128"],
        "ML-KEM-512": 2 * p_values["ML-KEM-512"],
        "X25519": p_values["X25519"],
    }
    assert ratios["p_holm"].to_dict() == pytest.approx(holm)


@pytest.mark.fast
def test_ratios_respect_replicates_and_the_typical_one_resists_a_disturbed_block():
    log_ratios = np.array([[0.1, 0.2, 3.0], [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]])
    blocks = pd.DataFrame({"repetition": range(9), "replicate": np.repeat([1, 2, 3], 3)})
    blocks = blocks.assign(disturbed=blocks["repetition"] == 2, signature="ECDSA-P-256", concurrency=1)
    of_baseline = blocks.assign(kem="P-256", latency_ms=1.0)
    of_other = blocks.assign(kem="HQC-128", latency_ms=np.exp(log_ratios.ravel()))
    trials = pd.concat([of_baseline, of_other]).assign(source="measured")

    (row,) = contrasts.ratios_to_baseline(trials, ("P-256", "ECDSA-P-256")).to_dict("records")

    units = {
        "ratio": log_ratios.mean(axis=1),
        "typical_ratio": [0.2, 0.5, 0.3],
        "undisturbed_ratio": [0.15, 0.5, 0.3],
    }
    for name, logs in units.items():
        expected = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
        assert [row[f"{name}_ci_low"], row[f"{name}_ci_high"]] == pytest.approx(expected)
    assert row["typical_p_holm"] == pytest.approx(stats.ttest_1samp(units["typical_ratio"], 0).pvalue)
    assert row["interval_scope"] == "across replicates"


@pytest.mark.fast
def test_the_fit_of_anscombes_first_set():
    cells = pd.DataFrame(
        {
            "concurrency": 1,
            "latency_ms": [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5],
            "energy": [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68],
        }
    )
    fit = fit_energy_to_latency(cells, "energy").iloc[0]
    expected = {
        "pearson_r": 0.8164,
        "pearson_r_ci_low": 0.4244,
        "pearson_r_ci_high": 0.9507,
        "spearman_rho": 0.8182,
        "slope": 0.5001,
        "slope_ci_low": 0.2334,
        "slope_ci_high": 0.7668,
        "intercept": 3.0001,
    }
    assert fit[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def ideal_server():
    """A loop takes 10 ms alone, so four cores give 400 handshakes a second from four clients on."""
    levels = np.array([1, 2, 4, 8, 16])
    rate = 100 * np.minimum(levels, 4)
    trials = pd.DataFrame({"concurrency": levels, "handshakes_per_s": rate})
    return trials.assign(
        kem="a", signature="b", repetition=1, throughput_kb_s=2 * rate, loop_ms=1e3 * levels / rate
    )


@pytest.mark.fast
def test_an_ideal_server_saturates_where_littles_law_says(ideal_server):
    row = find_saturation(ideal_server).iloc[0]
    expected = {
        "onset_concurrency": 4,
        "handshakes_per_s": 400,
        "littles_law_onset": 4,
        "littles_law_ratio": 1,
    }
    assert row[list(expected)].to_dict() == expected


@pytest.mark.fast
def test_a_plateau_of_only_the_highest_level_is_no_saturation(ideal_server):
    row = find_saturation(ideal_server.query("concurrency <= 4")).iloc[0]
    assert not row["saturated"]
    assert pd.isna(row["onset_concurrency"])


@pytest.mark.fast
def test_a_collapse_is_no_saturation(ideal_server):
    row = find_saturation(ideal_server.assign(throughput_kb_s=[100, 200, 400, 400, 10])).iloc[0]
    assert row["collapsed"]
    assert not row["saturated"]


def test_shares_of_variance_add_up_when_cells_are_missing(reference):
    trials = reference.trials().query("not (signature == 'Falcon-512' and concurrency > 1)").iloc[:90]
    assert variance.anova(trials, np.log(trials["latency_ms"]))["eta_squared"].sum() == pytest.approx(1)


def test_a_real_run_obeys_littles_law(reference):
    assert reference.table("saturation")["littles_law_ratio"].between(0.85, 1.0).all()


@pytest.mark.slow
def test_the_summary_is_what_the_raw_rows_give(reference):
    cell = "kem == 'ML-KEM-512' and signature == 'ML-DSA-44' and concurrency == 4"
    attempts = reference.table("attempts").query(cell)
    connections = reference.table("connections").query(cell)
    row = reference.table("summary").query(cell)
    means = attempts.groupby("repetition")["latency_ms"].mean()
    low, high = np.exp(
        stats.t.interval(0.95, len(means) - 1, np.log(means.mean()), stats.sem(means) / means.mean())
    )
    assert list(row.iloc[0][["latency_ms", "latency_ms_ci_low", "latency_ms_ci_high"]]) == pytest.approx(
        [means.mean(), low, high]
    )
    assert row["attempted"].item() == len(attempts)
    assert row["outliers"].item() == attempts["outlier"].sum() > 0
    assert row["rtt_ms"].item() == pytest.approx(connections.groupby("repetition")["rtt_ms"].mean().mean())
    kilobytes = (connections["bytes_sent"] + connections["bytes_received"]).mean() / 1e3
    assert row["throughput_kb_s"].item() == pytest.approx(kilobytes * row["handshakes_per_s"].item())


@pytest.mark.fast
def test_retransmissions_are_scaled_to_the_nominal_number_of_attempts():
    rows = pd.DataFrame({"outcome": ["ok"] * 399 + ["timeout"], "retransmissions": [0] * 392 + [1] * 8})
    rows = rows.assign(bytes_sent=600, bytes_received=400, rtt_ms=1.0, min_rtt_ms=1.0)
    metrics = server_metrics(rows, window_s=2, nominal_share=50 / 400)
    assert (metrics["retransmissions"], metrics["throughput_kb_s"]) == (1, 199.5)
