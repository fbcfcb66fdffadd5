"""Written times, such as `2026-03-31 14:05:09.25` or `0:00:01.5`.

No single `strptime` format fits a column of them, since loggers leave out a fraction that is zero. So each is cut
into its date, its time of day and its zone, and pandas parses those apart.
"""

import re
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_ZONE = r"(?P<zone>Z|(?:UTC|GMT)? ?[-+]\d\d?(?::?\d\d)?|[A-Z]{3,5})?"
_WITH_COLONS = (
    r"(?i)^\[?(?:(?P<date>.*?)[T ,_]+)?(?P<time>\d{1,4}:[0-5]?\d(?::[0-5]?\d(?::\d{3})?)?(?:[.,]\d+)?)"
    rf" ?(?P<am_or_pm>[AP]M)? ?{_ZONE}(?P<year> \d{{4}})?\]?$"
)
# Such as Joulescope's 20260331T140509.25Z, or 2026-03-31_14-05-09.
_WITHOUT_COLONS = (
    r"(?i)^(?P<date>20\d\d-?\d\d-?\d\d)[-T _]?(?P<time>\d\d[-._]?\d\d[-._]?\d\d(?:[.,]\d+)?)"
    rf"(?P<am_or_pm>) ?{_ZONE}(?P<year>)$"
)
_DATE_ALONE = r"\d{8}|(?:\w+,? )?\w{1,9}[-./ ]+\w{1,9}[-./, ]+\d{1,4}"
DAYS = r"(?i)^(\d{1,3}) ?d(?:ays?)?$"
"""What stands in the place of the date in a long duration, as in `1 day, 0:00:05`."""
_HALF_A_DAY = pd.Timedelta(hours=12)


@dataclass(frozen=True)
class WrittenTime:
    """The parts of a written time. One that it leaves out is empty."""

    date: str
    time: str
    """With colons and a decimal point."""
    am_or_pm: str
    zone: str

    @property
    def has_one_colon(self) -> bool:
        return self.time.count(":") == 1

    @property
    def hours(self) -> int:
        return int(self.time.split(":")[0])


def is_written_time(text: str) -> bool:
    """Whether a value has a time of day, or is a duration written like one."""
    return re.match(_pattern_for(text), text, re.ASCII) is not None


def is_date_alone(text: str) -> bool:
    """Whether a value is a date with no time of day."""
    return re.fullmatch(_DATE_ALONE, text) is not None and not is_written_time(text)


def split_time(text: str) -> WrittenTime:
    """Split one value for which `is_written_time` holds."""
    return WrittenTime(*split_times(pd.Series([text], dtype="str"), text).iloc[0])


def split_times(text: pd.Series, example: str) -> pd.DataFrame:
    """Split times into the fields of `WrittenTime`. A time that is not written like `example` has missing fields."""
    pattern = _pattern_for(example)
    matches = pc.extract_regex(pa.array(text), pattern)
    parts = pd.DataFrame(index=text.index)
    for field in matches.type:
        parts[field.name] = pd.Series(pc.struct_field(matches, field.name), index=text.index, dtype="str")
    parts["date"] += parts.pop("year")
    parts["time"] = parts["time"].str.replace(",", ".")
    if pattern == _WITHOUT_COLONS:
        parts["time"] = parts["time"].str.replace(r"^(\d\d)\D?(\d\d)\D?(\d\d)", r"\1:\2:\3", regex=True)
    elif example.count(":") > 2:  # Milliseconds may follow a third colon.
        parts["time"] = parts["time"].str.replace(r":(\d{3})$", r".\1", regex=True)
    return parts


def read_times_of_day(parts: pd.DataFrame) -> pd.Series:
    """Read what `split_times` gave as times since midnight. An impossible one, such as 25:00, is missing."""
    moments = pd.to_datetime("1970-01-01T" + parts["time"], format="ISO8601", errors="coerce", cache=False)
    times = moments - pd.Timestamp("1970-01-01")
    am_or_pm = parts["am_or_pm"].str.upper()
    times = times.mask(am_or_pm == "AM", times % _HALF_A_DAY)
    return times.mask(am_or_pm == "PM", times % _HALF_A_DAY + _HALF_A_DAY)


def read_durations(parts: pd.DataFrame, *, has_hours: bool) -> pd.Series:
    """Read what `split_times` gave as durations. One with a date is missing.

    Args:
        parts: The durations' parts.
        has_hours: Whether one colon stands between hours and minutes, not between minutes and seconds.
    """
    in_full = r"\1:00" if has_hours else r"0:\1"
    text = parts["time"].str.replace(r"^(\d+:[\d.]+)$", in_full, regex=True)
    days = parts["date"].str.replace(DAYS, r"\1 days ", regex=True)
    has_no_date = days.str.fullmatch(r"(?:\d{1,3} days )?")
    return pd.to_timedelta((days + text).where(has_no_date), errors="coerce")


def _pattern_for(example: str) -> str:
    return _WITHOUT_COLONS if re.match(_WITHOUT_COLONS, example, re.ASCII) else _WITH_COLONS
