"""Places within archives, such as `x.zip/NAME`.

The rest of pqlab passes such a place around like any folder, so its messages name the archive. Only the code that
reads a file asks `on_disk` for the unpacked copy, which lies in a temporary folder until the process ends.
"""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.store.archive.contents import is_named_as_archive
from pqlab.store.archive.reading import unpack
from pqlab.temporary import temporary_errors, temporary_folder


@dataclass(frozen=True)
class _ArchiveVersion:
    """Identifies an archive's content, so that it is unpacked once, and again if the file changes."""

    archive: Path = field(compare=False)
    device: int
    inode: int
    changed_ns: int
    size_bytes: int


def archive_of(place: Path) -> Path | None:
    """Find the archive that `place` is, or lies in. It is `None` for a place in an ordinary folder."""
    for candidate in (place, *place.parents):
        if candidate.name == "..":
            break
        if is_named_as_archive(candidate) and os.path.isfile(candidate):  # noqa: PTH113 (`Path`'s may raise)
            return candidate
    return None


def on_disk(place: Path, *, with_rows: bool = False) -> Path:
    """Find where a place can be read: in the unpacked copy of its archive, or else at the place itself.

    Args:
        place: A file or a folder.
        with_rows: Whether the copy must have the raw rows. Manifests, logs and notes are far quicker to unpack.
    """
    archive = archive_of(place)
    if archive is None:
        return place
    status = archive.stat()
    version = _ArchiveVersion(archive, status.st_dev, status.st_ino, status.st_ctime_ns, status.st_size)
    inner = unicodedata.normalize("NFC", str(place.relative_to(archive)))
    return _unpacked(version, with_rows) / inner


def refuse_writing_into_archive(place: Path) -> None:
    """Refuse a place that is about to be written to, if it is an archive or lies in one."""
    archive = archive_of(place)
    if archive:
        raise PqlabError(
            f"{archive} is an archive, which pqlab never changes. Use an ordinary folder; to change one of its "
            "runs, unzip it first."
        )


@functools.cache
def _unpacked(version: _ArchiveVersion, with_rows: bool) -> Path:
    scratch = _scratch_folder()
    with temporary_errors(scratch.parent):
        folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        unpack(version.archive, folder, with_rows=with_rows)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


@functools.cache
def _scratch_folder() -> Path:
    """Make the one folder for all unpacked copies. A loaded run reads its rows late, so it stays until the exit."""
    opened = contextlib.ExitStack()
    atexit.register(opened.close)
    return opened.enter_context(temporary_folder("archives"))
