"""Temporary folders, and the sweep that removes those of a pqlab that was killed.

A folder's name ends in a checksum, which marks it as pqlab's from the instant when it appears. Its maker holds a
lock on it, which the kernel releases however the maker ends. So a marked folder without a lock is abandoned.
"""

import base64
import contextlib
import fcntl
import hashlib
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pqlab.errors import PqlabError

_PREFIX = "pqlab-"
# The random part and the checksum are this short because a Unix socket's whole path must fit in 104 bytes.
_CODE_CHARACTERS = 4
_MOST_ATTEMPTS = 100
_LEAST_ROOM_BYTES = 256 * 1024
"""More than the keys, settings and signatures that any helper program writes to a temporary folder."""


@contextlib.contextmanager
def temporary_folder(purpose: str) -> Iterator[Path]:
    """Give a private folder in the system's temporary folder, and remove it at the end.

    Args:
        purpose: A word for the folder's name, such as "sshd".

    Raises:
        PqlabError: The system's temporary folder is full, or cannot be written to.
    """
    parent = _system_folder()
    with contextlib.ExitStack() as opened:
        with temporary_errors(parent):
            folder = opened.enter_context(temporary_folder_in(parent, purpose))
        require_room(folder)
        yield folder


@contextlib.contextmanager
def temporary_folder_in(parent: Path, purpose: str) -> Iterator[Path]:
    """Give a private folder in `parent`, and remove it at the end. After a kill, `sweep(parent)` removes it.

    Args:
        parent: A folder that exists.
        purpose: A word for the folder's name.
    """
    sweep(parent)  # A notebook's kernel may have imported pqlab long ago.
    for _ in range(_MOST_ATTEMPTS):
        folder = parent / _with_checksum(f"{_PREFIX}{purpose}-{_code(secrets.token_bytes())}")
        with contextlib.ExitStack() as opened:
            try:
                folder.mkdir(mode=0o700)
            except FileExistsError:
                continue
            try:
                opened.enter_context(_locked(folder))
            except (BlockingIOError, FileNotFoundError):
                continue  # Another pqlab's sweep found it, still empty, before it was locked.
            except OSError:
                pass  # This file system has no locks, so no sweep can take the folder either.
            opened.callback(_remove, folder)
            yield folder
            return
    raise PqlabError(f"cannot keep a temporary folder in {parent}. Check what else removes files there.")


def sweep(parent: Path | None = None) -> None:
    """Remove this user's abandoned temporary folders. It never waits, and never fails.

    Args:
        parent: Where to look. By default, in the system's temporary folder.
    """
    try:
        parent = parent or _system_folder()
        names = os.listdir(parent)  # noqa: PTH208 (a `Path` for each of a crowded /tmp's entries is slow)
    except OSError:
        return
    for name in filter(_is_marked, names):
        folder = parent / name
        with contextlib.suppress(OSError):
            if folder.lstat().st_uid == os.geteuid():
                with _locked(folder):
                    _remove(folder)


def require_room(folder: Path) -> None:
    """Raise if a temporary folder is full. A helper program that meets a full disk seldom says so plainly.

    Args:
        folder: One that `temporary_folder` gave.
    """
    # A trial write also finds a quota, which the disk's free space would not show.
    with temporary_errors(folder.parent), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(bytes(_LEAST_ROOM_BYTES))


@contextlib.contextmanager
def temporary_errors(folder: Path) -> Iterator[None]:
    """Turn an `OSError`, such as a full disk, into a `PqlabError` with a remedy.

    Args:
        folder: The temporary folder that is being written to, which the message names.
    """
    try:
        yield
    except OSError as error:
        raise PqlabError(
            f"cannot write to the temporary folder {folder}: {error.strerror or error}. "
            "Free some space there or set TMPDIR to another folder, then repeat the command."
        ) from error


def _system_folder() -> Path:
    """Find the system's temporary folder.

    `tempfile.gettempdir` writes a file there that a kill would leave, and passes over a full folder in silence.
    """
    for choice in (tempfile.tempdir, *map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))):
        if choice and os.path.isdir(choice):  # noqa: PTH112 (`Path.is_dir` raises if it may not look)
            return Path(choice).absolute()
    return Path("/tmp")


def _is_marked(name: str) -> bool:
    return name.startswith(_PREFIX) and name == _with_checksum(name[:-_CODE_CHARACTERS])


def _with_checksum(stem: str) -> str:
    # NFS does not show a folder's lock to other machines, so each machine knows only its own folders.
    machine = os.uname().nodename
    return stem + _code(os.fsencode(f"{machine}/{stem}"))


def _code(content: bytes) -> str:
    """Hash `content` to a few letters and digits."""
    digest = hashlib.sha256(content).digest()
    return base64.b32encode(digest).decode().lower()[:_CODE_CHARACTERS]


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock a folder. Raises `OSError` if it is a link, is locked already, or has gone meanwhile."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(descriptor), folder.lstat()):
            raise FileNotFoundError(folder)
        yield
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    """Remove a folder with all that it holds, and follow no link. What resists is left to the next sweep."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    # A study's own command may have made read-only folders.
    with contextlib.suppress(OSError):
        _make_writable(folder)
    shutil.rmtree(folder, ignore_errors=True)


def _make_writable(entry: Path) -> None:
    if stat.S_ISDIR(entry.lstat().st_mode):
        entry.chmod(0o700)
        for child in entry.iterdir():
            _make_writable(child)
