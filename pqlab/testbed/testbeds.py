"""Testbeds by name or by file. The built-in ones are ordinary testbeds whose hosts pqlab starts."""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pqlab.display import ShownAsTable, frame_of
from pqlab.errors import PqlabError, choose, unknown_name
from pqlab.public_calls import public
from pqlab.temporary import temporary_folder
from pqlab.testbed import controller, namespaces
from pqlab.testbed.five_g import one_machine
from pqlab.testbed.host import Access, Host
from pqlab.testbed.link import Link, LocalLink
from pqlab.testbed.spec import MEASURING_ROLES, HostSpec, TestbedSpec, read_testbed_file
from pqlab.testbed.ssh.config import resolve
from pqlab.testbed.ssh.link import SshLink
from pqlab.testbed.sshd import (
    access_through,
    inherited_environment,
    sshd_on_a_pipe,
    throwaway_sshd,
    why_no_sshd,
)
from pqlab.typed_input import user_path
from pqlab.user_files import refuse_path_from_project

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_TESTBED = "loopback"
LOCAL = "local"
NAMESPACES = "namespaces"
BUILT_IN_NAMES = (DEFAULT_TESTBED, LOCAL, NAMESPACES, *one_machine.NAMES)

_MOST_SUGGESTED_FILES = 10
_USE_LINUX_HOSTS = (
    "Measure on Linux hosts with `--testbed lab.yml`, a file that `pqlab testbed init HOST HOST` writes, or build "
    "the paper from stored runs with `pqlab paper --from RUNS`."
)


@dataclass(frozen=True, repr=False)
class Testbed(ShownAsTable):
    """The hosts to measure on, and the path between them.

    Attributes:
        name: The name of a built-in testbed, or of the testbed's file.
        spec: The keys of the testbed file.
        built_in: Whether pqlab starts the hosts itself, on this machine.
        as_written: The file's keys, before a study or `--path` changed any. `None` without a file.
    """

    name: str
    spec: TestbedSpec
    built_in: bool
    as_written: TestbedSpec | None = None

    def __post_init__(self) -> None:
        if self.built_in:
            controller.require_linux(f"the built-in testbed `{self.name}`", _USE_LINUX_HOSTS)
        elif any(host.is_local for host in self.spec.hosts.values()):
            controller.require_linux(f"{self.name}: a host with `ssh: local`", _USE_LINUX_HOSTS)

    def overview(self) -> "pd.DataFrame":
        """List the hosts, one to a row."""
        return frame_of(
            {
                "host": name,
                "role": host.role,
                "ssh": host.ssh,
                "power": str(host.power),
                "path": self.spec.path,
            }
            for name, host in self.spec.hosts.items()
        )

    @property
    def is_namespaces(self) -> bool:
        """Whether this is the built-in testbed `namespaces`."""
        return self.built_in and self.name == NAMESPACES

    @property
    def is_one_machine_5g(self) -> bool:
        """Whether this is the built-in testbed `5g` or `5g-n6`."""
        return self.built_in and self.name in one_machine.NAMES

    @property
    def has_own_stacks(self) -> bool:
        """Whether pqlab made each host's network stack, and so may change it and has the relay in it."""
        return self.is_namespaces or self.is_one_machine_5g

    def why_unavailable(self) -> str:
        """Say why the testbed cannot provide a client and a server. Empty if it can."""
        if self.spec.is_only_a_core:
            return self._why_a_core_is_not_enough()
        if not self.built_in or self.name == LOCAL:
            return ""
        if self.is_one_machine_5g:
            return one_machine.why_unavailable(self.spec) or why_no_sshd()
        if self.is_namespaces:
            return why_no_sshd() or namespaces.why_forbidden()
        return why_no_sshd()

    def over(self, path: str | None) -> "Testbed":
        """Give the same hosts over another path.

        Args:
            path: `lan` or `5g`. With `None`, the testbed stays as it is.
        """
        if path is None:
            return self
        chosen = choose("path", path, ("lan", "5g"))
        return replace(self, spec=self.spec.model_copy(update={"path": chosen}))

    def open_hosts(self) -> contextlib.AbstractContextManager[list[Host]]:
        """Give the hosts on the path, not yet connected, for a `with` statement. Leaving it closes them."""
        if self.spec.is_only_a_core:
            raise PqlabError(self._why_a_core_is_not_enough())
        on_the_path = {
            name: host
            for name, host in self.spec.hosts.items()
            if host.role in MEASURING_ROLES or self.spec.path == "5g"
        }
        if self.is_one_machine_5g:
            return one_machine.open_hosts(self.spec, on_the_path)
        return self._open_each(on_the_path)

    def _why_a_core_is_not_enough(self) -> str:
        return (
            f"the only host of {self.name} is a core, which is enough only for `pqlab run registration`. Add one "
            "host with `role: server` and at least one with `role: client`, or `sbi` for the sidecar study."
        )

    @contextlib.contextmanager
    def _open_each(self, specs: dict[str, HostSpec]) -> Iterator[list[Host]]:
        with contextlib.ExitStack() as opened:
            stacks = {}
            if self.is_namespaces:
                stacks = opened.enter_context(namespaces.linked_stacks())
            hosts = []
            for name, spec in specs.items():
                if self.built_in:
                    host = self._start_built_in(name, spec, stacks.get(name), opened)
                else:
                    host = Host(name, spec, self.spec.silence_s, self._access_as_declared(spec))
                opened.callback(host.close)
                hosts.append(host)
            yield hosts

    def _start_built_in(
        self, name: str, spec: HostSpec, stack: namespaces.Stack | None, opened: contextlib.ExitStack
    ) -> Host:
        if spec.is_local:
            workdir = str(opened.enter_context(temporary_folder("local")))
            access = self._access_as_declared(spec)
        else:
            environment = inherited_environment()
            starting = sshd_on_a_pipe(environment, stack.enter) if stack else throwaway_sshd(environment)
            sshd = opened.enter_context(starting)
            workdir = str(sshd.home)
            access = access_through(sshd, self.spec.silence_s)
        return Host(name, spec.model_copy(update={"workdir": workdir}), self.spec.silence_s, access)

    def _access_as_declared(self, spec: HostSpec) -> Access:
        return Access(functools.partial(self._open_link, spec), functools.partial(self._login_options, spec))

    def _open_link(self, spec: HostSpec) -> Link:
        if spec.is_local:
            return LocalLink(self.spec.silence_s)
        endpoint = resolve(spec.ssh, self.spec.ssh_config)
        return SshLink(endpoint, self.spec.silence_s)

    def _login_options(self, spec: HostSpec) -> list[str]:
        if not spec.is_local:
            return resolve(spec.ssh, self.spec.ssh_config).port_and_user_options
        if self.built_in:
            raise PqlabError(
                "the testbed `local` has no SSH server to log in to. Use the testbed `loopback`."
            )
        raise PqlabError(
            "its `ssh` is `local`, so pqlab knows of no SSH server there to log in to. "
            "Write its user and address instead, as in `ssh: me@localhost`."
        )


def unless_named(built_in: str) -> Testbed:
    """Load the testbed that a study uses when the user names none.

    Where that is `loopback` and this machine has no sshd, `local` takes its place.
    """
    if built_in == DEFAULT_TESTBED and why_no_sshd():
        return load_testbed(LOCAL)
    return load_testbed(built_in)


@public
def load_testbed(name_or_file: str | Path) -> Testbed:
    """Read and check a testbed. Nothing is started or dialled.

    Every host must be Linux. On another system, a testbed that has this machine as a host is refused.

    Args:
        name_or_file: `loopback`, `local`, `namespaces`, `5g`, `5g-n6`, or the path of a testbed file.
    """
    name = str(name_or_file).strip().casefold()
    if isinstance(name_or_file, str) and name in BUILT_IN_NAMES:
        return Testbed(name, _built_in_spec(name), built_in=True)
    file = user_path(name_or_file)
    if not os.path.exists(file):  # noqa: PTH110 (`Path.exists` raises on a name that is too long)
        refuse_path_from_project(file)
        yaml_files = sorted(file.parent.glob("*.y*ml"))
        # conda's environment.yml is no testbed.
        neighbours = [str(path) for path in yaml_files if path.stem != "environment"]
        choices = [*BUILT_IN_NAMES, *neighbours[:_MOST_SUGGESTED_FILES]]
        raise PqlabError(
            f"{unknown_name('testbed', name_or_file, choices)} Or give the path of a testbed file."
        )
    spec = read_testbed_file(file)
    placed = spec.on_the_core_host() if spec.is_only_a_core and spec.sbi else spec
    return Testbed(file.name, placed, built_in=False, as_written=spec)


def _built_in_spec(name: str) -> TestbedSpec:
    if name in one_machine.NAMES:
        return one_machine.spec_of(name)
    ssh_by_testbed = {DEFAULT_TESTBED: "127.0.0.1", LOCAL: "local", NAMESPACES: namespaces.SSH_ON_A_PIPE}
    hosts = {role: HostSpec(role=role, ssh=ssh_by_testbed[name]) for role in MEASURING_ROLES}
    spec = TestbedSpec(path="loopback", hosts=hosts)
    if name != NAMESPACES:
        return spec
    # A testbed file may neither say `path: emulated` nor give a client an address, so these skip its checks.
    for role, address in namespaces.ADDRESSES.items():
        hosts[role] = hosts[role].model_copy(update={"address": address})
    return spec.model_copy(update={"path": "emulated", "hosts": hosts})
