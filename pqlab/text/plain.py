"""Any data table as text, CSV, JSON or LaTeX, for the command line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis.estimates import UNKNOWN_SCOPE
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import is_estimated
from pqlab.display import text_table
from pqlab.printable import one_line
from pqlab.text import escaping
from pqlab.text.formatting import formatted_column, is_interval_end
from pqlab.text.headings import heading_of

FORMATS = ("text", "csv", "json", "latex")

_TERMINAL_COLUMNS = 120
_MOST_READABLE_ROWS = 2000
_CSV_CHUNK_ROWS = 100_000
_KEYS_OF_ANY_STUDY = ("metric", "trial", "host", "a_host", "b_host")
_LABELS_OF_ANY_STUDY = ("source", "path", "baseline")
_LABEL_ENDINGS = ("_source", "_note", "_method", "_covers", "_path", "_scope")
_SCOPE = "interval_scope"
_INTERVALS_NOTE = "[ ] gives a 95% interval"


@dataclass(frozen=True)
class _Readable:
    """A table for people to read."""

    columns: dict[str, list[str]]
    """The cells as text, by the column's name."""
    notes: list[str]
    """In place of the columns that are empty, or the same in every row."""


def render(
    frame: pd.DataFrame, output_format: str, keys: Sequence[str] = (), labels: Sequence[str] = ()
) -> Iterator[str]:
    """Write a table in pieces. CSV and JSON hold every digit; text and LaTeX round, and join each interval.

    As text, a wide table is split into panels, each led by the columns `keys`. A column of `labels` that is the
    same in every row becomes a note.
    """
    if output_format == "csv":
        for first in range(0, max(len(frame), 1), _CSV_CHUNK_ROWS):
            yield escaping.csv_text(frame.iloc[first : first + _CSV_CHUNK_ROWS], header=first == 0)
        return
    if output_format == "json":
        yield frame.to_json(orient="records", date_format="iso", date_unit="ns", double_precision=15) + "\n"
        return
    frame = frame.rename(columns=str)
    readable = _readable(frame, keys, (*_LABELS_OF_ANY_STUDY, *labels))
    if output_format == "latex":
        yield _as_latex(readable, frame)
    else:
        yield _as_text(readable, frame, (*_KEYS_OF_ANY_STUDY, *keys))


def _as_text(readable: _Readable, frame: pd.DataFrame, keys: Sequence[str]) -> str:
    columns = {_text_heading(name, frame): cells for name, cells in readable.columns.items()}
    panels = []
    for headings in _panels(columns, keys):
        rows = zip(*(columns[heading] for heading in headings), strict=True)
        panels.append(text_table(headings, rows))
    notes = "\n".join(map(one_line, readable.notes))
    return "\n\n".join([*panels, notes]).rstrip() + "\n"


def _as_latex(readable: _Readable, frame: pd.DataFrame) -> str:
    """Write one `tabular`, after the notes as comments."""
    headings = []
    alignment = ""
    for name in readable.columns:
        headings.append(heading_of(name, "estimated" if is_estimated(frame, name) else ""))
        alignment += "r" if pd.api.types.is_numeric_dtype(frame[name]) else "l"
    rows = zip(*readable.columns.values(), strict=True)
    comments = "".join(f"% {one_line(note)}\n" for note in readable.notes)
    return comments + escaping.with_definitions(escaping.booktabs(headings, rows, alignment))


def _readable(whole: pd.DataFrame, keys: Sequence[str], labels: Sequence[str]) -> _Readable:
    shown = whole.head(_MOST_READABLE_ROWS)
    columns = {}
    empty_columns = []
    notes = []
    for name in whole:
        if is_interval_end(name):
            continue
        is_label = name in labels or name.endswith(_LABEL_ENDINGS)
        if len(whole) and whole[name].isna().all():
            empty_columns.append(name)
        elif name == _SCOPE and whole[name].nunique(dropna=False) == 1:
            continue  # The note on the intervals gives it.
        elif is_label and len(whole) > 1 and whole[name].nunique(dropna=False) == 1:
            label = whole[name].iloc[0]
            if label:
                notes.append(f"{name}: {label}")
        else:
            columns[name] = formatted_column(shown, name, exact=name in keys)

    if empty_columns:
        notes.append(f"no value, or {NOT_MEASURED}: {', '.join(empty_columns)}")
    if any(is_interval_end(name) and whole[name].notna().any() for name in whole):
        notes.append(_intervals_note(whole))
    if len(whole) > len(shown):
        notes.append(
            f"these are the first {len(shown):,} of {len(whole):,} rows; --format csv gives them all"
        )
    return _Readable(columns, notes)


def _intervals_note(table: pd.DataFrame) -> str:
    """Explain the brackets, and say what the intervals hold for if that is the same in every row."""
    scopes = set(table[_SCOPE].dropna()) if _SCOPE in table else set()
    if len(scopes) != 1 or UNKNOWN_SCOPE in scopes:
        return _INTERVALS_NOTE
    return f"{_INTERVALS_NOTE} {scopes.pop()}"


def _text_heading(name: str, frame: pd.DataFrame) -> str:
    """A power or an energy that comes from a model says so."""
    return f"{name} (estimated)" if is_estimated(frame, name) else name


def _panels(columns: dict[str, list[str]], key_names: Sequence[str]) -> Iterator[list[str]]:
    """Split the columns into groups that fit a terminal, each led by the key columns."""
    widths = {name: 2 + max(map(len, [name, *cells])) for name, cells in columns.items()}
    keys = [name for name in columns if name in key_names]
    keys_width = sum(widths[key] for key in keys)
    # Where the keys alone fill a line, a longer line beats a panel for every column.
    room = max(_TERMINAL_COLUMNS - keys_width, _TERMINAL_COLUMNS // 2)
    panel: list[str] = []
    for name in columns:
        if name in keys:
            continue
        if panel and sum(widths[column] for column in [*panel, name]) > room:
            yield keys + panel
            panel = []
        panel.append(name)
    yield keys + panel
