"""docs/how-to/two-pis.md leads from the wheel to a paper. No time that these tests see is a measurement."""

import re

import pytest
from rehearsal.firmware import watts
from rehearsal.network import BOARD_ADDRESSES
from rehearsal.reader import QUICK_PAPER, is_left_out
from support.pdfs import text_of

import pqlab

pytestmark = pytest.mark.rehearsal

CORTEX_A76 = "0xd0b"


@pytest.mark.parametrize("board", BOARD_ADDRESSES)
def test_a_board_has_the_processor_and_the_pages_of_a_pi_5(laptop, board):
    processors = re.findall(r"CPU part\s*: (\w+)", laptop.run_on_board(board, "cat /proc/cpuinfo"))
    assert set(processors) == {CORTEX_A76}
    assert laptop.run_on_board(board, "getconf PAGESIZE") == "16384\n"


def test_a_board_has_no_compiler_no_python_and_no_route_out(laptop):
    assert laptop.run_on_board("pi-a", "command -v cc gcc python3 python; ip route show default") == ""


def test_the_laptop_runs_the_pqlab_of_the_wheel(laptop):
    location = laptop.run("python -c 'import pqlab; print(pqlab.__file__)'")
    assert location.startswith(f"{laptop.home}/.venv/")


def test_doctor_finds_the_boards_prepared(printed):
    report = printed["pqlab doctor --testbed lab.yml"]
    for host in ("ue1", "ue2"):
        assert re.search(rf"ok +{host} +power +pmic reads {watts('idle'):.2f} W", report)
        assert re.search(rf"ok +{host} +governor +the governor is performance", report)
        assert re.search(rf"ok +{host} +link +the traffic crosses Ethernet \(eth0\), 1,000 Mbit/s", report)


def test_the_first_measurement_completes_and_holds_the_replayed_power(laptop):
    run = pqlab.load(laptop.home / "first")
    summary = run.table("summary")
    assert list(summary["kem"]) == ["X25519", "ML-KEM-768"]
    assert (summary["completed"] == summary["attempted"]).all()
    assert set(summary["path"]) == {"lan"}
    readings_w = run.table("samples").groupby("host")["power_mw"].max() / 1e3
    assert readings_w.to_dict() == pytest.approx({"ue1": watts("busy"), "ue2": watts("busy")})


def test_the_paper_is_of_these_boards(laptop):
    text = text_of(laptop.home / "paper/build/paper.pdf")
    assert "Measured over a LAN (ue2: aarch64, 2 cores)" in text
    assert "How far these results hold" in text
    assert "No host identified itself as a Raspberry Pi" in text_of(
        laptop.home / "paper/build/supplement.pdf"
    )


@pytest.mark.skipif(is_left_out(QUICK_PAPER), reason="PQLAB_REHEARSE_QUICK_PAPER=1 adds the quick paper")
def test_the_quick_paper_has_both_studies(laptop):
    studies = {pqlab.load(folder).record.study for folder in (laptop.home / "data/runs").iterdir()}
    assert studies == {"handshakes", "primitives"}
    assert "We measured 20 suites" in text_of(laptop.home / "paper/build/paper.pdf")


def test_the_paper_names_a_command_that_a_wheel_has_for_a_missing_study(laptop):
    assert "pqlab paper --studies" in text_of(laptop.home / "paper/build/supplement.pdf")
