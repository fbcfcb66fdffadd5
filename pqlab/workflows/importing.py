"""`pqlab import --out`: keeps another tool's results, or another paper's table, as a run of its own."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pqlab.errors import PqlabError, say, warn
from pqlab.import_limits import RESULTS_LIMIT
from pqlab.printable import printable
from pqlab.store.format import Measurement, PlannedTrial
from pqlab.store.imports import NOT_STATED, Reading
from pqlab.store.manifest import ImportedFile, ImportedManifest, ImportRecord, is_run, read_manifest
from pqlab.store.reader import is_finished
from pqlab.store.releases import this_release
from pqlab.store.writer import open_writer
from pqlab.studies.handshakes import schema as handshakes_schema
from pqlab.studies.handshakes.readers import join_handshakes, read_handshakes
from pqlab.studies.primitives import schema as primitives_schema
from pqlab.studies.primitives.readers import join_speeds, read_speeds
from pqlab.text.formatting import counted
from pqlab.user_files import UserFile, printable_name, read_user_file, storable

MOST_FILES = 1000
MOST_BYTES_IN_ALL = 20_000_000

_SCHEMAS = {**handshakes_schema.IMPORTED_TABLES, **primitives_schema.IMPORTED_TABLES}
_JOINERS = {"handshakes": join_handshakes, "primitives": join_speeds}
_FIGURE_COLUMNS = ["mean_us", "mean_cycles", "value"]


def import_files(files: Sequence[Path], folder: Path, host: str | None, origin: str | None) -> None:
    """Read `files` in whichever formats they have, and store their figures in the new run `folder`."""
    contents = _distinct_contents(files)
    reading = _read_together(contents)
    sources = [ImportedFile(file=printable_name(each.path), sha256=each.sha256) for each in contents]
    record = ImportRecord(
        file=sources[0].file,
        sha256=sources[0].sha256,
        files=tuple(sources),
        format=reading.format,
        origin=storable(origin or ""),
        host=storable(host or ""),
        notes=reading.notes,
    )
    tables = {name: _as_stored(name, _with_host(rows, record.host)) for name, rows in reading.tables.items()}
    _save(folder, reading.study, record, tables)
    what = contents[0].path if len(contents) == 1 else counted(len(contents), "file")
    say(f"read {what} as {reading.format}: {counted(_count_figures(reading), 'figure')}")


def _distinct_contents(files: Sequence[Path]) -> list[UserFile]:
    """Read the files, and pass over any whose bytes are those of an earlier one."""
    if not 1 <= len(files) <= MOST_FILES:
        raise PqlabError(f"an import takes from 1 to {MOST_FILES:,} files. Check the list or its pattern.")
    by_sha256: dict[str, UserFile] = {}
    size = 0
    for file in files:
        content = read_user_file(file, RESULTS_LIMIT)
        size += len(content.text)
        if size > MOST_BYTES_IN_ALL:
            raise PqlabError(
                f"the files are larger than {MOST_BYTES_IN_ALL // 10**6} MB in all. Import fewer."
            )
        original = by_sha256.setdefault(content.sha256, content)
        if original is not content:
            warn(f"{file} was left out, since it repeats {original.path} and a copy is no repetition.")
    return list(by_sha256.values())


def _read_together(contents: Sequence[UserFile]) -> Reading:
    readings = [_read(content) for content in contents]
    study = readings[0].study
    for content, reading in zip(contents, readings, strict=True):
        if reading.study != study:
            raise PqlabError(
                f"{contents[0].path} holds {study} and {content.path} holds {reading.study}, but a run is of one "
                "study. Import each kind into a folder of its own."
            )
    return _JOINERS[study](readings)


def _read(content: UserFile) -> Reading:
    file = Path(printable(content.path))  # The readers put it into tables, which hold only UTF-8.
    reading = read_speeds(file, content.text) or read_handshakes(file, content.text)
    if reading is None:
        raise PqlabError(
            f"{file} is not the output of speed_kem, speed_sig or `openssl speed`, nor one of PQC-LEO's tables, "
            "nor a table headed kem, signature and concurrency. "
            "For a power meter's log, give --into RUN --host NAME."
        )
    if not _count_figures(reading):
        raise PqlabError(
            f"{file} is headed like {reading.format}, but holds no figure. Check that it is the whole file."
        )
    return reading


def _count_figures(reading: Reading) -> int:
    main_table = next(iter(reading.tables.values()))
    return len(main_table.filter(_FIGURE_COLUMNS).dropna(how="all"))


def _with_host(rows: pd.DataFrame, host: str) -> pd.DataFrame:
    """Put the user's name for the machine on the rows. Rows from different platforms stay apart."""
    if not host:
        return rows
    if "host" in rows and rows["host"].nunique() > 1:
        return rows.assign(host=f"{host} (" + rows["host"] + ")")
    return rows.assign(host=host)


def _as_stored(name: str, rows: pd.DataFrame) -> pa.Table:
    schema = _SCHEMAS[name]
    # pandas takes a column without values for numbers, which Arrow does not convert to text.
    columns = rows.reindex(columns=schema.names).astype(object)
    return pa.Table.from_pandas(columns, schema, preserve_index=False)


def _save(folder: Path, study: str, record: ImportRecord, tables: dict[str, pa.Table]) -> None:
    with open_writer(folder) as writer:
        if not writer.is_empty() and not _is_unfinished(folder, record):
            raise PqlabError(f"{folder} is not empty, and pqlab overwrites nothing. Choose a new folder.")
        writer.write_manifest(
            {
                "study": ImportedManifest.study_entry(study),
                "imported": record.model_dump(mode="json"),
                "planned_trials": 1,
                "pqlab_releases": [this_release().model_dump()],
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


def _is_unfinished(folder: Path, record: ImportRecord) -> bool:
    """Whether the folder holds only the start of this very import."""
    if not is_run(folder) or is_finished(folder):
        return False
    earlier = read_manifest(folder).record
    return isinstance(earlier, ImportedManifest) and earlier.imported == record
