"""The registration study's findings follow the data, whether those are as expected, reversed, noisy or absent."""

import pytest
from support.registration_runs import (
    LARGEST_BURST,
    ONE_DELAY,
    altered,
    failing,
    only,
    overflowing,
    waiting,
    with_another_suite,
)

from pqlab.exhibits.findings import findings_in
from pqlab.report import registration

PQC = "(deployment == 'pqc_sidecar')"
FRESH = "(connection == 'fresh')"
MAIN = f"{ONE_DELAY} and n2 == 'direct' and ca == signature"
ALONE = f"{MAIN} and burst == 1"
NO_OVERFLOW = overflowing("burst < 0")


def paragraphs_of(monkeypatch, kept, wait_ms, *alterations):
    run = altered(monkeypatch, only(kept), waiting(wait_ms), NO_OVERFLOW, *alterations)
    return registration.key_findings_text(run).paragraphs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kept", "wait_ms", "headline"),
    [
        (ALONE, f"40 + 8 * {PQC}", "algorithms add under 20 ms to a lone subscriber's wait"),
        (
            ALONE,
            f"40 + 90 * ({PQC} and {FRESH})",
            "algorithms can add over 20 ms to a lone subscriber's wait",
        ),
        (ALONE, f"40 - 8 * {PQC}", "algorithms shorten a lone subscriber's wait"),
        (ALONE, f"40 + 500 * ({PQC} and repetition == 1)", "is undecided"),
        (
            ALONE,
            f"40 + 500 * ({PQC} and {FRESH} and repetition == 1) + {PQC}",
            "wait on connections that stay open",
        ),
        (f"{ALONE} and repetition == 1", f"40 + 8 * {PQC}", "is undecided"),
        (f"{ALONE} and not {FRESH}", f"40 + 8 * {PQC}", "wait on connections that stay open"),
        (
            f"{ALONE} and not {FRESH}",
            f"40 - 8 * {PQC}",
            "add under 20 ms to a lone subscriber's wait on connections that stay open",
        ),
        (
            f"{ALONE} and deployment != 'tls_sidecar'",
            f"40 + 8 * {PQC}",
            "sidecars add under 20 ms to a lone subscriber's wait",
        ),
        (f"{ALONE} and {PQC}", "40 + ue", "wait in a post-quantum core"),
    ],
)
def test_the_headline_follows_the_intervals(monkeypatch, kept, wait_ms, headline):
    said = paragraphs_of(monkeypatch, kept, wait_ms)
    assert said["wait headline"].endswith(headline)
    assert said["bursts"] == ""


@pytest.mark.slow
@pytest.mark.parametrize(("where", "is_disclaimed"), [(f"not {FRESH}", True), (FRESH, False)])
def test_a_change_without_any_handshake_is_not_credited_to_the_algorithms(monkeypatch, where, is_disclaimed):
    said = paragraphs_of(monkeypatch, ALONE, f"40 - 2 * ({PQC} and {where})")
    assert ("we do not credit the change" in said["wait"]) is is_disclaimed


@pytest.mark.slow
def test_a_run_without_pqc_sidecars_has_no_finding(monkeypatch):
    assert findings_in(paragraphs_of(monkeypatch, f"{MAIN} and not {PQC}", "40 + ue")) == []


@pytest.mark.slow
def test_failed_ues_replace_the_wait(monkeypatch):
    one_ue = failing(f"{PQC} and {FRESH} and repetition == 1 and wave == 1 and ue == 1")
    said = paragraphs_of(monkeypatch, MAIN, f"40 - 8 * {PQC}", one_ue)
    for name in ("wait", "bursts"):
        assert "fail to connect" in said[f"{name} headline"]
        assert " 1 of " in said[f"{name} summary"]
    assert "32.0" not in said["wait"]


@pytest.mark.slow
def test_another_deployments_failures_are_told_and_not_charged_to_the_sidecars(monkeypatch):
    native = failing(f"deployment == 'native' and {FRESH} and {LARGEST_BURST}")
    said = paragraphs_of(monkeypatch, MAIN, f"400 + 8 * {PQC}", native)
    assert "served every subscriber" in said["bursts headline"]
    assert said["bursts summary"].endswith("attempts to connect through post-quantum proxies failed.")
    assert "The slowest registration took 0.306 s" in said["bursts"]
    assert "native TLS on fresh connections" in said["failures"]


@pytest.mark.slow
def test_an_overflow_gives_no_difference(monkeypatch):
    overflows = overflowing(f"deployment == 'tls_sidecar' and {FRESH}")
    said = paragraphs_of(monkeypatch, MAIN, f"40 + 8 * {PQC} + 900 * ({PQC} and {FRESH})", overflows)
    assert said["wait headline"].endswith(
        "under 20 ms to a lone subscriber's wait on connections that stay open"
    )
    for name in ("wait", "bursts"):
        assert "by 8.00 [8.00, 8.00] ms" in said[name]
        assert "908" not in said[name]
        assert "overflowed" in said[name]


@pytest.mark.slow
def test_the_papers_figure_has_one_suite_of_each_deployment(monkeypatch):
    run = altered(monkeypatch, only(f"{ONE_DELAY} and burst == 1"), with_another_suite)
    axes = registration.wait_figure(run, main_suites=True).figure.axes[0]
    assert len(axes.get_yticklabels()) == run.table("summary")["deployment"].nunique()


@pytest.mark.slow
def test_an_overflow_in_a_deployment_that_is_not_compared_is_named(monkeypatch):
    said = paragraphs_of(
        monkeypatch, ALONE, f"40 + 8 * {PQC}", overflowing(f"deployment == 'native' and {FRESH}")
    )
    assert "by 8.00 [8.00, 8.00] ms with a handshake for every call" in said["wait"]
    assert "With native TLS on fresh connections, a queue" in said["wait"]


@pytest.mark.slow
def test_the_summary_names_a_delay_that_every_cell_had(monkeypatch):
    def delayed(rows):
        return rows.assign(delay_ms=5.0)

    said = paragraphs_of(monkeypatch, ALONE, f"40 + 8 * {PQC}", delayed)
    assert "on one machine and a one-way delay of 5 ms between functions," in said["wait summary"]
