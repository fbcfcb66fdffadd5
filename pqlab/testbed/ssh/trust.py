"""Checking a host's key or certificate against known_hosts."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh import certificates
from pqlab.testbed.ssh.config import INSTALL_OPENSSH, Endpoint
from pqlab.testbed.ssh.keys import CERTIFICATE_SUFFIX, PublicKey, public_keys_in
from pqlab.testbed.ssh.transport import HostProof

_ORDINARY = ""
_AUTHORITY = "@cert-authority"
_REVOKED = "@revoked"
_REVOCATION_LIST_MAGIC = b"SSHKRL\n\0"


@dataclass(frozen=True)
class KnownKey:
    """One line of a known_hosts file."""

    marker: str
    """`@revoked`, `@cert-authority`, or empty for an ordinary key."""
    key: PublicKey
    name: str
    """The host's name under which it was found."""
    file: Path


def known_keys(endpoint: Endpoint) -> list[KnownKey]:
    """List the keys on record for `endpoint`. Like `ssh`, it also looks under the name without the port."""
    known = _look_up(endpoint.known_hosts_name, endpoint)
    if endpoint.host_key_alias or endpoint.known_hosts_name == endpoint.hostname:
        return known
    without_port = _look_up(endpoint.hostname, endpoint)
    if _marked(known, _ORDINARY):
        without_port = [line for line in without_port if line.marker != _ORDINARY]
    return known + without_port


def in_order_of_trust(algorithms: tuple[str, ...], known: list[KnownKey]) -> tuple[str, ...]:
    """Put first the host-key `algorithms` that can be checked against `known`, since a host has several keys."""
    of_known_keys = set()
    for key in _marked(known, _ORDINARY):
        of_known_keys.update(key.algorithms)
    has_authority = bool(_marked(known, _AUTHORITY))

    def preference(algorithm: str) -> tuple[bool, bool]:
        is_certified = has_authority and algorithm.endswith(CERTIFICATE_SUFFIX)
        return is_certified, algorithm.removesuffix(CERTIFICATE_SUFFIX) in of_known_keys

    return tuple(sorted(algorithms, key=preference, reverse=True))


def verify_host(endpoint: Endpoint, proof: HostProof, known: list[KnownKey]) -> None:
    """Refuse a host whose key is unknown, changed or revoked, whatever StrictHostKeyChecking says."""
    _refuse_revoked(endpoint, proof, _marked(known, _REVOKED))
    if proof.key in _marked(known, _ORDINARY):
        return
    name = endpoint.known_hosts_name
    authorities = _marked(known, _AUTHORITY)
    record = _how_to_record(endpoint, proof, known)
    if authorities and proof.presented.is_certificate:
        fault = certificates.why_no_proof_of_host(proof.presented, endpoint, authorities)
        if not fault:
            return
        raise PqlabError(
            f"the host certificate of {name} {fault}. Have a new one issued for {endpoint.certified_name}. "
            f"Or, to trust its key ({proof.key.fingerprint}), {record}."
        )
    if _has_only_foreign_keys(endpoint, known):
        raise PqlabError(
            f"known_hosts has only keys of {name} whose type pqlab's SSH library, paramiko, lacks. "
            f"To trust its {proof.key.key_type} key ({proof.key.fingerprint}), {record}."
        )
    if _earlier_keys(endpoint, known):
        raise PqlabError(
            f"the host key of {name} has changed (it is now {proof.key.fingerprint}). "
            f"If you reinstalled that host, {record}."
        )
    raise PqlabError(
        f"the host key of {name} ({proof.key.fingerprint}) is unknown: to put it in known_hosts, {record}."
    )


def _look_up(name: str, endpoint: Endpoint) -> list[KnownKey]:
    """Have ssh-keygen find the lines for `name`, so that hashed names and patterns work."""
    keygen = find_program("ssh-keygen", INSTALL_OPENSSH)
    known = []
    for file in filter(os.path.isfile, endpoint.known_hosts_files):
        found = subprocess.run([keygen, "-q", "-F", name, "-f", file], capture_output=True, errors="replace")
        for line in found.stdout.splitlines():
            words = line.split()
            marker = words.pop(0) if line.lstrip().startswith("@") else _ORDINARY
            key = PublicKey.from_line(" ".join(words[1:]))
            if key:
                known.append(KnownKey(marker, key, name, file))
    return known


def _marked(known: list[KnownKey], marker: str) -> list[PublicKey]:
    return [line.key for line in known if line.marker == marker]


def _earlier_keys(endpoint: Endpoint, known: list[KnownKey]) -> list[KnownKey]:
    """The ordinary keys under the host's full name. One without the port may be that of another sshd."""
    return [line for line in known if line.marker == _ORDINARY and line.name == endpoint.known_hosts_name]


def _has_only_foreign_keys(endpoint: Endpoint, known: list[KnownKey]) -> bool:
    """Whether the host is on record, but with no key that paramiko can check."""
    earlier = _earlier_keys(endpoint, known)
    return bool(earlier) and not any(line.key.is_known_to_paramiko for line in earlier)


def _refuse_revoked(endpoint: Endpoint, proof: HostProof, revoked_in_known_hosts: list[PublicKey]) -> None:
    sources = ["known_hosts"] if _is_among(proof, revoked_in_known_hosts) else []
    sources += [str(file) for file in endpoint.revoked_keys_files if _is_revoked_by(file, proof)]
    if sources:
        raise PqlabError(
            f"the host key of {endpoint.known_hosts_name}, or its certificate or authority, is marked as revoked "
            f"in {sources[0]}. Give the host a new key."
        )


def _is_among(proof: HostProof, revoked: list[PublicKey]) -> bool:
    """Whether the host's key, or the authority of its certificate, is one of `revoked`."""
    for key in (proof.key, certificates.authority_of(proof.presented)):
        if key and any(listed.stands_for(key) for listed in revoked):
            return True
    return False


def _is_revoked_by(file: Path, proof: HostProof) -> bool:
    """Check a file of RevokedHostKeys, which is a list of keys or OpenSSH's binary revocation list."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise PqlabError(
            f"cannot read {file} ({error.strerror}). Correct RevokedHostKeys in your SSH config."
        ) from error
    if not content.startswith(_REVOCATION_LIST_MAGIC):
        return _is_among(proof, public_keys_in(content))
    command = [find_program("ssh-keygen", INSTALL_OPENSSH), "-Q", "-f", str(file), "/dev/stdin"]
    return subprocess.run(command, input=proof.presented.line.encode(), capture_output=True).returncode != 0


def _how_to_record(endpoint: Endpoint, proof: HostProof, known: list[KnownKey]) -> str:
    """Give the steps that put the host's own key in known_hosts."""
    steps = []
    user_file = endpoint.known_hosts_files[0]
    if str(user_file) in (os.devnull, "none"):
        steps.append(f"remove `UserKnownHostsFile {user_file}` from your SSH config")
    for file in dict.fromkeys(line.file for line in _earlier_keys(endpoint, known)):
        steps.append(f"run `{shlex.join(['ssh-keygen', '-R', endpoint.known_hosts_name, '-f', str(file)])}`")
    # Where `ssh` has another reason to trust the host, it would ask nothing and record nothing.
    settings = list(endpoint.settings_to_record_key)
    if _marked(known, _AUTHORITY) or _has_only_foreign_keys(endpoint, known):
        settings.append(f"HostKeyAlgorithms={proof.key.algorithms[0]}")
    program, *arguments = shlex.split(endpoint.ssh_command)
    command = shlex.join([program, *(f"-o{setting}" for setting in settings), *arguments])
    steps.append(f"run `{command}` once, compare the fingerprint and accept it")
    return ", then ".join(steps)
