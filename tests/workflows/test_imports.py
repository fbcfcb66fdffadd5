"""`pqlab import --out`, whatever the file's format. Each reader's own tests are with its study."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings, strategies
from support.commands import assert_refused, pqlab_command
from support.imports import (
    HANDSHAKE_TABLE,
    LEO_TABLE,
    OPENSSL_SPEED,
    SPEED_KEM,
    assert_import_refused,
    damaged,
    imported,
    imported_together,
)
from support.paths import ROOT

import pqlab
from pqlab import PqlabError
from pqlab.import_limits import RESULTS_LIMIT
from pqlab.report import primitives
from pqlab.store.reader import StoredRun
from pqlab.store.writer import RunWriter
from pqlab.workflows.importing import MOST_FILES


@pytest.mark.fast
@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param("time,power_mw\n1,2\n", "give --into", id="a meter's log"),
        pytest.param(LEO_TABLE.splitlines()[0], "holds no figure", id="only headings"),
        pytest.param("x" * (RESULTS_LIMIT.most_bytes + 1), "larger than 1 MB", id="too large"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause_and_leaves_nothing(text, says):
    assert_import_refused(text, says)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(strategies.sampled_from([SPEED_KEM, LEO_TABLE, OPENSSL_SPEED, HANDSHAKE_TABLE]).flatmap(damaged))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(text):
    try:
        results = imported(text)
    except PqlabError as error:
        assert ".txt" in str(error)
    else:
        assert set(results.table("summary")["source"]) == {"imported"}


@pytest.mark.slow
def test_a_papers_table_shows_and_compares_under_its_origin(tmp_path, reference):
    (tmp_path / "theirs.csv").write_text((ROOT / "data/published/hoque2026_handshakes.csv").read_text())
    importing = pqlab_command("import", "theirs.csv", "--out", "theirs", "--origin", "Doe 2027")
    assert importing.stdout == "theirs\n"
    shown = pqlab_command("show", "theirs").stdout
    assert "source: imported" in shown
    assert "Doe 2027, theirs.csv" in shown

    with_itself = pqlab.compare("theirs", "hoque2026").ratios
    assert len(with_itself) == 60 * 9, "its HQC names no parameter set"
    assert set(with_itself["ratio"].dropna()) == {1}

    with_import = pqlab.compare(reference, "theirs")
    with_paper = pqlab.compare(reference, "hoque2026")
    assert "Doe 2027" in str(with_import)
    assert set(with_import.ratios["b_source"]) == {"imported"}
    both = with_import.ratios.merge(with_paper.ratios, on=["kem", "signature", "concurrency", "metric"])
    assert len(both)
    assert both["ratio_ci_low_x"].equals(both["ratio_ci_low_y"])


def test_an_import_is_set_beside_other_results_but_never_taken_for_a_run(tmp_path):
    results = imported(LEO_TABLE)
    ratios = pqlab.compare(results, "abbasi2025").ratios.set_index(["operation", "b_host"])["ratio"]
    assert ratios["keygen", "E1"] == pytest.approx(125.125 / 40)
    assert "Imported from" in primitives.operations_table(results, 1).caption
    with pytest.raises(PqlabError, match="Compare two of one study"):
        pqlab.compare(results, "hoque2026")
    for given_as in (results, tmp_path):
        with pytest.raises(PqlabError, match="pqlab measured"):
            pqlab.claims(given_as)


@pytest.mark.fast
def test_an_import_overwrites_nothing_and_notices_damage():
    results = imported(LEO_TABLE)
    with pytest.raises(PqlabError, match="overwrites nothing"):
        pqlab.import_results("0.txt", out=results.folder)
    next(results.folder.glob("tables/*/*.parquet")).write_bytes(b"broken")
    with pytest.raises(PqlabError, match=r"Import 0\.txt again"):
        pqlab.load(results.folder)


@pytest.mark.fast
def test_an_import_that_was_stopped_before_its_end_is_finished_by_repeating_it(monkeypatch):
    def interrupt(_writer):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunWriter, "finish", interrupt)
        imported(LEO_TABLE)
    results = pqlab.import_results("0.txt", out="run 0")
    assert not (results.folder / "journal").exists()
    assert StoredRun(results.folder).repeated == []
    assert results.table("summary").equals(pqlab.import_results("0.txt", out="whole").table("summary"))


def test_the_two_kinds_of_import_are_not_mixed():
    assert_refused(pqlab_command("import", "x.csv", "--out", "a", "--into", "b"), "--out RUN", "--into RUN")


def test_the_command_takes_several_files_and_a_pipe_and_records_what_it_read():
    Path("more.csv").write_text("kem,signature,concurrency,latency_ms\nP-256,ECDSA,1,7\n")
    importing = pqlab_command("import", "/dev/stdin", "more.csv", "--out", "run", input=HANDSHAKE_TABLE)
    assert "read 2 files" in importing.stderr
    results = pqlab.load("run")
    assert list(results.table("summary")["latency_ms"]) == [1245, 2.5, 7]
    record = results.manifest["imported"]
    assert record["sha256"] == hashlib.sha256(HANDSHAKE_TABLE.encode()).hexdigest()
    assert record["files"] == [
        {"file": "stdin", "sha256": record["sha256"]},
        {"file": "more.csv", "sha256": hashlib.sha256(Path("more.csv").read_bytes()).hexdigest()},
    ]
    assert "Imported from stdin, more.csv" in results.provenance()


def test_several_logs_are_attached_one_at_a_time():
    assert_refused(
        pqlab_command("import", "a", "b", "--into", "run", "--host", "server"), "one log at a time"
    )
    with pytest.raises(PqlabError, match="takes one log"):
        pqlab.import_trace(["a", "b"], into="run", host="server")


@pytest.mark.fast
def test_files_of_two_studies_are_refused():
    with pytest.raises(PqlabError, match="a holds primitives and b holds handshakes"):
        imported_together({"a": SPEED_KEM, "b": HANDSHAKE_TABLE})
    assert not Path("together").exists()


@pytest.mark.fast
def test_a_copy_of_a_file_is_no_repetition(capsys):
    results = imported_together({"a": SPEED_KEM, "copy of a": SPEED_KEM})
    assert set(results.table("summary")["trials"]) == {1}
    assert "copy of a was left out, since it repeats a" in capsys.readouterr().err


@pytest.mark.fast
@pytest.mark.parametrize(
    ("files", "says"),
    [
        ("/dev/zero", "is a device"),
        ([], "from 1 to 1,000 files"),
        (["a"] * (MOST_FILES + 1), "from 1 to 1,000 files"),
        (["large"] * 21, "20 MB in all"),
    ],
)
def test_an_endless_or_oversized_input_is_refused(files, says):
    Path("large").write_text("x" * RESULTS_LIMIT.most_bytes)
    with pytest.raises(PqlabError, match=says):
        pqlab.import_results(files, out="run")
    assert not Path("run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("text", [HANDSHAKE_TABLE, SPEED_KEM], ids=["handshakes", "primitives"])
def test_names_that_are_not_utf_8_are_imported_and_shown(text):
    name = os.fsdecode(b"M\xfcller")
    Path(f"{name}.csv").write_text(text)
    options = {"errors": "surrogateescape", "env": os.environ | {"PYTHONIOENCODING": "ascii:strict"}}
    arguments = ["--out", name, "--host", name, "--origin", name]
    assert pqlab_command("import", f"{name}.csv", *arguments, **options).stdout == f"{name}\n"
    record = json.loads(Path(name, "manifest.json").read_text())["imported"]
    assert (record["file"], record["host"], record["origin"]) == ("M�ller.csv", "M�ller", "M�ller")
    shown = pqlab_command("compare", name, name, **options)
    assert shown.returncode == 0, shown.stderr


@pytest.mark.slow
def test_claims_with_only_an_import_present_give_the_published_verdicts():
    Path("table.csv").write_text(HANDSHAKE_TABLE)
    pqlab.import_results("table.csv", out="data/runs/theirs")
    verdicts = json.loads(pqlab_command("claims", "--format", "json").stdout)
    assert {verdict["published_verdict"] for verdict in verdicts} >= {"supported"}
