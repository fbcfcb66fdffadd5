"""A real sshd, with throwaway keys, that cannot outlive its controller."""

import contextlib
import os
import pwd
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh_config import Endpoint

ORDINARY_ID = 1000
"""The user and group that root becomes in a user namespace."""

_USE_LOCAL = "Install OpenSSH's server, or use the testbed `local`, which needs no SSH."
_START_PATIENCE_S = 20
_PIPE_PORT = 2222  # Nothing listens on it, but a known_hosts line needs one.
_NSS_WRAPPER = Path(sys.prefix).resolve() / "lib" / "libnss_wrapper.so"

# Waits for its input to close, which happens however the controller ends, then cleans up.
_KEEPER = 'folder=$1; shift; "$@" </dev/null & read -r _; kill $!; wait; rm -rf -- "$folder"'


@dataclass(frozen=True)
class Sshd:
    endpoint: Endpoint
    home: Path


@dataclass(frozen=True)
class _Folder:
    """An sshd's folder, as the controller and as the sshd see it."""

    outside: Path
    inside: Path


def inherited_environment() -> dict[str, str]:
    """For a built-in host's sessions, so that the same programs and sensors are in view as in the user's shell."""
    return {name: os.environ[name] for name in ("PATH", "PQLAB_SYSFS") if name in os.environ}


def why_no_sshd() -> str:
    """Empty if this machine has what the built-in testbeds' SSH servers need."""
    try:
        for program in ("sshd", "ssh-keygen"):
            find_program(program, _USE_LOCAL)
    except PqlabError as error:
        return str(error)
    if os.getuid() == 0 and not _NSS_WRAPPER.exists():
        return "as root, sshd needs the accounts that `make env` gives it. Run as an ordinary user, or use `local`."
    return ""


@contextlib.contextmanager
def throwaway_sshd(
    environment: Mapping[str, str] | None = None, launcher: Sequence[str] = ()
) -> Iterator[Sshd]:
    """`environment` is set in each session. `launcher` is a command that runs sshd, such as nsenter."""
    with _prepared(environment, _free_port()) as (folder, sshd):
        if os.getuid() == 0:
            Path("/var/empty").mkdir(mode=0o755, exist_ok=True)  # As root, sshd confines itself to it.
        with _kept(folder, [*launcher, *_command(_Folder(folder, folder), "-D", 0)]):
            _await_listening(folder / "sshd.log")
            yield sshd


@contextlib.contextmanager
def sshd_on_a_pipe(environment: Mapping[str, str], launcher: Sequence[str]) -> Iterator[Sshd]:
    """For a user namespace that no network reaches: each connection starts an sshd, as inetd would."""
    with _prepared(environment, _PIPE_PORT) as (folder, sshd), _kept(folder, ["true"]):
        yield _on_a_pipe(sshd, launcher, _Folder(folder, folder))


def sshd_in_a_mount_namespace(
    environment: Mapping[str, str], launcher: Sequence[str], *, outside: Path, inside: Path
) -> Sshd:
    """As `sshd_on_a_pipe`, in an empty folder that goes with the namespace and has another path within it."""
    folder = _Folder(outside, inside)
    return _on_a_pipe(_lay_out(folder, _PIPE_PORT, environment), launcher, folder)


def _on_a_pipe(sshd: Sshd, launcher: Sequence[str], folder: _Folder) -> Sshd:
    command = shlex.join([*launcher, *_command(folder, "-i", ORDINARY_ID)])
    proxy_command = f"{command} 2>>{shlex.quote(str(folder.outside / 'sshd.log'))}"
    return replace(sshd, endpoint=replace(sshd.endpoint, proxy_command=proxy_command))


@contextlib.contextmanager
def _prepared(environment: Mapping[str, str] | None, port: int) -> Iterator[tuple[Path, Sshd]]:
    if reason := why_no_sshd():
        raise PqlabError(reason)
    with tempfile.TemporaryDirectory(prefix="pqlab-sshd-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        yield folder, _lay_out(_Folder(folder, folder), port, environment or {})


def _lay_out(folder: _Folder, port: int, environment: Mapping[str, str]) -> Sshd:
    _write_config(folder, port, environment)
    return Sshd(_write_keys(folder.outside, port), folder.inside / "home")


@contextlib.contextmanager
def _kept(folder: Path, command: Sequence[str]) -> Iterator[None]:
    with (
        (folder / "sshd.log").open("w") as log,
        subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "sh", folder, *command],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ),
    ):
        yield


def _command(folder: _Folder, mode: str, id_of_root: int) -> list[str]:
    sshd = find_program("sshd", _USE_LOCAL)
    config = folder.inside / "sshd_config"
    return [*_accounts_for_root(folder, id_of_root), sshd, mode, "-e", "-f", str(config)]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _write_keys(folder: Path, port: int) -> Endpoint:
    for key in ("host_key", "user_key"):
        options = ["-q", "-t", "ed25519", "-N", "", "-C", "pqlab", "-f", str(folder / key)]
        subprocess.run([find_program("ssh-keygen", _USE_LOCAL), *options], check=True)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host_key.pub').read_text()}")
    user = pwd.getpwuid(os.getuid()).pw_name
    return Endpoint("127.0.0.1", port, user, (folder / "known_hosts",), (folder / "user_key",))


def _write_config(folder: _Folder, port: int, environment: Mapping[str, str]) -> None:
    (folder.outside / "home").mkdir()
    # A home of its own keeps the user's shell start-up files, and their delay, out of each session.
    variables = {"HOME": str(folder.inside / "home"), **environment}
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": f'"{folder.inside}/host_key"',
        "AuthorizedKeysFile": f'"{folder.inside}/user_key.pub"',
        "AuthenticationMethods": "publickey",
        "PidFile": "none",
        "StrictModes": "no",
        "PermitUserRC": "no",
        "Subsystem": "sftp internal-sftp",
        "SetEnv": " ".join(f'"{key}={value}"' for key, value in variables.items()),
    }
    lines = (f"{key} {value}\n" for key, value in settings.items())
    (folder.outside / "sshd_config").write_text("".join(lines))


def _accounts_for_root(folder: _Folder, own_id: int) -> list[str]:
    """As root, sshd wants an account named `sshd`. `own_id` is the id that it will see as its own."""
    if os.getuid() != 0:
        return []
    # A list of our own also gives root a plain shell, and a password field that is not "locked".
    root = pwd.getpwuid(0).pw_name
    accounts = f"{root}:*:{own_id}:{own_id}::{folder.inside}/home:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
    (folder.outside / "passwd").write_text(accounts)
    (folder.outside / "group").write_text(f"{root}:x:{own_id}:\nsshd:x:65534:\n")
    files = [f"NSS_WRAPPER_PASSWD={folder.inside}/passwd", f"NSS_WRAPPER_GROUP={folder.inside}/group"]
    return ["env", f"LD_PRELOAD={_NSS_WRAPPER}", *files]


def _await_listening(log: Path) -> None:
    deadline = time.monotonic() + _START_PATIENCE_S
    while "Server listening" not in (said := log.read_text()):
        if time.monotonic() > deadline:
            raise PqlabError(f"sshd did not start on 127.0.0.1 ({' '.join(said.split())}). {_USE_LOCAL}")
        time.sleep(0.01)
