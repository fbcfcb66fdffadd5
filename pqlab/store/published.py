"""The papers' own tables, with what each paper says about them."""

from pathlib import Path

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.resources import FOLDERS, project_folder, shipped
from pqlab.typed_input import TypedModel, parse_yaml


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
