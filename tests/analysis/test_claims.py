"""Verdicts on claims, and comparisons of one set of results with another."""

import importlib
import json

import numpy as np
import pandas as pd
import pytest
from pqlab.analysis.claims_of import ClaimTest
from pqlab.registry import entries
from support.commands import assert_refused, pqlab_command
from support.paths import DATA, REFERENCE

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge

CLAIMS = {claim.id: claim for claim in claims_for("handshakes")}


def noisy_copies(noise, blocks=5, seed=1, **labels):
    """The published cells as if measured in several blocks. Synthetic, for these tests only."""
    cells, random = pqlab.load("hoque2026").trials(), np.random.default_rng(seed)
    trials = pd.concat([cells.assign(repetition=block) for block in range(blocks)], ignore_index=True)
    for metric in ("latency_ms", "energy_mj_per_conn"):
        trials[metric] = trials[metric] * random.lognormal(0, noise, len(trials))
    return trials.assign(**{"source": "measured", "energy_source": "measured", "path": "lan"} | labels)


@pytest.mark.parametrize("study", [study for study in entries() if claims_for(study)])
def test_every_claim_has_a_test_and_every_test_a_claim(study):
    tests = vars(importlib.import_module(f"pqlab.analysis.claims_of.{study}"))
    assert {claim.test for claim in claims_for(study)} == {
        name for name, it in tests.items() if isinstance(it, ClaimTest)
    }
    assert pqlab.claims()["id"].is_unique


def test_the_verdicts_on_the_papers_own_tables():
    verdicts = pqlab.claims().set_index("id")
    assert set(verdicts["run_verdict"]) == {"not measured"}
    for name, verdict, value in [
        ("energy-follows-latency", "contradicted", 0.352),
        ("hash-signatures-latency", "supported", 506 / 118),
        ("hash-signatures-energy", "supported", 336 / 142),
        ("lattice-near-classical", "supported", 1325 / 1260),
        ("below-throttling-temperature", "supported", 70),
    ]:
        assert verdicts.loc[name, "published_verdict"] == verdict
        assert verdicts.loc[name, "published_value"] == pytest.approx(value, abs=5e-4)
    assert verdicts.loc["signature-outweighs-kem", "published_value"] == pytest.approx(15.9 / 1.8, rel=0.01)
    assert verdicts.loc["rtt-independent-of-scheme", "published_verdict"] == "contradicted"
    assert verdicts.loc["energy-above-idle-follows-latency", "published_verdict"] == "not measured"


def test_a_verdict_needs_its_whole_interval_on_one_side():
    claim = CLAIMS["hash-signatures-latency"]
    assert judge(claim, noisy_copies(0.01)).verdict == "supported"
    assert judge(claim, noisy_copies(0.3)).why == "the interval spans the threshold"
    assert judge(claim, noisy_copies(0.01, blocks=1)).why == "too few repetitions"
    assert judge(CLAIMS["energy-follows-latency"], noisy_copies(0.01)).verdict == "contradicted"


def test_a_claims_interval_covers_the_truth():
    claim = CLAIMS["energy-falls-from-1-to-4"]
    truth = judge(claim, pqlab.load("hoque2026").trials()).number.value
    numbers = [judge(claim, noisy_copies(0.05, blocks=3, seed=seed)).number for seed in range(100)]
    assert np.mean([it.low <= truth <= it.high for it in numbers]) >= 0.9


def test_estimated_energy_decides_nothing_but_an_imported_log_does(reference):
    verdicts = pqlab.claims(reference).set_index("id")
    of_energy = [claim.id for claim in claims_for("handshakes") if "energy" in claim.metric]
    assert set(verdicts.loc[of_energy, "run_verdict"]) == {"not measured"}
    assert verdicts.loc[of_energy, "run_value"].isna().all()
    assert (
        judge(CLAIMS["hash-signatures-energy"], noisy_copies(0.005, energy_source="imported")).verdict
        == "supported"
    )


def test_one_machine_decides_no_claim_about_a_network():
    claim = CLAIMS["retransmissions-grow"]
    verdicts = [
        judge(claim, noisy_copies(0, energy_covers=it)).verdict for it in ("server", "client and server")
    ]
    assert verdicts == ["supported", "inconclusive"]


def test_noise_alone_does_not_contradict_a_claim_about_a_largest_ratio():
    def verdict(seed):
        trials = noisy_copies(0, seed=seed)
        truth = np.where(trials["kem"] == "ML-KEM-512", 1.24, 1)
        noise = np.random.default_rng(seed).lognormal(0, 0.08, len(trials))
        return judge(CLAIMS["lattice-near-classical"], trials.assign(latency_ms=truth * noise)).verdict

    assert [verdict(seed) for seed in range(60)].count("contradicted") <= 3


def test_a_collapse_is_no_saturation():
    trials = noisy_copies(0)
    trials["throughput_kb_s"] = trials["throughput_kb_s"] * np.where(trials["concurrency"] == 40, 0.02, 1)
    assert judge(CLAIMS["throughput-saturates"], trials).verdict == "contradicted"


def test_a_grid_without_the_cells_says_so():
    trials = noisy_copies(0.01).query("concurrency == 10 and signature == 'ECDSA-P-256' and kem == 'X25519'")
    undecided = [
        judge(claim, trials)
        for claim in claims_for("handshakes")
        if claim.metric in ("latency_ms", "energy_mj_per_conn")
    ]
    assert {(it.verdict, it.why) for it in undecided} == {("not measured", "the grid lacks the cells")}


def test_the_command_gives_two_verdicts_a_claim():
    result = pqlab_command("claims", DATA, "--format", "json")
    verdicts = {row["id"]: row for row in json.loads(result.stdout)}
    assert verdicts["no-throttling"]["run_verdict"] == "contradicted"
    assert verdicts["no-throttling"]["published_verdict"] == "not measured"
    assert_refused(pqlab_command("claims", "nowhere"), "there is no run in nowhere")


def test_a_run_beside_the_published_set(reference):
    comparison = pqlab.compare(reference, "hoque2026")
    row = comparison.ratios.query(
        "kem == 'HQC-128' and signature == 'Falcon-512' and concurrency == 4"
    ).set_index("metric")
    latency = row.loc["latency_ms"]
    assert (latency["b"], latency["ratio"]) == (208, pytest.approx(latency["a"] / 208))
    assert latency["ratio_ci_low"] < latency["ratio"] < latency["ratio_ci_high"]
    assert comparison.ratios["b_ci_low"].isna().all()
    assert list(row.loc["energy_mj_per_conn", ["a_source", "b_source"]]) == ["estimated", "published"]
    differences = comparison.differences.set_index("aspect")
    assert {"server", "path", "TLS stack", "implementations", "power"} <= set(differences.index)
    assert "HQC is taken to be HQC-128" in differences.loc["assumptions", "b"]


def test_two_runs_side_by_side_from_the_command_line():
    same = pqlab.compare(REFERENCE, REFERENCE)
    assert same.differences.empty
    assert set(same.ratios["ratio"].dropna()) == {1}
    result = pqlab_command("compare", REFERENCE, DATA / "stand-in-pis", "--format", "csv")
    assert result.stdout.startswith("kem,signature,concurrency,metric,a,a_ci_low")
    assert "PMIC" in result.stderr
