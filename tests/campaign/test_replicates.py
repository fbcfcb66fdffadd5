"""Replicates are fresh starts, and `pqlab extend` adds to a run."""

import shutil

import pytest
from support.commands import ONE_CELL, assert_refused, pqlab_command
from support.paths import FORMAT_2

import pqlab
from pqlab.campaign.runner import PAUSE_AFTER_REPLICATE
from pqlab.testbed.host import Host
from pqlab.tls.handshake_trial import rehearsal

SMALL = ONE_CELL | {"attempts": 2, "repetitions": 2, "telemetry": False, "replacement_blocks": 0}


def blocks_by_replicate(run):
    return run.table("trials").groupby("replicate")["repetition"].agg(list).to_dict()


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_each_replicate_has_new_connections_and_keys(monkeypatch):
    keys, links = [], []
    issue, connect = rehearsal.issue_credentials, Host.connect

    def noting_key(*arguments):
        credentials = issue(*arguments)
        keys.append(credentials.key_pem)
        return credentials

    def noting_link(host):
        connect(host)
        links.append(host.link)

    monkeypatch.setattr(rehearsal, "issue_credentials", noting_key)
    monkeypatch.setattr(Host, "connect", noting_link)
    run = pqlab.run("handshakes", out="run", **SMALL | {"replicates": 3})
    assert (len(set(keys)), len(set(links))) == (3, 6)
    assert blocks_by_replicate(run) == {1: [1, 2], 2: [3, 4], 3: [5, 6]}
    assert set(run.table("attempts")["replicate"]) == {1, 2, 3}
    (cell,) = run.table("summary").to_dict("records")
    assert (cell["trials"], cell["replicates"], cell["interval_scope"]) == (6, 3, "across replicates")


def test_a_run_pauses_between_replicates_without_a_warning_and_then_goes_on(monkeypatch, capsys):
    settings = SMALL | {"replicates": 2, "testbed": "local", "out": "run"}
    monkeypatch.setenv(PAUSE_AFTER_REPLICATE, "1")
    assert blocks_by_replicate(pqlab.run("handshakes", **settings)) == {1: [1, 2]}
    assert "has only" not in capsys.readouterr().err
    monkeypatch.delenv(PAUSE_AFTER_REPLICATE)
    assert blocks_by_replicate(pqlab.run("handshakes", **settings)) == {1: [1, 2], 2: [3, 4]}


@pytest.mark.slow
def test_extending_adds_trials_and_leaves_the_earlier_ones_as_they_were():
    run = pqlab.run("handshakes", testbed="local", out="my run", **SMALL)
    earlier = run.table("attempts")
    assert any("pqlab extend 'my run' --set repetitions=3" in warning for warning in run.warnings())

    result = pqlab_command("extend", "my run", "--set", "Repetitions=3")
    assert (result.returncode, result.stdout) == (0, "my run\n")
    extended = pqlab.extend(run, replicates=2)
    assert blocks_by_replicate(extended) == {1: [1, 2, 3], 2: [4, 5, 6]}
    assert extended.table("attempts")["connection_id"].tolist()[:4] == earlier["connection_id"].tolist()
    assert extended.manifest["started_utc"] == run.manifest["started_utc"]
    assert extended.manifest["parameters"]["repetitions"] == 3
    assert extended.integrity_warnings() == []


@pytest.mark.slow
def test_an_interrupted_extension_resumes_with_the_same_command(monkeypatch):
    pqlab.run("handshakes", testbed="local", out="run", **SMALL)
    monkeypatch.setenv(PAUSE_AFTER_REPLICATE, "2")
    assert "has only 4 of its 6 trials" in pqlab.extend("run", replicates=3).integrity_warnings()[0]
    monkeypatch.delenv(PAUSE_AFTER_REPLICATE)
    assert list(blocks_by_replicate(pqlab.extend("run", replicates=3))) == [1, 2, 3]


@pytest.mark.slow
def test_a_refused_extension_changes_nothing(bench):
    testbed = bench.pair()
    run = pqlab.run("handshakes", testbed=testbed, out="run", **SMALL)
    before = contents(run.folder)
    refusals = {
        "Give that file again": {"repetitions": 3},
        "was present and is now absent": {"repetitions": 3, "testbed": "local"},
        "not the number to add": {"repetitions": 1},
        "Give a larger total": {"repetitions": 2},
        "keeps its `attempts`": {"attempts": 5},
        "--set repetitions=N": {},
        "repetitions": {"repetitions": "many"},
    }
    for message, arguments in refusals.items():
        with pytest.raises(pqlab.PqlabError, match=message):
            pqlab.extend("run", **arguments)
    assert contents(run.folder) == before
    assert len(pqlab.extend("run", testbed=testbed, repetitions=3).table("trials")) == 3


def test_a_run_of_an_earlier_format_or_no_run_is_refused_with_the_reason():
    shutil.copytree(FORMAT_2 / "handshakes", "old")
    assert_refused(pqlab_command("extend", "old", "--set", "repetitions=9"), "earlier release", "still open")
    with pytest.raises(pqlab.PqlabError, match="is no run"):
        pqlab.extend("nowhere", repetitions=9)
