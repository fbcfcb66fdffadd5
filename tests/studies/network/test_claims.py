"""The network study's claims, on Abbasi's tables and on synthetic trials."""

import math

import numpy as np
import pytest
from scipy import stats
from support.claims import verdicts_of
from support.paths import REFERENCE

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.report import network
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.deadlines import with_shares_on_time

CLAIMS = {claim.name: claim for claim in claims_for("network")}
SMALL = {"handshake_bytes": 900, "loss_percent": 5}
LARGE = {"handshake_bytes": 9000, "loss_percent": 5, "kem": "ML-KEM-768", "signature": "ML-DSA-65"}


def reliability_of(make_trials, of_small, of_large):
    """Judge the claim on three blocks, in each of which the two suites' attempts take these times (ms)."""
    trials = make_trials([SMALL, LARGE] * 3).assign(
        trial=range(6), repetition=[1, 1, 2, 2, 3, 3], attempted=len(of_small), delay_ms=15.5, timeout_s=1.25
    )
    rows = with_shares_on_time(trials, dict(enumerate([of_small, of_large] * 3)))
    return judge(CLAIMS["size-hurts-reliability"], rows, CELL)


def test_the_verdicts_on_abbasis_own_tables():
    verdicts = pqlab.claims().set_index("id")
    by_hand = {
        "post-quantum-handshakes-are-slower": 2.2 / 1.8,
        "hybrids-add-little": (2.5 / 2.2 * 2.7 / 2.4 * 3.2 / 2.8) ** (1 / 3),
        "lattice-kems-add-few-packets": 1,
        "bike-needs-many-packets": 20 / math.sqrt(12 * 13),
    }
    for name, value in by_hand.items():
        assert verdicts.loc[name, "published_verdict"] == "supported"
        assert verdicts.loc[name, "published_value"] == pytest.approx(value)
    assert set(verdicts.query("paper == 'kudaloor2026'")["published_verdict"]) == {"not measured"}


@pytest.fixture(scope="module")
def run():
    return pqlab.load(REFERENCE.with_name("network"))


@pytest.fixture(scope="module")
def verdicts(run):
    return verdicts_of(run)


@pytest.mark.slow
def test_reliability_is_judged_on_the_whole_curve_with_binomial_noise(run, verdicts):
    verdict = verdicts.loc["size-hurts-reliability"]
    curve = run.table("deadline_curve").query("loss_percent > 0")
    means = curve.groupby("kem")["on_time_percent"].mean()
    assert verdict["run_value"] == pytest.approx(means["X25519"] - means["P256-FrodoKEM-640-AES"])
    attempts = curve.query("kem == 'X25519'").groupby("loss_percent")["attempted"].first().sum()
    binomial_error = np.sqrt(
        sum(means[kem] * (100 - means[kem]) / attempts for kem in ("X25519", "P256-FrodoKEM-640-AES"))
    )
    assert verdict["run_value_ci_high"] - verdict["run_value"] > 1.8 * binomial_error


@pytest.mark.fast
@pytest.mark.parametrize(
    ("attempts", "late_percent", "late_ms", "verdict", "why"),
    [
        (1000, 30, math.inf, "supported", ""),
        (1000, 1, math.inf, "contradicted", ""),
        (10, 10, math.inf, "inconclusive", "the interval spans the threshold"),
        (1000, 20, 90, "inconclusive", "the deadline decides, since the gap is 20 points at 75 ms"),
    ],
)
def test_the_claim_about_reliability_can_go_either_way(
    make_trials, attempts, late_percent, late_ms, verdict, why
):
    late = attempts * late_percent // 100
    of_small = np.full(attempts, 70.0)
    of_large = np.repeat([70.0, late_ms], [attempts - late, late])
    judged = reliability_of(make_trials, of_small, of_large)
    assert (judged.verdict, judged.why) == (verdict, why)


@pytest.mark.fast
def test_a_link_that_lets_nothing_through_decides_no_claim(make_trials):
    failures = np.full(100, math.inf)
    assert reliability_of(make_trials, failures, failures).verdict == "not measured"


def test_the_curve_is_the_empirical_distribution_of_all_attempts(run):
    curve = run.table("deadline_curve").query("loss_percent == 10 and kem == 'X25519'")
    trials = run.trials().query("loss_percent == 10 and kem == 'X25519'")
    attempts = run.table("attempts")
    times_ms = attempts.loc[attempts["trial"].isin(trials["trial"]), "latency_ms"].fillna(1e9)
    expected = 100 * stats.ecdf(times_ms).cdf.evaluate(curve["deadline_ms"])
    assert list(curve["deadline_ms"]) == [75, 100, 150, 200, 300, 500, 750, 1000, 1250]
    assert list(curve["on_time_percent"]) == pytest.approx(list(expected))
    assert (curve["on_time_percent_ci_low"] < curve["on_time_percent"]).all()


@pytest.mark.slow
def test_the_curves_exhibits_show_each_loss_or_say_that_there_is_none(run):
    assert [row[0] for row in network.deadline_table(run).rows] == ["3%"] * 3 + ["10%"] * 3
    assert [axes.get_title() for axes in network.against_deadline(run).figure.axes] == ["3% loss", "10% loss"]

    lossless = run.restricted_to(
        trial for trial in run.stored.trials[:20] if not trial.cell.get("loss_percent")
    )
    assert "no cell with loss" in network.deadline_table(lossless).rows[0][0]
    assert verdicts_of(lossless).loc["size-hurts-reliability", "run_verdict"] == "not measured"


def timed(make_trials, latencies_ms, delay_ms):
    """Make three blocks with these latencies by KEM, which differ a little from block to block."""
    rows = []
    for kem, by_block in latencies_ms.items():
        rows += [{"kem": kem, "repetition": block, "latency_ms": ms} for block, ms in enumerate(by_block, 1)]
    return make_trials(rows).assign(delay_ms=delay_ms)


@pytest.mark.fast
def test_each_kem_is_judged_by_itself(make_trials):
    latencies_ms = {
        "P-256": [1, 1, 1],
        "Kyber768": [1.39, 1.4, 1.41],
        "NTRU-HPS-2048-677": [0.6, 1.2, 1.8],
        "BIKE-L3": [4.9, 5, 5.1],
    }
    verdict = judge(CLAIMS["post-quantum-handshakes-are-slower"], timed(make_trials, latencies_ms, 0), CELL)
    assert (
        verdict.detail
        == "holds for Kyber768 (1.4), fails for BIKE-L3 (5), undecided for NTRU-HPS-2048-677 (1.2)"
    )
    assert verdict.number.value == pytest.approx(5)


@pytest.mark.fast
@pytest.mark.parametrize(("bike_ms", "verdict"), [(41, "supported"), (44, "contradicted")])
def test_added_latency_is_a_percentage_of_p256s(make_trials, bike_ms, verdict):
    means_ms = {"X25519": 30, "P-256": 40, "Kyber768": 40.1, "NTRU-HPS-2048-677": 40.2}
    latencies_ms = {kem: [ms] * 3 for kem, ms in means_ms.items()}
    latencies_ms["BIKE-L3"] = [bike_ms - 0.1, bike_ms, bike_ms + 0.1]
    judged = judge(CLAIMS["servers-add-little-latency"], timed(make_trials, latencies_ms, 10), CELL)
    assert judged.verdict == verdict
    assert judged.number.value == pytest.approx(100 * (bike_ms / 40 - 1))


def test_the_claims_on_bytes_are_the_summarys_ratios(run, verdicts):
    sizes = run.table("summary").query("link == 'unimpaired'").groupby("kem")["handshake_bytes"].mean()
    ratio = verdicts.loc["handshakes-grow-sevenfold", "run_value"]
    assert ratio == pytest.approx(sizes["BIKE-L3"] / sizes["P-256"], rel=0.01)

    effects = run.table("option_effects").set_index("handshake")
    resumed = effects.loc["session resumption"]
    saving = verdicts.loc["optimisations-save-bytes"]
    assert f"resumption ({-100 * resumed['added_bytes'] / resumed['plain_bytes']:.1f})" in saving["run_why"]
    assert saving["run_verdict"] == "not comparable"


@pytest.mark.fast
def test_the_claim_on_savings_needs_all_three_optimisations(make_trials):
    options = [{}, {"resumption": True}, {"certificate_compression": "zlib"}, {"ca_signature": "Falcon-512"}]
    rows = []
    for block in (1, 2, 3):
        rows += [
            option | {"repetition": block, "handshake_bytes": 500 + block if option else 1000}
            for option in options
        ]
    trials = make_trials(rows).assign(signature="ML-DSA-44")
    claim = CLAIMS["optimisations-save-bytes"]
    assert judge(claim, trials, CELL).verdict == "supported"
    assert judge(claim, trials[~trials["resumption"]], CELL).why.endswith("with and without resumption")
    assert judge(claim, trials.assign(signature="ECDSA-P-256"), CELL).verdict == "not measured"


@pytest.mark.parametrize(
    ("name", "delay_ms"), [("post-quantum-share-is-small", 10), ("hybrids-add-little", 0)]
)
def test_a_claim_about_three_kems_is_not_measured_until_all_have_run(make_trials, name, delay_ms):
    kems = ["Kyber768", "NTRU-HPS-2048-677", "BIKE-L3"]
    rows = []
    for kem in ["P-256", *kems, *(f"P256-{kem}" for kem in kems)]:
        rows += [
            {"kem": kem, "repetition": block, "latency_ms": 40 + len(kem) * block / 1000}
            for block in (1, 2, 3)
        ]
    trials = make_trials(rows).assign(delay_ms=delay_ms)
    assert judge(CLAIMS[name], trials, CELL).verdict == "supported"
    without_bike = judge(CLAIMS[name], trials[~trials["kem"].str.contains("BIKE")], CELL)
    assert without_bike.verdict == "not measured"
    assert "BIKE-L3" in without_bike.why


def test_sizes_and_packets_transfer_anywhere(verdicts):
    names = ["lattice-kems-add-few-packets", "bike-needs-many-packets", "size-costs-bandwidth"]
    assert set(verdicts.loc[names, "run_verdict"]) == {"supported"}
    assert not verdicts.loc[names, "provisional"].any()
