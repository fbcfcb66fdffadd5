"""Reading an external power meter's log, which has a time and either power or volts and amps."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.store.meter_times import TimeOptions, heading_words, read_times
from pqlab.store.spreadsheet import Sheet, read_sheet

_EXPECTED = (
    "a time and either power or volts and amps. Name the columns with their units, "
    "such as `time,power (W)` or `time,voltage (V),current (mA)`."
)
# In order of preference: a UM25C's `Time` is in whole seconds, but its `Unix time` is not.
_TIME_WORDS = ("unix", "epoch", "utc", "timestamp", "datetime", "time", "t", "elapsed", "seconds", "date")
_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "μ": 1e-6, "micro": 1e-6, "n": 1e-9, "k": 1e3}
# A heading with one of these words is of something else, such as a USB data line's voltage.
_NOT_THE_SUPPLY = {"min", "max", "peak", "factor", "shunt", "dp", "dn", "d", "limit", "apparent", "reactive"}
_MOST_WATTS_WITHOUT_A_UNIT = 500
_NOISE_W = 0.1
_UNDECODABLE = "\ufffd"


@dataclass(frozen=True)
class _Quantity:
    """How headings name power, voltage or current."""

    names: set[str]
    unit_pattern: str
    """Matches its SI unit, without a prefix."""

    def scale_of(self, word: str) -> float | None:
        """Find the factor from a unit such as `mw` to the SI unit. `None` if the word is no unit of this."""
        any_prefix = "|".join(_PREFIXES)
        match = re.fullmatch(f"(?P<prefix>{any_prefix})(?:{self.unit_pattern})", word)
        return _PREFIXES[match["prefix"]] if match else None


_POWER = _Quantity({"power", "watt", "watts", "p"}, "w|watts?")
_VOLTAGE = _Quantity({"voltage", "volt", "volts", "vbus", "u"}, "v|volts?")
_CURRENT = _Quantity({"current", "amp", "amps", "ampere", "amperes", "ibus", "i"}, "a|amps?")


@dataclass(frozen=True)
class _Column:
    """A column that may hold a quantity."""

    index: int
    to_si: float
    has_unit: bool


@dataclass(frozen=True)
class _Readings:
    """A quantity's values, in its SI unit."""

    values: pd.Series
    has_unit: bool
    """Whether the headings named the unit. If not, it was assumed."""


@dataclass(frozen=True)
class LogOptions:
    """What the user says of a log, where the log itself does not."""

    timezone: str | None = None
    start: str | None = None
    volts: float | None = None
    time_column: str | None = None
    time_unit: str | None = None
    power_column: str | None = None
    power_unit: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class MeterLog:
    """A log's readings, and how they were understood."""

    trace: pd.DataFrame
    """`utc_ns` and `power_mw`, in order of time and with no time twice."""
    time_source: str
    """The column and its unit, in words that follow "time: "."""
    power_source: str
    """The columns and their units, in words that follow "power: "."""
    warnings: tuple[str, ...] = ()


def read_meter_log(file: Path, options: LogOptions, run_span_ns: tuple[int, int]) -> MeterLog:
    """Read a log as power against UTC.

    Args:
        file: The log.
        options: What the user says of it.
        run_span_ns: The run's first and last instant, in UTC.
    """
    times = TimeOptions(run_span_ns, options.timezone, options.start)
    sheet = read_sheet(file, _is_header, _EXPECTED)
    if sheet.cells.empty:
        raise PqlabError(f"{file} has a header but no readings.")
    power_mw = 1e3 * _power_w(sheet, options.volts)
    log_times = read_times(sheet, _time_columns(sheet.header), times)
    trace = pd.DataFrame({"utc_ns": log_times.utc_ns, "power_mw": power_mw})
    trace = trace.dropna().astype({"utc_ns": "int64"})
    if trace.empty:
        raise PqlabError(f"{file} has no line with both a time and a power.")
    # Some loggers step back in time, or stamp several readings with one second.
    trace = trace.groupby("utc_ns", as_index=False)["power_mw"].mean()
    return MeterLog(trace, log_times.remark, "")


def _is_header(header: list[str]) -> bool:
    time_columns = _time_columns(header)
    if not time_columns:
        return False
    sources = _candidates(header, _POWER) + _candidates(header, _CURRENT)
    return any(column.index not in time_columns for column in sources)


def _time_columns(header: list[str]) -> list[int]:
    """Find the best column of times, or else a column of dates and a column of times of day."""
    words_by_column = [heading_words(heading) for heading in header]
    if ["date"] in words_by_column and ["time"] in words_by_column:
        return [words_by_column.index(["date"]), words_by_column.index(["time"])]
    for time_word in _TIME_WORDS:
        for index, words in enumerate(words_by_column):
            if time_word in words[:2]:
                return [index]
    return []


def _candidates(header: list[str], quantity: _Quantity) -> list[_Column]:
    """Find the columns whose heading names a quantity, or else those whose heading ends in its unit."""
    named = []
    with_unit_only = []
    for index, heading in enumerate(header):
        words = heading_words(heading)
        if not words or _NOT_THE_SUPPLY.intersection(words):
            continue
        scale = quantity.scale_of(words[-1])
        if scale is None:
            if words[-1] in quantity.names:
                named.append(_Column(index, to_si=1.0, has_unit=False))
        elif quantity.names.intersection(words):
            named.append(_Column(index, to_si=scale, has_unit=True))
        else:
            with_unit_only.append(_Column(index, to_si=scale, has_unit=True))
    return named or with_unit_only


def _read_quantity(sheet: Sheet, quantity: _Quantity) -> _Readings | None:
    candidates = _candidates(sheet.header, quantity)
    if not candidates:
        return None
    if len(candidates) > 1:
        headings = " and ".join(f"'{sheet.header[column.index]}'" for column in candidates)
        raise PqlabError(f"{sheet.file}: {headings} could each be the host's supply. Keep only one of them.")
    column = candidates[0]
    heading = sheet.header[column.index]
    if _UNDECODABLE in heading:
        raise PqlabError(f"{sheet.file}: the unit of '{heading}' is unreadable. Save as UTF-8.")
    has_small_unit = column.to_si < 1  # Such as mW or mA.
    values = sheet.numbers(column.index, may_pass_1000=has_small_unit)
    return _Readings(column.to_si * values, column.has_unit)


def _power_w(sheet: Sheet, volts: float | None) -> pd.Series:
    power = _read_quantity(sheet, _POWER)
    if power is None or power.values.isna().all():
        power = _power_from_current(sheet, volts)
    # A meter's noise may dip just below zero; a logger's mark for a failed reading lies far below.
    is_negative = power.values < -_NOISE_W
    if is_negative.any():
        raise PqlabError(
            f"{sheet.file}, line {is_negative.idxmax()}: the power is negative. If the meter was wired backwards, "
            "change the sign; if this marks a failed reading, empty the cell."
        )
    if not power.has_unit and power.values.median() > _MOST_WATTS_WITHOUT_A_UNIT:
        raise PqlabError(
            f"{sheet.file}: read as SI units, it shows {power.values.median():,.0f} W. "
            "Put each column's unit in its heading, such as `power (mW)`."
        )
    return power.values


def _power_from_current(sheet: Sheet, volts: float | None) -> _Readings:
    voltage = _read_quantity(sheet, _VOLTAGE)
    current = _read_quantity(sheet, _CURRENT)
    if current is None:
        raise PqlabError(f"{sheet.file}: the power column is empty, and there is no current.")
    if voltage is not None:
        return _Readings(current.values * voltage.values, current.has_unit and voltage.has_unit)
    if volts is None:
        raise PqlabError(f"{sheet.file} has a current but no voltage. Give the supply's with --volts.")
    return _Readings(current.values * volts, current.has_unit)
