"""How a log's lines hold their values: in a table under a header, or each behind a label."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.headings import gives_power, heading_quantity, heading_words
from pqlab.store.meter_log.labels import LabelledLines, find_labels, refuse_one_value_a_line
from pqlab.store.meter_log.units import UNITS, Quantity
from pqlab.store.spreadsheet import MOST_TITLE_LINES, SEPARATORS, Sheet, split_fields, split_lines

_BEGINS_LIKE_A_NUMBER = r"[-+.]?\d"


@dataclass(frozen=True)
class Table:
    """Lines of values under a header, which may have a row of units beneath it."""

    header_line: int
    separator: str
    headings: list[str]
    unit_row: list[str]
    """Empty if there is none."""

    def split(self, file: Path, lines: pd.Series) -> Sheet:
        """Split a block of lines into cells. The row of units becomes part of the headings."""
        sheet = split_lines(file, lines.loc[self.header_line + 1 :], self.headings, self.separator)
        if self.unit_row:
            is_unit_row = sheet.cells.eq(self.unit_row).all(axis=1)
            sheet = replace(sheet, header=self.headings_with_units(), cells=sheet.cells[~is_unit_row])
        return sheet

    def headings_with_units(self) -> list[str]:
        headings = list(self.headings)
        for position, unit in enumerate(self.unit_row):
            if unit:
                headings[position] += f" ({unit.strip('()[]')})"
        return headings


def find_layout(context: Context, first_block: pd.Series) -> Table | LabelledLines:
    """Find a log's layout from its first lines, and refuse a file that is no log."""
    # Enough lines to hold the longest title, the header and some readings.
    opening = first_block[first_block.str.strip("\t ;,|") != ""].head(3 * MOST_TITLE_LINES)
    labelled_lines = find_labels(opening)
    if labelled_lines:
        return labelled_lines
    refuse_one_value_a_line(context, opening)
    table = _find_table(context, opening)
    if table is None:
        raise context.refusal(
            "found no header line with a time and either power or volts and amps. Name the columns with their "
            "units, such as `time (s),power (W)`, or give --time-column and --power-column."
        )
    return table


def _find_table(context: Context, opening: pd.Series) -> Table | None:
    """Find the header. A title may use its words, but has fewer of them or no readings beneath it."""
    best = None
    best_rank = (False, 0)
    lines = opening.tolist()
    for position, line in enumerate(lines[:MOST_TITLE_LINES]):
        for separator in SEPARATORS:
            headings = split_fields(line.removeprefix("# "), separator)
            if len(headings) < 2:
                continue
            below = [split_fields(later, separator) for later in lines[position + 1 : position + 3]]
            unit_row = []
            if below and _is_unit_row(below[0]):
                unit_row = (below.pop(0) + [""] * len(headings))[: len(headings)]
            table = Table(opening.index[position], separator, headings, unit_row)
            named = _count_named_columns(context, table.headings_with_units())
            has_readings = bool(below) and _is_reading(below[0])
            if named and not _is_reading(headings) and (has_readings, named) > best_rank:
                best = table
                best_rank = (has_readings, named)
    return best


def _count_named_columns(context: Context, headings: list[str]) -> int:
    """Count how many of the two columns that a log needs, its time and its power, the headings name."""
    words = [heading_words(heading) for heading in headings]
    has_time = Quantity.TIME in map(heading_quantity, headings)
    has_power = any(map(gives_power, headings))
    if context.options.time_column:
        has_time |= heading_words(context.options.time_column) in words
    if context.options.power_column:
        has_power |= heading_words(context.options.power_column) in words
    return sum([has_time, has_power])


def _is_reading(fields: list[str]) -> bool:
    """Whether a line has two numbers or times, as a reading has and a header has not."""
    numbers = [field for field in fields if re.match(_BEGINS_LIKE_A_NUMBER, field)]
    # A heading such as `5V rail (W)` begins like a number too.
    return len([number for number in numbers if not re.search(r"[^\W\d]{4}|[(\[_]\D", number)]) > 1


def _is_unit_row(fields: list[str]) -> bool:
    has_unit = any(field.strip("()[]").casefold() in UNITS for field in fields)
    has_number = any(re.match(_BEGINS_LIKE_A_NUMBER, field) for field in fields)
    # A header such as `time,watts` has a unit too.
    has_name = any(heading_words(field)[:1] in (["time"], ["timestamp"]) for field in fields)
    return has_unit and not has_number and not has_name


def join_unit_columns(sheet: Sheet) -> Sheet:
    """Write the cells of a column headed `unit` behind the numbers on their left, as a multimeter means them."""
    cells = sheet.cells.copy()
    for position, heading in enumerate(sheet.header[1:], 1):
        if heading_words(heading)[-1:] in (["unit"], ["units"]):
            numbers = cells[position - 1]
            is_joined = numbers.str.contains(r"\d$") & cells[position].str.fullmatch(r"\D+")
            cells[position - 1] = numbers.mask(is_joined, numbers + " " + cells[position])
    return replace(sheet, cells=cells)
