"""The sidecar study's raw tables.

`requests` has a row for each request to the NRF, and `queries` one for each request to another function.
`processes` has what each process used while the requests to the NRF were timed.
"""

import pyarrow as pa

from pqlab.store.schemas import TEXT, Schemas

_EXCHANGE = pa.schema(
    {
        "caller": TEXT,
        "callee": TEXT,
        "operation": TEXT,
        "start_ns": pa.int64(),
        "latency_ms": pa.float64(),
        "outcome": TEXT,
        "detail": TEXT,
        "status": pa.int32(),
        "reply_bytes": pa.int32(),
        "connects": pa.int32(),
        "negotiated_kem": TEXT,
    }
)
TABLES: Schemas = {
    "requests": _EXCHANGE,
    "queries": _EXCHANGE,
    "processes": pa.schema(
        {
            "part": TEXT,
            "function": TEXT,
            "cpu_ms": pa.float64(),
            "peak_memory_kb": pa.int64(),
            "processing_ms": pa.float64(),
            "handshakes": pa.int64(),
            "failures": pa.int64(),
            "tls_bytes": pa.int64(),
            "negotiated_kem": TEXT,
            "clock_ms": pa.float64(),
            "cryptography_ms": pa.float64(),
            "wrapper_calls_ms": pa.float64(),
            "wrapper_calls": pa.int64(),
        }
    ),
}
