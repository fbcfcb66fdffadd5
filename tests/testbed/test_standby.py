"""Agents stay up between jobs, and still end with their controller."""

import json
import os
import signal
import subprocess
import time

import pytest
from support.commands import wait_until

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.jobs import Crew
from pqlab.testbed.messages import Done, IdleJob, Ready, Recording, Sensors
from pqlab.testbed.testbeds import load_testbed
from pqlab.toolchain.cargo import agent_binary

SILENCE_S = 3


@pytest.fixture
def host(bench):
    bench.host("ue1")
    testbed = load_testbed(bench.testbed({"ue1": {}, "ue2": {"ssh": "local"}}, silence_s=SILENCE_S))
    with testbed.open_hosts() as (over_ssh, _unused):
        over_ssh.connect()
        over_ssh.deploy()
        yield over_ssh


def start_idling(crew, host, folder=None):
    recording = Recording(folder=folder or host.workdir, sensors=Sensors(power=None, rails=()))
    job = crew.start(host, IdleJob(duration_s=0, recording=recording))
    job.expect(Ready)
    return job


def processes_during_a_job(bench, host):
    with Crew() as crew:
        job = start_idling(crew, host)
        pids = set(bench.agents())
        job.send("start")
        job.expect(Done)
    return pids


def test_each_job_has_a_fresh_process_under_the_same_parent_which_ends_with_the_connection(bench, host):
    first = processes_during_a_job(bench, host)
    second = processes_during_a_job(bench, host)
    assert len(first) == len(second) == 2
    assert list(first & second) == bench.agents()
    assert first != second
    host.close()
    assert bench.agents() == []


@pytest.mark.slow
def test_an_idle_agent_outlasts_a_spell_longer_than_the_silence(bench, host):
    processes_during_a_job(bench, host)
    [parent] = bench.agents()
    time.sleep(SILENCE_S + 1)
    assert parent in processes_during_a_job(bench, host)


def test_a_failed_job_takes_its_parent_along_and_the_next_gets_a_new_one(bench, host):
    with pytest.raises(PqlabError, match="cannot keep rows"), Crew() as crew:
        start_idling(crew, host, folder="/no/such/folder")
    assert bench.agents() == []
    assert len(processes_during_a_job(bench, host)) == 2


@pytest.mark.parametrize("victim", ["parent", "job"])
def test_killing_either_process_is_a_lost_agent_and_ends_the_other(bench, host, victim):
    processes_during_a_job(bench, host)
    [parent] = bench.agents()
    with pytest.raises(HostError, match="agent was ended"), Crew() as crew:
        job = start_idling(crew, host)
        [child] = set(bench.agents()) - {parent}
        os.kill(parent if victim == "parent" else child, signal.SIGKILL)
        job.expect(Done)
    wait_until(lambda: not bench.agents(), "both have ended")


@pytest.mark.slow
def test_a_frozen_parent_is_a_lost_agent_and_is_ended_at_the_next_connection(bench, host):
    processes_during_a_job(bench, host)
    [parent] = bench.agents()
    with pytest.raises(HostError, match="no sign of life"), Crew() as crew:
        start_idling(crew, host)
        os.kill(parent, signal.SIGSTOP)
    host.connect()
    host.deploy()
    wait_until(lambda: not bench.agents(), "it has ended")


def test_idle_agents_make_way_when_sshd_allows_no_more_sessions(host):
    sshds_default_limit = 10
    with Crew() as crew:
        for _ in range(sshds_default_limit):
            start_idling(crew, host)
        with pytest.raises(HostError, match="MaxSessions"):
            host.run("true")
    assert host.run("true").status == 0


@pytest.mark.parametrize("has_job", [False, True])
def test_an_agent_on_standby_ends_when_its_controller_falls_silent(tmp_path, has_job):
    job = {"job": "idle", "silence_s": 0.2, "recording": {"folder": str(tmp_path)}}
    command = [agent_binary(), "standby", "600" if has_job else "0.2"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as agent:
        if has_job:
            agent.stdin.write(f"job\n{json.dumps(job)}\n".encode())
        agent.wait(30)
        assert b'"error"' not in agent.stdout.read()
