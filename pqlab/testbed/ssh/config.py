"""What `ssh` would do for a destination. OpenSSH itself is asked, so Include and Match work too."""

import hashlib
import os
import pwd
import re
import shlex
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh import size_limits
from pqlab.testbed.ssh.keys import signature_algorithms
from pqlab.typed_input import user_path

INSTALL_OPENSSH = "Install OpenSSH's client, or use pqlab from a checkout, whose `make` installs it."
_MOST_HOPS = 8
_PATIENCE_S = 60  # A config's `Match exec` may probe a network.
_SSH_PORT = 22
_FEWEST_RSA_BITS = 1024  # OpenSSH's limit, unless RequiredRSASize raises it.
_ADDRESS_FAMILIES = {"any": socket.AF_UNSPEC, "inet": socket.AF_INET, "inet6": socket.AF_INET6}
# Settings with which `ssh` trusts a host that known_hosts lacks, and the value that turns each off.
_OTHER_WAYS_TO_TRUST = {
    "KnownHostsCommand": "none",
    "VerifyHostKeyDNS": "no",
    "NoHostAuthenticationForLocalhost": "no",
    "ControlPath": "none",
}
_DESTINATION = re.compile(
    r"""
    (?: ssh:// )?
    (?: (?P<user> \w[^\s:]* ) @ )?
    (?: \[ (?P<ipv6> [\w:.%]+ ) \]
      | (?P<host> (?:[\da-fA-F]*:){2,7} [\da-fA-F.]* (?:%[\w.-]+)?  # IPv6 as ssh takes it, with no port
                | \w[\w+-]{0,62} (?:\.[\w+-]{1,63})* \.? ) )
    (?: : (?P<port> \d+ ) )?
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Endpoint:
    """One SSH server, and the way to it."""

    hostname: str
    port: int
    user: str
    known_hosts_files: tuple[Path, ...]
    identity_files: tuple[Path, ...]
    certificate_files: tuple[Path, ...] = ()
    identities_only: bool = False
    key_algorithms: tuple[str, ...] | None = None
    """Those with which the user's keys may sign. `None` allows all."""
    pkcs11_provider: str | None = None
    has_control_master: bool = False
    """Whether `ssh` has an open connection to share, and so need not log in."""
    host_key_algorithms: tuple[str, ...] | None = None
    """Those with which the host's key may sign. `None` allows all."""
    fewest_rsa_bits: int = _FEWEST_RSA_BITS
    """The size below which the host's RSA key is refused."""
    authority_algorithms: tuple[str, ...] = ()
    """Those with which a host's certificate may be signed."""
    revoked_keys_files: tuple[Path, ...] = ()
    settings_to_record_key: tuple[str, ...] = ()
    """What `ssh` needs after `-o` to put an unknown host key in known_hosts."""
    address_family: socket.AddressFamily = socket.AF_UNSPEC
    bind_address: str | None = None
    agent_socket: str | None = None
    host_key_alias: str | None = None
    jump: "Endpoint | None" = None
    proxy_command: str | None = None
    proxy_shell: str = "/bin/sh"
    proxy_passes_socket: bool = False
    """Whether the proxy hands over a connected socket and exits, as with ProxyUseFdpass."""
    may_leave_home: bool = True
    """Whether the login shell reads the user's start-up files, which may change directory."""
    ssh_command: str = "ssh"
    """What the user would type to reach it, for use in remedies."""
    copy_id_command: str = "ssh-copy-id"
    """What the user would type to install a key there."""

    def allows_host_key(self, algorithm: str) -> bool:
        """Whether HostKeyAlgorithms lets the host sign with `algorithm`."""
        return self.host_key_algorithms is None or algorithm in self.host_key_algorithms

    @property
    def port_and_user_options(self) -> list[str]:
        """The port and the user, as options for `ssh`."""
        return ["-p", str(self.port), "-l", self.user]

    @property
    def certified_name(self) -> str:
        """The name that its host certificate must list."""
        return self.host_key_alias or self.hostname

    @property
    def known_hosts_name(self) -> str:
        """The name under which known_hosts lists it."""
        if self.host_key_alias:
            return self.host_key_alias
        return self.hostname if self.port == _SSH_PORT else f"[{self.hostname}]:{self.port}"


@dataclass(frozen=True)
class _Destination:
    """The parts of `user@host:port`, as they were typed."""

    host: str
    user: str | None
    port: str | None

    @classmethod
    def parse(cls, typed: str) -> "_Destination":
        parts = _DESTINATION.fullmatch(typed)
        if parts is None:
            raise PqlabError(
                f"'{typed}' is no SSH destination. Write an alias from ~/.ssh/config, user@host:port or local."
            )
        return cls(host=parts["host"] or parts["ipv6"], user=parts["user"], port=parts["port"])

    @property
    def login(self) -> str:
        return f"{self.user}@{self.host}" if self.user else self.host


@dataclass(frozen=True)
class _Settings:
    """What `ssh -G` printed for a destination."""

    values: dict[str, list[str]]
    typed_host: str

    def every(self, key: str) -> list[str]:
        return self.values.get(key, [])

    def first(self, key: str) -> str:
        return self.values[key][0]

    def optional(self, key: str) -> str | None:
        """The value of a setting that may be absent or `none`."""
        return next((value for value in self.every(key) if value != "none"), None)

    def names(self, key: str) -> tuple[str, ...]:
        """The items of a setting that is a list with commas."""
        listed = self.optional(key)
        return tuple(listed.split(",")) if listed else ()

    def key_algorithms(self, key: str) -> tuple[str, ...] | None:
        """A list of signature algorithms. paramiko lacks `ssh-rsa`, so that allows the same keys with SHA-2."""
        algorithms = []
        for name in self.names(key):
            algorithms += signature_algorithms(name)
        return tuple(algorithms) or None

    def files(self, key: str) -> tuple[Path, ...]:
        """The files of a setting that may be given several times."""
        return tuple(self.expand_path(name) for name in self.every(key) if name != "none")

    def expand(self, text: str) -> str:
        """Replace the TOKENS of ssh_config(5), such as %h."""
        local_host = socket.gethostname()
        tokens = {
            "%%": "%",
            "%d": str(Path.home()),
            "%h": self.first("hostname"),
            "%i": str(os.getuid()),
            "%j": self.optional("proxyjump") or "",
            "%k": self.optional("hostkeyalias") or self.typed_host,
            "%L": local_host.partition(".")[0],
            "%l": local_host,
            "%n": self.typed_host,
            "%p": self.first("port"),
            "%r": self.first("user"),
            "%u": pwd.getpwuid(os.getuid()).pw_name,
        }
        connection = "".join(tokens[token] for token in ("%l", "%h", "%p", "%r", "%j"))
        tokens["%C"] = hashlib.sha1(os.fsencode(connection), usedforsecurity=False).hexdigest()
        return re.sub(r"%.", lambda token: tokens.get(token[0], token[0]), text)

    def expand_path(self, text: str) -> Path:
        """Replace tokens, variables and `~`."""
        return user_path(os.path.expandvars(self.expand(text)))

    def files_on_one_line(self, *keys: str) -> tuple[Path, ...]:
        """The files of settings that list several on a line."""
        names = []
        for key in keys:
            for line in self.every(key):
                # ssh prints them unquoted, so only a space before a path's start parts two of them.
                names += re.split(r" (?=[/~])", line)
        return tuple(_under_home(self.expand_path(name)) for name in names)

    def settings_to_record_key(self) -> tuple[str, ...]:
        settings = []
        for key, off in _OTHER_WAYS_TO_TRUST.items():
            if self.optional(key.lower()) not in (None, "no", "false"):
                settings.append(f"{key}={off}")
        if self.optional("stricthostkeychecking") == "true":
            settings.append("StrictHostKeyChecking=ask")
        return tuple(settings)

    def agent_socket(self) -> str | None:
        named = self.every("identityagent")
        if not named or named[0] == "SSH_AUTH_SOCK":
            return os.environ.get("SSH_AUTH_SOCK")
        if named[0] == "none":
            return None
        return str(self.expand_path(named[0]))


def resolve(destination: str, config_file: str | None = None, jumps: str = "", depth: int = 0) -> Endpoint:
    """Find out how `ssh` would reach a destination. Nothing is dialled.

    Args:
        destination: An alias, or `user@host:port`.
        config_file: Read in place of ~/.ssh/config, as with `ssh -F`.
        jumps: Replaces the destination's ProxyJump, as with `ssh -J`.
        depth: How many jump hosts lie between this destination and the final one.
    """
    typed = _Destination.parse(destination)
    if depth > _MOST_HOPS:
        raise PqlabError(f"the ProxyJump settings for '{destination}' go round in a circle. Correct them.")
    options = _flags({"-F": config_file, "-J": jumps, "-l": typed.user, "-p": typed.port})
    size_limits.check_config(Path(config_file) if config_file else Path.home() / ".ssh" / "config")
    settings = _ask_ssh(options, typed.host)
    known_hosts_files = settings.files_on_one_line("userknownhostsfile", "globalknownhostsfile")
    revoked_keys_files = (
        settings.files_on_one_line("revokedhostkeys") if settings.optional("revokedhostkeys") else ()
    )
    identity_files = settings.files("identityfile")
    certificate_files = settings.files("certificatefile")
    size_limits.check_key_files(known_hosts_files, identity_files + certificate_files)
    size_limits.check_revocation_lists(revoked_keys_files)

    jump = None
    all_jumps = settings.optional("proxyjump")
    if all_jumps:
        earlier_jumps, _, last_jump = all_jumps.rpartition(",")
        jump = resolve(last_jump, config_file, earlier_jumps, depth + 1)
    proxy_command = settings.optional("proxycommand")
    copy_id_options = _flags({"-F": config_file, "-p": typed.port})
    return Endpoint(
        hostname=settings.first("hostname"),
        port=int(settings.first("port")),
        user=settings.first("user"),
        known_hosts_files=known_hosts_files,
        identity_files=identity_files,
        certificate_files=certificate_files,
        key_algorithms=settings.key_algorithms("pubkeyacceptedalgorithms"),
        host_key_algorithms=settings.key_algorithms("hostkeyalgorithms"),
        fewest_rsa_bits=int(settings.optional("requiredrsasize") or _FEWEST_RSA_BITS),
        pkcs11_provider=settings.optional("pkcs11provider"),
        has_control_master=any(map(os.path.exists, settings.files("controlpath"))),
        authority_algorithms=settings.names("casignaturealgorithms"),
        revoked_keys_files=revoked_keys_files,
        settings_to_record_key=settings.settings_to_record_key(),
        address_family=_ADDRESS_FAMILIES[settings.first("addressfamily")],
        bind_address=settings.optional("bindaddress"),
        identities_only=settings.optional("identitiesonly") == "yes",
        agent_socket=settings.agent_socket(),
        host_key_alias=settings.optional("hostkeyalias"),
        jump=jump,
        proxy_command=settings.expand(proxy_command) if proxy_command else None,
        proxy_shell=os.environ.get("SHELL") or "/bin/sh",
        proxy_passes_socket=settings.optional("proxyusefdpass") == "yes",
        ssh_command=shlex.join(["ssh", *options, typed.host]),
        copy_id_command=shlex.join(["ssh-copy-id", *copy_id_options, typed.login]),
    )


def _flags(values: dict[str, str | None]) -> list[str]:
    """Each flag that has a value, followed by that value."""
    arguments = []
    for flag, value in values.items():
        if value:
            arguments += [flag, value]
    return arguments


def _ask_ssh(options: list[str], host: str) -> _Settings:
    # ssh looks for its config in the account's home, whatever $HOME says.
    if "-F" not in options and Path.home() != _account_home():
        own_config = Path.home() / ".ssh" / "config"
        options = ["-F", str(own_config) if own_config.exists() else "none", *options]
    # The user's own ssh comes first: their config is written for it.
    ssh = shutil.which("ssh") or find_program("ssh", INSTALL_OPENSSH)
    command = [ssh, "-G", *options, host]
    try:
        result = subprocess.run(
            command,
            capture_output=True,
            errors="surrogateescape",
            stdin=subprocess.DEVNULL,
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired:
        raise PqlabError(
            f"`ssh -G {host}` did not end in {_PATIENCE_S} s. Check the Include and Match lines of your SSH config."
        ) from None
    if result.returncode != 0:
        raise PqlabError(f"ssh rejects the settings for '{host}': {result.stderr.strip()}")
    values: dict[str, list[str]] = {}
    for line in result.stdout.splitlines():
        key, _, value = line.partition(" ")
        values.setdefault(key, []).append(value)
    return _Settings(values, host)


def _account_home() -> Path:
    return Path(pwd.getpwuid(os.getuid()).pw_dir)


def _under_home(file: Path) -> Path:
    """Move a file in the account's ~/.ssh to that of $HOME, which is what the user means where they differ."""
    if file.parent == _account_home() / ".ssh":
        return Path.home() / ".ssh" / file.name
    return file
