"""`pqlab contrast` and the choice of a baseline, on the reference runs and the published sets."""

import functools
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.commands import pqlab_command
from support.paths import DATA, REFERENCE

import pqlab
from pqlab import PqlabError, report
from pqlab.report import network
from pqlab.results.mixed_run import best_of

SPHINCS = "SPHINCS+-SHA2-128f-simple"
CLASSICAL = "P-256+ECDSA-P-256"


@functools.cache
def reference_of(study):
    return pqlab.load(REFERENCE.with_name(study))


def latencies_ms(run, kem, signature, concurrency):
    cell = run.trials().query(
        f"kem == '{kem}' and signature == '{signature}' and concurrency == {concurrency}"
    )
    return cell.sort_values("repetition")["latency_ms"].to_numpy()


def test_two_suites_get_a_row_for_each_concurrency_from_paired_blocks(reference):
    rows = pqlab.contrast(reference, a=f"X25519+{SPHINCS}", b=CLASSICAL).set_index("concurrency")

    a = latencies_ms(reference, "X25519", SPHINCS, 4)
    b = latencies_ms(reference, "P-256", "ECDSA-P-256", 4)
    of_logs = stats.ttest_rel(np.log(a), np.log(b))
    row = rows.loc[4]
    assert list(rows.index) == [1, 4, 10]
    assert list(row[["a_mean", "b_mean"]]) == pytest.approx([a.mean(), b.mean()])
    assert list(row[["ratio_ci_low", "ratio_ci_high"]]) == pytest.approx(
        np.exp(of_logs.confidence_interval())
    )
    assert list(row[["difference_ci_low", "difference_ci_high"]]) == pytest.approx(
        stats.ttest_rel(a, b).confidence_interval()
    )
    assert row["p_value"] == pytest.approx(of_logs.pvalue)
    assert list(row[["verdict", "provisional", "interval_scope"]]) == ["higher", False, "across replicates"]
    assert set(pqlab.contrast(reference, a=CLASSICAL, b=f"X25519+{SPHINCS}")["verdict"]) == {"lower"}


@pytest.mark.parametrize(
    "typed",
    [
        " x25519 + sphincs+-128F ",
        "curve25519+sphincssha2128fsimple",
        f"Signature={SPHINCS}, KEM = x25519",
        ("X25519", SPHINCS),
    ],
)
def test_a_suite_may_be_typed_in_many_ways(reference, typed):
    assert set(pqlab.contrast(reference, a=typed, b=CLASSICAL)["a"]) == {f"X25519 + {SPHINCS}"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": "X2551+ECDSA"}, r"unknown suite .* Did you mean 'X25519 \+ ECDSA-P-256'\? Choose from: "),
        ({"a": "BIKE-L1+ECDSA"}, r"did not measure BIKE-L1 \+ ECDSA-P-256. Choose from: HQC-128 \+"),
        ({"a": ""}, "has no cell with ''.* Choose from kem: "),
        ({"a": "X25519"}, "Give both sides in the same columns"),
        ({"a": "clients=4"}, "unknown column .* kem, signature, concurrency"),
        ({"a": "concurrency=5"}, "unknown concurrency '5'.* 1, 4, 10"),
        ({"a": "kem=X25519,kem=P-256"}, "gives kem twice"),
        ({"metric": "latency"}, "Did you mean 'latency_ms'"),
        ({"metric": "server_peak_temp_c"}, "has no value of server_peak_temp_c. Choose from: .*latency_ms"),
        ({"margin_percent": 0}, "a percentage above zero"),
        ({"margin_percent": float("nan")}, "a percentage above zero"),
    ],
)
def test_a_mistake_is_refused_with_the_choices(reference, arguments, message):
    with pytest.raises(PqlabError, match=message):
        pqlab.contrast(reference, **{"a": "X25519+ECDSA", "b": CLASSICAL, **arguments})


@pytest.mark.fast
def test_a_published_set_has_no_blocks_to_contrast():
    with pytest.raises(PqlabError, match="a published set, so it has no blocks"):
        pqlab.contrast("hoque2026", a="X25519+ECDSA", b=CLASSICAL)


def test_estimated_energy_is_labelled_and_decides_nothing(reference):
    rows = pqlab.contrast(reference, a=f"P-256+{SPHINCS}", b=CLASSICAL, metric="Energy mJ per conn")
    assert (rows["ratio_ci_low"] > 1).all()
    assert rows[["source", "verdict", "reason"]].drop_duplicates().to_numpy().tolist() == [
        ["estimated", "inconclusive", "estimated energy decides no verdict"]
    ]


@pytest.mark.parametrize("metric", ["retransmissions", "energy_above_idle_mj_per_conn"])
def test_what_may_be_zero_or_negative_has_a_difference_and_no_ratio(reference, metric):
    rows = pqlab.contrast(reference, a=f"P-256+{SPHINCS}", b=CLASSICAL, metric=metric)
    assert rows["difference"].notna().all()
    assert rows["ratio"].isna().all()


@pytest.mark.parametrize(
    ("study", "a", "b", "metric", "column", "values"),
    [
        ("primitives", "ml-kem-768", "X25519", "mean_us", "operation", ["keygen", "encaps", "decaps"]),
        ("load", "ML-KEM-768", "X25519", "highest_per_s", "signature", ["ECDSA-P-256"]),
        ("harness", "one worker", "baseline", "latency_ms", "concurrency", [1, 4, 20]),
        (
            "sidecar",
            "deployment=pqc_sidecar,ca=ML-DSA-87",
            "deployment=pqc_sidecar,ca=ML-DSA-44",
            "median_ms",
            "connection",
            ["pooled", "fresh"],
        ),
        (
            "sidecar",
            "pqc_sidecar",
            "native",
            "median_ms",
            "a_ca",
            np.repeat(["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"], 2),
        ),
        ("network", "X25519MLKEM768+ECDSA", "X25519+ECDSA", "latency_ms", "delay_ms", [0, 10, 30]),
    ],
)
def test_every_study_has_contrasts(study, a, b, metric, column, values):
    rows = pqlab.contrast(best_of(reference_of(study)), a=a, b=b)
    assert list(rows[column]) == list(values)
    assert set(rows["metric"]) == {metric}
    assert (rows["ratio_ci_low"] > 0).all()


def test_a_suite_is_set_against_itself_only_with_control_trials():
    old = pqlab.load(DATA / "stand-in-pis")
    suite = "+".join(old.table("summary").iloc[0][["kem", "signature"]])
    with pytest.raises(PqlabError, match="has no control trials"):
        pqlab.contrast(old, a=suite, b=suite)


def test_suites_that_never_crossed_the_same_link_are_not_contrasted():
    with pytest.raises(PqlabError, match=r"never measured .* under the same conditions"):
        pqlab.contrast(reference_of("network"), a="FrodoKEM-976-AES+ECDSA", b="P256-BIKE-L3+ECDSA")


@pytest.mark.slow
def test_the_command_prints_text_and_csv():
    arguments = ("contrast", DATA / "two-replicates", "--a", "X25519MLKEM768", "--b", "X25519")
    text = pqlab_command(*arguments, "--margin-percent", "10").stdout
    assert "a is X25519MLKEM768, and b is X25519" in text
    assert "(1) it shows neither a difference nor equivalence within 10%" in text
    assert "provisional" in text
    rows = pd.read_csv(io.StringIO(pqlab_command(*arguments, "--format", "csv").stdout))
    assert list(rows["verdict"]) == ["inconclusive"]


def test_a_chosen_baseline_gives_a_view_and_leaves_the_run_as_it_was(reference):
    def ratios_of(run, kem):
        return run.table("ratios").query(f"kem == '{kem}' and signature == 'ECDSA-P-256'")["typical_ratio"]

    of_hqc = ratios_of(reference, "HQC-128")
    view = pqlab.load(reference, baseline="hqc-128 + ecdsa")

    assert list(ratios_of(view, "P-256")) == pytest.approx(list(1 / of_hqc))
    assert set(view.table("ratios")["baseline"]) == {"HQC-128 + ECDSA-P-256"}
    assert set(reference.table("ratios")["baseline"]) == {"P-256 + ECDSA-P-256"}
    for words in (report.ratios_table(view).caption, report.latency_text(view).paragraphs["ratios"]):
        assert "HQC-128 + ECDSA-P-256" in words
        assert "classical" not in words.lower()


@pytest.mark.fast
def test_a_published_set_takes_a_baseline_by_its_own_name_for_it():
    ratios = pqlab.load("hoque2026", baseline="HQC+Falcon-512").table("ratios")
    printed = pqlab.load("hoque2026").table("summary").query("signature == 'Falcon-512' and concurrency == 4")
    cell = ratios.query("kem == 'P-256' and signature == 'Falcon-512' and concurrency == 4")
    assert cell["ratio"].iloc[0] == pytest.approx(printed.set_index("kem").loc["P-256", "latency_ms"] / 208)


@pytest.mark.slow
def test_the_network_studys_shares_follow_a_chosen_baseline():
    run = reference_of("network")
    view = pqlab.load(run, baseline="X25519MLKEM768+ECDSA")
    of_hybrid = run.table("post_quantum_share").query("kem == 'X25519MLKEM768' and delay_ms == 10")
    of_classical = view.table("post_quantum_share").query(
        "kem == 'P-256' and signature == 'ECDSA-P-256' and delay_ms == 10"
    )
    assert list(of_classical["added_ms"]) == pytest.approx(list(-of_hybrid["added_ms"]))
    assert len(of_classical) == 1
    words = network.network_text(view).paragraphs["delay"]
    assert "adds to X25519MLKEM768 + ECDSA-P-256" in words
    assert "post-quantum" not in words


def test_a_study_without_a_baseline_suite_refuses_one():
    with pytest.raises(PqlabError, match=r"no table that divides by a baseline suite.*pqlab contrast"):
        pqlab.load(reference_of("load"), baseline="X25519+ECDSA")


@pytest.mark.slow
@pytest.mark.parametrize("typed", ["response_bytes=40kB", "response_bytes=0.04 MB", "40KB"])
def test_a_size_may_have_a_unit(typed):
    run = reference_of("network-connections")
    in_bytes = pqlab.contrast(run, a="response_bytes=40000", b="response_bytes=1000", metric="ttlb_ms")
    with_unit = pqlab.contrast(run, a=typed, b="response_bytes=1kB", metric="ttlb_ms")
    pd.testing.assert_frame_equal(with_unit, in_bytes)
