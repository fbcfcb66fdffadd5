"""`pqlab import --out`: keeps another tool's results, or another paper's table, as a run of its own."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from pqlab.errors import PqlabError, say
from pqlab.store.format import Measurement, PlannedTrial
from pqlab.store.imports import NOT_STATED, Reading
from pqlab.store.manifest import ImportedManifest, ImportRecord, is_run, read_manifest
from pqlab.store.reader import is_finished
from pqlab.store.writer import open_writer
from pqlab.studies.handshakes import schema as handshakes_schema
from pqlab.studies.handshakes.imported import HANDSHAKE_METRICS
from pqlab.studies.handshakes.table_reader import read_handshakes
from pqlab.studies.primitives import schema as primitives_schema
from pqlab.studies.primitives.readers import join_readings, read_speeds
from pqlab.text.formatting import counted
from pqlab.user_files import UserFile, printable_name, read_user_file

MOST_BYTES = 1_000_000

_SCHEMAS = {**handshakes_schema.IMPORTED_TABLES, **primitives_schema.IMPORTED_TABLES}
_FIGURE_COLUMNS = ["mean_us", "mean_cycles", "value"]


def import_file(file: Path, folder: Path, host: str | None, origin: str | None) -> None:
    """Read `file` in whichever format it has, and store its figures in the new run `folder`."""
    content = read_user_file(
        file, MOST_BYTES, "A benchmark's summary is far smaller; for a meter's log, give --into."
    )
    reading = _read(content)
    record = ImportRecord(
        file=printable_name(file),
        sha256=content.sha256,
        format=reading.format,
        origin=origin or "",
        host=host or "",
        notes=reading.notes,
    )
    tables = {name: _as_stored(name, _with_host(rows, host)) for name, rows in reading.tables.items()}
    with open_writer(folder) as writer:
        if not writer.is_empty() and not _is_unfinished(folder, record):
            raise PqlabError(f"{folder} is not empty, and pqlab overwrites nothing. Choose a new folder.")
        writer.write_manifest(
            {
                "study": ImportedManifest.study_entry(reading.study),
                "imported": record.model_dump(mode="json"),
                "planned_trials": 1,
                # Every manifest has these three, so a user's script may rely on them.
                "parameters": {},
                "hosts": {},
                "path": NOT_STATED,
            }
        )
        if not writer.saved_trials():
            with writer.attempt(PlannedTrial(number=1, repetition=1, cell={})) as staged:
                staged.save(Measurement(windows={}, tables=tables))
        writer.finish()
    say(f"read {file} as {reading.format}: {counted(len(_figures_of(reading)), 'figure')}")


def _read(content: UserFile) -> Reading:
    file = content.path
    text = content.text
    reading = read_handshakes(file, text, HANDSHAKE_METRICS) or read_speeds(file, text)
    if reading is None:
        raise PqlabError(
            f"{file} is not the output of speed_kem, speed_sig or `openssl speed`, nor a table headed Algorithm, "
            "Operation and Time (us): mean, nor one headed kem, signature and concurrency. "
            "For a power meter's log, give --into RUN --host NAME."
        )
    if not _figures_of(reading).notna().any(axis=None):
        raise PqlabError(
            f"{file} is headed like {reading.format}, but holds no figure. Check that it is the whole file."
        )
    return join_readings([reading]) if reading.study == "primitives" else reading


def _figures_of(reading: Reading) -> pd.DataFrame:
    main_table = next(iter(reading.tables.values()))
    return main_table.filter(_FIGURE_COLUMNS)


def _with_host(rows: pd.DataFrame, host: str | None) -> pd.DataFrame:
    """Put the user's name for the machine on the rows. Rows from different platforms stay apart."""
    if not host:
        return rows
    if "host" in rows and rows["host"].nunique() > 1:
        return rows.assign(host=f"{host} (" + rows["host"] + ")")
    return rows.assign(host=host)


def _is_unfinished(folder: Path, record: ImportRecord) -> bool:
    """Whether the folder holds only the start of this very import."""
    if not is_run(folder) or is_finished(folder):
        return False
    earlier = read_manifest(folder).record
    return isinstance(earlier, ImportedManifest) and earlier.imported == record


def _as_stored(name: str, rows: pd.DataFrame) -> pa.Table:
    schema = _SCHEMAS[name]
    return pa.Table.from_pandas(rows.reindex(columns=schema.names), schema, preserve_index=False)
