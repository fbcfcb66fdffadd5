"""Importing the output of liboqs's speed test, and PQC-LEO's tables."""

import math

import pytest
from support.imports import (
    LEO_TABLE,
    LIBOQS_PREAMBLE,
    SPEED_KEM,
    WAYS_TO_SAVE_A_TABLE,
    WAYS_TO_SAVE_OUTPUT,
    assert_import_refused,
    assert_same_figures,
    imported,
    speed_run,
)

pytestmark = pytest.mark.fast


def test_speed_kem_gives_times_cycles_and_sizes():
    results = imported(SPEED_KEM)
    summary = results.table("summary")
    assert list(summary["mean_us"]) == [12.125, 14.375, 16.625]
    assert list(summary["mean_cycles"]) == [24250, 28750, 33250]
    assert set(summary["source"]) == {"imported"}
    assert set(summary["host"]) == {"x86_64-Linux-6.1"}
    sizes = results.table("sizes").iloc[0]
    assert sizes.public_key_bytes == 800
    assert sizes.ciphertext_or_signature_bytes == 768
    assert sizes.secret_key_bytes == 1632


def test_several_runs_are_repetitions_and_their_digest_is_not():
    def run(means_us):
        return speed_run("ML-DSA-44", means_us, last_mean="High-prec time (ns): mean")

    runs = [run({"keypair": mean_us, "sign": 500}) for mean_us in (100, 110, 120)]
    digest = run({"1. keypair": 100, "2. keypair": 110, "3. keypair": 120})
    keygen = imported("".join(runs) + digest).table("summary").iloc[0]
    assert (keygen.operation, keygen.kind, keygen.trials, keygen.mean_us) == ("keygen", "signature", 3, 110)
    assert keygen.mean_us_ci_high == pytest.approx(110 * math.exp(4.303 * 10 / math.sqrt(3) / 110), abs=0.01)
    assert math.isnan(keygen.mean_cycles)


def test_runs_from_two_machines_are_never_averaged():
    summary = imported(SPEED_KEM + SPEED_KEM.replace("x86_64", "aarch64")).table("summary")
    assert summary["host"].nunique() == 2
    assert set(summary["trials"]) == {1}


def test_two_builds_and_two_platforms_stay_apart_under_one_host_name():
    def run(platform, extensions, mean_us):
        preamble = LIBOQS_PREAMBLE.replace("x86_64", platform)
        preamble = preamble.replace("CPU exts active:  AES AVX2", extensions)
        return preamble + speed_run("ML-KEM-512", {"keygen": mean_us})

    runs = [
        run("aarch64", "CPU exts active:  NEON", 50),
        run("aarch64", "", 40),
        run("x86_64", "", 35),
        run("x86_64", "CPU exts compile-time:  SSE", 30),
        run("x86_64", "CPU exts compile-time:  AVX2", 10),
    ]
    summary = imported("".join(runs), host="lab").table("summary")
    assert sorted(summary["mean_us"]) == [10, 30, 35, 40, 50]


def test_a_name_without_its_bars_still_heads_its_rows():
    _headings, _rule, rows = speed_run("ML-KEM-768", {"keygen": 20}).partition("---:\n")
    summary = imported(SPEED_KEM + rows.replace(" | | | | | | ", "")).table("summary")
    assert list(summary.query("algorithm == 'ML-KEM-768'")["mean_us"]) == [20]


def test_leo_has_one_heading_twice_and_algorithms_that_we_lack():
    results = imported(LEO_TABLE, host="pi")
    summary = results.table("summary").set_index(["algorithm", "operation"])
    assert summary["mean_us"].to_dict() == {
        ("Kyber512", "keygen"): 125.125,
        ("Kyber512", "encaps"): 150.375,
        ("sntrup761", "keygen"): 150.125,
    }
    assert list(summary["sd_us"]) == [2.125, 3.125, 4.125]
    assert "sntrup761" in results.warnings()[0]
    assert results.setup()["hosts"] == "pi"


@pytest.mark.parametrize("blank", ["inf", "", "NaN"])
def test_inf_and_empty_cells_are_missing_not_zero(blank):
    summary = imported(LEO_TABLE.replace("125.125,2.125,125100", f"{blank},2.125,{blank}")).table("summary")
    assert list(summary["mean_us"].isna()) == [True, False, False]


@pytest.mark.parametrize("way", WAYS_TO_SAVE_OUTPUT)
def test_output_saved_by_a_spreadsheet_gives_the_same(way):
    assert_same_figures(SPEED_KEM, WAYS_TO_SAVE_OUTPUT[way](SPEED_KEM))


@pytest.mark.parametrize("way", WAYS_TO_SAVE_A_TABLE)
def test_a_leo_table_saved_by_a_spreadsheet_gives_the_same(way):
    assert_same_figures(LEO_TABLE, WAYS_TO_SAVE_A_TABLE[way](LEO_TABLE))


DOUBTFUL = {
    "line 2: '125125' .* decimal mark": LEO_TABLE.replace("125.125", "125125"),
    "line 3: .* below zero": LEO_TABLE.replace("150.375", "-150.375"),
    "line 3: .* not a number": LEO_TABLE.replace("150.375", "#DIV/0!"),
    "does not follow a mean": LEO_TABLE.replace("Time (us): mean,pop. stdev", "pop. stdev,Time (us): mean"),
    "line 14: .* cut off": SPEED_KEM[: SPEED_KEM.index("16.625")],
    "line 12: no headings": SPEED_KEM.replace("Operation", "0peration") + SPEED_KEM,
    "no algorithm is named": SPEED_KEM.replace("ML-KEM-512 | | | | | | \n", ""),
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_a_doubtful_file_is_refused_with_its_cause(cause):
    assert_import_refused(DOUBTFUL[cause], says=cause)
