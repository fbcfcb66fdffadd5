"""Logs with no header, in which each value stands behind a label, as in `Power: 2.5 W | Time: 50 ms`."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.headings import gives_power, heading_quantity
from pqlab.store.spreadsheet import SEPARATORS, Sheet

_LABEL_START = r"""[ {"']*"""
_LABEL_END = r"""["']? *[:=]"""
# In a table's line such as `2.5 W,12:00:01`, the colon ends no label.
_UP_TO_A_TIME_OF_DAY = r"[^:=]*[^\w:=]\d[-\dT]*:\d\d"
_LABEL = rf'(?!{_UP_TO_A_TIME_OF_DAY}){_LABEL_START}([A-Za-z][^:="]*?){_LABEL_END}'
_SPACES_BEFORE_A_LABEL = r" +([A-Za-z]\w*(?: ?[(\[][^)\]]*[)\]])? *[:=])"
_TABS_BEFORE_A_VALUE = r"([:=])\t+([-+.\d])"
# Such as `[12:00:01.5]`, `12:00:01,500` from Python's logging, or `12:00:01.5 ->` from Arduino's serial monitor.
_LEADING_TIME = r"^\[?(\d[-+\d:./TZ ]*(?::\d\d,\d{3}|[\dZ]))(?:\]|:| ->)?[ \t,;|]+([A-Za-z])"
# A field with no label, such as `CH1`, which may name the line's channel.
_TAG = r"(?:^|\t) *(?P<value0>[^\t:= ][^\t:=]*)(?:\t|$)"
_TAG_HEADING = "text with no label"
_MOST_LINES_OF_A_READING = 10


@dataclass(frozen=True)
class LabelledLines:
    """The layout of a log whose values have labels."""

    first_line: int
    """The number of the first line with labels. Those above it are titles."""
    separator: str
    labels: list[str]
    """A label that a line has twice is listed twice."""

    def split(self, file: Path, lines: pd.Series) -> Sheet:
        """Split a block of lines into cells, with the labels as headings. A line without any has empty cells."""
        lines = _without_blanks_and_comments(lines.loc[self.first_line :])
        lines = _with_tabs(lines, self.separator)
        columns = {}
        for position, label in enumerate(self.labels):
            pattern = _pattern_of_values(label, count=self.labels.count(label))
            columns[position] = _extract(lines, pattern, value_number=self.labels[:position].count(label))
        cells = pd.DataFrame(columns)
        has_labels = cells.ne("").any(axis=1)
        cells[len(self.labels)] = _extract(lines, _TAG, value_number=0).where(has_labels, "")
        return Sheet(file, [*self.labels, _TAG_HEADING], cells, self.separator)


def find_labels(opening: pd.Series) -> LabelledLines | None:
    """Find the labels in a log's first lines, and the separator that sets the most of them apart."""
    opening = _without_blanks_and_comments(opening)
    layouts = [_labels_with(opening, separator) for separator in SEPARATORS]
    return max(filter(None, layouts), key=lambda layout: len(layout.labels), default=None)


def refuse_one_value_a_line(context: Context, opening: pd.Series) -> None:
    """Refuse a log that has each labelled value on a line of its own, as sensors' example programs print them."""
    matches = [re.match(_LABEL, line) for line in opening]
    line_counts = Counter(match[1] for match in matches if match)
    for label, line_count in line_counts.items():
        is_in_each_reading = line_count > max(2, len(opening) / _MOST_LINES_OF_A_READING)
        if is_in_each_reading and gives_power(label):
            raise context.refusal(
                f"'{label}' has a line of its own. Write each reading on one line with its time, "
                "such as `Time: 50 ms | Power: 2.5 W`."
            )


def _labels_with(opening: pd.Series, separator: str) -> LabelledLines | None:
    """Find a reading's labels, if most lines have some. A few such lines are only titles."""
    labels_by_line = {}
    for line_number, line in _with_tabs(opening, separator).items():
        matches = [re.match(_LABEL, field) for field in line.split("\t")]
        labels = [match[1] for match in matches if match]
        if len(labels) > 1:
            labels_by_line[line_number] = labels
    if len(labels_by_line) <= len(opening) / 2:
        return None
    readings = list(labels_by_line.values())
    usual = readings[len(readings) // 2]
    if not any(heading_quantity(label) for label in usual):
        return None
    return LabelledLines(min(labels_by_line), separator, usual + _other_supplies(readings, usual))


def _other_supplies(readings: list[list[str]], usual: list[str]) -> list[str]:
    """Find the labels of powers that only some lines have, as when `CH1 power` and `CH2 power` take turns."""
    counts: Counter[str] = Counter()
    for labels in readings:
        counts.update(label for label in labels if label not in usual)
    return [label for label, count in counts.items() if count > 1 and gives_power(label)]


def _without_blanks_and_comments(lines: pd.Series) -> pd.Series:
    text = lines.str.strip("\t ;,|[]")
    return lines[(text != "") & ~text.str.startswith("#")]


def _with_tabs(lines: pd.Series, separator: str) -> pd.Series:
    """Put a tab between labelled values, and give a time at the start of the line a label too."""
    lines = lines.str.replace(_TABS_BEFORE_A_VALUE, r"\1 \2", regex=True)
    lines = lines.str.replace(_LEADING_TIME, "timestamp:\\1\t\\2", regex=True)
    if separator == " ":
        return lines.str.replace(_SPACES_BEFORE_A_LABEL, "\t\\1", regex=True)
    if separator == ",":  # A comma before a digit is a decimal comma.
        return lines.str.replace(r",(\D)", "\t\\1", regex=True)
    return lines.str.replace(separator, "\t")


def _pattern_of_values(label: str, count: int) -> str:
    """Match a label as often as a line should have it. If one is missing, the others cannot be told apart."""
    labelled = rf"(?:^|\t){_LABEL_START}{re.escape(label)}{_LABEL_END}"
    return ".*?".join(rf"{labelled}(?P<value{number}>[^\t]*)" for number in range(count))


def _extract(lines: pd.Series, pattern: str, value_number: int) -> pd.Series:
    """Get one of a pattern's values from each line, without quotes. It is empty where the line does not match."""
    matches = pc.extract_regex(pa.array(lines), pattern)
    values = pc.struct_field(matches, f"value{value_number}").fill_null("")
    return pd.Series(values, index=lines.index, dtype="str").str.strip(" \"'},")
