"""Choosing the column that gives a log's times, and the kind of clock that it holds."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.store.meter_log import timestamps
from pqlab.store.meter_log.clocks import (
    Clock,
    Counter,
    DurationCounter,
    NumberCounter,
    TimeOfDayCounter,
    UnixClock,
    WallClock,
    is_unix_time,
)
from pqlab.store.meter_log.columns import Column, NumberReader, as_quantity, named_column, show_each
from pqlab.store.meter_log.context import Context, LogOptions
from pqlab.store.meter_log.sequence import resolution_ns
from pqlab.store.meter_log.units import DAY_NS, MINUTE_NS, UNITS, Quantity, Unit, typed_unit
from pqlab.store.spreadsheet import Sheet

_UNIX_UNITS = [UNITS[symbol] for symbol in ("s", "ms", "us", "ns")]
_HEADED_AS_DURATION = r"(?i)elapsed|duration|up.?time|run.?time|since|relative"
_GIVE_START = "Give the moment of the first reading, such as --start 2026-03-31T14:05:09."
_ZONE_STEP_NS = 15 * MINUTE_NS
_TIME_TO_WRITE_A_LINE_NS = 5_000_000


@dataclass(frozen=True)
class ClockChoice:
    """Chooses a log's clock from its first block and the options."""

    context: Context
    sheet: Sheet
    """The log's first block."""
    columns: list[Column]
    decimal: str | None

    def choose(self) -> Clock:
        """Find the log's clock, and refuse if the log and the options leave two."""
        context = self.context
        unit = typed_unit("--time-unit", context.options.time_unit, Quantity.TIME)
        if context.options.time_column is None:
            column = self._only_time_column()
        else:
            column = named_column(context, self.columns, "--time-column", context.options.time_column)
        if column.quantity not in (None, Quantity.TIME):
            raise context.refusal(
                f"'{column.heading}' holds a {column.quantity}. Give --time-column the times."
            )
        clock = self._clock_of(as_quantity(column, Quantity.TIME).with_typed_unit(unit, "--time-unit"))
        if isinstance(clock, Counter) and context.options.start is None:
            raise context.refusal(
                f"{show_each([column])} is no Unix time or date, so it counts from a start. {_GIVE_START}"
            )
        if not isinstance(clock, Counter) and context.options.start is not None:
            context.warnings.append(
                f"--start has no effect, since '{column.heading}' tells the time itself. "
                "To move the log, give --offset-s; to use another column, --time-column."
            )
        return clock

    def _only_time_column(self) -> Column:
        candidates = [column for column in self.columns if _may_hold_times(column)]
        # One that never changes, such as the time at which the logging began, is no clock.
        candidates = [column for column in candidates if _count_distinct(column) > 1] or candidates
        if not candidates:
            raise self.context.refusal(
                f"it has {show_each(self.columns)}, but no times. Name their column with --time-column."
            )
        if len(candidates) == 1:
            return candidates[0]
        absolute = [column for column in candidates if self._is_absolute(column)]
        counters = [column for column in candidates if not self._is_absolute(column) and self._rises(column)]
        if absolute:
            return self._finest(self._best_of_agreeing(absolute), counters)
        if len(counters) != 1:
            raise self._refuse_several(counters or candidates)
        return counters[0]

    def _finest(self, absolute: Column, counters: list[Column]) -> Column:
        """Prefer a counter to a coarser clock, if --start places it."""
        finer = [column for column in counters if _count_distinct(column) > _count_distinct(absolute)]
        if not finer:
            return absolute
        if self.context.options.start is None:
            self.context.warnings.append(
                f"'{absolute.heading}' stamps several readings alike. {show_each(finer)} is finer, and is used "
                "if --start gives the moment of the first reading."
            )
            return absolute
        if len(finer) > 1:
            raise self._refuse_several(finer)
        return finer[0]

    def _refuse_several(self, columns: list[Column]) -> Exception:
        return self.context.refusal(
            f"{show_each(columns)} could each be the time. Choose one with --time-column."
        )

    def _best_of_agreeing(self, columns: list[Column]) -> Column:
        """Take the finest of the clocks, if all tell the same time. Of equals, one that names its zone is best."""
        best = max(
            columns, key=lambda column: (_count_distinct(column), self._clock_of(column).names_its_zone)
        )
        for column in columns:
            if column is not best and not self._agree(best, column):
                raise self._refuse_several(columns)
        return best

    def _agree(self, one: Column, other: Column) -> bool:
        """Whether two clocks tell the same time, apart from rounding. If one names no zone, their zones may differ."""
        lines = one.examples.index.intersection(other.examples.index)
        one_ns = self._first_times_ns(one, lines)
        other_ns = self._first_times_ns(other, lines)
        differences_ns = one_ns - other_ns
        if not (self._clock_of(one).names_its_zone and self._clock_of(other).names_its_zone):
            differences_ns = (differences_ns + _ZONE_STEP_NS // 2) % _ZONE_STEP_NS - _ZONE_STEP_NS // 2
        allowed_ns = max(resolution_ns(one_ns), resolution_ns(other_ns), _TIME_TO_WRITE_A_LINE_NS)
        return bool((np.abs(differences_ns) <= allowed_ns).all())

    def _first_times_ns(self, column: Column, lines: pd.Index) -> NDArray[np.int64]:
        """Read some lines of an absolute clock, as UTC if it names no zone."""
        clock = self._clock_of(column)
        times_ns: NDArray[np.int64] = clock.read(self.sheet.only_lines(lines)).to_numpy(copy=True)
        clock.place(
            Context(self.context.file, LogOptions(timezone="UTC"), self.context.run_span_ns), times_ns
        )
        return times_ns

    def _numbers(self, column: Column) -> pd.Series:
        """Read a column's first numbers as they stand, or in seconds if each has a unit behind it."""
        if not column.unit_in_values:
            column = replace(column, unit=UNITS["s"])
        return NumberReader(column, self.decimal).read(self.sheet.only_lines(column.examples.index))

    def _rises(self, column: Column) -> bool:
        """Whether a column counts up. One that holds each reading's duration, or only its milliseconds, does not."""
        return not column.holds_numbers or bool(self._numbers(column).is_monotonic_increasing)

    def _is_absolute(self, column: Column) -> bool:
        if timestamps.is_written_time(column.example):
            return not _is_duration(column)
        return self._unix_unit(column) is not None

    def _clock_of(self, column: Column) -> Clock:
        if timestamps.is_written_time(column.example):
            return self._written_clock(column)
        if not column.holds_numbers:
            raise self.context.refusal(
                f"'{column.example}' under '{column.heading}' is no time. Write times like 2026-03-31T14:05:09.250.",
                column.examples.index[0],
            )
        unix_unit = self._unix_unit(column)
        if unix_unit:
            if column.stated_unit is None:
                column = replace(column, unit=unix_unit, unit_origin=", as its size shows")
            return UnixClock(column, self.decimal)
        return NumberCounter(column, self.decimal)

    def _unix_unit(self, column: Column) -> Unit | None:
        """Find the unit in which a column's numbers are Unix times, if its stated unit allows that."""
        typical = self._numbers(column).quantile(0.5, interpolation="lower")
        unit = next((unit for unit in _UNIX_UNITS if is_unix_time(typical, unit)), None)
        if unit is None or column.unit_in_values or column.unit in (None, unit):
            return unit
        # The stated unit makes this a counter. A counter may grow as large as a Unix time, but if it also
        # falls within a day of the run, the stated unit is more likely wrong.
        unix_ns = int(typical * unit.to_si * 1e9)
        is_meant_as_counter = column.is_unit_typed and self.context.options.start is not None
        if self.context.distance_to_run_ns(unix_ns, unix_ns) < DAY_NS and not is_meant_as_counter:
            assert column.unit is not None
            raise self.context.refusal(
                f"{column.describe()} would count from a start, but in {unit.symbol} its {column.example} is a Unix "
                f"time near the run. Give --time-unit {unit.symbol}, or --time-unit {column.unit.symbol} and --start."
            )
        return None

    def _written_clock(self, column: Column) -> Clock:
        context = self.context
        first = timestamps.split_time(column.example)
        date_column = None if first.date else self._date_column()
        may_lack_hours = first.has_one_colon and not (first.date or first.am_or_pm or date_column)
        if column.is_unit_typed and not may_lack_hours:
            raise context.refusal(f"--time-unit does not apply to {show_each([column])}. Leave it out.")
        has_hours = not may_lack_hours or self._is_hours_and_minutes(column)
        if _is_duration(column) or not has_hours:
            return DurationCounter(column, has_hours=has_hours)
        clock = WallClock(column, date_column)
        if clock.has_dates:
            return clock
        may_count_from_zero = re.match("0+:0+(?::|$)", first.time) and not clock.names_its_zone
        if context.options.start is not None:
            return (
                DurationCounter(column, has_hours=True) if may_count_from_zero else TimeOfDayCounter(column)
            )
        if may_count_from_zero and context.options.timezone is None:
            raise context.refusal(
                f"{show_each([column])} may count from a start, or be a time of day just after midnight. "
                "Give --start for the first, or --timezone for the second."
            )
        return clock

    def _is_hours_and_minutes(self, column: Column) -> bool:
        """Tell whether 14:05 is in hours and minutes, or in minutes and seconds."""
        heading = column.heading.casefold()
        if column.is_unit_typed and column.unit in (UNITS["s"], UNITS["min"]):
            return column.unit == UNITS["min"]
        if "m:s" in heading or column.examples.str.contains("[.,]").any():
            return False
        if "h:m" in heading:
            return True
        raise self.context.refusal(
            f"{show_each([column])} may be in hours and minutes, or in minutes and seconds. "
            "Give the unit of its last part: --time-unit min or --time-unit s."
        )

    def _date_column(self) -> Column | None:
        found = [column for column in self.columns if _holds_dates(column)]
        if len({column.example for column in found}) > 1:
            raise self.context.refusal(f"{show_each(found)} could each be the date. Keep only one of them.")
        return found[0] if found else None


def _may_hold_times(column: Column) -> bool:
    """Whether a column is headed as a time, or has whole timestamps under any heading."""
    if column.quantity == Quantity.TIME:
        return not _holds_dates(column)
    if column.quantity or not timestamps.is_written_time(column.example):
        return False
    first = timestamps.split_time(column.example)
    # A data frame's index has no heading.
    return bool(first.date or not column.heading) and not first.has_one_colon


def _is_duration(column: Column) -> bool:
    """Whether the heading or the first value says that a written time counts from a start."""
    first = timestamps.split_time(column.example)
    if first.date:
        return re.match(timestamps.DAYS, first.date) is not None
    return first.hours > 23 or re.search(_HEADED_AS_DURATION, column.heading) is not None


def _holds_dates(column: Column) -> bool:
    is_headed_as_date = re.search(r"(?i)date|datum|day", column.heading) is not None
    return is_headed_as_date and timestamps.is_date_alone(column.example)


def _count_distinct(column: Column) -> int:
    return int(column.examples.nunique())
