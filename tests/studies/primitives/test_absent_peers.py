"""A controller that lacks liboqs-python's library, or a recent OpenSSL."""

from pathlib import Path

import pytest
from support.primitives import every_exhibit, measure
from support.run_folders import unfinish

import pqlab
from pqlab.studies.primitives import peers

ONLY_TIMING_AND_CHECKS = {"load_algorithms": "none", "batch_algorithms": "none", "replicates": 1}
WHY_NO_LIBOQS = "because the controller, on Linux, lacked its library."


@pytest.fixture
def no_liboqs(monkeypatch):
    def refuse():
        raise pqlab.PqlabError("There is no library in /home/ada. Build it.")

    monkeypatch.setattr(peers.liboqs, "liboqs_python", refuse)
    monkeypatch.setattr("pqlab.liboqs.liboqs_python", refuse)


def use_openssl(monkeypatch, folder, says):
    program = folder / "openssl"
    program.write_text(f"#!/bin/sh\necho {says}\n")
    program.chmod(0o755)
    monkeypatch.setattr(peers.openssl, "find_program", lambda name, remedy: str(program))


@pytest.mark.slow
def test_without_liboqs_the_rest_is_measured_and_the_gap_is_named_everywhere(no_liboqs):
    run = measure(**ONLY_TIMING_AND_CHECKS)
    assert len(run.table("summary")) == 3
    checks = run.table("cross_checks")
    assert checks[["peer", "agrees"]].values.tolist() == [["OpenSSL", True]]

    exhibits = every_exhibit(run)
    not_checked = f"agent was not checked against liboqs-python, {WHY_NO_LIBOQS}"
    assert not_checked in checks["left_out"][0]
    assert not_checked in " ".join(run.warnings())
    assert not_checked in exhibits["cross_check_table"].caption
    assert not_checked in exhibits["findings_text"].paragraphs["checks"]
    not_timed = f"liboqs-python was not timed, {WHY_NO_LIBOQS}"
    assert run.why_empty("liboqs_python") == not_timed
    assert exhibits["liboqs_python_table"].rows == [[not_timed]]
    assert "/home/ada" not in Path("run/manifest.json").read_text()


def test_a_run_does_not_resume_with_other_peers_than_it_names(no_liboqs, monkeypatch):
    measure(**ONLY_TIMING_AND_CHECKS)
    unfinish("run", trials_kept=0)
    monkeypatch.setattr(peers.LiboqsPython, "absence", lambda: None)
    with pytest.raises(pqlab.PqlabError, match="absent_peers"):
        measure(**ONLY_TIMING_AND_CHECKS)


@pytest.mark.fast
def test_without_liboqs_a_request_for_cross_checks_is_refused_before_measuring(no_liboqs):
    with pytest.raises(
        pqlab.PqlabError, match=r"needs liboqs-python\. There is no library.*leave `cross_check` out"
    ):
        measure(experiments=["timing", "cross_check"])
    assert not Path("run").exists()


def test_without_cross_checks_liboqs_is_never_asked_for(monkeypatch):
    monkeypatch.setattr(peers.LiboqsPython, "absence", pytest.fail)
    monkeypatch.setattr("pqlab.liboqs.liboqs_python", pytest.fail)
    assert measure(experiments="timing", replicates=1).absent_peers == {}


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        ("OpenSSL 3.5.0 8 Apr 2025", None),
        ("OpenSSL 3.0.17 1 Jul 2025", "the controller's `openssl` was OpenSSL 3.0.17"),
        ("LibreSSL 3.3.6", "the controller's `openssl` was LibreSSL 3.3.6"),
        ("LibreSSL 4.1.0", "the controller's `openssl` was LibreSSL 4.1.0"),
        ("", "the controller had no working `openssl`"),
    ],
)
def test_only_a_recent_openssl_is_a_peer(monkeypatch, tmp_path, says, cause):
    use_openssl(monkeypatch, tmp_path, says)
    absence = peers.Openssl.absence()
    assert (absence and absence.cause) == cause
