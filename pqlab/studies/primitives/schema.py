"""The primitives study's raw tables, and the operations that their rows name."""

import pyarrow as pa

from pqlab.algorithms import Kind
from pqlab.records import Record
from pqlab.store.schemas import TEXT

OPERATIONS = ("keygen", "encaps", "decaps", "sign", "verify")
OPERATIONS_OF_KIND: dict[Kind, tuple[str, ...]] = {
    "kem": ("keygen", "encaps", "decaps"),
    "signature": ("keygen", "sign", "verify"),
}

TABLES = {
    # The agent writes these four.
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
    "counts": pa.schema(
        {
            "step": pa.int32(),
            "operation": TEXT,
            "event": TEXT,
            "operations": pa.int64(),
            "total": pa.int64(),
            "missing_because": TEXT,
        }
    ),
    # The controller writes these two.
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


class PeerEntries(Record):
    """The study's own entries in a run's manifest."""

    absent_peers: dict[str, str] | None = None
    """By name, why another implementation took no part in the cross-checks. Older runs do not say."""


IMPORTED_CELL = ["host", "algorithm", "operation", "implementation", "kind"]
"""One import may hold several builds on one host, and a KEM and a signature of one name."""
SUMMARY_NUMBERS = [
    *("mean_us_ci_low", "mean_us_ci_high", "sd_us_ci_low", "sd_us_ci_high"),
    *("median_us", "median_us_ci_low", "median_us_ci_high", "p95_us", "p95_us_ci_low", "p95_us_ci_high"),
    *("trials", "replicates", "capped_trials", "throttled_trials", "disturbed_trials", "outliers"),
    *("screened_mean_us", "screened_mean_us_ci_low", "screened_mean_us_ci_high", "screened_out"),
]
SUMMARY_LABELS = ["interval_scope", "machine"]
"""With `SUMMARY_NUMBERS`, the columns of an import that only pqlab's own summary of a run fills."""

_SIZES = dict.fromkeys(("public_key_bytes", "secret_key_bytes", "ciphertext_or_signature_bytes"), pa.int32())

IMPORTED_TABLES = {
    "imported_timings": pa.schema(
        {
            "host": TEXT,
            "implementation": TEXT,
            "algorithm": TEXT,
            "kind": TEXT,
            "operation": TEXT,
            "iterations": pa.float64(),
            "total_s": pa.float64(),
            "mean_us": pa.float64(),
            "sd_us": pa.float64(),
            "mean_cycles": pa.float64(),
            "sd_cycles": pa.float64(),
            **_SIZES,
            **dict.fromkeys(SUMMARY_NUMBERS, pa.float64()),
            **dict.fromkeys(SUMMARY_LABELS, TEXT),
        }
    ),
    # Only earlier releases wrote this table. It does not say which timings its sizes belong to.
    "imported_sizes": pa.schema({"algorithm": TEXT, **_SIZES}),
}
"""What `pqlab import` keeps of another tool's output."""
