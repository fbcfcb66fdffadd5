"""The other implementations against which the agent is checked. They run on the controller."""

import functools
import re
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pqlab.errors import PqlabError
from pqlab.liboqs import has_mechanism, liboqs_python, open_mechanism
from pqlab.temporary import require_room, temporary_errors
from pqlab.testbed import controller
from pqlab.testbed.programs import find_program

_IN_OPENSSL = ("ML-KEM-", "ML-DSA-", "SLH-DSA-")
_OLDEST_OPENSSL = (3, 5)
_DER_LONG_FORM = 0x80
_GET_OPENSSL = "Put OpenSSL 3.5 or later first on the PATH."


@dataclass(frozen=True)
class Absence:
    """Why the controller cannot run a peer."""

    cause: str
    """A clause that the run stores and the paper prints, so it names no path."""
    advice: str
    """Sentences for whoever is measuring."""


@dataclass(frozen=True)
class Encapsulation:
    """A shared secret, and the ciphertext that carries it."""

    ciphertext: bytes
    secret: bytes


class Peer(ABC):
    """One fresh key pair of one algorithm, in another implementation.

    Args:
        algorithm: The catalogue's name.
        scratch: A folder for temporary files.
    """

    name: ClassVar[str]
    public_key: bytes

    @abstractmethod
    def __init__(self, algorithm: str, scratch: Path) -> None: ...

    @staticmethod
    @abstractmethod
    def absence() -> Absence | None:
        """Say why the controller cannot run this implementation. `None` if it can."""

    @staticmethod
    @abstractmethod
    def has(algorithm: str) -> bool:
        """Whether this implementation has the algorithm."""

    @staticmethod
    @abstractmethod
    def version() -> str:
        """Give the implementation's version."""

    @abstractmethod
    def encapsulate(self, public_key: bytes) -> Encapsulation | None:
        """Make a secret for another's key. The result is `None` if the key is refused."""

    @abstractmethod
    def decapsulate(self, ciphertext: bytes) -> bytes | None:
        """Recover a secret with this peer's key. The result is `None` if the ciphertext is refused."""

    @abstractmethod
    def sign(self, message: bytes) -> bytes:
        """Sign with this peer's key."""

    @abstractmethod
    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool:
        """Whether a signature by another's key is valid."""


class LiboqsPython(Peer):
    """The same liboqs as the agent's. It checks the agent's bindings, and one CPU's code against another's."""

    name = "liboqs-python"

    def __init__(self, algorithm: str, scratch: Path) -> None:
        self._mechanism = open_mechanism(algorithm)
        self.public_key = self._mechanism.generate_keypair()

    @staticmethod
    def absence() -> Absence | None:
        try:
            liboqs_python()
        except PqlabError as error:
            return Absence(f"the controller, on {controller.system_name()}, lacked its library", str(error))
        return None

    @staticmethod
    def has(algorithm: str) -> bool:
        return has_mechanism(algorithm)

    @staticmethod
    def version() -> str:
        oqs = liboqs_python()
        return f"{oqs.oqs_python_version()} on liboqs {oqs.oqs_version()}"

    def encapsulate(self, public_key: bytes) -> Encapsulation | None:
        try:
            ciphertext, secret = self._mechanism.encap_secret(public_key)
        except (RuntimeError, ValueError):
            return None
        return Encapsulation(ciphertext, secret)

    def decapsulate(self, ciphertext: bytes) -> bytes | None:
        try:
            return bytes(self._mechanism.decap_secret(ciphertext))
        except (RuntimeError, ValueError):
            return None

    def sign(self, message: bytes) -> bytes:
        return bytes(self._mechanism.sign(message))

    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool:
        if len(public_key) != len(self.public_key):
            return False
        return bool(self._mechanism.verify(message, signature, public_key))


class Openssl(Peer):
    """The `openssl` program, whose code is independent of liboqs."""

    name = "OpenSSL"

    def __init__(self, algorithm: str, scratch: Path) -> None:
        self._folder = scratch
        if not self._run(f"genpkey -algorithm {algorithm} -outform DER -out key -outpubkey public"):
            raise PqlabError(f"this OpenSSL cannot make a key for {algorithm}. {_GET_OPENSSL}")
        # OpenSSL wraps a public key in a header, and the agent does not.
        wrapped_key = self._read("public")
        header_length = _spki_header_length(wrapped_key)
        self._header = wrapped_key[:header_length]
        self.public_key = wrapped_key[header_length:]

    @staticmethod
    def absence() -> Absence | None:
        try:
            program = _identify(_openssl())
        except PqlabError:
            return Absence("the controller had no working `openssl`", _GET_OPENSSL)
        numbers = tuple(int(digits) for digits in re.findall(r"\d+", program.version))
        # macOS has LibreSSL under this name. Its versions run higher, and it has other commands.
        if program.product != Openssl.name or numbers < _OLDEST_OPENSSL:
            return Absence(
                f"the controller's `openssl` was {program.product} {program.version}", _GET_OPENSSL
            )
        return None

    @staticmethod
    def has(algorithm: str) -> bool:
        return algorithm.startswith(_IN_OPENSSL)

    @staticmethod
    def version() -> str:
        return _identify(_openssl()).version

    def encapsulate(self, public_key: bytes) -> Encapsulation | None:
        self._write("peer", self._header + public_key)
        if not self._run("pkeyutl -encap -pubin -inkey peer -out ciphertext -secret secret"):
            return None
        return Encapsulation(self._read("ciphertext"), self._read("secret"))

    def decapsulate(self, ciphertext: bytes) -> bytes | None:
        self._write("ciphertext", ciphertext)
        if not self._run("pkeyutl -decap -inkey key -in ciphertext -secret secret"):
            return None
        return self._read("secret")

    def sign(self, message: bytes) -> bytes:
        self._write("message", message)
        if not self._run("pkeyutl -sign -rawin -inkey key -in message -out signature"):
            return b""  # The agent refuses this, so the failure is recorded as a disagreement.
        return self._read("signature")

    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool:
        self._write("peer", self._header + public_key)
        self._write("message", message)
        self._write("signature", signature)
        return self._run("pkeyutl -verify -rawin -pubin -inkey peer -in message -sigfile signature")

    def _run(self, arguments: str) -> bool:
        """Run `openssl` in the scratch folder, and say whether it succeeded."""
        finished = subprocess.run([_openssl(), *arguments.split()], cwd=self._folder, capture_output=True)
        # On a full disk OpenSSL may write nothing and still succeed, which would be recorded as a disagreement.
        require_room(self._folder)
        return finished.returncode == 0

    def _write(self, name: str, content: bytes) -> None:
        with temporary_errors(self._folder):
            (self._folder / name).write_bytes(content)

    def _read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()


PEERS: tuple[type[Peer], ...] = (LiboqsPython, Openssl)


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


@dataclass(frozen=True)
class _Program:
    """What `openssl version` says."""

    product: str
    version: str


@functools.cache
def _identify(openssl: str) -> _Program:
    words = subprocess.run([openssl, "version"], capture_output=True, text=True).stdout.split()
    if len(words) < 2:
        raise PqlabError(f"{openssl} gives no version. {_GET_OPENSSL}")
    return _Program(product=words[0], version=words[1])


def _openssl() -> str:
    return find_program("openssl", _GET_OPENSSL)
