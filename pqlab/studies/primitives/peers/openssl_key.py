"""One key pair in the files of the `openssl` program, and the commands that use it."""

import secrets
import subprocess
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.studies.primitives.peers.base import Encapsulation
from pqlab.temporary import require_room, temporary_errors

GET_OPENSSL = "Put OpenSSL 3.5 or later first on the PATH."

_CURVES = ("P-256", "P-384", "X25519")
_RSA_ENCRYPTION = "RSA-OAEP-3072"
_OAEP = "-pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:sha256"
_SECRET_BYTES = 32
# What follows `genpkey -algorithm`, where that is not the catalogue's name.
_KEY_OPTIONS = {
    "P-256": "EC -pkeyopt group:P-256",
    "P-384": "EC -pkeyopt group:P-384",
    "ECDSA-P-256": "EC -pkeyopt group:P-256",
    "ECDSA-P-384": "EC -pkeyopt group:P-384",
    "RSA-2048": "RSA -pkeyopt bits:2048",
    "RSA-3072": "RSA -pkeyopt bits:3072",
    _RSA_ENCRYPTION: "RSA -pkeyopt bits:3072",
}
# The digest and the padding with which TLS 1.3 signs. The other schemes leave no choice.
_PSS = "-digest sha256 -pkeyopt rsa_padding_mode:pss -pkeyopt rsa_pss_saltlen:digest"
_SIGNING_OPTIONS = {
    "ECDSA-P-256": "-digest sha256",
    "ECDSA-P-384": "-digest sha384",
    "RSA-2048": _PSS,
    "RSA-3072": _PSS,
}
_DER_LONG_FORM = 0x80


class OpensslKey:
    """A fresh key pair of one algorithm that is no hybrid. Its methods are those of a `Peer`.

    Args:
        program: The path of `openssl`.
        algorithm: The catalogue's name.
        scratch: A folder for temporary files.
    """

    def __init__(self, program: str, algorithm: str, scratch: Path) -> None:
        self.algorithm = algorithm
        self._program = program
        self._folder = scratch
        self._key_file = f"{algorithm}.key"
        self._signing = f"-rawin -in message {_SIGNING_OPTIONS.get(algorithm, '')}"
        options = _KEY_OPTIONS.get(algorithm, algorithm)
        if not self._run(
            f"genpkey -algorithm {options} -outform DER -out {self._key_file} -outpubkey public"
        ):
            raise PqlabError(f"this OpenSSL cannot make a key for {algorithm}. {GET_OPENSSL}")
        # OpenSSL wraps a public key in a header, and the agent does not.
        wrapped_key = self._read("public")
        header_length = _spki_header_length(wrapped_key)
        self._header = wrapped_key[:header_length]
        self.public_key = wrapped_key[header_length:]

    def encapsulate(self, public_key: bytes) -> Encapsulation | None:
        if self.algorithm in _CURVES:
            secret = self._agree(public_key)
            return Encapsulation(self.public_key, secret) if secret else None
        self._write("peer", self._header + public_key)
        command = "pkeyutl -encap -pubin -inkey peer -out ciphertext -secret secret"
        if self.algorithm == _RSA_ENCRYPTION:  # OpenSSL's own KEM for RSA has no padding.
            self._write("secret", secrets.token_bytes(_SECRET_BYTES))
            command = f"pkeyutl -encrypt -pubin -inkey peer {_OAEP} -in secret -out ciphertext"
        if not self._run(command):
            return None
        return Encapsulation(self._read("ciphertext"), self._read("secret"))

    def decapsulate(self, ciphertext: bytes) -> bytes | None:
        if self.algorithm in _CURVES:
            return self._agree(ciphertext)
        self._write("ciphertext", ciphertext)
        command = f"pkeyutl -decap -inkey {self._key_file} -in ciphertext -secret secret"
        if self.algorithm == _RSA_ENCRYPTION:
            command = f"pkeyutl -decrypt -inkey {self._key_file} {_OAEP} -in ciphertext -out secret"
        if not self._run(command):
            return None
        return self._read("secret")

    def sign(self, message: bytes) -> bytes:
        self._write("message", message)
        if not self._run(f"pkeyutl -sign -inkey {self._key_file} {self._signing} -out signature"):
            return b""  # The agent refuses this, so the failure is recorded as a disagreement.
        return self._read("signature")

    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool:
        self._write("peer", self._header + public_key)
        self._write("message", message)
        self._write("signature", signature)
        return self._run(f"pkeyutl -verify -pubin -inkey peer {self._signing} -sigfile signature")

    def _agree(self, share: bytes) -> bytes | None:
        """Agree on a secret with the owner of a point on this key's curve."""
        self._write("peer", self._header + share)
        if not self._run(f"pkeyutl -derive -inkey {self._key_file} -peerkey peer -out secret"):
            return None
        return self._read("secret")

    def _run(self, arguments: str) -> bool:
        """Run `openssl` in the scratch folder, and say whether it succeeded."""
        finished = subprocess.run([self._program, *arguments.split()], cwd=self._folder, capture_output=True)
        # On a full disk OpenSSL may write nothing and still succeed, which would be recorded as a disagreement.
        require_room(self._folder)
        return finished.returncode == 0

    def _write(self, name: str, content: bytes) -> None:
        with temporary_errors(self._folder):
            (self._folder / name).write_bytes(content)

    def _read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()


def _spki_header_length(spki: bytes) -> int:
    """Count the bytes before the key in a SubjectPublicKeyInfo: SEQUENCE { AlgorithmIdentifier, BIT STRING }."""
    identifier_start = _content_start(spki, 0)
    identifier_length = spki[identifier_start + 1]  # It is under 128, and so takes one byte.
    bit_string_start = _content_start(spki, identifier_start) + identifier_length
    return _content_start(spki, bit_string_start) + 1  # The string's first byte counts its unused bits.


def _content_start(der: bytes, element_start: int) -> int:
    """Find where a DER element's content begins, after its tag and its length."""
    first_length_byte = der[element_start + 1]
    further_length_bytes = 0
    if first_length_byte > _DER_LONG_FORM:  # In the long form, this byte counts the bytes of the length.
        further_length_bytes = first_length_byte - _DER_LONG_FORM
    return element_start + 2 + further_length_bytes
