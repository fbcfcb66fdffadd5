"""External meters' logs, kept beside a run's raw data."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pydantic

from pqlab.folders import disk_errors, exclusive
from pqlab.records import Record
from pqlab.store import format as layout
from pqlab.store.manifest import read_json_object
from pqlab.store.writer import now_utc


class TraceOrigin(Record):
    """The log that a trace was read from, and the options that it was read with."""

    file: str = ""
    offset_s: float = 0
    timezone: str | None = None
    volts: float | None = None


class _TraceRecord(TraceOrigin):
    host: str
    imported_utc: str = ""
    crc32: int


@dataclass(frozen=True)
class Traces:
    """The logs that were imported into a run."""

    by_host: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    """Each host's traces, newest first."""
    damaged_files: list[str] = field(default_factory=list)


def add_trace(folder: Path, host: str, trace: pd.DataFrame, origin: TraceOrigin) -> None:
    """Store a trace, which has `utc_ns` on the host's clock, and `power_mw`. No existing file changes."""
    with exclusive(folder), disk_errors(folder):
        file = _new_table_file(folder)
        trace.to_parquet(file, index=False, compression="zstd")
        layout.sync(file)
        # Written last, since a trace counts only once it has this record.
        record = _TraceRecord(**dict(origin), host=host, imported_utc=now_utc(), crc32=layout.checksum(file))
        layout.write_whole(file.with_suffix(".json"), layout.as_json(record.model_dump()))


def copy_traces(source: Path, destination: Path) -> None:
    """Add one run's traces to another's, as its newest. The caller must hold the lock on `destination`."""
    with disk_errors(destination):
        for record_file in _record_files(source):
            file = _new_table_file(destination)
            layout.write_whole(file, record_file.with_suffix(".parquet").read_bytes())
            layout.write_whole(file.with_suffix(".json"), record_file.read_bytes())


def read_traces(folder: Path) -> Traces:
    traces = Traces()
    for record_file in reversed(_record_files(folder)):
        try:
            record = _TraceRecord.model_validate(read_json_object(record_file))
        except pydantic.ValidationError:
            traces.damaged_files.append(str(record_file.relative_to(folder)))
            continue
        table_file = record_file.with_suffix(".parquet")
        if layout.is_intact(table_file, record.crc32):
            traces.by_host.setdefault(record.host, []).append(pd.read_parquet(table_file))
        else:
            traces.damaged_files.append(str(table_file.relative_to(folder)))
    return traces


def _record_files(folder: Path) -> list[Path]:
    """List the traces' records, oldest first."""
    return sorted(folder.glob(f"{layout.TRACES}/[0-9]*.json"))


def _new_table_file(folder: Path) -> Path:
    traces = folder / layout.TRACES
    traces.mkdir(exist_ok=True)
    numbers = [int(file.stem) for file in traces.glob("[0-9][0-9][0-9].*")]
    return traces / f"{max(numbers, default=0) + 1:03}.parquet"
