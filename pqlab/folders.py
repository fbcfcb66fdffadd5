"""Locking a folder against other writers, making one whole or not at all, and explaining a failed write."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pqlab.errors import PqlabError


def exclusive(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Lock a folder, or refuse if another process has. The kernel releases the lock however this one ends.

    Args:
        folder: A folder that exists.
    """
    refusal = f"another pqlab is writing to {folder}, or packing it. Wait for it, or choose another folder."
    return _locked(folder, fcntl.LOCK_EX, refusal)


def shared(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Keep writers out of a folder while it is read, or refuse if one is at work. Other readers may join.

    Args:
        folder: A folder that exists.
    """
    return _locked(folder, fcntl.LOCK_SH, f"another pqlab is writing to {folder}. Wait for it to end.")


@contextlib.contextmanager
def _locked(folder: Path, kind: int, refusal: str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PqlabError(refusal) from None
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Give a hidden folder to fill, and rename it to `folder` at the end. After an error, nothing is left.

    Args:
        folder: One that does not exist, or is empty.
    """
    target = folder.resolve()
    # The name is always the same, so that the next try removes what a `kill -9` has left.
    hidden = target.parent / f".{target.name}.partial"
    with disk_errors(folder):
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise PqlabError(f"{folder} is not empty, and pqlab overwrites nothing. Choose a new folder.")
        new_parents = [parent for parent in target.parents if not parent.exists()]
        hidden.mkdir(parents=True, exist_ok=True)
    with exclusive(hidden):
        # One level down, where a search for the runs beside `folder` does not look.
        staging = hidden / target.name
        shutil.rmtree(staging, ignore_errors=True)
        try:
            yield staging
            with disk_errors(folder):
                staging.rename(target)
        finally:
            shutil.rmtree(hidden, ignore_errors=True)
            with contextlib.suppress(OSError):  # Only an empty folder is removed, so not after a success.
                for parent in new_parents:
                    parent.rmdir()


@contextlib.contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    """Turn an `OSError`, such as a full disk, into a `PqlabError` with a remedy.

    Args:
        folder: The folder that is being written to, which the message names.
    """
    try:
        yield
    except OSError as error:
        raise PqlabError(
            f"cannot write to {folder}: {error.strerror or error}. Free some space or choose another folder, "
            "then repeat the command; what was saved is kept."
        ) from error
