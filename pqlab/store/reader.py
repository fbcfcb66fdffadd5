"""Reads a run folder. A damaged file is named and left out; the rest still loads."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic

from pqlab.records import OutsideUse, Window
from pqlab.store import format as layout
from pqlab.store.format import AbortedTrial, Cell, Purpose, SavedTrial
from pqlab.store.manifest import MeasuredManifest, read_json_object, read_manifest
from pqlab.store.schemas import HOST_TABLES, Schemas, from_words

# As floats, which a column with gaps would become, ids and nanoseconds lose digits.
_EXACT_COLUMNS = {"connection_id", "power_from_ns"}


@dataclass(frozen=True)
class StoredTrial:
    """A finished trial in a run folder. Its tables are read only when asked for."""

    folder: Path
    number: int
    repetition: int
    cell: Cell
    replicate: int
    purpose: Purpose
    replaces: int | None
    started_utc: str
    windows: dict[str, Window]
    outside_use: dict[str, OutsideUse]
    intact_tables: frozenset[str]
    damaged_tables: frozenset[str]
    schemas: Schemas

    @property
    def labels(self) -> Cell:
        """The columns that tell this trial from the others: its cell, replicate, repetition and number."""
        return {**self.cell, "replicate": self.replicate, "repetition": self.repetition, "trial": self.number}

    def read(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame | None:
        """Read a raw table, or only its `columns`. The result is `None` if the file is damaged."""
        if name in self.damaged_tables:
            return None
        has_file = name in self.intact_tables  # A table without rows has none.
        table = self._read_file(name, columns) if has_file else self._empty_table(name, columns)
        frame = table.to_pandas(use_threads=False)
        for exact in _EXACT_COLUMNS & set(table.column_names):
            frame[exact] = table[exact].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return frame

    def _read_file(self, name: str, columns: Sequence[str] | None) -> pa.Table:
        schema = self.schemas[name]
        file = self.folder / f"{name}.parquet"
        metadata = pq.read_metadata(file)
        stored_columns = metadata.schema.names

        text_columns = ["host"]
        text_columns += [field.name for field in schema if pa.types.is_dictionary(field.type)]
        text_columns += [key for key, value in self.cell.items() if isinstance(value, str)]
        as_dictionary = [column for column in text_columns if column in stored_columns]
        parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=as_dictionary)
        table = parquet.read(columns, use_threads=False)
        if columns is None:
            table = table.add_column(
                table.column_names.index("repetition"), "replicate", pa.repeat(self.replicate, len(table))
            )

        # A column that a later release added is missing in every row.
        for field in schema:
            is_wanted = columns is None or field.name in columns
            if is_wanted and field.name not in stored_columns:
                table = table.append_column(field, pa.nulls(metadata.num_rows, field.type))
        return table

    def _empty_table(self, name: str, columns: Sequence[str] | None) -> pa.Table:
        schema = self.schemas[name]
        labels = self.labels | {"host": ""}
        added_labels = {key: value for key, value in labels.items() if key not in schema.names}
        table = layout.labelled(schema.empty_table(), added_labels)
        return table.select(columns or table.column_names)


class StoredRun:
    """A run folder, with every file checked against its checksum."""

    def __init__(self, folder: Path, schemas: Schemas | None = None) -> None:
        """`schemas` are the study's raw tables. They are added to those that the manifest records."""
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.damaged = list(self.manifest.damaged_files)
        self.study_schemas = {**self._recorded_schemas(), **(schemas or {})}
        self.schemas: Schemas = {**HOST_TABLES, **self.study_schemas}
        trial_folders = _trial_folders(folder)
        self.all_trials = [trial for trial in map(self._read_trial, trial_folders) if trial]
        self.saved_count = len(trial_folders) - sum(trial.replaces is not None for trial in self.all_trials)
        """How many of the planned trials were saved. Those of replacement blocks are not counted."""
        self.is_finished = self.saved_count >= self.manifest.record.planned_trials
        self.trials = [trial for trial in self.all_trials if trial.purpose != "control"]
        """The trials that the tables are made from. Control trials serve only the noise floor."""

    def restricted_to(self, trials: Iterable[StoredTrial]) -> "StoredRun":
        """Make a view of this run whose tables are made from other `trials`."""
        view = copy.copy(self)
        view.trials = list(trials)
        return view

    def aborted(self) -> list[AbortedTrial]:
        """List the trials that were begun and not finished."""
        aborted = []
        for file in sorted(self.folder.glob(f"{layout.UNFINISHED}/*/{layout.TRIAL_RECORD}")):
            try:
                aborted.append(AbortedTrial.model_validate(read_json_object(file)))
            except pydantic.ValidationError:
                continue  # It holds no result, so nothing is lost with it.
        return aborted

    def _recorded_schemas(self) -> Schemas:
        record = self.manifest.record
        if not isinstance(record, MeasuredManifest):
            return {}
        return {name: from_words(columns) for name, columns in record.description.schemas.items()}

    def _read_trial(self, folder: Path) -> StoredTrial | None:
        place = folder.relative_to(self.folder)
        saved = _read_sealed_record(folder / layout.TRIAL_RECORD)
        if saved is None:
            self.damaged.append(str(place / layout.TRIAL_RECORD))
            return None
        damaged = {
            name for name, crc in saved.crc32.items() if not is_intact(folder / f"{name}.parquet", crc)
        }
        self.damaged += [str(place / f"{name}.parquet") for name in sorted(damaged)]
        return StoredTrial(
            folder=folder,
            number=saved.number,
            repetition=saved.repetition,
            cell=saved.cell,
            replicate=saved.replicate,
            purpose=saved.purpose,
            replaces=saved.replaces,
            outside_use=saved.outside_use,
            started_utc=saved.started_utc,
            windows=saved.windows,
            intact_tables=frozenset(saved.crc32) - damaged,
            damaged_tables=frozenset(damaged),
            schemas=self.schemas,
        )


def runs_folder() -> Path:
    """Where runs go unless the user says. A notebook runs in notebooks/, beside the project's data/."""
    return Path("../data/runs" if Path.cwd().name == "notebooks" else "data/runs")


def is_finished(folder: Path) -> bool:
    """Whether a run has all its trials, so that there is nothing to resume."""
    return StoredRun(folder).is_finished


def count_saved_trials(folder: Path) -> int:
    return len(_trial_folders(folder))


def is_intact(file: Path, crc32: int) -> bool:
    try:
        return layout.checksum(file) == crc32
    except OSError:
        return False


def _trial_folders(folder: Path) -> list[Path]:
    # Digits only, so that a file manager's "00003 copy" does not count twice.
    return sorted(path for path in folder.glob(f"{layout.TRIALS}/*/") if path.name.isdigit())


def _read_sealed_record(file: Path) -> SavedTrial | None:
    content = read_json_object(file)
    if content != layout.sealed(content):
        return None
    try:
        return SavedTrial.model_validate(content)
    except pydantic.ValidationError:
        return None
