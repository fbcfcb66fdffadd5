"""A run of the sweep `connections` serves the paper beside an ordinary network run, and does not displace it."""

import shutil

import pytest
from support.paths import REFERENCE

from pqlab.results.catalogue import measured_runs, newest_runs
from pqlab.results.found_run import FoundRun
from pqlab.studies.network.connection_runs import find_run_with_replies, main_run_of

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
