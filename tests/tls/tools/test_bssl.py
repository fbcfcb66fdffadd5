"""bssl as a stack, played by a script that prints what the real one printed."""

import os
import shlex

import pytest
from support.commands import processes_naming

from pqlab.errors import PqlabError
from pqlab.tls.tools import Bssl


def install_bssl(install, when_dialling):
    install(
        "bssl",
        f"""case "$*" in
        *kyber*/dev/null/none) cat bssl-unknown-name.txt >&2;;
        */dev/null/none) cat bssl-known-name.txt >&2;;
        *) {when_dialling};;
        esac""",
    )


@pytest.mark.parametrize(
    ("printed", "outcome"),
    [
        ("verified", "ok"),
        ("wrong-ca", "bad_certificate"),
        ("no-shared-group", "alert"),
        ("refused", "refused"),
    ],
)
def test_what_bssl_printed_becomes_a_row(lab, install, replay, printed, outcome):
    install_bssl(install, f"head -1 bssl-{printed}.txt >&2; sleep 0.05; tail -n +2 bssl-{printed}.txt >&2")
    attempts = replay(Bssl(lab.server))
    (row,) = attempts.itertuples()
    assert row.outcome == outcome
    assert attempts[["bytes_received", "connect_ms", "rtt_ms"]].isna().all(axis=None)
    if outcome == "ok":
        assert (row.negotiated_kem, row.negotiated_signature) == ("HQC-128", "Falcon-512")
        assert row.latency_ms - row.startup_ms >= 50
    else:
        assert attempts["latency_ms"].isna().all()


def test_bssl_is_refused_where_it_is_absent(lab, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    with pytest.raises(PqlabError, match="needs the program `bssl`"):
        Bssl(lab.server)


def test_bssl_is_refused_where_it_lacks_a_suite(lab, install):
    install_bssl(install, "exit 1")
    with pytest.raises(PqlabError, match=r"OQS-BoringSSL .* lacks Kyber512\."):
        Bssl(lab.server).require(lab.server, ["HQC-128", "Kyber512"])


def test_a_tool_that_hangs_is_a_timeout_and_is_ended(lab, install, replay, tmp_path):
    (tmp_path / "hung").touch()
    install_bssl(install, f"exec tail -f {shlex.quote(str(tmp_path / 'hung'))}")
    assert list(replay(Bssl(lab.server), timeout_s=0.2)["outcome"]) == ["timeout"]
    assert not processes_naming(tmp_path / "hung")
