"""Measuring the load study."""

import numpy as np
import pytest

import pqlab
from pqlab.report import load
from pqlab.study.finding import find_study

QUICK = {
    "testbed": "local",
    "kems": "X25519",
    "signatures": "ECDSA",
    "repetitions": 1,
    "in_flight": 2,
    "step_s": 0.02,
    "step_arrivals": 10,
}


def test_given_rates_are_offered_and_a_limit_that_never_broke_is_only_a_lower_bound():
    run = pqlab.run("load", **QUICK, rates="500,250", arrivals="Fixed", p99_limit_ms=60_000, timeout_s=60)
    steps = run.table("steps")
    attempts = run.table("attempts")
    assert list(steps["offered_per_s"][1:]) == [250, 500]
    assert list(steps["attempted"]) == list(attempts.groupby("step").size())
    gaps_ns = np.diff(np.sort(attempts.query("step == 1")["start_ns"]))
    assert gaps_ns == pytest.approx(4e6, abs=2)
    assert list(run.table("summary")["highest_per_s"]) == [500]
    assert any("the true one is higher" in warning for warning in run.warnings())
    paragraphs = load.load_text(run).paragraphs
    assert paragraphs["design"].startswith("Each search offered the rates 250 and 500 a second.")
    assert paragraphs["rates"].endswith("was 500 a second (X25519 + ECDSA-P-256).")
    assert "cannot test that" in paragraphs["hosts"]


def test_a_limit_that_no_rate_keeps_gives_no_rate_and_not_zero():
    run = pqlab.run("load", **QUICK, p99_limit_ms=0.001, refinements=1)
    steps = run.table("steps")
    shares = steps["offered_per_s"][1:] / steps["handshakes_per_s"][0]
    assert list(shares) == pytest.approx([0.25, 0.5, 0.75, 1, 0.125])
    assert run.table("summary")["highest_per_s"].isna().all()
    assert "no rate that was tried" in load.load_text(run).paragraphs["rates"]
    assert load.rates_table(run).rows[0][2] == "–"
    assert load.latency_figure(run).render("png")


@pytest.mark.fast
@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"rates": [0]}, "greater than 0"),
        ({"rates": 0.001}, "take over 3,600 s"),
        ({"rates": 1e6, "step_s": 3600}, "over 20,000,000 attempts"),
        ({"arrivals": "poison"}, "Did you mean 'poisson'"),
        ({"stack": "openssl", "client_process": "persistent"}, "sets its own pace"),
    ],
)
def test_an_impossible_load_is_refused_without_a_host(settings, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        find_study("load")("quick", settings)
