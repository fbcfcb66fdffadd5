"""A power sensor that is a command, and the choice of a sensor. Every meter here is a stand-in script."""

from pathlib import Path

import pytest
from support.commands import ONE_CELL, processes_naming

import pqlab
from pqlab import report

SETTINGS = ONE_CELL | {"min_duration_s": 1.5}
SECRET = "hunter2"

STEADY = "for _ in $(seq 1200); do echo 4.25; sleep 0.05; done"
# It works for the check before the run, and in each trial prints a single line.
FALLS_SILENT = f'if [ -e "$0.checked" ]; then echo 4.25; exec sleep 60; fi; : >"$0.checked"; {STEADY}'
# Its lines come more slowly than the agent samples, so that a bad one spoils no good one.
SOMETIMES_BAD = "for _ in $(seq 60); do for line in 4.25 4.25 4.25 ERR; do echo $line; sleep 0.25; done; done"


def local_pair(bench, power):
    return bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local", "power": power}})


def with_meter(bench, script):
    """A testbed whose server has the shell `script` as its sensor."""
    (Path.home() / "read-watts").write_text(script)
    return local_pair(
        bench, {"name": "USB meter", "command": ["sh", "~/read-watts", f"{bench.folder}/{SECRET}"]}
    )


def power_finding(testbed):
    findings = pqlab.doctor(testbed).findings
    return next(finding for finding in findings if (finding.host, finding.check) == ("ue2", "power"))


@pytest.mark.slow
def test_energy_is_the_commands_watts_times_the_time_and_the_command_is_not_stored(bench):
    testbed = with_meter(bench, STEADY)
    assert str(power_finding(testbed)) == "ue2: USB meter reads 4.25 W."

    run = pqlab.run("handshakes", testbed=testbed, out="run", **SETTINGS)
    attempts = run.table("attempts")
    end_ns = (attempts["start_ns"] + attempts["elapsed_ms"] * 1e6).max()
    seconds_each = (end_ns - attempts["start_ns"].min()) / 1e9 / len(attempts)
    cell = run.table("summary").iloc[0]
    assert cell["server_mean_power_mw"] == pytest.approx(4250)
    assert cell["energy_mj_per_conn"] == pytest.approx(4250 * seconds_each, rel=0.05)
    assert cell["energy_source"] == "measured"
    assert "USB meter" in report.energy_table(run).caption

    stored = run.record.hosts["ue2"].power
    assert (stored.sensor, stored.sensor_name, stored.rails) == ("command", "USB meter", ())
    for file in filter(Path.is_file, run.folder.rglob("*")):
        assert b"read-watts" not in file.read_bytes()
        assert SECRET.encode() not in file.read_bytes()
    assert processes_naming(bench.folder / SECRET) == []


@pytest.mark.slow
def test_a_command_that_falls_silent_in_a_trial_gives_no_energy_rather_than_zero(bench):
    run = pqlab.run("handshakes", testbed=with_meter(bench, FALLS_SILENT), **SETTINGS | {"min_duration_s": 3})
    cell = run.table("summary").iloc[0]
    assert cell[["energy_mj_per_conn", "server_mean_power_mw"]].isna().all()
    assert cell["energy_source"] == "not measured"
    samples = run.table("samples").query("host == 'ue2'")
    assert set(samples["power_mw"].dropna()) <= {4250}
    assert samples["power_error"].str.contains("printed no line").any()


@pytest.mark.slow
def test_a_bad_line_is_a_missing_reading_and_the_others_count(bench):
    run = pqlab.run(
        "handshakes", testbed=with_meter(bench, SOMETIMES_BAD), **SETTINGS | {"min_duration_s": 3}
    )
    samples = run.table("samples").query("host == 'ue2'")
    assert set(samples["power_mw"].dropna()) == {4250}
    assert samples["power_error"].str.contains('printed "ERR"').any()
    assert run.table("summary")["server_mean_power_mw"][0] == pytest.approx(4250)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("exec sleep 60", "printed no line"),
        (STEADY.replace("4.25", "4.25 W"), "not a number of watts"),
        ("echo no such device >&2; exit 1", "has ended.*no such device"),
    ],
    ids=["silent", "nonsense", "ends"],
)
def test_a_command_that_gives_no_watts_stops_the_run_before_it_measures(bench, script, cause):
    expected = f"ue2: cannot read the sensor 'USB meter' .*{cause}.*one number a line.*power: none"
    with pytest.raises(pqlab.PqlabError, match=expected):
        pqlab.run("handshakes", testbed=with_meter(bench, script), out="run", **SETTINGS)
    assert not Path("run").exists()


def test_the_doctor_names_a_program_that_is_not_installed(bench):
    finding = power_finding(local_pair(bench, {"name": "USB meter", "command": "no-such-meter --fast"}))
    assert finding.level == "error"
    assert "Install the program on that host" in finding.detail


def test_a_misspelt_sensor_is_refused_with_the_nearest_that_the_agent_knows(bench):
    expected = (
        r"ue2: unknown power source 'pmci'\. Did you mean 'pmic'\? Choose from: auto, pmic, rapl, hwmon, none"
    )
    with pytest.raises(pqlab.PqlabError, match=expected):
        pqlab.run("handshakes", testbed=local_pair(bench, "PMCI"), out="run", **SETTINGS)
    assert not Path("run").exists()
