"""Testbeds by name or by file. The built-in ones are ordinary testbeds whose hosts pqlab starts."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pqlab.display import ShownAsTable, frame_of
from pqlab.errors import PqlabError, choose, unknown_name
from pqlab.testbed import namespaces, ssh_config
from pqlab.testbed.five_g import one_machine
from pqlab.testbed.host import Host
from pqlab.testbed.link import Link, LocalLink
from pqlab.testbed.spec import HostSpec, TestbedSpec, read_testbed_file
from pqlab.testbed.ssh_link import SshLink
from pqlab.testbed.sshd import inherited_environment, sshd_on_a_pipe, throwaway_sshd, why_no_sshd
from pqlab.typed_input import user_path

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_TESTBED = "loopback"
MEASURING_ROLES = ("server", "client")

NAMESPACES = "namespaces"

_BUILT_IN_SSH = {"loopback": "127.0.0.1", "local": "local", NAMESPACES: "a pipe"}


@dataclass(frozen=True, repr=False)
class Testbed(ShownAsTable):
    name: str
    spec: TestbedSpec
    built_in: bool

    def overview(self) -> "pd.DataFrame":
        return frame_of(
            {"host": name, "role": host.role, "ssh": host.ssh, "power": host.power, "path": self.spec.path}
            for name, host in self.spec.hosts.items()
        )

    @property
    def is_namespaces(self) -> bool:
        return self.built_in and self.name == NAMESPACES

    @property
    def is_one_machine_5g(self) -> bool:
        return self.built_in and self.name in one_machine.NAMES

    @property
    def has_own_stacks(self) -> bool:
        """Whether pqlab made each host's network stack, and so may change it and has the relay in it."""
        return self.is_namespaces or self.is_one_machine_5g

    def why_unavailable(self) -> str:
        """Empty unless this machine cannot provide the testbed."""
        if not self.built_in or self.name == "local":
            return ""
        if self.is_one_machine_5g:
            return one_machine.why_unavailable(self.spec) or why_no_sshd()
        return why_no_sshd() or (namespaces.why_forbidden() if self.is_namespaces else "")

    def over(self, path: str | None) -> "Testbed":
        """The same hosts over another path, such as `lan` beside `5g`."""
        if path is None:
            return self
        return replace(self, spec=self.spec.model_copy(update={"path": choose("path", path, ("lan", "5g"))}))

    def open_hosts(self) -> contextlib.AbstractContextManager[list[Host]]:
        """The hosts on the path, not yet connected. Leaving closes them."""
        on_the_path = {
            name: host
            for name, host in self.spec.hosts.items()
            if host.role in MEASURING_ROLES or self.spec.path == "5g"
        }
        if self.is_one_machine_5g:
            return one_machine.open_hosts(self.spec, on_the_path)
        return self._open_each(on_the_path)

    @contextlib.contextmanager
    def _open_each(self, specs: dict[str, HostSpec]) -> Iterator[list[Host]]:
        with contextlib.ExitStack() as opened:
            hosts = []
            stacks = opened.enter_context(namespaces.linked_stacks()) if self.is_namespaces else {}
            for name, spec in specs.items():
                open_link: Callable[[], Link] = functools.partial(self._open_link, spec)
                if self.built_in:
                    spec, open_link = self._start_built_in(spec, stacks.get(name), opened)
                hosts.append(Host(name, spec, self.spec.silence_s, open_link))
                opened.callback(hosts[-1].close)
            yield hosts

    def _open_link(self, spec: HostSpec) -> Link:
        if spec.is_local:
            return LocalLink(self.spec.silence_s)
        return SshLink(ssh_config.resolve(spec.ssh, self.spec.ssh_config), self.spec.silence_s)

    def _start_built_in(
        self, spec: HostSpec, stack: namespaces.Stack | None, opened: contextlib.ExitStack
    ) -> tuple[HostSpec, Callable[[], Link]]:
        if spec.is_local:
            workdir = opened.enter_context(tempfile.TemporaryDirectory(prefix="pqlab-local-"))
            return spec.model_copy(update={"workdir": workdir}), functools.partial(self._open_link, spec)
        inherited = inherited_environment()
        sshd = opened.enter_context(
            sshd_on_a_pipe(inherited, stack.enter) if stack else throwaway_sshd(inherited)
        )
        open_link = functools.partial(SshLink, sshd.endpoint, self.spec.silence_s)
        return spec.model_copy(update={"workdir": str(sshd.home)}), open_link


def unless_named(built_in: str) -> Testbed:
    """A study's own built-in testbed. Where that is `loopback` and this machine has no sshd, `local` serves."""
    if built_in == DEFAULT_TESTBED and why_no_sshd():
        return load_testbed("local")
    return load_testbed(built_in)


def load_testbed(name_or_file: str | Path) -> Testbed:
    """Reads and checks a testbed. Nothing is started or dialled."""
    name, file = str(name_or_file).strip().casefold(), user_path(name_or_file)
    if name in one_machine.NAMES and isinstance(name_or_file, str):
        return Testbed(name, one_machine.spec_of(name), built_in=True)
    if name in _BUILT_IN_SSH and isinstance(name_or_file, str):
        hosts = {role: HostSpec(role=role, ssh=_BUILT_IN_SSH[name]) for role in MEASURING_ROLES}
        spec = TestbedSpec(path="loopback", hosts=hosts)
        if name == NAMESPACES:
            for role, address in namespaces.ADDRESSES.items():
                hosts[role] = hosts[role].model_copy(update={"address": address})
            spec = spec.model_copy(update={"path": "emulated", "hosts": hosts})
        return Testbed(name, spec, built_in=True)
    if not os.path.exists(file):  # noqa: PTH110 (`Path.exists` raises on a name that is too long)
        neighbours = [str(path) for path in sorted(file.parent.glob("*.y*ml")) if path.stem != "environment"]
        choices = unknown_name(
            "testbed", name_or_file, [*_BUILT_IN_SSH, *one_machine.NAMES, *neighbours[:10]]
        )
        raise PqlabError(f"{choices} Or give the path of a testbed file.")
    return Testbed(file.name, read_testbed_file(file), built_in=False)
