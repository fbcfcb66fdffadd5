"""The columns of the raw tables that a host writes about itself, in any study.

A study declares its own raw tables in the same way, in its `schema.py`. Columns may be added to a table, and
are then missing in older runs. No column is ever removed or given another meaning.
"""

from collections.abc import Mapping

import pyarrow as pa

Schemas = Mapping[str, pa.Schema]
"""The columns of raw tables, by the table's name."""

TEXT = pa.dictionary(pa.int32(), pa.string())
_TEXT_IN_WORDS = "text"

HOST_TABLES: Schemas = {
    "samples": pa.schema(
        {
            "time_ns": pa.int64(),
            "power_from_ns": pa.int64(),
            "power_mw": pa.float64(),
            "power_error": TEXT,
            "cpu_percent": pa.float64(),
            "agent_cpu_percent": pa.float64(),
            "temperature_c": pa.float64(),
            "frequency_mhz": pa.float64(),
            "throttle_flags": pa.int64(),
        }
    ),
    "user_plane": pa.schema(
        {
            "program": TEXT,
            "cpu_percent": pa.float64(),
            "busiest_thread_percent": pa.float64(),
            "udp_drops": pa.int64(),
            "tunnel_bytes_sent": pa.int64(),
            "tunnel_bytes_received": pa.int64(),
            "tunnel_drops": pa.int64(),
        }
    ),
    "rails": pa.schema({"time_ns": pa.int64(), "rail": TEXT, "power_mw": pa.float64()}),
}


def to_words(schema: pa.Schema) -> dict[str, str]:
    """Name each column's type, as the manifest stores it."""
    return {field.name: _TEXT_IN_WORDS if field.type == TEXT else str(field.type) for field in schema}


def from_words(columns: Mapping[str, str]) -> pa.Schema:
    """Rebuild a schema from the result of `to_words`."""
    types = {}
    for name, word in columns.items():
        types[name] = TEXT if word == _TEXT_IN_WORDS else pa.type_for_alias(word)
    return pa.schema(types)
