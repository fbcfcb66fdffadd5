"""The built-in testbed with two network stacks: real, without root, and gone afterwards."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options, assert_refused, pqlab_command, wait_until
from support.labs import UNSHARE, descendants, require_user_namespaces
from support.paths import BIN
from support.pdfs import text_of
from support.run_folders import has_begun

import pqlab
from pqlab.testbed.testbeds import load_testbed


@pytest.fixture(autouse=True)
def allowed():
    require_user_namespaces()


def network_of(pid):
    """The name of a process's network stack. `None` if the process has ended."""
    try:
        return str(Path(f"/proc/{pid}/ns/net").readlink())
    except OSError:
        return None


def processes_in(networks):
    pids = [process.name for process in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if network_of(pid) in networks]


def networks_under(pid):
    """The network stacks of a process's descendants, other than this test's own."""
    return {network_of(child) for child in descendants(pid)} - {network_of("self"), None}


def test_each_host_is_a_real_sshd_in_a_stack_of_its_own_and_is_not_root():
    with load_testbed("namespaces").open_hosts() as hosts:
        for host in hosts:
            host.connect()
        networks = {host.run("readlink", "/proc/self/ns/net").output.strip() for host in hosts}
        assert all("sshd" in host.run("sh", "-c", "cat /proc/$PPID/comm").output for host in hosts)
        assert not any(host.is_root for host in hosts)
    assert len(networks - {network_of("self")}) == 2
    wait_until(lambda: not processes_in(networks), "both stacks are gone")


@pytest.mark.slow
def test_the_doctor_passes_it_and_calls_its_path_emulated():
    checkup = pqlab.doctor("namespaces")
    assert checkup.ok
    (handshake,) = [finding for finding in checkup.findings if finding.check == "port"]
    assert "over emulated" in handshake.detail


@pytest.mark.slow
def test_nothing_is_left_after_kill_9_and_the_run_resumes():
    blocks = {"repetitions": 4, "replacement_blocks": 0}
    settings = as_options(ONE_CELL | blocks | {"delay_ms": 100, "attempts": 1, "telemetry": False})
    command = ["run", "network", "--out", "run", *settings]
    # A short path, since sshd's folder goes into it.
    with tempfile.TemporaryDirectory() as temporary:
        environment = os.environ | {"TMPDIR": temporary}
        with subprocess.Popen(
            [BIN / "pqlab", *command], env=environment, stderr=subprocess.DEVNULL
        ) as controller:
            wait_until(lambda: has_begun("run", 2), "the second trial has begun")
            networks = networks_under(controller.pid)
            controller.kill()
        assert len(networks) == 2
        wait_until(lambda: not processes_in(networks), "both stacks are gone")
        wait_until(lambda: not list(Path(temporary).iterdir()), "the keys are gone")
    assert pqlab_command(*command).returncode == 0
    assert list(pqlab.load("run").table("summary")["completed"]) == [4]


def forbidding(*arguments):
    """pqlab where no further user namespace can be made."""
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    command = [*UNSHARE, "sh", "-c", script, "sh", BIN / "pqlab", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.mark.slow
def test_where_user_namespaces_are_forbidden_the_study_says_so_and_the_paper_is_still_built():
    assert_refused(forbidding("run", "network"), "needs user namespaces", "sudo sysctl")
    assert not Path("data/runs").exists()

    built = forbidding(
        "paper", "--studies", "handshakes,network", "--testbed", "local", *as_options(ONE_CELL)
    )
    assert built.returncode == 0, built.stderr
    assert "the network study is not measured" in built.stderr
    assert "The network study was not run, because" in text_of(built.stdout.strip())
