"""Any single damage to a run gives the right tables, or names what is left out, or is refused in one line."""

import contextlib
import random
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from support.damages import DAMAGES, KINDS, Pair, make_pair

import pqlab
from pqlab.errors import NoTrialYetError, PqlabError
from pqlab.results.base import Results
from pqlab.results.run import Run

pytestmark = pytest.mark.fast

SEEDS = range(2)
A_FILE = re.compile(r"manifest|trials[./]|tables/|traces/|journal")


@dataclass(frozen=True)
class Undamaged:
    pair: Pair
    results: Results


@pytest.fixture(scope="module", params=KINDS)
def undamaged(request, tmp_path_factory):
    pair = make_pair(request.param, tmp_path_factory.mktemp("undamaged"))
    return Undamaged(pair, pqlab.load(pair.run))


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_single_damage_never_changes_a_number(undamaged, damage):
    for seed in SEEDS:
        check_damage(undamaged, damage, seed, Path(f"seed-{seed}/run"))


def check_damage(undamaged, damage, seed, folder):
    shutil.copytree(undamaged.pair.run, folder)
    damage(Pair(folder, undamaged.pair.other), random.Random(f"{damage.__name__} {seed}"))
    try:
        results = pqlab.load(folder)
    except PqlabError as error:
        assert_is_one_line_about_a_file(str(error))
        return
    assert results.manifest == undamaged.results.manifest
    if isinstance(results, Run):
        check_measured(results, undamaged.results)
    else:
        pd.testing.assert_frame_equal(results.table("summary"), undamaged.results.table("summary"))


def assert_is_one_line_about_a_file(message):
    assert A_FILE.search(message)
    assert "\n" not in message


def check_measured(run, whole):
    """Whatever the run still has is what it had, once. If it has less, it says so."""
    assert whole.stored.is_finished or not run.stored.is_finished
    originals = {trial.number: trial for trial in whole.stored.all_trials}
    has_lost_rows = False
    for trial in run.stored.all_trials:
        original = originals.pop(trial.number)
        assert trial.record == original.record
        has_lost_rows |= trial.intact_tables != original.intact_tables
        if "attempts" in trial.intact_tables:
            assert latencies_ms(trial) == latencies_ms(original)
    assert logs_of(run) in ([], logs_of(whole))

    # The end of an unfinished run's log can vanish without a sign, and so can all the meter logs at once.
    has_lost_trials = bool(originals) and whole.stored.is_finished
    has_lost_log = logs_of(run) != logs_of(whole) and (run.folder / "traces").exists()
    if has_lost_rows or has_lost_trials or has_lost_log:
        assert set(run.integrity_warnings()) - set(whole.integrity_warnings())
    if has_lost_rows or originals:
        with contextlib.suppress(NoTrialYetError):
            assert run.table("summary")["attempted"].sum() <= whole.table("summary")["attempted"].sum()


def latencies_ms(trial):
    return trial.read_arrow("attempts", ["latency_ms"]).to_pydict()


def logs_of(run):
    return [(trace.host, trace.origin) for trace in run.traces.newest_first]
