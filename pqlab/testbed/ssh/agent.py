"""A client of ssh-agent. paramiko's own fails on FIDO keys and certificates, and ignores IdentityAgent."""

import contextlib
import socket

import paramiko
import paramiko.agent

from pqlab.testbed.ssh.keys import PublicKey
from pqlab.testbed.ssh.transport import HostProof

_PATIENCE_S = 60  # An agent may wait for its user to confirm, or to touch a FIDO key.
_MOST_KEYS = 2048  # As in OpenSSH.
_FAILURES = (OSError, paramiko.SSHException)
_EXTENSION_REQUEST = bytes([27])


class SshAgent(paramiko.agent.AgentSSH):
    """The agent at a socket. One that is missing or broken holds no keys, since `ssh` too goes on without it.

    Attributes:
        keys: Its keys and certificates, in its own order.
        is_running: Whether it answered.
    """

    def __init__(self, socket_path: str | None, proof: HostProof) -> None:
        super().__init__()
        self.keys: list[PublicKey] = []
        self.is_running = False
        self._conn = socket.socket(socket.AF_UNIX)
        self._conn.settimeout(_PATIENCE_S)
        if not socket_path:
            return
        with contextlib.suppress(*_FAILURES):
            self._conn.connect(socket_path)
            self._name_the_host(proof)
            self.keys = self._list_keys()
            self.is_running = True

    def sign(self, key: PublicKey, data: bytes, algorithm: str) -> bytes | None:
        """Have one of its `keys` sign. Returns `None` if the agent refuses."""
        request = paramiko.Message()
        request.add_byte(paramiko.agent.cSSH2_AGENTC_SIGN_REQUEST)
        request.add_string(key.blob)
        request.add_string(data)
        request.add_int(paramiko.agent.ALGORITHM_FLAG_MAP.get(algorithm, 0))
        with contextlib.suppress(*_FAILURES):
            reply_type, reply = self._ask(request)
            if reply_type == paramiko.agent.SSH2_AGENT_SIGN_RESPONSE:
                return reply.get_binary()
        return None

    def close(self) -> None:
        self._conn.close()

    def _name_the_host(self, proof: HostProof) -> None:
        """Say which host this login is for, as a key added with `ssh-add -h` requires (PROTOCOL.agent)."""
        request = paramiko.Message()
        request.add_byte(_EXTENSION_REQUEST)
        request.add_string("session-bind@openssh.com")
        request.add_string(proof.presented.blob)
        request.add_string(proof.session_id)
        request.add_string(proof.signature)
        request.add_boolean(False)  # The agent is not being forwarded.
        self._ask(request)  # An agent that does not know the request refuses it, and carries on.

    def _list_keys(self) -> list[PublicKey]:
        request = paramiko.Message()
        request.add_byte(paramiko.agent.cSSH2_AGENTC_REQUEST_IDENTITIES)
        reply_type, reply = self._ask(request)
        if reply_type != paramiko.agent.SSH2_AGENT_IDENTITIES_ANSWER:
            return []
        keys = []
        for _ in range(min(reply.get_int(), _MOST_KEYS)):
            keys.append(PublicKey(reply.get_binary()))
            _comment = reply.get_binary()
        return keys

    def _ask(self, request: paramiko.Message) -> tuple[int, paramiko.Message]:
        return self._send_message(request)  # type: ignore[attr-defined, no-any-return]
