"""Reading a file that a user names. It may be a pipe or a device, so nothing is read past a limit, or twice."""

import hashlib
import io
import os
import select
import stat
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError

_CHARACTERS_CHECKED_FOR_TEXT = 1000
_WAIT_FOR_A_WRITER_S = 0.25

_read_ahead: dict[Path, bytes] = {}


@dataclass(frozen=True)
class SizeLimit:
    """The largest size of one kind of input."""

    most_bytes: int
    if_larger: str
    """The remedy for a larger one, as a sentence."""


@dataclass(frozen=True)
class UserFile:
    """The contents of a user's text file."""

    path: Path
    text: str
    sha256: str
    """The hash of the bytes that were read."""


def read_user_file(file: Path, limit: SizeLimit) -> UserFile:
    """Read a user's file as UTF-8, and refuse one that is too large or is no text."""
    content = read_user_bytes(file, limit)
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()
    refuse_unless_text(file, text)
    return UserFile(file, text, hashlib.sha256(content).hexdigest())


def refuse_unless_text(file: Path, text: str) -> None:
    """Refuse a file that is binary or UTF-16, given what was read of it as UTF-8."""
    if "\0" in text[:_CHARACTERS_CHECKED_FOR_TEXT]:
        raise PqlabError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.")


def read_user_bytes(file: Path, limit: SizeLimit) -> bytes:
    """Read a user's file or pipe, and refuse one that is too large."""
    if file in _read_ahead:
        return _read_ahead.pop(file)
    _refuse_device(file)
    refuse_oversized(file, limit)
    try:
        # Opening a named pipe in the usual way would wait for a writer for ever.
        with open(file, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as stream:
            is_pipe = stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
            if is_pipe:
                select.select([stream], [], [], _WAIT_FOR_A_WRITER_S)
            os.set_blocking(stream.fileno(), True)
            content = stream.read(limit.most_bytes + 1)
    except OSError as error:
        refuse_path_from_project(file)
        raise PqlabError(f"cannot read {file}: {error.strerror}.") from error
    if is_pipe and not content:
        raise PqlabError(f"{file} is a pipe that nothing writes to. Start its writer first, or give a file.")
    if len(content) > limit.most_bytes:
        raise _too_large(file, limit)
    return content


def read_ahead(file: Path, limit: SizeLimit) -> None:
    """Read a pipe now, and keep its content for the next reader of `file`, since a pipe can be read only once."""
    _read_ahead[file] = read_user_bytes(file, limit)


def _refuse_device(file: Path) -> None:
    """Refuse a device such as a serial port, which has no end. A terminal that the user pastes into has one."""
    try:
        is_device = file.is_char_device()
        is_endless = is_device and not file.samefile(os.devnull) and not file.samefile("/dev/stdin")
    except OSError:
        return  # Reading it will say why.
    if is_endless:
        raise PqlabError(f"{file} is a device, which has no end. Save its output to a file, and give that.")


def refuse_oversized(file: Path, limit: SizeLimit) -> None:
    """Refuse a file by its size, without reading it."""
    if os.path.isfile(file) and file.stat().st_size > limit.most_bytes:  # noqa: PTH113 (`Path.is_file` may raise)
        raise _too_large(file, limit)


def require_bounded_file(file: Path, limit: SizeLimit) -> None:
    """Check a file that a library or a program will read whole.

    A pipe or a device is refused, since its size cannot be known. A missing file is left to its reader.
    """
    try:
        mode = file.stat().st_mode
    except OSError:
        return
    is_stream = not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    if is_stream and not file.samefile(os.devnull):
        raise PqlabError(f"{file} is a pipe or a device. Put an ordinary file in its place.")
    refuse_oversized(file, limit)


def _too_large(file: Path, limit: SizeLimit) -> PqlabError:
    most_bytes = limit.most_bytes
    size = f"{most_bytes // 10**6} MB" if most_bytes >= 10**6 else f"{most_bytes // 1024} KB"
    return PqlabError(f"{file} is larger than {size}. {limit.if_larger}")


def refuse_path_from_project(path: Path) -> None:
    """Refuse a missing path that starts from the project's folder, where it should start from `notebooks/`."""
    meant = os.pardir / path
    if os.path.exists(meant) and not os.path.exists(path) and Path.cwd().name == "notebooks":  # noqa: PTH110
        raise PqlabError(f"there is no {path} in notebooks/, where a notebook runs. Did you mean '{meant}'?")


def printable_name(file: Path) -> str:
    """Give a file's name as text that can be stored, even if the name is not UTF-8."""
    return storable(file.name)


def storable(typed: str) -> str:
    """Replace the bytes of a name or an argument that are not UTF-8, since a manifest cannot hold them."""
    return typed.encode(errors="surrogateescape").decode(errors="replace")
