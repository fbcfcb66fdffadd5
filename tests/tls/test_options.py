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
KEY_BYTES, SIGNATURE_BYTES, SMALLER_SIGNATURE_BYTES = 1952, 3309, 2420


def measured(out, **options):
    settings = ONE_CELL | SUITE | {"attempts": 5, "concurrency": 3, "telemetry": False} | options
    run = pqlab.run("handshakes", out=out, testbed="local", **settings)
    assert set(run.table("attempts")["outcome"]) == {"ok"}
    return run


def test_each_option_changes_the_bytes_by_what_it_must_and_is_named_in_captions():
    def flights(run):
        return run.table("summary").loc[0, ["bytes_sent", "bytes_received"]].astype(float)

    plain = measured("plain")
    assert not plain.table("attempts")["resumed"].any()
    assert plain.table("attempts")["negotiated_compression"].isna().all()
    certificate = KEY_BYTES + SIGNATURE_BYTES
    # Within the framing of a certificate or a ticket.
    for name, options, sent, received, words in [
        (
            "ca",
            {"ca_signature": "mldsa44"},
            0,
            SMALLER_SIGNATURE_BYTES - SIGNATURE_BYTES,
            "signs with ML-DSA-44",
        ),
        ("chain", {"intermediates": 2}, 0, 2 * certificate, "2 intermediate CAs"),
        ("mutual", {"mutual_tls": True}, certificate + SIGNATURE_BYTES, 0, "mutual TLS"),
        ("resumed", {"resumption": True}, 0, -certificate - SIGNATURE_BYTES, "session resumption"),
    ]:
        run = measured(name, **options)
        assert list(flights(run) - flights(plain)) == pytest.approx([sent, received], abs=400)
        assert words in run.provenance()
        assert words in run.table("summary").loc[0, "handshake"]
    attempts = run.table("attempts")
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

    ours, foreign = issued(), issued()
    job = {"kem": "X25519", "signature": "ML-DSA-44", "address": "127.0.0.1", "port": 0, "timeout_s": 60}
    job |= {name: ours[name] for name in ("certificate_pem", "key_pem", "ca_pem")}
    with Agent("serve", **job, recording={"folder": ".", "sensors": None}) as server:
        port = server.expect("ready")["port"]
        outcomes = [
            set(dial(port, "X25519", "ML-DSA-44", ours["ca_pem"], **identity)["outcome"])
            for it in (ours, foreign, {})
            for identity in [{name: it.get(f"client_{name}") for name in ("certificate_pem", "key_pem")}]
        ]
    assert outcomes == [{"ok"}, {"alert"}, {"alert"}]


@pytest.mark.parametrize("study", ["handshakes", "network"])
@pytest.mark.parametrize(
    "too_large", [{"signatures": "SPHINCS+-256f"}, {"signatures": "SLH-DSA-SHA2-128f", "intermediates": 2}]
)
def test_a_flight_too_large_for_the_stack_is_refused_before_measuring(study, too_large, tmp_path):
    with pytest.raises(
        pqlab.PqlabError, match=r"TLS stack takes 65,535 at most\. Choose a smaller `ca_signature`"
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


def test_the_catalogues_key_sizes_are_those_on_the_wire():
    kems = [it for it in algorithms.CATALOGUE if it.kind == "kem"]
    settings = {"kems": [it.name for it in kems], "signatures": "ML-DSA-44", "warmup_attempts": 0}
    cells = measured("run", **settings, attempts=1, concurrency=1).table("summary").set_index("kem")
    record_bytes, header_bytes = 16384, 5
    for side, size in (("bytes_sent", "public_key_bytes"), ("bytes_received", "output_bytes")):
        rest = {
            cells.loc[it.name, side] - getattr(it, size) - getattr(it, size) // record_bytes * header_bytes
            for it in kems
        }
        assert len(rest) == 1, side
