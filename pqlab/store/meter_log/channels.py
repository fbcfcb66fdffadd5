"""Logs of several supplies, with one line for each. A mean over supplies is meaningless, so the user chooses one."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.errors import unknown_name
from pqlab.store.meter_log.columns import Column
from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.headings import heading_words
from pqlab.store.meter_log.sequence import resolution_ns, runs_of_equal_times
from pqlab.store.spreadsheet import Sheet

_ALL = "all"
_OR_ALL = "If they are all readings of one supply, give --channel all."
_CHANNEL_WORDS = {
    *("channel", "chan", "ch", "chn", "kanal", "rail", "port", "outlet", "socket", "plug"),
    *("sensor", "device", "meter", "probe", "address", "addr", "entity"),
}
# Alone, these may also head a line's number or a switch's state.
_VAGUE_WORDS = {"id", "name", "no", "nr", "num", "number", "index", "label", "output", "source", "i2c", "usb"}
_MOST_CHANNELS = 16
_LINES_COMPARED = 200_000
_LEAST_REGULAR_SHARE = 0.8
"""The share of the lines that must follow a pattern, since a logger may miss a reading."""
_ZIGZAG_FACTOR = 3
"""Lines with one time are channels if they differ this many times more than the same line of successive times."""


class ChannelFilter:
    """Keeps the lines of one channel, in a log that has a column for it."""

    def __init__(self, context: Context, columns: list[Column], power: Column) -> None:
        self._context = context
        self._columns = columns
        self._power = power
        self._first_powers: dict[str, str] = {}
        """The first power of each channel seen so far, by the channel's name."""
        self._chosen: list[str] = []

    def keep(self, sheet: Sheet) -> Sheet:
        """Drop a block's lines of other channels. Refuse as soon as two channels could be the one."""
        cells = sheet.cells
        has_power = cells[self._power.position] != ""
        channels = cells[self._columns[0].position]
        for column in self._columns[1:]:
            channels = channels + "/" + cells[column.position]
        for line, channel in channels[has_power].drop_duplicates().items():
            if channel not in self._first_powers:
                self._first_powers[channel] = cells.loc[line, self._power.position]
                if self._is_wanted(channel):
                    self._chosen.append(channel)
        if len(self._chosen) > 1:
            shown = [f"{name} (first {self._first_powers[name]})" for name in self._chosen[:_MOST_CHANNELS]]
            raise self._context.refusal(
                f"'{self._power.heading}' has a line for each channel under {self._headings()}: "
                f"{' and '.join(shown)}. Choose the host's with --channel. {_OR_ALL}"
            )
        # Such a line may have been the host's. It is kept so that it is counted among those that lack a power.
        is_garbled = ~has_power & (cells[self._columns[0].position] == "")
        return sheet.only_lines(channels.isin(self._chosen) | is_garbled)

    def finish(self) -> None:
        """Say which channel was read, or refuse a --channel that the log lacks."""
        if not self._chosen:
            known = list(self._first_powers)[:_MOST_CHANNELS]
            raise self._context.refusal(unknown_name("--channel", self._context.options.channel, known))
        self._context.power_notes.append(f"the lines with {self._chosen[0]} under {self._headings()}")

    def _is_wanted(self, channel: str) -> bool:
        typed = self._context.options.channel
        if typed is None:
            return True
        return _channel_key(typed) in [_channel_key(name) for name in (channel, *channel.split("/"))]

    def _headings(self) -> str:
        return "/".join(f"'{column.heading}'" for column in self._columns)


def is_one_supply(context: Context) -> bool:
    """Whether the user says that every line is of the same supply."""
    return context.options.channel is not None and _channel_key(context.options.channel) == _ALL


def channel_columns(columns: list[Column], clock: Column) -> list[Column]:
    """Find the columns that name a line's channel: by their headings, or because their values take turns."""
    others = [column for column in columns if column.quantity is None and column.position != clock.position]
    headed = [column for column in others if _is_channel_heading(column.heading)]
    varying = [column for column in headed if column.examples.nunique() > 1]
    if varying:
        return varying
    repeats_times = clock.examples.duplicated().any()
    for column in others:
        is_vaguely_headed = _VAGUE_WORDS.issuperset(heading_words(column.heading))
        may_be_channel = repeats_times or is_vaguely_headed or not column.holds_numbers
        if may_be_channel and _takes_turns(column.examples):
            return [column]
    return headed


def refuse_unnamed_channels(
    context: Context, times_ns: NDArray[np.int64], power_mw: NDArray[np.float64]
) -> None:
    """Refuse a log whose lines seem to take turns between channels, although no column names them."""
    starts, counts = runs_of_equal_times(times_ns[:_LINES_COMPARED])
    usual_count = int(np.bincount(counts).argmax())
    rows = starts[counts == usual_count, np.newaxis] + np.arange(usual_count)
    if usual_count > 1 and _look_like_channels(times_ns[starts], counts, power_mw[rows]):
        means_w = power_mw[rows].mean(axis=0)[:_MOST_CHANNELS] / 1e3
        shown = " and ".join(f"{mean_w:.3g} W" for mean_w in means_w)
        raise context.refusal(
            f"each time has {usual_count} lines, which may be channels with means of {shown}. "
            f"Keep only the host's lines. {_OR_ALL}"
        )


def _look_like_channels(
    stamps_ns: NDArray[np.int64], counts: NDArray[np.int64], power_mw: NDArray[np.float64]
) -> bool:
    """Tell channels from successive readings that a coarse clock stamped alike.

    Args:
        stamps_ns: The distinct times.
        counts: How many lines each has.
        power_mw: A row for each time that has the usual number of lines.
    """
    change_within_a_time = np.abs(np.diff(power_mw, axis=1)).mean()
    if len(power_mw) < 2 or change_within_a_time == 0:
        return False
    change_between_times = np.abs(np.diff(power_mw, axis=0)).mean()
    zigzags = change_within_a_time > _ZIGZAG_FACTOR * change_between_times
    # If the clock has digits to spare, successive readings of one supply would not share a time.
    is_clock_fine = np.median(np.abs(np.diff(stamps_ns))) > 1.5 * resolution_ns(stamps_ns)
    is_regular = len(power_mw) >= _LEAST_REGULAR_SHARE * len(counts)
    return bool(zigzags or (is_clock_fine and is_regular))


def _is_channel_heading(heading: str) -> bool:
    words = set(heading_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)))
    return bool(words & _CHANNEL_WORDS) and words <= _CHANNEL_WORDS | _VAGUE_WORDS


def _takes_turns(values: pd.Series) -> bool:
    """Whether a few values follow one another in the same order, again and again."""
    count = values.nunique()
    if not 1 < count <= min(_MOST_CHANNELS, len(values) / 2):
        return False
    recurs = (values == values.shift(count)).iloc[count:]
    changes = (values != values.shift()).iloc[1:]
    return bool(recurs.mean() >= _LEAST_REGULAR_SHARE and changes.mean() >= _LEAST_REGULAR_SHARE)


def _channel_key(channel: str) -> str:
    """Spell `CH1`, `Channel 1` and `1.0` as `1`."""
    return re.sub(r"^ch(?:annel)?[ _]*(?=\d)|(?<=\d)\.0$", "", channel.strip().casefold())
