"""The messages of a login with keys (RFC 4252).

paramiko signs with every key that it offers, and drops the connection if one cannot sign. `ssh` first asks whether
the host would accept a key, so nobody has to touch or unlock a key in vain. This does the same.
"""

import functools
import queue
from collections.abc import Callable
from dataclasses import dataclass

import paramiko
from paramiko import common
from paramiko.auth_handler import AuthHandler

from pqlab.testbed.ssh.keys import CERTIFICATE_SUFFIX, PublicKey
from pqlab.testbed.ssh.transport import OrderlyTransport

_REPLY_TYPES = (
    common.MSG_SERVICE_ACCEPT,
    common.MSG_USERAUTH_FAILURE,
    common.MSG_USERAUTH_PK_OK,
    common.MSG_USERAUTH_SUCCESS,
)


@dataclass(frozen=True)
class _Reply:
    message_type: int
    message: paramiko.Message


class UserAuth(AuthHandler):
    """One login. Its methods raise one of `LINK_FAILURES` if the host hangs up or falls silent.

    Attributes:
        authenticated: Whether the host has let the user in.
        methods: The ways of logging in that the host last said can continue, such as `publickey`.
        is_half_done: Whether the host has taken a key, and wants more.
    """

    def __init__(self, transport: OrderlyTransport, user: str, patience_s: float) -> None:
        super().__init__(transport)
        self.username = user
        self.methods: list[str] = []
        self.is_half_done = False
        self._connection = transport
        self._user = user
        self._patience_s = patience_s
        self._replies: queue.SimpleQueue[_Reply | None] = queue.SimpleQueue()

    def begin(self) -> None:
        """Try without any key. Some hosts, such as Tailscale's, ask for none; the others list their `methods`."""
        self._connection.auth_handler = self
        request = paramiko.Message()
        request.add_byte(common.cMSG_SERVICE_REQUEST)
        request.add_string("ssh-userauth")
        self._ask(request)
        self._ask(self._request("none"))

    def best_algorithm(self, algorithms: list[str]) -> str:
        """Choose the first of a key's `algorithms` that the host has announced (RFC 8308), or else the first."""
        announced = self._connection.server_extensions.get("server-sig-algs", b"").split(b",")
        for algorithm in algorithms:
            if algorithm.removesuffix(CERTIFICATE_SUFFIX).encode() in announced:
                return algorithm
        return algorithms[0]

    def would_accept(self, key: PublicKey, algorithm: str) -> bool:
        """Ask whether the host would take a signature by `key`."""
        return self._ask(self._key_request(key, algorithm, is_signed=False)) == common.MSG_USERAUTH_PK_OK

    def data_to_sign(self, key: PublicKey, algorithm: str) -> bytes:
        """Give the bytes whose signature proves that the user holds `key`."""
        session = paramiko.Message()
        session.add_string(self._connection.host_proof.session_id)
        return session.asbytes() + self._key_request(key, algorithm, is_signed=True).asbytes()

    def prove(self, key: PublicKey, algorithm: str, signature: bytes) -> None:
        """Send the `signature` of `data_to_sign`."""
        request = self._key_request(key, algorithm, is_signed=True)
        request.add_string(signature)
        self._ask(request)

    def abort(self) -> None:
        """Called by paramiko when the connection ends."""
        self._replies.put(None)

    @property
    def _handler_table(self) -> dict[int, Callable[[paramiko.Message], None]]:
        """What paramiko's thread calls for each type of message."""
        table: dict[int, Callable[[paramiko.Message], None]] = {common.MSG_USERAUTH_BANNER: lambda _: None}
        for message_type in _REPLY_TYPES:
            table[message_type] = functools.partial(self._receive, message_type)
        return table

    def _receive(self, message_type: int, message: paramiko.Message) -> None:
        if message_type == common.MSG_USERAUTH_SUCCESS:
            self._parse_userauth_success(message)  # type: ignore[attr-defined]
        self._replies.put(_Reply(message_type, message))

    def _request(self, method: str) -> paramiko.Message:
        request = paramiko.Message()
        request.add_byte(common.cMSG_USERAUTH_REQUEST)
        request.add_string(self._user)
        request.add_string("ssh-connection")
        request.add_string(method)
        return request

    def _key_request(self, key: PublicKey, algorithm: str, *, is_signed: bool) -> paramiko.Message:
        request = self._request("publickey")
        request.add_boolean(is_signed)
        request.add_string(algorithm)
        request.add_string(key.blob)
        return request

    def _ask(self, request: paramiko.Message) -> int:
        """Send a request, and give the type of its reply."""
        self._connection._send_message(request)
        try:
            reply = self._replies.get(timeout=self._patience_s)
        except queue.Empty:
            raise TimeoutError("no answer") from None
        if reply is None:
            raise EOFError("it hung up")
        if reply.message_type == common.MSG_USERAUTH_FAILURE:
            self.methods = reply.message.get_binary().decode(errors="replace").split(",")
            self.is_half_done |= reply.message.get_boolean()
        return reply.message_type
