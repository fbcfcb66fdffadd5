"""One program of the network on one host: starting it, waiting for it, and stopping it."""

import itertools
import re
import shlex
import time
from dataclasses import dataclass
from typing import Any

import yaml

from pqlab.errors import PqlabError
from pqlab.testbed.five_g import configs, logs
from pqlab.testbed.five_g.survey import own_folder, survey
from pqlab.testbed.host import Host, from_home

NEED_ROOT = ("nr-ue", "open5gs-upfd")
"""The programs that make a TUN device, which takes root."""

GUIDES = {
    "open5gs": "https://open5gs.org/open5gs/docs/guide/01-quickstart/",
    "nr": "https://github.com/aligungr/UERANSIM/wiki/Installation",
}
USUAL_FOLDERS = ("UERANSIM/build", "open5gs/install/bin")
"""Under the user's home, where the guides leave the programs."""

# sudo's refusals are known by their words, since `nr-ue -v` exits with 1 and sudo also prints harmless warnings.
_SUDO_REFUSES = re.compile(
    r"password is required|authentication is required|not allowed to|sudoers file|no new privileges|sudo: .*not found"
)
_POLL_S = 0.2
_POLLS_PER_SURVEY = 5
# A program that has just been started may be missing from one survey.
_MISSES_THAT_MEAN_ENDED = 2
_MOST_RESTARTS = 2
_STOP_PATIENCE_S = 8
_SHOWN_LOG_LINES = 10

# Prints the full path of the program $1: in the folders that follow, or else on PATH. Never a shell's built-in.
_FIND = """name=$1; shift; IFS=:; set -f
for folder in "$@" $PATH; do
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then echo; cd "$folder" && echo "$PWD/$name"; exit; fi
done; exit 1"""
# Saves its input as $1.yaml, which only its owner may read. Then starts the rest, detached and logging to $1.log.
_START = """umask 077; stem=$1; shift; mkdir -p "${stem%/*}" && cat >"$stem.yaml" && : >"$stem.log" || exit
umask 022; cd /; setsid "$@" </dev/null >>"$stem.log" 2>&1 &"""
# Prints a marker, and then the first and the last 100 kB of $1: a log's ready line, and its latest news.
_MARKER = "--- pqlab"
_READ = f'echo "{_MARKER}"; head -c 100000 "$1"; tail -c +100001 "$1" | tail -c 100000'


def find_on(host: Host, program: str) -> str | None:
    """Give the full path of `program` on `host`. `None` if it is not installed."""
    folders = [from_home(folder) for folder in host.spec.programs] + list(USUAL_FOLDERS)
    found = host.run("sh", "-c", _FIND, "sh", program, *folders)
    return found.output.splitlines()[-1] if found.status == 0 else None


def as_root(host: Host, *command: str) -> list[str]:
    """Put sudo before `command`, if `host` needs that."""
    return ["sudo", "-n", *command] if host.needs_sudo else [*command]


def require_sudo(host: Host, commands: list[str]) -> None:
    """Raise at once if sudo on `host` would ask for a password for any of the `commands`."""
    if not host.needs_sudo:
        return
    for command in commands:
        # It is really run, because `sudo -l` succeeds even for a command that needs a password.
        harmless_option = "-l" if command.endswith("/kill") else "-v"
        result = host.run(*as_root(host, command, harmless_option))
        if _SUDO_REFUSES.search(result.stderr):
            raise PqlabError(
                f"{host.name}: pqlab must run {' and '.join(commands)} as root, and never asks for a password "
                f"({result.stderr}). Add this line there with `sudo visudo -f /etc/sudoers.d/pqlab`:\n"
                f"  {_sudoers_rule(host, commands)}"
            )


def _sudoers_rule(host: Host, commands: list[str]) -> str:
    user = host.run("id", "-un").output.split()[-1]
    escaped = [command.replace(" ", r"\ ") for command in commands]
    return f"{user} ALL=(root) NOPASSWD: {', '.join(escaped)}"


def stored_names(host: Host) -> list[str]:
    """Name every config in pqlab's folder on `host`, including those of a testbed file that has since changed."""
    listing = host.run("find", own_folder(host), "-maxdepth", "1", "-name", "*.yaml").output
    return re.findall(r"/5g/(\w+)\.yaml$", listing, flags=re.MULTILINE)


@dataclass(frozen=True)
class Part:
    """One program of the network on one host."""

    host: Host
    program: str
    name: str
    """The name of its config and its log, without their endings."""

    def __str__(self) -> str:
        return f"{self.host.name}: {self.program}"

    def locate(self) -> str:
        """Give the program's full path, or raise with a link to its guide."""
        path = find_on(self.host, self.program)
        if path is None:
            guide = GUIDES[self.program.partition("-")[0]]
            raise PqlabError(
                f"{self} is not installed. Follow {guide}, or name its folder under this host's `programs`."
            )
        return path

    def stored_config(self) -> Any:
        """Read the config that it was last started on. `None` if there is none."""
        try:
            return yaml.safe_load(self._read("yaml"))
        except yaml.YAMLError:
            return None

    def log(self) -> str:
        """Read its log, or the start and the end of a long one."""
        return self._read("log")

    def start(self, config: dict[str, Any]) -> None:
        """Start it on `config`. It outlives the connection."""
        text = configs.as_yaml(config)
        result = self.host.run("sh", "-c", _START, "sh", self._stem, *self._command(), text=text)
        if result.status != 0:
            raise PqlabError(f"{self} could not be started ({result.stderr}). Check the host's `workdir`.")

    def await_ready(self, patience_s: float) -> None:
        """Wait up to `patience_s` seconds for it to be ready. Otherwise stop it, keep its log and raise.

        A UE that missed its cell's system information is started again.
        """
        deadline = time.monotonic() + patience_s
        misses = 0
        restarts = 0
        for poll in itertools.count(1):
            log = self.log()
            if logs.is_ready(self.program, log):
                return
            if logs.missed_cell_information(log) and restarts < _MOST_RESTARTS:
                restarts += 1
                self.stop()
                self.start(self.stored_config())
                continue
            if poll % _POLLS_PER_SURVEY == 0:
                misses = 0 if self._own_pids() else misses + 1
            has_ended = misses >= _MISSES_THAT_MEAN_ENDED
            if has_ended or logs.known_failure(log) or time.monotonic() > deadline:
                break
            time.sleep(_POLL_S)

        self.stop()
        lines = [f"{self}: {logs.why_not_ready(log)}"]
        if self.host.sandbox:  # Its files are about to go.
            lines += ["The log ends:", *logs.last_lines(log, _SHOWN_LOG_LINES)]
        else:
            lines.append(f"The whole log is {self._stem}.log.")
        raise PqlabError("\n  ".join(lines))

    def stop(self) -> None:
        """Stop it, by process id. A process that was not started on a config of pqlab's is left alone."""
        for signal in ("-TERM", "-KILL"):
            pids = self._own_pids()
            if not pids:
                return
            command = self._kill_command(signal, pids)
            result = self.host.run(*command)
            if result.status == 0 and self._await_exit():
                return
        raise PqlabError(f"{self} could not be stopped ({result.stderr}). Run `{shlex.join(command)}` there.")

    def forget_config(self) -> None:
        """Delete its config from the host."""
        self.host.run("rm", "-f", "--", f"{self._stem}.yaml")

    @property
    def _stem(self) -> str:
        return f"{own_folder(self.host)}/{self.name}"

    def _own_pids(self) -> list[int]:
        return survey(self.host).own_pids(self.program)

    def _await_exit(self) -> bool:
        """Return whether it ended in time."""
        deadline = time.monotonic() + _STOP_PATIENCE_S
        while time.monotonic() < deadline:
            if not self._own_pids():
                return True
            time.sleep(_POLL_S)
        return False

    def _command(self) -> list[str]:
        command = [self.locate(), "-c", f"{self._stem}.yaml"]
        if self.program == "nr-ue":
            command.append("-r")  # Leave the host's routing tables and /etc/iproute2 alone.
        sandbox = self.host.sandbox
        if sandbox is None:
            return self._with_its_rights(command)
        if self.program in ("nr-ue", "nr-gnb"):
            command.append("-l")  # Do not register for nr-cli, which would leave a file in /tmp.
        preloads = ":".join(sandbox.preloads.get(self.program, ()))
        return ["env", f"LD_PRELOAD={preloads}", *command]

    def _kill_command(self, signal: str, pids: list[int]) -> list[str]:
        # A sudo rule names the program, but a minimal system has only the shell's built-in.
        program = find_on(self.host, "kill")
        kill = [program] if program else ["sh", "-c", 'kill "$@"', "sh"]
        return self._with_its_rights([*kill, signal, *map(str, pids)])

    def _with_its_rights(self, command: list[str]) -> list[str]:
        return as_root(self.host, *command) if self.program in NEED_ROOT else command

    def _read(self, ending: str) -> str:
        output = self.host.run("sh", "-c", _READ, "sh", f"{self._stem}.{ending}").output
        _login_shells_output, _, content = output.partition(f"{_MARKER}\n")
        return content
