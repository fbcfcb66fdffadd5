"""The harness study's findings, on made-up trials whose result is as expected, reversed, noisy or absent."""

import copy
import math
from dataclasses import asdict

import pandas as pd
import pytest
from support.paths import REFERENCE

import pqlab
from pqlab.exhibits.findings import findings_in
from pqlab.report import harness
from pqlab.studies.harness import analysis
from pqlab.studies.harness.harnesses import DELAYED_HARNESSES, HARNESSES, TriedHarness
from pqlab.tls.analysis.breakdown import PARTS, summarise_parts

CLASSICAL = ("P-256", "ECDSA-P-256")
STEADY = (0.99, 1, 1.01)
NOISY = (0.1, 1, 1.9)
# The exponent of the latency, and the server's CPU use in percent.
QUEUE = (1, 3)
BUSY_QUEUE = (1, 45)
FLAT = (0, 3)


@pytest.fixture(scope="module")
def stored():
    return pqlab.load(REFERENCE.with_name("harness"))


@pytest.fixture
def made_up(stored):
    """Make a run of made-up trials. Only its hosts and its path are those of the stored run."""

    def make(behaviours, levels=(1, 4, 20), noise=STEADY, crypto_ms=0.3, suite=CLASSICAL, failed=0):
        rows = []
        for name, (exponent, cpu_percent) in behaviours.items():
            for clients in levels:
                for block, factor in enumerate(noise, 1):
                    cell = dict(zip(analysis.HARNESS_CELL, (name, *suite, clients), strict=True))
                    row = cell | dict.fromkeys(PARTS, 0.0) | {"replicate": 1, "repetition": block}
                    row |= {"attempted": 10, "completed": 10 - failed, "handshakes": 10, "delayed_ack": False}
                    row |= {"latency_ms": factor * clients**exponent, "sign_ms": crypto_ms}
                    row |= {"server_own_cpu_percent": cpu_percent, "client_own_cpu_percent": 5}
                    rows.append(row | {"handshakes_per_s": 100})
        trials = pd.DataFrame(rows)
        shapes = [
            {"harness": name, **analysis.shape(of_harness, levels)}
            for name, of_harness in trials.groupby("harness", sort=False)
        ]
        tables = {
            "summary": analysis.summarise(trials),
            "shape": pd.DataFrame(shapes),
            "breakdown": summarise_parts(rows, analysis.HARNESS_CELL),
        }
        run = copy.copy(stored)
        run.table = lambda name="summary": tables[name].copy()
        run.tried = {name: tried(name) for name in behaviours}
        parameters = stored.record.parameters | {"switched_kem": suite[0], "switched_signature": suite[1]}
        run.record = stored.record.model_copy(update={"parameters": parameters})
        return run

    return make


def tried(name):
    added_ms = 7 if name in DELAYED_HARNESSES else 0
    return TriedHarness(**asdict(HARNESSES[name]), added_round_trip_ms=added_ms, tools=())


def said(run):
    return harness.key_findings_text(run).paragraphs


def test_a_switch_that_gives_the_pattern_is_named_with_its_control_and_the_caution(made_up):
    run = made_up(
        {"baseline": BUSY_QUEUE, "process": QUEUE, "round_trip": FLAT, "one_worker_round_trip": QUEUE}
    )
    text = said(run)
    assert "alone can mimic" in text["pattern headline"]
    assert "classical cryptography, when the server takes one connection at a time" in text["pattern summary"]
    assert "lengthened by 7 ms (growth exponent 1.00 [" in text["pattern summary"]
    assert "reached 20.0 [" in text["pattern"]
    assert "With the same round trip" in text["pattern"]
    assert "also appeared when each handshake starts a new client process" in text["pattern"]
    for part in ("pattern", "pattern meaning"):
        assert "does not follow" in text[part]
    assert text["pattern summary"].endswith("Their cause may differ.")

    figure = harness.pattern_figure(run, pqlab.load("hoque2026")).figure
    labels = {label.get_text() for label in figure.legends[0].get_texts()}
    assert labels == {"One at a time, +7 ms", "In parallel, +7 ms", "Published"}


@pytest.mark.parametrize(
    "behaviours",
    [
        {"baseline": QUEUE, "one_worker": QUEUE},
        {"baseline": FLAT, "bssl": QUEUE},
        {"baseline": (0.75, 3), "one_worker": QUEUE},
        {"one_worker": QUEUE},
    ],
    ids=["the baseline has it", "other code", "the control is undecided", "no control yet"],
)
def test_the_set_up_is_not_called_the_cause_unless_the_control_lacks_the_pattern(made_up, behaviours):
    text = said(made_up(behaviours))
    assert text["pattern headline"] == "A published slowdown appears on our testbed too"
    assert "alone" not in text["pattern"] + text["pattern summary"]


def test_a_post_quantum_suite_is_not_called_classical(made_up):
    text = said(made_up({"baseline": FLAT, "one_worker": QUEUE}, suite=("ML-KEM-512", "ECDSA-P-256")))
    assert "with ML-KEM-512 + ECDSA-P-256, when" in text["pattern summary"]
    assert "classical" not in text["pattern"]


def test_growth_at_a_busy_server_is_not_the_pattern(made_up):
    text = said(made_up({"baseline": FLAT, "one_worker": BUSY_QUEUE}))
    assert text["pattern headline"].startswith("No set-up that we tried")
    assert "we tried 2 ways of running the test, and did not get that pattern" in text["pattern summary"]


@pytest.mark.parametrize("noise", [NOISY, (1,)], ids=["noisy", "one trial"])
def test_a_run_without_narrow_intervals_decides_nothing(made_up, noise):
    text = said(made_up({"baseline": FLAT, "one_worker": QUEUE}, noise=noise, crypto_ms=0.1))
    assert text["pattern headline"].endswith("is open")
    assert text["share headline"].endswith("is open")


def test_one_load_gives_no_finding_on_growth_but_still_a_share(made_up):
    run = made_up({"baseline": FLAT, "one_worker": QUEUE}, levels=(1,))
    text = said(run)
    (finding,) = findings_in(text)
    assert finding.headline == "A lone handshake's own cryptography takes under half its time"
    assert "too few numbers of clients" in text["pattern untested"]
    assert harness.pattern_figure(run, pqlab.load("hoque2026")).render("png")


def test_a_run_in_which_nothing_completed_has_no_findings(made_up):
    run = made_up({"baseline": FLAT}, noise=(math.nan, math.nan), failed=10)
    assert findings_in(said(run)) == []
    assert harness.cryptography_table(run).headings == ["Not available"]


def test_the_share_is_judged_at_the_heaviest_load(made_up):
    run = made_up({"baseline": BUSY_QUEUE}, crypto_ms=0.8)
    text = said(run)
    assert text["share headline"].endswith("takes most of its time alone, but less than half under load")
    ((_, light, heavy),) = harness.cryptography_table(run).rows
    assert light.startswith("80.0 [")
    assert heavy.startswith("4.0 [")
    assert "takes most of its time" in said(made_up({"baseline": FLAT}, crypto_ms=0.8))["share headline"]


def test_the_interval_of_a_share_ends_at_the_whole(made_up):
    cells = made_up({"baseline": FLAT}, noise=(1, 1.2, 1.4), crypto_ms=0.99).table("breakdown")
    assert set(cells["cryptography_percent_ci_high"]) == {100}


def test_failed_attempts_are_counted_beside_the_times(made_up):
    text = said(made_up({"baseline": FLAT, "one_worker": QUEUE}, failed=1))
    assert "leave out the 18 of 180 attempts that failed" in text["pattern"]
    assert "leave out the 6 of 60 attempts that failed" in text["share"]
