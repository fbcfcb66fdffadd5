"""A log's power: from a column of power, which is checked against volts × amps, or from a current."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.errors import PqlabError
from pqlab.store.meter_log.columns import Column, NumberReader, as_quantity, named_column, show_each
from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.headings import (
    UNDECODABLE,
    has_no_unit,
    heading_unit,
    names_its_quantity,
    qualifiers,
)
from pqlab.store.meter_log.units import Quantity, Unit, typed_unit, units_of
from pqlab.store.spreadsheet import Sheet

_TOLERANCE = 0.05
"""The share by which power and volts × amps may differ without a warning, since meters round each of the three."""
_FACTOR_OF_A_WRONG_UNIT = 100
_FACTOR_THAT_SETTLES_A_UNIT = 3
_LEAST_HOST_W = 0.1
"""No computer that runs the agent draws less."""
_NOISE_W = 0.1
_MOST_W = 100_000
_RAILS = {"main", "usb", "aux", "in", "out", "input", "output"}


class PowerReader:
    """Chooses the columns that give the power, reads them block after block, and then settles their units."""

    def __init__(self, context: Context, columns: list[Column], decimal: str | None) -> None:
        self._context = context
        self.source = _choose_source(context, columns)
        """The column of power, or else of current."""
        others = [column for column in columns if column.position != self.source.position]
        self._has_power = self.source.quantity == Quantity.POWER
        self._voltage = _choose_voltage(context, self.source, others)
        self._current = self._current_for_the_check(others) if self._has_power else self.source
        used = [column for column in (self.source, self._current, self._voltage) if column]
        self._readers = {column.position: NumberReader(column, decimal) for column in used}
        # Over the lines that have both, for the check.
        self._power_sum = 0.0
        self._product_sum = 0.0
        self._checked_lines = 0

    def read(self, sheet: Sheet) -> pd.Series:
        """Read a block's power: in watts, or as it stands if its unit is yet to be settled."""
        if not self._has_power:
            return self._volts_times_amps(sheet)
        power = self._readers[self.source.position].read(sheet)
        if self._current:
            self._add_to_check(sheet, power)
        return power

    def convert_to_mw(self, values: NDArray[np.float64], lines: NDArray[np.int32]) -> None:
        """Convert all that `read` gave to milliwatts, in place, and say how the power was found."""
        notes = self._context.power_notes
        if not self._has_power:
            notes.insert(0, self._describe_product())
            self._accept_as_si(self._factors_without_unit(), values)
        elif self.source.stated_unit:
            notes.insert(0, self.source.describe())
        elif self._product_sum and not self._factors_without_unit():
            unit = self._unit_by_volts_and_amps(values)
            notes.insert(0, f"'{self.source.heading}' in {unit.symbol}, as volts × amps show")
            values *= unit.to_si
            self._power_sum *= unit.to_si
        else:
            notes.insert(0, f"'{self.source.heading}' in W, which the log does not state")
            self._accept_as_si([self.source], values)
        _refuse_impossible(self._context, values, lines)
        if self._product_sum:  # A current that is 0 throughout was not measured.
            self._compare_with_volts_times_amps()
        values *= 1e3

    def _current_for_the_check(self, others: list[Column]) -> Column | None:
        context = self._context
        currents = _partners(self.source, others, Quantity.CURRENT)
        if len(currents) == 1 and (self._voltage or context.options.volts):
            return currents[0]
        if context.options.volts is not None:
            context.warnings.append(
                f"--volts has no effect, since the power is read from '{self.source.heading}'."
            )
        if currents:
            context.power_notes.append(
                "not checked against volts × amps, which needs one current and one voltage"
            )
        return None

    def _add_to_check(self, sheet: Sheet, power: pd.Series) -> None:
        try:
            product = self._volts_times_amps(sheet)
        except PqlabError as error:  # The power itself is sound.
            self._context.warnings.append(f"the power was not checked against volts × amps. {error}")
            self._current = None
            self._product_sum = 0
            return
        has_both = power.notna() & product.notna()
        self._power_sum += power[has_both].sum()
        self._product_sum += product[has_both].abs().sum()
        self._checked_lines += has_both.sum()

    def _volts_times_amps(self, sheet: Sheet) -> pd.Series:
        assert self._current is not None
        amps = self._readers[self._current.position].read(sheet)
        if self._voltage is None:
            return amps * self._context.options.volts
        return amps * self._readers[self._voltage.position].read(sheet)

    def _factors_without_unit(self) -> list[Column]:
        return [column for column in (self._current, self._voltage) if column and not column.stated_unit]

    def _describe_product(self) -> str:
        assert self._current is not None
        volts = (
            self._voltage.describe() if self._voltage else f"{self._context.options.volts:g} V from --volts"
        )
        return f"{self._current.describe()} times {volts}"

    def _option_for_current(self) -> str:
        assert self._current is not None
        return f"--power-column '{self._current.heading}'"

    def _accept_as_si(self, without_unit: list[Column], values: NDArray[np.float64]) -> None:
        """Accept numbers without a unit as W, A and V, unless the power would also be plausible in mW."""
        if not without_unit:
            return
        median = np.median(values)
        have_no_units = all(has_no_unit(column.heading) for column in without_unit)
        if not have_no_units or abs(median) / 1000 >= _LEAST_HOST_W:
            raise self._missing_unit_error(without_unit, values)
        self._context.warnings.append(
            f"the log states no unit for {_headings(without_unit)}. In SI units its median is {median:.4g} W, and that "
            f"was taken, since no host draws {median:.4g} mW. To be certain, {_unit_remedy(without_unit)}."
        )

    def _unit_by_volts_and_amps(self, values: NDArray[np.float64]) -> Unit:
        unit = _unit_that_gives(self._product_sum, self._power_sum, Quantity.POWER)
        if unit is None:
            raise self._missing_unit_error([self.source], values)
        return unit

    def _missing_unit_error(self, columns: list[Column], values: NDArray[np.float64]) -> PqlabError:
        median = np.median(values)
        return self._context.refusal(
            f"pqlab finds no unit that it knows for {_headings(columns)}: the median power may be {median:,.6g} W or "
            f"{median:,.6g} mW. To say which, {_unit_remedy(columns)}."
        )

    def _compare_with_volts_times_amps(self) -> None:
        """Compare the mean power with the mean of volts × amps."""
        context = self._context
        power_w = abs(self._power_sum) / self._checked_lines
        product_w = self._product_sum / self._checked_lines
        if power_w and self._factors_without_unit():
            # Without their units, volts and amps show the power only up to a factor of 1,000, 1,000,000 and so on.
            product_w *= 1000 ** round(math.log(power_w / product_w, 1000))
        if math.isclose(power_w, product_w, rel_tol=_TOLERANCE):
            caveat = ", whose units are not stated" if self._factors_without_unit() else ""
            context.power_notes.append(f"it agrees with volts × amps{caveat}")
            return
        comparison = (
            f"{self.source.describe()} has a mean of {power_w:.4g} W, but {self._describe_product()} "
            f"gives {product_w:.4g} W."
        )
        if max(power_w, product_w) > _FACTOR_OF_A_WRONG_UNIT * min(power_w, product_w):
            raise context.refusal(
                f"{comparison} One of the units is wrong. Give the power's with --power-unit, use the current "
                f"with {self._option_for_current()}, or correct the heading."
            )
        context.warnings.append(
            f"{comparison} The power was used, as is right for mains. "
            f"To use the current, give {self._option_for_current()}."
        )


def _choose_source(context: Context, columns: list[Column]) -> Column:
    """Find the column of power, or else of current. --power-unit tells which of the two is meant."""
    unit = typed_unit("--power-unit", context.options.power_unit, Quantity.POWER, Quantity.CURRENT)
    if context.options.power_column is None:
        column = _only_source(context, columns, unit)
    else:
        column = _as_source(named_column(context, columns, "--power-column", context.options.power_column))
    if column.quantity in (Quantity.TIME, Quantity.VOLTAGE):
        raise context.refusal(
            f"'{column.heading}' holds a {column.quantity}. Give --power-column a power or a current."
        )
    column = column.with_typed_unit(unit, "--power-unit")
    if UNDECODABLE in column.heading and not column.stated_unit:
        raise context.refusal(
            f"the unit of '{column.heading}' is unreadable. Save as UTF-8, or give --power-unit."
        )
    if column.quantity is None:
        raise context.refusal(
            f"{show_each([column])} may be a power or a current. Give its unit with --power-unit."
        )
    return column


def _only_source(context: Context, columns: list[Column], unit: Unit | None) -> Column:
    wanted = [unit.quantity] if unit else [Quantity.POWER, Quantity.CURRENT]
    for quantity in wanted:
        candidates = [column for column in columns if column.quantity == quantity and column.holds_numbers]
        if len(candidates) > 1:
            raise context.refusal(
                f"{show_each(candidates)} could each be the host's supply. Choose one with --power-column."
            )
        if candidates:
            return candidates[0]
    raise context.refusal(
        f"it has {show_each(columns)}, but no numbers that are headed as a {' or a '.join(wanted)}. "
        "Name the column with --power-column, and its unit with --power-unit."
    )


def _as_source(column: Column) -> Column:
    """Read the unit of a column that would not have been chosen unasked, such as `Peak (W)`."""
    if column.quantity:
        return column
    in_heading = heading_unit(column.heading, Quantity.POWER) or heading_unit(
        column.heading, Quantity.CURRENT
    )
    unit = column.unit_in_values or in_heading
    return as_quantity(column, unit.quantity) if unit else column


def _choose_voltage(context: Context, source: Column, others: list[Column]) -> Column | None:
    """Find the supply's voltage. The result is `None` if --volts stands for it, or if the power needs none."""
    volts = context.options.volts
    voltages = _partners(source, others, Quantity.VOLTAGE)
    if len(voltages) == 1:
        voltage = voltages[0]
        if volts is None:
            return voltage
        if not voltage.stated_unit:
            return _voltage_near(context, voltage, volts)
        context.warnings.append(f"--volts has no effect, since the log has '{voltage.heading}'.")
        return voltage
    if volts is not None or source.quantity == Quantity.POWER:
        return None
    if not voltages:
        raise context.refusal(
            f"'{source.heading}' is a current with no voltage. Give the supply's with --volts."
        )
    raise context.refusal(
        f"{show_each(voltages)} could each be the supply's voltage. Keep only one, or give it with --volts."
    )


def _voltage_near(context: Context, voltage: Column, volts: float) -> Column:
    """Settle the unit of a column of voltages by the nominal voltage."""
    typical = pd.to_numeric(voltage.examples.str.replace(",", "."), errors="coerce").max()
    unit = _unit_that_gives(volts, typical, Quantity.VOLTAGE)
    if unit is None:
        raise context.refusal(
            f"--volts {volts:g} does not fit '{voltage.heading}' (first {voltage.example}) in any unit. "
            "Put the unit in the heading."
        )
    return replace(voltage, unit=unit, unit_origin=", as --volts shows")


def _unit_that_gives(si_value: float, value: float, quantity: Quantity) -> Unit | None:
    """Find the unit in which `value` comes near to `si_value`."""
    for unit in units_of(quantity):
        converted = abs(value) * unit.to_si
        if si_value / _FACTOR_THAT_SETTLES_A_UNIT < converted < si_value * _FACTOR_THAT_SETTLES_A_UNIT:
            return unit
    return None


def _partners(source: Column, columns: list[Column], quantity: Quantity) -> list[Column]:
    """Find the columns of a quantity that best match `source`, as `USB Voltage(V)` matches `USB(mA)`."""
    own_words = qualifiers(source.heading)
    own_rail = _rail(own_words)
    by_rank: dict[tuple[int, bool], list[Column]] = {}
    for column in columns:
        words = qualifiers(column.heading)
        is_another_rail = own_rail and _rail(words) and own_rail != _rail(words)
        if column.quantity == quantity and column.holds_numbers and not is_another_rail:
            rank = (len(own_words & words), names_its_quantity(column.heading))
            by_rank.setdefault(rank, []).append(column)
    return by_rank[max(by_rank)] if by_rank else []


def _rail(words: set[str]) -> set[str]:
    return {word for word in words if word in _RAILS or word.isdigit()}


def _headings(columns: list[Column]) -> str:
    return " and ".join(f"'{column.heading}'" for column in columns)


def _unit_remedy(columns: list[Column]) -> str:
    options = [
        "the supply's --volts" if column.quantity == Quantity.VOLTAGE else "--power-unit"
        for column in columns
    ]
    return f"give {' and '.join(options)}, or put each column's unit in its heading"


def _refuse_impossible(context: Context, power_w: NDArray[np.float64], lines: NDArray[np.int32]) -> None:
    # A meter's noise may dip just below zero; a logger's mark for a failed reading lies far below.
    is_negative = power_w < (-_NOISE_W if power_w.mean() >= 0 else 0)
    if is_negative.any():
        raise context.refusal(
            "the power is negative. If the meter was wired backwards, change the sign; "
            "if this marks a failed reading, empty the cell.",
            lines[is_negative.argmax()],
        )
    highest = power_w.argmax()
    if power_w[highest] > _MOST_W:
        raise context.refusal(
            f"the power is {power_w[highest]:.3g} W. If this marks an overload, empty the cell; "
            "otherwise check the unit.",
            lines[highest],
        )
