"""The registration study's exhibits stay true on any run, and never compare the times of a cell with failures."""

import re

import pytest
from support.figures import faults_of
from support.intervals import relabelled_reference
from support.registration_runs import (
    LARGEST_BURST,
    ONE_DELAY,
    REFERENCE_REGISTRATION,
    altered,
    failing,
    only,
    overflowing,
    waiting,
    with_another_suite,
)

import pqlab
from pqlab import PqlabError, report
from pqlab.report import registration
from pqlab.workflows.paper.request import check_request

NATIVE = "deployment == 'native'"
ONE_UE_OF_NATIVE = f"{NATIVE} and repetition == 1 and wave == 1 and ue == 1"
# These keep a test quick, and its grid the same whatever else the reference run has.
SMALL = f"{ONE_DELAY} and burst == 1 and n2 == 'direct' and ca == signature"
KNOWN_WAITS = waiting(f"40 + 737 * ({NATIVE}) - 8 * (deployment == 'pqc_sidecar') + 50 * (delay_ms > 0)")
NO_OVERFLOW = overflowing("burst < 0")
RUNS = {
    "only plain": [only(f"deployment == 'plain' and {LARGEST_BURST}")],
    "only fresh sidecars": [only("deployment == 'tls_sidecar' and connection == 'fresh'")],
    "only sidecars on N2": [only(f"n2 == 'sidecar' and {ONE_DELAY}")],
    "one repetition": [only(f"repetition == 1 and {ONE_DELAY}")],
    "an unfinished block": [only("trial <= 7")],
    "every UE failing": [only(SMALL), failing("ue > 0")],
    "several suites": [only(f"{ONE_DELAY} and burst == 1"), with_another_suite],
}


def paragraphs_of(run):
    return registration.findings_text(run).paragraphs


def rows_by_name(table):
    return {tuple(row[:2]): row[2:] for row in table.rows}


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_every_exhibit_is_made_of_any_run(monkeypatch, name):
    run = altered(monkeypatch, *RUNS[name])
    for function in registration.__all__:
        made = getattr(registration, function)(run)
        text = f"{made!r} {getattr(made, 'caption', '')}"
        assert not re.search(r"\b(nan|None|inf)\b|– (ms|kB|s)\b|with \.", text), function
        if function.endswith("_figure"):
            assert faults_of(made.figure) == []
        if function.endswith("_table"):
            assert {len(row) for row in made.rows} == {len(made.columns)}


@pytest.mark.slow
def test_the_sentences_follow_results_that_are_reversed(monkeypatch):
    run = altered(monkeypatch, only("burst == 1 and ca == signature"), KNOWN_WAITS, NO_OVERFLOW)
    said = paragraphs_of(run)
    assert "32.0 [32.0, 32.0] ms with PQC sidecars and 40.0 [40.0, 40.0] ms with no TLS" in said["abstract"]
    assert "−8.00 [−8.00, −8.00] ms against TLS sidecars" in said["added"]
    assert "32.0 [32.0, 32.0] ms with no added delay and 82.0 [82.0, 82.0] ms with a one-way" in said["delay"]
    assert "In the whole run, the slowest answers left 14.380 s of T3510" in said["timers"]
    assert said["failures"].endswith("none failed.")
    assert said["rate"] == said["overflows"] == ""
    assert rows_by_name(registration.wait_table(run))["Fresh", "PQC sidecars"][:2] == ["24.0", "8.00"]


@pytest.mark.slow
def test_the_survivors_times_are_marked_in_tables_and_are_nowhere_else(monkeypatch):
    run = altered(monkeypatch, only(SMALL), KNOWN_WAITS, failing(ONE_UE_OF_NATIVE))
    waits = registration.wait_table(run)
    for (_, deployment), texts in rows_by_name(waits).items():
        assert {text.endswith("‡") for text in texts} == {deployment == "Native TLS"}
    assert "compare with nothing" in waits.caption
    assert rows_by_name(registration.costs_table(run))["Fresh", "Native TLS‡"][:5] == ["–"] * 5
    assert "T3510 expired (2 UEs)" in registration.burst_table(run).caption

    said = paragraphs_of(run)
    assert not re.search(r"\b(777|745) \[", " ".join(said.values()))
    assert "We leave out native TLS" in said["wait"]
    assert "In the cells in which no UE failed" in said["timers"]
    assert "deadlock" not in said["failures"]  # No burst failed.
    for axes in registration.wait_figure(run).figure.axes:
        assert {bar.get_width() for bar in axes.patches if bar.get_width() > 0} == {40, 30, 32, 24}
        assert [text.get_text() for text in axes.texts] == ["‡ 1 failed"]
    for axes in registration.delay_figure(run).figure.axes:
        assert set(axes.collections[0].get_offsets()[:, 0].compressed()) == {40, 32}


@pytest.mark.slow
def test_no_contrast_or_comparison_uses_the_survivors_times(monkeypatch):
    run = altered(monkeypatch, only(SMALL), KNOWN_WAITS, failing(ONE_UE_OF_NATIVE))
    contrast = pqlab.contrast(run, a="deployment=native", b="deployment=plain")
    assert set(contrast["verdict"]) == {"inconclusive"}
    assert contrast["ratio"].isna().all()
    ratios = pqlab.compare(run, run).ratios.dropna(subset="ratio")
    assert set(ratios["deployment"]) == {"plain", "tls_sidecar", "pqc_sidecar"}


@pytest.mark.slow
def test_the_explorer_and_the_table_of_disturbance_mark_the_survivors_times(monkeypatch):
    altered(monkeypatch, only(SMALL), KNOWN_WAITS, failing(ONE_UE_OF_NATIVE))
    run = relabelled_reference("registration", disturbed_blocks={2})
    for table in (report.cells_table(run), report.with_and_without_table(run)):
        assert {row[0].split(",")[0] for row in table.rows if "‡" in "".join(row)} == {"native"}
        assert "‡: some attempts failed" in table.caption
    assert "plain" in [row[0].split(",")[0] for row in report.cells_table(run).rows]
    assert "the intervals hold across" in paragraphs_of(run)["wait"]


@pytest.mark.slow
@pytest.mark.parametrize(("deployment", "is_named"), [("native", True), ("pqc_sidecar", False)])
def test_the_deadlock_is_named_only_where_it_can_be_the_cause(monkeypatch, deployment, is_named):
    fresh_bursts = only(f"connection == 'fresh' and {LARGEST_BURST} and {ONE_DELAY}")
    run = altered(
        monkeypatch, fresh_bursts, KNOWN_WAITS, failing(f"deployment == '{deployment}' and ue == 1")
    )
    said = paragraphs_of(run)
    assert ("deadlock" in said["failures"]) == is_named
    assert "on fresh connections, where UEs failed" in said["rate"]


@pytest.mark.slow
def test_an_overflow_is_marked_where_there_was_one(monkeypatch):
    bursts = only(f"{LARGEST_BURST} and {ONE_DELAY} and ca == signature")
    run = altered(monkeypatch, bursts, KNOWN_WAITS, overflowing("connection == 'fresh'"))
    for table in (registration.wait_table(run), registration.burst_table(run)):
        assert {row[0] for row in table.rows if "*" in "".join(row)} == {"Fresh"}
        assert "no cost of cryptography" in table.caption
    said = paragraphs_of(run)
    assert "in 4 cells with fresh connections" in said["overflows"]
    assert "overflowed" in said["rate"]
    assert "overflowed" not in said["abstract"]  # It has the pooled cells.
    assert "in 4 cells a queue of new connections overflowed" in " ".join(run.warnings())
    assert "overflowed" not in registration.n2_table(run).caption


@pytest.mark.slow
def test_an_overflow_in_either_cell_marks_what_sidecars_on_n2_add(monkeypatch):
    pooled = only(f"connection == 'pooled' and burst == 1 and {ONE_DELAY} and ca == signature")
    overflows = overflowing("deployment == 'pqc_sidecar' and n2 == 'direct'")
    run = altered(monkeypatch, pooled, KNOWN_WAITS, overflows)
    table = registration.n2_table(run)
    assert [row[1] for row in table.rows if row[-1].endswith("*")] == ["PQC sidecars"]
    assert "no cost of cryptography" in table.caption
    said = paragraphs_of(run)["gnb link"]
    assert said.startswith("With pooled connections on the SBI")
    assert "overflowed" in said


@pytest.mark.slow
@pytest.mark.parametrize(("connection", "is_said"), [("pooled", True), ("fresh", False)])
def test_the_abstract_says_if_its_wait_has_no_handshake(monkeypatch, connection, is_said):
    run = altered(monkeypatch, only(f"{SMALL} and connection == '{connection}'"), KNOWN_WAITS)
    assert ("no key exchange or signature" in paragraphs_of(run)["abstract"]) == is_said


@pytest.mark.slow
def test_pantanis_counts_stand_beside_the_same_suite_as_published(monkeypatch):
    run = altered(monkeypatch, only(SMALL), KNOWN_WAITS)
    table = registration.costs_table(run)
    theirs = {name: texts[-1] for name, texts in rows_by_name(table).items() if texts[-1] != "–"}
    assert theirs == {("Fresh", "Native TLS"): "111", ("Fresh", "PQC sidecars"): "897"}
    assert table.columns[-1] == ("Published by Pantani", "kB")
    assert "about 304 kB" in paragraphs_of(run)["published"]
    for pair in ((run, "pantani2026"), ("pantani2026", run)):
        with pytest.raises(PqlabError, match="against_pantani"):
            pqlab.compare(*pair)


@pytest.mark.slow
def test_a_condition_is_taken_as_typed_and_an_absent_one_is_refused():
    run = pqlab.load(REFERENCE_REGISTRATION)
    longest_ms = run.table("summary")["delay_ms"].max()
    for typed in (longest_ms, f"{longest_ms:g}"):
        assert set(registration.wait_table(run, delay_ms=typed).data["delay_ms"]) == {longest_ms}
    assert set(registration.resources_table(run, "Native").data["deployment"]) == {"native"}
    with pytest.raises(PqlabError, match="777"):
        registration.burst_table(run, burst=777)


@pytest.mark.parametrize("testbed", [None, "local", "namespaces", "5g"])
def test_the_paper_measures_the_study_only_if_it_is_named(monkeypatch, testbed):
    monkeypatch.setattr("pqlab.studies.registration.study.Registration.why_unavailable", lambda *_: "")
    monkeypatch.setattr("pqlab.studies.handshakes.study.Handshakes.why_unavailable", lambda *_: "")
    options = {"testbed": testbed, "profile": None, "settings": {}, "source": None}
    assert "registration" not in check_request(studies=None, **options).measuring
    assert list(check_request(studies="registration", **options).measuring) == ["registration"]
