"""Compression, resumption, other CAs and mutual TLS, as parameters of the handshake study."""

import pytest
from support.agent import Agent, Server, dial, issue
from support.commands import ONE_CELL

import pqlab
from pqlab import algorithms
from pqlab.tls.handshake_trial import CLIENT_NAME, SERVER_NAME
from pqlab.tls.options import TlsOptions

SUITE = {"kems": "ML-KEM-768", "signatures": "ML-DSA-65"}
# FIPS 204, Table 2
KEY_BYTES = 1952
SIGNATURE_BYTES = 3309
ML_DSA_44_SIGNATURE_BYTES = 2420
CERTIFICATE_BYTES = KEY_BYTES + SIGNATURE_BYTES
# The framing of a certificate or of a ticket is smaller than this.
FRAMING_BYTES = 400
# RFC 8446, section 5.1
RECORD_BYTES = 16384
RECORD_HEADER_BYTES = 5


def measured(out, **options):
    settings = ONE_CELL | SUITE | {"attempts": 5, "concurrency": 3, "telemetry": False} | options
    run = pqlab.run("handshakes", out=out, testbed="local", **settings)
    assert set(run.table("attempts")["outcome"]) == {"ok"}
    return run


@pytest.mark.slow
def test_each_option_changes_the_bytes_by_what_it_must_and_is_named_in_captions():
    plain = measured("plain")
    assert not plain.table("attempts")["resumed"].any()
    assert plain.table("attempts")["negotiated_compression"].isna().all()

    def check(run, words, more_sent=0, more_received=0):
        cell = run.table("summary").iloc[0]
        plain_cell = plain.table("summary").iloc[0]
        for column, more in {"bytes_sent": more_sent, "bytes_received": more_received}.items():
            assert cell[column] - plain_cell[column] == pytest.approx(more, abs=FRAMING_BYTES)
        assert words in run.provenance()
        assert words in cell["handshake"]

    smaller_ca = measured("ca", ca_signature="mldsa44")
    check(smaller_ca, "signs with ML-DSA-44", more_received=ML_DSA_44_SIGNATURE_BYTES - SIGNATURE_BYTES)

    chain = measured("chain", intermediates=2)
    check(chain, "2 intermediate CAs", more_received=2 * CERTIFICATE_BYTES)

    mutual = measured("mutual", mutual_tls=True)
    check(mutual, "mutual TLS", more_sent=CERTIFICATE_BYTES + SIGNATURE_BYTES)

    resumed = measured("resumed", resumption=True)
    check(resumed, "session resumption", more_received=-CERTIFICATE_BYTES - SIGNATURE_BYTES)
    attempts = resumed.table("attempts")
    assert attempts["resumed"].all()
    assert attempts["negotiated_signature"].isna().all()
    assert set(attempts["negotiated_kem"]) == {"ML-KEM-768"}


@pytest.mark.parametrize("compression", ["zlib", "brotli"])
def test_compression_is_confirmed_for_each_attempt(compression):
    attempts = measured("run", certificate_compression=compression.upper()).table("attempts")
    assert set(attempts["negotiated_compression"]) == {compression}


def test_a_server_that_wants_a_certificate_refuses_a_client_with_none_or_a_foreign_one():
    def issued():
        with Agent("issue", signature="ML-DSA-44", server_name=SERVER_NAME, client_name=CLIENT_NAME) as agent:
            return agent.expect("issued")

    def identity(credentials):
        return {
            "certificate_pem": credentials["client_certificate_pem"],
            "key_pem": credentials["client_key_pem"],
        }

    ours = issued()
    foreign = issued()
    with Server("X25519", "ML-DSA-44", ours, ca_pem=ours["ca_pem"]) as server:

        def outcomes(**client):
            return set(dial(server.port, "X25519", "ML-DSA-44", ours["ca_pem"], **client)["outcome"])

        assert outcomes(**identity(ours)) == {"ok"}
        assert outcomes(**identity(foreign)) == {"alert"}
        assert outcomes() == {"alert"}


@pytest.mark.fast
@pytest.mark.parametrize("study", ["handshakes", "network"])
@pytest.mark.parametrize(
    "too_large", [{"signatures": "SPHINCS+-256f"}, {"signatures": "SLH-DSA-SHA2-128f", "intermediates": 2}]
)
def test_a_flight_too_large_for_the_stack_is_refused_before_measuring(study, too_large, tmp_path):
    with pytest.raises(
        pqlab.PqlabError,
        match=r"TLS stack takes 65,535 at most\. Choose a smaller CA, such as `ca_signature=",
    ):
        pqlab.run(study, out="run", **too_large)
    assert not (tmp_path / "run").exists()


def test_the_limit_is_the_stacks_own():
    """What is refused really fails, and the largest flights that are allowed really work."""
    assert not TlsOptions().fits("SPHINCS+-SHA2-192f-simple")
    credentials = issue("SPHINCS+-SHA2-192f-simple")
    with Server("X25519", "SPHINCS+-SHA2-192f-simple", credentials) as server:
        attempts = dial(server.port, "X25519", "SPHINCS+-SHA2-192f-simple", credentials["ca_pem"], attempts=1)
    assert "buffer full" in attempts["detail"][0]
    measured("chain", kems="FrodoKEM-1344-AES", signatures="SPHINCS+-128f", intermediates=1, attempts=1)
    measured("leaf", signatures="SPHINCS+-256f", ca_signature="ML-DSA-87", intermediates=1, attempts=1)


@pytest.mark.slow
def test_the_catalogues_key_sizes_are_those_on_the_wire():
    kems = [entry for entry in algorithms.CATALOGUE if entry.kind == "kem" and entry.codepoint]
    settings = {"kems": [kem.name for kem in kems], "signatures": "ML-DSA-44", "warmup_attempts": 0}
    cells = measured("run", **settings, attempts=1, concurrency=1).table("summary").set_index("kem")

    def in_records(size):
        return size + size // RECORD_BYTES * RECORD_HEADER_BYTES

    # Without the KEM's own bytes, every handshake has the same size.
    rest_sent = {cells.loc[kem.name, "bytes_sent"] - in_records(kem.public_key_bytes) for kem in kems}
    rest_received = {cells.loc[kem.name, "bytes_received"] - in_records(kem.output_bytes) for kem in kems}
    assert len(rest_sent) == 1
    assert len(rest_received) == 1
