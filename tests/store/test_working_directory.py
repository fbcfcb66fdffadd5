"""A run that was opened by a relative path stays readable when a notebook changes its directory."""

import pytest
from support.paths import DATA

import pqlab


@pytest.mark.fast
@pytest.mark.parametrize("name", ["stand-in-pis", "two-replicates"])
def test_rows_are_read_from_where_the_run_was_opened(name, tmp_path, monkeypatch):
    expected = pqlab.load(DATA / name).table("attempts")
    monkeypatch.chdir(DATA)
    run = pqlab.load(name)
    monkeypatch.chdir(tmp_path)
    assert run.table("attempts").equals(expected)
