"""Abbasi's screening, and the tables that set our means beside it and beside Table 14."""

import numpy as np
import pandas as pd
import pytest
from support.primitives import measure

import pqlab
from pqlab.report import primitives
from pqlab.studies.primitives.analysis.screening import screen


@pytest.mark.fast
@pytest.mark.parametrize(
    ("times", "kept"),
    [
        ([7], [7]),
        ([5, 5, 5], [5, 5, 5]),
        # Chauvenet's criterion misses two outliers that widen the deviation, and the modified Z-score finds them.
        ([9, 10, 10, 11, 90, 90], [9, 10, 10, 11]),
        # The modified Z-score of 18 is 3.0. It lies 2.1 deviations out, where 10 normal values have 0.36 beyond.
        ([7, 8, 9, 9, 10, 10, 12, 12, 13, 18], [7, 8, 9, 9, 10, 10, 12, 12, 13]),
    ],
)
def test_screening_drops_what_either_test_rejects(times, kept):
    assert list(screen(np.array(times, dtype=float))) == kept


def test_a_throttled_trial_stays_in_our_mean_and_leaves_the_screened_one():
    run = measure(kems="Kyber768", experiments="timing", repetitions=2, replacement_blocks=0)
    hosts = run.table("hosts")
    first_trial = hosts["trial"].min()
    run.forget_tables()
    run._made["hosts"] = hosts.assign(throttled=hosts["trial"] == first_trial)

    calls = run.timed_calls.query("operation == 'encaps'")
    unthrottled_us = calls.loc[calls["trial"] != first_trial, "duration_ns"].to_numpy() / 1e3
    cell = run.table("summary").set_index("operation").loc["encaps"]
    assert cell["mean_us"] == pytest.approx(calls["duration_ns"].mean() / 1e3)
    assert cell["screened_mean_us"] == pytest.approx(screen(unthrottled_us).mean())
    assert cell["screened_out"] == len(calls) - len(screen(unthrottled_us))
    assert ("Screened (ms)", 1) in primitives.screened_table(run).groups


@pytest.mark.fast
def test_table_14_agrees_with_its_own_differences_and_with_table_4():
    published = pqlab.load("abbasi2025")
    nist = published.table("nist")
    differences = 100 * (nist["mean_us"] / nist["nist_us"] - 1)
    assert list(differences) == pytest.approx(list(nist["difference_percent"]), abs=0.05)
    keys = ["host", "algorithm", "nist_level", "operation", "mean_us"]
    assert len(pd.merge(nist, published.table("summary"), on=keys)) == len(nist) == 15


def test_our_time_is_divided_by_the_quoted_one(reference_primitives):
    table = primitives.nist_table(reference_primitives)
    cell = table.data.query("source == 'measured' and algorithm == 'BIKE-L3' and operation == 'decaps'").iloc[
        0
    ]
    assert cell["over_nist"] == pytest.approx(cell["mean_us"] / 190)
    assert table.rows[-1][:3] == ["Falcon (level 3)", "–", "verify"]
