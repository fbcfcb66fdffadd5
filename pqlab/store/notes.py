"""A user's dated notes on a run. Each is a text file in `notes/`, whose name gives its time.

No other file of the run changes for a note, and writers need no lock, so a run takes notes while it is measured.
"""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.folders import disk_errors
from pqlab.store import format as layout
from pqlab.user_files import storable

MOST_CHARACTERS = 10_000

# Windows allows no colon in a file's name. The random part keeps apart two notes of the same instant.
_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
_FILE_NAME = re.compile(r"(?P<time>\d{8}T\d{6}\.\d{6}Z)-[0-9a-f]{8}\.txt")
# A pool puts a run's name before each note, and a user may edit the file.
_MOST_CHARACTERS_READ = 10 * MOST_CHARACTERS


@dataclass(frozen=True)
class Note:
    """A remark on a run, and when it was made."""

    written: datetime
    text: str

    def __str__(self) -> str:
        return f"{self.written:%Y-%m-%d %H:%M} UTC: {self.text}"


def checked_text(typed: object) -> str:
    """Refuse a note that is empty, too long or no text, and return it as it will be stored."""
    if not isinstance(typed, str):
        raise PqlabError(f"a note is text, and this is {type(typed).__name__}. Put it in quotes.")
    text = re.sub(r"\r\n?", "\n", storable(typed)).strip()
    if not text:
        raise PqlabError("the note is empty. Give its text, in quotes.")
    if len(text) > MOST_CHARACTERS:
        raise PqlabError(f"a note has at most {MOST_CHARACTERS:,} characters. Shorten it, or split it.")
    return text


def add_note(folder: Path, text: str, written: datetime | None = None) -> None:
    """Add a note to the run in `folder`, whole or not at all. By default it is dated now."""
    notes_folder = folder / layout.NOTES
    if notes_folder.is_file():
        raise PqlabError(f"{notes_folder} is a file, and pqlab needs that name for a folder. Rename it.")
    time = (written or datetime.now(UTC)).strftime(_TIME_FORMAT)
    with disk_errors(folder):
        notes_folder.mkdir(exist_ok=True)
        layout.write_whole(notes_folder / f"{time}-{secrets.token_hex(4)}.txt", f"{text}\n".encode())


def read_notes(folder: Path) -> list[Note]:
    """Read a run's notes, oldest first. Other files in `notes/` are passed over, and so are links."""
    notes = []
    for file in sorted(folder.glob(f"{layout.NOTES}/*.txt")):
        written = time_in_name(file.name)
        if written and file.is_file() and not file.is_symlink():
            notes.append(Note(written, _read_text(file)))
    return notes


def time_in_name(file_name: str) -> datetime | None:
    """Read a note's time from the name of its file. It is `None` if that is not the name of a note."""
    match = _FILE_NAME.fullmatch(file_name)
    if match is None:
        return None
    try:
        return datetime.fromisoformat(match["time"])
    except ValueError:
        return None


def _read_text(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(_MOST_CHARACTERS_READ).strip()
    except OSError as error:
        return f"(this note cannot be read: {error.strerror})"
