"""Listing runs."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.paths import DATA, REFERENCE_5G
from support.run_folders import flip_a_bit, unfinish

import pqlab
from pqlab import PqlabError
from pqlab.cli import keeping

pytestmark = pytest.mark.fast


def copy_of(fixture, name):
    return shutil.copytree(DATA / fixture, Path("data/runs", name))


def test_each_run_and_each_run_of_an_archive_has_a_row_oldest_first():
    unfinish(copy_of("two-replicates", "cut"), trials_kept=3)
    pqlab.note(copy_of("stand-in-pis", "pis"), "fan off")
    copy_of("imported-table", "theirs")
    pqlab.pack([DATA / "own-study", DATA / "two-replicates"], out="data/runs/sent.zip")
    Path("data/runs/plots").mkdir()
    Path("data/runs/todo.txt").touch()

    listed = pqlab.list_runs()
    columns = ["name", "study", "source", "state", "trials", "planned_trials"]
    assert listed[columns].to_numpy(na_value=None).tolist() == [
        ["pis", "handshakes", "measured", "finished", 18, 18],
        ["sent.zip/own-study", "ssh_login", "measured", "finished", 9, 9],
        ["cut", "handshakes", "measured", "unfinished", 3, 16],
        ["sent.zip/two-replicates", "handshakes", "measured", "finished", 16, 16],
        ["theirs", "handshakes", "imported", "finished", None, None],
    ]
    assert listed["notes"][0].endswith("UTC: fan off")
    assert listed["started_utc"][0].floor("min") == pd.Timestamp("2026-12-25 10:54Z")
    assert listed["problem"].isna().all()
    assert pqlab.load(listed["folder"][1]).study == "ssh_login"
    assert list(pqlab.list_runs("data/runs/sent.zip/own-study")["name"]) == ["sent.zip/own-study"]


def test_a_5g_path_comes_with_its_kind_of_ran(capsys):
    keeping.list_runs([REFERENCE_5G])
    assert "5g, emulated RAN" in capsys.readouterr().out


def _remove_manifests(run):
    for file in run.glob("manifest*"):
        file.unlink()


@pytest.mark.parametrize(
    ("fixture", "damage", "says"),
    [
        ("two-replicates", _remove_manifests, "manifest.json is damaged"),
        ("two-replicates", lambda run: flip_a_bit(run / "manifest.copy.json"), "manifest.copy.json in"),
        ("two-replicates", lambda run: flip_a_bit(run / "trials.jsonl"), "trials.jsonl (line"),
        ("two-replicates", lambda run: (run / "tables/samples/001.parquet").unlink(), "samples/001.parquet"),
        ("two-replicates", lambda run: shutil.rmtree(run / "tables"), "tables in"),
        ("stand-in-pis", lambda run: shutil.rmtree(run / "trials/00004"), "trials/00004"),
    ],
)
def test_a_damaged_run_is_a_row_that_says_so(fixture, damage, says, capsys):
    damage(copy_of(fixture, "bad"))
    copy_of("own-study", "good")
    state = "unreadable" if damage is _remove_manifests else "damaged"
    assert pqlab.list_runs().set_index("name")["state"].to_dict() == {"bad": state, "good": "finished"}
    keeping.list_runs()
    assert says in capsys.readouterr().out


def test_a_cut_archive_is_a_row_that_says_so():
    archive = pqlab.pack(DATA / "own-study", out="data/runs/x.zip")
    archive.write_bytes(archive.read_bytes()[:-100])
    (row,) = pqlab.list_runs().to_dict("records")
    assert (row["name"], row["state"]) == ("x.zip", "unreadable")
    assert "data/runs/x.zip is damaged or cut short" in row["problem"]


def test_names_and_notes_stay_text_in_every_format(capsys):
    pqlab.note(copy_of("own-study", "=1+1 \udcfc"), "50% of\n\\input{x}")
    printed = {}
    for output_format in ("text", "csv", "json", "latex"):
        keeping.list_runs(output_format=output_format)
        printed[output_format] = capsys.readouterr().out
    assert len(printed["text"].splitlines()) == 2
    assert "\n'=1+1" in printed["csv"]
    assert json.loads(printed["json"])[0]["notes"].endswith("50% of\n\\input{x}")
    assert r"50\% of" in printed["latex"]
    assert r"\input" not in printed["latex"]


def test_no_run_is_an_empty_table_and_a_wrong_folder_is_an_error():
    assert pqlab.list_runs().empty
    assert list(pqlab.list_runs()) == list(pqlab.list_runs(DATA / "own-study"))
    with pytest.raises(PqlabError, match="data/rnus is no folder"):
        pqlab.list_runs("data/rnus")
