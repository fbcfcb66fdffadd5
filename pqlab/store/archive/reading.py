"""Checking an archive, and unpacking its runs. It may come from anyone, so nothing in it is trusted."""

import contextlib
import hashlib
import io
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from pqlab.errors import PqlabError
from pqlab.store.archive import contents
from pqlab.store.archive.contents import CHECKSUMS
from pqlab.temporary import temporary_errors

# A run's rows are compressed already, so that an archive of runs unpacks to a few times its size.
_MOST_EXPANSION = 50
_BYTES_OF_ANY_EXPANSION = 100 * 10**6
_CHUNK_BYTES = 1 << 20
_ENCRYPTED_FLAG = 0x1
_CHECKSUM_LINE = re.compile(r"(?P<sha256>[0-9a-f]{64}) [ *](?P<name>.+)")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)

_GET_AGAIN = "Get it again, or pack its runs again."
_IF_MEANT = "Get it again or, if that change was meant, unzip it and open the folder."
_IF_TRUSTED = "If you trust it, unzip it and open the folder."

_Entries = dict[PurePosixPath, zipfile.ZipInfo]


@dataclass(frozen=True)
class _Member:
    """A file that the archive's checksums list."""

    name: PurePosixPath
    """From the folder that holds the checksums."""
    entry: zipfile.ZipInfo
    sha256: str

    @property
    def is_of_a_run(self) -> bool:
        return contents.is_file_of_a_run(PurePosixPath(*self.name.parts[1:]))


class _ArchiveFile(io.BufferedReader):
    """An open archive. `zipfile` reads the whole list of files in one call, so this refuses an overlong one."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > contents.MOST_INDEX_BYTES:
            raise contents.too_many_files(Path(self.name), _IF_TRUSTED)
        return super().read(size)


def unpack(archive: Path, folder: Path, *, with_rows: bool) -> None:
    """Check an archive's files against their checksums, and write those of its runs into the empty `folder`.

    Args:
        archive: The zip file.
        folder: A temporary folder. After an error it may hold some of the files.
        with_rows: Whether to check and write the raw rows too. Without them, the runs can only be listed.
    """
    with _opened(archive) as zipped:
        members = _checked_members(archive, zipped)
        if not with_rows:
            members = [member for member in members if not contents.holds_rows(member.name)]
        _require_room(archive, folder, sum(member.entry.file_size for member in members))
        for member in members:
            chunks = _checked_chunks(archive, zipped, member)
            if member.is_of_a_run:
                _write(chunks, folder, member.name)
            else:
                for _ in chunks:  # The README and the manual are only checked.
                    pass


@contextlib.contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        file = _ArchiveFile(io.FileIO(archive))
    except OSError as error:
        raise PqlabError(f"cannot read {archive}: {error.strerror}. Check its permissions.") from None
    with file:
        try:
            # A Mac writes names in UTF-8 without the flag that says so.
            zipped = zipfile.ZipFile(file, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            raise PqlabError(
                f"{archive} is damaged, or has a name that is not UTF-8. {_IF_TRUSTED}"
            ) from None
        except _ZIP_ERRORS:
            raise PqlabError(f"{archive} is damaged or cut short, or is no zip file. {_GET_AGAIN}") from None
        with zipped:
            yield zipped


def _checked_members(archive: Path, zipped: zipfile.ZipFile) -> list[_Member]:
    """Match the archive's files with its list of checksums, which must name exactly the others."""
    entries = _checked_entries(archive, zipped)
    _require_bounded(archive, entries)
    lists = [name for name in entries if name.name == CHECKSUMS]
    if not lists:
        raise PqlabError(
            f"{archive} has no {CHECKSUMS}, so it is damaged or `pqlab pack` did not make it. {_IF_TRUSTED}"
        )
    # Whoever unzips an archive and zips it again may add a folder around it all.
    list_name = min(lists, key=lambda name: len(name.parts))
    listing = b"".join(_chunks(archive, zipped, entries.pop(list_name)))

    members = []
    for name, sha256 in _parse_checksums(archive, listing).items():
        entry = entries.pop(list_name.parent / name, None)
        if entry is None:
            raise PqlabError(f"{archive} is damaged: it lacks {name}, which {CHECKSUMS} lists. {_IF_MEANT}")
        members.append(_Member(name, entry, sha256))
    if entries:
        raise PqlabError(f"{archive} is damaged: it has {min(entries)}, which {CHECKSUMS} lacks. {_IF_MEANT}")
    return members


def _checked_entries(archive: Path, zipped: zipfile.ZipFile) -> _Entries:
    """List the archive's files by name, without folders and clutter. Refuse any that is unsafe to unpack."""
    # Zipping again adds an entry for each folder, and on a Mac a hidden one for each file.
    if len(zipped.infolist()) > 3 * contents.MOST_FILES:
        raise contents.too_many_files(archive, _IF_TRUSTED)
    entries: _Entries = {}
    for entry in zipped.infolist():
        spelling = _normalised(entry.filename)
        fault = _fault_of(entry, spelling)
        name = PurePosixPath(spelling)
        if name in entries:
            fault = "is there twice"
        if fault:
            raise PqlabError(f"{archive} is damaged or unsafe: '{spelling[:200]}' {fault}. {_GET_AGAIN}")
        if not spelling.endswith("/") and not contents.is_clutter(name):
            entries[name] = entry
        if len(entries) > contents.MOST_FILES:
            raise contents.too_many_files(archive, _IF_TRUSTED)
    for folder in {name.parent for name in entries}:
        if not entries.keys().isdisjoint([folder, *folder.parents]):
            raise PqlabError(f"{archive} is damaged or unsafe: '{folder}' lies within a file. {_GET_AGAIN}")
    return entries


def _normalised(name: str) -> str:
    """Undo what other systems do to a name. Windows may write backslashes, and a Mac splits off accents."""
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def _fault_of(entry: zipfile.ZipInfo, spelling: str) -> str:
    """Say why an entry must not be unpacked. It is empty for an ordinary file or folder."""
    kind = stat.S_IFMT(entry.external_attr >> 16)
    if not contents.is_plain_name(spelling):
        return "leads out of its folder, or is no file's name"
    if kind not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a link or a device"
    if entry.flag_bits & _ENCRYPTED_FLAG:
        return "is encrypted"
    # Older Pythons expand the other methods without a bound.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by a method other than Deflate"
    return ""


def _require_bounded(archive: Path, entries: _Entries) -> None:
    """Go by the sizes that the archive states, since `zipfile` reads no more of a file than that."""
    sizes = {name: entry.file_size for name, entry in entries.items()}
    contents.require_within_limits(archive, sizes, _IF_TRUSTED)
    total_bytes = sum(sizes.values())
    if total_bytes > max(_BYTES_OF_ANY_EXPANSION, _MOST_EXPANSION * archive.stat().st_size):
        raise PqlabError(
            f"{archive} is oversized: it would unpack to {total_bytes // 10**6:,} MB, which is over "
            f"{_MOST_EXPANSION} times its size. {_IF_TRUSTED}"
        )


def _parse_checksums(archive: Path, listing: bytes) -> dict[PurePosixPath, str]:
    checksums = {}
    for number, line in enumerate(listing.decode("utf-8-sig", errors="replace").splitlines(), 1):
        if not line.strip():
            continue
        match = _CHECKSUM_LINE.fullmatch(line.strip())
        spelling = _normalised(match["name"]) if match else ""
        name = PurePosixPath(spelling)
        if match is None or not contents.is_plain_name(spelling) or name in checksums:
            raise PqlabError(f"{archive} is damaged, in line {number} of {CHECKSUMS}. {_GET_AGAIN}")
        checksums[name] = match["sha256"]
    return checksums


def _require_room(archive: Path, folder: Path, needed_bytes: int) -> None:
    if shutil.disk_usage(folder).free < needed_bytes:
        raise PqlabError(
            f"opening {archive} needs {needed_bytes / 10**6:,.0f} MB in the temporary folder, which has less. "
            "Free some space there, or set TMPDIR to another folder."
        )


def _chunks(archive: Path, zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with zipped.open(entry) as stream:
            yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
    except _ZIP_ERRORS:
        raise PqlabError(f"{archive} is damaged: {entry.filename} cannot be read. {_GET_AGAIN}") from None


def _checked_chunks(archive: Path, zipped: zipfile.ZipFile, member: _Member) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in _chunks(archive, zipped, member.entry):
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != member.sha256:
        raise PqlabError(f"{archive} is damaged: {member.name} does not match its checksum. {_IF_MEANT}")


def _write(chunks: Iterator[bytes], folder: Path, name: PurePosixPath) -> None:
    file = folder / name
    with temporary_errors(folder):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as sink:
            sink.writelines(chunks)
