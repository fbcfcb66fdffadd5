"""The handshake study's findings stay true on data that is as expected, reversed, noisy or absent.

The trials are synthetic. They take the place of those of a frozen run, which lends them its manifest.
"""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from support.paths import DATA, REFERENCE

import pqlab
from pqlab import report
from pqlab.analysis.claims import claims_for
from pqlab.exhibits.findings import findings_in
from pqlab.results.five_g_path import FiveGPath
from pqlab.studies.handshakes.analysis.path_parts import FORWARDING
from pqlab.text.formatting import estimate, suite_name
from pqlab.tls.analysis.underload import is_underloaded

SPHINCS = "SPHINCS+-SHA2-128f-simple"
KEMS = {"X25519": 1, "ML-KEM-512": 1, "HQC-128": 20}
SIGNATURES = {"ECDSA-P-256": 1, "Falcon-512": 1.5, "ML-DSA-44": 1.1, SPHINCS: 30}
ONE_SUITE = {"kems": {"X25519": 1}, "signatures": {"ECDSA-P-256": 1}}
TWO_SUITES = {"kems": {"X25519": 1}, "signatures": {"ECDSA-P-256": 1, "ML-DSA-44": 1.1}}
STAND_INS = DATA / "stand-in-pis"
A_TRIAL = pqlab.load(STAND_INS).trials().iloc[-1].to_dict()


def trials_with(kems=KEMS, signatures=SIGNATURES, rates=None, noise=0.01, blocks=5, added_ms=0):
    """Each algorithm multiplies a latency of 1 ms by its number. `rates` are the baseline's, by load."""
    random = np.random.default_rng(1)
    rates = rates or {1: 1000, 10: 2000, 20: 2000}
    rows = []
    for block, kem, signature, clients in itertools.product(range(1, blocks + 1), kems, signatures, rates):
        factor = kems[kem] * signatures[signature] * random.lognormal(0, noise)
        rate = rates[clients] / factor
        row = {"kem": kem, "signature": signature, "concurrency": clients, "repetition": block}
        row |= {"latency_ms": 1e3 * clients / rate + added_ms, "handshakes_per_s": rate}
        row |= {"energy_mj_per_conn": 5000 / rate, "attempted": 100, "completed": 100, "throttled": False}
        rows.append(A_TRIAL | row | {"trial": len(rows) + 1})
    return pd.DataFrame(rows)


def run_of(trials, path=None):
    run = pqlab.load(STAND_INS)
    if path:
        run.record = run.record.model_copy(update={"path": path})
        run.five_g = FiveGPath.of(run.record)
    run.trials = lambda: trials
    run._latency_parts = trials.assign(**dict.fromkeys(("transit_ms", "loss_ms", *FORWARDING), math.nan))
    return run


def said(trials):
    return report.key_findings_text(run_of(trials)).paragraphs


@pytest.mark.parametrize(
    ("factor", "noise", "headline", "meaning"),
    [
        (0.7, 0.01, "lowers a handshake's latency", "costs no time"),
        (1, 0.01, "adds at most 0.025 ms to a handshake", "costs little time"),
        (1.1, 0, "adds 0.10 ms to a handshake", "costs little time"),
        (1.6, 0, "adds 0.60 ms to a handshake", "costs less time than a second"),
        (2, 0.1, "adds 0.80 to 1.3 ms to a handshake", "leaves open how much"),
        (5, 0, "adds 4.0 ms to a handshake", "costs more time than a second"),
        (1.1, 2, "has an uncertain effect on a handshake's latency", "cannot tell"),
    ],
)
def test_the_whole_interval_decides_what_lattices_cost(factor, noise, headline, meaning):
    paragraphs = said(trials_with({"X25519": 1}, {"ECDSA-P-256": 1, "ML-DSA-44": factor}, noise=noise))
    assert paragraphs["lattice headline"] == f"Moving to lattice-based ML-DSA-44 {headline} over loopback"
    assert meaning in paragraphs["lattice meaning"]


def test_a_findings_ratio_is_the_tables_and_its_suite_is_fixed_beforehand():
    run = run_of(trials_with(signatures=SIGNATURES | {"Falcon-512": 0.2}))
    numbers = report.key_findings_text(run).numbers
    assert numbers["lattice suite"] == "ML-KEM-512 + ML-DSA-44"
    ratios = run.table("ratios").query("metric == 'latency_ms' and concurrency == 1").to_dict("records")
    by_suite = {suite_name(row["kem"], row["signature"]): estimate(row, "typical_ratio") for row in ratios}
    for name in ("lattice", "hash", "code"):
        assert numbers[f"{name} ratio"] == by_suite[numbers[f"{name} suite"]]


@pytest.mark.slow
def test_each_family_gets_its_own_verdict():
    assert said(trials_with(noise=0))["families headline"] == (
        "With 1 client, a hash-based signature multiplies the latency by 30, and a code-based key exchange "
        "multiplies it by 20"
    )
    reversed_hash = said(trials_with(signatures=SIGNATURES | {SPHINCS: 0.5}))
    assert reversed_hash["families headline"].startswith(
        "With 1 client, a hash-based signature lowers the latency, and a code"
    )
    assert reversed_hash["energy headline"] == "A hash-based signature lowers a handshake's energy"
    assert "hash" not in said(trials_with(signatures={"ECDSA-P-256": 1}))["families summary"]


@pytest.mark.parametrize(("factor_without_5g", "is_due_to_path"), [(1, True), (1.6, False), (3, False)])
def test_the_path_is_blamed_only_if_lattices_cost_less_without_it(factor_without_5g, is_due_to_path):
    over_5g = run_of(trials_with({"X25519": 1}, {"ECDSA-P-256": 1, "ML-DSA-44": 1.6}), "5g")
    lan = run_of(trials_with({"X25519": 1}, {"ECDSA-P-256": 1, "ML-DSA-44": factor_without_5g}), "lan")
    paragraphs = report.key_findings_text(over_5g, lan).paragraphs
    assert "Without the 5G path, the two latencies differed by" in paragraphs["lattice"]
    assert paragraphs["lattice summary"].endswith("ms without the 5G path.")
    assert ("their cost depends on it" in paragraphs["lattice meaning"]) is is_due_to_path


def test_a_ratio_that_the_correction_for_many_tests_leaves_in_doubt_says_so():
    over_5g = pqlab.load(REFERENCE.with_name("handshakes-5g"))
    evidence = report.key_findings_text(over_5g).paragraphs["lattice"]
    assert "Corrected for the run's 95 comparisons, the ratio is not significant (p = 0.150)." in evidence
    assert "Corrected" not in said(trials_with(**TWO_SUITES, noise=0.001))["lattice"]


def stalled(trials, signature):
    """One trial at the heaviest load waits for a straggler, so its rate is a tenth at the same latency."""
    is_stalled = trials.eval(f"signature == '{signature}' and concurrency == 20 and repetition == 1")
    trials.loc[is_stalled, "handshakes_per_s"] /= 10
    return trials


def test_a_rate_is_not_given_if_most_clients_were_idle():
    steady = said(trials_with(**TWO_SUITES))
    assert steady["load headline"] == "Under load, more clients add little throughput"
    assert "busy" not in steady["load"]
    assert "20 of the 20 clients had a handshake under way" in steady["load"]
    assert "under way" not in said(trials_with(**TWO_SUITES).assign(completed=99))["load"]
    assert "so we give no rate" in said(stalled(trials_with(**TWO_SUITES), "ML-DSA-44"))["load"]
    of_baseline = said(stalled(trials_with(**TWO_SUITES), "ECDSA-P-256"))
    assert "uncertain" in of_baseline["load headline"]
    assert "the loads were not steady" in of_baseline["load"]
    assert "handshakes a second" not in of_baseline["load"]


def test_the_path_is_compared_at_the_heaviest_load_that_both_runs_kept_up():
    over_5g = run_of(trials_with(**ONE_SUITE, added_ms=3), "5g")
    lan = run_of(stalled(trials_with(**ONE_SUITE), "ECDSA-P-256"), "lan")
    assert "With 10 clients, the path added" in report.key_findings_text(over_5g, lan).paragraphs["path"]


def test_an_underloaded_cell_is_marked_and_warned_of_and_decides_no_claim_on_saturation():
    trials = stalled(trials_with(**TWO_SUITES), "ML-DSA-44")
    run = run_of(trials)
    marked = [row for row in report.end_to_end_table(run).rows if "¶" in "".join(row)]
    assert len(marked) == 1
    assert "¶: in some trial" in report.end_to_end_table(run).caption
    assert any(warning.startswith("in 1 of 30 trials, fewer than half") for warning in run.warnings())
    (saturates,) = [claim for claim in claims_for("handshakes") if claim.name == "throughput-saturates"]
    assert saturates.objection(trials).startswith("1 trial kept")
    with_heavier_loads = pd.concat([trials, trials_with(**TWO_SUITES, rates={30: 2000, 50: 2000})])
    assert saturates.objection(with_heavier_loads) == ""


@pytest.mark.parametrize(
    ("change", "is_marked"),
    [
        ({}, True),
        ({"handshakes_per_s": 1000}, False),  # Exactly half.
        ({"ttlb_ms": 20.0}, False),
        ({"completed": 99}, False),
        ({"handshake": "QUIC, mutual TLS"}, False),
        ({"source": "imported"}, False),
        ({"concurrency": 1, "handshakes_per_s": 1}, False),
    ],
)
def test_littles_law_counts_the_busy_clients(change, is_marked):
    trial = A_TRIAL | {"concurrency": 20, "latency_ms": 10, "handshakes_per_s": 900}
    trial |= {"attempted": 100, "completed": 100}
    assert list(is_underloaded(pd.DataFrame([trial | change]))) == [is_marked]


def test_one_block_decides_nothing():
    paragraphs = said(trials_with(blocks=1))
    for name in ("energy", "lattice", "families", "load"):
        assert "uncertain" in paragraphs[f"{name} headline"]


def test_the_attempts_that_survive_decide_nothing():
    trials = trials_with()
    trials.loc[trials["signature"] == "ML-DSA-44", "completed"] = 60
    paragraphs = said(trials)
    assert "uncertain" in paragraphs["lattice headline"]
    assert "only the attempts that completed" in paragraphs["lattice summary"]
    assert "200 of 1,000 attempts failed" in paragraphs["lattice"]


def test_without_a_classical_suite_nothing_is_called_classical():
    run = run_of(trials_with(kems={"ML-KEM-512": 1, "HQC-128": 20}))
    paragraphs = report.key_findings_text(run).paragraphs
    assert paragraphs["lattice"] == paragraphs["families"] == ""
    assert paragraphs["no ratios"]
    assert not report.ratios_figure(run).figure.axes[0].collections
    energy, load = findings_in(paragraphs)
    assert "mJ" in energy.summary
    assert "classical" not in energy.summary + load.summary


@pytest.mark.parametrize(
    ("rates", "noise", "words"),
    [
        ({1: 1000, 10: 2000, 20: 2000}, 0.01, "add little throughput"),
        ({1: 1000, 10: 2000, 20: 3500}, 0.01, "still raise"),
        ({1: 1000, 10: 2000, 20: 500}, 0.01, "throughput falls"),
        ({1: 1000, 10: 2000, 20: 2400}, 1, "uncertain"),
        ({1: 1000, 10: 10_000, 11: 11_000}, 0.01, "still raise"),
    ],
)
def test_the_last_doubling_of_the_load_decides_whether_throughput_levels_off(rates, noise, words):
    assert words in said(trials_with(**ONE_SUITE, rates=rates, noise=noise))["load headline"]


def test_one_load_off_5g_has_no_finding_on_either():
    paragraphs = said(trials_with(rates={4: 1000}))
    assert paragraphs["load"] == paragraphs["path"] == ""
    assert "4 clients over loopback" in paragraphs["lattice"]


def test_a_summary_names_a_load_of_more_than_one_client():
    loaded = said(trials_with(rates={4: 1000}))
    alone = said(trials_with(rates={1: 1000}))
    for name in ("energy", "lattice", "families"):
        assert "with 4 clients at once" in loaded[f"{name} summary"]
        assert "client" not in alone[f"{name} summary"]


@pytest.mark.parametrize(
    ("added_ms", "noise", "headline", "meaning"),
    [
        (3, 0.01, "lengthens", "adds more than the move to lattice"),
        (0.04, 0.001, "lengthens", "adds less than the move to lattice"),
        (-0.5, 0.01, "faster with the 5G path", "differed in something else"),
        (0.04, 1, "uncertain", "cannot tell"),
    ],
)
def test_what_the_5g_path_adds(added_ms, noise, headline, meaning):
    over_5g = run_of(trials_with(**TWO_SUITES, added_ms=added_ms, noise=noise), path="5g")
    text = report.key_findings_text(over_5g, run_of(trials_with(**TWO_SUITES, noise=noise)))
    assert headline in text.paragraphs["path headline"]
    assert meaning in text.paragraphs["path meaning"]
    assert float(text.numbers["path added"].split()[0].replace("−", "-")) == pytest.approx(added_ms, abs=0.01)


@pytest.mark.slow
def test_a_sensors_energy_leads_and_a_models_is_never_a_finding():
    first, *_ = findings_in(report.key_findings_text(pqlab.load(STAND_INS)).paragraphs)
    assert first.headline.startswith("A hash-based signature multiplies a handshake's energy by ")
    assert "PMIC" in first.evidence
    assert "throttled" in first.evidence
    for finding in findings_in(report.key_findings_text(pqlab.load(REFERENCE)).paragraphs):
        assert "mJ" not in finding.summary + finding.evidence


def test_a_sensor_on_the_client_alone_gives_the_clients_energy():
    trials = trials_with().assign(energy_mj_per_conn=math.nan, client_energy_mj_per_conn=7.0)
    assert "7.00" in said(trials)["energy summary"]


def test_the_figure_draws_the_tables_ratios_and_intervals():
    run = run_of(trials_with())
    (axes,) = report.ratios_figure(run, concurrency=1).figure.axes
    ratios = run.table("ratios").query("metric == 'latency_ms' and concurrency == 1")
    names = [label.get_text() for label in axes.get_yticklabels()]
    marks, bars = axes.collections
    drawn = zip(ratios.to_dict("records"), marks.get_offsets(), bars.get_segments(), strict=True)
    for row, (ratio, position), bar in drawn:
        assert names[round(position)] == suite_name(row["kem"], row["signature"])
        assert ratio == pytest.approx(row["typical_ratio"])
        assert list(bar[:, 0]) == pytest.approx([row["typical_ratio_ci_low"], row["typical_ratio_ci_high"]])
    assert axes.get_xscale() == "log"
