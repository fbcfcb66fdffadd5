"""Checks that every table's intervals must pass, and runs to make them on."""

import dataclasses
import re

import pqlab
from pqlab.records import OutsideUse
from pqlab.results.mixed_run import best_of
from support.paths import REFERENCE

# Written apart from `estimates.may_be_negative`, so that a mistake in that rule shows.
_SIGNED = re.compile(
    r"added_.*|.*_above_idle_.*|.*_temp_c|rest_ms|exponent|slope|intercept|pearson_r|spearman_rho"
    r"|(.*time_|.*energy_)?share_percent|saved_.*|over_baseline_percent"
)


def assert_sound_intervals(run, scope):
    """Assert that each table says what its intervals hold for, and keeps positive quantities above zero."""
    checked = 0
    for name in run.tables:
        if name in run.stored.schemas or name == "power":  # Raw rows have no intervals, and are slow to read.
            continue
        table = run.table(name)
        if "trial" in table or "repetition" in table:
            assert "replicate" in table, name
        metrics = [column.removesuffix("_ci_low") for column in table if column.endswith("_ci_low")]
        if not metrics or table.empty:
            continue
        expected_scope = "over cells" if name.startswith("correlation") else scope
        assert set(_rows_of_every_replicate(table)["interval_scope"]) == {expected_scope}, name
        for metric in filter(lambda metric: not _SIGNED.fullmatch(metric), metrics):
            # A count that was zero in every trial is no positive quantity.
            lows = table.loc[table[metric] != 0, f"{metric}_ci_low"].dropna()
            assert (lows > 0).all(), (name, metric)
            checked += len(lows)
    assert checked


def _rows_of_every_replicate(table):
    """Leave out the ratios of energy that have no interval. Short trials may give an energy in one replicate only."""
    if "metric" not in table:
        return table
    lacks_interval = table.filter(like="_ci_low").isna().all(axis="columns")
    return table[~(lacks_interval & (table["metric"] == "energy_mj_per_conn"))]


def relabelled_reference(name, disturbed_blocks):
    """Open a reference run as if each of its blocks were a replicate, and the given ones were disturbed."""
    run = best_of(pqlab.load(REFERENCE.parent / name))
    own_numbers = {trial.number for trial in run.stored.trials}
    timing_trials = [trial for trial in run.stored.all_trials if trial.purpose != "energy"]
    blocks = sorted({trial.repetition for trial in timing_trials})
    trials = []
    for trial in timing_trials:
        steal_ms = 500 if trial.repetition in disturbed_blocks else 0
        uses = dict.fromkeys(trial.windows, OutsideUse(capacity_ms=1000, steal_ms=steal_ms))
        replicate = blocks.index(trial.repetition) + 1
        record = trial.record.model_copy(update={"replicate": replicate, "outside_use": uses})
        trials.append(dataclasses.replace(trial, record=record))
    run.stored.all_trials = trials
    return run.restricted_to([trial for trial in trials if trial.number in own_numbers])
