"""A log's columns: what each holds, who stated its unit, and reading its numbers."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from pqlab.errors import unknown_name
from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.headings import heading_quantity, heading_unit, heading_words, qualifiers
from pqlab.store.meter_log.loggers import Logger
from pqlab.store.meter_log.units import UNITS, Quantity, Unit
from pqlab.store.spreadsheet import BLANKS, Sheet

_NUMBER = "[-+−]?[.,]?[0-9][0-9.,' \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?"
_SUFFIX = "[A-Za-zµμ]+"
_EXAMPLES = 1000
_WORDS_FOR_ANY_VALUE = {"value", "reading", "measurement", "data"}


@dataclass(frozen=True)
class Column:
    """A column, as its heading and its first values describe it."""

    position: int
    heading: str
    examples: pd.Series
    """Its first values that are not blank, by line number."""
    quantity: Quantity | None = None
    unit: Unit | None = None
    """The unit of its bare numbers, if anything states it."""
    unit_origin: str = ""
    """Where the unit came from, such as ", as --power-unit says". It is empty if the heading gave it."""
    is_unit_typed: bool = False
    """Whether the user gave the unit with an option."""

    @property
    def example(self) -> str:
        return str(self.examples.iloc[0])

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether most values are numbers, with or without a unit. Any other is refused when it is read."""
        return bool(self.examples.str.fullmatch(f"{_NUMBER} *(?:{_SUFFIX})?").mean() >= 0.5)

    @cached_property
    def unit_in_values(self) -> Unit | None:
        """The unit behind the first value that has a known one."""
        units = [UNITS.get(suffix.casefold()) for suffix in _suffixes(self.examples).unique()]
        return next(filter(None, units), None)

    @property
    def stated_unit(self) -> Unit | None:
        return self.unit_in_values or self.unit

    def with_typed_unit(self, unit: Unit | None, option: str) -> "Column":
        """Let the unit that the user gave, if any, replace the heading's."""
        if unit is None:
            return self
        origin = f", as {option} says"
        if self.unit is not None and self.unit != unit:
            origin += f", not the header's {self.unit.symbol}"
        return replace(self, quantity=unit.quantity, unit=unit, unit_origin=origin, is_unit_typed=True)

    def describe(self) -> str:
        """Name the column and its unit."""
        in_values = self.unit_in_values
        if in_values is not None:
            return f"'{self.heading}' in {in_values.symbol}, as its values say"
        if self.unit is None:
            return f"'{self.heading}'"
        return f"'{self.heading}' in {self.unit.symbol}{self.unit_origin}"


def describe_columns(sheet: Sheet, logger: Logger | None) -> list[Column]:
    """Describe each column that has values in the log's first block."""
    columns = []
    for position, heading in enumerate(sheet.header):
        cells = sheet.cells[position]
        examples = cells[~cells.str.lower().isin(BLANKS)].head(_EXAMPLES)
        if examples.empty:
            continue
        column = Column(position, heading, examples)
        quantity = heading_quantity(heading)
        if quantity:
            column = as_quantity(column, quantity)
        # A heading that gives no unit, such as `Value`, leaves it to the values.
        is_heading_vague = column.unit is None and qualifiers(heading) <= _WORDS_FOR_ANY_VALUE
        if is_heading_vague and column.unit_in_values:
            column = as_quantity(column, column.unit_in_values.quantity)
        if logger and heading.casefold() in logger.units:
            unit = UNITS[logger.units[heading.casefold()]]
            column = replace(column, unit=unit, unit_origin=f", as {logger.name} writes it")
        columns.append(column)
    return columns


def as_quantity(column: Column, quantity: Quantity) -> Column:
    """Take a column to hold a quantity, in the unit that its heading gives for that."""
    if column.quantity == quantity:
        return column
    return replace(column, quantity=quantity, unit=heading_unit(column.heading, quantity))


def named_column(context: Context, columns: list[Column], option: str, name: str) -> Column:
    """Find the column that an option names: by its heading, with or without the unit, or by its number."""
    words = heading_words(name)
    exact = [column for column in columns if heading_words(column.heading) == words]
    without_unit = [column for column in columns if _words_without_units(column.heading) == words]
    numbered = [column for column in columns if str(column.position + 1) == name.strip()]
    found = exact or without_unit or numbered
    if not found:
        raise context.refusal(unknown_name(option, name, [column.heading for column in columns]))
    if len(found) > 1:
        numbers = " or ".join(str(column.position + 1) for column in found)
        raise context.refusal(
            f"several columns are headed '{name}'. Give {option} the number of one: {numbers}."
        )
    return found[0]


def show_each(columns: list[Column]) -> str:
    """List columns with their first values, for a user who must choose one."""
    return " and ".join(f"'{column.heading}' (first {column.example})" for column in columns)


class NumberReader:
    """Reads one column's numbers, block after block."""

    def __init__(self, column: Column, decimal: str | None) -> None:
        self._column = column
        self._decimal = decimal
        self._unit = column.stated_unit

    def read(self, sheet: Sheet) -> pd.Series:
        """Read a block's values in the SI unit, or as they stand if no unit is stated. A blank is missing."""
        position = self._column.position
        text = sheet.cells[position]
        suffixes = _suffixes(text)
        if not suffixes.empty:
            sheet = replace(sheet, cells=_without_suffixes(text).to_frame(position))
        # A block may hold only numbers such as 1,245, which an earlier block has explained.
        self._decimal = self._decimal or sheet.decimal_mark([position])
        may_pass_1000 = self._unit is None or self._unit.to_si < 1
        values = sheet.numbers(position, may_pass_1000=may_pass_1000, decimal=self._decimal)
        if self._unit is None and suffixes.empty:
            return values
        sheet = replace(sheet, cells=text.to_frame(position))
        return values * self._factors_to_si(sheet, values, suffixes)

    def _factors_to_si(self, sheet: Sheet, values: pd.Series, suffixes: pd.Series) -> pd.Series:
        column = self._column
        factors = pd.Series(column.unit.to_si if column.unit else None, index=values.index, dtype=float)
        for suffix in suffixes.unique():
            unit = UNITS.get(suffix.casefold())
            has_suffix = suffixes == suffix
            if unit is None or unit.quantity != column.quantity:
                problem = f"is in no unit of {column.quantity} that pqlab knows. Correct or delete that line."
                raise sheet.complain(column.position, has_suffix, problem)
            if column.is_unit_typed and unit != column.unit:
                assert column.unit is not None
                problem = (
                    f"is not in {column.unit.symbol}. Leave the unit's option out: the values give theirs."
                )
                raise sheet.complain(column.position, has_suffix, problem)
            if self._unit is None:
                problem = "has a unit, but the values before it have none. Put theirs in the heading."
                raise sheet.complain(column.position, has_suffix, problem)
            factors.loc[suffixes.index[has_suffix]] = unit.to_si
        lacks_unit = factors.isna() & (values.abs() > 0)
        if lacks_unit.any():
            raise sheet.complain(column.position, lacks_unit, "has no unit, unlike the others. Add it.")
        return factors.fillna(0)


def decimal_mark(sheet: Sheet, columns: list[Column]) -> str | None:
    """Find the decimal mark that a log's numeric columns show beyond doubt."""
    numeric = [column for column in columns if column.quantity and column.holds_numbers]
    numbers = {}
    for column in numeric:
        text = _without_suffixes(column.examples)
        # A date such as 04.03.2026 shows no decimal mark.
        numbers[column.position] = text.mask(text.str.fullmatch(r"\d+\.\d\d?\.\d+"), "")
    cells = pd.DataFrame(numbers, dtype="str").fillna("")
    return replace(sheet, cells=cells).decimal_mark(numbers)


def _suffixes(text: pd.Series) -> pd.Series:
    """Get the letters behind each number that has some."""
    with_suffix = text[text.str.contains(rf"\d *{_SUFFIX}$")]
    return with_suffix.str.replace(r"^.*\d *", "", regex=True)


def _without_suffixes(text: pd.Series) -> pd.Series:
    return text.str.replace(rf"(\d) *{_SUFFIX}$", r"\1", regex=True)


def _words_without_units(heading: str) -> list[str]:
    return [word for word in heading_words(re.sub(r"[(\[].*", "", heading)) if word not in UNITS]
