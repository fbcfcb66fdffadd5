"""The registration study's raw tables, and those from which a trial makes them.

A wave is one burst of a trial. Wave 0 is the core's start and the one UE that warms it up, and is kept only in
`traffic`, where it is part of the proof.
"""

import pyarrow as pa

from pqlab.store.schemas import TEXT, Schemas

_TRAFFIC = pa.schema(
    {
        "wave": pa.int32(),
        "caller": TEXT,
        "callee": TEXT,
        "interface": TEXT,
        "connections": pa.int64(),
        "handshakes": pa.int64(),
        "resumed": pa.int64(),
        "hello_retries": pa.int64(),
        "payload_bytes": pa.int64(),
        "plain_bytes": pa.int64(),
        "negotiated_kem": TEXT,
    }
)
_PROCESSES = pa.schema(
    {"part": TEXT, "function": TEXT, "cpu_ms": pa.float64(), "peak_memory_kb": pa.int64(), "ended": TEXT}
)
_PODS = pa.schema({"pod": TEXT, "listen_overflows": pa.int64(), "udp_drops": pa.int64()})

TABLES: Schemas = {
    "registrations": pa.schema(
        {
            "wave": pa.int32(),
            "ue": pa.int32(),
            "start_ms": pa.float64(),
            "registration_ms": pa.float64(),
            "session_ms": pa.float64(),
            "latency_ms": pa.float64(),
            "was_barred": pa.bool_(),
            "outcome": TEXT,
            "detail": TEXT,
        }
    ),
    "requests": pa.schema(
        {
            "wave": pa.int32(),
            "caller": TEXT,
            "callee": TEXT,
            "operation": TEXT,
            "latency_ms": pa.float64(),
            "status": pa.int32(),
        }
    ),
    "traffic": _TRAFFIC,
    "n2_messages": pa.schema(
        {
            "wave": pa.int32(),
            "sender": TEXT,
            "stream": pa.int32(),
            "message_bytes": pa.int32(),
            "transit_ms": pa.float64(),
        }
    ),
    "processes": _PROCESSES,
    "pods": _PODS,
}

# The library in toolchain/preloads/core_trace.c writes these two.
TRACES: Schemas = {
    "requests": pa.schema(
        {
            "caller": TEXT,
            "method": TEXT,
            "url": TEXT,
            "end_ns": pa.int64(),
            "latency_ms": pa.float64(),
            "status": pa.int32(),
        }
    ),
    "n2_messages": pa.schema(
        {
            "pod": TEXT,
            "event": TEXT,
            "time_ns": pa.int64(),
            "stream": pa.int32(),
            "payload_protocol": pa.int64(),
            "message_bytes": pa.int32(),
            "checksum": pa.int64(),
        }
    ),
}
FROM_THE_AGENT: Schemas = {
    **TRACES,
    "waves": pa.schema({"wave": pa.int32(), "start_ns": pa.int64(), "end_ns": pa.int64()}),
    "ue_lines": pa.schema({"wave": pa.int32(), "line": TEXT}),
    "traffic": _TRAFFIC,
    "processes": _PROCESSES,
    "pods": _PODS,
}
