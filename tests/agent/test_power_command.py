"""A power sensor that is any command, and what the agent says about each sensor."""

import sys

import pytest
from support.agent import Agent, recording
from support.commands import processes_naming, wait_until
from support.sensors import RAILS, printing_watts, stand_in_pi

from pqlab.analysis.power import window_power


def start_idle(command, duration_s):
    sensors = {"power": {"command": command}, "rails": []}
    agent = Agent("idle", duration_s=duration_s, recording=recording(sensors))
    agent.expect("ready")
    agent.send("start")
    return agent


def sampled(command, duration_s):
    """The samples, and the window."""
    with start_idle(command, duration_s) as agent:
        return agent.fetch("samples"), agent.window


def meters(folder, power_command=None):
    with Agent("describe", folder=str(folder), power_command=power_command) as agent:
        return {meter["sensor"]: meter for meter in agent.expect("described")["state"]["meters"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "period_s"), [(r" 4.5 \r\n", 0.25), (r"3\n6\n", 0.02)], ids=["slow", "fast, so averaged"]
)
def test_a_sensor_gives_the_windows_power_at_any_pace(lines, period_s):
    samples, window = sampled(printing_watts(lines, period_s), 2.5)
    assert samples["power_error"].isna().all()
    readings = samples.rename(columns={"power_from_ns": "from_ns"})
    assert window_power(readings, window["start_ns"], window["end_ns"]).mean_mw == pytest.approx(4500)


@pytest.mark.slow
def test_a_line_counts_once_and_silence_is_then_an_error():
    samples, _ = sampled(["sh", "-c", "echo 5; sleep 100"], 2.5)
    assert list(samples["power_mw"].dropna()) == [5000]
    assert "buffer" in samples["power_error"].iloc[-1]


def test_a_slow_start_comes_before_the_window():
    samples, window = sampled(["sh", "-c", "sleep 0.5; echo 5; sleep 100"], 0.5)
    assert samples["power_from_ns"].min() < window["start_ns"]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (printing_watts(r"4,2\n"), '"4,2"'),
        (printing_watts(r"4.2 W\n"), '"4.2 W"'),
        (["sh", "-c", "echo no device >&2; exit 3"], "(exit status: 3); it last said: no device"),
    ],
)
def test_a_bad_line_or_an_exit_is_a_missing_reading_with_its_reason(command, reason):
    samples, _ = sampled(command, 0.5)
    assert samples["power_mw"].isna().all()
    assert reason in samples["power_error"].dropna().iloc[-1]


def test_a_flood_takes_no_memory_and_is_not_work():
    flood = "import os\nos.write(1, b'1\\n')\nwhile True: os.write(1, b'1' * 65536)"
    with start_idle([sys.executable, "-c", flood], 1) as agent:
        agent.fetch("samples")
        assert agent.peak_memory_mb() < 30
    assert agent.window["work_cpu_ns"] < 20e6


@pytest.mark.parametrize("ending", ["closed input", "SIGKILL"])
def test_the_sensor_and_its_child_end_with_the_agent(tmp_path, ending):
    with start_idle(["sh", "-c", f"sh -c 'echo 5; sleep 100; true {tmp_path}' & wait"], None) as agent:
        # For a moment there are three: `sleep` has its shell's command line between fork and exec.
        wait_until(lambda: len(processes_naming(tmp_path)) == 2, "the sensor and its child run", 10)
        if ending == "SIGKILL":
            agent.process.kill()
    wait_until(lambda: not processes_naming(tmp_path), "both have ended", 10)


def test_each_sensor_reports_its_name_and_a_reading_or_a_remedy(tmp_path, monkeypatch):
    for name, value in stand_in_pi(tmp_path, idle_w=3, busy_w=3).items():
        monkeypatch.setenv(name, value)
    assert list(meters(tmp_path)) == ["pmic", "rapl", "hwmon"]
    found = meters(tmp_path, printing_watts(r"4.5\n"))
    assert [meter["name"] for meter in found.values()] == ["PMIC", "RAPL", "hwmon", "command"]
    assert set(found["pmic"]["rails_mw"]) == set(RAILS)
    assert found["pmic"]["power_mw"] == pytest.approx(3000)
    assert not found["rapl"]["present"]
    assert "not virtual" in found["rapl"]["remedy"]
    assert found["command"] == {
        "sensor": "command",
        "name": "command",
        "present": True,
        "rails_mw": {},
        "power_mw": 4500,
        "error": None,
        "remedy": None,
    }


@pytest.mark.parametrize(
    ("command", "cause", "remedy"),
    [(["no-such-program"], "No such file", "Install"), (["false"], "has ended", "keep running")],
)
def test_a_broken_command_is_described_with_cause_and_remedy(tmp_path, command, cause, remedy):
    meter = meters(tmp_path, command)["command"]
    assert meter["power_mw"] is None
    assert cause in meter["error"]
    assert remedy in meter["remedy"]
