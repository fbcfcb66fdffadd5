"""Which imported runs are repetitions, which stay apart, and which are copies."""

from pathlib import Path

import pytest
from support.imports import (
    LEO_TABLE,
    LIBOQS_PREAMBLE,
    OPENSSL_SPEED,
    SPEED_FILES,
    SPEED_KEM,
    imported,
    speed_run,
)

from pqlab.studies.primitives.readers import join_speeds, read_speeds

pytestmark = pytest.mark.fast

LEO_OF_OPENSSL = (SPEED_FILES / "pqc-leo-tls-speed.csv").read_text()
OTHER_LEO_TABLE = LEO_TABLE.replace("125.125", "126.125").replace("150.", "151.")
ELAPSED = "You have chosen to measure elapsed time instead of user CPU time.\n"


def openssl_run(rate, compiler="gcc -O3", cpu="CPUINFO: OPENSSL_armcap=0xbd"):
    """Every run has the same rate for P-256, as real ones may by chance."""
    return (
        f"version: 3.5.1\ncompiler: {compiler}\n{cpu}\n op op/s\n"
        f"253 bits ecdh (X25519) 0.0000s {rate:.1f}\n256 bits ecdh (nistp256) 0.0001s 10000.0\n"
    )


def liboqs_run(mean_us, setting=""):
    return f"{LIBOQS_PREAMBLE}{setting}\n{speed_run('ML-KEM-512', {'keygen': mean_us})}"


def joined(*files):
    """Join files, each given as its name and its text."""
    return join_speeds([read_speeds(Path(name), text) for name, text in files])


def runs_of_each_host(reading):
    timings = reading.tables["imported_timings"]
    first = timings.iloc[0]
    of_one_cell = timings[
        (timings["algorithm"] == first.algorithm) & (timings["operation"] == first.operation)
    ]
    return of_one_cell["host"].value_counts().to_dict()


def test_one_openssl_version_on_two_machines_stays_apart():
    results = imported((SPEED_FILES / "openssl-two-machines.txt").read_text(), host="lab")
    keygen = results.table().query("operation == 'keygen'").set_index("host")
    assert keygen["mean_us"].to_dict() == {"lab (x86 CPU 1)": 40, "lab (Arm CPU 2)": 200}
    assert set(keygen["trials"]) == {1}


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        (openssl_run(25000) + openssl_run(24000, compiler="gcc -O0"), "compiler"),
        (openssl_run(25000) + ELAPSED + openssl_run(24000), "clock"),
        (liboqs_run(10, "Compiler: gcc (12.2.0)") + liboqs_run(11, "Compiler: gcc (14.1.0)"), "compiler"),
        (liboqs_run(10, "Git commit: 1a2b") + liboqs_run(11, "Git commit: 3c4d"), "git commit"),
        (liboqs_run(10, "SHA-3: C") + liboqs_run(11, "SHA-3: OpenSSL"), "sha-3"),
        (liboqs_run(10, "OQS build flags: CMAKE_BUILD_TYPE=Debug") + liboqs_run(11), "oqs build flags"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_builds_stay_apart_and_a_note_says_how_they_differ(text, setting):
    results = imported(text)
    summary = results.table()
    assert set(summary["trials"]) == {1}
    assert [name.rpartition(", ")[2] for name in summary["implementation"].unique()] == ["build 1", "build 2"]
    assert f"builds differ in: {setting}." in results.provenance()


@pytest.mark.parametrize(
    "text", [SPEED_KEM, LEO_TABLE, OPENSSL_SPEED, LEO_OF_OPENSSL], ids=["liboqs", "leo", "openssl", "leo tls"]
)
def test_copies_are_not_repetitions(text):
    once = len(joined(("a", text)).tables["imported_timings"])
    last_timing = [line for line in text.splitlines() if "." in line][-1]
    ways = [
        [("a", text + text)],
        [("a", text.replace(last_timing, f"{last_timing}\n{last_timing}"))],
        [("a", text), ("a", text)],
        [("a", text), ("copy of a", text)],
    ]
    for files in ways:
        reading = joined(*files)
        assert len(reading.tables["imported_timings"]) == once
        assert reading.notes[-1].startswith("Left out as copies")


def test_a_table_made_of_a_run_is_a_copy_of_it():
    table = (
        "Algorithm,Operation,Iterations,Total time (s),Time (us): mean,pop. stdev,CPU cycles: mean,pop. stdev\n"
        "ML-KEM-512,keygen,300000,3.0,10.0,1.25,20000,77\n"
    )
    assert runs_of_each_host(joined(("a.csv", table), ("a.txt", liboqs_run(10)))) == {"x86_64-Linux-6.1": 1}


def test_a_rate_that_recurs_by_chance_is_a_repetition():
    assert list(imported(openssl_run(25000) + openssl_run(24000)).table()["trials"]) == [2, 2]


def test_files_of_one_platform_and_build_are_repetitions_with_a_note():
    reading = joined(("a", liboqs_run(10)), ("b", liboqs_run(11)))
    assert runs_of_each_host(reading) == {"x86_64-Linux-6.1": 2}
    assert "count as repetitions" in reading.notes[-1]


def test_files_that_name_no_machine_stay_apart():
    tables = joined(("pi/speed.csv", LEO_TABLE), ("laptop/speed.csv", OTHER_LEO_TABLE))
    assert runs_of_each_host(tables) == {"pi/speed.csv": 1, "laptop/speed.csv": 1}
    outputs = joined(("a", openssl_run(25000, cpu="")), ("b", openssl_run(24000, cpu="")))
    assert runs_of_each_host(outputs) == {"a": 1, "b": 1}


def test_a_table_of_kems_and_one_of_signatures_share_their_host():
    signatures = f"{LEO_TABLE.splitlines()[0]}\nFalcon-512,sign,6000,3.000,500.125,2.125,500100,2100\n"
    timings = joined(("kem.csv", LEO_TABLE), ("sig.csv", signatures)).tables["imported_timings"]
    assert set(timings["host"]) == {"not stated"}


def test_leos_numbered_runs_repeat_within_their_folder_and_their_average_is_left_out():
    reading = joined(
        ("machine_1/kem_speed_avg.csv", LEO_TABLE.replace("125.125", "125.625")),
        ("machine_1/test_kem_speed_1.csv", LEO_TABLE),
        ("machine_1/test_kem_speed_2.csv", OTHER_LEO_TABLE),
        ("machine_2/test_kem_speed_1.csv", LEO_TABLE.replace("125.125", "300.125")),
    )
    assert runs_of_each_host(reading) == {"machine_1": 2, "machine_2": 1}


def test_repetitions_as_far_apart_as_two_machines_get_a_warning():
    assert imported(liboqs_run(10) + liboqs_run(11)).warnings() == []
    [warning] = imported(liboqs_run(10) + liboqs_run(50)).warnings()
    assert "different machines" in warning
