"""The primitives study's rows. The agent writes the first three tables, and the controller the others."""

import pyarrow as pa

from pqlab.store.schemas import TEXT

TABLES = {
    "timings": pa.schema(
        {"step": pa.int32(), "operation": TEXT, "duration_ns": pa.int64(), "output_bytes": pa.int32()}
    ),
    "loops": pa.schema(
        {
            "step": pa.int32(),
            "operation": TEXT,
            "threads": pa.int32(),
            "batch_size": pa.int32(),
            "operations": pa.int64(),
            "elapsed_ns": pa.int64(),
        }
    ),
    "footprints": pa.schema(
        {
            "public_key_bytes": pa.int32(),
            "secret_key_bytes": pa.int32(),
            "ciphertext_or_signature_bytes": pa.int32(),
            "peak_rss_kb": pa.int64(),
            "working_memory_kb": pa.int64(),
        }
    ),
    "python_timings": pa.schema({"operation": TEXT, "duration_ns": pa.int64()}),
    "cross_checks": pa.schema(
        {
            "algorithm": TEXT,
            "peer": TEXT,
            "peer_version": TEXT,
            "peer_accepts_agent": pa.bool_(),
            "agent_accepts_peer": pa.bool_(),
        }
    ),
}

_FIGURES = ("iterations", "total_s", "mean_us", "sd_us", "mean_cycles", "sd_cycles")
_SIZES = ("public_key_bytes", "secret_key_bytes", "ciphertext_or_signature_bytes")

IMPORTED_TABLES = {
    "imported_timings": pa.schema(
        dict.fromkeys(("host", "implementation", "algorithm", "kind", "operation"), TEXT)
        | dict.fromkeys(_FIGURES, pa.float64())
    ),
    "imported_sizes": pa.schema({"algorithm": TEXT} | dict.fromkeys(_SIZES, pa.int32())),
}
"""What `pqlab import` keeps of another tool's output."""
