"""Reading a table as a logger or a spreadsheet saved it: with any separator, title lines or decimal commas."""

import csv
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pqlab.errors import PqlabError

SEPARATORS = ("\t", ";", ",", "|", " ")
MOST_TITLE_LINES = 100
BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "inf", "-inf")
"""What stands for a missing value, in lower case."""

_MOST_HEADER_CHARACTERS = 10_000
_MOST_QUOTED_CHARACTERS = 60
_NO_NUMBER = "is not a number. Correct or delete that line."
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# This leaves out dates and versions, such as 3.6.5.
_NUMBER_WITH_ONE_MARK = r"-?\d+[.,]\d+"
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

    def only_lines(self, lines: pd.Index | pd.Series) -> "Sheet":
        """Keep some of the lines, given as their numbers or as a mask."""
        return replace(self, cells=self.cells.loc[lines])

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
        text = self.cells[column]
        # Nearly every long log has plain numbers, and skipping the clean-up reads it several times faster.
        is_plain = decimal == "." and text.str.fullmatch(_PLAIN_NUMBER).all()
        if not is_plain:
            text = self._plain_numbers(column, may_pass_1000, decimal)
        values = text.astype("float64[pyarrow]").astype(float)
        if np.isinf(values).any():
            raise self.complain(column, np.isinf(values), _NO_NUMBER)
        return values

    def decimal_mark(self, columns: Iterable[int]) -> str | None:
        """Find the decimal mark that some columns show beyond doubt, as 4,7 does and 1,245 does not.

        Args:
            columns: The columns' positions. If none shows a mark, or they disagree, the result is `None`.
        """
        marks = {_evident_mark(self._number_text(column)) for column in columns}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def _plain_numbers(self, column: int, may_pass_1000: bool, decimal: str | None) -> pd.Series:
        """Write a column's numbers with a decimal point and no grouping. A blank cell is missing."""
        text = self._number_text(column)
        decimal = _evident_mark(text) or decimal or self._assumed_mark(column, text, may_pass_1000)
        grouping = _OTHER_MARK[decimal]
        # Such as 1,234,567.8, where the grouping mark stands before every three digits.
        grouped_number = rf"-?[1-9]\d{{0,2}}(?:\{grouping}\d{{3}})+(?:\{decimal}\d*)?"
        has_stray_mark = ~text[text.str.contains(grouping, regex=False)].str.fullmatch(grouped_number)
        if has_stray_mark.any():
            problem = f"does not use '{decimal}' for decimals like the rest. Correct it."
            raise self.complain(column, has_stray_mark, problem)

        plain = text.str.replace(grouping, "").str.replace(decimal, ".")
        is_number = plain.str.fullmatch(_PLAIN_NUMBER)
        is_unreadable = ~text[~is_number].str.lower().isin(BLANKS)
        if is_unreadable.any():
            raise self.complain(column, is_unreadable, _NO_NUMBER)
        return plain.where(is_number)

    def _number_text(self, column: int) -> pd.Series:
        """Get a column's text without spaces or apostrophes, and with plain minus signs."""
        return self.cells[column].str.replace(_GROUPING_CHARACTERS, "", regex=True).str.replace("−", "-")

    def _assumed_mark(self, column: int, text: pd.Series, may_pass_1000: bool) -> str:
        """Choose the decimal mark of a column that does not show it, or refuse if a guess could be wrong."""
        is_ambiguous = text.str.fullmatch(_AMBIGUOUS_NUMBER)
        if not is_ambiguous.any():
            return "."
        mark = "," if "," in text[is_ambiguous].iloc[0] else "."
        # A point groups thousands only where the decimal mark is a comma. Such files have semicolons or tabs.
        may_group_thousands = mark == "," or self.separator in (";", "\t")
        if not (may_pass_1000 and may_group_thousands):
            return mark
        # Tabs are common with either mark, so look for it in the other columns before refusing.
        if self.separator == "\t":
            other_cells_mark = self._mark_of_all_cells()
            if other_cells_mark:
                return other_cells_mark
        problem = "may be thousands or a fraction. Save without digit grouping, and with commas between the columns."
        raise self.complain(column, is_ambiguous, problem)

    def _mark_of_all_cells(self) -> str | None:
        """Find the decimal mark, if all the numbers that leave no doubt about theirs have the same."""
        cells = self.cells.stack()
        numbers = cells[cells.str.fullmatch(_NUMBER_WITH_ONE_MARK) & ~cells.str.fullmatch(_AMBIGUOUS_NUMBER)]
        marks = numbers.str.replace(r"[-\d]", "", regex=True).unique()
        return marks[0] if len(marks) == 1 else None


def _evident_mark(text: pd.Series) -> str | None:
    """Read the decimal mark from the first number that leaves no doubt about it."""
    telling = text[text.str.contains("[.,]") & ~text.str.fullmatch(_AMBIGUOUS_NUMBER)]
    if telling.empty:
        return None
    number = telling.iloc[0]
    last_mark: str = re.findall("[.,]", number)[-1]
    groups_thousands = number.count(last_mark) > 1
    return _OTHER_MARK[last_mark] if groups_thousands else last_mark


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
    lines = numbered_lines(text).iloc[header.line_number :]
    return split_lines(file, lines, header.headings, header.separator)


def numbered_lines(text: str, first_number: int = 1) -> pd.Series:
    """Split a text into lines, which are indexed by their numbers."""
    lines = pc.split_pattern(pa.array([text.removesuffix("\n")], pa.large_string()), "\n").flatten()
    return pd.Series(lines, index=pd.RangeIndex(first_number, first_number + len(lines)), dtype="str")


def split_lines(file: Path, lines: pd.Series, headings: list[str], separator: str) -> Sheet:
    """Split the lines below a header into cells. Blank lines, comments and repeated headers are left out.

    Args:
        file: The file that the lines came from, for error messages.
        lines: The lines, indexed by their numbers.
        headings: The header's fields.
        separator: One of `SEPARATORS`.
    """
    lines = lines.str.strip(" ")
    lines = lines[(lines != "") & ~lines.str.startswith("#")]
    line_numbers, rows = _split_rows(file, lines, separator)
    fields = pc.utf8_trim_whitespace(rows.flatten())
    bounds = rows.offsets.to_numpy()
    field_counts = np.diff(bounds)

    row_of_field = pc.list_parent_indices(rows).to_numpy()
    position_of_field = np.arange(len(fields)) - bounds[row_of_field]
    is_filled = pc.binary_length(fields).to_numpy() > 0
    overfull_rows = row_of_field[is_filled & (position_of_field >= len(headings))]
    if len(overfull_rows):
        row = overfull_rows[0]
        raise PqlabError(
            f"{file}, line {line_numbers[row]}: {field_counts[row]} values under {len(headings)} headings. "
            "If a value holds the separator, save the file with another one."
        )

    columns = {}
    for position in range(len(headings)):
        places = pa.array(bounds[:-1] + position, mask=field_counts <= position)
        columns[position] = pd.Series(fields.take(places).fill_null(""), index=line_numbers, dtype="str")
    cells = pd.DataFrame(columns)
    is_blank = cells.eq("").all(axis=1)
    is_comment = cells[0].str.startswith("#")
    # Logs that were joined together repeat their header.
    repeats_header = cells.eq(headings).all(axis=1)
    return Sheet(file, headings, cells[~(is_blank | is_comment | repeats_header)], separator)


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


def _find_header(text: str, is_header: Callable[[list[str]], bool]) -> _Header | None:
    opening_count = 2 * MOST_TITLE_LINES  # Even the last possible header is then followed by its readings.
    opening = text.split("\n", opening_count)[:opening_count]
    candidates = []
    for line_number, line in enumerate(opening[:MOST_TITLE_LINES], 1):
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


def _split_rows(file: Path, lines: pd.Series, separator: str) -> tuple[pd.Index, pa.ListArray]:
    """Split lines into fields, and give each row's line number. A quoted field may span lines."""
    if not lines.str.contains('"', regex=False).any():
        if separator == " ":
            lines = lines.str.replace(" +", " ", regex=True)
        return lines.index, pc.split_pattern(_as_arrow(lines), separator)
    reader = csv.reader((lines + "\n").tolist(), delimiter=separator, skipinitialspace=True)
    rows = []
    starts = [0]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
    except csv.Error as error:
        raise PqlabError(f"{file}, line {lines.index[starts[-1]]}: {error}. Check its quotes.") from error
    line_numbers = lines.index[starts[:-1]]
    if rows[-1][-1].endswith("\n"):
        raise PqlabError(
            f"{file}, line {line_numbers[-1]}: a quote is never closed. Correct or delete that line."
        )
    return line_numbers, pa.array(rows, pa.list_(pa.string()))


def _as_arrow(text: pd.Series) -> pa.Array:
    array = pa.array(text, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
