"""The papers' own tables, with what each paper says about them."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.resources import FOLDERS, project_folder, shipped
from pqlab.store.spreadsheet import read_sheet
from pqlab.typed_input import TypedModel, fold_key, parse_yaml


class PublishedSet(TypedModel):
    """One paper's figures for one study, as `data/published/NAME.yml` describes them."""

    name: str
    folder: Path
    study: str
    authors: str
    citation: str
    setup: dict[str, str] = {}
    table: str
    """The main table's file."""
    attempts: int = 0
    assumed_names: dict[str, str] = {}
    """For each algorithm that the paper names loosely, the catalogue's entry that it is taken to be."""

    def read(self, file: str = "") -> pd.DataFrame:
        """Read one of the paper's tables; by default, the main one."""
        path = self.folder / (file or self.table)
        try:
            return pd.read_csv(path, encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise PqlabError(f"cannot read {path} as a CSV table: {error}") from error

    def read_as_typed(self, metrics: Collection[str]) -> pd.DataFrame:
        """Read the main table however a spreadsheet saved it: with any separator, title or decimal mark.

        Its header is the first line that names one of `metrics`. Those columns must hold numbers.
        """

        def is_header(fields: list[str]) -> bool:
            return len(fields) > 1 and (not metrics or any(fold_key(field) in metrics for field in fields))

        expected = f"a column {' or '.join(sorted(metrics))}. Use the names of the study's `trials` table."
        sheet = read_sheet(self.folder / self.table, is_header, expected if metrics else "two columns.")
        names = [fold_key(heading) for heading in sheet.header]
        columns = {}
        for position, name in enumerate(names):
            if not name:
                continue
            if name in columns:
                raise PqlabError(f"{sheet.file}: two columns are headed '{name}'. Keep one.")
            try:
                columns[name] = sheet.numbers(position, may_pass_1000=True)
            except PqlabError:
                if name in metrics:
                    raise
                columns[name] = sheet.cells[position]  # A column of words, such as a cell's name.
        return pd.DataFrame(columns).reset_index(drop=True)

    @property
    def is_shipped(self) -> bool:
        return self.folder == shipped("published")


def published_names() -> list[str]:
    return sorted(_description_files())


def read_published(name: str) -> PublishedSet:
    file = _description_files()[name]
    described = parse_yaml(file.read_bytes(), file.name)
    if isinstance(described, dict):
        described |= {"name": name, "folder": file.parent}
    return PublishedSet.check(described, file.name)


def _description_files() -> dict[str, Path]:
    """By name, the project's sets and pqlab's. Where both have a name, pqlab's is used."""
    folders = [shipped("published")]
    project = project_folder()
    if project:
        folders.insert(0, project / FOLDERS["published"])
    files: dict[str, Path] = {}
    for folder in folders:
        files |= {file.stem.casefold(): file for file in folder.glob("*.yml")}
    return files
