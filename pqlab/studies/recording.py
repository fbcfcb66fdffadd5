"""The end of every trial: fetching what the agents spooled. Also the idle baseline, which is only that."""

import io
import time
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.csv

from pqlab.errors import warn
from pqlab.store.format import Measurement, labelled
from pqlab.store.tables import schemas
from pqlab.testbed.jobs import Crew, Fields, Job
from pqlab.testbed.lab import Lab

_FETCH_PATIENCE_S = 3600  # A dead link is noticed long before, by its silence.


def collect(lab: Lab, windows: Mapping[Job, Fields]) -> Measurement:
    """Call once every host has closed its window."""
    return Measurement(
        windows={job.host.name: window for job, window in windows.items() if job.host in lab.hosts},
        tables=fetch_tables(list(windows)),
    )


def fetch_tables(jobs: Sequence[Job]) -> dict[str, pa.Table]:
    """Each table that the jobs spooled, with every host's rows in it."""
    for job in jobs:
        job.send("fetch")
    parts: dict[str, list[pa.Table]] = {}
    for job in jobs:
        job.expect("fetched", _FETCH_PATIENCE_S)
        while job.tables:
            name, text = job.tables.popitem()
            rows = parse_rows(name, text)
            parts.setdefault(name, []).append(labelled(rows, {"host": job.host.name}))
            if name == "samples" and len(rows) and rows["power_error"].null_count == 0:
                warn(f"{job.host.name}: every power reading of this trial failed ({rows['power_error'][0]}).")
    return {name: pa.concat_tables(tables) for name, tables in parts.items()}


def parse_rows(name: str, text: bytes) -> pa.Table:
    schema = schemas()[name]
    if not text:
        return schema.empty_table()
    options = pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True)
    table = pyarrow.csv.read_csv(io.BytesIO(text), convert_options=options)
    assert table.schema == schema, f"the agent's `{name}` columns are not those of the stored format"
    return table


def measure_idle(lab: Lab, duration_s: float, settle_s: float) -> Measurement:
    with Crew() as crew:
        for host in lab.hosts:
            crew.start(host, "idle", duration_s=duration_s, recording=lab.recording(host))
        for job in crew.jobs:
            job.expect("ready")
        time.sleep(settle_s)
        for job in crew.jobs:
            job.send("start")
        return collect(lab, {job: job.expect("done", duration_s) for job in crew.jobs})
