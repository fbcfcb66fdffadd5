"""A FIDO key without hardware. Run as OpenSSH's SSH_SK_HELPER, this file signs as a token would (PROTOCOL.u2f).

The key's handle is its Ed25519 seed. Each signature adds a line to the file $TOUCHES.
"""

import base64
import hashlib
import io
import os
import sys

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KEY_TYPE = b"sk-ssh-ed25519@openssh.com"
APPLICATION = b"ssh:"
USER_PRESENT = b"\x01"


def strings(*values):
    return b"".join(len(value).to_bytes(4) + value for value in values)


def read_string(stream):
    return stream.read(int.from_bytes(stream.read(4)))


def write_key(file):
    """Write the two files that `ssh-keygen -t ed25519-sk` would (PROTOCOL.key)."""
    key = Ed25519PrivateKey.generate()
    public = strings(KEY_TYPE, key.public_key().public_bytes_raw(), APPLICATION)
    private = bytes(8) + public + USER_PRESENT + strings(key.private_bytes_raw(), b"", b"fido")
    private += bytes(range(1, -len(private) % 8 + 1))
    content = (
        b"openssh-key-v1\0" + strings(b"none", b"none", b"") + (1).to_bytes(4) + strings(public, private)
    )
    armour = "-----{} OPENSSH PRIVATE KEY-----\n"
    file.write_text(armour.format("BEGIN") + base64.encodebytes(content).decode() + armour.format("END"))
    file.chmod(0o600)
    file.with_name(f"{file.name}.pub").write_bytes(KEY_TYPE + b" " + base64.b64encode(public) + b"\n")


def sign():
    request = io.BytesIO(read_string(sys.stdin.buffer))
    version_and_type = request.read(5)
    _logging = request.read(5)
    key = read_string(request)
    _provider = read_string(request)
    data = read_string(request)
    handle_start = key.rindex(APPLICATION + USER_PRESENT) + len(APPLICATION + USER_PRESENT)
    seed = read_string(io.BytesIO(key[handle_start:]))

    flags_and_counter = USER_PRESENT + bytes(4)
    signed = hashlib.sha256(APPLICATION).digest() + flags_and_counter + hashlib.sha256(data).digest()
    signature = strings(KEY_TYPE, Ed25519PrivateKey.from_private_bytes(seed).sign(signed)) + flags_and_counter
    with open(os.environ["TOUCHES"], "a") as touches:  # noqa: PTH123
        touches.write("touched\n")
    sys.stdout.buffer.write(strings(version_and_type + strings(signature)))


if __name__ == "__main__":
    sign()
