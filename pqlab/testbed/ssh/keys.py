"""SSH keys and certificates, as they are sent and as they lie in files."""

import base64
import contextlib
import hashlib
import io
import re
from dataclasses import dataclass
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

CERTIFICATE_SUFFIX = "-cert-v01@openssh.com"

_RSA_ALGORITHMS = ("rsa-sha2-512", "rsa-sha2-256")
_ECDSA_CURVES = ("secp256r1", "secp384r1", "secp521r1")
_OPENSSH_PRIVATE_KEY = re.compile(rb"-----BEGIN OPENSSH PRIVATE KEY-----([^-]+)-----END")
_PRIVATE_KEY_MAGIC = b"openssh-key-v1\0"


@dataclass(frozen=True)
class PublicKey:
    """A public key or a certificate. It may be of any type, also one that paramiko does not know."""

    blob: bytes
    """Its wire format (RFC 4253, section 6.6): the type's name, and then that type's fields."""

    @classmethod
    def from_line(cls, line: str) -> "PublicKey | None":
        """Read `TYPE BASE64 COMMENT`. Returns `None` if the line is anything else."""
        try:
            key_type, encoded, *_comment = line.split()
            key = cls(base64.b64decode(encoded))
        except ValueError:
            return None
        return key if key_type in (key.key_type, *key.algorithms) else None

    @property
    def line(self) -> str:
        """The key as a .pub file has it."""
        return f"{self.key_type} {base64.b64encode(self.blob).decode()}"

    @property
    def key_type(self) -> str:
        return paramiko.Message(self.blob).get_binary().decode(errors="replace")

    @property
    def is_certificate(self) -> bool:
        return self.key_type.endswith(CERTIFICATE_SUFFIX)

    @property
    def is_fido(self) -> bool:
        """Whether its private half lies in a security key."""
        return self.key_type.startswith("sk-")

    @property
    def is_known_to_paramiko(self) -> bool:
        return self.key_type in ("ssh-ed25519", "ssh-rsa") or self.key_type.startswith("ecdsa-sha2-")

    @property
    def fingerprint(self) -> str:
        """The fingerprint that `ssh` shows for a plain key."""
        digest = base64.b64encode(hashlib.sha256(self.blob).digest())
        return f"SHA256:{digest.decode().rstrip('=')}"

    @property
    def algorithms(self) -> list[str]:
        """The signature algorithms that it can be used with."""
        return signature_algorithms(self.key_type)

    @property
    def rsa_bits(self) -> int | None:
        """The size of a plain RSA key. `None` for any other."""
        if self.key_type != "ssh-rsa":
            return None
        return paramiko.RSAKey(data=self.blob).get_bits()

    def stands_for(self, key: "PublicKey") -> bool:
        """Whether this is `key` itself, or a certificate for it."""
        if self.key_type != key.key_type.removesuffix("@openssh.com") + CERTIFICATE_SUFFIX:
            return self == key
        # In a certificate, the key's fields follow the type and a nonce.
        certificate = paramiko.Message(self.blob)
        certificate.get_binary()
        certificate.get_binary()
        plain = paramiko.Message(key.blob)
        plain.get_binary()
        return certificate.get_remainder().startswith(plain.get_remainder())


def signature_algorithms(key_type: str) -> list[str]:
    """List the algorithms with which a type of key signs. Only RSA's differ from the type's name."""
    if key_type == "ssh-rsa":
        return list(_RSA_ALGORITHMS)
    if key_type == f"ssh-rsa{CERTIFICATE_SUFFIX}":
        return [algorithm + CERTIFICATE_SUFFIX for algorithm in _RSA_ALGORITHMS]
    return [key_type]


def _public_keys_in(content: bytes) -> list[PublicKey]:
    """List the keys in a file that has one on each line."""
    keys = map(PublicKey.from_line, content.decode(errors="replace").splitlines())
    return [key for key in keys if key]


def read_key_file(file: Path) -> bytes:
    """Give a file's content, or nothing if it is missing or unreadable. `ssh`, too, goes on without such a key."""
    with contextlib.suppress(OSError):
        if file.is_file():
            return file.read_bytes()
    return b""


def read_public_key(file: Path) -> PublicKey | None:
    """Find the public key or certificate that `file` names: in the file, or in the .pub file beside it."""
    content = read_key_file(file)
    in_header = _public_key_in_header(content)
    if in_header:
        return in_header
    listed = _public_keys_in(content) or _public_keys_in(read_key_file(Path(f"{file}.pub")))
    if listed:
        return listed[0]
    private_key = read_private_key(file)
    return PublicKey(private_key.asbytes()) if private_key else None


def read_private_key(file: Path) -> paramiko.PKey | None:
    """Load a private key. Returns `None` if it has a passphrase, or is of a type that paramiko cannot sign with."""
    content = read_key_file(file)
    try:
        if _OPENSSH_PRIVATE_KEY.search(content):
            key: object = serialization.load_ssh_private_key(content, password=None)
        else:
            key = serialization.load_pem_private_key(content, password=None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        return None
    # paramiko's own reader knows fewer formats than ssh-keygen writes.
    if isinstance(key, rsa.RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _ECDSA_CURVES:
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, ed25519.Ed25519PrivateKey):
        text = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        return paramiko.Ed25519Key(file_obj=io.StringIO(text.decode()))
    return None


def _public_key_in_header(content: bytes) -> PublicKey | None:
    """Read the public half from a private key in OpenSSH's format, which never encrypts it (PROTOCOL.key)."""
    armoured = _OPENSSH_PRIVATE_KEY.search(content)
    if armoured is None:
        return None
    try:
        header = paramiko.Message(base64.b64decode(armoured[1]))
    except ValueError:
        return None
    if header.get_bytes(len(_PRIVATE_KEY_MAGIC)) != _PRIVATE_KEY_MAGIC:
        return None
    for _field in ("cipher", "key derivation", "its options"):
        header.get_binary()
    _key_count = header.get_int()
    return PublicKey(header.get_binary())
