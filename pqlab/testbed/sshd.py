"""A real sshd, with throwaway keys, that cannot outlive its controller."""

import contextlib
import functools
import os
import pwd
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.temporary import require_room, temporary_errors, temporary_folder
from pqlab.testbed.host import Access
from pqlab.testbed.ports import reserved_port
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh.config import Endpoint
from pqlab.testbed.ssh.link import SshLink

ORDINARY_ID = 1000
"""The user and group that root becomes in a user namespace."""

_USE_LOCAL = "Install OpenSSH's server, or use the testbed `local`, which needs no SSH."
_START_PATIENCE_S = 20
_POLL_S = 0.01
_PORT_IN_OWN_STACK = 2222
_HOST_KEY_ALIAS = "pqlab-host"
"""The name under which another host's `ssh` finds the host key, whichever address it dials."""
_NSS_WRAPPER = Path(sys.prefix).resolve() / "lib" / "libnss_wrapper.so"

# Runs a command until its own input closes, which happens however the controller ends.
_KEEP_RUNNING = '"$@" </dev/null & read -r _; kill $!; wait'
# Does the same, and then removes the folder $1, so that its keys need not wait for the next sweep.
_KEEP_THEN_REMOVE = f'folder=$1; shift; {_KEEP_RUNNING}; rm -rf -- "$folder"'


@dataclass(frozen=True)
class Sshd:
    """The SSH server of one built-in host."""

    endpoint: Endpoint
    """How the controller reaches it."""
    home: Path
    login_options: Callable[[], list[str]]
    """Gives the options with which `ssh` on another built-in host reaches it."""


@dataclass(frozen=True)
class _Folder:
    """An sshd's folder, as the controller and as the sshd see it."""

    outside: Path
    inside: Path

    @property
    def home(self) -> Path:
        return self.inside / "home"

    @property
    def log(self) -> Path:
        return self.outside / "sshd.log"


def access_through(sshd: Sshd, silence_s: float) -> Access:
    """The ways into the host that `sshd` serves. A connection counts as lost after `silence_s` seconds."""
    return Access(functools.partial(SshLink, sshd.endpoint, silence_s), sshd.login_options)


def inherited_environment() -> dict[str, str]:
    """The variables that give a built-in host the same programs and sensors as the user's shell."""
    return {name: os.environ[name] for name in ("PATH", "PQLAB_SYSFS") if name in os.environ}


def why_no_sshd() -> str:
    """Say what this machine lacks for the built-in testbeds' SSH servers. Empty if it lacks nothing."""
    try:
        for program in ("sshd", "ssh-keygen"):
            find_program(program, _USE_LOCAL)
    except PqlabError as error:
        return str(error)
    if _is_root() and not _NSS_WRAPPER.exists():
        return (
            "as root, sshd needs the accounts that a checkout's environment gives it. "
            "Run as an ordinary user, or use `local`."
        )
    return ""


@contextlib.contextmanager
def throwaway_sshd(
    environment: Mapping[str, str] | None = None, launcher: Sequence[str] = ()
) -> Iterator[Sshd]:
    """Run an sshd on a free port of 127.0.0.1.

    Args:
        environment: The variables that are set in each session.
        launcher: A command that runs sshd, such as nsenter.
    """
    port = reserved_port()
    with _temporary_folder() as folder:
        endpoint = _lay_out(folder, port, environment or {}, id_of_root=0)
        if _is_root():
            Path("/var/empty").mkdir(mode=0o755, exist_ok=True)  # As root, sshd confines itself to it.
        command = [*launcher, *_sshd_command(folder, "-D", f"-oListenAddress=127.0.0.1:{port}")]
        with _keeper(folder, _KEEP_THEN_REMOVE, [str(folder.outside), *command]):
            _await_listening(folder)
            yield Sshd(endpoint, folder.home, functools.partial(_login_options, folder, endpoint))


@contextlib.contextmanager
def sshd_on_a_pipe(environment: Mapping[str, str], launcher: Sequence[str]) -> Iterator[Sshd]:
    """Serve a host in a network stack of its own, which the controller has no route to.

    Each of the controller's connections starts an sshd on a pipe, as inetd would.

    Args:
        environment: The variables that are set in each session.
        launcher: A command that runs sshd in the host's namespaces.
    """
    with (
        _temporary_folder() as folder,
        _keeper(folder, _KEEP_THEN_REMOVE, [str(folder.outside), "true"]),
        _in_own_stack(folder, environment, launcher) as sshd,
    ):
        yield sshd


def sshd_in_a_mount_namespace(
    environment: Mapping[str, str], launcher: Sequence[str], *, outside: Path, inside: Path
) -> contextlib.AbstractContextManager[Sshd]:
    """As `sshd_on_a_pipe`, for a host that has a mount namespace too.

    Args:
        environment: The variables that are set in each session.
        launcher: A command that runs sshd in the host's namespaces.
        outside: An empty folder that goes with the namespace, as the controller sees it.
        inside: The same folder, as the host sees it.
    """
    return _in_own_stack(_Folder(outside, inside), environment, launcher)


@contextlib.contextmanager
def _in_own_stack(folder: _Folder, environment: Mapping[str, str], launcher: Sequence[str]) -> Iterator[Sshd]:
    endpoint = _lay_out(folder, _PORT_IN_OWN_STACK, environment, id_of_root=ORDINARY_ID)
    on_a_pipe = shlex.join([*launcher, *_sshd_command(folder, "-i")])
    endpoint = replace(endpoint, proxy_command=f"{on_a_pipe} 2>>{shlex.quote(str(folder.log))}")
    # Only the testbed's other hosts can reach any address of this stack.
    listener = [*launcher, *_sshd_command(folder, "-D", f"-oListenAddress=0.0.0.0:{endpoint.port}")]

    with contextlib.ExitStack() as started:

        @functools.cache
        def listen_for_logins() -> None:
            started.enter_context(_keeper(folder, _KEEP_RUNNING, listener))
            _await_listening(folder)

        def login_options() -> list[str]:
            listen_for_logins()
            return _login_options(folder, endpoint)

        yield Sshd(endpoint, folder.home, login_options)


def _login_options(folder: _Folder, endpoint: Endpoint) -> list[str]:
    """The options with which `ssh` logs in to this sshd, and reads none of the user's settings or keys."""
    settings = {
        "IdentityFile": f'"{folder.inside}/user_key"',
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "UserKnownHostsFile": f'"{folder.inside}/known_hosts"',
        "GlobalKnownHostsFile": os.devnull,
        "HostKeyAlias": _HOST_KEY_ALIAS,
        "StrictHostKeyChecking": "yes",
    }
    options = [f"-o{key}={value}" for key, value in settings.items()]
    return ["-F", os.devnull, *options, *endpoint.port_and_user_options]


@contextlib.contextmanager
def _temporary_folder() -> Iterator[_Folder]:
    reason = why_no_sshd()
    if reason:
        raise PqlabError(reason)
    with temporary_folder("sshd") as folder:
        yield _Folder(outside=folder, inside=folder)


@contextlib.contextmanager
def _keeper(folder: _Folder, script: str, arguments: Sequence[str]) -> Iterator[None]:
    """Run one of the `_KEEP` scripts. Leaving closes its input, and waits for it to end."""
    command = ["/bin/sh", "-c", script, "sh", *arguments]
    with (
        folder.log.open("a") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True),
    ):
        yield


def _sshd_command(folder: _Folder, *options: str) -> list[str]:
    sshd = [find_program("sshd", _USE_LOCAL), *options, "-e", "-f", str(folder.inside / "sshd_config")]
    if _is_root():
        return ["env", *_own_accounts_variables(folder), *sshd]
    return sshd


def _is_root() -> bool:
    return os.getuid() == 0


def _lay_out(folder: _Folder, port: int, environment: Mapping[str, str], id_of_root: int) -> Endpoint:
    """Write every file that the sshd needs. If the controller is root, the sshd's own id is `id_of_root`."""
    with temporary_errors(folder.outside):
        if _is_root():
            _write_own_accounts(folder, id_of_root)
        _provide_ssh(folder, id_of_root)
        _write_config(folder, environment)
        return _write_keys(folder.outside, port)


def _make_key(file: Path) -> None:
    keygen = find_program("ssh-keygen", _USE_LOCAL)
    command = [keygen, "-q", "-t", "ed25519", "-N", "", "-C", "pqlab", "-f", str(file)]
    made = subprocess.run(command, capture_output=True, text=True)
    if made.returncode != 0:
        require_room(file.parent)
        raise PqlabError(f"ssh-keygen could not make a key ({' '.join(made.stderr.split())}). {_USE_LOCAL}")


def _write_keys(folder: Path, port: int) -> Endpoint:
    _make_key(folder / "host_key")
    _make_key(folder / "user_key")
    host_key = (folder / "host_key.pub").read_text()
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port},{_HOST_KEY_ALIAS} {host_key}")
    return Endpoint(
        hostname="127.0.0.1",
        port=port,
        user=pwd.getpwuid(os.getuid()).pw_name,
        known_hosts_files=(folder / "known_hosts",),
        identity_files=(folder / "user_key",),
        # sshd starts commands in the account's home, where a user's study expects them. $HOME is another folder.
        may_leave_home=False,
    )


def _write_config(folder: _Folder, environment: Mapping[str, str]) -> None:
    # A home of its own keeps the user's shell start-up files, and their delay, out of each session.
    (folder.outside / "home").mkdir()
    variables = {"HOME": str(folder.home), **environment}
    variables["PATH"] = f"{folder.inside}/bin:{environment.get('PATH', os.defpath)}"
    settings = {
        "HostKey": f'"{folder.inside}/host_key"',
        "AuthorizedKeysFile": f'"{folder.inside}/user_key.pub"',
        "AuthenticationMethods": "publickey",
        "PidFile": "none",
        "StrictModes": "no",
        "PermitUserRC": "no",
        "Subsystem": "sftp internal-sftp",
        "SetEnv": " ".join(f'"{key}={value}"' for key, value in variables.items()),
    }
    lines = [f"{key} {value}\n" for key, value in settings.items()]
    (folder.outside / "sshd_config").write_text("".join(lines))


def _provide_ssh(folder: _Folder, id_of_root: int) -> None:
    """Put pqlab's pinned `ssh` first on the sessions' PATH, since the system's may be too old for ML-KEM."""
    (folder.outside / "bin").mkdir()
    provided = folder.outside / "bin" / "ssh"
    try:
        ssh = find_program("ssh", _USE_LOCAL)
    except PqlabError:
        return  # Only a study that logs in needs it, and its rehearsal will say so.
    if not _is_root() or id_of_root == 0:
        provided.symlink_to(ssh)
        return
    # ssh refuses to run under an id that has no account.
    command = shlex.join(["env", *_own_accounts_variables(folder), ssh])
    provided.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    provided.chmod(0o755)


def _write_own_accounts(folder: _Folder, id_of_root: int) -> None:
    """Write a passwd and a group file. As root, sshd wants an account named `sshd`, which the system may lack."""
    # A list of our own also gives root a plain shell, and a password field that is not "locked".
    root = pwd.getpwuid(0).pw_name
    accounts = (
        f"{root}:*:{id_of_root}:{id_of_root}::{folder.home}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
    )
    (folder.outside / "passwd").write_text(accounts)
    (folder.outside / "group").write_text(f"{root}:x:{id_of_root}:\nsshd:x:65534:\n")


def _own_accounts_variables(folder: _Folder) -> list[str]:
    """The variables that show a program the accounts of `_write_own_accounts` in place of the system's."""
    return [
        f"LD_PRELOAD={_NSS_WRAPPER}",
        f"NSS_WRAPPER_PASSWD={folder.inside}/passwd",
        f"NSS_WRAPPER_GROUP={folder.inside}/group",
    ]


def _await_listening(folder: _Folder) -> None:
    deadline = time.monotonic() + _START_PATIENCE_S
    while "Server listening" not in folder.log.read_text():
        if time.monotonic() > deadline:
            require_room(folder.outside)
            said = " ".join(folder.log.read_text().split())
            raise PqlabError(f"sshd did not start ({said}). {_USE_LOCAL}")
        time.sleep(_POLL_S)
