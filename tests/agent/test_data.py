"""A request and a reply after the handshake, over both transports."""

import pytest
from support.agent import connect

SUITE = ("X25519", "ECDSA-P-256")
TIMES = ["latency_ms", "ttfb_ms", "ttlb_ms", "goodput_kb_s"]
PAYLOAD = ["payload_bytes_sent", "payload_bytes_received"]
RECORD_BYTES = 16_384
PATTERN_BYTES = 65_521  # The agent's data repeats after so many.

pytestmark = pytest.mark.parametrize("transport", ["tcp", "quic"])


def exchange(request_bytes, response_bytes):
    return {"exchange": {"request_bytes": request_bytes, "response_bytes": response_bytes}}


@pytest.mark.parametrize(
    ("request_bytes", "response_bytes"),
    [
        (0, 1),
        (RECORD_BYTES - 1, RECORD_BYTES),
        (RECORD_BYTES, RECORD_BYTES + 1),
        (PATTERN_BYTES + 1, PATTERN_BYTES),
        (PATTERN_BYTES, 2 * PATTERN_BYTES + 1),
        (2_000_000, 3_000_000),
    ],
)
def test_every_byte_arrives_and_is_timed_after_the_handshake(transport, request_bytes, response_bytes):
    ends = connect(*SUITE, transport=transport, **exchange(request_bytes, response_bytes))
    attempts = ends.attempts
    assert list(attempts["outcome"]) == list(ends.connections["outcome"]) == ["ok", "ok"]
    assert attempts["confirmed"].all()
    assert (attempts[PAYLOAD] == [request_bytes, response_bytes]).all(axis=None)
    assert (ends.connections[PAYLOAD] == [response_bytes, request_bytes]).all(axis=None)
    for attempt in attempts.itertuples():
        assert 0 < attempt.latency_ms < attempt.ttfb_ms <= attempt.ttlb_ms <= attempt.elapsed_ms
        assert attempt.goodput_kb_s == pytest.approx((request_bytes + response_bytes) / attempt.ttlb_ms)


def test_data_is_not_counted_as_bytes_of_the_handshake(transport):
    suite = ("X25519", "Ed25519")  # Its signatures have one size.
    bare = connect(*suite, transport=transport).attempts
    with_data = connect(*suite, transport=transport, **exchange(100_000, 100_000)).attempts
    # QUIC's acknowledgements and repeated datagrams depend on timing.
    leeway_bytes = 5000 if transport == "quic" else 0
    for column in ("bytes_sent", "bytes_received"):
        assert with_data[column].min() == pytest.approx(bare[column].min(), abs=leeway_bytes)
    assert bare[[*PAYLOAD, "ttfb_ms", "ttlb_ms", "goodput_kb_s"]].isna().all(axis=None)


def test_a_request_without_a_reply_has_no_first_byte_and_ends_when_the_server_has_it(transport):
    ends = connect(*SUITE, transport=transport, **exchange(50_000, 0))
    assert list(ends.connections["payload_bytes_received"]) == [50_000, 50_000]
    assert ends.attempts["ttfb_ms"].isna().all()
    assert (ends.attempts["ttlb_ms"] > ends.attempts["latency_ms"]).all()


@pytest.mark.parametrize(
    ("served_bytes", "says"),
    [(0, "only 0 of 20000"), (19_999, "only 19999 of 20000"), (20_001, "more than the expected 20000")],
)
def test_a_reply_of_another_size_is_a_failure_without_times(transport, served_bytes, says):
    ends = connect(*SUITE, transport=transport, server=exchange(0, served_bytes), client=exchange(0, 20_000))
    assert list(ends.attempts["outcome"]) == ["bad_data", "bad_data"]
    assert says in ends.attempts["detail"][0]
    assert ends.attempts[TIMES].isna().all(axis=None)
    assert ends.messages is None or ends.messages.empty


@pytest.mark.parametrize("sent_bytes", [999, 1001])
def test_a_request_of_another_size_gets_no_reply(transport, sent_bytes):
    ends = connect(*SUITE, transport=transport, server=exchange(1000, 0), client=exchange(sent_bytes, 0))
    assert list(ends.connections["outcome"]) == ["bad_data", "bad_data"]
    assert "ok" not in set(ends.attempts["outcome"])


def test_a_timeout_in_the_middle_of_a_reply_is_a_failure_without_times(transport):
    endless = exchange(0, 10**12)
    ends = connect(*SUITE, transport=transport, client={"timeout_s": 0.3, "attempts": 1}, **endless)
    assert list(ends.attempts["outcome"]) == ["timeout"]
    assert ends.attempts["payload_bytes_received"].item() > 0
    assert ends.attempts[TIMES].isna().all(axis=None)
