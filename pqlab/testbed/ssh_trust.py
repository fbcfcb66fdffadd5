"""Checking a host's key against known_hosts, and logging in with ssh-agent or identity files."""

import contextlib
import os
import shlex
import socket
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import paramiko
import paramiko.agent
from paramiko.pkey import UnknownKeyType

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh_config import INSTALL_OPENSSH, Endpoint

_AGENT_PATIENCE_S = 60  # An agent may ask its user to confirm.


@dataclass(frozen=True)
class KnownKey:
    """One line of a known_hosts file."""

    marker: str
    """`@revoked`, `@cert-authority`, or empty for an ordinary key."""
    key_type: str
    base64: str
    file: Path


def known_keys(endpoint: Endpoint) -> list[KnownKey]:
    """List the keys on record for `endpoint`. ssh-keygen finds them, so hashed names and wildcards work."""
    keygen = find_program("ssh-keygen", INSTALL_OPENSSH)
    keys = []
    for file in filter(Path.is_file, endpoint.known_hosts_files):
        command = [keygen, "-F", endpoint.known_hosts_name, "-f", str(file)]
        for line in subprocess.run(command, capture_output=True, text=True).stdout.splitlines():
            if line.startswith("#"):
                continue
            words = line.split()
            marker = words.pop(0) if line.startswith("@") else ""
            if len(words) >= 3:
                _names, key_type, base64 = words[:3]
                keys.append(KnownKey(marker, key_type, base64, file))
    return keys


def prefer_known_key_types(transport: paramiko.Transport, known: list[KnownKey]) -> None:
    """Make `transport` ask first for the types of host key that are `known`, since a host has several."""
    types = {key.key_type for key in known}
    if "ssh-rsa" in types:
        types |= {"rsa-sha2-512", "rsa-sha2-256"}
    options = transport.get_security_options()
    options.key_types = sorted(options.key_types, key=lambda key_type: key_type not in types)


def verify_host_key(endpoint: Endpoint, offered: paramiko.PKey, known: list[KnownKey]) -> None:
    """Refuse an `offered` key that is unknown, changed or revoked, whatever StrictHostKeyChecking says."""
    name = endpoint.known_hosts_name
    markers = {key.marker for key in known if key.base64 == offered.get_base64()}
    if "@revoked" in markers:
        raise PqlabError(
            f"the host key of {name} is marked as revoked in known_hosts. Give the host a new key."
        )
    if "" in markers:  # It is listed as an ordinary key.
        return
    accept = f"run `{endpoint.ssh_command}` once, compare the fingerprint and accept it"
    if endpoint.known_hosts_files[0] == Path(os.devnull):
        accept = f"remove `UserKnownHostsFile /dev/null` from your SSH config, then {accept}"
    earlier_keys = [key for key in known if not key.marker]
    if earlier_keys:
        forget = shlex.join(["ssh-keygen", "-R", name, "-f", str(earlier_keys[0].file)])
        raise PqlabError(
            f"the host key of {name} has changed (it is now {offered.fingerprint}). "
            f"If you reinstalled that host, run `{forget}`, then {accept}."
        )
    certificates = " pqlab cannot check host certificates, so list the key itself." if known else ""
    raise PqlabError(
        f"the host key of {name} ({offered.fingerprint}) is unknown: "
        f"to put it in known_hosts, {accept}.{certificates}"
    )


def log_in(transport: paramiko.Transport, endpoint: Endpoint) -> None:
    """Authenticate `transport` as the user of `endpoint`, with the first key that the server accepts."""
    file_keys = []
    unreadable_files = []
    for file in filter(Path.is_file, endpoint.identity_files):
        try:
            file_keys.append(paramiko.PKey.from_path(file))
        except (TypeError, ValueError, OSError, paramiko.SSHException, UnknownKeyType):
            unreadable_files.append(file)

    with contextlib.closing(_Agent(endpoint.agent_socket)) as agent:
        for key in _in_order_of_trial(endpoint, file_keys, agent.get_keys()):
            with contextlib.suppress(paramiko.SSHException):
                transport.auth_publickey(endpoint.user, key)
            if transport.is_authenticated():
                return

    remedy = f"Install your key with `{endpoint.copy_id_command}`"
    if unreadable_files:
        remedy = (
            f"{unreadable_files[0]} has a passphrase or an unusual format: load it with `ssh-add`. "
            f"Or install your key with `{endpoint.copy_id_command}`"
        )
    raise PqlabError(
        f"{endpoint.known_hosts_name} accepted no key for the user '{endpoint.user}', "
        f"and pqlab never asks for a password. {remedy}."
    )


def _in_order_of_trial(
    endpoint: Endpoint, file_keys: list[paramiko.PKey], agent_keys: Sequence[paramiko.PKey]
) -> list[paramiko.PKey]:
    """Order the keys to try. A server allows only a few tries, so the configured keys go first."""
    configured = _public_halves(endpoint) | {key.get_base64() for key in file_keys}
    keys = [key for key in agent_keys if key.get_base64() in configured]
    keys += file_keys
    if not endpoint.identities_only:
        keys += [key for key in agent_keys if key.get_base64() not in configured]
    return keys


def _public_halves(endpoint: Endpoint) -> set[str]:
    """The keys in the .pub files beside the identity files, which can be read without a passphrase."""
    keys = set()
    for identity_file in endpoint.identity_files:
        public_file = Path(str(identity_file).removesuffix(".pub") + ".pub")
        words = public_file.read_text().split() if public_file.is_file() else []
        if len(words) >= 2:
            keys.add(words[1])
    return keys


class _Agent(paramiko.agent.AgentSSH):
    """The ssh-agent at a given socket. paramiko's own `Agent` knows only $SSH_AUTH_SOCK, not IdentityAgent."""

    def __init__(self, socket_path: str | None) -> None:
        super().__init__()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(_AGENT_PATIENCE_S)
        if socket_path:
            with contextlib.suppress(OSError, paramiko.SSHException):  # ssh, too, goes on without it.
                self._socket.connect(socket_path)
                self._connect(self._socket)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._socket.close()
