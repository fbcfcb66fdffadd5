"""The bytes of each handshake message, against the wire, the standards and OpenSSL."""

import math
import re
import subprocess

import pytest
from support.agent import Server, connect, issue
from support.paths import BIN

from pqlab.tls.analysis.message_sizes import MESSAGES
from pqlab.tls.handshake_trial import CLIENT_NAME

# RFC 8446, section 5
RECORD_BYTES = 16_384
HEADER_BYTES = 5
TYPE_AND_TAG_BYTES = 1 + 16
IN_THE_CLEAR = {
    "ClientHello (declined)",
    "HelloRetryRequest",
    "ClientHello",
    "ServerHello",
    "ChangeCipherSpec",
}

SIGNED = {"Certificate", "CertificateVerify"}
OF_CLIENT = {"ClientHello", "Finished"}
OF_SERVER = {"ServerHello", "EncryptedExtensions", "Finished"}
# For each kind of handshake: the fields of `issue`, those of `connect`, and the further messages of each end.
KINDS = {
    "plain": ({}, {}, set(), SIGNED),
    "web": ({"intermediates": 1, "timestamps": 2}, {}, set(), SIGNED),
    "mutual": ({"client_name": CLIENT_NAME}, {}, SIGNED, SIGNED | {"CertificateRequest"}),
    "compressed": ({}, {"compression": "zlib"}, set(), {"CompressedCertificate", "CertificateVerify"}),
    "resumed": ({}, {"resumption": True}, set(), set()),
    "retried": (
        {},
        {"client": {"hello_retry": True}},
        {"ClientHello (declined)"},
        SIGNED | {"HelloRetryRequest"},
    ),
    "with data": ({}, {"exchange": {"request_bytes": 20_000, "response_bytes": 20_000}}, set(), SIGNED),
}


def tcp_framing_bytes(sizes):
    """Each message in the clear has records of its own. The encrypted ones share theirs."""
    clear_records = 0
    encrypted_bytes = 0
    for message, size in sizes.items():
        if message in IN_THE_CLEAR:
            clear_records += math.ceil(size / RECORD_BYTES)
        elif message != "Framing":
            encrypted_bytes += size
    encrypted_records = math.ceil(encrypted_bytes / RECORD_BYTES)
    return clear_records * HEADER_BYTES + encrypted_records * (HEADER_BYTES + TYPE_AND_TAG_BYTES)


@pytest.mark.parametrize("transport", ["tcp", "quic"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_end_sends_the_messages_of_its_kind_and_they_add_up_to_its_bytes(kind, transport):
    issued_with, fields, more_of_client, more_of_server = KINDS[kind]
    credentials = issue("ML-DSA-65", **issued_with)
    ends = connect("X25519MLKEM768", "ML-DSA-65", credentials, transport=transport, **fields)
    assert list(ends.attempts["outcome"]) == ["ok", "ok"]
    of_transport = {"Framing", "ChangeCipherSpec"} if transport == "tcp" else {"Framing"}
    for sender, column, messages in [
        ("client", "bytes_sent", OF_CLIENT | more_of_client),
        ("server", "bytes_received", OF_SERVER | more_of_server),
    ]:
        sizes = ends.sizes(sender)
        assert list(sizes) == sorted(messages | of_transport, key=MESSAGES.index)
        assert sum(sizes.values()) == ends.attempts[column].mean()
        assert sizes["Framing"] > 0
        if transport == "tcp":
            assert sizes["Framing"] == tcp_framing_bytes(sizes)


@pytest.mark.parametrize("transport", ["tcp", "quic"])
def test_key_shares_and_signatures_have_their_specified_sizes(transport):
    small = connect("ML-KEM-512", "ML-DSA-44", transport=transport)
    large = connect("ML-KEM-1024", "ML-DSA-87", transport=transport)

    def growth(sender, message):
        return large.sizes(sender)[message] - small.sizes(sender)[message]

    # FIPS 203, Table 3, and FIPS 204, Table 2. QUIC's hello has a reserved parameter of random length.
    assert growth("client", "ClientHello") == pytest.approx(1568 - 800, abs=24 if transport == "quic" else 0)
    assert growth("server", "ServerHello") == 1568 - 768
    assert growth("server", "Certificate") == (2592 + 4627) - (1312 + 2420)
    # A message's header has 4 bytes, and a signature's scheme and length have 2 each.
    assert large.sizes("server")["CertificateVerify"] == 4 + 2 + 2 + 4627
    assert large.sizes("server")["Finished"] == large.sizes("client")["Finished"] == 4 + 32


def test_openssl_sees_the_servers_messages_at_the_same_sizes():
    credentials = issue("ML-DSA-65", intermediates=1, timestamps=2)
    ours = connect("X25519MLKEM768", "ML-DSA-65", credentials).sizes("server")
    with Server("X25519MLKEM768", "ML-DSA-65", credentials) as server:
        command = [BIN / "openssl", "s_client", "-connect", f"127.0.0.1:{server.port}", "-msg"]
        command += ["-groups", "X25519MLKEM768", "-servername", "any.test"]
        said = subprocess.run(command, capture_output=True, text=True, input="", timeout=60).stdout
    received = re.findall(r"<<< TLS 1.3, Handshake \[length (\w+)\], (\w+)", said)
    theirs = {message: int(length, 16) for length, message in received}
    assert theirs == {message: ours[message] for message in OF_SERVER | SIGNED}
