"""One line, in place of a traceback, for an error of the operating system that no other code has explained."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator

from pqlab.errors import PqlabError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def system_errors_explained() -> Iterator[None]:
    """Turn a command's `OSError` into a `PqlabError`, even one that comes as its last output is written."""
    try:
        try:
            yield
        finally:
            _flush_output()
    except BrokenPipeError:
        sys.exit(1)  # The reader, such as `head`, has what it wanted.
    except OSError as error:
        raise PqlabError(_explanation(error)) from error


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError as error:
        # Python would try again as it exits, and print that error too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "standard output"
        raise


def _explanation(error: OSError) -> str:
    if error.errno in _NO_ROOM:
        place = error.filename2 or error.filename or "the output"
        return f"cannot write to {place}: {error.strerror}. Free some space, then repeat the command."
    return f"{error.filename or 'a file'}: {error.strerror or error}. Check its place and permissions."
