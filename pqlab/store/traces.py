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
    time_source: str = ""
    """The column that the times were taken from, and how they were read."""
    power_source: str = ""
    fitting_offset_s: float | None = None
    """The offset that fits the run's busy and idle windows, if `offset_s` does not."""


class _TraceRecord(TraceOrigin):
    host: str
    imported_utc: str = ""
    crc32: int


@dataclass(frozen=True)
class Trace:
    """One imported log."""

    host: str
    origin: TraceOrigin
    readings: pd.DataFrame
    """`utc_ns` on the host's clock, in order, and `power_mw`."""

    def is_same_log_as(self, other: "Trace") -> bool:
        """Whether both were read from one log, though perhaps with another offset or zone."""
        has_same_name = (self.host, self.origin.file) == (other.host, other.origin.file)
        return has_same_name and self.readings["power_mw"].equals(other.readings["power_mw"])


@dataclass(frozen=True)
class Traces:
    """The logs that were imported into a run."""

    newest_first: list[Trace] = field(default_factory=list)
    """A log that was imported again is here once, as it was imported last."""
    damaged_files: list[str] = field(default_factory=list)

    def of_host(self, host: str) -> list[Trace]:
        return [trace for trace in self.newest_first if trace.host == host]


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
        if not layout.is_intact(table_file, record.crc32):
            traces.damaged_files.append(str(table_file.relative_to(folder)))
            continue
        trace = Trace(record.host, record, pd.read_parquet(table_file))
        # With a wrong offset, a log may cover trials that it rightly does not.
        if not any(trace.is_same_log_as(newer) for newer in traces.newest_first):
            traces.newest_first.append(trace)
    return traces


def _record_files(folder: Path) -> list[Path]:
    """List the traces' records, oldest first."""
    return sorted(folder.glob(f"{layout.TRACES}/[0-9]*.json"))


def _new_table_file(folder: Path) -> Path:
    traces = folder / layout.TRACES
    traces.mkdir(exist_ok=True)
    numbers = [int(file.stem) for file in traces.glob("[0-9][0-9][0-9].*")]
    return traces / f"{max(numbers, default=0) + 1:03}.parquet"
