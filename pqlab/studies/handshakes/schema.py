"""What `pqlab import` keeps of another paper's table. A measured run has the tables of `pqlab.tls.schema`."""

import pyarrow as pa

from pqlab.store.schemas import TEXT, Schemas

IMPORTED_TABLES: Schemas = {
    "imported_handshakes": pa.schema(
        {"kem": TEXT, "signature": TEXT, "concurrency": pa.int64(), "metric": TEXT, "value": pa.float64()}
    ),
}
