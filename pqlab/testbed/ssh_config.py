"""What `ssh` would do for a destination. OpenSSH itself is asked, so Include and Match work too."""

import os
import pwd
import re
import shlex
import shutil
import socket
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.typed_input import user_path

INSTALL_OPENSSH = "Install OpenSSH's client, or run `make env`."
_MOST_HOPS = 8
_DESTINATION = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[^\s:]*)@)?(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>\w[\w+-]{0,62}(?:\.[\w+-]{1,63})*\.?))(?::(?P<port>\d+))?"
)


@dataclass(frozen=True)
class Endpoint:
    """One SSH server, and the way to it."""

    hostname: str
    port: int
    user: str
    known_hosts_files: tuple[Path, ...]
    identity_files: tuple[Path, ...]
    identities_only: bool = False
    agent_socket: str | None = None
    host_key_alias: str | None = None
    jump: "Endpoint | None" = None
    proxy_command: str | None = None
    ssh_command: str = "ssh"
    copy_id_command: str = "ssh-copy-id"
    """What the user would type to reach it and to install a key there, for use in remedies."""

    @property
    def port_and_user_options(self) -> list[str]:
        """The port and the user, as options for `ssh`."""
        return ["-p", str(self.port), "-l", self.user]

    @property
    def known_hosts_name(self) -> str:
        return self.host_key_alias or (self.hostname if self.port == 22 else f"[{self.hostname}]:{self.port}")


def resolve(destination: str, config_file: str | None = None, jumps: str = "", depth: int = 0) -> Endpoint:
    """`destination` is an alias or `user@host:port`. `jumps` overrides its ProxyJump, like `ssh -J`."""
    parts = _DESTINATION.fullmatch(destination)
    if parts is None:
        raise PqlabError(
            f"'{destination}' is no SSH destination. Write an alias from ~/.ssh/config, user@host:port or local."
        )
    if depth > _MOST_HOPS:
        raise PqlabError(f"the ProxyJump settings for '{destination}' go round in a circle. Correct them.")
    typed_host = parts["host"] or parts["ipv6"]
    arguments = ["-F", config_file] if config_file else []
    for flag, value in (("-J", jumps), ("-l", parts["user"]), ("-p", parts["port"])):
        arguments += [flag, value] if value else []
    options = _ask_ssh([*arguments, typed_host])

    def one(key: str) -> str | None:
        return next((value for value in options[key] if value != "none"), None)

    hostname, port, user = options["hostname"][0], options["port"][0], options["user"][0]
    tokens = {"h": hostname, "p": port, "r": user, "n": typed_host, "d": str(Path.home()), "%": "%"}

    tokens |= {"u": pwd.getpwuid(os.getuid()).pw_name, "i": str(os.getuid()), "l": socket.gethostname()}
    tokens |= {"L": tokens["l"].partition(".")[0], "k": one("hostkeyalias") or typed_host}
    login = f"{parts['user']}@{typed_host}" if parts["user"] else typed_host
    copy_options = ["-F", config_file] * bool(config_file) + ["-p", parts["port"]] * bool(parts["port"])

    def expand(text: str) -> str:
        return re.sub(r"%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def path(text: str) -> Path:
        return user_path(os.path.expandvars(expand(text)))

    earlier_jumps, _, last_jump = (one("proxyjump") or "").rpartition(",")
    known_hosts = " ".join(options["userknownhostsfile"] + options["globalknownhostsfile"])
    agent = options["identityagent"][0] if options["identityagent"] else "SSH_AUTH_SOCK"
    agents = {"SSH_AUTH_SOCK": os.environ.get("SSH_AUTH_SOCK"), "none": None}
    proxy_command = one("proxycommand")
    return Endpoint(
        hostname=hostname,
        port=int(port),
        user=user,
        known_hosts_files=tuple(_under_home(path(file)) for file in re.split(r" (?=[/~])", known_hosts)),
        identity_files=tuple(path(file) for file in options["identityfile"]),
        identities_only=one("identitiesonly") == "yes",
        agent_socket=agents[agent] if agent in agents else str(path(agent)),
        host_key_alias=one("hostkeyalias"),
        jump=resolve(last_jump, config_file, earlier_jumps, depth + 1) if last_jump else None,
        proxy_command=expand(proxy_command) if proxy_command else None,
        ssh_command=shlex.join(["ssh", *arguments, typed_host]),
        copy_id_command=shlex.join(["ssh-copy-id", *map(str, copy_options), login]),
    )


def _ask_ssh(arguments: list[str]) -> dict[str, list[str]]:
    own_config = Path.home() / ".ssh" / "config"
    if "-F" not in arguments and Path.home() != _account_home():
        arguments = ["-F", str(own_config) if own_config.exists() else "none", *arguments]
    # The user's own ssh comes first: their config is written for it.
    ssh = shutil.which("ssh") or find_program("ssh", INSTALL_OPENSSH)
    result = subprocess.run([ssh, "-G", *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if result.returncode != 0:
        raise PqlabError(f"ssh rejects the settings for '{arguments[-1]}': {result.stderr.strip()}")
    options = defaultdict(list)
    for line in result.stdout.splitlines():
        key, _, value = line.partition(" ")
        options[key].append(value)
    return options


def _account_home() -> Path:
    return Path(pwd.getpwuid(os.getuid()).pw_dir)


def _under_home(file: Path) -> Path:
    """ssh expands `~` to the account's home; where $HOME differs, $HOME is meant."""
    return Path.home() / ".ssh" / file.name if file.parent == _account_home() / ".ssh" else file
