"""What Hoque and Aydeger's own tables say."""

import numpy as np
import pytest

import pqlab
from pqlab import report
from pqlab.studies.handshakes.analysis import published_findings


@pytest.fixture(scope="module")
def published():
    return pqlab.load("hoque2026")


@pytest.mark.fast
def test_latency_and_energy_correlate_weakly_overall_and_strongly_at_one_load(published):
    pearson_r = published.table("correlation").set_index("concurrency")["pearson_r"]
    assert pearson_r["all"] == pytest.approx(0.352, abs=5e-4)
    assert pearson_r.drop("all").min() > 0.7


def test_the_shares_of_variance(published):
    shares = published.table("anova").set_index(["metric", "term"])["eta_squared"].round(3)
    assert shares["latency_ms", "concurrency"] == 0.807
    assert shares["latency_ms", "signature"] == 0.159
    assert shares["latency_ms", "kem"] == 0.018
    assert shares["rtt_ms", "signature"] == 0.903


@pytest.mark.fast
def test_the_arithmetic(published):
    cells = published.table("summary")
    per_client = published_findings.latency_per_client(cells, ("P-256", "ECDSA-P-256"))
    assert (per_client.lowest_ms, per_client.highest_ms, per_client.alone_ms) == (30, 31.5, 106)
    energy = published_findings.implied_energy(cells, ("ML-KEM-512", "ML-DSA-44"))
    assert (round(energy.implied_mj), energy.printed_mj) == (77, 140)
    assert np.round(published_findings.one_client_power_w(cells), 1).tolist() == [1.2, 1.5]


@pytest.mark.parametrize("name", ["summary", "ratios", "saturation"])
def test_no_measurement_interval_is_invented(published, name):
    assert published.table(name).filter(regex="_ci_|^p_").isna().all(axis=None)


@pytest.mark.fast
def test_the_published_table_is_reprinted_as_printed(published):
    table = report.end_to_end_table(published)
    assert table.rows[3][0] == "HQC + SPHINCS+-128f"
    assert " ".join(table.rows[3][1:]) == "203 481 1,262 2,524 4,500 264 495 476 495 504 250 200 207 198 336"
    assert "Published by Hoque and Aydeger" in table.caption
