"""The handshake study's claims, judged on the paper's tables, on noisy copies of them, and on runs."""

import json

import numpy as np
import pandas as pd
import pytest
from support.claims import APART, PI, as_if, verdicts_of, with_rows
from support.commands import assert_refused, pqlab_command
from support.paths import DATA, REFERENCE_5G

import pqlab
from pqlab import report
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.tls.analysis.summary import CELL

CLAIMS = {claim.name: claim for claim in claims_for("handshakes")}
PUBLISHED_CELLS = pqlab.load("hoque2026").trials()
OF_THE_NETWORK = [
    "rtt-independent-of-scheme",
    "retransmissions-grow",
    "network-is-not-the-limit",
    "computation-is-the-limit",
]


def judged(name, trials):
    return judge(CLAIMS[name], trials, CELL)


def noisy_copies(noise, blocks=5, seed=1, **labels):
    """The published cells as if measured in several blocks. Synthetic, for these tests only."""
    random = np.random.default_rng(seed)
    copies = [PUBLISHED_CELLS.assign(repetition=block) for block in range(blocks)]
    trials = pd.concat(copies, ignore_index=True)
    for metric in ("latency_ms", "energy_mj_per_conn"):
        trials[metric] = trials[metric] * random.lognormal(0, noise, len(trials))
    return trials.assign(
        source="measured", energy_source="measured", path="lan", replicate=1, purpose="timing"
    ).assign(**labels)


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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_command_gives_two_verdicts_a_claim():
    result = pqlab_command("claims", DATA / "stand-in-pis", "--format", "json")
    verdicts = {row["id"]: row for row in json.loads(result.stdout)}
    assert verdicts["no-throttling"]["run_verdict"] == "contradicted"
    assert verdicts["no-throttling"]["published_verdict"] == "not measured"
    assert_refused(pqlab_command("claims", "nowhere"), "there is no run in nowhere")


@pytest.fixture(scope="module")
def over_5g():
    return pqlab.load(REFERENCE_5G)


@pytest.fixture(scope="module")
def on_loopback(reference):
    return verdicts_of(reference)


@pytest.fixture(scope="module")
def on_one_machine(over_5g):
    return verdicts_of(over_5g)


@pytest.fixture(scope="module")
def on_two_servers(over_5g):
    return verdicts_of(with_rows(as_if(over_5g, "lan", **APART), noisy_copies(0.01)))


@pytest.fixture(scope="module")
def on_pis(over_5g):
    return verdicts_of(with_rows(as_if(over_5g, **PI, **APART), noisy_copies(0.01)))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hash-signatures-latency", "lattice-near-classical", *OF_THE_NETWORK])
def test_only_pis_over_5g_replicate(on_loopback, on_one_machine, on_two_servers, on_pis, name):
    for verdicts in (on_loopback, on_one_machine, on_two_servers):
        assert verdicts.loc[name, "run_verdict"] == "not comparable"
        assert "Raspberry Pis" in verdicts.loc[name, "run_why"]
        assert np.isfinite(verdicts.loc[name, "run_value"])
    assert "the 5G path" in on_loopback.loc[name, "run_why"]
    assert "the 5G path" not in on_one_machine.loc[name, "run_why"]
    assert on_pis.loc[name, "run_verdict"] == on_pis.loc[name, "published_verdict"]


@pytest.mark.parametrize("name", OF_THE_NETWORK)
def test_whether_a_claim_about_the_network_holds_here_takes_two_machines(
    on_one_machine, on_two_servers, name
):
    assert on_one_machine.loc[name, "here_verdict"] == "not comparable"
    assert on_two_servers.loc[name, "here_verdict"] in ("holds here too", "differs here")


def test_saturation_needs_separate_hosts_and_40_clients(on_loopback, on_one_machine, on_two_servers):
    name = "throughput-saturates"
    assert on_loopback.loc[name, "run_why"].startswith("needs separate hosts, C = 20 and C = 40")
    assert on_one_machine.loc[name, "run_verdict"] == "not comparable"
    assert on_two_servers.loc[name, "run_verdict"] == "supported"


@pytest.mark.slow
def test_an_algorithm_that_flips_the_verdict_is_named(reference):
    trials = noisy_copies(0)
    by_kem = {"P-256": 1, "X25519": 1, "ML-KEM-512": 2, "HQC-128": 100}
    of_signature = np.where(trials["signature"].str.startswith("SPHINCS"), 16, 1)
    trials["latency_ms"] = trials["kem"].map(by_kem) * of_signature
    without_hqc = np.log([1, 1, 1, 16]).var() / np.log([1, 1, 2]).var()
    verdict = verdicts_of(with_rows(reference, trials)).loc["signature-outweighs-kem"]
    assert verdict["run_verdict"] == "not comparable"
    assert f"it flips without HQC-128 ({without_hqc:.3g})" in verdict["run_why"]
    assert verdict["published_why"] == "it flips without SPHINCS+-SHA2-128f-simple (0.00413)"


def test_the_servers_load_is_judged_for_each_signature(on_loopback):
    why = on_loopback.loc["computation-is-the-limit", "published_why"]
    assert why.startswith(
        "holds for SPHINCS+-SHA2-128f-simple (34.8), fails for ECDSA-P-256 (2.83) and Falcon"
    )


def test_pooling_the_loads_is_our_reading_and_is_not_counted(on_loopback):
    assert "our reading" in on_loopback.loc["energy-follows-latency", "published_why"]
    of_energy = on_loopback.filter(like="follows-latency", axis="index").reset_index()
    numbers = report.claims_text(of_energy).numbers
    assert (len(of_energy), numbers["count"], numbers["published contradicted"]) == (3, "1", "0")


def test_no_retransmission_is_no_certainty_of_none():
    number = judged("retransmissions-grow", noisy_copies(0, retransmissions=0.0)).number
    assert number.low < 0 == number.value < number.high


@pytest.mark.slow
def test_a_suite_beyond_their_sixteen_changes_no_verdict(reference):
    theirs = noisy_copies(0.01)
    hybrid = theirs[theirs["kem"] == "X25519"].assign(kem="X25519MLKEM768")
    hybrid["latency_ms"] *= 1 + 50 * hybrid["signature"].str.startswith("SPHINCS")
    columns = ["run_value", "here_verdict", "here_why"]
    expected = verdicts_of(with_rows(reference, theirs))[columns]
    larger = pd.concat([theirs, hybrid], ignore_index=True)
    pd.testing.assert_frame_equal(verdicts_of(with_rows(reference, larger))[columns], expected)


def test_only_a_claim_that_compares_unlike_code_says_so(reference):
    reasons = verdicts_of(reference)["here_why"]
    says_so = reasons.str.contains("it rests on unlike code, since HQC-128 ran portable code")
    assert list(reasons.index[says_so]) == ["signature-outweighs-kem"]


@pytest.mark.fast
@pytest.mark.parametrize(("share", "verdict"), [(1315 / 2000, "supported"), (1, "contradicted")])
def test_overload_is_judged_on_the_slowest_suite_at_the_highest_load(share, verdict):
    trials = noisy_copies(0)
    is_overloaded = trials.eval("kem == 'HQC-128' and signature.str.startswith('SPH') and concurrency == 40")
    trials["completed"] = trials["attempted"] * np.where(is_overloaded, share, 0.5)
    found = judged("overload-leaves-handshakes-incomplete", trials)
    assert (found.verdict, found.number.value) == (verdict, pytest.approx(100 * share))


@pytest.mark.fast
@pytest.mark.parametrize(
    ("name", "column", "holding", "failing"),
    [
        ("memory-is-stable", "server_peak_memory_kb", "5800 + 10 * concurrency", "5800 + 100 * concurrency"),
        ("server-peak-power", "server_peak_power_mw", "3500 + 30 * concurrency", "3500 + 90 * concurrency"),
        ("client-peak-power", "client_peak_power_mw", "200 * concurrency", "100 * concurrency"),
        ("client-peaks-above-server", "server_peak_power_mw", "client_peak_power_mw / 2", "9000"),
        ("client-is-cooler", "client_peak_temp_c", "server_peak_temp_c - 6", "server_peak_temp_c + 6"),
        ("temperature-levels-off", "server_peak_temp_c", "68", "60 + concurrency / 4"),
    ],
)
def test_the_claims_on_peaks_follow_the_readings(name, column, holding, failing):
    trials = noisy_copies(0, client_energy_source="measured")
    noise = np.random.default_rng(1).lognormal(0, 0.002, len(trials))
    for readings, verdict in ((holding, "supported"), (failing, "contradicted")):
        assert judged(name, trials.assign(**{column: trials.eval(readings) * noise})).verdict == verdict


@pytest.mark.fast
def test_a_comparison_of_the_two_ends_needs_a_reading_of_both():
    trials = noisy_copies(0, server_peak_power_mw=4000.0, client_energy_source="estimated")
    assert judged("client-peaks-above-server", trials).why == "the grid lacks a reading from both hosts"
