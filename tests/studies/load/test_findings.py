"""The load study's findings and its claim, on made-up searches and with a manifest that has two machines."""

import copy
import math

import pandas as pd
import pytest
from support.claims import APART, as_if, verdicts_of, with_rows
from support.paths import REFERENCE

import pqlab
from pqlab.exhibits.findings import findings_in
from pqlab.report import load
from pqlab.studies.load import analysis
from pqlab.studies.load.parameters import PROFILES

PURE = "ML-KEM-768"
HYBRID = "X25519MLKEM768"
STEADY = (0.99, 1, 1.01, 1)
NOISY = (0.2, 1, 1.8, 1)


@pytest.fixture(scope="module")
def stored():
    return pqlab.load(REFERENCE.with_name("load"))


@pytest.fixture(scope="module")
def two_hosts(stored):
    return as_if(stored, path="lan", **APART)


def searches(kem, looping_per_s, kept=0.6, broken=0.7, noise=STEADY):
    """Make a search for each factor of `noise`. `kept` and `broken` are shares of the looping clients' rate."""
    rows = pd.DataFrame({"handshakes_per_s": [looping_per_s * factor for factor in noise]})
    rows["highest_per_s"] = rows["handshakes_per_s"] * kept
    rows["next_per_s"] = rows["handshakes_per_s"] * broken
    rows["highest_share_percent"] = 100 * rows["highest_per_s"] / rows["handshakes_per_s"]
    labels = {"kem": kem, "signature": "ECDSA-P-256", "source": "measured", "replicate": 1}
    return rows.assign(**labels, repetition=rows.index + 1, attempted=100, completed=100)


def with_searches(run, *of_each_kem):
    trials = pd.concat(of_each_kem, ignore_index=True)
    tables = {"trials": trials, "summary": analysis.summarise(trials)}
    edited = copy.copy(run)
    edited.table = lambda name="summary": tables[name].copy()
    return edited


def said(run, *of_each_kem):
    return load.key_findings_text(with_searches(run, *of_each_kem)).paragraphs


def test_one_machine_gives_no_finding_and_says_why(stored):
    text = load.key_findings_text(as_if(stored, shares_machine_with=("client",))).paragraphs
    assert findings_in(text) == []
    assert "one machine" in text["one machine"]


def test_two_machines_give_the_hybrids_rate_and_its_cost(two_hosts):
    text = said(two_hosts, searches(PURE, 1000), searches(HYBRID, 800, noise=STEADY[::-1]))
    assert text["one machine"] == ""
    assert "breaks below" in text["rate headline"]
    assert text["rate summary"].startswith(f"Over a LAN, with {HYBRID} + ECDSA-P-256")
    assert "was 480 [" in text["rate summary"]
    assert "lowers the connection rate" in text["hybrid headline"]
    assert "made 0.800 [" in text["hybrid summary"]


def test_reversed_results_are_worded_as_such(two_hosts):
    text = said(two_hosts, searches(PURE, 1000), searches(HYBRID, 1300, kept=1.25, broken=1.6))
    assert "holds beyond" in text["rate headline"]
    assert "had the higher" in text["hybrid headline"]


@pytest.mark.parametrize("noise", [NOISY, (1,)], ids=["noisy", "one search"])
def test_a_run_without_narrow_intervals_decides_nothing_and_has_no_negative_rate(two_hosts, noise):
    kept = 0.8 * pd.Series(noise)
    hybrid = searches(HYBRID, 800, kept, kept + 0.1, noise)
    text = said(two_hosts, searches(PURE, 1000, noise=STEADY[: len(noise)]), hybrid)
    assert text["rate headline"].endswith("is open")
    assert text["hybrid headline"].endswith("is open")
    assert "−" not in text["rate"] + text["hybrid"]


def test_rates_that_lie_far_apart_do_not_show_where_the_limit_breaks(two_hosts):
    text = said(two_hosts, searches("X25519", 1000, kept=0.1, broken=3))
    assert text["rate headline"].endswith("is open")
    assert text["hybrid"] == ""


def test_a_limit_that_never_broke_gives_a_lower_bound(two_hosts):
    run = with_searches(two_hosts, searches(HYBRID, 1000, kept=0.5, broken=math.nan))
    text = load.key_findings_text(run).paragraphs
    assert text["rate headline"].endswith("is open")
    assert "a lower bound" in text["rate summary"]
    assert load.key_exchanges_table(run).rows[0][2].startswith("≥ 500 [")


def test_a_hybrid_that_completed_nothing_has_no_ratio(two_hosts):
    assert said(two_hosts, searches(PURE, 1000), searches(HYBRID, 0, kept=math.nan))["hybrid summary"] == ""


def test_searches_without_a_rate_are_counted(two_hosts):
    shares = pd.Series([0.5, 0.5, 0.5, math.nan])
    run = with_searches(two_hosts, searches(HYBRID, 1000, kept=shares, broken=shares + 0.1))
    assert "leaving out 1 of 4 searches" in load.key_findings_text(run).paragraphs["rate summary"]
    assert load.key_exchanges_table(run).rows[0][2].endswith("(in 3 of 4 searches)")

    text = said(two_hosts, searches(HYBRID, 1000, kept=math.nan, broken=math.nan))
    assert text["rate headline"] == "No rate that we tried kept the latency limit"


@pytest.mark.parametrize(
    ("hybrid_per_s", "noise", "verdict"),
    [(900, STEADY[::-1], "supported"), (500, STEADY[::-1], "contradicted"), (800, NOISY, "inconclusive")],
)
def test_the_claim_on_the_hybrid_follows_the_ratio_of_the_rates(two_hosts, hybrid_per_s, noise, verdict):
    rows = pd.concat([searches(PURE, 1000), searches(HYBRID, hybrid_per_s, noise=noise)], ignore_index=True)
    claim = verdicts_of(with_rows(two_hosts, rows)).loc["hybrid-keeps-the-rate"]
    assert claim["run_value"] == pytest.approx(hybrid_per_s / 1000)
    assert claim["run_verdict"] == verdict


def test_the_claim_needs_both_key_exchanges_which_every_profile_has(two_hosts):
    claim = verdicts_of(with_rows(two_hosts, searches(PURE, 1000))).loc["hybrid-keeps-the-rate"]
    assert claim["run_verdict"] == "not measured"
    assert all({PURE, HYBRID} <= set(profile["kems"]) for profile in PROFILES.values())
