"""The agent shakes hands both ways with OpenSSL, on the six suites that OpenSSL has."""

import subprocess

import pytest
from support.agent import Server, dial, issue
from support.labs import closed_port
from support.paths import BIN

from pqlab.tls.handshake_trial import SERVER_NAME

GROUPS = {"P-256": "P-256", "X25519": "X25519", "ML-KEM-512": "MLKEM512"}
KEYS = {"ECDSA-P-256": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "ML-DSA-44": ["ML-DSA-44"]}

pytestmark = [pytest.mark.parametrize("kem", GROUPS), pytest.mark.parametrize("signature", KEYS)]


def openssl(*arguments):
    return subprocess.run([BIN / "openssl", *arguments], capture_output=True, text=True, input="", timeout=60)


def test_openssl_verifies_the_agents_server(kem, signature, tmp_path):
    credentials = issue(signature)
    (tmp_path / "ca.pem").write_text(credentials["ca_pem"])
    (tmp_path / "other.pem").write_text(issue(signature)["ca_pem"])
    with Server(kem, signature, credentials) as server:
        options = ["-connect", f"127.0.0.1:{server.port}", "-groups", GROUPS[kem], "-verify_return_error"]
        options += ["-verify_hostname", SERVER_NAME, "-ign_eof"]
        trusting, doubting = (openssl("s_client", *options, "-CAfile", ca) for ca in ("ca.pem", "other.pem"))
        connections = server.connections().sort_values("start_ns")
    assert "Verify return code: 0 (ok)" in trusting.stdout
    assert "TLSv1.3" in trusting.stdout
    assert {"ECDSA-P-256": "ecdsa_secp256r1_sha256", "ML-DSA-44": "mldsa44"}[signature] in trusting.stdout
    assert "Session Ticket" not in trusting.stdout
    assert doubting.returncode != 0
    assert list(connections["outcome"] == "ok") == [True, False]
    assert connections["negotiated_kem"].iloc[0] == kem


def test_the_agent_verifies_openssls_server_and_its_own_certificates(kem, signature, tmp_path):
    new = ["req", "-x509", "-noenc", "-newkey", *KEYS[signature]]
    assert openssl(*new, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca.pem").returncode == 0
    leaf = [
        "-addext",
        f"subjectAltName=DNS:{SERVER_NAME}",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-subj",
        "/CN=leaf",
    ]
    assert (
        openssl(*new, *leaf, "-CA", "ca.pem", "-CAkey", "ca.key", "-keyout", "key", "-out", "cert").returncode
        == 0
    )
    port = closed_port()
    options = ["-accept", f"127.0.0.1:{port}", "-cert", "cert", "-key", "key", "-groups", GROUPS[kem]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / "openssl", "s_server", *options], **pipes) as server:
        try:
            assert "ACCEPT\n" in iter(server.stdout.readline, "")
            attempts = dial(port, kem, signature, (tmp_path / "ca.pem").read_text())
        finally:
            server.kill()
    assert (
        attempts[["outcome", "negotiated_kem", "negotiated_signature"]].to_numpy().tolist()
        == [["ok", kem, signature]] * 2
    )
