"""The raw tables of a TLS trial."""

import pyarrow as pa

from pqlab.store.schemas import TEXT, Schemas

_OF_BOTH_ENDS = {
    "outcome": TEXT,
    "detail": TEXT,
    "connection_id": pa.int64(),
    "bytes_sent": pa.int32(),
    "bytes_received": pa.int32(),
    "rtt_ms": pa.float64(),
    "min_rtt_ms": pa.float64(),
    "retransmissions": pa.int32(),
    "segments_sent": pa.int32(),
    "segments_received": pa.int32(),
    "data_segments_sent": pa.int32(),
    "data_segments_received": pa.int32(),
    "mss_bytes": pa.int32(),
    "key_exchange_ms": pa.float64(),
    "sign_ms": pa.float64(),
    "verify_ms": pa.float64(),
    "stalled_ms": pa.float64(),
    "signatures_verified": pa.int32(),
    "payload_bytes_sent": pa.int32(),
    "payload_bytes_received": pa.int32(),
    "datagrams_sent": pa.int32(),
    "datagrams_received": pa.int32(),
    "lost_packets": pa.int32(),
}
_ATTEMPTS = pa.schema(
    {
        "client": pa.int32(),
        "start_ns": pa.int64(),
        "connect_ms": pa.float64(),
        "latency_ms": pa.float64(),
        "elapsed_ms": pa.float64(),
        "confirmed": pa.bool_(),
        "negotiated_kem": TEXT,
        "negotiated_signature": TEXT,
        "negotiated_compression": TEXT,
        "resumed": pa.bool_(),
        "lag_ms": pa.float64(),
        "startup_ms": pa.float64(),
        "awaited_ms": pa.float64(),
        "connect_rtt_ms": pa.float64(),
        "hello_retried": pa.bool_(),
        **_OF_BOTH_ENDS,
        "ttfb_ms": pa.float64(),
        "ttlb_ms": pa.float64(),
        "goodput_kb_s": pa.float64(),
    }
)
_CONNECTIONS = pa.schema(
    {
        "start_ns": pa.int64(),
        "elapsed_ms": pa.float64(),
        "negotiated_kem": TEXT,
        "answer_ms": pa.float64(),
        "initial_window_packets": pa.int32(),
        **_OF_BOTH_ENDS,
    }
)

TABLES: Schemas = {
    # A row for each handshake that a client tried, and for each connection that the server accepted.
    "attempts": _ATTEMPTS,
    "connections": _CONNECTIONS,
    # The bytes of each message, summed over a client host's completed handshakes.
    "messages": pa.schema({"sender": TEXT, "message": TEXT, "handshakes": pa.int64(), "bytes": pa.int64()}),
    # What the shaper on each host did with the packets that the host sent, if the link was impaired.
    "shaping": pa.schema({"packets": pa.int64(), "dropped": pa.int64()}),
    # The remaining tables are written only on a 5G path.
    "forwarding": pa.schema({"connection_id": pa.int64(), "element": TEXT, "forwarding_ms": pa.float64()}),
    "first_attempts": _ATTEMPTS,
    "signal": pa.schema(
        {
            "technology": TEXT,
            "rsrp_dbm": pa.float64(),
            "rsrq_db": pa.float64(),
            "snr_db": pa.float64(),
            "signal_error": TEXT,
        }
    ),
}

KEY_LOG: Schemas = {"key_log": pa.schema({"line": pa.string()})}
"""What a client sends if it keeps its secrets. They go into a file of their own, and never into a run's tables."""
