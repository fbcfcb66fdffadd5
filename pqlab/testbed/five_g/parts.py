"""One program of the network on one host: starting it, waiting for it, and stopping it."""

import re
import shlex
import time
from dataclasses import dataclass
from typing import Any

import yaml

from pqlab.errors import PqlabError
from pqlab.testbed.five_g import logs
from pqlab.testbed.five_g.survey import own_folder, survey
from pqlab.testbed.host import Host, from_home

NEED_ROOT = ("nr-ue", "open5gs-upfd")
"""Each makes a TUN device."""

GUIDES = {
    "open5gs": "https://open5gs.org/open5gs/docs/guide/01-quickstart/",
    "nr": "https://github.com/aligungr/UERANSIM/wiki/Installation",
}
USUAL_FOLDERS = ("UERANSIM/build", "open5gs/install/bin")
"""Under the user's home, where the guides leave the programs."""

# Neither the status nor the word "sudo" will do: `nr-ue -v` exits with 1, and sudo warns of harmless things.
_SUDO_REFUSES = re.compile(
    r"password is required|authentication is required|not allowed to|sudoers file|no new privileges|sudo: .*not found"
)
_POLL_S, _POLLS_PER_SURVEY = 0.2, 5
_STOP_PATIENCE_S = 8
_SHOWN_LOG_LINES = 10

# Prints a program's full path: from the given folders, or else from PATH. `kill` must be the file.
_FIND = """name=$1; shift; IFS=:; set -f
for folder in "$@" $PATH; do
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then echo; cd "$folder" && echo "$PWD/$name"; exit; fi
done; exit 1"""
# The config comes on standard input, and only its owner may read it.
_START = """umask 077; stem=$1; shift; mkdir -p "${stem%/*}" && cat >"$stem.yaml" && : >"$stem.log" || exit
umask 022; cd /; setsid "$@" </dev/null >>"$stem.log" 2>&1 &"""


def find_on(host: Host, program: str) -> str | None:
    folders = [from_home(folder) for folder in host.spec.programs] + list(USUAL_FOLDERS)
    found = host.run("sh", "-c", _FIND, "sh", program, *folders)
    return found.output.splitlines()[-1] if found.status == 0 else None


def as_root(host: Host, *command: str) -> list[str]:
    return ["sudo", "-n", *command] if host.needs_sudo else [*command]


def require_sudo(host: Host, commands: list[str]) -> None:
    """Fails at once where sudo would ask for a password. Each command is run harmlessly, as `-l` alone
    succeeds for one that needs a password."""
    for command in commands if host.needs_sudo else ():
        harmless = "-l" if command.endswith("/kill") else "-v"
        result = host.run(*as_root(host, command, harmless))
        if _SUDO_REFUSES.search(result.stderr):
            user = host.run("id", "-un").output.split()[-1]
            rule = f"{user} ALL=(root) NOPASSWD: " + ", ".join(it.replace(" ", r"\ ") for it in commands)
            raise PqlabError(
                f"{host.name}: pqlab must run {' and '.join(commands)} as root, and never asks for a password "
                f"({result.stderr}). Add this line there with `sudo visudo -f /etc/sudoers.d/pqlab`:\n  {rule}"
            )


def stored_names(host: Host) -> list[str]:
    """Every config in pqlab's folder, including those of a testbed file that has since been edited."""
    listing = host.run("find", own_folder(host), "-maxdepth", "1", "-name", "*.yaml").output
    return re.findall(r"/5g/(\w+)\.yaml$", listing, flags=re.MULTILINE)


@dataclass(frozen=True)
class Part:
    host: Host
    program: str
    name: str
    """Of its config and its log."""

    def __str__(self) -> str:
        return f"{self.host.name}: {self.program}"

    @property
    def _stem(self) -> str:
        return f"{own_folder(self.host)}/{self.name}"

    def locate(self) -> str:
        if path := find_on(self.host, self.program):
            return path
        raise PqlabError(
            f"{self} is not installed. Follow {GUIDES[self.program.partition('-')[0]]}, "
            "or name its folder under this host's `programs`."
        )

    def stored_config(self) -> Any:
        try:
            return yaml.safe_load(self._read("yaml"))
        except yaml.YAMLError:
            return None

    def log(self) -> str:
        return self._read("log")

    def start(self, config: dict[str, Any]) -> None:
        command = self._command()
        text = yaml.dump(config, Dumper=_WithoutAliases, sort_keys=False)
        if (result := self.host.run("sh", "-c", _START, "sh", self._stem, *command, text=text)).status != 0:
            raise PqlabError(f"{self} could not be started ({result.stderr}). Check the host's `workdir`.")

    def await_ready(self, patience_s: float) -> None:
        """A part that fails is stopped, and its log kept."""
        deadline, misses = time.monotonic() + patience_s, 0
        for poll in range(1, int(patience_s / _POLL_S) + 2):
            if logs.is_ready(self.program, log := self.log()):
                return
            if poll % _POLLS_PER_SURVEY == 0:
                misses = 0 if survey(self.host).own_pids(self.program) else misses + 1
            if logs.known_failure(log) or misses > 1 or time.monotonic() > deadline:
                break
            time.sleep(_POLL_S)
        self.stop()
        more = [f"The whole log is {self._stem}.log."]
        if self.host.sandbox:  # Its files are about to go.
            more = ["The log ends:", *logs.last_lines(log, _SHOWN_LOG_LINES)]
        raise PqlabError("\n  ".join([f"{self}: {logs.why_not_ready(log)}", *more]))

    def stop(self) -> None:
        """By process id, and only a process that was started on pqlab's own config."""
        for signal in ("-TERM", "-KILL"):
            if not (pids := survey(self.host).own_pids(self.program)):
                return
            # A sudo rule names the program; a minimal system has only the shell's built-in.
            program = find_on(self.host, "kill")
            command = [*([program] if program else ["sh", "-c", 'kill "$@"', "sh"]), signal, *map(str, pids)]
            command = as_root(self.host, *command) if self.program in NEED_ROOT else command
            result, deadline = self.host.run(*command), time.monotonic() + _STOP_PATIENCE_S
            while result.status == 0 and time.monotonic() < deadline:
                if not survey(self.host).own_pids(self.program):
                    return
                time.sleep(_POLL_S)
        raise PqlabError(f"{self} could not be stopped ({result.stderr}). Run `{shlex.join(command)}` there.")

    def forget_config(self) -> None:
        self.host.run("rm", "-f", "--", f"{self._stem}.yaml")

    def _command(self) -> list[str]:
        command = [self.locate(), "-c", f"{self._stem}.yaml"]
        if self.program == "nr-ue":
            command.append("-r")  # Leave the host's routing tables and /etc/iproute2 alone.
        if sandbox := self.host.sandbox:
            if self.program in ("nr-ue", "nr-gnb"):
                command.append("-l")  # Do not register for nr-cli, which would leave a file in /tmp.
            return ["env", f"LD_PRELOAD={':'.join(sandbox.preloads.get(self.program, ()))}", *command]
        return as_root(self.host, *command) if self.program in NEED_ROOT else command

    def _read(self, ending: str) -> str:
        # Its start holds the ready line, and its end the news. A login shell's own output comes first.
        script = 'echo "--- pqlab"; head -c 100000 "$1"; tail -c +100001 "$1" | tail -c 100000'
        return self.host.run("sh", "-c", script, "sh", f"{self._stem}.{ending}").output.partition(
            "--- pqlab\n"
        )[2]


class _WithoutAliases(yaml.SafeDumper):
    """Open5GS's reader takes no anchors."""

    def ignore_aliases(self, data: Any) -> bool:
        return True
