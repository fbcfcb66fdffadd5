"""`pqlab note`: adding a dated note to a stored run."""

from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.store.archive.places import refuse_writing_into_archive
from pqlab.store.manifest import is_run
from pqlab.store.notes import add_note, checked_text
from pqlab.user_files import refuse_path_from_project


def note_run(folder: Path, text: str) -> None:
    """Add a note to the measured or imported run in `folder`."""
    checked = checked_text(text)
    refuse_writing_into_archive(folder)
    if not is_run(folder):
        refuse_path_from_project(folder)
        raise PqlabError(
            f"{folder} is no run. Give a folder that holds manifest.json; `pqlab list` names them."
        )
    add_note(folder, checked)
