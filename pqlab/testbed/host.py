"""One host: its connection, and the agent on it."""

import contextlib
import hashlib
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.link import Completed, Link, Process
from pqlab.testbed.spec import HostSpec
from pqlab.toolchain.cargo import agent_binary

_DEFAULT_WORKDIR = ".cache/pqlab"
# The last four lines of its output; a login shell may print others first.
_SURVEY = 'mkdir -p -- "$1" && cd -- "$1" && echo && pwd && uname -m && id -u && echo "$SSH_CONNECTION"'
# It also clears away what an upload over a lost connection left.
_INSTALL = """chmod 700 "$1" && mv -f "$1" "$2"
find "$3" -maxdepth 1 -name 'pqlab-agent-*.partial' -mmin +60 -delete"""
# By its id, and only if that id still belongs to our agent.
_END_STRAY = 'if [ "/proc/$1/exe" -ef "$2" ]; then kill -KILL "$1"; fi'


def from_home(folder: str) -> str:
    """Commands start in the user's home, and no shell expands what the user typed."""
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", ".", folder)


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
    def __init__(
        self,
        name: str,
        spec: HostSpec,
        silence_s: float,
        open_link: Callable[[], Link],
        sandbox: Sandbox | None = None,
    ) -> None:
        self.name, self.spec, self.silence_s = name, spec, silence_s
        self.sandbox = sandbox
        self._open_link = open_link
        self._link: Link | None = None
        self._strays_gone_at = 0.0
        self._stray_pids: list[int] = []
        self.workdir = self.architecture = self.agent_sha256 = ""
        self.is_root = False
        self.ssh_addresses: tuple[str, str] | None = None
        """The controller's address and this host's, as this host's sshd sees them."""

    def connect(self) -> None:
        self.close()
        # An agent whose end was not seen may still be loading the host, until its own deadline.
        time.sleep(max(self._strays_gone_at - time.monotonic(), 0))
        with self._named_errors():
            self._link = self._open_link()
            wanted = from_home(self.spec.workdir or _DEFAULT_WORKDIR)
            survey = self._link.run("sh", "-c", _SURVEY, "sh", wanted)
            if survey.status != 0:
                raise PqlabError(
                    f"cannot use the folder {wanted} ({survey.stderr}). Give it another `workdir`."
                )
        self.workdir, self.architecture, user_id, connection = survey.output.splitlines()[-4:]
        self.is_root = user_id == "0"
        if len(words := connection.split()) == 4 and not self.spec.is_local and words[0] != "UNKNOWN":
            self.ssh_addresses = (words[0], words[2])

    def deploy(self) -> None:
        """Upload the agent for this host's architecture, unless that very file is there already."""
        with self._named_errors():
            binary = agent_binary(self.architecture)
            self.agent_sha256 = hashlib.sha256(binary.read_bytes()).hexdigest()
            if self.agent_sha256 not in self.link.run("sha256sum", self._agent_path).output:
                self._upload(binary)
            while self._stray_pids:
                self.link.run("sh", "-c", _END_STRAY, "sh", str(self._stray_pids[-1]), self._agent_path)
                self._stray_pids.pop()
            trial = self.link.run(self._agent_path, "--version")
            if trial.status != 0:
                raise PqlabError(
                    f"the agent does not start ({trial.stderr}). "
                    f"If {self.workdir} is mounted noexec, give this host another `workdir`."
                )

    def spawn(self, command: Sequence[str] = ()) -> Process:
        """Starts the agent, or a `command` that converses as it does."""
        with self._named_errors():
            return self.link.spawn(command or [self._agent_path])

    def run(self, *arguments: str, text: str = "") -> Completed:
        with self._named_errors():
            return self.link.run(*arguments, text=text)

    def note_stray_agent(self, pid: int | None) -> None:
        """An agent's end was not seen. It ends itself after `silence_s`, unless it is frozen."""
        self._stray_pids += [pid] if pid else []
        self._strays_gone_at = time.monotonic() + self.silence_s

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    @property
    def needs_sudo(self) -> bool:
        """Whether it takes sudo to change this host's network."""
        return not self.is_root and self.sandbox is None

    @property
    def link(self) -> Link:
        assert self._link is not None, "connect() comes first"
        return self._link

    @property
    def _agent_path(self) -> str:
        return f"{self.workdir}/pqlab-agent-{self.agent_sha256[:16]}"

    def _upload(self, binary: Path) -> None:
        partial = f"{self._agent_path}.{secrets.token_hex(4)}.partial"
        try:
            self.link.upload(binary, partial)
        except OSError as error:
            self.link.run("rm", "-f", partial)
            raise PqlabError(
                f"cannot upload the agent to {self.workdir}: {error}. Check that the disk has room, "
                "that sshd offers SFTP and that the login shell prints nothing; or set another `workdir`."
            ) from error
        self.link.run("sh", "-c", _INSTALL, "sh", partial, self._agent_path, self.workdir)

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except PqlabError as error:
            raise type(error)(f"{self.name}: {error}") from error
