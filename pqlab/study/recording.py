"""Recording the hosts during a trial, and fetching the rows that their agents spooled."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence

import pyarrow as pa
import pyarrow.csv

from pqlab.errors import warn
from pqlab.records import Window
from pqlab.store.format import Measurement, labelled
from pqlab.store.schemas import HOST_TABLES, Schemas
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Done, Fetched, IdleJob, Ready, Started

_FETCH_PATIENCE_S = 3600  # A dead link is noticed long before, by its silence.
# A smaller table is parsed sooner than Arrow's threads wake.
_LEAST_BYTES_FOR_THREADS = 1 << 20


def collect(
    lab: Lab, windows: Mapping[Job, Window], schemas: Schemas, *, ends_jobs: bool = False
) -> Measurement:
    """Finish a trial, once every job has closed its window. The other arguments are those of `fetch_tables`."""
    measured = {job.host.name: window for job, window in windows.items() if job.host in lab.hosts}
    return Measurement(measured, fetch_tables(list(windows), schemas, ends_jobs=ends_jobs))


def fetch_tables(jobs: Sequence[Job], schemas: Schemas, *, ends_jobs: bool = False) -> dict[str, pa.Table]:
    """Fetch each table that the jobs spooled, with every host's rows in it.

    Args:
        jobs: Jobs that have closed their windows.
        schemas: The study's raw tables.
        ends_jobs: Whether the jobs have nothing more to do. Their processes then exit while the rows are parsed.
    """
    known = {**HOST_TABLES, **schemas}
    for job in jobs:
        job.send("fetch")
    parts: dict[str, list[pa.Table]] = {}
    for job in jobs:
        job.expect(Fetched, _FETCH_PATIENCE_S)
        if ends_jobs:
            job.conversation.end_job()
        while job.tables:
            name, text = job.tables.popitem()  # Each table's text is freed once it is parsed.
            rows = parse_rows(text, known[name])
            parts.setdefault(name, []).append(labelled(rows, {"host": job.host.name}))
            if name == "samples" and len(rows) and rows["power_error"].null_count == 0:
                warn(f"{job.host.name}: every power reading of this trial failed ({rows['power_error'][0]}).")
    return {name: pa.concat_tables(tables) for name, tables in parts.items()}


def parse_rows(text: bytes, schema: pa.Schema) -> pa.Table:
    """Parse a table that an agent sent as CSV."""
    if not text:
        return _empty_table(schema)
    reading = pyarrow.csv.ReadOptions(use_threads=len(text) >= _LEAST_BYTES_FOR_THREADS)
    converting = pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True)
    table = pyarrow.csv.read_csv(pa.BufferReader(text), read_options=reading, convert_options=converting)
    assert table.schema == schema, f"the agent's columns are {table.column_names}, not {schema.names}"
    return table


@functools.cache
def _empty_table(schema: pa.Schema) -> pa.Table:
    return schema.empty_table()


def measure_idle(lab: Lab, duration_s: float, settle_s: float) -> Measurement:
    """Record every host while it does nothing."""
    with Crew() as crew:
        jobs = [
            crew.start(host, IdleJob(duration_s=duration_s, recording=lab.recording(host)))
            for host in lab.hosts
        ]
        for job in jobs:
            job.expect(Ready)
        time.sleep(settle_s)
        for job in jobs:
            job.send("start")
        return collect(lab, {job: job.expect(Done, duration_s) for job in jobs}, {})


def measure_during(lab: Lab, work: Callable[[], dict[str, pa.Table]]) -> Measurement:
    """Record every host while the controller calls `work`, which returns the trial's own tables."""
    with Crew() as crew:
        watchers = Watchers(crew, lab, lab.hosts)
        watchers.start()
        tables = work()
        recorded = collect(lab, watchers.stop(), {})
    return Measurement(recorded.windows, recorded.tables | tables)


class Watchers:
    """An `idle` job on each of some hosts, which records their power while other programs work."""

    def __init__(self, crew: Crew, lab: Lab, hosts: Sequence[Host]) -> None:
        self._jobs = [
            crew.start(host, IdleJob(duration_s=None, recording=lab.recording(host))) for host in hosts
        ]

    def start(self) -> None:
        """Open the window on every host."""
        for job in self._jobs:
            job.expect(Ready)
        for job in self._jobs:
            job.send("start")
        for job in self._jobs:
            job.expect(Started)

    def stop(self) -> dict[Job, Window]:
        """Close the window on every host."""
        for job in self._jobs:
            job.send("stop")
        return {job: job.expect(Done) for job in self._jobs}
