"""What an archive may hold: the names of its files, and the limits on their number and size."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from pqlab.errors import PqlabError
from pqlab.printable import one_line
from pqlab.store import format as layout
from pqlab.store.notes import time_in_name

SUFFIX = ".zip"
CHECKSUMS = "SHA256SUMS"
README = "README.md"
MANUAL = "manual"

MOST_FILES = 100_000
MOST_BYTES = 20 * 10**9
MOST_RECORD_BYTES = 500 * 10**6
"""Of a file that holds no rows, since those are read into memory whole."""
MOST_INDEX_BYTES = 32 * 10**6
"""Of the zip's own list of its files, and of `CHECKSUMS`."""

_TOP_FILES = (layout.MANIFEST, layout.MANIFEST_COPY, layout.TRIAL_LOG, layout.TRIAL_LOG_COPY, layout.JOURNAL)
_INNER_FILE = re.compile(
    r"""
      tables/.+/(\d+\.parquet|_\d+\.footer)
    | traces/\d+\.(parquet|json)
    | trials/\d+/(trial\.json|[^/]+\.parquet)
    | unfinished/\d+-\d+/trial\.json
    """,
    re.VERBOSE,
)
_LEFT_BY_OTHER_PROGRAMS = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}
_MOST_NAME_BYTES = 255
_MOST_FOLDERS_DEEP = 12


def is_named_as_archive(place: Path) -> bool:
    return place.suffix.casefold() == SUFFIX


def is_file_of_a_run(name: PurePosixPath) -> bool:
    """Whether pqlab gives this name to a file within a run's folder."""
    if name.parts[:-1] == (layout.NOTES,):
        return time_in_name(name.name) is not None
    return str(name) in _TOP_FILES or _INNER_FILE.fullmatch(str(name)) is not None


def holds_rows(name: PurePosixPath) -> bool:
    """Whether a run's file holds raw rows, which are large and already compressed."""
    return name.suffix in (".parquet", ".footer") or name.name == layout.JOURNAL


def is_clutter(name: PurePosixPath) -> bool:
    """Whether a file manager or an editor made this file, unasked."""
    return name.name.startswith("._") or not _LEFT_BY_OTHER_PROGRAMS.isdisjoint(name.parts)


def is_plain_name(name: str) -> bool:
    """Whether a file of this name stays within its folder, and `sha256sum` would list it unchanged."""
    if name != one_line(name) or "\\" in name or name.startswith("/") or re.match(r"[A-Za-z]:/", name):
        return False
    parts = name.split("/")
    if ".." in parts or len(parts) > _MOST_FOLDERS_DEEP:
        return False
    return all(len(part.encode()) <= _MOST_NAME_BYTES for part in parts)


def require_within_limits(archive: Path, sizes: Mapping[PurePosixPath, int], remedy: str) -> None:
    """Refuse an archive with too many files, or too large ones. `sizes` has each file's bytes, unpacked."""
    if len(sizes) > MOST_FILES:
        raise too_many_files(archive, remedy)
    if sum(sizes.values()) > MOST_BYTES:
        raise PqlabError(f"{archive} is oversized: its files have over {MOST_BYTES // 10**9} GB. {remedy}")
    for name, size in sizes.items():
        most_bytes = MOST_INDEX_BYTES if name.name == CHECKSUMS else MOST_RECORD_BYTES
        if size > most_bytes and not holds_rows(name):
            raise PqlabError(f"{archive} is oversized: {name} has over {most_bytes // 10**6} MB. {remedy}")


def too_many_files(archive: Path, remedy: str) -> PqlabError:
    return PqlabError(f"{archive} is oversized: an archive has at most {MOST_FILES:,} files. {remedy}")
