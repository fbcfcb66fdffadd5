"""The kinds of clock that a log may have: Unix time, a counter from its start, and a wall clock."""

import re
import time
from abc import ABC, abstractmethod
from array import array
from datetime import tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.errors import PqlabError
from pqlab.store.meter_log import dates, timestamps, zones
from pqlab.store.meter_log.columns import Column, NumberReader
from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.headings import has_no_unit
from pqlab.store.meter_log.units import SECOND_NS, Unit
from pqlab.store.spreadsheet import Sheet

# From the year 2001 to 2255, which is narrow enough to tell a Unix time's unit.
EARLIEST_UNIX_S = 1e9
LATEST_UNIX_S = 9e9

_LONGEST_COUNT_S = 1000 * 86_400
_LEAST_NOTED_FIRST_COUNT_NS = 1_000_000
_LONGEST_USUAL_STEP_S = 2
_LEAST_SHARE_OF_THE_RUN = 0.1
_MOST_DATES = 10_000
_SHORT_ZONE_NAME = r"[(\[]([A-Z]{2,3}T)[)\]]"
_UNLIKE_THE_OTHERS = "is no time like the others. Correct or delete that line."


class Clock(ABC):
    """Reads a column of times, block after block, and then converts them to UTC."""

    names_its_zone = False

    def __init__(self, column: Column) -> None:
        self.column = column

    @abstractmethod
    def read(self, sheet: Sheet) -> pd.Series:
        """Read a block's times, none of them blank, as nanoseconds on this clock."""

    @abstractmethod
    def place(self, context: Context, times_ns: NDArray[np.int64]) -> None:
        """Convert the times from `read` to UTC, in place, and note how. A counter does not reach UTC until `anchor`."""


class UnixClock(Clock):
    """Numbers that count from 1970."""

    names_its_zone = True

    def __init__(self, column: Column, decimal: str | None) -> None:
        super().__init__(column)
        self._numbers = NumberReader(column, decimal)

    def read(self, sheet: Sheet) -> pd.Series:
        seconds = self._numbers.read(sheet)
        is_wild = ~seconds.between(EARLIEST_UNIX_S, LATEST_UNIX_S)
        if is_wild.any():
            raise sheet.complain(self.column.position, is_wild, _UNLIKE_THE_OTHERS)
        # To the microsecond, which is all that a float holds of such a time.
        return (seconds * 1e6).round().astype("int64") * 1000

    def place(self, context: Context, times_ns: NDArray[np.int64]) -> None:
        context.time_notes.append(f"Unix time from {self.column.describe()}")
        zones.remark_on_unused_zone(context, "Unix time is UTC")


class Counter(Clock):
    """Times since some moment that the log does not give. --start is that of the first reading."""

    counts_from_zero = True

    def anchor(self, context: Context, times_ns: NDArray[np.int64], first_count_ns: int) -> None:
        """Move the sorted times, in place, so that the count of the log's first reading is at --start."""
        times_ns -= first_count_ns
        times_ns += _read_start(context, length_ns=int(times_ns[-1]))
        if self.counts_from_zero and abs(first_count_ns) >= _LEAST_NOTED_FIRST_COUNT_NS:
            first_s = f"{first_count_ns / 1e9:.3f}".rstrip("0").rstrip(".")
            context.warnings.append(
                f"the log's first time is {first_s} s, not 0, and --start was taken as the moment of that reading. "
                f"If it is the moment at which the logger's clock read 0, add --offset-s {first_s}."
            )


class NumberCounter(Counter):
    """A counter in a unit of time, such as an Arduino's `millis()`."""

    def __init__(self, column: Column, decimal: str | None) -> None:
        super().__init__(column)
        self._numbers = NumberReader(column, decimal)

    def read(self, sheet: Sheet) -> pd.Series:
        seconds = self._numbers.read(sheet)
        is_wild = ~(seconds.abs() < _LONGEST_COUNT_S)
        if is_wild.any():
            problem = "is too far from the start. Correct that line, or give the right unit with --time-unit."
            raise sheet.complain(self.column.position, is_wild, problem)
        return (seconds * 1e9).round().astype("int64")

    def place(self, context: Context, times_ns: NDArray[np.int64]) -> None:
        if self.column.stated_unit:
            context.time_notes.append(self.column.describe())
            return
        # `read` took the numbers for seconds, which stands only if they cannot be milliseconds.
        length_ns = int(np.ptp(times_ns))
        step_s = length_ns / max(1, len(times_ns) - 1) / 1e9
        run_first_ns, run_last_ns = context.run_span_ns
        is_brief_in_ms = length_ns / 1000 < _LEAST_SHARE_OF_THE_RUN * (run_last_ns - run_first_ns)
        must_be_seconds = (
            has_no_unit(self.column.heading) and step_s <= _LONGEST_USUAL_STEP_S and is_brief_in_ms
        )
        if not must_be_seconds:
            raise context.refusal(
                f"pqlab finds no unit that it knows for '{self.column.heading}': the readings may be "
                f"{step_s:.4g} s or {step_s:.4g} ms apart. Say which with --time-unit."
            )
        context.time_notes.append(f"'{self.column.heading}' in s, which the log does not state")
        context.warnings.append(
            f"'{self.column.heading}' states no unit, and was read as s: in ms, the whole log would last "
            f"{length_ns / 1e12:.3g} s. --time-unit says for certain."
        )


class DurationCounter(Counter):
    """A counter that is written like a time of day, such as `0:01:30.5`."""

    def __init__(self, column: Column, *, has_hours: bool) -> None:
        super().__init__(column)
        self._has_hours = has_hours

    def read(self, sheet: Sheet) -> pd.Series:
        parts = timestamps.split_times(sheet.cells[self.column.position], self.column.example)
        return _to_ns(sheet, self.column, timestamps.read_durations(parts, has_hours=self._has_hours))

    def place(self, context: Context, times_ns: NDArray[np.int64]) -> None:
        context.time_notes.append(f"'{self.column.heading}' as durations")


class TimeOfDayCounter(Counter):
    """Times of day with no date, which --start places."""

    counts_from_zero = False

    def read(self, sheet: Sheet) -> pd.Series:
        parts = timestamps.split_times(sheet.cells[self.column.position], self.column.example)
        times = timestamps.read_times_of_day(parts)
        return _to_ns(sheet, self.column, times.where(parts["date"] == ""))

    def place(self, context: Context, times_ns: NDArray[np.int64]) -> None:
        dates.count_midnights(times_ns)
        context.time_notes.append(f"'{self.column.heading}'")


class WallClock(Clock):
    """Times of day, with or without dates and zones."""

    def __init__(self, column: Column, date_column: Column | None) -> None:
        super().__init__(column)
        self._date_column = date_column
        first = timestamps.split_time(column.example)
        self.has_dates = bool(first.date or date_column)
        self._first_zone = first.zone
        self._heading_zone = _zone_in_heading(column.heading)
        self.names_its_zone = bool(zones.fixed_zone(self._first_zone) or self._heading_zone)
        self._first_lines: dict[str, int] = {}
        """The first line of each date. Dates are parsed last, since it may take all to tell day from month."""
        self._date_of_row = array("h")

    def read(self, sheet: Sheet) -> pd.Series:
        parts = timestamps.split_times(sheet.cells[self.column.position], self.column.example)
        times_ns = _to_ns(sheet, self.column, timestamps.read_times_of_day(parts))
        written_dates = (
            parts["date"] if self._date_column is None else sheet.cells[self._date_column.position]
        )
        is_unlike = ((written_dates != "") != self.has_dates) | (
            (parts["zone"] != "") != bool(self._first_zone)
        )
        if is_unlike.any():
            raise sheet.complain(self.column.position, is_unlike, _UNLIKE_THE_OTHERS)
        if self.has_dates:
            self._note_dates(sheet, written_dates)
        if zones.fixed_zone(self._first_zone):
            times_ns -= self._offsets_ns(sheet, parts["zone"])
        return times_ns

    def place(self, context: Context, times_ns: NDArray[np.int64]) -> None:
        headings = [f"'{column.heading}'" for column in (self._date_column, self.column) if column]
        context.time_notes.append(" and ".join(headings))
        if self.has_dates:
            written = pd.Series(list(self._first_lines), index=list(self._first_lines.values()), dtype="str")
            times_ns += dates.read_dates(context, written)[np.frombuffer(self._date_of_row, np.int16)]
        else:
            dates.count_midnights(times_ns)
        span_ns = (int(times_ns.min()), int(times_ns.max()))
        zone = self._choose_zone(context, span_ns)
        if not self.has_dates:
            times_ns += self._choose_day_ns(context, span_ns, zone)
        zones.convert_to_utc(context, times_ns, zone)

    def _note_dates(self, sheet: Sheet, written_dates: pd.Series) -> None:
        for line, date in written_dates.drop_duplicates().items():
            self._first_lines.setdefault(date, line)
        if len(self._first_lines) > _MOST_DATES:
            raise PqlabError(
                f"{sheet.file} has over {_MOST_DATES:,} different dates. Cut it to the time of the run."
            )
        codes = pd.Index(list(self._first_lines), dtype="str").get_indexer(written_dates)
        self._date_of_row.frombytes(codes.astype(np.int16).tobytes())

    def _offsets_ns(self, sheet: Sheet, written_zones: pd.Series) -> NDArray[np.int64]:
        zone_of_row, names = pd.factorize(written_zones)
        offsets_ns = []
        for name in names:
            zone = zones.fixed_zone(name)
            if zone is None:
                raise sheet.complain(self.column.position, written_zones == name, _UNLIKE_THE_OTHERS)
            offsets_ns.append(int(zone.utcoffset(None).total_seconds()) * SECOND_NS)
        return np.array(offsets_ns, dtype=np.int64).take(np.asarray(zone_of_row))

    def _choose_zone(self, context: Context, span_ns: tuple[int, int]) -> tzinfo:
        if zones.fixed_zone(self._first_zone):
            context.time_notes.append("in the zone that each time names")
            zones.remark_on_unused_zone(context, "the times name their zone")
            return zones.find_zone("UTC")  # `read` has taken their offsets off.
        if self._heading_zone:
            context.time_notes.append(f"in {self._heading_zone}, as the heading says")
            zones.remark_on_unused_zone(context, f"'{self.column.heading}' names its zone")
            return self._heading_zone
        in_heading = re.search(_SHORT_ZONE_NAME, self.column.heading)
        short_name = in_heading[1] if in_heading else self._first_zone
        if short_name and short_name not in time.tzname and context.options.timezone is None:
            raise context.refusal(
                f"its times are in '{short_name}', and such short names are not unique. "
                "Give the zone with --timezone, such as Europe/Berlin or +02:00."
            )

        def span_in(zone: tzinfo) -> tuple[int, int]:
            day_ns = 0 if self.has_dates else dates.days_nearest_the_run(context, span_ns, zone)[0]
            return zones.to_utc_ns(day_ns + span_ns[0], zone), zones.to_utc_ns(day_ns + span_ns[1], zone)

        return zones.choose_zone(context, span_in)

    def _choose_day_ns(self, context: Context, span_ns: tuple[int, int], zone: tzinfo) -> int:
        days_ns = dates.days_nearest_the_run(context, span_ns, zone)
        shown = " or ".join(f"{pd.Timestamp(day_ns):%Y-%m-%d}" for day_ns in days_ns)
        if len(days_ns) > 1:
            raise context.refusal(
                f"its times have no date, and fit the run if {self.column.example} is on {shown}. "
                "Give the moment of the first reading with --start."
            )
        context.time_notes.append(f"the times have no date, so it is the run's: they begin on {shown}")
        return days_ns[0]


def is_unix_time(value: float, unit: Unit) -> bool:
    """Whether a number is a Unix time in this unit."""
    return EARLIEST_UNIX_S <= value * unit.to_si < LATEST_UNIX_S


def _to_ns(sheet: Sheet, column: Column, times: pd.Series) -> pd.Series:
    """Convert a block's parsed times to nanoseconds, and refuse one that could not be parsed."""
    if times.hasnans:
        raise sheet.complain(column.position, times.isna(), _UNLIKE_THE_OTHERS)
    return times.dt.as_unit("ns").astype("int64")


def _zone_in_heading(heading: str) -> tzinfo | None:
    written = re.search(r"(?:utc|gmt)(?: ?[-+]\d\d?(?::?\d\d)?)?", heading.casefold())
    return zones.fixed_zone(written[0]) if written else None


def _read_start(context: Context, length_ns: int) -> int:
    """Read --start as UTC."""
    typed = str(context.options.start).strip()
    start = pd.to_datetime(re.sub(r"\s*UTC$", "Z", typed), format="ISO8601", errors="coerce")
    has_time_of_day = re.search(r"\d[T ]\d", typed)
    if pd.isna(start) or not has_time_of_day or not 1970 <= start.year <= 2200:
        raise PqlabError(f"--start '{typed}' is no time. Write it like 2026-03-31T14:05:09.")
    context.time_notes.append("the first reading is at --start")
    start_ns = np.array([start.as_unit("ns").value])
    if start.tzinfo is not None:
        zones.remark_on_unused_zone(context, "--start names its zone")
        return int(start_ns[0])

    def span_in(zone: tzinfo) -> tuple[int, int]:
        first_ns = zones.to_utc_ns(start_ns[0], zone)
        return first_ns, first_ns + length_ns

    zones.convert_to_utc(context, start_ns, zones.choose_zone(context, span_in))
    return int(start_ns[0])
