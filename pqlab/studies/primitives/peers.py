"""The other implementations against which the agent is checked. They run on the controller."""

import functools
import re
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from pqlab.errors import PqlabError, warn
from pqlab.liboqs import has_mechanism, liboqs_python, open_mechanism
from pqlab.testbed.programs import find_program

_MESSAGE_BYTES = 130  # As the agent signs.
_MOST_TO_VERIFY = 32


class Peer(ABC):
    """One fresh key pair of one algorithm. A method gives `None` or `False` for an input that it refuses."""

    name: ClassVar[str]
    public_key: bytes

    @abstractmethod
    def __init__(self, algorithm: str, scratch: Path) -> None: ...

    @staticmethod
    @abstractmethod
    def has(algorithm: str) -> bool: ...

    @staticmethod
    @abstractmethod
    def version() -> str: ...

    @abstractmethod
    def encapsulate(self, public_key: bytes) -> tuple[bytes, bytes] | None:
        """The ciphertext and the secret."""

    @abstractmethod
    def decapsulate(self, ciphertext: bytes) -> bytes | None: ...

    @abstractmethod
    def sign(self, message: bytes) -> bytes: ...

    @abstractmethod
    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool: ...


class LiboqsPython(Peer):
    """The agent's own liboqs behind other glue, so it checks the glue, and one host's code against another's."""

    name = "liboqs-python"

    def __init__(self, algorithm: str, scratch: Path) -> None:
        self._own = open_mechanism(algorithm)
        self.public_key = self._own.generate_keypair()

    @staticmethod
    def has(algorithm: str) -> bool:
        return has_mechanism(algorithm)

    @staticmethod
    def version() -> str:
        return f"{liboqs_python().oqs_python_version()} on liboqs {liboqs_python().oqs_version()}"

    def encapsulate(self, public_key: bytes) -> tuple[bytes, bytes] | None:
        try:
            ciphertext, secret = self._own.encap_secret(public_key)
        except (RuntimeError, ValueError):
            return None
        return ciphertext, secret

    def decapsulate(self, ciphertext: bytes) -> bytes | None:
        try:
            return bytes(self._own.decap_secret(ciphertext))
        except (RuntimeError, ValueError):
            return None

    def sign(self, message: bytes) -> bytes:
        return bytes(self._own.sign(message))

    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool:
        return len(public_key) == len(self.public_key) and self._own.verify(message, signature, public_key)


class Openssl(Peer):
    """An implementation that is independent of liboqs."""

    name = "OpenSSL"

    def __init__(self, algorithm: str, scratch: Path) -> None:
        self._folder = scratch
        if not self._run(
            "genpkey", "-algorithm", algorithm, "-outform", "DER", "-out", "key", "-outpubkey", "public"
        ):
            raise PqlabError(f"this OpenSSL cannot make a key for {algorithm}. Run `make env`.")
        # SEQUENCE { AlgorithmIdentifier, BIT STRING }, in which the key is all but the string's first byte.
        spki = self._read("public")
        key_start = _content_start(spki, _element_end(spki, _content_start(spki, 0))) + 1
        self._spki_head, self.public_key = spki[:key_start], spki[key_start:]

    @staticmethod
    def has(algorithm: str) -> bool:
        return algorithm.startswith(("ML-KEM-", "ML-DSA-", "SLH-DSA-")) and _openssl_is_new_enough()

    @staticmethod
    @functools.cache
    def version() -> str:
        return subprocess.check_output([_openssl(), "version"], text=True).split()[1]

    def encapsulate(self, public_key: bytes) -> tuple[bytes, bytes] | None:
        options = ("-encap", "-pubin", "-inkey", "peer", "-out", "made", "-secret", "secret")
        done = self._run("pkeyutl", *options, peer=self._spki_head + public_key)
        return (self._read("made"), self._read("secret")) if done else None

    def decapsulate(self, ciphertext: bytes) -> bytes | None:
        done = self._run(
            "pkeyutl", "-decap", "-inkey", "key", "-in", "made", "-secret", "secret", made=ciphertext
        )
        return self._read("secret") if done else None

    def sign(self, message: bytes) -> bytes:
        done = self._run(
            "pkeyutl", "-sign", "-rawin", "-inkey", "key", "-in", "message", "-out", "made", message=message
        )
        return self._read("made") if done else b""

    def accepts(self, message: bytes, signature: bytes, public_key: bytes) -> bool:
        options = ("-verify", "-rawin", "-pubin", "-inkey", "peer", "-in", "message", "-sigfile", "made")
        return self._run(
            "pkeyutl", *options, peer=self._spki_head + public_key, message=message, made=signature
        )

    def _run(self, *arguments: str, **files: bytes) -> bool:
        for name, content in files.items():
            (self._folder / name).write_bytes(content)
        command = [_openssl(), *arguments]
        return subprocess.run(command, cwd=self._folder, capture_output=True).returncode == 0

    def _read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()


PEERS: tuple[type[Peer], ...] = (LiboqsPython, Openssl)


def time_liboqs_python(algorithm: str, count: int, time_cap_s: float) -> Iterator[tuple[str, int]]:
    """Each sample's operation and nanoseconds, as a script that calls liboqs-python would see them."""
    with open_mechanism(algorithm) as own, open_mechanism(algorithm) as spare:
        public_key, calls = (
            own.generate_keypair(),
            dict[str, tuple[Callable[..., Any], list[tuple[bytes, ...]]]](),
        )
        calls["keygen"] = (spare.generate_keypair, [()])
        if hasattr(own, "encap_secret"):
            calls["encaps"] = (own.encap_secret, [(public_key,)])
            calls["decaps"] = (own.decap_secret, [(own.encap_secret(public_key)[0],)])
        else:
            messages = [number.to_bytes(_MESSAGE_BYTES) for number in range(count)]
            deadline = time.perf_counter() + time_cap_s / 4
            signed = [
                (it, own.sign(it), public_key)
                for number, it in enumerate(messages[:_MOST_TO_VERIFY])
                if not number or time.perf_counter() < deadline
            ]
            calls["sign"] = (own.sign, [(message,) for message in messages])
            calls["verify"] = (own.verify, list(signed))
        for operation, (call, inputs) in calls.items():
            deadline_ns = time.perf_counter_ns() + time_cap_s * 1e9
            for number in range(count):
                arguments = inputs[number % len(inputs)]
                start_ns = time.perf_counter_ns()
                call(*arguments)
                end_ns = time.perf_counter_ns()
                yield operation, end_ns - start_ns
                if end_ns > deadline_ns:
                    break


def _content_start(der: bytes, element: int) -> int:
    length = der[element + 1]
    return element + 2 + (length & 0x7F if length & 0x80 else 0)


def _element_end(der: bytes, element: int) -> int:
    """Of an element shorter than 128 bytes."""
    return element + 2 + der[element + 1]


@functools.cache
def _openssl_is_new_enough() -> bool:
    try:
        version = Openssl.version()
    except PqlabError:
        version = "missing"
    is_new = tuple(map(int, re.findall(r"\d+", version)[:2])) >= (3, 5)
    if not is_new:
        warn(
            f"OpenSSL is {version} here, so it checks nothing. For an independent check, install 3.5 or later."
        )
    return is_new


def _openssl() -> str:
    return find_program("openssl", "Run `make env`, or leave `cross_check` out of `experiments`.")
