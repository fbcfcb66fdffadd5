"""The handshake study's claims, judged on the paper's tables, on noisy copies of them, and on runs."""

import json

import numpy as np
import pandas as pd
import pytest
from support.commands import assert_refused, pqlab_command
from support.paths import DATA

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.tls.analysis.summary import CELL

CLAIMS = {claim.name: claim for claim in claims_for("handshakes")}
PUBLISHED_CELLS = pqlab.load("hoque2026").trials()


def judged(name, trials):
    return judge(CLAIMS[name], trials, CELL)


def noisy_copies(noise, blocks=5, seed=1, **labels):
    """The published cells as if measured in several blocks. Synthetic, for these tests only."""
    random = np.random.default_rng(seed)
    copies = [PUBLISHED_CELLS.assign(repetition=block) for block in range(blocks)]
    trials = pd.concat(copies, ignore_index=True)
    for metric in ("latency_ms", "energy_mj_per_conn"):
        trials[metric] = trials[metric] * random.lognormal(0, noise, len(trials))
    return trials.assign(source="measured", energy_source="measured", path="lan").assign(**labels)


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
    name = "hash-signatures-latency"
    assert judged(name, noisy_copies(0.01)).verdict == "supported"
    assert judged(name, noisy_copies(0.3)).why == "the interval spans the threshold"
    assert judged(name, noisy_copies(0.01, blocks=1)).why == "too few repetitions"
    assert judged("energy-follows-latency", noisy_copies(0.01)).verdict == "contradicted"


def test_a_claims_interval_covers_the_truth():
    name = "energy-falls-from-1-to-4"
    truth = judged(name, PUBLISHED_CELLS).number.value
    numbers = [judged(name, noisy_copies(0.05, blocks=3, seed=seed)).number for seed in range(100)]
    assert np.mean([number.low <= truth <= number.high for number in numbers]) >= 0.9


def test_estimated_energy_decides_nothing_but_an_imported_log_does(reference):
    verdicts = pqlab.claims(reference).set_index("id")
    of_energy = [name for name, claim in CLAIMS.items() if "energy" in claim.metric]
    assert set(verdicts.loc[of_energy, "run_verdict"]) == {"not measured"}
    assert verdicts.loc[of_energy, "run_value"].isna().all()
    from_a_log = noisy_copies(0.005, energy_source="imported")
    assert judged("hash-signatures-energy", from_a_log).verdict == "supported"


@pytest.mark.fast
@pytest.mark.parametrize(
    ("covers", "verdict"), [("server", "supported"), ("client and server", "inconclusive")]
)
def test_retransmissions_are_judged_only_between_two_machines(covers, verdict):
    assert judged("retransmissions-grow", noisy_copies(0, energy_covers=covers)).verdict == verdict


def test_noise_alone_does_not_contradict_a_claim_about_a_largest_ratio():
    def verdict(seed):
        trials = noisy_copies(0, seed=seed)
        truth = np.where(trials["kem"] == "ML-KEM-512", 1.24, 1)
        noise = np.random.default_rng(seed).lognormal(0, 0.08, len(trials))
        return judged("lattice-near-classical", trials.assign(latency_ms=truth * noise)).verdict

    assert [verdict(seed) for seed in range(60)].count("contradicted") <= 3


@pytest.mark.fast
def test_a_collapse_is_no_saturation():
    trials = noisy_copies(0)
    trials["throughput_kb_s"] = trials["throughput_kb_s"] * np.where(trials["concurrency"] == 40, 0.02, 1)
    assert judged("throughput-saturates", trials).verdict == "contradicted"


def test_a_grid_without_the_cells_says_so():
    trials = noisy_copies(0.01).query("concurrency == 10 and signature == 'ECDSA-P-256' and kem == 'X25519'")
    for name, claim in CLAIMS.items():
        if claim.metric in ("latency_ms", "energy_mj_per_conn"):
            verdict = judged(name, trials)
            assert (verdict.verdict, verdict.why) == ("not measured", "the grid lacks the cells"), name


def test_the_command_gives_two_verdicts_a_claim():
    result = pqlab_command("claims", DATA, "--format", "json")
    verdicts = {row["id"]: row for row in json.loads(result.stdout)}
    assert verdicts["no-throttling"]["run_verdict"] == "contradicted"
    assert verdicts["no-throttling"]["published_verdict"] == "not measured"
    assert_refused(pqlab_command("claims", "nowhere"), "there is no run in nowhere")
