"""The steps from a log's file to its trace."""

import contextlib
import itertools
from array import array
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pqlab.errors import PqlabError
from pqlab.store.meter_log import channels, sequence, zones
from pqlab.store.meter_log.blocks import read_blocks
from pqlab.store.meter_log.clock_choice import ClockChoice
from pqlab.store.meter_log.clocks import Clock, Counter
from pqlab.store.meter_log.columns import decimal_mark, describe_columns
from pqlab.store.meter_log.context import Context, LogOptions
from pqlab.store.meter_log.layouts import find_layout, join_unit_columns
from pqlab.store.meter_log.loggers import known_logger
from pqlab.store.meter_log.power import PowerReader
from pqlab.store.meter_log.sequence import Readings
from pqlab.store.spreadsheet import BLANKS, Sheet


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


@dataclass(frozen=True)
class _Plan:
    """How a log is read, as its first block and the options decide."""

    clock: Clock
    power: PowerReader
    channel_filter: channels.ChannelFilter | None
    may_hide_channels: bool
    """Whether lines that repeat a time could be channels that no column names."""


def read_meter_log(file: Path, options: LogOptions, run_span_ns: tuple[int, int]) -> MeterLog:
    """Read a log as power against UTC.

    Args:
        file: The log, which may be a pipe.
        options: What the user says of it.
        run_span_ns: The run's first and last instant, in UTC.
    """
    if options.timezone is not None:
        zones.find_zone(options.timezone)  # A mistyped one is refused before a long log is read.
    context = Context(file, options, run_span_ns)
    with contextlib.closing(_read_sheets(context)) as sheets:
        first_sheet = next(sheets)
        plan = _make_plan(context, first_sheet)
        readings = _read_readings(context, plan, itertools.chain([first_sheet], sheets))
    plan.power.convert_to_mw(readings.power_mw, readings.lines)
    plan.clock.place(context, readings.times_ns)
    if plan.may_hide_channels:
        channels.refuse_unnamed_channels(context, readings.times_ns, readings.power_mw)
    _finish_times(context, plan.clock, readings, first_sheet)
    trace = pd.DataFrame({"utc_ns": readings.times_ns, "power_mw": readings.power_mw}, copy=False)
    return MeterLog(
        trace, "; ".join(context.time_notes), "; ".join(context.power_notes), tuple(context.warnings)
    )


def _read_sheets(context: Context) -> Generator[Sheet]:
    blocks = read_blocks(context)
    first_block = next(blocks)
    layout = find_layout(context, first_block)
    for lines in itertools.chain([first_block], blocks):
        yield join_unit_columns(layout.split(context.file, lines))


def _make_plan(context: Context, sheet: Sheet) -> _Plan:
    logger = known_logger(sheet)
    columns = describe_columns(sheet, logger)
    if not columns:
        raise PqlabError(f"{context.file} has a header but no readings.")
    decimal = decimal_mark(sheet, columns)
    power = PowerReader(context, columns, decimal)
    others = [column for column in columns if column.position != power.source.position]
    clock = ClockChoice(context, sheet, columns, decimal).choose()
    if channels.is_one_supply(context):
        context.power_notes.append("every line, as --channel says")
        return _Plan(clock, power, channel_filter=None, may_hide_channels=False)
    sends_packets = logger is not None and logger.sends_packets
    channel_columns = [] if sends_packets else channels.channel_columns(others, clock.column)
    if context.options.channel is not None and not channel_columns:
        raise context.refusal(
            "no column names a line's channel. If each has its own column, give --power-column."
        )
    channel_filter = (
        channels.ChannelFilter(context, channel_columns, power.source) if channel_columns else None
    )
    return _Plan(clock, power, channel_filter, may_hide_channels=not sends_packets)


def _read_readings(context: Context, plan: _Plan, sheets: Iterable[Sheet]) -> Readings:
    """Read every line that has both a time and a power. Neither is converted to mW or UTC yet."""
    # These grow in place, where joining the blocks' arrays would need their memory twice.
    lines = array("i")
    times_ns = array("q")
    powers = array("d")
    line_count = 0
    for sheet in sheets:
        if plan.channel_filter:
            sheet = plan.channel_filter.keep(sheet)
        line_count += len(sheet.cells)
        power = plan.power.read(sheet)
        has_time = ~sheet.cells[plan.clock.column.position].str.lower().isin(BLANKS)
        has_both = power.notna() & has_time
        if has_both.any():
            sheet = sheet.only_lines(has_both)
            lines.frombytes(sheet.cells.index.to_numpy(np.int32).tobytes())
            times_ns.frombytes(plan.clock.read(sheet).to_numpy(np.int64).tobytes())
            powers.frombytes(power[has_both].to_numpy(np.float64).tobytes())
    if plan.channel_filter:
        plan.channel_filter.finish()
    if not lines:
        raise PqlabError(f"{context.file} has no line with both a time and a power.")
    if len(lines) < line_count:
        context.warnings.append(
            f"{line_count - len(lines):,} of the log's {line_count:,} lines lack a time or a power, and were left out."
        )
    return Readings(np.frombuffer(lines, np.int32), np.frombuffer(times_ns, np.int64), np.frombuffer(powers))


def _finish_times(context: Context, clock: Clock, readings: Readings, first_sheet: Sheet) -> None:
    """Give the readings distinct, rising times in UTC."""
    sequence.put_in_order(context, readings, is_counter=isinstance(clock, Counter))
    first_ns_before_spreading = int(readings.times_ns[0])
    sequence.spread_repeats(context, readings)
    if not isinstance(clock, Counter):
        return
    # --start is the moment of the log's first line, even if that is of another channel or has no power.
    first_line = first_sheet.only_lines(clock.column.examples.index[:1])
    first_line_ns = int(clock.read(first_line).iloc[0])
    first_count_ns = first_line_ns if first_line_ns < first_ns_before_spreading else int(readings.times_ns[0])
    clock.anchor(context, readings.times_ns, first_count_ns)
