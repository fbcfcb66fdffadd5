"""Importing the output of `openssl speed`."""

import pytest
from support.imports import (
    HANDSHAKE_TABLE,
    OPENSSL_SPEED,
    SPEED_FILES,
    SPEED_KEM,
    WAYS_TO_SAVE_A_TABLE,
    WAYS_TO_SAVE_OUTPUT,
    assert_import_refused,
    assert_same_figures,
    imported,
)

pytestmark = pytest.mark.fast

SHEET_HEADING = "version: 3.6.5;;;;;;;\n;keygen;encaps;decaps;keygens/s;encaps/s;decaps/s;\n"
LEO_KEMS = (SPEED_FILES / "pqc-leo-tls-speed.csv").read_text()


def test_times_come_from_the_more_precise_column():
    results = imported(OPENSSL_SPEED)
    means_us = results.table("summary").set_index(["algorithm", "operation"])["mean_us"].sort_index()
    assert list(means_us["ECDSA-P-384", "sign"]) == [125]
    assert list(means_us["X25519", "derive"]) == [40]
    assert list(means_us["RSA-3072", "keygen"]) == [1_430_000]
    assert means_us["ML-KEM-768", "decaps"].isna().all()
    assert len(means_us["RSA-3072", "sign"]) == 2, "OpenSSL's two tests of RSA are not two runs of one"
    assert "CPU time" in results.provenance()


@pytest.mark.parametrize("line_end", [";", ""])
def test_an_empty_cell_is_that_operations_and_no_others(line_end):
    summary = imported(f"{SHEET_HEADING}ML-KEM-768;;0,000025s;0,000040s;;40000;25000{line_end}\n").table()
    means_us = summary.set_index("operation")["mean_us"].dropna()
    assert means_us.to_dict() == pytest.approx({"encaps": 25, "decaps": 40})


@pytest.mark.parametrize("way", WAYS_TO_SAVE_OUTPUT)
def test_output_saved_by_a_spreadsheet_gives_the_same(way):
    assert_same_figures(OPENSSL_SPEED, WAYS_TO_SAVE_OUTPUT[way](OPENSSL_SPEED))


def test_leos_table_of_kems_is_in_seconds():
    summary = imported(LEO_KEMS).table().set_index(["algorithm", "operation"])
    assert summary.loc["ML-KEM-512", "mean_us"].to_dict() == {"keygen": 50, "encaps": 40, "decaps": 80}


def test_leos_table_of_signatures_has_oqs_providers_names():
    summary = imported(
        "Algorithm,Keygen,Signs,Verify,Keygen/s,sign/s,verify/s\nfalcon512,0.008,0.00025,5e-05,125.0,4000.0,20000.0"
    ).table()
    means_us = summary.set_index(["algorithm", "operation"]).loc["Falcon-512", "mean_us"]
    assert means_us.to_dict() == {"keygen": 8000, "sign": 250, "verify": 50}


@pytest.mark.parametrize("way", [way for way in WAYS_TO_SAVE_A_TABLE if way != "grouped digits"])
def test_leos_table_saved_by_a_spreadsheet_gives_the_same(way):
    assert_same_figures(LEO_KEMS, WAYS_TO_SAVE_A_TABLE[way](LEO_KEMS))


def test_oqs_providers_code_and_openssls_own_are_not_averaged():
    summary = imported(LEO_KEMS + "mlkem512,0.000025,0.000020,0.000040,40000.0,50000.0,25000.0\n").table()
    keygen = summary.query("algorithm == 'ML-KEM-512' and operation == 'keygen'").set_index("implementation")
    assert keygen["mean_us"].to_dict() == {"OpenSSL": 50, "OpenSSL, oqs-provider": 25}


def test_a_remark_below_leos_table_is_no_algorithm():
    assert_same_figures(LEO_KEMS, LEO_KEMS + "Measured twice\n")


def test_a_title_that_names_openssl_does_not_make_a_table_its_output():
    assert imported("OpenSSL 3.5.1 on a Pi\n" + HANDSHAKE_TABLE).study == "handshakes"


DOUBTFUL = {
    "a time is in seconds": LEO_KEMS.replace("0.000050", "0.05"),
    "holds no figure": LEO_KEMS.splitlines()[0],
    "both liboqs and": OPENSSL_SPEED + SPEED_KEM,
    "without -multi": "Forked child 0\n" + OPENSSL_SPEED,
    "without -mr": "+F9:12:100.0:200.0:300.0\n",
    "standard output": OPENSSL_SPEED.splitlines()[0],
    "line 8: .* disagree": OPENSSL_SPEED.replace("8000.0", "80.0"),
    "lack their unit": f"{SHEET_HEADING}ML-KEM-768;0,00002;0,000025;0,00004;50000;40000;25000;\n",
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_doubtful_output_is_refused_with_its_cause(cause):
    assert_import_refused(DOUBTFUL[cause], says=cause)
