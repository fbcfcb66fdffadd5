"""A first key share that the server declines."""

import pytest
from support.agent import connect

from pqlab.tls.analysis.breakdown import split_latencies

pytestmark = pytest.mark.parametrize("transport", ["tcp", "quic"])

RETRYING = {"hello_retry": True, "attempts": 4}


@pytest.mark.parametrize("resumption", [False, True])
@pytest.mark.parametrize("kem", ["X25519", "P-256", "X25519MLKEM768"])
def test_every_attempt_is_retried_and_ends_with_the_chosen_kem(transport, kem, resumption):
    ends = connect(kem, "ML-DSA-44", transport=transport, resumption=resumption, client=RETRYING)
    assert list(ends.attempts["outcome"]) == ["ok"] * 4
    assert list(ends.attempts["hello_retried"]) == [True] * 4
    assert list(ends.attempts["resumed"]) == [resumption] * 4
    assert set(ends.attempts["negotiated_kem"]) == set(ends.connections["negotiated_kem"]) == {kem}


def test_no_attempt_is_retried_unasked(transport):
    ends = connect("X25519MLKEM768", "ML-DSA-44", transport=transport)
    assert list(ends.attempts["hello_retried"]) == [False, False]
    assert "HelloRetryRequest" not in ends.sizes("server")


def test_the_parts_of_a_retried_handshake_are_all_measured(transport):
    ends = connect("ML-KEM-768", "ML-DSA-65", transport=transport, client=RETRYING)
    parts = split_latencies(ends.attempts, ends.connections)
    assert len(parts) == 4
    timed = ["key_exchange_ms", "sign_ms", "verify_ms", "server_wait_ms", "client_wait_ms"]
    assert (parts[timed] >= 0).all(axis=None)
    assert parts["round_trips_ms"].notna().all()
    if transport == "tcp":  # Over QUIC, the client handles an ACK while the server is still at work.
        assert (parts["round_trips_ms"] >= 0).all()
    # The server signs only after the second hello, so its time must cover that one too.
    assert (ends.connections["answer_ms"] > ends.connections["sign_ms"]).all()
