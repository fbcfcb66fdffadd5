"""A table of formatted cells, with its caption and its unrounded numbers."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pqlab.analysis.summary import is_estimated
from pqlab.display import html_table, text_table
from pqlab.exhibits import standalone
from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.exhibits.keys import safe_key
from pqlab.printable import printable
from pqlab.text import escaping
from pqlab.text.formatting import formatted_column, is_interval_end

_LONG_TEXT_CHARACTERS = 45
# LaTeX's usual 10-point type: the width of a digit, and the space between two columns.
_CHARACTER_IN = 0.069
_COLUMN_GAP_IN = 0.166


@dataclass(repr=False)
class Table(Exhibit):
    """A table for a notebook and the paper. `Table.from_frame` is the short way to make one.

    Args:
        key: The name of its files.
        caption: What it shows.
        columns: Each column's group (or "") and heading.
        rows: The cells, as text.
        data: The unrounded numbers, for the CSV file.
        text_columns: How many leading columns are words, and so set flush left.
        one_column: Whether it is set in one column of a two-column page, and not across both.
    """

    caption: str
    columns: Sequence[tuple[str, str]]
    rows: Sequence[Sequence[str]]
    data: pd.DataFrame
    text_columns: int = 1
    one_column: bool = field(default=False, kw_only=True)

    kind = "tables"

    @classmethod
    def from_frame(cls, key: str, caption: str, frame: pd.DataFrame) -> "Table":
        """Format a DataFrame. Numbers are rounded, and `NAME_ci_low` and `NAME_ci_high` are joined to `NAME`."""
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index()
        frame = frame.rename(columns=str)
        names = [name for name in frame if not is_interval_end(name)]
        cells_by_column = [formatted_column(frame, name) for name in names]
        rows = [list(row) for row in zip(*cells_by_column, strict=True)]
        are_numbers = [pd.api.types.is_numeric_dtype(frame[name]) for name in names]
        text_columns = are_numbers.index(True) if True in are_numbers else len(names)
        columns = [("", f"{name} (estimated)" if is_estimated(frame, name) else name) for name in names]
        return cls(key, caption, columns, rows, frame, text_columns)

    @classmethod
    def absent(cls, key: str, caption: str, why: str) -> "Table":
        """Make a table that only says why there is nothing to show."""
        return cls(key, caption, [("", "Not available")], [[why]], pd.DataFrame({"not_available": [why]}))

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The headings above the headings, each with its number of columns. Empty if there are none."""
        group_names = [group for group, _ in self.columns]
        if not any(group_names):
            return []
        return [(name, len(list(repeats))) for name, repeats in itertools.groupby(group_names)]

    @property
    def headings(self) -> list[str]:
        return [heading for _, heading in self.columns]

    def natural_width_in(self) -> float:
        """Estimate how wide LaTeX sets the table, if it is not scaled."""
        lengths = []
        for column in zip(self.headings, *self.rows, strict=True):
            lengths.append(max(len(str(cell)) for cell in column))
        characters = 0
        first = 0
        for name, span in self.groups or [("", len(lengths))]:
            characters += max(len(name), sum(lengths[first : first + span]))
            first += span
        return characters * _CHARACTER_IN + len(self.columns) * _COLUMN_GAP_IN

    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension: JSON for Typst, CSV and LaTeX."""
        return {
            "json": json.dumps(self._typst_data(), ensure_ascii=False).encode(),
            "csv": self.exported("csv"),
            "tex": self.exported("tex"),
        }

    def exported(self, file_format: str) -> bytes:
        if file_format == "csv":
            return escaping.csv_text(self.data).encode()
        if file_format == "tex":
            return self.to_latex().encode()
        return standalone.typeset(self._typst_data(), file_format)

    def to_latex(self) -> str:
        """Make a LaTeX float, which needs the packages booktabs and adjustbox."""
        tabular = escaping.booktabs(self.headings, self.rows, self._latex_alignment(), self.groups)
        environment = "table" if self.one_column else "table*"
        return escaping.with_definitions(
            f"\\begin{{{environment}}}\n"
            "\\centering\n"
            f"\\caption{{{escaping.latex(self.caption)}}}\n"
            f"\\label{{tab:{safe_key(self.key)}}}\n"
            "\\begin{adjustbox}{max width=\\linewidth}\n"
            f"{tabular}"
            "\\end{adjustbox}\n"
            f"\\end{{{environment}}}\n"
        )

    def _typst_data(self) -> dict[str, Any]:
        return {
            "caption": printable(self.caption),
            "groups": [(printable(name), span) for name, span in self.groups],
            "headings": [printable(heading) for heading in self.headings],
            "rows": [[self._for_typst(printable(cell)) for cell in row] for row in self.rows],
            "text_columns": self.text_columns,
            "one_column": self.one_column,
        }

    def _for_typst(self, cell: str) -> str:
        return cell

    def _latex_alignment(self) -> str:
        alignment = ""
        for index, cells in enumerate(zip(self.headings, *self.rows, strict=True)):
            if max(len(str(cell)) for cell in cells) > _LONG_TEXT_CHARACTERS:
                alignment += r"p{0.3\linewidth}"
            elif index < self.text_columns:
                alignment += "l"
            else:
                alignment += "r"
        return alignment

    def _repr_html_(self) -> str:
        table = html_table(self.headings, self.rows, self.groups, self.text_columns)
        return f'{html_paragraph(self.caption)}<div style="overflow-x: auto">{table}</div>'

    def __repr__(self) -> str:
        caption = printable(self.caption)
        if not self.groups:
            return f"{caption}\n\n{text_table(self.headings, self.rows)}"
        above = []
        for name, span in self.groups:
            above.append(name)
            above.extend("" for _ in range(span - 1))
        return f"{caption}\n\n{text_table(above, [self.headings, *self.rows])}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<Table {self.key}>")  # A saved notebook has the HTML, and needs no second copy.
