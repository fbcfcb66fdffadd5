"""What a client and a server write about each connection."""

import pyarrow as pa

from pqlab.store.tables import TEXT

_CONNECTION = {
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
    **dict.fromkeys(("key_exchange_ms", "sign_ms", "verify_ms", "stalled_ms"), pa.float64()),
}
TABLES = {
    "attempts": pa.schema(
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
            **dict.fromkeys(("lag_ms", "startup_ms", "awaited_ms", "connect_rtt_ms"), pa.float64()),
            **_CONNECTION,
        }
    ),
    "connections": pa.schema(
        {
            "start_ns": pa.int64(),
            "elapsed_ms": pa.float64(),
            "negotiated_kem": TEXT,
            "answer_ms": pa.float64(),
            **_CONNECTION,
        }
    ),
}
