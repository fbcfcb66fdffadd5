"""The sidecar study's findings follow the data, whether those are as expected, reversed, noisy or absent."""

import pytest
from support.sidecar_runs import BEFORE_WRAPPERS, with_altered_rows, with_latencies

import pqlab
from pqlab.exhibits.findings import findings_in
from pqlab.report import sidecar
from pqlab.studies.sidecar.run import SidecarRun

PER_HANDSHAKE = "2 + fresh + 0.3 * pqc * fresh"
NOISE = "pqc * (repetition - 2)"


def paragraphs_of(monkeypatch, latency_ms, *, kept="trial > 0", wrapped=False):
    alter = with_latencies(latency_ms, wrapped=wrapped)
    run = with_altered_rows(monkeypatch, lambda rows: alter(rows).query(kept), BEFORE_WRAPPERS)
    assert sidecar.overview_table(run).one_column
    return sidecar.key_findings_text(run).paragraphs


@pytest.mark.parametrize(
    ("latency_ms", "kept", "headline"),
    [
        (PER_HANDSHAKE, "trial > 0", "per handshake, not per request"),
        ("2 + pqc", "trial > 0", "slow even requests on open connections"),
        ("2 - 0.3 * pqc * fresh", "trial > 0", "connect faster"),
        ("2 + 0.06 * pqc - 0.01 * pqc * fresh", "trial > 0", "slow a request that needs a handshake"),
        (f"{PER_HANDSHAKE} + {NOISE}", "trial > 0", "undecided"),
        (f"{PER_HANDSHAKE} + fresh * {NOISE}", "trial > 0", "under 0.1 ms"),
        (PER_HANDSHAKE, "repetition == 1", "undecided"),
        (PER_HANDSHAKE, "connection == 'fresh'", "slow a request that needs a handshake"),
        (PER_HANDSHAKE, "connection == 'pooled'", "under 0.1 ms"),
    ],
)
def test_the_headline_follows_the_intervals(monkeypatch, latency_ms, kept, headline):
    assert headline in paragraphs_of(monkeypatch, latency_ms, kept=kept)["handshakes headline"]


def test_the_evidence_has_the_differences(monkeypatch):
    said = paragraphs_of(monkeypatch, f"{PER_HANDSHAKE} - 0.5 * (deployment == 'native')")
    assert "by 0.30 [0.30, 0.30] ms with a new handshake" in said["handshakes summary"]
    assert "0.50 [0.50, 0.50] ms on a connection that is already open" in said["handshakes"]
    assert said["wrappers"] == ""


def test_a_run_without_the_classical_sidecar_has_no_finding(monkeypatch):
    said = paragraphs_of(monkeypatch, PER_HANDSHAKE, kept="deployment != 'tls_sidecar'", wrapped=True)
    assert findings_in(said) == []


@pytest.mark.parametrize("deployment", ["tls_sidecar", "pqc_sidecar"])
def test_a_cell_with_a_failed_request_gives_no_difference(monkeypatch, deployment):
    def alter(rows):
        rows = with_latencies(PER_HANDSHAKE)(rows)
        if "latency_ms" in rows:
            fails = rows.eval(f"deployment == '{deployment}' and connection == 'fresh' and caller == 'amf'")
            rows["latency_ms"] = rows["latency_ms"].mask(fails & (rows["repetition"] == 1))
        return rows

    run = with_altered_rows(monkeypatch, alter, BEFORE_WRAPPERS)
    said = sidecar.key_findings_text(run).paragraphs
    assert "new handshake" not in said["handshakes summary"]
    assert "Some requests failed" in said["caveats"]
    assert sum(row[2].endswith("‡") for row in sidecar.overview_table(run).rows) == 1


@pytest.mark.parametrize(
    ("added_ms", "headline"),
    [
        ("3", "less than"),
        ("48.5", "adds their 48–49"),
        ("70", "more than"),
        ("(24 * repetition)", "undecided"),
    ],
)
def test_the_wrappers_are_set_against_the_pooled_classical_sidecar(monkeypatch, added_ms, headline):
    latency_ms = f"2 + 9 * fresh * (1 - pqc) + pqc * fresh * {added_ms}"
    said = paragraphs_of(monkeypatch, latency_ms, wrapped=True)
    assert headline in said["wrappers headline"]
    assert "on the best code for the CPU" in said["wrappers summary"]


def test_the_limits_have_the_warnings_and_the_damage_without_their_remedies(monkeypatch):
    monkeypatch.setattr(SidecarRun, "integrity_warnings", lambda run: ["a file is damaged. Restore it."])
    monkeypatch.setattr(SidecarRun, "warnings", lambda run: ["it is noisy. Measure more."])
    said = sidecar.setup_text(pqlab.load(BEFORE_WRAPPERS)).paragraphs
    assert said["limits"].endswith("under load. A file is damaged. It is noisy.")
    assert said["warnings"] == "It is noisy."
