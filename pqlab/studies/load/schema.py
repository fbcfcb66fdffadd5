"""The steps of a search for the highest rate. A trial's attempts and connections each name their `step`."""

import pyarrow as pa

from pqlab.tls import schema as tls_schema

TABLES = {
    **tls_schema.TABLES,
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
