"""Reading a meter's timestamps as UTC. They may be Unix times, written dates, or times since the log began."""

import re
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from typing import cast
from zoneinfo import ZoneInfo

import dateutil.tz
import pandas as pd

from pqlab.errors import PqlabError
from pqlab.store.spreadsheet import Sheet

_SECOND_NS = 10**9
_DAY_NS = 86_400 * _SECOND_NS
_UNIT_NS = {
    "s": _SECOND_NS,
    "ms": 10**6,
    "us": 10**3,
    "μs": 10**3,
    "ns": 1,
    "min": 60 * _SECOND_NS,
    "h": 3600 * _SECOND_NS,
}
_UNIX_UNITS = ("s", "ms", "us", "ns")
# From the year 2001 to 2255, which is narrow enough to tell a Unix time's unit.
_EARLIEST_UNIX_S = 1e9
_LATEST_UNIX_S = 9e9
_EARLIEST_YEAR = 1970
_LATEST_YEAR = 2200
_LONGEST_LOG_NS = 1000 * _DAY_NS
_LINES_THAT_DECIDE = 20

_NUMBER = r"[-+]?[\d., ']+(?:[eE][-+]?\d+)?"
_TIME_OF_DAY = r"[\d:.,]+\s*([AP]M)?"
_ENDS_IN_A_ZONE = r":\d\d(?:\.\d+)?\s*(?:Z|UTC|[-+]\d\d:?(?:\d\d)?)$"
_WRITTEN_TIMESTAMP = (
    r"(?i)^(?P<date>[^\W_]+[-./ ]+[^\W_]+[-./, ]+\d+)[T, ]+"
    r"(?P<hour>\d\d?)(?P<after_hour>:\d\d(?::\d\d(?:\.\d+)?)?)\s*"
    r"(?P<half_of_day>[AP]M)?\s*"
    r"(?P<zone>Z|UTC|[-+][\d:]+)?$"
)
# Each is tried on a whole column. With `format="mixed"`, pandas could swap day and month from row to row.
_DATE_FORMATS = ("%Y %m %d", "%Y %b %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y")


@dataclass(frozen=True)
class TimeOptions:
    """What is known of a log's times from outside the log."""

    run_span_ns: tuple[int, int]
    """The run's first and last instant, in UTC. They decide whether 03/04 is in March or April."""
    timezone: str | None = None
    """The zone of times that name none. By default it is this machine's."""
    start: str | None = None
    """When the log began, for one that counts from its start."""


@dataclass(frozen=True)
class Times:
    """A column of times."""

    utc_ns: pd.Series
    """Nanoseconds since 1970. A time that is blank or unreadable is missing."""
    remark: str = ""
    """What had to be assumed, as a sentence for the user."""


def heading_words(heading: str) -> list[str]:
    """Split a heading into lower-case words, such as `time` and `ms` from `Time(ms)`.

    Args:
        heading: A column's heading.
    """
    return re.findall(r"[^\W_]+", heading.casefold())


def read_times(sheet: Sheet, columns: list[int], options: TimeOptions) -> Times:
    """Read a log's times, and refuse any that is not like the others.

    Args:
        sheet: The log.
        columns: The position of its times, or those of its dates and of its times of day.
        options: What is known of the times from outside the log.
    """
    column = columns[-1]
    text = sheet.cells[column]
    if len(columns) == 2:
        text = (sheet.cells[columns[0]] + " " + text).str.strip()
    filled = text[text != ""]
    holds_numbers = filled.head(_LINES_THAT_DECIDE).str.fullmatch(_NUMBER).all()
    if holds_numbers:
        return _from_numbers(sheet, column, options)
    first = filled.iloc[0]
    if ":" not in first or re.fullmatch(_TIME_OF_DAY, first):
        raise sheet.complain(column, text != "", "is not both a date and a time. Export full timestamps.")
    return _from_timestamps(sheet, column, text.mask(text == ""), options)


def _from_numbers(sheet: Sheet, column: int, options: TimeOptions) -> Times:
    """Read numbers as Unix times if some unit makes them plausible, and otherwise as times since the start."""
    values = sheet.numbers(column, may_pass_1000=False)
    for unit in _UNIX_UNITS:
        median_s = values.median() * _UNIT_NS[unit] / 1e9
        if _EARLIEST_UNIX_S <= median_s < _LATEST_UNIX_S:
            return _from_unix_times(sheet, column, values, _UNIT_NS[unit])
    return _from_elapsed_times(sheet, column, values, options)


def _from_unix_times(sheet: Sheet, column: int, values: pd.Series, unit_ns: int) -> Times:
    is_wild = values.abs() * unit_ns / 1e9 > _LATEST_UNIX_S
    if is_wild.any():
        raise sheet.complain(column, is_wild, "is no Unix time like the others. Correct or delete that line.")
    # To the microsecond, which is all that a float holds of such a time.
    microseconds = (values * (unit_ns / 1e3)).round().astype("Int64")
    return Times(microseconds * 1000)


def _from_elapsed_times(sheet: Sheet, column: int, values: pd.Series, options: TimeOptions) -> Times:
    if options.start is None:
        raise PqlabError(
            f"{sheet.file}: '{sheet.header[column]}' is no Unix time or date, so it must count from the start "
            "of the log. Say when that was, such as --start 2026-03-31T14:05:09."
        )
    start = _from_iso(pd.Series([options.start]), options.timezone)
    if start.utc_ns.isna().any():
        raise PqlabError(f"--start '{options.start}' is no time. Write it like 2026-03-31T14:05:09.")
    unit_ns = _elapsed_unit_ns(sheet.header, column)
    farthest = values.abs().max()
    if pd.isna(farthest) or farthest * unit_ns >= _LONGEST_LOG_NS:
        raise sheet.complain(column, values.abs() == farthest, "is too far from the start. Name its unit.")
    elapsed_ns = (values * unit_ns).round().astype("Int64")
    return Times(elapsed_ns + start.utc_ns.iloc[0], start.remark)


def _elapsed_unit_ns(header: list[str], column: int) -> int:
    """Read the unit from the last word of the column's heading. Without one, it is the second."""
    headings = [heading.casefold() for heading in header]
    if headings[column] == "time(ms)" and "main(ma)" in headings:
        return _SECOND_NS  # Monsoon's library writes seconds under this heading.
    return _UNIT_NS.get(heading_words(header[column])[-1], _SECOND_NS)


def _from_timestamps(sheet: Sheet, column: int, text: pd.Series, options: TimeOptions) -> Times:
    """Read dates with times. If day and month could be either way round, the order near the run wins."""
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)  # A decimal comma in the seconds.
    zone_name = "UTC" if "utc" in sheet.header[column].casefold() else options.timezone
    readings = [_from_iso(iso, zone_name) for iso in _iso_readings(text)]

    complete = [reading for reading in readings if reading.utc_ns.count() == text.count()]
    if not complete:
        # The reading that fits the most lines is likely the right one, so the error quotes a line that it fails on.
        failures = [reading.utc_ns.isna() & text.notna() for reading in readings]
        fewest_failures = min(failures, key=sum, default=text.notna())
        problem = "is no time like the others. Write 2026-03-31T14:05:09.250."
        raise sheet.complain(column, fewest_failures, problem)

    first_ns, last_ns = options.run_span_ns
    for reading in complete:
        if reading.utc_ns.between(first_ns - _DAY_NS, last_ns + _DAY_NS).any():
            return reading
    return complete[0]


def _iso_readings(text: pd.Series) -> list[pd.Series]:
    """Rewrite timestamps in ISO 8601, once for each of `_DATE_FORMATS` that fits any of them."""
    starts_with_year = re.match(r"\d{4}", text.dropna().iloc[0])
    has_am_or_pm = text.str.contains(r"(?i)[AP]M$").any()
    if starts_with_year and not has_am_or_pm:  # They are in ISO 8601 already.
        return [text]
    parts = text.str.extract(_WRITTEN_TIMESTAMP)
    dates = _plain_dates(parts["date"])
    times_of_day = _iso_times_of_day(parts)
    readings = []
    for date_format in _DATE_FORMATS:
        days = pd.to_datetime(dates, format=date_format, errors="coerce")
        if days.notna().any():
            readings.append(days.astype(str) + "T" + times_of_day)
    return readings


def _plain_dates(dates: pd.Series) -> pd.Series:
    """Write dates as `_DATE_FORMATS` has them: with spaces, three letters for a month and four digits for a year."""
    dates = dates.str.replace(r"[-./, ]+", " ", regex=True)
    dates = dates.str.replace(r"([A-Za-z]{3})\S+", r"\1", regex=True)
    return dates.str.replace(r"^(\w{1,3} \w{1,3}) (\d\d)$", r"\1 20\2", regex=True)


def _iso_times_of_day(parts: pd.DataFrame) -> pd.Series:
    """Write the times of day on the 24-hour clock, from the groups of `_WRITTEN_TIMESTAMP`.

    No single `strptime` format would read them, since loggers leave out seconds or a fraction that is zero.
    """
    hours = pd.to_numeric(parts["hour"])
    half_of_day = parts["half_of_day"].str.upper()
    hours = hours.mask(half_of_day == "AM", hours % 12)
    hours = hours.mask(half_of_day == "PM", hours % 12 + 12)
    two_digit_hours = hours.astype("Int64").astype(str).str.zfill(2)
    return two_digit_hours + parts["after_hour"] + parts["zone"].fillna("")


def _from_iso(text: pd.Series, zone_name: str | None) -> Times:
    """Read ISO 8601 timestamps. The first decides whether they name their zones, and the others must agree."""
    if text.isna().all():
        return Times(pd.Series(pd.NA, text.index, dtype="Int64"))
    has_zone = text.dropna().str.contains(_ENDS_IN_A_ZONE)
    text = text.str.replace(r"\s*UTC$", "Z", regex=True)
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    remark = ""
    if not has_zone.iloc[0]:
        wall_clock = times.dt.tz_localize(None)
        # An hour that occurs twice, or not at all, when clocks change cannot be placed.
        times = wall_clock.dt.tz_localize(_zone(zone_name), ambiguous="NaT", nonexistent="NaT")
        if zone_name is None and times.notna().any():
            offset = times.dropna().iloc[0].strftime("%z")
            remark = f"The times name no zone, and were read as this machine's (UTC{offset}); see --timezone."

    is_like_first = (has_zone == has_zone.iloc[0]).reindex(text.index, fill_value=False)
    is_plausible = times.dt.year.between(_EARLIEST_YEAR, _LATEST_YEAR)
    times = times.where(is_like_first & is_plausible).dt.as_unit("ns")
    utc_ns = times.astype("int64").astype("Int64").mask(times.isna())
    return Times(utc_ns, remark)


def _zone(name: str | None) -> tzinfo:
    """Find a zone by its name or its offset. `None` means this machine's."""
    if name is None:
        return cast(tzinfo, dateutil.tz.tzlocal())
    if name.upper() == "UTC":
        return UTC
    written_offset = re.fullmatch(r"(?i)(?:UTC)?([-+])([01]?\d):?([0-5]\d)?", name)
    if written_offset:
        sign, hours, minutes = written_offset.groups(default="0")
        offset = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-offset if sign == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise PqlabError(
            f"unknown time zone '{name}'. Write one like Europe/Berlin, UTC or +02:00."
        ) from None
