"""Other tools' results and other papers' tables. The samples are in the tools' formats, with figures of our own."""

import math
import re

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.commands import assert_refused, pqlab_command
from support.paths import ROOT

import pqlab
from pqlab import PqlabError
from pqlab.report import primitives
from pqlab.workflows.importing import MOST_BYTES

HOQUE = (ROOT / "data/published/hoque2026_handshakes.csv").read_text()
PREAMBLE = """Configuration info
==================
Target platform:  x86_64-Linux-6.1
OQS version:      0.13.0 (major: 0, minor: 13, patch: 0)
CPU exts active:  AES AVX2
"""


def speed_run(name, *rows, unit="CPU cycles: mean", sizes=""):
    lines = ["Speed test", "==========", "Started at 2026-01-02 03:04:05"]
    lines += [f"Operation | Iterations | Total time (s) | Time (us): mean | pop. stdev | {unit} | pop. stdev"]
    lines += ["--------- | ---:| ---:| ---:| ---:| ---:| ---:", f"{name} | | | | | | "]
    for operation, mean_us in rows:
        lines += [
            f"{operation} | {3e6 / mean_us:.0f} | 3.000 | {mean_us:.3f} | 1.250 | {mean_us * 2000:.0f} | 77"
        ]
    return "\n".join([*lines, sizes, "Ended at 2026-01-02 03:04:14", ""])


SPEED_KEM = PREAMBLE + speed_run(
    "ML-KEM-512",
    *(("keygen", 12.125), ("encaps", 14.375), ("decaps", 16.625)),
    sizes="public key bytes: 800, ciphertext bytes: 768, secret key bytes: 1632, shared secret key bytes: 32",
)
LEO = """Algorithm,Operation,Iterations,Total time (s),Time (us): mean,pop. stdev,High-prec time (ns): mean,pop. stdev
Kyber512,keygen,24000,3.000,125.125,2.125,125100,2100
Kyber512,encaps,20000,3.000,150.375,3.125,150300,3100
sntrup761,keygen,20000,3.001,150.125,4.125,150100,4100
"""
OPENSSL = """Doing ML-KEM-768 keygen ops for 1s: 12500 ML-KEM-768 KEM keygen ops in 1.00s
version: 3.6.5
type             16 bytes     64 bytes
sha256          100000.00k   300000.00k
                   sign    verify    encrypt   decrypt   sign/s verify/s  encr./s  decr./s
rsa  3072 bits 0.002000s 0.000050s 0.000050s 0.002500s    500.0  20000.0  20000.0    400.0
                              sign    verify    sign/s verify/s
 384 bits ecdsa (nistp384)   0.0001s   0.0003s   8000.0   3200.0
                              op      op/s
 253 bits ecdh (X25519)   0.0000s  25000.0
                               keygen    encaps    decaps keygens/s  encaps/s  decaps/s
                 ML-KEM-768 0.000080s 0.000025s 0.000000s   12500.0   40000.0       inf
                               keygen     signs    verify keygens/s    sign/s  verify/s
                    rsa3072 1.430000s 0.002000s 0.000050s       0.7     500.0   20000.0
"""
TABLE = "kem,signature,concurrency,latency_ms,rtt_ms\nx25519,ECDSA,1,1245,4.7\nmlkem512,MySig,4,2.5,\n"


@pytest.fixture
def imported(tmp_path):
    def of(text, **options):
        number = len(list(tmp_path.glob("*.txt")))
        (file := tmp_path / f"{number}.txt").write_bytes(text.encode())
        return pqlab.import_results(file, out=tmp_path / f"run {number}", **options)

    return of


def means(results):
    return results.table("summary").set_index(["algorithm", "operation"])["mean_us"]


def test_speed_kem_gives_times_cycles_and_sizes(imported):
    results = imported(SPEED_KEM)
    summary = results.table("summary")
    assert list(summary["mean_us"]) == [12.125, 14.375, 16.625]
    assert list(summary["mean_cycles"]) == [24250, 28750, 33250]
    assert set(summary["source"]) == {"imported"} and set(summary["host"]) == {"x86_64-Linux-6.1"}
    sizes = results.table("sizes").iloc[0]
    assert (sizes.public_key_bytes, sizes.ciphertext_or_signature_bytes, sizes.secret_key_bytes) == (
        800,
        768,
        1632,
    )


def test_several_runs_are_repetitions_and_their_digest_is_not(imported):
    def run(*rows):
        return speed_run("ML-DSA-44", *rows, unit="High-prec time (ns): mean")

    runs = [run(("keypair", mean_us), ("sign", 500)) for mean_us in (100, 110, 120)]
    digest = run(("1. keypair", 100), ("2. keypair", 110), ("3. keypair", 120))
    keygen = imported("".join(runs) + digest).table("summary").iloc[0]
    assert (keygen.operation, keygen.kind, keygen.trials, keygen.mean_us) == ("keygen", "signature", 3, 110)
    assert keygen.mean_us_ci_high == pytest.approx(110 + 4.303 * 10 / math.sqrt(3), abs=0.01)
    assert math.isnan(keygen.mean_cycles)


def test_runs_from_two_machines_are_never_averaged(imported):
    summary = imported(SPEED_KEM + SPEED_KEM.replace("x86_64", "aarch64")).table("summary")
    assert summary["host"].nunique() == 2 and set(summary["trials"]) == {1}


def test_leo_has_one_heading_twice_and_algorithms_that_we_lack(imported):
    results = imported(LEO, host="pi")
    assert means(results).to_dict() == {
        ("Kyber512", "keygen"): 125.125,
        ("Kyber512", "encaps"): 150.375,
        ("sntrup761", "keygen"): 150.125,
    }
    assert list(results.table("summary")["sd_us"]) == [2.125, 3.125, 4.125]
    assert "sntrup761" in results.warnings()[0] and results.setup()["hosts"] == "pi"


def test_openssl_times_come_from_the_more_precise_column(imported):
    results = imported(OPENSSL)
    found = means(results).sort_index()
    assert list(found["ECDSA-P-384", "sign"]) == [125] and list(found["X25519", "derive"]) == [40]
    assert list(found["RSA-3072", "keygen"]) == [1_430_000]
    assert found["ML-KEM-768", "decaps"].isna().all()
    assert len(found["RSA-3072", "sign"]) == 2, "OpenSSL's two tests of RSA are not two runs of one"
    assert "CPU time" in results.provenance()


def as_german(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def with_grouping(text):
    return as_german(text).replace(";1245;", ";1.245;").replace(";24000;", ";24.000;")


SAVINGS = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title and blank rows": lambda text: "Results, by kem\n\n" + text.replace("\n", "\n\n"),
    "lower case": lambda text: text.lower().replace("mysig", "MySig"),
}
SHEET_SAVINGS = {
    "semicolons and decimal commas": as_german,
    "grouped digits": with_grouping,
    "tabs": lambda text: text.replace(",", "\t"),
    "empty cells at the ends": lambda text: text.replace("\n", ",,\n") + ",,,\n",
}
TEXT_SAVINGS = {
    "a line in a cell": lambda text: "".join(f'"{line}";;\n' for line in text.splitlines()),
    "split into cells": lambda text: re.sub(
        r" *\| *| {2,}", ";", re.sub(r"(?<=\d)\.(?=\d+(s|\s))(?<!\d\.\d\.)(?<!-6\.)", ",", text)
    ),
}


@pytest.mark.parametrize(
    ("clean", "save"),
    [
        pytest.param(clean, save, id=f"{name}, {how}")
        for name, clean, more in (
            ("liboqs", SPEED_KEM, TEXT_SAVINGS),
            ("openssl", OPENSSL, TEXT_SAVINGS),
            ("leo", LEO, SHEET_SAVINGS),
            ("table", TABLE, SHEET_SAVINGS),
        )
        for how, save in (SAVINGS | more).items()
    ],
)
def test_a_file_saved_by_a_spreadsheet_gives_the_same(imported, clean, save):
    assert save(clean) != clean
    expected, found = (
        imported(text)
        .table("summary")
        .drop(columns=["origin_note", "host", "implementation"], errors="ignore")
        for text in (clean, save(clean))
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("time,power_mw\n1,2\n", "give --into"),
        (LEO.replace("125.125", "125125"), "line 2: '125125' .* decimal mark"),
        (LEO.replace("150.375", "-150.375"), "line 3: .* below zero"),
        (LEO.replace("150.375", "#DIV/0!"), "line 3: .* not a number"),
        (LEO.replace("Time (us): mean,pop. stdev", "pop. stdev,Time (us): mean"), "does not follow a mean"),
        (LEO.splitlines()[0], "holds no figure"),
        (SPEED_KEM[: SPEED_KEM.index("16.625")], "line 14: .* cut off"),
        (SPEED_KEM.replace("ML-KEM-512 | | | | | | \n", ""), "no algorithm is named"),
        ("Forked child 0\n" + OPENSSL, "without -multi"),
        ("+F9:12:100.0:200.0:300.0\n", "without -mr"),
        (OPENSSL.splitlines()[0], "standard output"),
        (OPENSSL.replace("8000.0", "80.0"), "line 8: .* disagree"),
        (TABLE + "X25519,ECDSA-P-256,1,3,4\n", "line 4: an earlier line has the same"),
        (TABLE.replace(",4,", ",2.5,"), "line 3: .* no number of clients"),
        (TABLE.replace("latency_ms,rtt_ms", "latency_s,rtt"), "no column of figures"),
        ("kem;signature;latency_ms\nX25519;ECDSA;1,245\n", "thousands or a fraction"),
        ("x" * (MOST_BYTES + 1), "larger than 1 MB"),
    ],
    ids=lambda it: it[:20],
)
def test_a_doubtful_file_is_refused_with_its_cause_and_leaves_nothing(imported, tmp_path, text, says):
    with pytest.raises(PqlabError, match=says):
        imported(text)
    assert not list(tmp_path.glob("run *"))


@pytest.mark.parametrize("blank", ["inf", "", "NaN"])
def test_inf_and_empty_cells_are_missing_not_zero(imported, blank):
    summary = imported(LEO.replace("125.125,2.125,125100", f"{blank},2.125,{blank}")).table("summary")
    assert list(summary["mean_us"].isna()) == [True, False, False]
    assert list(imported(TABLE.replace("4.7", blank)).table("summary")["rtt_ms"].isna()) == [True, True]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.sampled_from([SPEED_KEM, LEO, OPENSSL, TABLE]),
    st.floats(0, 1),
    st.integers(0, 30),
    st.text('|,;" \n.1s', max_size=3),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(imported, text, where, length, insert):
    start = int(where * len(text))
    try:
        results = imported(text[:start] + insert + text[start + length :])
    except PqlabError as error:
        assert ".txt" in str(error)
    else:
        assert set(results.table("summary")["source"]) == {"imported"}


def test_a_papers_table_shows_and_compares_under_its_origin(tmp_path, reference):
    (tmp_path / "theirs.csv").write_text(HOQUE)
    assert (
        pqlab_command("import", "theirs.csv", "--out", "theirs", "--origin", "Doe 2027").stdout == "theirs\n"
    )
    shown = pqlab_command("show", "theirs").stdout
    assert "source: imported" in shown and "Doe 2027, theirs.csv" in shown
    same = pqlab.compare("theirs", "hoque2026").ratios
    assert len(same) == 60 * 9 and set(same["ratio"].dropna()) == {1}, "its HQC names no parameter set"
    ours, published = (pqlab.compare(reference, other) for other in ("theirs", "hoque2026"))
    assert "Doe 2027" in str(ours) and set(ours.ratios["b_source"]) == {"imported"}
    both = ours.ratios.merge(published.ratios, on=["kem", "signature", "concurrency", "metric"])
    assert len(both) and both["ratio_ci_low_x"].equals(both["ratio_ci_low_y"])


def test_an_import_is_set_beside_other_results_but_never_taken_for_a_run(imported, tmp_path):
    results = imported(LEO)
    ratios = pqlab.compare(results, "abbasi2025").ratios.set_index(["operation", "b_host"])["ratio"]
    assert ratios["keygen", "E1"] == pytest.approx(125.125 / 40)
    assert "Imported from" in primitives.operations_table(results, 1).caption
    with pytest.raises(PqlabError, match="Compare two of one study"):
        pqlab.compare(results, "hoque2026")
    for given_as in (results, tmp_path):
        with pytest.raises(PqlabError, match="pqlab measured"):
            pqlab.claims(given_as)


def test_an_import_overwrites_nothing_and_notices_damage(imported):
    results = imported(LEO)
    with pytest.raises(PqlabError, match="overwrites nothing"):
        pqlab.import_results("0.txt", out=results.folder)
    next(results.folder.glob("trials/*/*.parquet")).write_bytes(b"broken")
    with pytest.raises(PqlabError, match=r"Import 0\.txt again"):
        pqlab.load(results.folder)


def test_the_two_kinds_of_import_are_not_mixed():
    assert_refused(pqlab_command("import", "x.csv", "--out", "a", "--into", "b"), "--out RUN", "--into RUN")


def test_an_empty_openssl_cell_is_that_operations_and_no_others(imported):
    text = "version: 3.6.5;;;;;;;\n;keygen;encaps;decaps;keygens/s;encaps/s;decaps/s;\n"
    for end in (";", ""):
        times = imported(f"{text}ML-KEM-768;;0,000025s;0,000040s;;40000;25000{end}\n").table("summary")
        assert times.set_index("operation")["mean_us"].dropna().to_dict() == pytest.approx(
            {"encaps": 25, "decaps": 40}
        )
    with pytest.raises(PqlabError, match="lack their unit"):
        imported(f"{text}ML-KEM-768;0,00002;0,000025;0,00004;50000;40000;25000;\n")


def test_two_builds_and_two_platforms_stay_apart_under_one_host_name(imported):
    def run(extensions, mean_us, platform="x86_64"):
        preamble = PREAMBLE.replace("CPU exts active:  AES AVX2", extensions).replace("x86_64", platform)
        return preamble + speed_run("ML-KEM-512", ("keygen", mean_us))

    text = run("CPU exts active:  NEON", 50, "aarch64") + run("", 40, "aarch64") + run("", 35)
    text += run("CPU exts compile-time:  SSE", 30) + run("CPU exts compile-time:  AVX2", 10)
    assert sorted(imported(text, host="lab").table("summary")["mean_us"]) == [10, 30, 35, 40, 50]


def test_a_name_without_its_bars_still_heads_its_rows(imported):
    text = SPEED_KEM + speed_run("ML-KEM-768", ("keygen", 20)).partition("---:\n")[2].replace(
        " | | | | | | ", ""
    )
    assert imported(text).table("summary").query("algorithm == 'ML-KEM-768'")["mean_us"].tolist() == [20]


def test_a_gap_in_a_table_of_spaces_is_refused(imported):
    heading = "kem signature latency_ms rtt_ms\n"
    with pytest.raises(PqlabError, match="line 2: a value is missing"):
        imported(f"{heading}X25519 ECDSA      4.7\n")
    assert imported(f"{heading}X25519 ECDSA nan 4.7\n").table("summary")["rtt_ms"].tolist() == [4.7]
