"""Logs whose values stand behind labels, as sensors' sketches and short scripts print them."""

import pytest
from support.meter_logs import START, UNIX, read_log, refusal_of, seconds_of, watts_of

from pqlab.store.meter_log import blocks

pytestmark = pytest.mark.fast

NOON = START.isoformat()


def four_lines(form):
    return "".join(form.replace("SECOND", str(second)) + "\n" for second in range(4))


@pytest.mark.parametrize("channel", ["", "Channel: 1 | "])
def test_a_line_with_no_label_is_counted_but_titles_comments_and_blank_lines_are_not(channel):
    readings = four_lines(channel + "Time: SECOND s | Power: 2.5 W")
    log = read_log(f"INA219 ready\n{readings}\n# Time: 4 s | Power: 9 W\nI2C error\n", start=NOON)
    assert watts_of(log) == [2.5] * 4
    assert log.warnings == ("1 of the log's 5 lines lack a time or a power, and were left out.",)


def test_a_channels_line_with_no_power_is_counted():
    log = read_log(f"time,channel,power_W\n{UNIX},1,2\n{UNIX},2,\n{UNIX + 1},1,\n{UNIX + 2},1,2\n")
    assert "1 of the log's 3 lines" in log.warnings[0]


def test_a_label_that_a_line_has_twice_gives_two_columns():
    text = four_lines("Time: SECOND s | Power: 0.7 W | Power: 2.5 W") + "Time: 4 s | Power: 2.5 W\n"
    assert "(first 0.7 W) and 'Power' (first 2.5 W)" in refusal_of(text, start=NOON)
    assert watts_of(read_log(text, start=NOON, power_column="2")) == [0.7] * 4
    assert watts_of(read_log(text, start=NOON, power_column="3")) == [2.5] * 4


@pytest.mark.parametrize(
    ("form", "option", "value"),
    [
        ("Time: SECOND s | CH1 | Power: 2.5 W\nTime: SECOND.003 s | CH2 | Power: 0.7 W", "channel", "1"),
        ("pi t=SECONDs P=2.5W\nfan t=SECOND.003s P=0.7W", "channel", "pi"),
        (
            "Time: SECOND s | Pi power: 2.5 W\nTime: SECOND.003 s | Fan power: 0.7 W",
            "power_column",
            "Pi power",
        ),
    ],
)
def test_supplies_that_take_turns_need_a_choice(form, option, value):
    assert "--" + option.replace("_", "-") in refusal_of(four_lines(form), start=NOON)
    assert watts_of(read_log(four_lines(form), start=NOON, **{option: value})) == [2.5] * 4


@pytest.mark.parametrize(
    "text",
    [
        four_lines('{"time": "2026-03-04T12:00:0SECOND", "power": 0.0025, "unit": "kW"}'),
        four_lines("{'time': '2026-03-04T12:00:0SECOND', 'power_w': 2.5}"),
        "[\n" + four_lines('  {"time": "2026-03-04T12:00:0SECOND", "power_w": 2.5},') + "]\n",
        four_lines("2026-03-04 12:00:0SECOND,000 INFO power=2.5W voltage=5V"),
        four_lines("Time:\t12:00:0SECOND\tPower:\t2.5 W"),
    ],
)
def test_what_a_script_prints_is_read(text):
    log = read_log(text, timezone="UTC")
    assert seconds_of(log) == [0, 1, 2, 3]
    assert watts_of(log) == pytest.approx([2.5] * 4)
    assert log.warnings == ()


def test_a_reading_on_several_lines_is_refused_with_the_form_to_use():
    text = four_lines("Time: SECOND s\nBus Voltage: 5.00 V\nPower: 2500 mW\n")
    assert "'Power' has a line of its own. Write each reading on one line" in refusal_of(text, start=NOON)


def test_a_block_may_hold_no_reading(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 100)
    text = four_lines("Time: SECOND s | Power: 2.5 W") + "\n" * 300 + "I2C error\n" * 30
    assert "30 of the log's 34 lines" in read_log(text, start=NOON).warnings[0]
