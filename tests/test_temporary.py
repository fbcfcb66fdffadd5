"""What a killed pqlab leaves in the temporary folder goes when pqlab next starts, and nothing else does."""

import contextlib
import errno
import fcntl
import os
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options, pqlab_command, wait_until
from support.labs import UNSHARE, require_user_namespaces
from support.paths import BIN

from pqlab.temporary import sweep, temporary_folder

HOLD_A_FOLDER = """
from pqlab.temporary import temporary_folder
with temporary_folder("test") as folder:
    (folder / "key").touch()
    print(folder, flush=True)
    input()
"""
DIE_AT_THE_FIRST_FOLDER = """
import os, signal
from pqlab.cli import main
make = os.mkdir
def make_and_die(path, *arguments):
    make(path, *arguments)
    if os.path.basename(path).startswith("pqlab-"):
        os.kill(os.getpid(), signal.SIGKILL)
os.mkdir = make_and_die
main()
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The system's temporary folder, for this process and its children."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@contextlib.contextmanager
def other_pqlab(*launcher):
    """A process that holds a temporary folder, and that folder."""
    command = [*launcher, sys.executable, "-c", HOLD_A_FOLDER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, Path(process.stdout.readline().strip())
        finally:
            process.kill()


def unused_name():
    """A path that pqlab gave to a temporary folder, at which there is nothing now."""
    with temporary_folder("test") as folder:
        return folder


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_importing_pqlab_removes_the_folder_of_a_killed_one(scratch, ending):
    with other_pqlab() as (process, folder):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        process.send_signal(ending)
        process.wait()
    subprocess.run([sys.executable, "-c", "import pqlab"], check=True)
    assert list(scratch.iterdir()) == []


def test_any_command_clears_up_after_a_killed_run(scratch):
    command = [BIN / "pqlab", "run", "handshakes", "--testbed", "local", "--out", "run"]
    with subprocess.Popen([*command, *as_options(ONE_CELL | {"min_duration_s": 60})]) as controller:
        try:
            wait_until(lambda: list(scratch.glob("*/pqlab-agent-*")), "a host has its agent")
        finally:
            controller.kill()
    assert list(scratch.iterdir())
    assert pqlab_command("--help").returncode == 0
    assert list(scratch.iterdir()) == []


def test_a_kill_at_the_instant_when_the_folder_appears_is_cleared_up_too(scratch):
    killed = subprocess.run(
        [sys.executable, "-c", DIE_AT_THE_FIRST_FOLDER, "doctor", "--testbed", "loopback"]
    )
    assert killed.returncode == -signal.SIGKILL
    assert len(list(scratch.iterdir())) == 1
    sweep()
    assert list(scratch.iterdir()) == []


def test_a_killed_new_can_be_repeated(tmp_path):
    project = tmp_path / "project"
    killed = subprocess.run([sys.executable, "-c", DIE_AT_THE_FIRST_FOLDER, "new", project])
    assert killed.returncode == -signal.SIGKILL
    assert pqlab_command("new", project).returncode == 0
    assert (project / "README.md").exists()
    assert list(project.glob("pqlab-*")) == []


def test_the_folder_of_a_stopped_pqlab_stays(scratch):
    with other_pqlab() as (process, folder):
        process.send_signal(signal.SIGSTOP)
        sweep()
        assert (folder / "key").exists()


def test_the_folder_of_a_pqlab_in_another_pid_namespace_stays(scratch):
    require_user_namespaces()
    with other_pqlab(*UNSHARE, "--pid", "--fork", "--kill-child") as (_, folder):
        sweep()
        assert (folder / "key").exists()


@pytest.mark.fast
def test_a_process_keeps_its_own_folders_until_it_leaves_them(scratch):
    with temporary_folder("test") as first, temporary_folder("test") as second:
        sweep()
        assert set(scratch.iterdir()) == {first, second}
    assert list(scratch.iterdir()) == []


@pytest.mark.fast
def test_a_similar_name_a_file_and_a_link_stay(scratch, tmp_path):
    marked = unused_name().name
    as_file = unused_name()
    as_link = unused_name()
    for name in ("pqlab-", "pqlab-results", "pqlab-test-abcdefgh", f"{marked} copy", f"my-{marked}"):
        (scratch / name).mkdir()
    as_file.touch()
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "thesis").touch()
    as_link.symlink_to(tmp_path / "mine")
    before = set(scratch.iterdir())
    sweep()
    assert set(scratch.iterdir()) == before
    assert (tmp_path / "mine" / "thesis").exists()


@pytest.mark.fast
def test_read_only_folders_inside_go_and_links_inside_are_not_followed(scratch, tmp_path):
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "thesis").touch()
    mine.chmod(0o555)
    abandoned = unused_name()
    (abandoned / "cache").mkdir(parents=True)
    (abandoned / "cache" / "link").symlink_to(mine)
    (abandoned / "cache").chmod(0o500)
    sweep()
    assert list(scratch.iterdir()) == []
    assert (mine / "thesis").exists()
    assert stat.S_IMODE(mine.stat().st_mode) == 0o555


@pytest.mark.fast
def test_the_folder_of_another_user_or_machine_stays(scratch, monkeypatch):
    abandoned = unused_name()
    abandoned.mkdir()
    with monkeypatch.context() as patched:
        patched.setattr(os, "geteuid", lambda: os.getuid() + 1)
        sweep()
    with monkeypatch.context() as patched:
        patched.setattr(os, "uname", lambda: os.uname_result(("Linux", "another-node", "", "", "")))
        sweep()
    assert abandoned.exists()
    sweep()
    assert not abandoned.exists()


@pytest.mark.fast
def test_a_sweep_between_making_a_folder_and_locking_it_costs_only_another_try(scratch, monkeypatch):
    lock = fcntl.flock
    swept = []

    def sweep_then_lock(*arguments):
        monkeypatch.setattr(fcntl, "flock", lock)
        swept.extend(scratch.iterdir())
        sweep()
        lock(*arguments)

    monkeypatch.setattr(fcntl, "flock", sweep_then_lock)
    with temporary_folder("test") as folder:
        assert len(swept) == 1
        assert list(scratch.iterdir()) == [folder] != swept


@pytest.mark.fast
def test_where_there_are_no_locks_a_folder_is_given_and_never_swept(scratch, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with temporary_folder("test") as folder:
        sweep()
        assert folder.is_dir()
    assert not folder.exists()
