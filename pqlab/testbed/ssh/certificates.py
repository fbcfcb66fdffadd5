"""OpenSSH's certificates. A host's is checked as OpenSSH's `sshkey_cert_check_host` checks it."""

import fnmatch
import re
import subprocess
import time
from collections.abc import Collection
from datetime import UTC, datetime

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from pqlab.testbed.programs import find_program
from pqlab.testbed.ssh.config import INSTALL_OPENSSH, Endpoint
from pqlab.testbed.ssh.keys import PublicKey


def authority_of(key: PublicKey) -> PublicKey | None:
    """Give the key that a certificate names as its signer. The signature is not checked."""
    certificate = _parse(key)
    if certificate is None:
        return None
    line = certificate.signature_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    return PublicKey.from_line(line.decode())


def why_no_proof_of_host(key: PublicKey, endpoint: Endpoint, authorities: Collection[PublicKey]) -> str:
    """Say why the certificate `key` does not identify `endpoint`. Empty if it does.

    The answer continues the words "its certificate". `authorities` are the keys that may sign for this host.
    """
    certificate = _parse(key)
    if certificate is None:
        return "is of a kind that pqlab cannot check, such as one signed with a FIDO key"
    if authority_of(key) not in authorities:
        return "is signed by no `@cert-authority` that known_hosts lists for it"
    try:
        certificate.verify_cert_signature()
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return "has a wrong signature"
    algorithm = _signature_algorithm(key)
    if algorithm not in endpoint.authority_algorithms:
        return f"is signed with {algorithm}, which is not among your CASignatureAlgorithms"
    if certificate.type is not serialization.SSHCertificateType.HOST:
        return "is a user's, not a host's"
    if certificate.critical_options:
        return "has critical options, which a host's may not have"
    name = endpoint.certified_name
    principals = [principal.decode(errors="replace") for principal in certificate.valid_principals]
    if not any(_matches(name, principal) for principal in principals):
        return f"is for {', '.join(principals) or 'no named host'}, and not for {name}"
    return why_out_of_date(key)


def why_out_of_date(key: PublicKey) -> str:
    """Say when a certificate expired or will become valid. Empty if it is valid, or `key` is no certificate."""
    certificate = _parse(key)
    if certificate is None:
        return ""
    now = time.time()
    if now >= certificate.valid_before:
        return f"expired on {datetime.fromtimestamp(certificate.valid_before, UTC):%Y-%m-%d at %H:%M} UTC"
    if now < certificate.valid_after:
        return "is not valid yet, by this machine's clock"
    return ""


def _parse(key: PublicKey) -> serialization.SSHCertificate | None:
    if not key.is_certificate:
        return None
    try:
        certificate = serialization.load_ssh_public_identity(key.line.encode())
        assert isinstance(certificate, serialization.SSHCertificate)
        certificate.signature_key()  # It is parsed only when asked for.
    except (UnsupportedAlgorithm, ValueError, NotImplementedError):
        return None
    return certificate


def _signature_algorithm(key: PublicKey) -> str:
    """Ask ssh-keygen how a certificate is signed. cryptography does not say, and accepts SHA-1 too."""
    command = [find_program("ssh-keygen", INSTALL_OPENSSH), "-L", "-f", "-"]
    listing = subprocess.run(command, input=key.line, capture_output=True, errors="replace").stdout
    # This line comes before any text that the certificate itself supplies.
    signer = re.search(r"Signing CA: .*\(using (\S+)\)", listing)
    return signer[1] if signer else "an unknown algorithm"


def _matches(name: str, pattern: str) -> bool:
    """Match as OpenSSH does, for which only `*` and `?` are special."""
    return fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))
