"""Reading a log's lines a block at a time, so that a long log is never in memory as text."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.import_limits import METER_LOG_LIMIT, PIPED_LOG_LIMIT
from pqlab.store.meter_log.context import Context
from pqlab.store.spreadsheet import numbered_lines
from pqlab.user_files import read_user_bytes, refuse_oversized, refuse_unless_text

BLOCK_CHARACTERS = 2_000_000

_MOST_LINE_CHARACTERS = 100_000
_LINES_COMPARED = 10


def read_blocks(context: Context) -> Iterator[pd.Series]:
    """Give a log's lines in blocks, indexed by line number. There is at least one block."""
    file = context.file
    try:
        with io.TextIOWrapper(_open(file), encoding="utf-8-sig", errors="replace") as stream:
            text = _read_whole_lines(file, stream)
            if not text:
                raise PqlabError(f"{file} is empty.")
            first_line_number = 1
            while text:
                lines = numbered_lines(text, first_line_number)
                if not text.endswith("\n"):
                    _warn_if_cut_off(context, lines)
                yield lines
                first_line_number += len(lines)
                text = _read_whole_lines(file, stream)
    except OSError as error:
        raise PqlabError(f"cannot read {file}: {error.strerror}.") from error


def _warn_if_cut_off(context: Context, lines: pd.Series) -> None:
    """Warn of a last line that a logger may not have finished, so that its `2500` became `25`.

    Editors also save files with no final line break, so the line must be shorter than those before it as well.
    """
    if len(lines) <= _LINES_COMPARED:
        return
    *earlier_lengths, last_length = lines.tail(_LINES_COMPARED).str.strip().str.len()
    if 0 < last_length < min(earlier_lengths):
        context.warnings.append(
            f"the log's last line, number {lines.index[-1]:,}, may be cut off. If so, delete it and import again."
        )


def _open(file: Path) -> BinaryIO:
    if os.path.isfile(file):  # noqa: PTH113 (`Path`'s may raise)
        refuse_oversized(file, METER_LOG_LIMIT)
        return file.open("rb")
    return io.BytesIO(read_user_bytes(file, PIPED_LOG_LIMIT))


def _read_whole_lines(file: Path, stream: TextIO) -> str:
    text = stream.read(BLOCK_CHARACTERS)
    refuse_unless_text(file, text)
    end_of_line = stream.readline(_MOST_LINE_CHARACTERS)
    if len(end_of_line) == _MOST_LINE_CHARACTERS:
        raise PqlabError(
            f"{file} has a line of over {_MOST_LINE_CHARACTERS:,} characters. A log has one reading a line."
        )
    return text + end_of_line
