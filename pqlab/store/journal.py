"""The journal, which holds the trials' raw tables until the run is finished.

A Parquet file cannot be added to, and is unreadable until it is closed. So each table of each trial is first
appended here, as an Arrow IPC stream that is compressed with Zstandard. The trial's line in the log says where.
"""

import functools
import zlib
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from pqlab.store import format as layout
from pqlab.store.format import Extent

_COMPRESSION = "zstd"


def add_tables(folder: Path, tables: Mapping[str, pa.Table]) -> dict[str, Extent]:
    """Append those of a trial's tables that have rows, and return where each one is."""
    entries = {name: _encode(table) for name, table in sorted(tables.items()) if len(table) > 0}
    offset = layout.append(folder / layout.JOURNAL, b"".join(entries.values()))
    extents = {}
    for name, entry in entries.items():
        extents[name] = Extent(offset=offset, length=len(entry), crc32=zlib.crc32(entry))
        offset += len(entry)
    return extents


def holds(folder: Path, extent: Extent) -> bool:
    """Whether the journal has this table, undamaged."""
    return layout.is_intact(folder / layout.JOURNAL, extent.crc32, extent.offset, extent.length)


def open_table(folder: Path, extent: Extent) -> pa.RecordBatchReader | None:
    """Open one table. The result is `None` if it is damaged, or if the journal is gone."""
    try:
        with (folder / layout.JOURNAL).open("rb") as stream:
            stream.seek(extent.offset)
            entry = stream.read(extent.length)
    except FileNotFoundError:
        return None
    if zlib.crc32(entry) != extent.crc32:
        return None
    decompressed = pa.CompressedInputStream(pa.BufferReader(entry), _COMPRESSION)
    return pa.ipc.open_stream(decompressed, options=pa.ipc.IpcReadOptions(use_threads=False))


@functools.cache
def header_bytes(schema: pa.Schema) -> int:
    """Give what a table with these columns takes in the journal besides its rows."""
    one_empty_row = pa.Table.from_pylist([{}], schema)
    return len(_encode(one_empty_row))


def _encode(table: pa.Table) -> bytes:
    # Text is stored plainly, because Parquet builds dictionaries of its own.
    columns = []
    for column in table.columns:
        is_dictionary = pa.types.is_dictionary(column.type)
        columns.append(column.cast(column.type.value_type) if is_dictionary else column)
    plain = pa.table(columns, names=table.column_names).combine_chunks()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, plain.schema) as writer:
        writer.write_table(plain)
    entry: bytes = pa.compress(sink.getvalue(), _COMPRESSION, asbytes=True)
    return entry
