"""Writing an archive: the same bytes for the same files, whole or not at all, and never over another file."""

import contextlib
import hashlib
import io
import os
import stat
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from pqlab.errors import PqlabError
from pqlab.folders import disk_errors
from pqlab.store.archive import contents
from pqlab.store.format import sync
from pqlab.temporary import temporary_folder_in

_EARLIEST_ZIP_TIME = (1980, 1, 1, 0, 0, 0)
_FILE_MODE = stat.S_IFREG | 0o644
_CHUNK_BYTES = 1 << 20


class ArchiveWriter:
    """Adds files to a new archive, and keeps their checksums. `new_archive` makes one."""

    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self._zipped = zipped
        self._checksum_lines: list[str] = []

    def add_file(self, name: PurePosixPath, file: Path) -> None:
        try:
            stream = file.open("rb")
        except OSError as error:
            raise PqlabError(f"cannot read {file}: {error.strerror}. Check its permissions.") from None
        with stream:
            self._add(name, stream, file.stat().st_size)

    def add_text(self, name: PurePosixPath, text: str) -> None:
        content = text.encode()
        self._add(name, io.BytesIO(content), len(content))

    def add_checksums(self) -> None:
        self.add_text(PurePosixPath(contents.CHECKSUMS), "".join(self._checksum_lines))

    def _add(self, name: PurePosixPath, stream: BinaryIO, size_bytes: int) -> None:
        # A file's own time, owner and permissions would make two archives of one run differ.
        entry = zipfile.ZipInfo(str(name), _EARLIEST_ZIP_TIME)
        entry.external_attr = _FILE_MODE << 16
        entry.compress_type = zipfile.ZIP_STORED if contents.holds_rows(name) else zipfile.ZIP_DEFLATED
        entry.file_size = size_bytes  # By this, `zipfile` knows whether the file needs 64-bit sizes.
        digest = hashlib.sha256()
        with self._zipped.open(entry, "w") as sink:
            for chunk in iter(partial(stream.read, _CHUNK_BYTES), b""):
                digest.update(chunk)
                sink.write(chunk)
        self._checksum_lines.append(f"{digest.hexdigest()}  {name}\n")


def require_new_archive(archive: Path) -> None:
    """Refuse a name that is taken, or that pqlab would not know as an archive's."""
    if not contents.is_named_as_archive(archive):
        meant = archive / "runs" if archive.name in ("", "..") else archive
        raise PqlabError(f"an archive's name ends in {contents.SUFFIX}. Write {meant}{contents.SUFFIX}.")
    if os.path.lexists(archive):
        raise PqlabError(f"{archive} exists, and pqlab overwrites nothing. Choose a new name, or delete it.")


@contextlib.contextmanager
def new_archive(archive: Path) -> Iterator[ArchiveWriter]:
    """Give a writer to add files with. The archive appears at the end, with their checksums."""
    with disk_errors(archive):
        archive.parent.mkdir(parents=True, exist_ok=True)
        with temporary_folder_in(archive.parent, "pack") as staging:
            staged = staging / archive.name
            with zipfile.ZipFile(staged, "x") as zipped:
                writer = ArchiveWriter(zipped)
                yield writer
                writer.add_checksums()
            sync(staged)
            _publish(staged, archive)


def _publish(staged: Path, archive: Path) -> None:
    """Give the finished archive its name. Unlike a rename, a link never replaces a file that appeared meanwhile."""
    try:
        archive.hardlink_to(staged)
    except OSError:
        require_new_archive(archive)
        staged.rename(archive)  # Some file systems, such as a USB stick's, have no links.
    sync(archive.parent)
