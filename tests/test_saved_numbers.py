"""No number of a reference run or a published set changes unnoticed.

Each exhibit is also given each run of every other study. It must refuse that with a `PqlabError`: any other
exception fails the test, and so does a result, since no digest is saved for it.
"""

import json

import pytest
from support.intervals import assert_sound_intervals
from support.paths import ROOT
from support.saved_numbers import ACROSS_RUNS, DIGESTS, PUBLISHED_SETS, REFERENCE_RUNS, digests_of, opened

SLOW_CASES = [pytest.param(name, marks=pytest.mark.slow) for name in (*REFERENCE_RUNS, ACROSS_RUNS)]


@pytest.mark.parametrize("name", [*PUBLISHED_SETS, *SLOW_CASES])
def test_every_table_and_exhibit_is_as_it_was_saved(name, monkeypatch):
    monkeypatch.chdir(ROOT)  # A warning may name the run by its path from the working folder.
    saved = json.loads(DIGESTS.read_text())[name]
    assert digests_of(name) == saved, (
        "If the change is meant, run `make notebooks`. tests/support/saved_numbers.py says how to see it in full."
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", REFERENCE_RUNS)
def test_every_interval_has_its_scope_and_no_positive_one_reaches_zero(name):
    assert_sound_intervals(opened(name), "across replicates")
