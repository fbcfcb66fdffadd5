"""Locking a folder against other writers, and explaining a failed write."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from pqlab.errors import PqlabError


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Lock a folder, or refuse if another process has. The kernel releases the lock however this one ends.

    Args:
        folder: A folder that exists.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PqlabError(
                f"another pqlab is writing to {folder}. Wait for it, or choose another folder."
            ) from None
        yield
    finally:
        os.close(descriptor)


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
