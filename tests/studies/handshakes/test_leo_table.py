"""Importing PQC-LEO's tables of `openssl s_time`. The figures are invented."""

import pytest
from support.imports import (
    HANDSHAKE_TABLE,
    WAYS_TO_SAVE_A_TABLE,
    assert_import_refused,
    assert_same_figures,
    imported,
    imported_together,
)

import pqlab
from pqlab import PqlabError, report

pytestmark = pytest.mark.fast

FIGURES = (
    "Reused Session ID,Connections in User Time,User Time (s),Connections Per User Second,"
    "Connections in Real Time,Real Time (s)"
)
HEADER = f"Signing Algorithm,KEM Algorithm,{FIGURES}\n"


def lines(first, second, connections):
    full = f"{first},{second},,{connections},4.00,{connections / 4:.2f},{connections},31\n"
    return full + f"{first},{second},*,9300,3.00,3100.00,9300,31\n"


def table(connections=6200):
    return HEADER + lines("MLDSA44", "MLKEM512", connections)


CLASSICAL = (
    f"Ciphersuite,Classic Algorithm,{FIGURES}\n"
    + lines("TLS_CHACHA20_POLY1305_SHA256", "prime256v1", 31000)
    + lines("TLS_AES_256_GCM_SHA384", "prime256v1", 12400)
    + lines("TLS_AES_256_GCM_SHA384", "secp521r1", 1550)
    + lines("TLS_AES_256_GCM_SHA384", "RSA_3072", 3100)
)


def rates(results):
    return (
        results.table("summary")[["kem", "signature", "concurrency", "handshakes_per_s"]].to_numpy().tolist()
    )


def test_the_rate_is_that_of_full_handshakes_in_real_time():
    results = imported(table())
    assert rates(results) == [["ML-KEM-512", "ML-DSA-44", 1, 200]]
    assert "The rows of resumed sessions (*) were left out." in results.warnings()


@pytest.mark.parametrize("way", WAYS_TO_SAVE_A_TABLE)
@pytest.mark.parametrize("clean", [table(), CLASSICAL], ids=["post-quantum", "classical"])
def test_a_table_saved_by_a_spreadsheet_gives_the_same(clean, way):
    assert_same_figures(clean, WAYS_TO_SAVE_A_TABLE[way](clean))


def test_the_classical_table_gives_one_cipher_suite_and_guesses_no_key_exchange():
    results = imported(CLASSICAL)
    assert rates(results) == [
        ["P-256", "ECDSA-P-256", 1, 400],
        ["P-521", "ECDSA-P-521", 1, 50],
        ["unknown", "RSA-3072", 1, 100],
    ]
    assert "Only the rows of the cipher suite TLS_AES_256_GCM_SHA384 were read." in results.warnings()
    other = imported("kem,signature,handshakes_per_s\nX25519,RSA-3072,1\nP-256,ECDSA,100\n")
    assert list(pqlab.compare(results, other).ratios["ratio"]) == [4]


def test_both_layouts_together_give_ratios_to_the_classical_suite():
    results = imported_together({"pqc/pqc_base_results_run_1.csv": table(), "classic/c_run_1.csv": CLASSICAL})
    assert results.table("ratios").set_index("kem")["ratio"]["ML-KEM-512"] == pytest.approx(0.5)


def test_numbered_runs_are_repetitions_and_their_copies_and_averages_are_not():
    results = imported_together(
        {
            "base/pqc_base_results_avg.csv": table(6200),
            "base/pqc_base_results_run_1.csv": table(5890) + lines("falcon512", "MLKEM512", 310),
            "base/pqc_base_results_run_2.csv": table(6200) + lines("falcon512", "MLKEM512", 310),
            "base/pqc_base_results_run_3.csv": table(6510) + lines("falcon512", "MLKEM512", 310),
            "base/saved again_run_4.csv": table(6510) + lines("falcon512", "MLKEM512", 310) + "\n",
            "MLDSA44/tls_handshake_MLDSA44_run_1.csv": table(5890),
        }
    )
    summary = results.table("summary")
    assert list(summary["trials"]) == [3, 3]
    assert list(summary["handshakes_per_s"]) == pytest.approx([200, 10])
    # 200 × exp(± 4.303 × 10 ÷ √3 ÷ 200)
    assert summary["handshakes_per_s_ci_low"][0] == pytest.approx(176.6, abs=0.2)
    assert summary["handshakes_per_s_ci_high"][0] == pytest.approx(226.5, abs=0.2)
    caption = report.suite_heatmap(results, "handshakes_per_s").caption
    assert "and 3 more (PQC-LEO's" in caption
    assert "95% intervals" in caption


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"machine_1/a_run_1.csv": table(), "machine_2/a_run_1.csv": CLASSICAL}, "of different machines"),
        ({"pi/a_run_1.csv": table(310), "laptop/a_run_2.csv": table()}, "different figures for ML-KEM-512"),
        ({"pi.csv": table(310), "laptop.csv": table()}, "different figures for ML-KEM-512"),
        ({"leo.csv": table(), "paper.csv": HANDSHAKE_TABLE}, "not measured alike"),
    ],
)
def test_different_machines_or_tools_are_not_merged(files, says):
    with pytest.raises(PqlabError, match=says):
        imported_together(files)


def test_a_test_that_gave_no_result_is_missing():
    results = imported(table() + "MLDSA44,MLKEM768,,N/A,N/A,N/A,N/A,N/A\nMLDSA44,MLKEM1024,,,,,,\n")
    assert list(results.table("summary")["handshakes_per_s"].isna()) == [False, True, True]


DOUBTFUL = {
    "lacks 'Real Time": table().replace("Real Time (s)", "Time"),
    "line 3: 'yes' .* neither empty nor": table().replace("*", "yes"),
    "line 2: '0' under 'Real Time": table().replace(",31\n", ",0\n"),
    "holds no figure": HEADER,
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_a_doubtful_table_is_refused_with_its_cause(cause):
    assert_import_refused(DOUBTFUL[cause], says=cause)
