"""paramiko's transport, without a race that makes sshd hang up."""

import threading
from typing import Any

import paramiko
from paramiko import common

_ABOUT_AN_OPEN_CHANNEL = (
    common.MSG_CHANNEL_WINDOW_ADJUST,
    common.MSG_CHANNEL_DATA,
    common.MSG_CHANNEL_EOF,
    common.MSG_CHANNEL_REQUEST,
)


class OrderlyTransport(paramiko.Transport):
    """A transport that sends nothing on a channel after that channel's close.

    paramiko builds a channel's message under a lock, and sends it after letting go. If the remote program exits
    in between, paramiko's own thread sends the close first. sshd then gets a message for a channel that it no
    longer has, and ends the whole connection. On a busy controller, any short command can meet this.
    """

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self._closed_channels: set[int] = set()
        """By sshd's number for each."""
        self._sending_in_order = threading.Lock()

    def open_channel(self, *arguments: Any, **options: Any) -> paramiko.Channel:
        channel = super().open_channel(*arguments, **options)
        self._closed_channels.discard(channel.remote_chanid)  # sshd uses a closed channel's number again.
        return channel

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
