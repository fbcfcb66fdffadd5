"""Reading a table as a logger or a spreadsheet saved it: with any separator, title lines or decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pqlab.errors import PqlabError
from pqlab.user_files import read_user_file

MOST_BYTES = 500_000_000
SEPARATORS = ("\t", ";", ",", "|", " ")

_MOST_TITLE_LINES = 100
_MOST_HEADER_CHARACTERS = 10_000
_MOST_QUOTED_CHARACTERS = 60
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "inf", "-inf")
_OTHER_MARK = {".": ",", ",": "."}
# A number such as 1,234, whose mark may be a decimal mark or may group thousands.
_AMBIGUOUS_NUMBER = r"-?[1-9]\d{0,2}[.,]\d{3}"
# Spaces and apostrophes in a number can only group its digits.
_GROUPING_CHARACTERS = "[ \u00a0\u202f']"


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are still text."""

    file: Path
    header: list[str]
    cells: pd.DataFrame
    """Indexed by line number, with columns numbered like `header`."""
    separator: str

    def complain(self, column: int, bad: pd.Series, problem: str) -> PqlabError:
        """Make an error that quotes the first bad cell of a column, with its line.

        Args:
            column: The column's position, from 0.
            bad: For each line, whether its cell is bad.
            problem: The rest of the sentence, such as "is not a number.", and the remedy.
        """
        line = bad.idxmax()
        value = self.cells.loc[line, column][:_MOST_QUOTED_CHARACTERS]
        return PqlabError(f"{self.file}, line {line}: '{value}' under '{self.header[column]}' {problem}")

    def numbers(self, column: int, *, may_pass_1000: bool, decimal: str | None = None) -> pd.Series:
        """Read a column as numbers. A blank cell is missing, and any other that is no number is refused.

        Args:
            column: The column's position, from 0.
            may_pass_1000: Whether values of 1,000 or more are plausible. If so, and nothing shows whether
                1,234 is a fraction or over a thousand, the column is refused.
            decimal: The decimal mark of the rest of the sheet, for a column that does not show its own.
        """
        text = self._number_text(column)
        decimal = _evident_mark(text) or decimal or self._assumed_mark(column, text, may_pass_1000)
        grouping = _OTHER_MARK[decimal]
        # Such as 1,234,567.8, where the grouping mark stands before every three digits.
        grouped_number = rf"-?[1-9]\d{{0,2}}(?:\{grouping}\d{{3}})+(?:\{decimal}\d*)?"
        is_grouped = text.str.fullmatch(grouped_number)
        has_stray_mark = text.str.contains(grouping, regex=False) & ~is_grouped
        if has_stray_mark.any():
            problem = f"does not use '{decimal}' for decimals like the rest. Correct it."
            raise self.complain(column, has_stray_mark, problem)

        is_blank = text.str.casefold().isin(_BLANKS)
        plain = text.str.replace(grouping, "").str.replace(decimal, ".")
        values = pd.to_numeric(plain.mask(is_blank), errors="coerce").astype(float)
        is_unreadable = ~np.isfinite(values) & ~is_blank
        if is_unreadable.any():
            raise self.complain(column, is_unreadable, "is not a number. Correct or delete that line.")
        return values

    def decimal_mark(self, columns: Iterable[int]) -> str | None:
        """Find the decimal mark that some columns show beyond doubt, as 4,7 does and 1,245 does not.

        Args:
            columns: The columns' positions. If none shows a mark, or they disagree, the result is `None`.
        """
        marks = {_evident_mark(self._number_text(column)) for column in columns}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def _number_text(self, column: int) -> pd.Series:
        """Get a column's text without spaces or apostrophes, and with plain minus signs."""
        return self.cells[column].str.replace(_GROUPING_CHARACTERS, "", regex=True).str.replace("−", "-")

    def _assumed_mark(self, column: int, text: pd.Series, may_pass_1000: bool) -> str:
        """Choose the decimal mark of a column that does not show it, or refuse if a guess could be wrong."""
        is_ambiguous = text.str.fullmatch(_AMBIGUOUS_NUMBER)
        if not is_ambiguous.any():
            return "."
        mark = "," if "," in text[is_ambiguous].iloc[0] else "."
        # A point groups thousands only where the decimal mark is a comma, and such files use semicolons.
        may_group_thousands = mark == "," or self.separator == ";"
        if may_pass_1000 and may_group_thousands:
            problem = "may be thousands or a fraction. Save without digit grouping."
            raise self.complain(column, is_ambiguous, problem)
        return mark


def _evident_mark(text: pd.Series) -> str | None:
    """Read the decimal mark from the first number that leaves no doubt about it."""
    telling = text[text.str.contains("[.,]") & ~text.str.fullmatch(_AMBIGUOUS_NUMBER)]
    if telling.empty:
        return None
    number = telling.iloc[0]
    last_mark: str = re.findall("[.,]", number)[-1]
    groups_thousands = number.count(last_mark) > 1
    return _OTHER_MARK[last_mark] if groups_thousands else last_mark


def read_sheet(file: Path, is_header: Callable[[list[str]], bool], expected: str) -> Sheet:
    """Read the table in a file, and refuse a file that has none.

    Args:
        file: The file.
        is_header: Tells whether a line's fields are the table's headings.
        expected: Describes those headings, in words that follow "found no header line with".
    """
    text = read_user_file(file, MOST_BYTES, "Cut it to the time of the run.").text
    sheet = find_sheet(file, text, is_header)
    if sheet is None:
        raise PqlabError(f"{file}: found no header line with {expected}")
    return sheet


@dataclass(frozen=True)
class _Header:
    """A line that may be a table's header, split at one of the separators."""

    line_number: int
    """From 1."""
    separator: str
    headings: list[str]


def find_sheet(file: Path, text: str, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """Find a table in a text, below any title lines. The result is `None` if there is no header.

    Args:
        file: The file that the text came from, for error messages.
        text: Its contents.
        is_header: Tells whether a line's fields are the table's headings.
    """
    header = _find_header(text, is_header)
    if header is None:
        return None
    cells = _read_cells(file, _after_line(text, header.line_number), header)
    return Sheet(file, header.headings, cells, header.separator)


def split_fields(line: str, separator: str) -> list[str]:
    """Split one line into its fields, without their quotes and the spaces around them.

    Args:
        line: The line.
        separator: One of `SEPARATORS`.
    """
    line = line[:_MOST_HEADER_CHARACTERS].strip(" ")
    if separator == " ":
        line = re.sub(r" +(?=[\[(])", "", line)  # In `power [mW]`, the unit is no column of its own.
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in next(reader, [])]


def _after_line(text: str, line_number: int) -> str:
    """Get the text below a line, without splitting all of a large file into lines."""
    parts = text.split("\n", maxsplit=line_number)
    return parts[line_number] if len(parts) > line_number else ""


def _find_header(text: str, is_header: Callable[[list[str]], bool]) -> _Header | None:
    opening_count = 2 * _MOST_TITLE_LINES  # Even the last possible header is then followed by its readings.
    opening = text.split("\n", opening_count)[:opening_count]
    candidates = []
    for line_number, line in enumerate(opening[:_MOST_TITLE_LINES], 1):
        for separator in SEPARATORS:
            headings = split_fields(line, separator)
            if is_header(headings):
                candidates.append(_Header(line_number, separator, headings))
    # A title may use the same words, but only the header has readings beneath it.
    for candidate in candidates:
        if _starts_with_data(opening[candidate.line_number :], candidate.separator):
            return candidate
    return candidates[0] if candidates else None


def _starts_with_data(lines: list[str], separator: str) -> bool:
    """Whether most fields of the first line that is not blank begin like a number."""
    for line in lines:
        fields = [field for field in split_fields(line, separator) if field]
        if fields:
            numbers = [field for field in fields if re.match(r"[-+.]?\d", field)]
            return len(numbers) > len(fields) / 2
    return False


def _read_cells(file: Path, body: str, header: _Header) -> pd.DataFrame:
    rows = _read_rows(file, body, header)
    cells = pd.DataFrame(list(rows.values()), index=list(rows))
    cells = cells.reindex(columns=range(len(header.headings))).fillna("").astype(str)
    cells = cells.apply(lambda column: column.str.strip())
    # Logs that were joined together repeat their header.
    repeats_header = cells.eq(header.headings).all(axis=1)
    return cells[~repeats_header]


def _read_rows(file: Path, body: str, header: _Header) -> dict[int, list[str]]:
    """Split the lines below the header, and give them by line number. Blank lines and comments are left out."""
    width = len(header.headings)
    lines = (line.strip(" \n") for line in io.StringIO(body))
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            line_number = header.line_number + reader.line_num
            if any(field.strip() for field in row[width:]):
                raise PqlabError(
                    f"{file}, line {line_number}: {len(row)} values under {width} headings. "
                    "If a value holds the separator, save the file with another one."
                )
            is_blank = not "".join(row).strip()
            if not is_blank and not row[0].startswith("#"):
                rows[line_number] = row[:width]
    except csv.Error as error:
        line_number = header.line_number + reader.line_num
        raise PqlabError(f"{file}, line {line_number}: {error}. Check its quotes.") from error
    return rows
