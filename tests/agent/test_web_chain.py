"""A chain as on the web: a root, an intermediate CA, and two transparency timestamps."""

import re
import subprocess
from pathlib import Path

import pytest
from support.agent import Server, connect, issue
from support.paths import BIN

from pqlab.tls.handshake_trial import SERVER_NAME

WEB = {"intermediates": 1, "timestamps": 2}
# FIPS 204, Table 2
KEY_BYTES = 1312
SIGNATURE_BYTES = 2420
MOST_FRAMING_BYTES = 600


@pytest.mark.parametrize("transport", ["tcp", "quic"])
def test_the_client_receives_two_keys_and_verifies_five_signatures(transport):
    ends = connect("X25519", "ML-DSA-44", issue("ML-DSA-44", **WEB), transport=transport)
    assert list(ends.attempts["signatures_verified"]) == [5, 5]
    sizes = ends.sizes("server")
    framing_bytes = sizes["Certificate"] + sizes["CertificateVerify"] - 5 * SIGNATURE_BYTES - 2 * KEY_BYTES
    assert 0 < framing_bytes < MOST_FRAMING_BYTES


def test_a_plain_chain_has_two_signatures():
    assert list(connect("X25519", "ML-DSA-44").attempts["signatures_verified"]) == [2, 2]


@pytest.mark.parametrize("transport", ["tcp", "quic"])
@pytest.mark.parametrize(
    ("timestamps", "says"), [(2, "a timestamp is of another log"), (0, "no transparency timestamps")]
)
def test_a_certificate_without_the_trusted_logs_timestamps_is_refused(transport, timestamps, says):
    served = issue("ML-DSA-44", intermediates=1, timestamps=timestamps)
    other_logs = {"log_keys_pem": issue("ML-DSA-44", **WEB)["log_keys_pem"]}
    attempts = connect("X25519", "ML-DSA-44", served, transport=transport, client=other_logs).attempts
    assert list(attempts["outcome"]) == ["bad_certificate"] * 2
    assert says in attempts["detail"][0]


def test_another_root_changes_one_signature_and_no_key():
    def certificate_bytes(root):
        credentials = issue("ML-DSA-44", root_signature=root, **WEB)
        ends = connect("X25519", "ML-DSA-44", credentials, root_signature=root)
        assert list(ends.attempts["signatures_verified"]) == [5, 5]
        return ends.sizes("server")["Certificate"]

    ml_dsa_87_signature_bytes = 4627
    added_bytes = certificate_bytes("ML-DSA-87") - certificate_bytes("ML-DSA-44")
    assert added_bytes == ml_dsa_87_signature_bytes - SIGNATURE_BYTES


def log_list(log_keys_pem):
    """Write the logs' keys as OpenSSL's CONF file of known logs."""
    keys = re.findall(r"BEGIN PUBLIC KEY-----(.+?)-----END", log_keys_pem, re.DOTALL)
    lines = ["enabled_logs = log0,log1"]
    for number, key in enumerate(keys):
        lines += [f"[log{number}]", f"description = log {number}", f"key = {''.join(key.split())}"]
    return "\n".join(lines) + "\n"


def test_openssl_finds_both_timestamps_valid():
    credentials = issue("ECDSA-P-256", **WEB)
    Path("ca.pem").write_text(credentials["ca_pem"])

    def statuses(log_keys_pem):
        Path("logs.cnf").write_text(log_list(log_keys_pem))
        command = [BIN / "openssl", "s_client", "-connect", f"127.0.0.1:{server.port}", "-CAfile", "ca.pem"]
        command += ["-verify_hostname", SERVER_NAME, "-verify_return_error", "-ct", "-ctlogfile", "logs.cnf"]
        said = subprocess.run(command, capture_output=True, text=True, input="", timeout=60).stdout
        return re.findall(r"SCT validation status: (.+)", said)

    with Server("X25519", "ECDSA-P-256", credentials) as server:
        assert statuses(credentials["log_keys_pem"]) == ["valid", "valid"]
        assert statuses(issue("ECDSA-P-256", **WEB)["log_keys_pem"]) == ["unknown log", "unknown log"]
