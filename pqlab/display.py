"""Showing tables: as HTML in JupyterLab, and as text in a terminal."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pqlab.printable import one_line, printable

if TYPE_CHECKING:  # Not loaded until something is shown, so that a mistake is refused at once.
    import pandas as pd

# These classes keep MathJax from reading a name with two dollar signs as a formula.
_NO_MATHJAX = "tex2jax_ignore mathjax_ignore"
# What JupyterLab shows across a window of 1,280 pixels, beside its file browser.
_CHARACTERS_IN_VIEW = 104
_PADDING_CHARACTERS = 2
_INTERVAL = re.compile(r" (\[\S+, \S+\])")
_PLACE_TO_BREAK = re.compile(r"(?<!,) |(?<=\w-)")


def html_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    groups: Sequence[tuple[str, int]] = (),
    text_columns: int | None = None,
) -> str:
    """Write a table as HTML, with every row: nbval could not see a change in a hidden one.

    pandas' `Styler` is not used. Its HTML is up to three times as large in a saved notebook, and it aligns
    columns in a `<style>` element, which Jupyter removes from a notebook that is not yet trusted.

    Args:
        header: Each column's heading.
        rows: The cells. Their text is escaped.
        groups: The headings above the headings, each with its number of columns.
        text_columns: How many leading columns are words, and so set flush left. By default all are.
    """
    if text_columns is None:
        text_columns = len(header)
    rows = list(rows)
    is_wide = not _fits_with_whole_intervals([header, *rows])
    head = _html_groups(groups) + _html_row("th", header, text_columns, is_wide)
    body = "".join(_html_row("td", row, text_columns, is_wide) for row in rows)
    style = ' style="font-size: 12px"' if is_wide else ""
    return f'<table class="{_NO_MATHJAX}"{style}>\n<thead>{head}</thead><tbody>\n{body}</tbody></table>'


def _fits_with_whole_intervals(rows: Sequence[Sequence[object]]) -> bool:
    """Estimate whether a table is in view once a browser has broken its lines everywhere else."""
    characters = 0
    for cells in zip(*rows, strict=False):
        pieces = _PLACE_TO_BREAK.split(" ".join(map(str, cells)))
        characters += max(map(len, pieces)) + _PADDING_CHARACTERS
    return characters <= _CHARACTERS_IN_VIEW


def _html_groups(groups: Sequence[tuple[str, int]]) -> str:
    if not groups:
        return ""
    cells = []
    for name, span in groups:
        cells.append(f'<th colspan="{span}" style="text-align: center">{html.escape(printable(name))}</th>')
    return f"<tr>{''.join(cells)}</tr>\n"


def _html_row(tag: str, contents: Sequence[object], text_columns: int, is_wide: bool) -> str:
    cells = []
    for column, content in enumerate(contents):
        text = html.escape(printable(content), quote=False)
        if column < text_columns:
            cells.append(f'<{tag} style="text-align: left">{text}</{tag}>')
        else:
            cells.append(f"<{tag}>{_with_interval_set(text, is_wide)}</{tag}>")
    return f"<tr>{''.join(cells)}</tr>\n"


def _with_interval_set(text: str, is_wide: bool) -> str:
    """Keep an interval on one line. In a wide table it goes beneath its value, smaller, and may break."""
    if is_wide:
        return _INTERVAL.sub(r"<br><small>\1</small>", text)
    return text.replace(", ", ",&nbsp;")


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write a table as plain text, with its columns lined up and one line for each row.

    Args:
        header: Each column's heading.
        rows: The cells.
    """
    table = [list(map(one_line, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def frame_of(records: Iterable[Any]) -> "pd.DataFrame":
    """Make a DataFrame with a row for each record.

    Args:
        records: Dicts or dataclasses.
    """
    import pandas as pd

    return pd.DataFrame([record if isinstance(record, dict) else asdict(record) for record in records])


class ShownAsTable(ABC):
    """An object that a notebook or a terminal shows as its `overview`."""

    @abstractmethod
    def overview(self) -> "pd.DataFrame":
        """Make the table that is shown for this object."""

    def _repr_html_(self) -> str:
        frame = self.overview()
        return html_table(frame.columns, frame.itertuples(index=False))

    def __repr__(self) -> str:
        frame = self.overview()
        return text_table(frame.columns, frame.itertuples(index=False))
