"""The load study's raw tables: those of a TLS trial, whose rows each name their `step`, and the steps."""

import pyarrow as pa

from pqlab.store.schemas import Schemas
from pqlab.tls import schema as tls_schema

TABLES: Schemas = {
    **tls_schema.TABLES,
    # A row for each step of a search. Step 0 is that of the looping clients, and has no offered rate.
    "steps": pa.schema(
        {
            "step": pa.int64(),
            "offered_per_s": pa.float64(),
            "duration_s": pa.float64(),
            "server_cpu_s": pa.float64(),
            "client_cpu_s": pa.float64(),
            "listen_overflows": pa.int64(),
        }
    ),
}
