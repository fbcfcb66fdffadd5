"""The real agent, against itself and against servers that misbehave."""

import contextlib
import socket
import struct
import threading
import time

import pytest
from support.agent import Agent, Server, dial, issue
from support.labs import Relay, closed_port
from support.suites import HOQUES_SIGNATURES, SIGNATURES_UNDER_SMALL_CA, SMALL_CA, SUITES

from pqlab import algorithms
from pqlab.studies.handshakes.exhibits.validation import CAPTURED_FLIGHT_BYTES

CLASSICAL = ("X25519", "ECDSA-P-256")


def shake(kem, signature, credentials, **changes):
    with Server(kem, signature, credentials) as server:
        attempts = dial(server.port, kem, signature, credentials["ca_pem"], **changes)
        return attempts, server.connections()


def test_the_agent_and_the_catalogue_list_the_same_algorithms(tmp_path):
    with Agent("describe", folder=str(tmp_path)) as agent:
        offered = agent.expect("described")["software"]["algorithms"]
    assert [(entry["name"], entry["kind"], entry["codepoint"]) for entry in offered] == [
        (entry.name, entry.kind, entry.codepoint) for entry in algorithms.CATALOGUE
    ]


def test_a_timed_warm_up_lasts_that_long_and_is_not_recorded():
    attempts, connections = shake(*CLASSICAL, issue(CLASSICAL[1]), warmup_s=0.3)
    assert len(attempts) == 2
    assert len(connections) > len(attempts)
    # The first connection is accepted a little after the warm-up has begun.
    assert attempts["start_ns"].min() - connections["start_ns"].min() > 0.15e9


def test_the_congestion_controls_that_are_offered_can_be_used(tmp_path):
    with Agent("describe", folder=str(tmp_path)) as agent:
        offered = agent.expect("described")["state"]["congestion_controls"]
    assert "reno" in offered  # Every kernel has it, and lets anyone choose it.
    credentials = issue(CLASSICAL[1])
    for name in offered:
        attempts, _ = shake(*CLASSICAL, credentials, congestion_control=name)
        assert set(attempts["outcome"]) == {"ok"}


@pytest.mark.parametrize(("kem", "signature"), SUITES)
def test_every_suite_is_really_negotiated_and_both_ends_agree(kem, signature):
    attempts, connections = shake(kem, signature, issue(signature), clients=2)
    rows = attempts.merge(connections, on="connection_id", suffixes=("", "_server"), validate="one_to_one")
    assert len(rows) == len(attempts) == len(connections) == 4
    assert set(rows["outcome"]) == set(rows["outcome_server"]) == {"ok"}
    assert rows["confirmed"].all()
    assert set(rows["negotiated_kem"]) == set(rows["negotiated_kem_server"]) == {kem}
    assert set(rows["negotiated_signature"]) == {signature}
    assert rows["bytes_sent"].equals(rows["bytes_received_server"])
    assert rows["bytes_received"].equals(rows["bytes_sent_server"])
    assert ((rows["connect_ms"] > 0) & (rows["connect_ms"] < rows["latency_ms"])).all()
    assert (rows["latency_ms"] <= rows["elapsed_ms"]).all()
    assert (rows["min_rtt_ms"] <= rows["rtt_ms"]).all()
    assert (rows["segments_sent"] >= 3).all()


@pytest.mark.parametrize("signature", SIGNATURES_UNDER_SMALL_CA)
def test_a_slow_or_long_signature_is_negotiated_under_a_small_ca(signature):
    credentials = issue(signature, ca_signature=SMALL_CA)
    attempts, _ = shake("X25519", signature, credentials, ca_signature=SMALL_CA, attempts=1)
    assert attempts[["outcome", "negotiated_signature"]].to_numpy().tolist() == [["ok", signature]]
    assert attempts["bytes_received"][0] > algorithms.find(signature, "signature").output_bytes


def test_a_kem_that_no_key_share_holds_is_refused():
    with pytest.raises(AssertionError, match="TLS cannot carry Classic-McEliece-348864"):
        dial(closed_port(), "Classic-McEliece-348864", "ECDSA-P-256", issue("ECDSA-P-256")["ca_pem"])


# One for each way in which the agent changes to portable code.
@pytest.mark.parametrize(
    ("kem", "signature"),
    [
        CLASSICAL,
        ("X25519MLKEM768", "ML-DSA-44"),
        ("NTRU-HPS-2048-509", "SPHINCS+-SHA2-128f-simple"),
        ("HQC-3", "SLH-DSA-SHA2-128f"),  # The one set on which HQC's two crates agree.
    ],
)
def test_a_portable_client_shakes_hands_with_a_best_server(kem, signature):
    attempts, _ = shake(kem, signature, issue(signature), implementation="portable", attempts=1)
    assert attempts[["outcome", "negotiated_kem"]].to_numpy().tolist() == [["ok", kem]]


@pytest.mark.parametrize("signature", CAPTURED_FLIGHT_BYTES)
def test_the_servers_flight_has_the_size_of_the_public_captures(signature):
    credentials = issue(signature)
    rows = {kem: shake(kem, signature, credentials, attempts=9)[0] for kem in ("X25519", "ML-KEM-512")}
    for kem, captured in CAPTURED_FLIGHT_BYTES[signature].items():
        assert rows[kem]["bytes_received"].median() == pytest.approx(captured, abs=45)
    growth = rows["ML-KEM-512"].median(numeric_only=True) - rows["X25519"].median(numeric_only=True)
    assert growth["bytes_sent"] == 768
    assert growth["bytes_received"] == pytest.approx(736, abs=8)  # Two of the signatures vary in length.


def test_the_byte_counts_are_those_on_the_wire_less_the_two_closing_alerts():
    credentials = issue("ML-DSA-44")
    close_notify_bytes = 24
    with Server("HQC-128", "ML-DSA-44", credentials) as server, Relay(server.port) as relay:
        (row,) = dial(relay.port, "HQC-128", "ML-DSA-44", credentials["ca_pem"], attempts=1).itertuples()
    assert row.bytes_sent + close_notify_bytes == relay.bytes_out
    assert row.bytes_received + close_notify_bytes == relay.bytes_back


@pytest.mark.parametrize("signature", [*HOQUES_SIGNATURES, "RSA-3072", "SLH-DSA-SHA2-128f"])
@pytest.mark.parametrize(
    ("wrong", "says"), [("ca", "BadSignature"), ("name", "not valid for name"), ("key", "BadSignature")]
)
def test_a_wrong_ca_name_or_key_is_refused(signature, wrong, says):
    credentials = issue(signature)
    changes = {}
    if wrong == "name":
        changes["server_name"] = "other.pqlab.test"
    else:
        credentials[f"{wrong}_pem"] = issue(signature)[f"{wrong}_pem"]
    attempts, connections = shake("X25519", signature, credentials, **changes)
    assert list(attempts["outcome"]) == ["bad_certificate"] * 2
    assert says in attempts["detail"][0]
    assert attempts[["latency_ms", "negotiated_signature"]].isna().all(axis=None)
    assert len(connections) == 2
    assert "ok" not in set(connections["outcome"])


def test_a_server_without_our_group_is_an_alert():
    credentials = issue("ECDSA-P-256")
    with Server(*CLASSICAL, credentials) as server:
        attempts = dial(server.port, "ML-KEM-512", "ECDSA-P-256", credentials["ca_pem"])
    assert set(attempts["outcome"]) == {"alert"}
    assert attempts["negotiated_kem"].isna().all()


def test_a_closed_port_is_a_row_for_each_attempt():
    attempts = dial(closed_port(), *CLASSICAL, issue("ECDSA-P-256")["ca_pem"], clients=3)
    assert list(attempts["outcome"]) == ["refused"] * 6
    assert attempts[["connect_ms", "latency_ms", "rtt_ms"]].isna().all(axis=None)


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def trickle(connection):
    connection.sendall(b"\x16\x03\x03\x40\x00")
    for _ in range(200):
        connection.sendall(b"\0")
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("behaviour", "outcome"),
    [
        (lambda connection: connection.recv(1), "timeout"),
        (trickle, "timeout"),
        (reset, "reset"),
        (lambda connection: None, "closed"),
        (lambda connection: connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"), "protocol_error"),
    ],
    ids=["never answers", "trickles", "resets", "hangs up", "speaks HTTP"],
)
def test_a_misbehaving_server_gives_a_row_that_says_how(behaviour, outcome):
    def serve():
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.recv(65536)
            behaviour(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        timeout_s = 0.3 if outcome == "timeout" else 60
        port = listener.getsockname()[1]
        ca_pem = issue("ECDSA-P-256")["ca_pem"]
        attempts = dial(port, *CLASSICAL, ca_pem, attempts=1, timeout_s=timeout_s)
    assert list(attempts["outcome"]) == [outcome]
    assert attempts["latency_ms"].isna().all()


def test_a_stalled_client_holds_up_nobody_and_is_a_row():
    credentials = issue("ECDSA-P-256")
    with Server(*CLASSICAL, credentials) as server:
        with socket.create_connection(("127.0.0.1", server.port)):
            attempts = dial(server.port, *CLASSICAL, credentials["ca_pem"], timeout_s=20)
        assert set(attempts["outcome"]) == {"ok"}
        assert sorted(server.connections()["outcome"].astype(str)) == ["closed", "ok", "ok"]


def test_clients_run_at_once_until_both_their_attempts_and_the_duration_are_done():
    attempts, _ = shake(*CLASSICAL, issue("ECDSA-P-256"), clients=5, attempts=3, min_duration_s=0.5)
    attempts["end_ns"] = attempts["start_ns"] + attempts["elapsed_ms"] * 1e6
    clients = attempts.groupby("client").agg(
        first=("start_ns", "min"), last=("end_ns", "max"), made=("client", "size")
    )
    assert len(clients) == 5
    assert clients["made"].min() >= 3
    assert clients["first"].max() < clients["last"].min()
    assert clients["last"].max() - clients["first"].min() >= 0.49e9


def test_the_server_listens_only_on_the_address_under_test():
    credentials = issue("ECDSA-P-256")
    with Server(*CLASSICAL, credentials, address="127.0.0.2") as server:
        outcomes = {
            address: set(dial(server.port, *CLASSICAL, credentials["ca_pem"], address=address)["outcome"])
            for address in ("127.0.0.2", "127.0.0.3")
        }
    assert outcomes == {"127.0.0.2": {"ok"}, "127.0.0.3": {"refused"}}


def test_the_agent_ends_when_its_controller_falls_silent(tmp_path):
    with Agent(
        "idle", silence_s=0.3, duration_s=600, recording={"folder": str(tmp_path), "sensors": None}
    ) as agent:
        agent.send("start")
        assert agent.process.wait(30) == 1


def test_a_congestion_control_that_the_kernel_lacks_fails_the_job_and_not_each_attempt():
    with pytest.raises(AssertionError, match="cannot use the congestion control 'none-such'"):
        dial(closed_port(), *CLASSICAL, issue("ECDSA-P-256")["ca_pem"], congestion_control="none-such")


def test_a_bad_job_is_an_error_that_names_it():
    with Agent("issue", signature="ROT13", server_name="a.test") as agent:
        assert "no signature 'ROT13'" in agent.expect("error")["message"]
