"""A run of the sweep `connections` serves the paper beside an ordinary network run, and does not displace it."""

import json
import shutil

import pytest
from support.paths import REFERENCE

import pqlab
from pqlab.results.catalogue import measured_runs, newest_runs
from pqlab.results.found_run import FoundRun
from pqlab.studies.network.connection_runs import find_run_with_replies, main_run_of
from pqlab.studies.network.run import NetworkRun
from pqlab.workflows.paper.reliability import add_reliability

pytestmark = pytest.mark.fast


def copy_of(name, folder):
    return shutil.copytree(REFERENCE.with_name(name), folder / name)


def test_the_ordinary_run_stays_the_main_one_and_takes_its_replies_from_the_other(tmp_path):
    ordinary = copy_of("network", tmp_path)
    assert find_run_with_replies(ordinary) is None
    connections = copy_of("network-connections", tmp_path)
    assert newest_runs(tmp_path) == {"network": ordinary}
    assert find_run_with_replies(ordinary) == connections


def test_a_connections_run_alone_is_the_main_one(tmp_path):
    connections = copy_of("network-connections", tmp_path)
    assert newest_runs(tmp_path) == {"network": connections}
    assert find_run_with_replies(connections) == connections


def test_an_unfinished_ordinary_run_does_not_displace_a_finished_connections_run():
    runs = {run.folder.name: run for run in measured_runs(REFERENCE.parent)}
    unfinished = FoundRun(runs["network"].folder, runs["network"].manifest, is_finished=False)
    connections = runs["network-connections"]
    assert main_run_of(connections, [unfinished, connections]) is connections


def test_the_papers_limits_have_the_warnings_of_a_connections_run_beside_the_main_one(tmp_path, monkeypatch):
    ordinary = copy_of("network", tmp_path)
    copy_of("network-connections", tmp_path)
    monkeypatch.setattr(
        NetworkRun, "warnings", lambda run: [f"trials of {run.folder.name} ran hot. Cool it."]
    )
    (*_, last) = add_reliability({"network": pqlab.load(ordinary)}, tmp_path / "paper")["network"]
    paragraphs = json.loads((tmp_path / "paper" / "text" / f"{last.key}.json").read_text())
    assert paragraphs["limits"].endswith("these limits. Trials of network-connections ran hot.")
