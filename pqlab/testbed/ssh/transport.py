"""paramiko's transport, adapted to what pqlab needs of it."""

import threading
from dataclasses import dataclass
from typing import Any

import paramiko
from paramiko import common
from paramiko.kex_curve25519 import KexCurve25519

from pqlab.testbed.link import LINK_FAILURES
from pqlab.testbed.ssh.keys import PublicKey

# paramiko knows this key exchange only by its older name, which ends in @libssh.org (RFC 8731).
_CURVE25519 = "curve25519-sha256"
_ABOUT_AN_OPEN_CHANNEL = (
    common.MSG_CHANNEL_WINDOW_ADJUST,
    common.MSG_CHANNEL_DATA,
    common.MSG_CHANNEL_EOF,
    common.MSG_CHANNEL_REQUEST,
)


@dataclass(frozen=True)
class HostProof:
    """A host's proof that it holds a key. Whether that is the right key is for `trust` to say."""

    presented: PublicKey
    """The key, or a certificate for it."""
    key: PublicKey
    session_id: bytes
    signature: bytes


class OrderlyTransport(paramiko.Transport):
    """A transport that sends nothing on a channel after that channel's close.

    paramiko builds a channel's message under a lock, and sends it after letting go. If the remote program exits
    in between, paramiko's own thread sends the close first. sshd then gets a message for a channel that it no
    longer has, and ends the whole connection. On a busy controller, any short command can meet this.

    Attributes:
        host_key_algorithms: Those to ask for, in order. paramiko by itself puts certificates last.
        host_algorithms: The lists that the host offered, by paramiko's name for each.
        host_proof: Set by the first key exchange.
        farewell: The reason that the host gave for hanging up, if any.
    """

    host_proof: HostProof
    server_extensions: dict[str, bytes]

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self._kex_info: dict[str, Any] = {**self._kex_info, _CURVE25519: KexCurve25519}
        options = self.get_security_options()
        options.kex = (_CURVE25519, *options.kex)
        self.host_key_algorithms = tuple(super().preferred_keys)
        self.host_algorithms: dict[str, list[str]] = {}
        self.farewell = ""
        self._closed_channels: set[int] = set()
        """By sshd's number for each."""
        self._sending_in_order = threading.Lock()

    @property
    def preferred_keys(self) -> tuple[str, ...]:
        return self.host_key_algorithms

    def get_exception(self) -> Exception | None:
        """Give what ended paramiko's thread, as one of `LINK_FAILURES`. A malformed message can raise anything."""
        error = super().get_exception()
        if error is None or isinstance(error, LINK_FAILURES):
            return error
        return paramiko.SSHException(f"paramiko cannot read the host's message: {error!r}")

    def open_channel(self, *arguments: Any, **options: Any) -> paramiko.Channel:
        channel = super().open_channel(*arguments, **options)
        self._closed_channels.discard(channel.remote_chanid)  # sshd uses a closed channel's number again.
        return channel

    def _really_parse_kex_init(self, message: paramiko.Message, ignore_first_byte: bool = False) -> Any:
        self.host_algorithms = super()._really_parse_kex_init(message, ignore_first_byte)  # type: ignore[misc]
        return self.host_algorithms

    def _verify_key(self, host_key: bytes, signature: bytes) -> None:
        super()._verify_key(host_key, signature)  # type: ignore[misc]
        if self.initial_kex_done:
            return
        assert self.host_key is not None
        assert self.session_id is not None
        key = PublicKey(self.host_key.asbytes())
        self.host_proof = HostProof(PublicKey(host_key), key, self.session_id, signature)

    def _parse_disconnect(self, message: paramiko.Message) -> None:
        _code = message.get_int()
        self.farewell = message.get_binary().decode(errors="replace")

    def _send_message(self, data: paramiko.Message) -> None:
        # A channel's message starts with a byte for its type, and four for the channel (RFC 4254, section 5).
        header = data.asbytes()[:5]
        message_type = header[0]
        channel_number = int.from_bytes(header[1:])
        with self._sending_in_order:
            if message_type in _ABOUT_AN_OPEN_CHANNEL and channel_number in self._closed_channels:
                return
            if message_type == common.MSG_CHANNEL_CLOSE:
                self._closed_channels.add(channel_number)
            super()._send_message(data)  # type: ignore[misc]
