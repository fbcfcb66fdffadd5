"""The estimates of time and disk space that a campaign prints before it measures."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.commands import ONE_CELL
from support.projects import make_project

import pqlab
from pqlab.campaign import forecast, runner
from pqlab.campaign.schedule import BlockContents, Schedule, Slot
from pqlab.records import DisturbanceLimits
from pqlab.store import writer
from pqlab.store.format import IDLE
from pqlab.store.manifest import Design

OWN_STUDY = """
    import time

    from pqlab.study import Study


    class Slow(Study):
        def measure(self, lab, trial):
            time.sleep(0.2)
            yield {"latency_ms": 1.0}
"""


def estimated_bytes(said):
    number, unit = re.search(r"an estimated ([\d.]+) (kB|MB) of disk", said).groups()
    return float(number) * {"kB": 1e3, "MB": 1e6}[unit]


def folder_bytes(folder):
    return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())


def with_free_bytes(monkeypatch, free, total=10**12):
    monkeypatch.setattr(shutil, "disk_usage", lambda _folder: SimpleNamespace(free=free, total=total))


@pytest.mark.slow
def test_the_estimate_is_near_the_real_peak(monkeypatch, capsys):
    journal_bytes = []
    finish = writer.RunWriter.finish

    def note_and_finish(run):
        journal_bytes.append((run.folder / "journal").stat().st_size)
        finish(run)

    monkeypatch.setattr(writer.RunWriter, "finish", note_and_finish)
    # With a set number of attempts, only the compression depends on this machine's timings.
    pqlab.run("handshakes", testbed="local", out="run", **ONE_CELL | {"attempts": 1500, "repetitions": 2})
    peak_bytes = journal_bytes[0] + folder_bytes("run")
    assert 0.5 < estimated_bytes(capsys.readouterr().err) / peak_bytes < 2


def test_a_disk_that_clearly_cannot_hold_the_run_is_refused_before_anything_is_written(monkeypatch):
    with_free_bytes(monkeypatch, 2_000_000)
    with pytest.raises(pqlab.PqlabError, match=r"estimated to need \d+ MB in run, where 2 MB is free"):
        pqlab.run("handshakes", testbed="local", out="run", **ONE_CELL | {"attempts": 200_000})
    assert not Path("run").exists()


def test_a_disk_that_may_fill_gets_a_warning(monkeypatch, capsys):
    with_free_bytes(monkeypatch, 200_000)
    run = pqlab.run("handshakes", testbed="local", out="run", **ONE_CELL)
    assert "where 200 kB is free, so the disk may fill" in capsys.readouterr().err
    assert len(run.table("trials")) == 1


def test_a_file_system_that_reports_no_sizes_is_not_taken_for_full(monkeypatch, capsys):
    with_free_bytes(monkeypatch, 0, total=0)
    pqlab.run("handshakes", testbed="local", out="run", **ONE_CELL)
    assert "is free" not in capsys.readouterr().err


@pytest.mark.slow
def test_a_resumed_run_counts_what_is_left_of_every_replicate(monkeypatch, capsys):
    settings = ONE_CELL | {"replicates": 3, "cooldown_s": 0.1}
    monkeypatch.setenv(runner.PAUSE_AFTER_REPLICATE, "1")
    pqlab.run("handshakes", testbed="local", out="run", **settings)
    assert "run: 6 trials over loopback, expected to take" in capsys.readouterr().err
    monkeypatch.setenv(runner.PAUSE_AFTER_REPLICATE, "2")
    pqlab.run("handshakes", testbed="local", out="run", **settings)
    assert re.search("4 of 6 trials over loopback, expected to take .* of disk", capsys.readouterr().err)


@pytest.mark.slow
def test_an_own_study_is_estimated_from_its_first_trial_and_not_from_a_guess(monkeypatch, capsys):
    make_project(slow=OWN_STUDY)
    with_free_bytes(monkeypatch, 1000)  # One trial is too little to refuse a run on.
    pqlab.run("slow", testbed="local", out="run", repetitions=2)
    before, after, shortage = [
        line for line in capsys.readouterr().err.splitlines() if "estimated" in line and "disk" in line
    ]
    assert before.endswith("whose time and disk space will be estimated from the first")
    assert re.search(r"if the others are like trial \d, the run is expected to take about \d+ s", after)
    assert "where 1 kB is free, so the disk may fill" in shortage


@pytest.mark.fast
def test_the_missing_slots_are_those_of_every_pass_and_replicate():
    cell = {"size": 1}
    contents = BlockContents(cells=[cell, IDLE], control_cells=[cell], energy_cells=[cell])
    design = Design(
        replicates=2,
        timing_blocks=5,
        timing_block_trials=3,
        energy_blocks=2,
        energy_block_trials=3,
        replacement_blocks=1,
        limits=DisturbanceLimits(),
    )
    schedule = Schedule(design, seed=1, saved=[])
    assert schedule.count_missing_slots(contents) == {
        Slot(cell, "timing"): 10,
        Slot(cell, "control"): 10,
        Slot(IDLE, "timing"): 10,
        Slot(cell, "energy"): 4,
        Slot(IDLE, "energy"): 8,
    }
    assert schedule.count_spare_replacements() == 2


@pytest.mark.fast
@pytest.mark.parametrize(
    ("size_bytes", "words"),
    [(0, "0 kB"), (54_321, "54 kB"), (999_999, "1 MB"), (1.26e9, "1.3 GB"), (4e12, "4,000 GB")],
)
def test_a_size_has_two_digits_and_a_unit(size_bytes, words):
    assert forecast.describe_size(size_bytes) == words
