"""The agent's QUIC client and server, against each other and against OpenSSL."""

import contextlib
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from support.agent import Server, connect, dial, issue
from support.paths import BIN

from pqlab.tls.handshake_trial import CLIENT_NAME, SERVER_NAME

KEM = "X25519MLKEM768"
SIGNATURE = "ML-DSA-65"
OF_TCP_ONLY = ["connect_ms", "retransmissions", "mss_bytes"]
FULL_DATAGRAM_BYTES = 1200


def over_quic(credentials=None, **fields):
    return connect(KEM, SIGNATURE, credentials, transport="quic", **fields)


def test_openssl_verifies_the_agents_server():
    credentials = issue(SIGNATURE)
    Path("ca.pem").write_text(credentials["ca_pem"])
    Path("other.pem").write_text(issue(SIGNATURE)["ca_pem"])

    def s_client(ca):
        command = [BIN / "openssl", "s_client", "-quic", "-alpn", "pqlab", "-groups", KEM, "-CAfile", ca]
        command += [
            "-connect",
            f"127.0.0.1:{server.port}",
            "-verify_hostname",
            SERVER_NAME,
            "-verify_return_error",
        ]
        return subprocess.run(command, capture_output=True, text=True, input="", timeout=60)

    with Server(KEM, SIGNATURE, credentials, transport="quic") as server:
        trusting = s_client("ca.pem")
        doubting = s_client("other.pem")
        connections = server.connections().sort_values("start_ns")
    for words in ("Verify return code: 0 (ok)", "QUICv1", "mldsa65", "ALPN protocol: pqlab"):
        assert words in trusting.stdout
    assert doubting.returncode != 0
    assert list(connections["outcome"] == "ok") == [True, False]
    assert connections["negotiated_kem"].iloc[0] == KEM


def test_each_of_many_connections_at_once_has_its_own_suite_and_its_own_row_at_the_server():
    ends = over_quic(client={"clients": 20, "attempts": 5})
    proof = ends.attempts[["outcome", "negotiated_kem", "negotiated_signature", "signatures_verified"]]
    assert proof.to_numpy().tolist() == [["ok", KEM, SIGNATURE, 2]] * 100
    assert list(ends.connections["negotiated_kem"]) == [KEM] * 100
    assert ends.attempts["connection_id"].is_unique
    assert set(ends.attempts["connection_id"]) == set(ends.connections["connection_id"])
    assert ends.attempts[OF_TCP_ONLY].isna().all(axis=None)
    assert (ends.attempts[["datagrams_sent", "datagrams_received", "min_rtt_ms"]] > 0).all(axis=None)


def test_a_server_under_another_ca_is_refused():
    ends = over_quic(client={"ca_pem": issue(SIGNATURE)["ca_pem"]})
    assert list(ends.attempts["outcome"]) == ["bad_certificate"] * 2
    assert ends.attempts[["latency_ms", "negotiated_signature"]].isna().all(axis=None)
    assert "ok" not in set(ends.connections["outcome"])


@pytest.mark.parametrize("kem", ["X25519", "ML-KEM-1024"], ids=["one datagram", "two datagrams"])
def test_a_group_that_the_server_lacks_ends_in_an_alert(kem):
    ends = over_quic(client={"kem": kem})
    assert list(ends.attempts["outcome"]) == ["alert"] * 2
    assert ends.attempts[["latency_ms", "negotiated_kem"]].isna().all(axis=None)
    assert list(ends.connections["outcome"] == "ok") == [False, False]


def test_a_port_that_is_silent_times_out_and_one_that_is_closed_is_refused():
    ca_pem = issue(SIGNATURE)["ca_pem"]

    def outcomes():
        return list(dial(port, KEM, SIGNATURE, ca_pem, transport="quic", timeout_s=0.1)["outcome"])

    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        assert outcomes() == ["timeout"] * 2
    assert outcomes() == ["refused"] * 2


def test_a_server_that_wants_a_certificate_refuses_a_client_with_none_or_a_foreign_one():
    ours = issue(SIGNATURE, client_name=CLIENT_NAME)
    foreign = issue(SIGNATURE, client_name=CLIENT_NAME)

    def outcomes(certificate_pem, key_pem):
        ends = over_quic(ours, client={"certificate_pem": certificate_pem, "key_pem": key_pem})
        return set(ends.attempts["outcome"])

    assert outcomes(ours["client_certificate_pem"], ours["client_key_pem"]) == {"ok"}
    assert outcomes(foreign["client_certificate_pem"], foreign["client_key_pem"]) == {"alert"}
    assert outcomes(None, None) == {"alert"}


@pytest.mark.parametrize("end", ["client", "server"])
def test_portable_code_shakes_hands_with_the_best(end):
    ends = over_quic(**{end: {"implementation": "portable"}})
    assert list(ends.attempts["outcome"]) == ["ok"] * 2


def test_it_works_over_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert list(over_quic(address="::1").attempts["outcome"]) == ["ok"] * 2


@pytest.mark.parametrize(("asked", "recorded"), [(None, 10), (2, 2), (40, 40)])
def test_the_server_records_its_initial_window(asked, recorded):
    ends = over_quic(server={"initial_window_packets": asked})
    assert list(ends.connections["initial_window_packets"]) == [recorded] * 2
    assert list(ends.attempts["outcome"]) == ["ok"] * 2


@pytest.mark.slow
def test_probes_during_a_slow_signature_shorten_neither_the_wait_nor_the_answer():
    # The server acknowledges the hello's first datagram at once, so the client soon probes for the second.
    ends = connect(KEM, "SLH-DSA-SHA2-128s", transport="quic")
    pairs = ends.attempts.merge(ends.connections, on="connection_id", suffixes=("", "_at_server"))
    assert len(pairs) == 2
    for pair in pairs.itertuples():
        assert pair.sign_ms_at_server <= pair.answer_ms <= pair.latency_ms
        # The client handles the acknowledgement while the server signs, and may lack a core for that.
        assert 0.8 * pair.answer_ms <= pair.awaited_ms <= pair.latency_ms


@contextlib.contextmanager
def losing_one_datagram(server_port, number):
    """Relay one client, and yield the port to dial. The server's full datagram of that `number` is lost."""
    server = ("127.0.0.1", server_port)

    def forward():
        client = None
        full_datagrams = 0
        while True:
            datagram, sender = relay.recvfrom(2048)
            if not datagram:
                return
            if sender != server:
                client = sender
                relay.sendto(datagram, server)
                continue
            if len(datagram) == FULL_DATAGRAM_BYTES:
                full_datagrams += 1
                if full_datagrams == number:
                    continue
            relay.sendto(datagram, client)

    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=forward)
        thread.start()
        try:
            yield relay.getsockname()[1]
        finally:
            relay.sendto(b"", relay.getsockname())  # This ends `forward`.
            thread.join()


@pytest.mark.parametrize("kem", [KEM, "ML-KEM-1024"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_flight_that_fills_the_window_survives_the_loss_of_its_server_hello(kem, number):
    credentials = issue(SIGNATURE)
    with Server(kem, SIGNATURE, credentials, transport="quic") as server:
        with losing_one_datagram(server.port, number) as port:
            attempts = dial(
                port, kem, SIGNATURE, credentials["ca_pem"], transport="quic", attempts=1, timeout_s=10
            )
        connections = server.connections()
    assert list(attempts["outcome"]) == list(connections["outcome"]) == ["ok"]
