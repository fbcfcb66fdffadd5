"""What was copied, moved, edited or brought from another run is named, and is never taken for the run's own."""

import json
import shutil
from pathlib import Path

import pytest
from support.damages import HOUR_S, add_steady_log, make_pair, shifted_folders
from support.paths import DATA
from support.run_folders import contents, edit_manifest, flip_a_bit
from support.synthetic_runs import measure, opened, whole_trials

import pqlab
from pqlab.campaign.resuming import require_own_trials
from pqlab.errors import PqlabError
from pqlab.store.format import sealed
from pqlab.store.reader import StoredRun, is_finished

pytestmark = pytest.mark.fast

LAST_TRIAL = 9


@pytest.fixture
def old():
    """A run of format 2, whose manifest has no id and no checksum."""
    return Path(shutil.copytree(DATA / "own-study", "run"))


def warnings_of(folder):
    return pqlab.load(folder).integrity_warnings()


def numbers_in(folder):
    return [trial.number for trial in StoredRun(folder).all_trials]


def bring_trials(folder, numbers, shift_s):
    other = shifted_folders(DATA / "own-study", Path("other"), shift_s)
    for number in numbers:
        shutil.copytree(other / f"trials/{number:05}", folder / f"trials/{number:05}", dirs_exist_ok=True)


def edit(file, **entries):
    file.write_text(json.dumps(json.loads(file.read_text()) | entries))


@pytest.mark.parametrize(("number", "shift_s"), [(1, -30), (1, 30), (5, -30), (5, 30), (8, 30), (9, -30)])
def test_another_runs_trial_is_left_out(old, number, shift_s):
    bring_trials(old, [number], shift_s)
    assert numbers_in(old) == [kept for kept in range(1, LAST_TRIAL + 1) if kept != number]
    assert warnings_of(old)[0] == f"trials/{number:05} in run comes from another run and was left out."


@pytest.mark.parametrize(
    ("numbers", "says"),
    [([9], "trials/00009 in run began long after"), ([4, 5], "trials/00006 in run began before")],
)
def test_trials_that_a_pause_or_a_clock_could_explain_are_kept_and_doubted(old, numbers, says):
    bring_trials(old, numbers, 30)
    (warning,) = warnings_of(old)
    assert warning.startswith(says)
    assert len(numbers_in(old)) == LAST_TRIAL


def test_a_run_that_was_resumed_for_its_last_trial_is_not_doubted(old):
    (old / "unfinished/00009-1").mkdir(parents=True)
    shutil.copy(old / "trials/00009/trial.json", old / "unfinished/00009-1")
    bring_trials(old, [9], HOUR_S)
    shutil.copytree(old / "unfinished/00009-1", old / "unfinished/00009-1 copy")
    assert warnings_of(old) == []
    assert list(pqlab.load(old).table("aborted")["trial"]) == [9]


def test_a_controllers_clock_that_was_wrong_for_one_trial_costs_nothing(old):
    file = old / "trials/00005/trial.json"
    record = json.loads(file.read_text()) | {"started_utc": "1970-01-01T00:00:00.000+00:00"}
    file.write_text(json.dumps(sealed(record)))
    assert StoredRun(old).foreign == []
    assert len(numbers_in(old)) == LAST_TRIAL


def test_an_extra_folder_does_not_finish_a_run(old):
    shutil.rmtree(old / "trials/00009")
    (old / "trials/00099").mkdir()
    run = StoredRun(old)
    assert (run.is_finished, run.saved_count, run.stray) == (False, 8, ["trials/00099"])


def test_a_moved_trial_is_named_in_both_places(old):
    (old / "trials/00003").rename(old / "trials/00099")
    run = StoredRun(old)
    assert (run.damaged, run.stray) == (["trials/00003 (which is missing)"], ["trials/00099"])


def test_two_manifests_without_checksums_that_differ_are_refused(old):
    file = old / "manifest.json"
    file.write_text(file.read_text().replace('"idle_w": ', '"idle_w": 1', 1))
    with pytest.raises(PqlabError, match=r"manifest.copy.json differ in hosts.server.power.model.idle_w, so"):
        pqlab.load(old)
    shutil.copy(old / "manifest.copy.json", file)
    assert warnings_of(old) == []


def test_a_parameter_of_the_wrong_type_marks_the_damaged_manifest():
    folder = Path(shutil.copytree(DATA / "two-replicates", "run"))
    whole = pqlab.load(folder).manifest
    edit(folder / "manifest.json", parameters=whole["parameters"] | {"kems": None})
    run = pqlab.load(folder)
    assert (run.manifest, run.damaged) == (whole, ["manifest.json"])


def test_an_edit_is_found_by_the_checksum_in_one_manifest_or_in_both():
    folder = measure(Path("run"), 2)
    edit(folder / "manifest.json", path="5g", format_version=7)
    assert (opened(folder).manifest.record.path, opened(folder).damaged) == ("lan", ["manifest.json"])
    edit(folder / "manifest.json", format_version=3)
    edit(folder / "manifest.copy.json", path="5g")
    with pytest.raises(PqlabError, match="is damaged or was edited, and so is its copy"):
        opened(folder)


@pytest.mark.parametrize(
    ("kind", "says"),
    [("format 2", "written after they were measured"), ("unfinished", "belong to different runs")],
)
def test_both_manifests_of_a_later_run_are_refused(kind, says):
    pair = make_pair(kind, Path(), HOUR_S)
    for file in pair.other.glob("manifest*.json"):
        shutil.copy(file, pair.run)
    with pytest.raises(PqlabError, match=says):
        pqlab.load(pair.run)


def test_both_manifests_of_an_earlier_run_are_doubted(old):
    for file in shifted_folders(old, Path("other"), -30).glob("manifest*.json"):
        shutil.copy(file, old)
    (warning,) = warnings_of(old)
    assert warning.startswith("manifest.json in run was not written when the first trial began")


@pytest.mark.parametrize(
    ("entries", "says"),
    [
        ({"planned_trials": 15}, "it plans 15, and trials.jsonl has 16"),
        ({"format_version": 2}, "it says format 2"),
        ({"hosts": {}}, "they ran on other hosts"),
    ],
)
def test_manifests_that_contradict_the_trials_are_refused(entries, says):
    folder = Path(shutil.copytree(DATA / "two-replicates", "run"))
    edit_manifest(folder, lambda manifest: manifest.update(entries))
    with pytest.raises(PqlabError, match=f"manifest.json does not describe the trials beside it: {says}"):
        pqlab.load(folder)


def test_a_path_that_pqlab_does_not_know_is_shown_as_it_is_written(old):
    edit_manifest(old, lambda manifest: manifest.update(path="wifi"))
    assert pqlab.load(old).setup()["path"] == "wifi"


def test_another_runs_lines_neither_count_nor_finish_a_run_and_stop_its_resuming():
    folder = measure(Path("run"), 3, stop_after=1)
    shutil.copy(measure(Path("other"), 3) / "trials.copy.jsonl", folder)
    run = opened(folder)
    assert (whole_trials(run), is_finished(folder)) == ([1], False)
    assert run.foreign == ["trials.copy.jsonl (lines 1 to 7)"]
    with pytest.raises(PqlabError, match=r"trials.copy.jsonl \(lines 1 to 7\) comes from another run"):
        require_own_trials(folder)


def test_two_trials_of_one_number_are_refused():
    """Two copies of an unfinished run were resumed, and a sync tool then merged them."""
    folder = measure(Path("run"), 2, stop_after=1)
    twin = measure(Path(shutil.copytree(folder, "twin")), 2)
    shutil.copy(twin / "trials.copy.jsonl", measure(folder, 2))
    with pytest.raises(PqlabError, match=r"\(line 4\) in run each have a different trial 2"):
        opened(folder)


def test_foreign_and_renamed_parquet_files_cost_nothing_and_stop_a_pool():
    pair = make_pair("format 3", Path())
    tables = pair.run / "tables/attempts"
    shutil.copy(pair.other / "tables/attempts/_001.footer", tables)
    assert (
        pqlab.load(pair.run).table("attempts").equals(pqlab.load(DATA / "two-replicates").table("attempts"))
    )

    pair = make_pair("format 3", Path("again"))
    tables = pair.run / "tables/attempts"
    shutil.copy(tables / "001.parquet", tables / "001 copy.parquet")
    shutil.copy(pair.other / "tables/attempts/001.parquet", tables / "002.parquet")
    shutil.copy(pair.other / "tables/attempts/_001.footer", tables / "_002.footer")
    assert warnings_of(pair.run) == [
        "tables/attempts/002.parquet in run comes from another run and was left out.",
        "tables/attempts/001 copy.parquet in run was copied or renamed by another program, and was left out.",
    ]
    with pytest.raises(PqlabError, match="comes from another run"):
        pqlab.pool([pair.run, pair.other], out="pool")


def server_power_mw(folder):
    return set(pqlab.load(folder).trials()["server_mean_power_mw"].round())


def test_a_copy_of_an_old_meter_log_does_not_outrank_a_newer_one(old):
    add_steady_log(old, 3000)
    add_steady_log(old, 4000)
    for suffix in ("json", "parquet"):
        shutil.copy(old / f"traces/001.{suffix}", old / f"traces/003.{suffix}")
    assert server_power_mw(old) == {4000}
    assert warnings_of(old) == ["traces/003.json in run is a copy of an earlier import and was left out."]


def test_another_runs_meter_log_does_not_take_a_hosts_energy_away(old):
    estimated = server_power_mw(old)
    other = shifted_folders(old, Path("other"), HOUR_S)
    add_steady_log(other, 9000)
    shutil.copytree(other / "traces", old / "traces")
    assert server_power_mw(old) == estimated
    assert warnings_of(old) == ["traces/001.json in run comes from another run and was left out."]


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: edit(file, host="client")])
def test_a_meter_log_whose_record_is_lost_or_edited_is_named(old, harm):
    add_steady_log(old, 3000)
    harm(old / "traces/001.json")
    run = pqlab.load(old)
    assert run.traces.newest_first == []
    assert run.damaged[0].startswith("traces/001.json")


def test_damage_to_an_import_is_named(capsys):
    folder = make_pair("imported", Path()).run
    edit(folder / "manifest.json", study="imported-primitives")
    before = contents(folder)
    assert list(pqlab.load(folder).table("summary")["latency_ms"]) == [1]
    assert "manifest.json in run is damaged" in capsys.readouterr().err
    assert contents(folder) == before

    shutil.copy(folder / "manifest.copy.json", folder / "manifest.json")
    flip_a_bit(next(folder.glob("tables/*/001.parquet")), 10)
    with pytest.raises(PqlabError, match=r"001.parquet \(trial 1\) in run is damaged.*Import 1.csv again"):
        pqlab.load(folder)
