"""The days of a log's timestamps. The run's date tells day from month, and stands in for a date that is missing."""

from datetime import tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.units import DAY_NS
from pqlab.store.meter_log.zones import to_utc_ns

# Each is tried on all the dates. With `format="mixed"`, pandas could swap day and month from row to row.
_FORMATS = ("%Y %m %d", "%Y %b %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y")
_FORMATS_WITH_SHORT_YEARS = ("%d %m %y", "%m %d %y", "%y %m %d", "%d %b %y", "%b %d %y")
_EARLIEST_YEAR = 1970
_LATEST_YEAR = 2200
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* "


def read_dates(context: Context, dates: pd.Series) -> NDArray[np.int64]:
    """Read dates as their midnights, in nanoseconds since 1970 on the same clock.

    Args:
        context: The log's file, options and run.
        dates: Its distinct dates, each indexed by the line on which it first stands.
    """
    plain = _plain_dates(dates)
    attempts = [_parse(plain, date_format) for date_format in _FORMATS + _FORMATS_WITH_SHORT_YEARS]
    complete = {tuple(days.astype("int64")) for days in attempts if days.notna().all()}
    if not complete:
        # The format that fits the most dates is likely the right one, so the error quotes one that it fails on.
        line = max(attempts, key=pd.Series.count).isna().idxmax()
        raise context.refusal(
            f"'{dates[line][:60]}' is no date like the others. Write it like 2026-03-31.", line
        )
    # A day on either side allows for any zone.
    near = [days for days in complete if context.distance_to_run_ns(min(days), max(days) + DAY_NS) <= DAY_NS]
    possible = near or sorted(complete)
    if len(possible) > 1:
        shown = " or ".join(f"{pd.Timestamp(days[0]):%d %B %Y}" for days in possible)
        raise context.refusal(
            f"'{dates.iloc[0]}' may be {shown}, and the run's date, {pd.Timestamp(context.run_span_ns[0]):%d %B %Y}, "
            "does not decide. Check that it is the right log, or write its dates like 2026-03-31."
        )
    if len(complete) > 1:
        first_day = pd.Timestamp(possible[0][0])
        context.time_notes.append(f"{dates.iloc[0]} is {first_day:%d %B %Y}, as the run's date shows")
    return np.array(possible[0], dtype=np.int64)


def count_midnights(times_ns: NDArray[np.int64]) -> None:
    """Add a day, in place, to the times of day that follow each midnight."""
    steps_ns = np.diff(times_ns)
    # A smaller step back is a clock's fault, which is dealt with later.
    days = (steps_ns < -DAY_NS * 3 // 4).astype(np.int8) - (steps_ns > DAY_NS * 23 // 24)
    del steps_ns
    if days.any():
        times_ns[1:] += np.cumsum(days, dtype=np.int64) * DAY_NS


def days_nearest_the_run(context: Context, span_ns: tuple[int, int], zone: tzinfo) -> list[int]:
    """Find the midnights from which times of day would overlap the run, or else come nearest to it.

    Args:
        context: The log's file, options and run.
        span_ns: The log's first and last time, counted from its first midnight.
        zone: The zone of its times.
    """
    first_ns, last_ns = span_ns
    earliest_day = (context.run_span_ns[0] - last_ns) // DAY_NS - 1
    latest_day = (context.run_span_ns[1] - first_ns) // DAY_NS + 2
    distances_ns = {}
    for day in range(earliest_day, latest_day + 1):
        midnight_ns = day * DAY_NS
        distances_ns[midnight_ns] = context.distance_to_run_ns(
            to_utc_ns(midnight_ns + first_ns, zone), to_utc_ns(midnight_ns + last_ns, zone)
        )
    least_ns = min(distances_ns.values())
    return [midnight_ns for midnight_ns, distance_ns in distances_ns.items() if distance_ns == least_ns]


def _plain_dates(dates: pd.Series) -> pd.Series:
    """Write dates as the formats have them: with spaces, no weekday, and three letters for a month."""
    dates = dates.str.replace(r"[-./, ]+", " ", regex=True).str.strip()
    dates = dates.str.replace(_WEEKDAY, "", regex=True)
    dates = dates.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", regex=True)
    return dates.str.replace(r"([A-Za-z]{3})[A-Za-z]+", r"\1", regex=True)


def _parse(dates: pd.Series, date_format: str) -> pd.Series:
    days = pd.to_datetime(dates, format=date_format, errors="coerce")
    return days.where(days.dt.year.between(_EARLIEST_YEAR, _LATEST_YEAR)).dt.as_unit("ns")
