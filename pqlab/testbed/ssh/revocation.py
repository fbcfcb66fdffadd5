"""Checking a host's key or certificate against `@revoked` lines and the files of RevokedHostKeys."""

import subprocess
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh.certificates import authority_of
from pqlab.testbed.ssh.config import INSTALL_OPENSSH, Endpoint
from pqlab.testbed.ssh.keys import PublicKey
from pqlab.testbed.ssh.transport import HostProof

_BINARY_LIST_MAGIC = b"SSHKRL\n\0"


def refuse_revoked(endpoint: Endpoint, proof: HostProof, revoked_in_known_hosts: list[PublicKey]) -> None:
    """Refuse a host whose key, certificate or certificate authority has been revoked."""
    sources = [str(file) for file in endpoint.revoked_keys_files if _is_revoked_by(file, proof)]
    if _is_among(proof, revoked_in_known_hosts):
        sources.append("known_hosts")
    if sources:
        raise PqlabError(
            f"the host key of {endpoint.known_hosts_name}, or its certificate or authority, is marked as revoked "
            f"in {' and '.join(sources)}. Give the host a new key."
        )


def _is_among(proof: HostProof, revoked: list[PublicKey]) -> bool:
    """Whether the host's key, or the authority of its certificate, is one of `revoked`."""
    for key in (proof.key, authority_of(proof.presented)):
        if key and any(listed.stands_for(key) for listed in revoked):
            return True
    # `authority_of` cannot read every type of authority, but a certificate holds that key byte for byte.
    return any(listed.blob in proof.presented.blob for listed in revoked)


def _is_revoked_by(file: Path, proof: HostProof) -> bool:
    """Check a file of RevokedHostKeys, which is a list of keys or OpenSSH's binary revocation list."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise PqlabError(
            f"cannot read {file} ({error.strerror}). Correct RevokedHostKeys in your SSH config."
        ) from error
    if not content.startswith(_BINARY_LIST_MAGIC):
        return _is_among(proof, _listed_keys(content.decode(errors="replace"), file))
    command = [find_program("ssh-keygen", INSTALL_OPENSSH), "-Q", "-f", str(file), "/dev/stdin"]
    return subprocess.run(command, input=proof.presented.line.encode(), capture_output=True).returncode != 0


def _listed_keys(text: str, file: Path) -> list[PublicKey]:
    """Read one key a line. As for `ssh`, any other line is an error, since it may be meant to revoke this host."""
    keys = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        key = PublicKey.from_line(line)
        if key is None:
            raise PqlabError(
                f"line {number} of {file} is no public key. "
                "Write each key of RevokedHostKeys as its .pub file has it, with no host's name before it."
            )
        keys.append(key)
    return keys
