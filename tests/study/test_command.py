"""A study that times a command, with the real agent."""

import json
from pathlib import Path

import pytest
from support.commands import assert_refused, pqlab_command
from support.projects import SLEEPING, make_project, write_study
from support.run_folders import unfinish

import pqlab
from pqlab import PqlabError, report

SHORT = {"testbed": "local", "attempts": 2, "min_duration_s": 0.12}


def with_command(command):
    return SLEEPING.replace('["sleep", cell["seconds"]]', command)


@pytest.mark.slow
def test_a_command_is_timed_shuffled_and_given_energy_and_intervals():
    make_project(sleeping=SLEEPING)
    run = pqlab.run("sleeping", out="run", **SHORT)

    summary = run.table("summary")
    assert list(summary["seconds"]) == [0.01, 0.05]
    assert list(summary["trials"]) == [3, 3]
    assert (summary["latency_ms"] > 1e3 * summary["seconds"]).all()
    assert (summary["latency_ms_ci_low"] < summary["latency_ms_ci_high"]).all()
    assert set(summary["energy_source"]) == {"estimated"}

    attempts = run.table("attempts")
    assert set(attempts["host"]) == set(run.clients)
    assert len(attempts) == summary["attempted"].sum() == summary["completed"].sum()
    trial = run.trials().iloc[0]
    own_attempts = attempts[attempts["trial"] == trial["trial"]]
    assert trial["latency_ms"] == pytest.approx(own_attempts["latency_ms"].mean())
    assert trial["energy_mj_per_attempt"] == pytest.approx(
        trial["server_mean_power_mw"] * trial["duration_s"] / len(own_attempts)
    )
    assert run.table("hosts").query("idle")["trial"].nunique() == 3
    assert "Only the exit status was checked" in report.summary_table(run).caption


@pytest.mark.slow
def test_a_sensor_that_prints_watts_gives_measured_energy(bench):
    make_project(sleeping=SLEEPING)
    meter = {"name": "bench meter", "command": ["sh", "-c", "while echo 4; do sleep 0.05; done"]}
    testbed = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local", "power": meter}})
    run = pqlab.run("sleeping", testbed=testbed, out="run", seconds=0.05, repetitions=1)

    (trial,) = run.trials().to_dict("records")
    assert trial["duration_s"] >= 2
    assert trial["energy_mj_per_attempt"] == pytest.approx(4000 * trial["duration_s"] / trial["completed"])
    assert (trial["energy_source"], trial["energy_method"]) == ("measured", "bench meter readings")
    assert "while echo" not in Path("run/manifest.json").read_text()


def test_an_execution_that_fails_is_a_row_and_no_latency(tmp_path):
    # The rehearsal succeeds, and from then on every second execution fails.
    script = f"cd {tmp_path}; if [ -e flag ]; then rm flag; echo no luck >&2; exit 3; fi; touch flag"
    make_project(sleeping=with_command(json.dumps(["sh", "-c", script])))
    settings = {"seconds": 1, "attempts": 4, "warmup_attempts": 0, "min_duration_s": 0, "repetitions": 1}
    run = pqlab.run("sleeping", testbed="local", out="run", **settings)

    failed = run.table("attempts").query("outcome != 'ok'")
    assert failed[["exit_status", "detail"]].to_numpy().tolist() == [[3, "no luck"], [3, "no luck"]]
    assert failed["latency_ms"].isna().all()
    assert any("2 of 4 attempts failed" in warning for warning in run.warnings())
    assert report.summary_table(run).rows[0][1] == "2 of 4‡"


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ('["sh", "-c", "echo no such key >&2; exit 255"]', "exited with status 255. It said: no such key"),
        ('["no-such-program"]', "`no-such-program` could not be run"),
        ('"sleep 1"', "Return the program and each argument as a list"),
        ('["sleep", cell["second"]]', "studies/sleeping.py, line 11: KeyError: 'second'"),
    ],
)
def test_a_command_that_cannot_work_stops_before_anything_is_measured(command, says):
    make_project(sleeping=with_command(command))
    with pytest.raises(PqlabError) as refusal:
        pqlab.run("sleeping", out="run", **SHORT)
    assert says in str(refusal.value)
    assert not Path("run").exists()


def test_a_value_with_shell_syntax_stays_one_argument(tmp_path):
    source = with_command('["touch", cell["seconds"]]').replace("Grid[float] = [0.05, 0.01]", "Grid[str]")
    make_project(sleeping=source)
    name = tmp_path / "a $(b); `c` d"
    pqlab.run("sleeping", out="run", **SHORT | {"seconds": [str(name)], "repetitions": 1})
    assert name.exists()


@pytest.mark.slow
def test_a_changed_claim_resumes_and_a_changed_command_does_not():
    source = with_command('[PROGRAM, cell["seconds"]]') + '\n    PROGRAM = "sleep"\n'
    make_project(sleeping=source)
    run = pqlab.run("sleeping", **SHORT | {"repetitions": 1})
    unfinish(run.folder, trials_kept=1)

    write_study("sleeping", source.replace('"sleep"', '"echo"'))
    with pytest.raises(PqlabError, match="the code with which studies/sleeping measures has changed"):
        pqlab.run("sleeping", out=run.folder, **SHORT | {"repetitions": 1})

    added_claim = """
    from pqlab.study import claim

    @claim("It is quick", metric="latency_ms", at_most=1000)
    def is_quick(cells, metric):
        return cells[metric].mean()
    """
    write_study("sleeping", source + added_claim)
    resumed = pqlab.run("sleeping", **SHORT | {"repetitions": 1})
    assert (resumed.folder, resumed.integrity_warnings()) == (run.folder, [])


@pytest.mark.slow
def test_a_5g_path_is_refused_since_it_cannot_be_proved():
    make_project(sleeping=SLEEPING)
    assert_refused(pqlab_command("run", "sleeping", "--testbed", "5g"), "cannot prove", "--path lan")


def test_a_misspelt_setting_is_refused():
    make_project(sleeping=SLEEPING)
    assert_refused(pqlab_command("run", "sleeping", "--set", "secnds=1"), "Did you mean 'seconds'?")
