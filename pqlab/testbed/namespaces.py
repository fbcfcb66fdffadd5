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
LINK, DETOUR_IN, DETOUR_OUT = "lan", "detour-in", "detour-out"
"""Each stack's interfaces: its end of the cable, and a spare pair for the agent's relay."""
SSH_ON_A_PIPE = "a pipe"
"""The `ssh` of a host whose sshd is reached over its standard input and output. It is only shown, never dialled."""

_GET_UTIL_LINUX = "Install util-linux 2.40 or later, or run `make env`."
_REMEDY = (
    "On Ubuntu, allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere check "
    "`user.max_user_namespaces` and `kernel.unprivileged_userns_clone`; start a container with "
    "`--security-opt seccomp=unconfined`. Or use a testbed file of your own hosts."
)


@dataclass(frozen=True)
class Stack:
    pid: int

    @property
    def enter(self) -> list[str]:
        """Put before a command, this runs it in the stack, with the right to configure it."""
        options = ["--user", "--net", "--preserve-credentials", "--keep-caps"]
        return [util_linux("nsenter"), f"--target={self.pid}", *options]


def why_forbidden(testbed: str = "namespaces") -> str:
    """Empty if this machine lets us make the stacks."""
    try:
        if (
            "--keep-caps"
            not in subprocess.run([util_linux("nsenter"), "--help"], capture_output=True, text=True).stdout
        ):
            return f"the testbed `{testbed}` needs a newer `nsenter`. {_GET_UTIL_LINUX}"
        # Ubuntu lets the namespace be made, and then refuses its privileges.
        tried = subprocess.run(
            [*new_user_namespace(), util_linux("unshare"), "--net", "true"], capture_output=True, text=True
        )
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
    """The client's stack and the server's, at their `ADDRESSES`."""
    if reason := why_forbidden():
        raise PqlabError(reason)
    with held(*new_user_namespace()) as client, held(*client.enter, util_linux("unshare"), "--net") as server:
        wiring = Path(__file__).with_name("wiring.py")
        arguments = [str(server.pid), ADDRESSES["client"], ADDRESSES["server"], LINK, DETOUR_IN, DETOUR_OUT]
        wired = subprocess.run(
            [*client.enter, sys.executable, "-P", wiring, *arguments], capture_output=True, text=True
        )
        if wired.returncode != 0:
            raise PqlabError(
                f"cannot join the two network stacks ({wired.stderr.strip().splitlines()[-1]}). "
                "The kernel needs its veth driver: `sudo modprobe veth`."
            )
        yield {"client": client, "server": server}


def util_linux(name: str) -> str:
    return find_program(name, _GET_UTIL_LINUX)


def new_user_namespace() -> list[str]:
    # An sshd that believes itself root tries to become other users, whom the namespace lacks.
    user, group = (os.getuid(), os.getgid()) if os.getuid() else (ORDINARY_ID, ORDINARY_ID)
    return [
        util_linux("unshare"),
        "--user",
        f"--map-user={user}",
        f"--map-group={group}",
        "--keep-caps",
        "--net",
    ]


@contextlib.contextmanager
def held(*launcher: str) -> Iterator[Stack]:
    with subprocess.Popen(
        [*launcher, "/bin/sh", "-c", "echo; read -r _"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as holder:
        assert holder.stdout is not None
        holder.stdout.readline()
        yield Stack(holder.pid)
