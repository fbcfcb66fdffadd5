"""Another tool's results, or another paper's table, opened from the folder that `pqlab import` made."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import pandas as pd
import pyarrow as pa

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.results import integrity
from pqlab.results.base import Results
from pqlab.results.history import history_rows
from pqlab.store.manifest import ImportedManifest
from pqlab.store.reader import StoredRun
from pqlab.store.schemas import Schemas
from pqlab.store.traces import Traces
from pqlab.text.formatting import abridged
from pqlab.user_files import printable_name

_MOST_NAMED = 8
_MOST_NAMED_FILES = 3


class Imported(Results):
    """Figures that pqlab did not measure. Each study that can import some has a subclass in its `imported.py`."""

    described_as = "imported results"
    tables_file = "imported"

    schemas: ClassVar[Schemas]
    """The tables in which the study keeps an import."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        stored = StoredRun(folder, self.schemas)
        assert isinstance(stored.manifest.record, ImportedManifest)
        self.record = stored.manifest.record
        self.manifest = stored.manifest.content
        imported = self.record.imported
        files = abridged([source.file for source in imported.files] or [imported.file], _MOST_NAMED_FILES)
        self._damage_warnings = integrity.damage_warnings(stored, Traces())
        if not stored.trials or stored.trials[0].damaged_tables:
            causes = self._damage_warnings or [f"{folder} is damaged or unfinished."]
            raise PqlabError(f"{causes[0]} Import {files} again.")
        self._trial = stored.trials[0]
        self.stored = stored
        self.folder = folder
        self.name = printable_name(folder.resolve())
        self.study = self.record.comparable_study
        self.origin = ", ".join(filter(None, (imported.origin, files)))

    def integrity_warnings(self) -> list[str]:
        """List the files that are damaged or were left out. The figures are whole without them."""
        return list(self._damage_warnings)

    def provenance(self) -> str:
        imported = self.record.imported
        sentence = f"Imported from {self.origin} ({imported.format}), not measured by pqlab."
        return " ".join([sentence, *imported.notes])

    def warnings(self) -> list[str]:
        warnings = list(self.record.imported.notes)
        named = dict.fromkeys(self.named_algorithms())
        unknown = [name for name, kind in named if not algorithms.lookup(name, kind)]
        if unknown:
            names = abridged(unknown, _MOST_NAMED)
            warnings.append(
                f"the catalogue lacks {names}. Each is kept under its own name, and matches no measured "
                "algorithm; `pqlab algorithms` lists the names that would."
            )
        return warnings

    @abstractmethod
    def named_algorithms(self) -> list[tuple[str, algorithms.Kind]]:
        """List each algorithm's name in the file, with its kind."""

    def stated_sizes(self) -> dict[str, str]:
        """Describe the sizes that the file states for each algorithm that the catalogue lacks, by its name."""
        return {}

    def raw_rows(self, table: str) -> pd.DataFrame:
        """Read one of the stored tables, with its text as plain strings."""
        schema = self.schemas[table]
        rows = self._trial.read(table)
        assert rows is not None
        text_columns = [field.name for field in schema if pa.types.is_dictionary(field.type)]
        return rows[schema.names].astype(dict.fromkeys(text_columns, str))

    def _history_rows(self) -> list[tuple[str, str]]:
        return history_rows(self.stored)
