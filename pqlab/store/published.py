"""The papers' own tables, with what each paper says about them."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pqlab.errors import PqlabError, warn
from pqlab.resources import FOLDERS, project_folder, shipped
from pqlab.store.spreadsheet import Sheet, find_sheet
from pqlab.typed_input import TypedModel, fold_key, read_yaml_file
from pqlab.user_files import SizeLimit, read_user_file

MOST_BYTES = 1_000_000
MOST_LINES = 10_000
MOST_COLUMNS = 200

_IF_LARGER = "Give the paper's table, with a row for each cell."
# What a row of totals may have in the columns that it does not sum up.
_FILLERS = ("n/a", "na", "all")
_LABEL_OF_A_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?|sum|average|mean|overall", re.IGNORECASE)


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
            return pd.read_csv(io.StringIO(_text_of(path)))
        except ValueError as error:
            raise PqlabError(f"cannot read {path} as a CSV table: {error}") from error

    def read_as_typed(self, metrics: Collection[str]) -> pd.DataFrame:
        """Read the main table however a spreadsheet saved it: with any separator, title or decimal mark.

        Its header is the first line that names one of `metrics`. Those columns must hold numbers. A row such as
        "Total" is no cell, and is left out with a warning.
        """

        sheet = _without_totals(_find_table(self.folder / self.table, metrics))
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


def _text_of(file: Path) -> str:
    text = read_user_file(file, SizeLimit(MOST_BYTES, _IF_LARGER)).text
    if text.count("\n") > MOST_LINES:
        raise PqlabError(f"{file} has more than {MOST_LINES:,} lines. {_IF_LARGER}")
    return text


def _find_table(file: Path, metrics: Collection[str]) -> Sheet:
    def is_header(fields: list[str]) -> bool:
        is_found = len(fields) > 1 and (not metrics or any(fold_key(field) in metrics for field in fields))
        if is_found and len(fields) > MOST_COLUMNS:  # Checked here, before every row is padded to this width.
            raise PqlabError(f"{file} has more than {MOST_COLUMNS} columns. Keep those that the study has.")
        return is_found

    sheet = find_sheet(file, _text_of(file), is_header)
    if sheet is not None:
        return sheet
    if not metrics:
        raise PqlabError(f"{file}: found no header line with two columns.")
    raise PqlabError(
        f"{file}: found no header line with a column {' or '.join(sorted(metrics))}. "
        "Use the names of the study's `trials` table."
    )


def _without_totals(sheet: Sheet) -> Sheet:
    """Leave out each row whose only words are a label such as "Total" or "Average"."""
    lines_of_totals = []
    for line, *cells in sheet.cells.itertuples():
        words = [cell.removesuffix(":") for cell in cells if _is_word(cell)]
        if len(words) == 1 and _LABEL_OF_A_TOTAL.fullmatch(words[0]):
            lines_of_totals.append(line)
            warn(
                f"{sheet.file}, line {line}: the row '{words[0]}' is left out, since it sums up the others. "
                "If it is a cell, give it another name."
            )
    return replace(sheet, cells=sheet.cells.drop(index=lines_of_totals))


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and cell.lower() not in _FILLERS


def published_names() -> list[str]:
    return sorted(_description_files())


def read_published(name: str) -> PublishedSet:
    file = _description_files()[name]
    described = read_yaml_file(file)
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
