"""Damage to a run of format 3 is named, costs only the trials near it, and never changes a number."""

import shutil
from pathlib import Path

import pytest
from support.paths import DATA
from support.run_folders import contents, flip_a_bit
from support.synthetic_runs import manifest, measure, measurement, opened, whole_trials

import pqlab
from pqlab.errors import PqlabError
from pqlab.store.format import PlannedTrial
from pqlab.store.reader import is_finished
from pqlab.store.table_files import read_footer_bytes
from pqlab.store.writer import open_writer

pytestmark = pytest.mark.fast

TRIALS = 64
TRIALS_IN_A_ROW_GROUP = 4
ALL = list(range(1, TRIALS + 1))
ATTEMPTS = "tables/attempts/001.parquet"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("damage") / "run", TRIALS)


@pytest.fixture
def folder(original):
    return Path(shutil.copytree(original, "run"))


def lost_trials(run):
    return sorted(set(ALL) - set(whole_trials(run)))


def cut(file, length):
    file.write_bytes(file.read_bytes()[:length])


def rows_length(file):
    return file.stat().st_size - len(read_footer_bytes(file))


def test_a_flipped_bit_among_the_rows_costs_one_row_group(folder):
    file = folder / ATTEMPTS
    last = rows_length(file) - 1
    for offset in [*range(0, last, last // 12), last]:
        flip_a_bit(file, offset)
        run = opened(folder)
        lost = lost_trials(run)
        assert len(lost) == TRIALS_IN_A_ROW_GROUP
        assert run.damaged == [f"{ATTEMPTS} (trials {lost[0]} to {lost[-1]})"]
        assert all("sizes" in trial.intact_tables for trial in run.trials)
        flip_a_bit(file, offset)


@pytest.mark.parametrize("from_the_end", [1, 6, 100, 5000])
def test_a_damaged_footer_is_named_and_costs_nothing(folder, from_the_end):
    flip_a_bit(folder / ATTEMPTS, -from_the_end)
    run = opened(folder)
    assert (run.damaged, lost_trials(run)) == ([f"{ATTEMPTS} (its footer)"], [])


@pytest.mark.parametrize("harm", [flip_a_bit, Path.unlink, lambda file: cut(file, 0)])
def test_a_damaged_copy_of_a_footer_is_named_and_costs_nothing(folder, harm):
    harm(folder / "tables/attempts/_001.footer")
    run = opened(folder)
    assert (run.damaged, lost_trials(run)) == (["tables/attempts/_001.footer"], [])


def test_a_cut_file_keeps_the_trials_before_the_cut(folder):
    cut(folder / ATTEMPTS, rows_length(folder / ATTEMPTS) - 1)
    run = opened(folder)
    assert lost_trials(run) == [61, 62, 63, 64]
    assert f"{ATTEMPTS} (trials 61 to 64)" in run.damaged


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda file: cut(file, 0), lambda file: shutil.rmtree(file.parent)]
)
def test_a_lost_file_is_named_and_is_not_taken_for_a_table_without_rows(folder, harm):
    harm(folder / ATTEMPTS)
    run = opened(folder)
    assert all(trial.read("attempts") is None and len(trial.read("sizes")) == 1 for trial in run.trials[:3])
    assert run.damaged[-1].startswith("tables/attempts")
    assert run.damaged[-1].endswith("(trials 1 to 64)")


def test_another_runs_file_is_not_taken_for_this_ones():
    folder = measure(Path("run"), 1)
    with open_writer(Path("other")) as writer:
        writer.write_manifest(manifest(1))
        with writer.attempt(PlannedTrial(1, 1, {"size": 1})) as staged:
            staged.save(measurement(7))
        writer.finish()
    shutil.copytree("other/tables/attempts", folder / "tables/attempts", dirs_exist_ok=True)
    run = opened(folder)
    assert (run.damaged, whole_trials(run)) == (["tables/attempts (trial 1)"], [])


@pytest.mark.parametrize("name", ["trials.jsonl", "trials.copy.jsonl"])
def test_a_finished_run_loses_nothing_with_a_line_of_its_log(folder, name):
    file = folder / name
    file.write_bytes(file.read_bytes().replace(b'"repetition":5,', b'"repetition":6,'))
    run = opened(folder)
    assert run.damaged == [f"{name} (line 9)", f"{name} (line 10)"]
    assert (lost_trials(run), run.trials[4].repetition, run.aborted()) == ([], 5, [])


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: cut(file, 5000)])
def test_a_finished_run_loses_nothing_with_the_end_of_its_log_and_can_be_extended(folder, harm):
    harm(folder / "trials.jsonl")
    run = opened(folder)
    assert (run.damaged, lost_trials(run)) == (["trials.jsonl (some lines are missing)"], [])
    assert is_finished(folder)
    assert whole_trials(opened(measure(folder, TRIALS + 1))) == [*ALL, TRIALS + 1]


def test_a_damaged_line_of_an_unfinished_run_costs_one_trial_which_is_measured_again():
    folder = measure(Path("run"), 4, stop_after=3)
    log = folder / "trials.jsonl"
    flip_a_bit(log, log.read_bytes().index(b'"crc32"') + 9)
    run = opened(folder)
    assert (run.damaged, whole_trials(run)) == (["trials.jsonl (line 2)"], [2, 3])
    assert whole_trials(opened(measure(folder, 4))) == [1, 2, 3, 4]


def test_a_damaged_journal_costs_one_table_of_one_trial():
    folder = measure(Path("run"), 4, stop_after=3)
    flip_a_bit(folder / "journal", -20)
    run = opened(folder)
    assert (run.damaged, whole_trials(run)) == (["journal (sizes of trial 3)"], [1, 2])
    run = opened(measure(folder, 4))
    assert (run.damaged, whole_trials(run)) == (["tables/sizes (trial 3)"], [1, 2, 4])


def test_a_copied_file_or_line_counts_once_and_is_named(folder):
    for name in ("002.parquet", "001 copy.parquet"):
        shutil.copy(folder / ATTEMPTS, folder / "tables/attempts" / name)
    lines = (folder / "trials.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "trials.jsonl").write_bytes(b"".join(lines + lines[:2]))
    run = opened(folder)
    assert (whole_trials(run), run.saved_count, run.damaged, run.aborted()) == (ALL, TRIALS, [], [])
    assert run.repeated == ["trials.jsonl (line 131)", "tables/attempts/002.parquet"]


def test_a_copied_line_does_not_finish_a_run():
    folder = measure(Path("run"), 2, stop_after=1)
    (folder / "trials.jsonl").write_bytes(2 * (folder / "trials.jsonl").read_bytes())
    assert (opened(folder).saved_count, is_finished(folder)) == (1, False)
    assert whole_trials(opened(measure(folder, 2))) == [1, 2]


def test_a_log_whose_line_ends_were_changed_is_whole(folder):
    for file in folder.glob("*.jsonl"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    run = opened(folder)
    assert (run.damaged, lost_trials(run), run.is_finished) == ([], [], True)


@pytest.mark.parametrize("stop_after", [None, 2], ids=["finished", "unfinished"])
def test_reading_writes_nothing_and_a_run_that_is_moved_meanwhile_says_so(stop_after):
    folder = measure(Path("run"), 2, stop_after)
    with (folder / "trials.jsonl").open("ab") as log:
        log.write(b'{"event":"beg')
    before = contents(folder)
    assert whole_trials(opened(folder)) == [1, 2]
    assert contents(folder) == before

    run = opened(folder)
    folder.rename("elsewhere")
    with pytest.raises(PqlabError, match="Load it again"):
        whole_trials(run)


def test_the_uncompressed_copy_of_an_early_run_stands_in_for_its_footer():
    early = shutil.copytree(DATA / "two-replicates", Path("early"))
    whole = pqlab.load(early).table("attempts")
    flip_a_bit(early / ATTEMPTS, -20)
    run = pqlab.load(early)
    assert run.table("attempts").equals(whole)
    assert run.damaged == [f"{ATTEMPTS} (its footer)"]
