"""A log's units, clock and columns come from the log or the user. Where two readings remain, an option decides."""

import os
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from support.meter_logs import RUN_SPAN_NS, START, UNIX, read_log, refusal_of, seconds_of, watts_of
from support.paths import DATA

from pqlab import PqlabError
from pqlab.analysis.power import trace_power
from pqlab.import_limits import METER_LOG_LIMIT
from pqlab.store.meter_log import LogOptions, blocks, read_meter_log

pytestmark = pytest.mark.fast

NOON = START.isoformat()
CASES_START = "2026-12-25T15:12:40.700Z"
# The two trials that the logs in `meter-logs/` cover, and their run.
CASES_WINDOWS_NS = [
    (1798211560_798858193, 1798211561_103893575),
    (1798211561_179705293, 1798211561_492586603),
]
CASES_RUN_NS = (1798211560_798858193, 1798211630_175962905)


def case_text(name):
    return (DATA / "meter-logs" / f"meter-{name}").read_text()


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("name", "options", "powers_mw", "says"),
    [
        ("two-channels.csv", {"channel": "1"}, [2500, 4000], "the lines with 1 under 'channel'"),
        ("two-channels.csv", {"channel": "CH2"}, [500, 500], "the lines with 2 under 'channel'"),
        ("power-without-unit.csv", {}, [250, 400], "'power' in mW, as volts × amps show"),
        ("uptime.csv", {"start": CASES_START}, [2500, 4000], "first time is 0.4 s"),
        ("monsoon-usb.csv", {"start": CASES_START}, [2500, 4000], "'Time(ms)' in s, as Monsoon"),
        ("unit-in-the-middle.csv", {"start": CASES_START}, [2500, 4000], "'time_ms_since_start' in ms"),
        ("two-clocks.csv", {"start": CASES_START}, [2500, 4000], "'RUNTIME_ms' in ms"),
        ("joulescope-utc.csv", {}, [2500, 4000], "'power' in W, as Joulescope"),
        ("time-of-day.csv", {"timezone": "UTC"}, [2500, 4000], "it is the run's: they begin on 2026-12-25"),
        ("pqc-leo.txt", {"start": CASES_START}, [2500, 4000], "'Elapsed Time' in ms"),
    ],
)
def test_real_loggers_forms_give_the_trials_their_power(name, options, powers_mw, says):
    log = read_log(case_text(name), CASES_RUN_NS, **options)
    assert log.trace["utc_ns"][0] == pd.Timestamp(CASES_START).value
    assert [trace_power(log.trace, *window).mean_mw for window in CASES_WINDOWS_NS] == pytest.approx(
        powers_mw
    )
    assert says in " ".join([log.time_source, log.power_source, *log.warnings])


def test_a_line_for_each_channel_is_refused_with_both_readings():
    refusal = refusal_of(case_text("two-channels.csv"), CASES_RUN_NS)
    assert "'channel': 1 (first 2.5) and 2 (first 0.5). Choose the host's with --channel" in refusal


def lines_of(header, *rows):
    return "\n".join([header, *rows]) + "\n"


# Read with the deciding option, each holds 2.5 W at noon and 5 W a second later.
TWO_READINGS = {
    "power's unit": (
        f"time,power\n{UNIX},2500\n{UNIX + 1},5000",
        "3,750 W or 3,750 mW",
        {"power_unit": "mW"},
    ),
    "current's unit": (
        f"time,voltage (V),current\n{UNIX},5,500\n{UNIX + 1},5,1000",
        "3,750 W or 3,750 mW",
        {"power_unit": "mA"},
    ),
    "voltage's unit": (
        f"time,voltage,current (A)\n{UNIX},5000,0.5\n{UNIX + 1},5000,1",
        "3,750 W or 3,750 mW",
        {"volts": 5.1},
    ),
    "a unit that volts and amps contradict": (
        f"time,U (V),I (A),P (W)\n{UNIX},5,0.5,2500\n{UNIX + 1},5,1,5000",
        "a mean of 3750 W, but 'I (A)' in A times 'U (V)' in V gives 3.75 W",
        {"power_unit": "mW"},
    ),
    "joulescope's headings in another script": (
        f"time,current,voltage,power,charge,energy\n{UNIX},500,5,2500,0,0\n{UNIX + 1},1000,5,5000,0,0",
        "3,750 W or 3,750 mW",
        {"power_unit": "mW"},
    ),
    "two powers": (
        f"time,usb (W),main (W)\n{UNIX},1,2.5\n{UNIX + 1},1,5",
        "'usb (W)' (first 1) and 'main (W)' (first 2.5)",
        {"power_column": "MAIN"},
    ),
    "two currents, each with its voltage": (
        f"time,ch1 (V),ch1 (A),ch2 (V),ch2 (A)\n{UNIX},12,1,5,0.5\n{UNIX + 1},12,1,5,1",
        "'ch1 (A)' (first 1) and 'ch2 (A)' (first 0.5)",
        {"power_column": "5"},
    ),
    "time's unit": ("time,power (W)\n0,2.5\n1000,5", "1000 s or 1000 ms apart", {"time_unit": "ms"}),
    "one colon": (
        "time,power (W)\n00:00,2.5\n00:01,5",
        "hours and minutes, or in minutes",
        {"time_unit": "s"},
    ),
    "two counters": (
        "time (s),uptime (s),power (W)\n0,7,2.5\n1,9,5",
        "'time (s)' (first 0) and 'uptime (s)' (first 7)",
        {"time_column": "time"},
    ),
    "two clocks that differ": (
        f"host time,meter time,power (W)\n{UNIX},{UNIX + 7},2.5\n{UNIX + 1},{UNIX + 8},5",
        f"'host time' (first {UNIX}) and 'meter time' (first {UNIX + 7})",
        {"time_column": "host time"},
    ),
    "a Unix time under another unit": (
        f"time (ms),power (W)\n{UNIX},2.5\n{UNIX + 1},5",
        "would count from a start, but in s",
        {"time_unit": "s"},
    ),
    "a zone's short name": (
        "time,power (W)\n2026-03-04 17:30:00 IST,2.5\n2026-03-04 17:30:01 IST,5",
        "'IST'",
        {"timezone": "+05:30"},
    ),
    "rails under any heading": (
        lines_of(
            "time,what,power (W)",
            *(f"{UNIX},pi,2.5", f"{UNIX},fan,1"),
            *(f"{UNIX + 1},pi,5", f"{UNIX + 1},fan,1"),
        ),
        "pi (first 2.5) and fan (first 1)",
        {"channel": "Pi"},
    ),
    "sensors that are read in turn": (
        lines_of("time,sensor,power (W)", f"{UNIX},0x40,2.5", f"{UNIX}.01,0x41,1", f"{UNIX + 1},0x40,5"),
        "0x40 (first 2.5) and 0x41 (first 1)",
        {"channel": "0x40"},
    ),
}


@pytest.mark.parametrize("name", TWO_READINGS)
def test_two_readings_are_shown_and_the_named_option_decides(name):
    text, readings, deciding = TWO_READINGS[name]
    refusal = refusal_of(text, start=NOON)
    assert readings in refusal
    assert all(f"--{option.replace('_', '-')}" in refusal for option in deciding)
    log = read_log(text, start=NOON, **deciding)
    assert seconds_of(log) == [0, 1]
    assert watts_of(log) == pytest.approx([2.5, 5])


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"power_column": "powr"}, "Did you mean 'power (W)'?"),
        ({"power_column": "time"}, "holds a time"),
        ({"time_column": "power"}, "holds a power"),
        ({"power_unit": "ms"}, "unknown --power-unit"),
        ({"time_unit": "W"}, "unknown --time-unit"),
        ({"channel": "2"}, "no column names a line's channel"),
        ({"start": "2026-03-04"}, "is no time"),
        ({"timezone": "Mars/Olympus"}, "unknown time zone"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, says):
    assert says in refusal_of("time (s),power (W)\n0,1\n1,1\n", **{"start": NOON} | options)


def test_channels_without_a_column_are_not_averaged():
    rows = [f"{UNIX + row // 2},{0.5 if row % 2 else 2.5}" for row in range(20)]
    text = lines_of("time,power (W)", *rows)
    assert "channels with means of 2.5 W and 0.5 W" in refusal_of(text)
    assert len(read_log(text, channel="all").trace) == 20


def test_a_unit_that_is_not_stated_stands_only_where_no_other_can_and_is_warned_of():
    log = read_log("time,power\n0,2.5\n0.5,5\n", start=NOON)
    assert seconds_of(log) == [0, 0.5]
    assert watts_of(log) == [2.5, 5]
    assert "no host draws 3.75 mW" in log.warnings[0]
    assert "was read as s" in log.warnings[1]

    assert "250 W or 250 mW" in refusal_of(f"time,power\n{UNIX},250\n")
    assert "--time-unit" in refusal_of("time (ticks),power (W)\n0,2\n1,2\n", start=NOON)
    every_millisecond = lines_of("time,power (W)", *(f"{ms},2" for ms in range(5000)))
    assert "1 s or 1 ms apart" in refusal_of(every_millisecond, start=NOON)


def test_power_is_checked_against_volts_times_amps():
    agreeing = read_log(f"time,U (V),I (mA),P (W)\n{UNIX},5.1,490,2.5\n")
    assert "agrees with volts × amps" in agreeing.power_source
    assert not agreeing.warnings

    mains = read_log(f"time,U (V),I (mA),P (W)\n{UNIX},230,40,5\n")
    assert watts_of(mains) == [5]
    assert "a mean of 5 W, but 'I (mA)' in mA times 'U (V)' in V gives 9.2 W" in mains.warnings[0]

    assert "gives 2.5 W" in read_log(f"time,voltage,current,P (W)\n{UNIX},5,500,4\n").warnings[0]


def test_a_fault_in_the_current_stops_only_the_check():
    log = read_log(f"time,U (V),I (mA),P (W)\n{UNIX},5,ovf,2.5\n{UNIX + 1},5,500,2.5\n{UNIX + 2},5,500,2.5\n")
    assert watts_of(log) == [2.5] * 3
    assert "not checked against volts × amps. log.csv, line 2: 'ovf'" in log.warnings[0]


def test_a_zones_short_name_is_understood_if_it_is_this_machines(in_berlin):
    assert seconds_of(read_log("time (CET),power (W)\n2026-03-04 13:00:00,2\n")) == [0]


def test_times_without_a_zone_are_this_machines_and_that_is_said(in_berlin):
    log = read_log("time,power (W)\n2026-03-04 13:00:00,2\n2026-03-04 13:00:05,2\n")
    assert seconds_of(log) == [0, 5]
    assert "this machine's zone (UTC+0100)" in log.time_source


@pytest.mark.parametrize("date", ["2026-03-04 ", ""])
def test_times_that_fit_the_run_both_in_this_zone_and_in_utc_are_refused(in_berlin, date):
    text = f"time,power (W)\n{date}11:30:00,2\n{date}13:30:00,2\n"
    refusal = refusal_of(text)
    assert "10:30:00 UTC if they are this machine's" in refusal
    assert "11:30:00 UTC if they are UTC" in refusal
    assert seconds_of(read_log(text, timezone="UTC")) == [-1800, 5400]
    assert seconds_of(read_log(text, timezone="+0100")) == [-5400, 1800]


def test_a_start_without_a_zone_follows_the_same_rule(in_berlin):
    text = "time (h),power (W)\n0,2\n2,2\n"
    assert seconds_of(read_log(text, start="2026-03-04 13:00")) == [0, 7200]
    assert "--timezone" in refusal_of(text, start="2026-03-04 11:30")


def test_an_hour_that_occurs_twice_is_refused():
    text = "time,power (W)\n2026-10-25 02:30:00,2\n"
    assert "occurs twice" in refusal_of(text, timezone="Europe/Berlin")


def test_times_of_day_go_on_past_midnight():
    midnight_ns = pd.Timestamp("2026-03-05T00:00:00Z").value
    log = read_log("time,power (W)\n23:59:59,2\n00:00:01,2\n", (midnight_ns, midnight_ns + 1), timezone="UTC")
    assert list(log.trace["utc_ns"] - midnight_ns) == [-(10**9), 10**9]


def test_a_date_that_the_run_does_not_decide_is_refused():
    refusal = refusal_of("time,power (W)\n05/06/2026 13:00:00,2\n", timezone="UTC")
    assert "06 May 2026 or 05 June 2026" in refusal


def test_start_is_the_moment_of_the_first_reading():
    from_zero = read_log("time (s),power (W)\n0,2\n1,2\n", start=NOON)
    from_uptime = read_log("time (s),power (W)\n1,2\n2,2\n", start=NOON)
    assert seconds_of(from_zero) == seconds_of(from_uptime) == [0, 1]
    assert not from_zero.warnings
    assert "first time is 1 s, not 0" in from_uptime.warnings[0]


def test_start_stays_at_the_first_line_if_that_is_left_out():
    assert seconds_of(read_log("time (s),power (W)\n0,NaN\n1,2\n2,2\n", start=NOON)) == [1, 2]
    in_turn = "time (s),channel,power (W)\n0,1.0,2\n1,2.0,3\n2,1.0,2\n3,2.0,3\n"
    assert seconds_of(read_log(in_turn, start=NOON, channel="2")) == [1, 3]


def test_a_counter_that_restarts_is_refused():
    assert "line 4: the time goes back by 1 s" in refusal_of(
        "time (s),power (W)\n0,2\n1,2\n0,2\n", start=NOON
    )


def test_readings_that_share_a_second_are_spread_over_it():
    rows = [f"{UNIX + quarter // 4},{quarter}" for quarter in range(2, 15)]
    log = read_log(lines_of("time,power (W)", *rows))
    assert seconds_of(log) == [quarter / 4 for quarter in range(2, 15)]
    assert watts_of(log) == list(range(2, 15))
    assert "spread evenly" in log.time_source


def test_without_a_start_the_coarse_clock_is_used_and_the_finer_one_is_named():
    log = read_log(case_text("two-clocks.csv"), CASES_RUN_NS)
    assert "'DATE'" in log.time_source
    assert "'RUNTIME_ms' (first 0) is finer" in log.warnings[0]


def test_a_fault_in_a_later_block_is_named_by_its_line(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 200)
    rows = [f"{UNIX + second},1,2" for second in range(100)]
    assert "line 102: 'two'" in refusal_of(lines_of("time,channel,power (W)", *rows, f"{UNIX + 100},1,two"))
    assert "--channel" in refusal_of(lines_of("time,channel,power (W)", *rows, f"{UNIX + 100},2,9"))


def read_file(path):
    return read_meter_log(Path(path), LogOptions(), RUN_SPAN_NS)


def test_a_log_may_come_through_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(
        target=Path("pipe").write_text, args=[f"time,power (W)\n{UNIX},2\n"], daemon=True
    ).start()
    assert watts_of(read_file("pipe")) == [2]


def test_endless_and_oversized_inputs_are_refused():
    with Path("huge.csv").open("wb") as huge:
        huge.truncate(METER_LOG_LIMIT.most_bytes + 1)
    os.mkfifo("unwritten")
    Path("one-line.csv").write_text("time,power (W)," * 200_000)
    for path, says in [
        ("huge.csv", "larger than 500 MB"),
        ("/dev/zero", "is a device"),
        ("unwritten", "nothing writes to"),
        ("one-line.csv", "one reading a line"),
        (".", "Is a directory"),
    ]:
        with pytest.raises(PqlabError, match=says):
            read_file(path)


@pytest.mark.parametrize(("last_mw", "is_warned_of"), [("25", True), ("4000", False), ("25\n", False)])
def test_a_last_line_that_may_be_cut_off_is_warned_of(last_mw, is_warned_of):
    whole_lines = "".join(f"{UNIX + second},2500\n" for second in range(10))
    log = read_log(f"time,power (mW)\n{whole_lines}{UNIX + 10},{last_mw}")
    assert any("may be cut off" in warning for warning in log.warnings) == is_warned_of
