"""One host: its connection, and the agent on it."""

import contextlib
import hashlib
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pqlab.errors import PqlabError
from pqlab.testbed.conversation import Conversation
from pqlab.testbed.link import Completed, Link, TooManySessionsError
from pqlab.testbed.spec import HostSpec
from pqlab.toolchain.cargo import agent_binary

Result = TypeVar("Result")

_DEFAULT_WORKDIR = ".cache/pqlab"

# Makes the folder $1, and prints four lines: its full path, the architecture, the user's id and the SSH addresses.
_ENTER_WORKDIR = (
    'mkdir -p -- "$1" && CDPATH= cd -- "$1" && pwd && uname -m && id -u && echo "$SSH_CONNECTION"'
)
# Clears the folder $1 of uploads that a lost connection cut short. A recent one may be another controller's.
_CLEAR_PARTIAL_UPLOADS = """find "$1" -maxdepth 1 -name 'pqlab-agent-*.partial' -mmin +60 -delete"""
# Makes the upload $1 the program $2.
_INSTALL = 'chmod 700 "$1" && mv -f "$1" "$2"'
# Ends the process $1, but only if that id still belongs to the agent $2.
_END_STRAY = 'if [ "/proc/$1/exe" -ef "$2" ]; then kill -KILL "$1"; fi'


def from_home(folder: str) -> str:
    """Replace a leading `~` or `$HOME` with `.`, since commands start in the home and no shell expands them."""
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", ".", folder)


@dataclass(frozen=True)
class Access:
    """The two ways into a host: the controller's, and that of `ssh` on another host."""

    open_link: Callable[[], Link]
    login_options: Callable[[], list[str]]
    """Gives the options, such as the port and the user, with which another host's `ssh` logs in."""


@dataclass(frozen=True)
class SshAddresses:
    """Both ends of the controller's SSH connection, as the host's sshd sees them."""

    controller: str
    host: str


@dataclass(frozen=True)
class Sandbox:
    """What sets a host of the testbed `5g` apart. It lies in a user namespace, where it needs no sudo."""

    private_folder: Path
    """As the controller sees it. It is in memory, and goes with the testbed."""
    preloads: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By program, the libraries to load into it."""
    n2_over_tcp: bool = False
    libcurl_replaced: bool = False


class Host:
    """One host of a testbed. A study finds them in `lab.server` and `lab.clients`.

    Attributes:
        name: The host's name in the testbed file, such as `ue1`. It is also the `host` of its rows in a run.
        spec: The host's keys in the testbed file, such as `spec.role`.
        workdir: The full path of the folder on the host in which pqlab keeps its files.
        silence_s: The seconds without a sign of life after which the host counts as lost.
    """

    def __init__(
        self, name: str, spec: HostSpec, silence_s: float, access: Access, sandbox: Sandbox | None = None
    ) -> None:
        self.name = name
        self.spec = spec
        self.silence_s = silence_s
        self.sandbox = sandbox
        self.workdir = ""
        self.architecture = ""
        self.agent_sha256 = ""
        self.is_root = False
        self.ssh_addresses: SshAddresses | None = None
        self._access = access
        self._link: Link | None = None
        self._idle_agents: list[Conversation] = []
        self._strays_gone_at = 0.0
        self._stray_pids: list[int] = []

    def run(self, *arguments: str, text: str = "") -> Completed:
        """Run a short command on this host, in the user's home, and wait for it to end.

        A command that fails raises nothing, so check the result's `status`. Do not time this call: that would
        time the controller's SSH connection too. `CommandStudy` times a command on the host itself.

        Args:
            arguments: The program and its arguments, as in `host.run("uname", "-r")`. No shell reads them.
            text: The command's standard input. Unlike an argument, `ps` cannot show it.

        Returns:
            The command's `status`, `output` and `stderr`.

        Raises:
            HostError: The host is lost, or the command ran longer than the testbed's `silence_s` (15 s).
        """
        return self._in_new_session(lambda: self.link.run(*arguments, text=text))

    def connect(self) -> None:
        """Open a new connection, and make the host's `workdir`."""
        self.close()
        # An agent whose end was not seen may still be loading the host, until its own deadline.
        time.sleep(max(self._strays_gone_at - time.monotonic(), 0))
        with self._named_errors():
            self._link = self._access.open_link()
            wanted = from_home(self.spec.workdir or _DEFAULT_WORKDIR)
            entered = self._link.run("sh", "-c", _ENTER_WORKDIR, "sh", wanted)
            if entered.status != 0:
                raise PqlabError(
                    f"cannot use the folder {wanted} ({entered.stderr}). Give it another `workdir`."
                )
        self.workdir, self.architecture, user_id, connection = entered.output.splitlines()[-4:]
        self.is_root = user_id == "0"
        if not self.spec.is_local:
            self.ssh_addresses = _parse_ssh_connection(connection)

    def deploy(self) -> None:
        """Upload the agent for this host's architecture, unless that very file is there already."""
        with self._named_errors():
            binary = agent_binary(self.architecture)
            self.agent_sha256 = hashlib.sha256(binary.read_bytes()).hexdigest()
            if self.agent_sha256 not in self.link.run("sha256sum", self.agent_path).output:
                self._upload(binary)
            self._end_stray_agents()
            tried = self.link.run(self.agent_path, "--version")
            if tried.status != 0:
                raise PqlabError(
                    f"the agent does not start ({tried.stderr}). "
                    f"If {self.workdir} is mounted noexec, give this host another `workdir`."
                )

    def take_agent(self) -> Conversation:
        """Give an agent that stands by for a job, and start one if none is idle. `keep_agent` takes it back."""
        lost = [agent for agent in self._idle_agents if not agent.is_standing_by]
        self._dismiss(lost)
        for agent in lost:
            if agent.fell_silent and agent.failure:
                raise agent.failure
        if self._idle_agents:
            return self._idle_agents.pop()
        return self.start_script([self.agent_path, "standby", str(self.silence_s)])

    def keep_agent(self, agent: Conversation) -> None:
        """Keep an agent for a later job, until the connection closes."""
        self._idle_agents.append(agent)

    def start_script(self, command: Sequence[str]) -> Conversation:
        """Start a `command` that speaks the agent's protocol."""
        process = self._in_new_session(lambda: self.link.spawn(command))
        return Conversation(process, self.name, self.silence_s)

    def await_exit(self, agent: Conversation) -> None:
        """Wait briefly for an agent whose input is closed. One that stays is ended at the next connection."""
        if agent.await_exit():
            return
        if agent.pid:
            self._stray_pids.append(agent.pid)
        # It ends itself after `silence_s`, unless it is frozen.
        self._strays_gone_at = time.monotonic() + self.silence_s

    def login_options(self) -> list[str]:
        """Give the options with which `ssh` on another host logs in to this one. The address is not among them."""
        with self._named_errors():
            return self._access.login_options()

    def close(self) -> None:
        """End the idle agents, and close the connection if there is one."""
        self._dismiss(self._idle_agents)
        if self._link:
            self._link.close()
            self._link = None

    @property
    def agents_cpu_ns(self) -> int:
        """The CPU time of the idle agents, with that of all the jobs that they have run."""
        return sum(agent.cpu_ns for agent in self._idle_agents if agent.is_standing_by)

    @property
    def needs_sudo(self) -> bool:
        """Whether it takes sudo to change this host's network."""
        return not self.is_root and self.sandbox is None

    @property
    def link(self) -> Link:
        """The open connection."""
        assert self._link is not None, "connect() comes first"
        return self._link

    @property
    def agent_path(self) -> str:
        """Where the agent lies on this host."""
        return f"{self.workdir}/pqlab-agent-{self.agent_sha256[:16]}"

    def _in_new_session(self, start: Callable[[], Result]) -> Result:
        """Call `start`. Idle agents count against sshd's `MaxSessions`, so they make way if it is refused."""
        with self._named_errors():
            try:
                return start()
            except TooManySessionsError:
                if not self._idle_agents:
                    raise
            self._dismiss(self._idle_agents)
            return start()

    def _dismiss(self, agents: Sequence[Conversation]) -> None:
        """End some of the idle agents."""
        self._idle_agents = [agent for agent in self._idle_agents if agent not in agents]
        for agent in agents:
            agent.close_input()
        for agent in agents:
            self.await_exit(agent)

    def _upload(self, binary: Path) -> None:
        partial = f"{self.agent_path}.{secrets.token_hex(4)}.partial"
        self.link.run("sh", "-c", _CLEAR_PARTIAL_UPLOADS, "sh", self.workdir)
        try:
            self.link.upload(binary, partial)
            installed = self.link.run("sh", "-c", _INSTALL, "sh", partial, self.agent_path)
            if installed.status != 0:
                raise OSError(installed.stderr)
        except OSError as error:
            self.link.run("rm", "-f", "--", partial)
            raise PqlabError(
                f"cannot upload the agent to {self.workdir} ({error}). Free some space there, "
                "or set another `workdir`; for a built-in testbed, set TMPDIR."
            ) from error

    def _end_stray_agents(self) -> None:
        # Each id is forgotten only after its command has run, in case the connection is lost again.
        for pid in list(self._stray_pids):
            self.link.run("sh", "-c", _END_STRAY, "sh", str(pid), self.agent_path)
            self._stray_pids.remove(pid)

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        """Put this host's name before the message of any error."""
        try:
            yield
        except PqlabError as error:
            raise type(error)(f"{self.name}: {error}") from error


def _parse_ssh_connection(variable: str) -> SshAddresses | None:
    """Read $SSH_CONNECTION. An sshd on a pipe knows no addresses, and writes UNKNOWN."""
    words = variable.split()
    if len(words) != 4 or words[0] == "UNKNOWN":
        return None
    controller, _controller_port, host, _host_port = words
    return SshAddresses(controller, host)
