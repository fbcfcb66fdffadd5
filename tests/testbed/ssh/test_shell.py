"""Commands and uploads come through any login shell unchanged, whatever its start-up files do."""

import contextlib
import os
import pwd
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.paths import BIN
from support.ssh_setups import PATIENCE_S

import pqlab
from pqlab.errors import HostError, PqlabError
from pqlab.testbed import sshd
from pqlab.testbed.ssh.link import SshLink

NOISE = "echo Welcome\necho Careful > /dev/stderr\nprintf 'no newline'\ncd /\n"
START_UP_FILES = [".bashrc", ".cshrc", ".zshenv", ".config/fish/config.fish", ".ssh/rc"]
AWKWARD = [
    "",
    "a b",
    "it's",
    '"',
    "\\",
    "\\n\\0101\\c",
    "a\nb\n",
    "!x !!",
    "$HOME `id` $(id)",
    "*",
    "%s",
    "é→",
    "~",
]


def from_the_system(name):
    program = shutil.which(name, path=os.defpath)
    missing = pytest.mark.skipif(program is None, reason=f"needs {name}")
    return pytest.param(program, id=name, marks=[pytest.mark.extra, missing])


def deploy(pi):
    """Connect and upload the agent as a campaign does, and give the host's workdir."""
    hosts = {"ue1": {"role": "client", "ssh": "local"}, "ue2": {"role": "server", "ssh": "pi"}}
    file = pi.folder / "lab.yml"
    file.write_text(yaml.safe_dump({"path": "loopback", "hosts": hosts}))
    with pqlab.load_testbed(file).open_hosts() as opened:
        (host,) = (host for host in opened if host.name == "ue2")
        host.connect()
        host.deploy()
        return host.workdir


@pytest.fixture
def pi(pi):
    pi.configure(pi.accepted_key())
    return pi


@pytest.mark.parametrize(
    "shell", ["/bin/sh", "/bin/bash", *map(from_the_system, ["dash", "tcsh", "bsd-csh", "fish", "zsh"])]
)
def test_a_noisy_login_shell_on_a_host_without_sftp(pi, shell):
    for name in START_UP_FILES:
        (pi.home / name).parent.mkdir(parents=True, exist_ok=True)
        (pi.home / name).write_text(NOISE)
    pi.start_sshd(shell)
    assert pi.ssh()
    assert "no newline" in what_ssh_prints(pi)
    arguments = [*AWKWARD, "long'!" * 1000]
    with pi.link() as link:
        assert link.run("printf", "%s|", *arguments).output == "|".join(arguments) + "|"
        ran = link.run("sh", "-c", "pwd; cat; echo wrong >&2; exit 3", text="input")
        assert (ran.status, ran.output, ran.stderr) == (3, f"{pi.home}\ninput", "wrong")
        assert link.run("no-such-program").status == 127
    assert deploy(pi) == f"{pi.home}/.cache/pqlab"


def what_ssh_prints(pi):
    return subprocess.run(
        [BIN / "ssh", "-nF", pi.config, "pi", "true"], capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize("busybox", [from_the_system("busybox")])
def test_a_host_with_nothing_but_busybox(pi, busybox):
    programs = pi.folder / "bin"
    programs.mkdir()
    subprocess.run([busybox, "--install", "-s", programs], check=True)
    pi.start_sshd(programs / "ash", SetEnv=f"PATH={programs}")
    assert pi.ssh()
    assert deploy(pi) == f"{pi.home}/.cache/pqlab"


def test_an_upload_arrives_whole_or_says_why_not(pi):
    file = pi.folder / "file"
    file.write_bytes(random.Random(1).randbytes(5_000_000))
    (pi.home / ".bashrc").write_text(NOISE)
    pi.start_sshd("/bin/bash", Subsystem=f"sftp {BIN.parent}/libexec/sftp-server")
    assert pi.ssh()
    with pi.link() as link:
        link.upload(file, "a 'copy'")
        assert (pi.home / "a 'copy'").read_bytes() == file.read_bytes()
        with pytest.raises(OSError, match=r"^cat: .*No space left"):
            link.upload(file, "/dev/full")
        assert link.run("true").status == 0


def test_an_upload_that_fails_leaves_nothing_behind(pi):
    (pi.home / ".bashrc").write_text("trap '' XFSZ; ulimit -f 100\n")
    pi.start_sshd("/bin/bash")
    with pytest.raises(PqlabError, match=r"^ue2: cannot upload the agent .*File too large.*`workdir`"):
        deploy(pi)
    assert not list((pi.home / ".cache/pqlab").iterdir())


def stand_in(pi, program, script):
    """Start the host with `script` in place of one of its programs."""
    file = pi.folder / "bin" / program
    file.parent.mkdir()
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    pi.start_sshd(SetEnv=f"PATH={file.parent}:{os.defpath}")


@pytest.mark.parametrize(
    ("program", "script", "says"),
    [("cat", "head -c -1", "only a part arrived"), ("mv", "echo No space left >&2; exit 1", "No space left")],
    ids=["its last byte is lost", "it cannot be renamed"],
)
def test_an_upload_that_fails_at_its_end_is_not_installed(pi, program, script, says):
    stand_in(pi, program, script)
    with pytest.raises(PqlabError, match=f"cannot upload the agent .*{says}"):
        deploy(pi)
    assert not list((pi.home / ".cache/pqlab").iterdir())


def test_old_remains_of_uploads_are_cleared_even_if_the_disk_is_full(pi):
    workdir = pi.home / ".cache/pqlab"
    workdir.mkdir(parents=True)
    abandoned = workdir / "pqlab-agent-1.1.partial"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    in_progress = workdir / "pqlab-agent-1.2.partial"
    in_progress.touch()
    stand_in(pi, "cat", "exec /bin/cat > /dev/full")
    with pytest.raises(PqlabError, match="No space left"):
        deploy(pi)
    assert list(workdir.iterdir()) == [in_progress]


def test_a_built_in_host_starts_commands_in_the_accounts_home_and_not_in_its_own(tmp_path):
    with (
        sshd.throwaway_sshd({"HOME": str(tmp_path)}) as server,
        contextlib.closing(SshLink(server.endpoint, PATIENCE_S)) as link,
    ):
        # Root gets a stand-in account.
        home = server.home if os.getuid() == 0 else Path(pwd.getpwuid(os.getuid()).pw_dir)
        assert link.run("pwd", "-P").output == f"{home.resolve()}\n"
        assert link.run("printenv", "HOME").output == f"{tmp_path}\n"


def test_a_forced_command_is_named(pi):
    pi.start_sshd(ForceCommand="echo Please log in as pi")
    assert pi.ssh()
    with pytest.raises(PqlabError, match=r"it said: Please log in as pi.*no forced command"):
        deploy(pi)


@pytest.mark.slow
def test_a_start_up_file_that_starts_another_shell_is_named(pi):
    (pi.home / ".bashrc").write_text("exec /bin/sh\n")
    pi.start_sshd("/bin/bash")
    assert pi.ssh()
    with pi.link() as link:
        link.patience_s = 3  # Opening the session must fit in it too, on a busy machine.
        with pytest.raises(HostError, match="nor start another shell"):
            link.run("true")
