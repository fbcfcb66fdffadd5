"""Putting readings in order of time, where a clock steps back or is too coarse to tell them apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pqlab.store.meter_log.context import Context
from pqlab.store.meter_log.units import MINUTE_NS, SECOND_NS

_JITTER_NS = SECOND_NS // 10
"""A step back of up to this much is normal for a logger that stamps readings as they arrive."""
_CLOCK_CORRECTION_NS = 2 * SECOND_NS
_STEPS_COMPARED = 200_000
_ROWS_AT_ONCE = 500_000
_GAP_TICKS = 1.5
"""A step between two stamps is a gap in the log if it is over this many times the usual step."""


@dataclass
class Readings:
    """A log's readings. The arrays may be hundreds of megabytes, so the steps change them in place."""

    lines: NDArray[np.int32]
    times_ns: NDArray[np.int64]
    power_mw: NDArray[np.float64]

    def select(self, rows: NDArray[np.int64] | slice) -> None:
        """Keep these rows, in this order."""
        self.lines = self.lines[rows]
        self.times_ns = self.times_ns[rows]
        self.power_mw = self.power_mw[rows]


def runs_of_equal_times(times_ns: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Find the first row of each run of equal times, and the run's length."""
    starts = np.flatnonzero(np.concatenate([[True], times_ns[1:] != times_ns[:-1]]))
    return starts, np.diff(starts, append=len(times_ns))


def resolution_ns(times_ns: NDArray[np.int64]) -> int:
    """Find what the last digit of some times stands for: a minute, a second, or a decimal place of one."""
    steps_ns = np.diff(times_ns[:_STEPS_COMPARED])
    places_ns = [MINUTE_NS, *(10**power for power in range(9, -1, -1))]
    return int(next(place_ns for place_ns in places_ns if not (steps_ns % place_ns).any()))


def put_in_order(context: Context, readings: Readings, *, is_counter: bool) -> None:
    """Sort the readings by time. Refuse a log that passes through the same time twice.

    Args:
        context: The log's file, options and run.
        readings: Its readings, in the order of their lines.
        is_counter: Whether the times count from the log's start, and so might wrap or restart.
    """
    if _is_newest_first(readings.times_ns):
        readings.select(slice(None, None, -1))
    times_ns = readings.times_ns
    rows = np.flatnonzero(times_ns[1:] < times_ns[:-1]) + 1
    if len(rows) == 0:
        return
    back_ns = times_ns[rows - 1] - times_ns[rows]
    is_large = back_ns > _JITTER_NS
    returns_to_start = times_ns[rows] <= times_ns[0]
    if is_counter:
        is_refused = is_large | returns_to_start
        remedy = "The counter wrapped or restarted. Split the log there, and import each part with its own --start."
    else:
        is_large &= _parts_overlap(times_ns, rows[is_large])
        is_refused = is_large & (returns_to_start | (back_ns > _CLOCK_CORRECTION_NS))
        remedy = "The clock was set back, or this is a second meter's log. Split the log there."
    if is_refused.any():
        step = is_refused.argmax()
        problem = f"the time goes back by {back_ns[step] / 1e9:g} s. {remedy}"
        raise context.refusal(problem, readings.lines[rows[step]])
    if is_large.any():
        step = is_large.argmax()
        context.warnings.append(
            f"the log's clock goes back by {back_ns[step] / 1e9:g} s at line {readings.lines[rows[step]]}, "
            "so the readings on one side of that line are off by as much."
        )
    context.time_notes.append("sorted, since the times step back")
    readings.select(np.argsort(times_ns, kind="stable"))


def spread_repeats(context: Context, readings: Readings) -> None:
    """Give each of the sorted readings that share a stamp its own time, evenly up to the clock's next tick."""
    times_ns = readings.times_ns
    if not (times_ns[1:] == times_ns[:-1]).any():
        return
    starts, counts = runs_of_equal_times(times_ns[:_STEPS_COMPARED])
    if times_ns[0] == times_ns[-1]:
        raise context.refusal("every reading has the same time. Choose another column with --time-column.")
    tick_ns = _tick_ns(times_ns, starts)
    # The first and the last tick are cut short, so only those between show the rate.
    whole_counts = counts[1:-1]
    usual_count = int(np.median(whole_counts)) if len(whole_counts) else int(counts.max())
    if len(whole_counts) == 0:
        context.warnings.append(
            f"the log is too short to show its rate, so a time may be off by {tick_ns / 1e9:g} s."
        )
    context.time_notes.append(
        f"readings that share a time were spread evenly over the next {tick_ns / 1e9:g} s"
    )

    first = 0
    previous_ns = int(times_ns[0]) - 2 * tick_ns
    while first < len(times_ns):
        rest_ns = times_ns[first:]
        last_stamp_ns = int(rest_ns[:_ROWS_AT_ONCE][-1])
        end = first + _ROWS_AT_ONCE
        while end < len(times_ns) and times_ns[end] == last_stamp_ns:
            end += 1
        next_ns = int(times_ns[end]) if end < len(times_ns) else last_stamp_ns + 2 * tick_ns
        part_ns = times_ns[first:end]
        part_ns += _delays_ns(part_ns, (previous_ns, next_ns), tick_ns, usual_count)
        previous_ns = last_stamp_ns
        first = end


def _tick_ns(times_ns: NDArray[np.int64], starts: NDArray[np.int64]) -> int:
    """Find the usual step between two stamps."""
    stamps_ns = times_ns[starts] if len(starts) > 1 else np.unique(times_ns)
    return int(np.quantile(np.diff(stamps_ns), 0.5, method="lower"))


def _delays_ns(
    times_ns: NDArray[np.int64], neighbours_ns: tuple[int, int], tick_ns: int, usual_count: int
) -> NDArray[np.int64]:
    """Find how long after its stamp each reading was taken.

    Args:
        times_ns: The readings' stamps.
        neighbours_ns: The stamp before these, and the one after.
        tick_ns: The usual step between two stamps.
        usual_count: The usual number of readings with one stamp.
    """
    starts, counts = runs_of_equal_times(times_ns)
    steps_ns = np.diff(times_ns[starts], prepend=neighbours_ns[0], append=neighbours_ns[1])
    follows_gap = steps_ns[:-1] > _GAP_TICKS * tick_ns
    precedes_gap = steps_ns[1:] > _GAP_TICKS * tick_ns
    # Next to a gap, the logger ran for only part of a tick. The readings after a gap fill the end of their
    # tick, and those before a gap fill its start.
    slots = np.where(follows_gap | precedes_gap, np.maximum(counts, usual_count), counts)
    skipped_slots = np.where(follows_gap & ~precedes_gap, slots - counts, 0)
    slot_ns = np.minimum(steps_ns[1:], tick_ns) / slots
    slot_of_row = np.arange(len(times_ns)) - np.repeat(starts - skipped_slots, counts)
    delays_ns: NDArray[np.int64] = (slot_of_row * np.repeat(slot_ns, counts)).astype(np.int64)
    return delays_ns


def _is_newest_first(times_ns: NDArray[np.int64]) -> bool:
    return bool(times_ns[0] > times_ns[-1] and (times_ns[1:] <= times_ns[:-1]).all())


def _parts_overlap(times_ns: NDArray[np.int64], later_starts: NDArray[np.int64]) -> bool:
    """Whether a log's parts share any time. If not, they were only joined in another order."""
    starts = np.concatenate([[0], later_starts])
    firsts_ns = np.minimum.reduceat(times_ns, starts)
    lasts_ns = np.maximum.reduceat(times_ns, starts)
    order = np.argsort(firsts_ns)
    return bool((firsts_ns[order][1:] <= lasts_ns[order][:-1]).any())
