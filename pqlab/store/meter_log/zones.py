"""Time zones: reading their names, and turning a wall clock's times into UTC."""

import re
from collections.abc import Callable
from datetime import UTC, timedelta, timezone, tzinfo
from typing import cast
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.errors import PqlabError
from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.units import MINUTE_NS

OFFSET = r"(?:UTC|GMT)? ?([-+])([01]?\d):?([0-5]\d)?"
_ROWS_AT_ONCE = 500_000


def find_zone(name: str) -> tzinfo:
    """Find a zone by its name or its offset."""
    zone = fixed_zone(name)
    if zone:
        return zone
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise PqlabError(
            f"unknown time zone '{name}'. Write one like Europe/Berlin, UTC or +02:00."
        ) from None


def fixed_zone(name: str) -> timezone | None:
    """Read UTC or an offset from it. The result is `None` for any other name."""
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    written_offset = re.fullmatch(OFFSET, name, re.IGNORECASE)
    if not written_offset:
        return None
    sign, hours, minutes = written_offset.groups(default="0")
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-offset if sign == "-" else offset)


def choose_zone(context: Context, span_in: Callable[[tzinfo], tuple[int, int]]) -> tzinfo:
    """Choose the zone of times that name none: that of --timezone, or else this machine's.

    Args:
        context: The log's file, options and run.
        span_in: Gives the log's first and last instant in UTC, if its times are in some zone.
    """
    if context.options.timezone is not None:
        context.time_notes.append(f"in the zone {context.options.timezone}, as --timezone says")
        return find_zone(context.options.timezone)
    local = cast(tzinfo, dateutil.tz.tzlocal())
    local_span_ns = span_in(local)
    utc_span_ns = span_in(UTC)
    offset = pd.Timestamp(local_span_ns[0], tz=UTC).tz_convert(local).strftime("%z")
    if local_span_ns != utc_span_ns and context.distance_to_run_ns(*utc_span_ns) == 0:
        if context.distance_to_run_ns(*local_span_ns) == 0:
            raise context.refusal(
                f"its times name no zone, and fit the run in two. It begins at {as_text(local_span_ns[0])} if they "
                f"are this machine's (UTC{offset}), and at {as_text(utc_span_ns[0])} if they are UTC. "
                f"Give --timezone {offset} or --timezone UTC."
            )
        context.warnings.append(
            "in this machine's zone the log misses the run, but with --timezone UTC it would not."
        )
    context.time_notes.append(f"in this machine's zone (UTC{offset}), since none is named; see --timezone")
    return local


def remark_on_unused_zone(context: Context, reason: str) -> None:
    """Warn if the user gave a zone that no time needs."""
    if context.options.timezone is not None:
        context.warnings.append(f"--timezone has no effect, since {reason}.")


def to_utc_ns(wall_ns: int, zone: tzinfo) -> int:
    """Convert one time of a wall clock. If the clocks changed at that hour, it may be an hour off."""
    return int(pd.Timestamp(wall_ns).tz_localize(zone, ambiguous=True, nonexistent="shift_forward").value)


def convert_to_utc(context: Context, times_ns: NDArray[np.int64], zone: tzinfo) -> None:
    """Convert a wall clock's times in place, and refuse any in an hour that occurs twice or not at all."""
    for first in range(0, len(times_ns), _ROWS_AT_ONCE):
        part_ns = times_ns[first : first + _ROWS_AT_ONCE]
        # Looking up this machine's zone is slow, and its offset holds for a whole minute.
        minute_of_row, minutes_ns = pd.factorize(part_ns - part_ns % MINUTE_NS)
        wall_clock = pd.to_datetime(minutes_ns, unit="ns")
        placed = wall_clock.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
        if placed.hasnans:
            raise context.refusal(
                f"{wall_clock[placed.isna()][0]:%Y-%m-%d %H:%M} occurs twice or not at all, since the clocks changed. "
                "Give the logger's offset, such as --timezone +02:00."
            )
        part_ns += (placed.as_unit("ns").asi8 - minutes_ns)[minute_of_row]


def as_text(utc_ns: int) -> str:
    """Write an instant to the second."""
    return f"{pd.Timestamp(utc_ns):%Y-%m-%d %H:%M:%S} UTC"
