"""Two network stacks on this machine, joined by a cable, made without root.

Each is held by a process that ends when its input closes, so both go however the controller ends.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.sshd import ORDINARY_ID

# Set aside for documentation (RFC 5737), so nobody's real hosts.
ADDRESSES = {"client": "198.51.100.1", "server": "198.51.100.2"}
LINK = "lan"
"""The interface that is each stack's end of the cable."""
# A spare veth pair in each stack. The agent's relay routes packets into one end, and reads them from the other.
DETOUR_IN = "detour-in"
DETOUR_OUT = "detour-out"
SSH_ON_A_PIPE = "a pipe"
"""The `ssh` of a host whose sshd is reached over its standard input and output. It is only shown, never dialled."""

_GET_UTIL_LINUX = "Install util-linux 2.40 or later, or use pqlab from a checkout, whose `make` installs it."
_REMEDY = (
    "On Ubuntu, allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere check "
    "`user.max_user_namespaces` and `kernel.unprivileged_userns_clone`; start a container with "
    "`--security-opt seccomp=unconfined`. Or use a testbed file of your own hosts."
)


@dataclass(frozen=True)
class Stack:
    """A network stack, known by the process that holds it open."""

    pid: int

    @property
    def enter(self) -> list[str]:
        """The command prefix that runs a program in the stack, with the right to configure the stack."""
        options = ["--user", "--net", "--preserve-credentials", "--keep-caps"]
        return [util_linux("nsenter"), f"--target={self.pid}", *options]


def why_forbidden(testbed: str = "namespaces") -> str:
    """Say why this machine cannot make network stacks for the named `testbed`. Empty if it can."""
    try:
        usage = subprocess.run([util_linux("nsenter"), "--help"], capture_output=True, text=True).stdout
        if "--keep-caps" not in usage:
            return f"the testbed `{testbed}` needs a newer `nsenter`. {_GET_UTIL_LINUX}"
        # Making a second stack uses the namespace's privileges. Ubuntu allows the namespace, but not those.
        command = [*new_user_namespace(), util_linux("unshare"), "--net", "true"]
        tried = subprocess.run(command, capture_output=True, text=True)
    except PqlabError as error:
        return str(error)
    if tried.returncode == 0:
        return ""
    return (
        f"the testbed `{testbed}` needs user namespaces, and this machine forbids them "
        f"({' '.join(tried.stderr.split())}). {_REMEDY}"
    )


@contextlib.contextmanager
def linked_stacks() -> Iterator[dict[str, Stack]]:
    """Make the client's stack and the server's, at their `ADDRESSES`, and give them by role."""
    reason = why_forbidden()
    if reason:
        raise PqlabError(reason)
    with held(*new_user_namespace()) as client, held(*client.enter, util_linux("unshare"), "--net") as server:
        _lay_cable(client, server)
        yield {"client": client, "server": server}


def _lay_cable(client: Stack, server: Stack) -> None:
    program = [sys.executable, "-P", str(Path(__file__).with_name("wiring.py"))]
    arguments = [str(server.pid), ADDRESSES["client"], ADDRESSES["server"], LINK, DETOUR_IN, DETOUR_OUT]
    wired = subprocess.run([*client.enter, *program, *arguments], capture_output=True, text=True)
    if wired.returncode != 0:
        raise PqlabError(
            f"cannot join the two network stacks ({wired.stderr.strip().splitlines()[-1]}). "
            "The kernel needs its veth driver: `sudo modprobe veth`."
        )


def util_linux(name: str) -> str:
    """Give the path of the program `name` of util-linux."""
    return find_program(name, _GET_UTIL_LINUX)


def new_user_namespace() -> list[str]:
    """Give the command prefix that runs a program in a new user namespace and a new network stack."""
    user = os.getuid()
    group = os.getgid()
    if user == 0:  # An sshd that believes itself root tries to become other users, whom the namespace lacks.
        user = ORDINARY_ID
        group = ORDINARY_ID
    own_ids = [f"--map-user={user}", f"--map-group={group}"]
    return [util_linux("unshare"), "--user", *own_ids, "--keep-caps", "--net"]


@contextlib.contextmanager
def held(*launcher: str) -> Iterator[Stack]:
    """Keep the namespaces that the command `launcher` makes, until the `with` statement or the controller ends."""
    with subprocess.Popen(
        [*launcher, "/bin/sh", "-c", "echo; read -r _"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as holder:
        assert holder.stdout is not None
        holder.stdout.readline()  # The shell prints once the namespaces exist.
        yield Stack(holder.pid)
