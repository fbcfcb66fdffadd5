"""Stored runs: old ones open, damaged ones open in part, and newer ones are refused."""

import itertools
import json
import shutil

import pandas as pd
import pytest
from support.commands import pqlab_command
from support.paths import DATA, FORMAT_2
from support.run_folders import contents, edit_manifest, flip_a_bit

import pqlab
from pqlab.results.catalogue import newest_runs
from pqlab.store import manifest
from pqlab.store.reader import is_finished


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DATA / "stand-in-pis", tmp_path / "run")


def test_a_run_of_format_1_opens_whole(folder):
    run = pqlab.load(folder)
    assert (run.manifest["format_version"], run.integrity_warnings()) == (1, [])
    on_disk = sum(len(pd.read_parquet(file)) for file in folder.glob("trials/*/attempts.parquet"))
    assert (
        len(run.table("attempts"))
        == len(run.table("connections"))
        == run.table("summary")["attempted"].sum()
        == on_disk
    )
    assert set(run.table("attempts")["replicate"]) == {1}
    never_filled = {"aborted", "user_plane", "forwarders"}
    not_yet_recorded = {"disturbance", "noise_floor", "with_and_without", "messages", "message_sizes"}
    assert all(len(run.table(name)) for name in set(run.tables) - never_filled - not_yet_recorded)


@pytest.mark.parametrize(
    ("name", "first_result"),
    [
        ("handshakes", 1.4016),
        ("handshakes-5g", 32.238),
        ("harness", 91.8847),
        ("load", 1699.6606),
        ("network", 4.0965),
        ("primitives", 12.3422),
    ],
)
def test_every_studys_run_of_format_2_opens_with_all_its_rows(name, first_result):
    folder = FORMAT_2 / name
    run = pqlab.load(folder)
    assert run.manifest["format_version"] == 2
    for table in {file.stem for file in folder.glob("trials/*/*.parquet")}:
        on_disk = sum(len(pd.read_parquet(file)) for file in folder.glob(f"trials/*/{table}.parquet"))
        assert len(run.raw_rows(table)) == on_disk, table
    for table in set(run.tables) - {"ratios"}:  # These few trials have no baseline.
        assert isinstance(run.table(table), pd.DataFrame)
    assert run.table("summary")[run.lead_column].iloc[0] == pytest.approx(first_result, abs=1e-4)


@pytest.mark.fast
def test_a_run_of_format_3_opens_whole():
    run = pqlab.load(DATA / "two-replicates")
    assert (run.manifest["format_version"], run.integrity_warnings()) == (3, [])
    assert run.setup()["trials"] == "16 of 16, idle baselines included, and 8 added for disturbed ones"
    blocks = {(trial.replicate, trial.repetition, trial.replaces) for trial in run.stored.all_trials}
    assert blocks == {(1, 1, None), (1, 2, None), (1, 3, 1), (2, 4, None), (2, 5, None), (2, 6, 4)}
    assert [len(run.table(name)) for name in ("attempts", "connections", "samples")] == [36, 36, 12]
    assert list(run.control_trials()["completed"]) == [3] * 6

    first = run.table("attempts").iloc[0]
    columns = ["trial", "kem", "connection_id", "start_ns", "latency_ms"]
    assert list(first[columns]) == [2, "X25519MLKEM768", 4906674092986013048, 2616888500009, 1.0248]
    summary = run.table("summary")
    assert list(summary["latency_ms"]) == pytest.approx([2.5608889, 4.2572667])
    assert summary[["replicates", "disturbed_trials"]].to_numpy().tolist() == [[2, 6], [2, 6]]
    assert run.table("disturbance")["other_cpu_percent"][0] == pytest.approx(93.2, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "trials_lost", "missing"),
    [
        ("attempts.parquet", 1, None),
        ("trial.json", 1, None),
        ("connections.parquet", 0, "rtt_ms"),
        ("samples.parquet", 0, "energy_mj_per_conn"),
        ("rails.parquet", 0, None),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_loads(folder, capsys, name, trials_lost, missing):
    whole = pqlab.load(folder).trials()
    file = folder / "trials" / f"{whole['trial'][0]:05}" / name
    file.write_text(file.read_text()[:50]) if name.endswith("json") else flip_a_bit(file)
    run = pqlab.load(folder)
    assert f"{file.relative_to(folder)} in run is damaged" in capsys.readouterr().err
    assert list(run.trials()["latency_ms"]) == list(whole["latency_ms"][trials_lost:])
    assert missing is None or list(run.trials()[missing].isna()) == [True] + [False] * (len(whole) - 1)
    assert all(run.table(table) is not None for table in run.tables)


@pytest.mark.slow
def test_a_damaged_manifest_is_named_and_its_copy_used(folder):
    (folder / "manifest.json").write_text("{")
    result = pqlab_command("show", folder)
    assert (result.returncode, "manifest.json in run is damaged" in result.stderr) == (0, True)
    (folder / "manifest.copy.json").unlink()
    with pytest.raises(pqlab.PqlabError, match="and so is its copy"):
        pqlab.load(folder)


def test_damage_that_leaves_the_json_valid_is_noticed(folder):
    whole = pqlab.load(folder).trials()
    record = folder / "trials" / f"{whole['trial'][0]:05}" / "trial.json"
    record.write_text(record.read_text().replace('"end_ns": ', '"end_ns": 1', 1))
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text().replace('"role"', '"rule"'))
    run = pqlab.load(folder)
    assert run.damaged == ["manifest.json", str(record.relative_to(folder))]
    assert list(run.trials()["handshakes_per_s"]) == list(whole["handshakes_per_s"][1:])


def test_a_newer_format_is_refused(folder):
    (folder / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(pqlab.PqlabError, match=r"format version 99.*Update pqlab"):
        pqlab.load(folder)


def test_a_copied_trial_does_not_count_twice(folder):
    before = pqlab.load(folder).table("summary")
    for trial in list(folder.glob("trials/*")):
        shutil.copytree(trial, trial.with_name(f"{trial.name} copy"))
    shutil.copytree(folder / "trials/00001", folder / "trials/00099")
    run = pqlab.load(folder)
    assert run.table("summary").equals(before)
    warnings = run.integrity_warnings()
    assert (len(warnings), run.setup()["trials"]) == (19, "18 of 18, idle baselines included")
    assert warnings[0] == "trials/00001 copy in run is a copy of other trials and was left out."
    assert warnings[-1] == "trials/00099 in run is a copy of other trials and was left out."

    shutil.rmtree(folder / "trials/00002")
    assert not is_finished(folder)
    assert not pqlab.load(folder).stored.is_finished


def test_an_unfinished_run_of_format_2_opens_and_says_why_it_cannot_resume(tmp_path):
    folder = shutil.copytree(FORMAT_2 / "handshakes", tmp_path / "old")
    before = contents(folder)
    with pytest.raises(pqlab.PqlabError, match="an earlier release measured it, in format 1 or 2"):
        pqlab.run("handshakes", testbed="local", out=folder)
    assert contents(folder) == before
    run = pqlab.load(folder)
    assert len(run.stored.trials) == 4
    assert "Repeat its command" not in run.integrity_warnings()[0]


def test_the_newest_finished_run_is_chosen(folder, tmp_path):
    for name, started in (("b", "2090"), ("a", "2091"), ("unfinished", "2092")):
        copy = shutil.copytree(folder, tmp_path / name)
        edit_manifest(copy, lambda manifest, started=started: manifest.update(started_utc=started))
    shutil.rmtree(tmp_path / "unfinished/trials/00001")
    assert newest_runs(tmp_path) == {"handshakes": tmp_path / "a"}


@pytest.mark.slow
def test_changing_a_table_does_not_change_the_run(reference):
    table = reference.table("summary")
    table.loc[0, "latency_ms"] = -1
    assert reference.table("summary")["latency_ms"][0] > 0


@pytest.mark.fast
@pytest.mark.parametrize("reads_before", range(4))
def test_a_manifest_that_is_replaced_while_it_is_read_is_not_taken_for_edited(
    tmp_path, monkeypatch, reads_before
):
    folder = shutil.copytree(DATA / "two-replicates", tmp_path / "run")
    read_file = manifest.read_json_object
    reads = itertools.count()

    def read_beside_a_writer(file):
        if next(reads) == reads_before:
            edit_manifest(folder, lambda content: content.update(testbed="other"))
        return read_file(file)

    monkeypatch.setattr(manifest, "read_json_object", read_beside_a_writer)
    stored = manifest.read_manifest(folder)
    assert (stored.content["testbed"], stored.damaged_files) == ("other", [])
