"""Each failure really happens to a running campaign, which then ends in bounded time and resumes."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options, assert_refused, pqlab_command, processes_naming, wait_until
from support.labs import UNSHARE, require_user_namespaces
from support.paths import BIN
from support.run_folders import edit_manifest, has_begun, saved_numbers
from support.sensors import stand_in_pi, write_tree

import pqlab

SETTINGS = ONE_CELL | {"repetitions": 3, "min_duration_s": 1, "telemetry": False}
SILENCE_S = 3


def command(testbed, out="run", **changes):
    return ["run", "handshakes", "--testbed", testbed, "--out", out, *as_options(SETTINGS | changes)]


@contextlib.contextmanager
def in_second_trial(testbed, agents, **options):
    """The controller, once one trial is saved and each host has a parent and a job at work on the next."""
    with subprocess.Popen(
        [BIN / "pqlab", *command(testbed)], stderr=subprocess.PIPE, text=True, **options
    ) as controller:
        try:
            wait_until(lambda: has_begun("run", 2) and len(agents()) >= 4, "trial 2 runs")
            yield controller
        finally:
            controller.kill()


def finish(controller):
    """Wait for the controller to end, and return its standard error."""
    _, errors = controller.communicate(timeout=120)
    return errors


def first_trial():
    trial = pqlab.load("run").stored.all_trials[0]
    return trial.record, trial.measured_tables()


def assert_whole(reason):
    """The run has all three trials, and lists the second as aborted once for `reason`."""
    run = pqlab.load("run")
    trials = run.table("trials")
    aborted = run.table("aborted")
    assert sorted(trials["repetition"]) == [1, 2, 3]
    assert (trials["attempted"] == trials["completed"]).all()
    assert len(run.table("attempts")) == trials["attempted"].sum()
    assert list(aborted["trial"]) == [2]
    assert reason in aborted["reason"][0]


@pytest.mark.slow
@pytest.mark.parametrize(("how", "reason"), [(signal.SIGKILL, "was killed"), (signal.SIGINT, "interrupted")])
def test_a_stopped_controller_leaves_no_agent_and_the_same_command_resumes(bench, how, reason):
    testbed = bench.pair()
    with in_second_trial(testbed, bench.agents) as controller:
        controller.send_signal(how)
        assert "Traceback" not in finish(controller)
        assert controller.returncode != 0
    wait_until(lambda: not bench.agents(), "the agents end")
    kept = first_trial()
    partial = pqlab_command("show", "run")
    assert partial.returncode == 0
    assert "only 1 of its 3 trials" in partial.stderr

    resumed = pqlab_command(*command(testbed))
    assert "2 of 3 trials" in resumed.stderr
    assert first_trial() == kept
    assert_whole(reason)


@pytest.mark.slow
def test_a_killed_controller_takes_its_own_sshds_and_keys_with_it():
    with tempfile.TemporaryDirectory() as scratch:

        def agents():
            pids = []
            for home in Path(scratch).glob("*/home"):
                pids += processes_naming(home)
            return pids

        with in_second_trial("loopback", agents, env=os.environ | {"TMPDIR": scratch}) as controller:
            controller.kill()
        wait_until(lambda: not processes_naming(scratch) and not any(Path(scratch).iterdir()), "all is gone")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "fault", "reason"),
    [
        ("ue1", "dropped", "connection was lost"),
        ("ue2", "silent", "no sign of life"),
        ("ue1", "killed", "agent was ended"),
        ("ue2", "killed", "agent was ended"),
    ],
)
def test_a_lost_link_or_agent_costs_one_trial_which_is_repeated(bench, host, fault, reason):
    relays = {name: bench.host(name, relayed=True) for name in ("ue1", "ue2")}
    testbed = bench.testbed({"ue1": {}, "ue2": {}}, silence_s=SILENCE_S)
    with in_second_trial(testbed, bench.agents) as controller:
        if fault == "killed":
            os.kill(bench.agents(host)[0], signal.SIGKILL)
        elif fault == "dropped":
            relays[host].drop()
        else:
            relays[host].fall_silent()
        errors = finish(controller)
    assert controller.returncode == 0, errors
    assert f"warning: {host}: " in errors
    assert bench.agents() == []
    assert_whole(reason)


@pytest.mark.slow
def test_a_cable_that_stays_pulled_ends_the_run_and_the_agent_behind_it(bench):
    bench.host("ue1")
    relay = bench.host("ue2", relayed=True)
    testbed = bench.testbed({"ue1": {}, "ue2": {}}, silence_s=SILENCE_S)
    with in_second_trial(testbed, bench.agents) as controller:
        relay.fall_silent(for_good=True)
        errors = finish(controller)
    assert controller.returncode == 1
    assert "repeat the command to resume" in errors
    assert "Traceback" not in errors
    assert bench.agents() == []
    relay.plugged_in = True
    assert pqlab_command(*command(testbed)).returncode == 0
    assert_whole("no sign of life")


@pytest.mark.slow
def test_a_server_that_accepts_and_never_answers_is_given_up_and_ended(bench):
    with in_second_trial(bench.pair(silence_s=SILENCE_S), bench.agents) as controller:
        os.kill(bench.agents("ue2")[0], signal.SIGSTOP)  # The kernel goes on accepting for it.
        errors = finish(controller)
    assert controller.returncode == 0, errors
    assert bench.agents() == []
    assert_whole("no sign of life")


@pytest.mark.slow
def test_a_second_writer_is_refused(bench):
    testbed = bench.pair()
    with in_second_trial(testbed, bench.agents) as controller:
        controller.send_signal(signal.SIGSTOP)
        assert_refused(pqlab_command(*command(testbed)), "another pqlab is writing")


@pytest.mark.slow
def test_resuming_something_else_is_refused_with_the_difference(bench, tmp_path):
    bench.host("ue1")
    bench.host("ue2", stand_in_pi(tmp_path / "pi", idle_w=2, busy_w=5))
    testbed = bench.testbed({"ue1": {}, "ue2": {}})
    with in_second_trial(testbed, bench.agents) as controller:
        controller.kill()

    def refusal(**changes):
        with pytest.raises(pqlab.PqlabError, match="cannot go on with run") as error:
            pqlab.run("handshakes", testbed=testbed, out="run", **SETTINGS | changes)
        return str(error.value)

    assert "attempts was 10 and is now 11" in refusal(attempts=11)
    governor = {"devices/system/cpu/cpufreq/policy0/scaling_governor": "powersave"}
    write_tree(tmp_path / "pi" / "sys", governor)
    assert "ue2's governor was performance and is now powersave" in refusal()
    write_tree(tmp_path / "pi" / "sys", dict.fromkeys(governor, "performance"))

    original = pqlab.load("run").manifest["hosts"]
    for key in ("agent_sha256", "machine_id"):
        hosts = original | {"ue1": original["ue1"] | {key: "another"}}
        edit_manifest("run", lambda manifest, hosts=hosts: manifest.update(hosts=hosts))
        assert f"ue1's {key} was another" in refusal()
    assert saved_numbers("run") == [1]


@pytest.mark.slow
def test_ten_megabytes_on_stderr_stall_nothing(bench, tmp_path):
    # sshd runs this before each command, like a noisy start-up file.
    noisy = tmp_path / "noisy"
    noisy.write_text('#!/bin/sh\nhead -c 10000000 /dev/zero >&2\neval "$SSH_ORIGINAL_COMMAND"\n')
    noisy.chmod(0o755)
    bench.host("ue1")
    bench.host("ue2")
    testbed = bench.testbed({"ue1": {}, "ue2": {}})
    pqlab.run("handshakes", testbed=testbed, out="deployed", **ONE_CELL)
    authorised = bench.sshds["ue1"].endpoint.identity_files[0].with_suffix(".pub")
    authorised.write_text(f'command="{noisy}" {authorised.read_text()}')
    run = pqlab.run("handshakes", testbed=testbed, out="run", **ONE_CELL)
    assert run.table("summary")["completed"][0] == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("small", "says"), [("runs", "cannot write to"), ("hosts/ue1", "ue1: cannot keep rows")]
)
def test_a_full_disk_stops_the_run_which_resumes_once_there_is_room(bench, small, says):
    require_user_namespaces()
    testbed = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local"}})
    arguments = command(testbed, out="runs/run", min_duration_s=0.7)
    # Fills the small disk once the first trial is saved, and after the failure frees it and runs again.
    script = f"""
        mkdir -p {small} && mount -t tmpfs -o size=40m tmpfs {small} || exit
        "$@" 2>errors & until grep -qs saved runs/run/trials.jsonl || ! kill -0 $!; do sleep 0.02; done
        cat /dev/zero >{small}/ballast; wait $!; echo $? >status
        rm {small}/ballast; "$@" && cp -r runs/run run
    """
    subprocess.run(
        [*UNSHARE, "--mount", "sh", "-c", script, "sh", BIN / "pqlab", *arguments], check=True, timeout=200
    )
    errors = Path("errors").read_text()
    assert Path("status").read_text() == "1\n"
    assert says in errors
    assert "No space left" in errors
    assert "Traceback" not in errors
    assert bench.agents() == []
    assert sorted(pqlab.load("run").table("trials")["repetition"]) == [1, 2, 3]
