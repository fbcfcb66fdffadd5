"""Reading a file that a user names. It may be a pipe or a device, so nothing is read past a limit, or twice."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError

_CHARACTERS_CHECKED_FOR_TEXT = 1000


@dataclass(frozen=True)
class UserFile:
    """The contents of a user's text file."""

    path: Path
    text: str
    sha256: str
    """Of the bytes that were read."""


def read_user_file(file: Path, most_bytes: int, if_larger: str) -> UserFile:
    """Read a user's file as UTF-8, and refuse one that is too large or is no text.

    Args:
        file: The file.
        most_bytes: Its largest allowed size, in bytes.
        if_larger: The remedy for a file that is too large, as a sentence.
    """
    try:
        with file.open("rb") as stream:
            content = stream.read(most_bytes + 1)
    except OSError as error:
        raise PqlabError(f"cannot read {file}: {error.strerror}.") from error
    if len(content) > most_bytes:
        raise PqlabError(f"{file} is larger than {most_bytes // 10**6} MB. {if_larger}")
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()
    if "\0" in text[:_CHARACTERS_CHECKED_FOR_TEXT]:
        raise PqlabError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    return UserFile(file, text, hashlib.sha256(content).hexdigest())


def printable_name(file: Path) -> str:
    """Give a file's name as text that can be stored, even if the name is not UTF-8."""
    return file.name.encode(errors="surrogateescape").decode(errors="replace")
