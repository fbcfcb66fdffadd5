"""`pqlab new`: a project folder with the user's own copy of the notebooks and the paper, and an example study."""

import shutil
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.folders import disk_errors
from pqlab.resources import FOLDERS, Resource, shipped
from pqlab.temporary import sweep, temporary_folder_in

_COPIED: tuple[Resource, ...] = ("notebooks", "paper", "reference", "docs")
_GENERATED = ("build", ".ipynb_checkpoints", "__pycache__")


def lay_out(folder: Path) -> None:
    """Make the project whole or not at all, and never over the user's files."""
    sweep(folder)  # A killed `pqlab new` may have left its work there.
    is_empty_folder = folder.is_dir() and not any(folder.iterdir())
    if folder.exists() and not is_empty_folder:
        raise PqlabError(
            f"{folder} already holds something, and pqlab overwrites nothing. Choose a new folder."
        )
    with disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with temporary_folder_in(folder, "new") as staging:
            for resource in _COPIED:
                _copy(shipped(resource), staging / FOLDERS[resource])
            for template in shipped("template").iterdir():
                # A template is not hidden itself, or git would obey its `.gitignore`.
                _copy(template, staging / template.name.replace("dot-", "."))
            for entry in staging.iterdir():
                entry.rename(folder / entry.name)


def _copy(source: Path, destination: Path) -> None:
    """Copy without the originals' permissions, which are read-only in some installations."""
    if not source.is_dir():
        shutil.copyfile(source, destination)
        return
    # `shutil.copytree` would go on after a full disk, and then list every file in its error.
    destination.mkdir(parents=True)
    for entry in source.iterdir():
        if entry.name not in _GENERATED:
            _copy(entry, destination / entry.name)
