"""Checking a host's key or certificate against known_hosts."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh import certificates, revocation
from pqlab.testbed.ssh.config import INSTALL_OPENSSH, Endpoint
from pqlab.testbed.ssh.keys import CERTIFICATE_SUFFIX, PublicKey
from pqlab.testbed.ssh.transport import HostProof

_ORDINARY = ""
_AUTHORITY = "@cert-authority"
_REVOKED = "@revoked"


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


def in_order_of_trust(
    algorithms: tuple[str, ...], endpoint: Endpoint, known: list[KnownKey]
) -> tuple[str, ...]:
    """Put first the host-key `algorithms` that can be checked against `known`, since a host has several keys."""
    of_known_keys = set()
    for key in _marked(known, _ORDINARY):
        of_known_keys.update(key.algorithms)
    has_authority = bool(_marked(known, _AUTHORITY))

    def preference(algorithm: str) -> tuple[bool, bool, bool]:
        is_known = algorithm.removesuffix(CERTIFICATE_SUFFIX) in of_known_keys
        # Like `ssh`, ask for a known key's certificate too, since that may have been revoked.
        is_wanted_certificate = algorithm.endswith(CERTIFICATE_SUFFIX) and (has_authority or is_known)
        return endpoint.allows_host_key(algorithm), is_wanted_certificate, is_known

    return tuple(sorted(algorithms, key=preference, reverse=True))


def verify_host(endpoint: Endpoint, proof: HostProof, known: list[KnownKey]) -> None:
    """Refuse a host whose key is unknown, changed or revoked, whatever StrictHostKeyChecking says."""
    revocation.refuse_revoked(endpoint, proof, _marked(known, _REVOKED))
    _refuse_ruled_out(endpoint, proof)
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


def _refuse_ruled_out(endpoint: Endpoint, proof: HostProof) -> None:
    """Refuse a key of a type or size that the user's SSH config does not allow."""
    name = endpoint.known_hosts_name
    algorithms = proof.presented.algorithms
    if not any(map(endpoint.allows_host_key, algorithms)):
        raise PqlabError(
            f"{name} has no host key that both your SSH config and pqlab's SSH library, paramiko, allow. "
            f"Add {algorithms[0]} to HostKeyAlgorithms in that config."
        )
    bits = proof.key.rsa_bits
    if bits and bits < endpoint.fewest_rsa_bits:
        raise PqlabError(
            f"the RSA host key of {name} has {bits} bits, and RequiredRSASize asks for "
            f"{endpoint.fewest_rsa_bits}. Give the host a new key."
        )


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
