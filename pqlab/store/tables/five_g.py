"""What is recorded only on a 5G path."""

import pyarrow as pa

from pqlab.store.tables import TEXT, handshakes

TABLES = {
    "forwarding": pa.schema({"connection_id": pa.int64(), "element": TEXT, "forwarding_ms": pa.float64()}),
    "first_attempts": handshakes.TABLES["attempts"],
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
