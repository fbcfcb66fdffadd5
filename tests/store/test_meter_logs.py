"""Meter logs in the formats that loggers write, and as spreadsheets save them again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import assert_refused, pqlab_command
from support.meter_logs import START, UNIX, read_log, refusal_of
from support.paths import DATA

import pqlab

OPTIONS = {"timezone": "Europe/Berlin", "start": "2026-03-04T13:00:00", "volts": 5}

# Each holds 2.5 W at noon UTC and 5 W half a second later.
FORMATS = {
    "plain": f"time,power\n{UNIX},2.5\n{UNIX}.5,5\n",
    "fnirsi, stepping back": f"\ntimestamp sample_in_packet voltage_V current_A dp_V dn_V energy_Ws\n{UNIX}.500 0 5.0 1.0 1.1 1.0 9\n{UNIX}.000 1 5.0 0.5 1.1 1.0 9\n",  # noqa: E501
    "tc66c": 'Timestamp,Id,Joules,Volt,Current,Power,D_plus\n2026-03-04T13:00:00.000000,"a",0,   5,0.5,2.5,  0.01\n2026-03-04T13:00:00.500000,"a",9,   5,1,5,  0.01\n',  # noqa: E501
    "joulescope": "#time,current,voltage,power,charge,energy\n0,0.5,5,2.5,0,0\n0.5,1,5,5,1,1\n",
    "monsoon": "Time(ms),Main(mA),Main Voltage(V),\n0.0,500,5,\n0.5,1000,5,\n",
    "ppk2": "Timestamp(ms),Current(uA),D0-D7\n0,500000,00\n500,1000000,00\n",
    "um25c": f"Time,Voltage (V),Current (A),Power (W),Unix time\n2026-03-04 13:00:00,5,0.5,2.5,{UNIX}\n2026-03-04 13:00:00,5,1,5,{UNIX}.5\n",  # noqa: E501
    "milliseconds and milliwatts": f"epoch_ms\tpower_mW\n{UNIX}000\t2500\n{UNIX}500\t5000\n",
    "german spreadsheet": "\ufeffsep=;\r\nMessung 1;;\r\n\r\nTIME;U [V];I [mA]\r\n04.03.2026 13:00:00,0;5,0;500\r\n;;\r\n04.03.2026 13:00:00,5;5,0;1.000,0\r\n",  # noqa: E501
    "month first": "Date,Time,Watts\n03/04/2026,13:00:00.0,2.5\n03/04/2026,13:00:00.5,5\n",
    "twelve hours": "time,Power (W)\n3/4/26 1:00:00 PM,2.5\n3/4/26 1:00:00.5 PM,5\n",
    "month names": 'time,Power (W)\n"March 4, 2026 13:00",2.5\n"Mar 4, 2026 13:00:00.5",5\n',
    "utc in the heading": "time (UTC),Power (W)\n2026-03-04 12:00:00,2.5\n2026-03-04 12:00:00.5,5\n",
    "spaces and brackets": f"Time  Power [mW]\n{UNIX} 2500\n{UNIX}.5 5000\n",
    "titles in the same words": f"Power vs time\nStart time,2026,Range,5 A\ntime,power\n{UNIX},2.5\n{UNIX}.5,5\n",
    "with zones": "utc,Power (W)\n2026-03-04T12:00:00Z,2.5\n2026-03-04T14:00:00.5+02:00,5\n",
    "joined, with gaps": f"time,power\n{UNIX},2.5\n{UNIX}.2,NaN\ntime,power\n{UNIX}.5,5\n{UNIX}.7",
    "no units, from a start": "time,voltage,current\n0,5,0.5\n0.5,5,1\n",
    "units in a row": f"time,voltage,current\ns,V,mA\n{UNIX},5,500\n{UNIX}.5,5,1000\n",
    "units in the values": f"time,value\n{UNIX},2500 mW\n{UNIX}.5,5W\n",
    "units in a column": f"time,reading,unit\n{UNIX},500,mA\n{UNIX}.5,1,A\n",
    "joined words": "timeMs,busVoltage_V,shuntVoltage_mV,current_mA\n0,5,50,500\n500,5,100,1000\n",
    "monsoon's header in whole milliseconds": "Time(ms),USB(mA),USB Voltage(V)\n0,500,5\n500,1000,5\n",
    "serial monitor": "13:00:00.000 -> Current: 500 mA  Power: 2500 mW\n13:00:00.500 -> Current: 1000 mA  Power: 5000 mW\n",  # noqa: E501
    "json lines": f'{{"time": {UNIX}.0, "power_w": 2.5}}\n{{"time": {UNIX}.5, "power_w": 5}}\n',
    "a data frame's index": ",power_W\n2026-03-04 12:00:00+00:00,2.5\n2026-03-04 12:00:00.500000+00:00,5\n",
    "date's own spelling": "time;power (W)\nWed Mar  4 13:00:00 CET 2026;2.5\nWed Mar  4 13:00:00.5 CET 2026;5\n",
    "milliseconds after a colon": "time,power (W)\n2026-03-04 13:00:00:000,2.5\n2026-03-04 13:00:00:500,5\n",
    "minutes and seconds": "time,power (W)\n59:59.5,2.5\n60:00.0,5\n",
    "a duration past a day": 'elapsed,power (W)\n23:59:59.5,2.5\n"1 day, 0:00:00",5\n',
    "a prefix apart from its unit": f"time,U_V,current (m A)\n{UNIX},5,500\n{UNIX}.5,5,1000\n",
    "a time after a unit": "value,time\n2.5 W,13:00:00\n5 W,13:00:00.5\n",
    "newest first": f"time,power (W)\n{UNIX}.5,5\n{UNIX},2.5\n",
    "each reading's duration": "time (s),read time (ms),power (W)\n0,12,2.5\n0.5,11,5\n",
}


def read(text):
    return read_log(text, **OPTIONS).trace


@pytest.mark.fast
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_trace(name):
    trace = read(FORMATS[name])
    assert list(trace["utc_ns"] - START.value) == [0, 500_000_000]
    assert list(trace["power_mw"]) == pytest.approx([2500, 5000])


@pytest.mark.fast
@pytest.mark.parametrize(
    ("date", "month"), [("03/04/2026", "April"), ("March 4, 2026", "March"), ("04-MAR-26", "March")]
)
def test_the_runs_date_decides_between_day_and_month_only_if_both_are_numbers(date, month):
    april_3 = pd.Timestamp("2026-04-03T13:00:00Z").value
    trace = read_log(f"time;power\n{date} 13:00:00;2\n", (april_3, april_3), timezone="UTC").trace
    assert pd.Timestamp(trace["utc_ns"][0]).month_name() == month


@pytest.mark.fast
@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('"Timestamp","Value"\n0,0.5\n', "--power-column"),
        ("0,0.5\n1,0.6\n", "Name the columns with their units"),
        ("", "is empty"),
        (f"time,Power (dBm)\n{UNIX},20\n", "no unit that it knows for 'Power (dBm)'"),
        (f"time,power_cW\n{UNIX},25\n", "no unit that it knows for 'power_cW'"),
        ("time (IST),power (W)\n2026-03-04 13:00:00,2\n", "--timezone"),
        (f'time,power (W),note\n{UNIX},2,"fan on\n{UNIX}.5,2,\n', "line 2: a quote is never closed"),
        (f"time,current (A)\n{UNIX},1\n", "--volts"),
        ("time,power\n0,1\n", "--start"),
        (f"time,power\n{UNIX},2\n{UNIX},two\n", "line 3: 'two' under 'power' is not a number"),
        (f"time;power (mW)\n{UNIX};2,500\n", "may be thousands or a fraction"),
        (f"time;power\n{UNIX};2,5\n{UNIX};2.5\n", "line 3: '2.5' under 'power' does not use ','"),
        (f"time,power\n{UNIX},2,5\n", "line 2: 3 values under 2 headings"),
        (f"time,power\n{UNIX},2500\n", "unit in its heading"),
        (f"time,usb power (W),main power (W)\n{UNIX},1,2\n", "could each be"),
        (f"time,power\n{UNIX},-2\n", "wired backwards"),
        ("time,power\n2026-03-04 13:00:00,2\n13:00:01,2\n", "line 3"),
        ("time,power\n2026-03-04 13:00:00Z,2\n2026-03-04 13:00:01,2\n", "line 3"),
        ("time,power\n2026-03-04 13:00:00,2\n2026-03-04 25:00:00,2\n", "line 3"),
        (f"time,power (W)\n{UNIX},2\n{UNIX}.5,2 A\n", "line 3: '2 A'"),
        (f"time,power (W)\n{UNIX},2\n{UNIX}.5,9.9E37\n", "line 3: the power is 9.9e+37 W"),
        ("time,power\n2026-03-04 13:00:00,2\nlater:,2\n", "line 3"),
        (f"time,voltage,current (mA)\n{UNIX},5100,600\n", "unit in its heading"),
        (f"time,power\n{UNIX},2\n{UNIX},-999\n{UNIX},2000\n", "line 3: the power is negative"),
        (f"time,power\n{UNIX},2\n{UNIX}{UNIX},2\n{UNIX},2\n", "line 3"),
        ("time,power\n13/04/2026 13:00,2\n04/13/2026 13:01,2\n", "line 3: '04/13/2026'"),
        ("time,power\n", "no readings"),
        ("time,power\n1,2\n".encode("utf-16"), "UTF-8"),
        (f"time,current (µA)\n{UNIX},2\n".encode("latin-1"), "unreadable"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(text, says):
    assert says in refusal_of(text)


@given(
    st.lists(st.integers(1, 99_999), min_size=1, max_size=20), st.sampled_from(";\t|"), st.sampled_from(".,")
)
def test_separators_and_decimal_marks_change_nothing(centiwatts, separator, mark):
    lines = [f"Time{separator}Power (W)"]
    for second, value in enumerate(centiwatts):
        watts = f"{value / 100:.2f}".replace(".", mark)
        lines.append(f"{UNIX + second}{separator}{watts}")
    trace = read("\n".join(lines))
    assert list(trace["power_mw"]) == pytest.approx([10 * value for value in centiwatts])


@pytest.fixture
def run():
    return pqlab.load(shutil.copytree(DATA / "stand-in-pis", "run"))


def write_log(run, clock_error_s):
    """A meter on the server that reads 3 W, and 9 W during handshakes."""
    windows = run.table("hosts").query("host == @run.server")
    times = pd.date_range(windows["start_utc"].min(), windows["end_utc"].max(), freq="20ms")
    busy = np.zeros(len(times), dtype=bool)
    for window in windows.query("not idle").itertuples():
        busy |= (times >= window.start_utc) & (times <= window.end_utc)
    log = pd.DataFrame(
        {"time": times + pd.Timedelta(seconds=clock_error_s), "power (W)": np.where(busy, 9, 3)}
    )
    log.to_csv("meter.csv", index=False)


@pytest.mark.slow
def test_an_imported_log_replaces_the_sensor_in_the_tables_and_changes_no_raw_file(run):
    before = {file: file.read_bytes() for file in run.folder.rglob("*") if file.is_file()}
    write_log(run, clock_error_s=7200)
    command = ["import", "meter.csv", "--into", "run", "--host", run.server]
    assert_refused(pqlab_command(*command), "covers no trial", "--offset-s")
    assert not Path("run/traces").exists()

    assert pqlab_command(*command, "--offset-s", "-7200").returncode == 0
    assert all(file.read_bytes() == content for file, content in before.items())
    trials = pqlab.load("run").trials()
    each_s = trials["duration_s"] / trials["completed"]
    assert list(trials["energy_mj_per_conn"]) == pytest.approx(list(9000 * each_s))
    assert list(trials["energy_above_idle_mj_per_conn"]) == pytest.approx(list(6000 * each_s))
    assert set(trials["energy_source"]) == {"imported"}
    assert set(trials["client_energy_source"]) == {"measured"}
    assert pqlab.load("run", traces=False).trials().equals(run.trials())


def test_a_later_import_corrects_an_earlier_one(run):
    write_log(run, clock_error_s=0.7)
    wrong = pqlab.import_trace("meter.csv", into="run", host=run.server)
    assert wrong.trials()["server_mean_power_mw"].mean() < 8900
    right = pqlab.import_trace("meter.csv", into="run", host=run.server.upper(), offset_s=-0.7)
    assert list(right.trials()["server_mean_power_mw"]) == pytest.approx([9000] * len(right.trials()))


def test_an_unknown_host_gets_the_nearest_name(run):
    with pytest.raises(pqlab.PqlabError, match=f"Did you mean '{run.server}'"):
        pqlab.import_trace("meter.csv", into="run", host=run.server[:-1])


def test_a_log_of_part_of_a_run_says_what_it_displaces(run, capsys):
    write_log(run, clock_error_s=0)
    pd.read_csv("meter.csv").head(150).to_csv("meter.csv", index=False)
    trials = pqlab.import_trace("meter.csv", into="run", host=run.server).trials()
    assert "To undo this import" in capsys.readouterr().err
    assert "the imported log has too few readings" in trials["energy_note"].iloc[-1]


@pytest.mark.fast
def test_a_log_that_covers_no_trial_still_says_what_was_doubtful(run, capsys):
    Path("meter.csv").write_text("time,power (W)\n0,2\n0.5,2\n")
    with pytest.raises(pqlab.PqlabError, match="covers no trial"):
        pqlab.import_trace("meter.csv", into="run", host=run.server, start="2020-01-01T00:00Z")
    assert "was read as s" in capsys.readouterr().err
