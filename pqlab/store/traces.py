"""External meters' logs, kept beside a run's raw data."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic

from pqlab.folders import disk_errors, exclusive
from pqlab.records import Record
from pqlab.store import format as layout
from pqlab.store.manifest import read_json_object
from pqlab.store.reader import StoredRun
from pqlab.store.stored_trial import LeftOut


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
    """The offset that fits the run's busy and idle windows, if `offset_s` does not. Of several, the nearest."""
    fit_count: int = 1
    """How many offsets fit those windows equally well."""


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
    left_out: LeftOut = field(default_factory=LeftOut)

    def of_host(self, host: str) -> list[Trace]:
        return [trace for trace in self.newest_first if trace.host == host]


def add_trace(folder: Path, host: str, trace: pd.DataFrame, origin: TraceOrigin) -> None:
    """Store a trace, which has `utc_ns` on the host's clock, and `power_mw`. No existing file changes."""
    with exclusive(folder), disk_errors(folder):
        file = _new_table_file(folder)
        partial = layout.partial_of(file)
        with partial.open("wb") as sink:  # Arrow refuses a path that is not UTF-8.
            pq.write_table(pa.Table.from_pandas(trace, preserve_index=False), sink, compression="zstd")
        layout.sync(partial)
        record = _TraceRecord(
            **dict(origin), host=host, imported_utc=layout.now_utc(), crc32=layout.checksum(partial)
        )
        # The record is published last, since a trace counts only once it has one. Until then, its partial file
        # tells a reader that the record was not lost.
        record_file = file.with_suffix(".json")
        layout.stage(record_file, layout.as_json(layout.sealed(record.model_dump())))
        layout.publish(file)
        layout.publish(record_file)


def copy_traces(source: Path, destination: Path) -> None:
    """Add one run's traces to another's, as its newest. The caller must hold the lock on `destination`."""
    with disk_errors(destination):
        for record_file in _record_files(source):
            file = _new_table_file(destination)
            layout.write_whole(file, record_file.with_suffix(".parquet").read_bytes())
            layout.write_whole(file.with_suffix(".json"), record_file.read_bytes())


def read_traces(run: StoredRun) -> Traces:
    """Read the logs that were imported into a run, and name those that cannot be used."""
    traces = Traces()
    left_out = traces.left_out
    records: list[_TraceRecord] = []
    oldest_first = []
    for record_file in _record_files(run.location):
        table_file = record_file.with_suffix(".parquet")
        record = _read_record(record_file)
        if record is None:
            left_out.damaged.append(_place_of(record_file))
        elif record in records:
            # As the newest, a copy of an old import would outrank the one that corrected it.
            left_out.repeated.append(_place_of(record_file))
        elif not layout.is_intact(table_file, record.crc32):
            left_out.damaged.append(_place_of(table_file))
        else:
            records.append(record)
            with layout.open_parquet(table_file) as parquet:
                trace = Trace(record.host, record, parquet.read().to_pandas())
            if _overlaps_a_trial(trace, run):
                oldest_first.append(trace)
            else:
                left_out.foreign.append(_place_of(record_file))
    for trace in reversed(oldest_first):
        # Only the last import of a log counts. An earlier one, with a wrong offset, may cover other trials.
        if not any(trace.is_same_log_as(newer) for newer in traces.newest_first):
            traces.newest_first.append(trace)
    left_out.add(_files_without_a_record(run.location))
    return traces


def _read_record(file: Path) -> _TraceRecord | None:
    content = read_json_object(file)
    if layout.has_broken_seal(content):
        return None
    try:
        return _TraceRecord.model_validate(content)
    except pydantic.ValidationError:
        return None


def _overlaps_a_trial(trace: Trace, run: StoredRun) -> bool:
    """Whether a log overlaps a trial of its host. An import demands that, so any other log is another run's."""
    times_ns = trace.readings["utc_ns"]
    first_ns = int(times_ns.iloc[0])
    last_ns = int(times_ns.iloc[-1])
    windows = [trial.windows[trace.host] for trial in run.all_trials if trace.host in trial.windows]
    for window in windows:
        start_ns = window.start_ns + window.utc_shift_ns
        end_ns = window.end_ns + window.utc_shift_ns
        if first_ns < end_ns and start_ns < last_ns:
            return True
    return False


def _files_without_a_record(folder: Path) -> LeftOut:
    left_out = LeftOut()
    for file in sorted(folder.glob(f"{layout.TRACES}/[0-9]*")):
        record_file = file.with_suffix(".json")
        if not file.stem.isdecimal():
            left_out.stray.append(_place_of(file))
        elif not record_file.exists() and not layout.partial_of(record_file).exists():
            left_out.damaged.append(f"{_place_of(record_file)} (which is missing)")
    return left_out


def _place_of(file: Path) -> str:
    return f"{layout.TRACES}/{file.name}"


def _record_files(folder: Path) -> list[Path]:
    """List the traces' records, oldest first. A file manager's "001 copy" is not among them."""
    return sorted(file for file in folder.glob(f"{layout.TRACES}/*.json") if file.stem.isdecimal())


def _new_table_file(folder: Path) -> Path:
    traces = folder / layout.TRACES
    traces.mkdir(exist_ok=True)
    numbers = [int(file.stem) for file in traces.iterdir() if file.stem.isdecimal()]
    return traces / f"{max(numbers, default=0) + 1:03}.parquet"
