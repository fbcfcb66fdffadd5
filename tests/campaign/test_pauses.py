"""A pause of the controller changes no figure. Stops are real; sleep is simulated, by moving the clocks."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.commands import ONE_CELL, as_options, wait_until
from support.paths import BIN
from support.projects import make_project
from support.run_folders import has_begun

import pqlab
from pqlab.campaign import pauses, trials
from pqlab.testbed import tally
from pqlab.testbed.jobs import Job

BUSY_W = 5
IDLE_W = 2
ONE_TRIAL = ONE_CELL | {"min_duration_s": 1, "energy_window_s": 0}

# It times a wait on the controller. `fault` is a statement that runs during each of its first `faults` calls.
WAITING = """
    import os, signal, subprocess, time
    from pqlab.study import Study

    calls = []

    def stop_for(seconds):
        script = f"kill -STOP {{os.getpid()}}; sleep {{seconds}}; kill -CONT {{os.getpid()}}"
        handler = signal.getsignal(signal.SIGCONT)
        handled = []
        signal.signal(signal.SIGCONT, lambda *arguments: handled.append(handler(*arguments)))
        subprocess.run(["sh", "-c", script], check=True)
        # Any thread may take the signal, and on a busy machine that one may run after this one.
        deadline = time.monotonic() + 30
        while not handled and time.monotonic() < deadline:
            time.sleep(0.001)
        signal.signal(signal.SIGCONT, handler)

    class Waiting(Study):
        def cells(self):
            return [{{"size": 1}}]

        def measure(self, lab, trial):
            calls.append(trial.number)
            if len(calls) <= {faults}:
                {fault}
            yield {{"call": len(calls)}}
"""


def run_waiting(fault, faults=1):
    make_project(waiting=WAITING.format(fault=fault, faults=faults))
    return pqlab.run("waiting", testbed="local", out="run", repetitions=1)


def reasons(run):
    return list(run.table("aborted")["reason"])


@pytest.fixture
def patient(monkeypatch):
    """However busy this machine is, it does not count as frozen, so that a test can count its repeats."""
    monkeypatch.setattr(pauses, "_LONGEST_GAP_S", 600)


def with_true_meter_log(folder):
    """Import a log of 5 W from each trial's first attempt to its last, and of 2 W otherwise."""
    run = pqlab.load(folder)
    attempts = run.table("attempts")
    attempts["end_utc"] = attempts["start_utc"] + pd.to_timedelta(attempts["elapsed_ms"], unit="ms")
    margin = pd.Timedelta(seconds=10)
    times = pd.date_range(
        attempts["start_utc"].min() - margin, attempts["end_utc"].max() + margin, freq="5ms"
    )
    watts = np.full(len(times), IDLE_W)
    for _, of_trial in attempts.groupby("trial"):
        watts[(times >= of_trial["start_utc"].min()) & (times <= of_trial["end_utc"].max())] = BUSY_W
    pd.DataFrame({"unix time (s)": times.as_unit("ns").astype("int64") / 1e9, "power (W)": watts}).to_csv(
        "meter.csv", index=False
    )
    pqlab.import_trace("meter.csv", into=folder, host=run.server)
    return pqlab.load(folder)


def assert_true_energy(run):
    (trial,) = run.table("trials").to_dict("records")
    true_mj = 1e3 * BUSY_W * trial["duration_s"] / trial["completed"]
    assert trial["energy_mj_per_conn"] == pytest.approx(true_mj, rel=0.06)


def delay_command(monkeypatch, command, seconds):
    """Make the controller late with each such command, as a busy machine would, without any signal."""
    send = Job.send

    def send_late(job, line):
        if line == command and Path("run/manifest.json").exists():
            time.sleep(seconds)
        send(job, line)

    monkeypatch.setattr(Job, "send", send_late)


@pytest.mark.slow
@pytest.mark.parametrize("outlasts_agents", [False, True])
def test_ctrl_z_in_mid_trial_leaves_the_true_energy(bench, outlasts_agents):
    testbed = bench.pair(silence_s=3 if outlasts_agents else 60)
    # With this seed, the handshakes come before the idle baseline.
    options = as_options(ONE_TRIAL | {"min_duration_s": 1.5, "seed": 2})
    command = [BIN / "pqlab", "run", "handshakes", "--testbed", testbed, "--out", "run", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as controller:
        try:
            wait_until(lambda: has_begun("run", 1) and len(bench.agents()) >= 4, "trial 1 runs")
            time.sleep(0.4)
            os.killpg(controller.pid, signal.SIGSTOP)
            if outlasts_agents:
                wait_until(lambda: not bench.agents(), "the agents give up")
            else:
                time.sleep(2.5)  # The pause itself.
            os.killpg(controller.pid, signal.SIGCONT)
            _, errors = controller.communicate(timeout=120)
        finally:
            controller.kill()

    assert controller.returncode == 0, errors
    run = with_true_meter_log("run")
    assert_true_energy(run)
    assert errors.count(f"{pauses.STOPPED}, so trial") == 1
    assert pauses.STOPPED in reasons(run)


@pytest.mark.slow
@pytest.mark.parametrize("late_with", ["start", "stop"])
def test_the_servers_window_is_its_own_however_late_the_controller_is(bench, monkeypatch, patient, late_with):
    delay_command(monkeypatch, late_with, 1)
    pqlab.run("handshakes", testbed=bench.pair(), out="run", **ONE_TRIAL)

    run = with_true_meter_log("run")
    assert reasons(run) == []
    assert_true_energy(run)
    (trial,) = run.table("trials").to_dict("records")
    cpu_s = trial["server_cpu_ms_per_conn"] * trial["completed"] / 1e3
    assert trial["server_busy_percent"] == pytest.approx(100 * cpu_s / trial["duration_s"], rel=0.06)


def test_a_short_stop_repeats_a_trial_that_the_controller_times(patient, capsys):
    run = run_waiting("stop_for(0.05)")
    assert list(run.table("attempts")["call"]) == [2]
    assert reasons(run) == [pauses.STOPPED]
    assert capsys.readouterr().err.count("so trial 1 is repeated") == 1
    assert signal.getsignal(signal.SIGCONT) == signal.SIG_DFL


def test_a_timeout_that_ran_out_during_a_pause_does_not_end_the_run(patient):
    run = run_waiting("stop_for(0.05); raise TimeoutError")
    assert list(run.table("attempts")["call"]) == [2]


def test_a_failure_without_a_pause_is_not_repeated(patient):
    with pytest.raises(pqlab.PqlabError, match="TimeoutError"):
        run_waiting("raise TimeoutError")


def test_endless_pauses_end_in_a_trial_that_is_kept_and_marked(patient):
    run = run_waiting("stop_for(0.01)", faults=100)
    assert list(run.table("attempts")["call"]) == [trials.MOST_REPEATS + 1]
    assert set(run.table("disturbance")["disturbed"]) == {True}
    assert any("disturbed by" in warning and "pauses" in warning for warning in run.warnings())


def test_sleep_repeats_the_trial(patient, monkeypatch):
    monkeypatch.setattr(time, "time", time.time)  # So that it is put back.
    run = run_waiting("time.time = lambda awake=time.time: awake() + 0.3")
    assert reasons(run) == [pauses.SLEPT]


def test_a_jump_of_a_hosts_clock_repeats_the_trial(patient, monkeypatch):
    take_tallies = tally.take_tallies
    taken = []

    def first_an_hour_behind(lab):
        tallies = take_tallies(lab)
        if not taken:
            true = tallies.by_host["server"]
            behind = true.anchor.model_copy(update={"utc_ns": true.anchor.utc_ns - 3600 * 10**9})
            tallies.by_host["server"] = true.model_copy(update={"anchor": behind})
        taken.append(tallies)
        return tallies

    monkeypatch.setattr(tally, "take_tallies", first_an_hour_behind)
    assert reasons(run_waiting("pass")) == ["server slept or its clock was set (+3600.00 s)"]


def test_a_pause_in_the_rehearsal_does_not_end_the_run(patient, capsys):
    rehearsal = """
        def rehearse(self, lab):
            if not os.path.exists("paused"):
                open("paused", "w").close()
                stop_for(0.05)
                raise TimeoutError
    """
    make_project(waiting=WAITING.format(fault="pass", faults=0) + rehearsal)
    run = pqlab.run("waiting", testbed="local", out="run", repetitions=1)
    assert list(run.table("attempts")["call"]) == [1]
    assert "setting the hosts up failed after a pause" in capsys.readouterr().err


@pytest.mark.fast
@pytest.mark.parametrize(
    ("monotonic_s", "utc_s", "cpu_s", "expected"),
    [
        (0.9, 0.9, 0, None),  # A busy machine.
        (3, 3, 2, None),  # A long call that kept Python's lock.
        (3, 3, 0, pauses.FROZEN),
        (0.25, 0.55, 0, pauses.SLEPT),
        (0.25, 8 * 3600, 0, pauses.SLEPT),
    ],
)
def test_the_clocks_tell_a_pause_from_a_busy_machine(monkeypatch, monotonic_s, utc_s, cpu_s, expected):
    def set_clocks(**seconds):
        clocks = {name: lambda value=value: value for name, value in seconds.items()}
        monkeypatch.setattr(pauses, "time", SimpleNamespace(**clocks))

    set_clocks(monotonic=0, time=0, process_time=0)
    watch = pauses.PauseWatch()
    mark = watch.mark()
    set_clocks(monotonic=monotonic_s, time=utc_s, process_time=cpu_s)
    assert watch.pause_since(mark) == expected
    assert watch.pause_since(watch.mark()) is None


def test_a_run_may_be_measured_in_another_thread():
    with ThreadPoolExecutor() as threads:
        run = threads.submit(run_waiting, "pass").result()
    assert len(run.table("trials")) == 1
