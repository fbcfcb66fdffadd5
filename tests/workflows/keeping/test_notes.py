"""Notes on runs."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options, pqlab_command
from support.paths import DATA
from support.projects import SLEEPING, make_project
from support.run_folders import contents, unfinish

import pqlab
from pqlab import PqlabError
from pqlab.cli import showing
from pqlab.store.notes import read_notes
from pqlab.store.writer import open_writer

SMALL = ONE_CELL | {"attempts": 2, "telemetry": False, "replacement_blocks": 0}


def texts(folder):
    return [note.text for note in read_notes(Path(folder))]


@pytest.fixture
def run():
    return shutil.copytree(DATA / "two-replicates", Path("run"))


@pytest.mark.fast
@pytest.mark.parametrize("fixture", ["stand-in-pis", "own-study", "two-replicates", "imported-table"])
def test_a_run_of_any_format_takes_dated_notes_and_no_file_of_it_changes(fixture, capsys):
    shutil.copytree(DATA / fixture, "run")
    loaded = pqlab.load("run")
    start = datetime.now(UTC)
    pqlab.note("run", "fan off")
    pqlab.note(loaded, "  Müller's lab\r\nroom 2 ")

    first, second = read_notes(Path("run"))
    assert (first.text, second.text) == ("fan off", "Müller's lab\nroom 2")
    assert start <= first.written <= second.written <= datetime.now(UTC)
    assert contents(DATA / fixture).items() < contents("run").items()
    assert pqlab.load("run").integrity_warnings() == []
    assert f"{first.written:%Y-%m-%d %H:%M} UTC: fan off" in repr(loaded)
    showing.show("run")
    assert "UTC: Müller's lab room 2\n" in capsys.readouterr().out


@pytest.mark.fast
def test_a_note_stays_text_and_out_of_the_tables(run, capsys):
    pqlab.note(run, "<script>alert(1)</script> \x1b[2J")
    assert "&lt;script&gt;" in pqlab.load(run)._repr_html_()
    showing.show("run")
    assert r"</script> \x1b[2J" in capsys.readouterr().out
    showing.show("run", output_format="csv")
    assert "script" not in capsys.readouterr().out


@pytest.mark.fast
def test_notes_at_once_and_while_the_run_is_measured_are_all_kept(run):
    remarks = [f"remark {number}" for number in range(40)]
    with open_writer(run), ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda remark: pqlab.note(run, remark), remarks))
    assert sorted(texts(run)) == sorted(remarks)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("place", "text", "says"),
    [("run", " \n", "empty"), ("run", "x" * 10_001, "10,000"), ("run", 7, "is text"), ("rnu", "x", "no run")],
    ids=["empty", "long", "number", "no run"],
)
def test_a_bad_note_is_refused(run, place, text, says):
    with pytest.raises(PqlabError, match=says):
        pqlab.note(place, text)
    assert contents(run) == contents(DATA / "two-replicates")


@pytest.mark.fast
def test_a_bad_note_is_refused_before_anything_is_measured():
    with pytest.raises(PqlabError, match="the note is empty"):
        pqlab.run("handshakes", note="")
    with pytest.raises(PqlabError, match="Did you mean 'note'"):
        pqlab.run("handshakes", notes="fan off")
    assert not Path("data").exists()


@pytest.mark.fast
def test_a_note_may_be_edited_by_hand_and_other_files_are_no_notes(run):
    pqlab.note(run, "fan of")
    (file,) = (run / "notes").iterdir()
    file.write_bytes(b"\xef\xbb\xbffan off\r\n")
    shutil.copy(file, file.with_stem(f"{file.stem} copy"))
    (run / "notes/todo.txt").write_text("buy a fan")
    assert texts(run) == ["fan off"]


@pytest.mark.slow
def test_a_note_has_no_part_in_resuming_and_outlasts_extending_and_pooling():
    command = ["run", "handshakes", "--testbed", "local", *as_options(SMALL), "--note", "-3 dB"]
    folder = Path(pqlab_command(*command).stdout.strip())
    for note in ("-3 dB", "after lunch"):
        unfinish(folder, trials_kept=0)
        assert pqlab.run("handshakes", testbed="local", note=note, **SMALL).folder == folder
    pqlab.extend(folder, repetitions=2)
    assert texts(folder) == ["-3 dB", "after lunch"]

    namesake = Path("other", folder.name)
    pqlab.run("handshakes", testbed="local", out=namesake, note="cold", **SMALL)
    pqlab.pool([folder, namesake], out="both")
    first = f"runs/{folder.name}"
    assert texts("both") == [f"On {first}: -3 dB", f"On {first}: after lunch", f"On {namesake}: cold"]
    assert read_notes(Path("both"))[0].written == read_notes(folder)[0].written


def test_a_study_whose_parameter_is_named_note_keeps_it():
    make_project(
        sleeping=SLEEPING.replace(
            "seconds: Grid[float] = [0.05, 0.01]", 'seconds: Grid[int] = [0]; note: str = "A"'
        )
    )
    run = pqlab.run("sleeping", testbed="local", out="run", repetitions=1, attempts=1, note="C#")
    assert (run.manifest["parameters"]["note"], texts("run")) == ("C#", [])
