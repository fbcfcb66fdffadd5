"""Logging in with the keys that `ssh` would use, and saying what to do if none gets in."""

import contextlib
import os
import shlex
from pathlib import Path

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.link import LINK_FAILURES
from pqlab.testbed.ssh.agent import SshAgent
from pqlab.testbed.ssh.certificates import why_out_of_date
from pqlab.testbed.ssh.config import Endpoint
from pqlab.testbed.ssh.identities import Identity, identities
from pqlab.testbed.ssh.keys import read_key_file, read_public_key
from pqlab.testbed.ssh.transport import OrderlyTransport
from pqlab.testbed.ssh.userauth import UserAuth

_METHOD_NAMES = {
    "gssapi-with-mic": "Kerberos (GSSAPI)",
    "gssapi-keyex": "Kerberos (GSSAPI)",
    "hostbased": "host-based authentication",
    "keyboard-interactive": "a password or a code",
    "password": "a password",
}
_METHODS_WITHOUT_A_PROMPT = ("gssapi-with-mic", "hostbased")


def log_in(transport: OrderlyTransport, endpoint: Endpoint, patience_s: float) -> None:
    """Authenticate `transport` as the user of `endpoint`. Each of the host's answers may take `patience_s`."""
    with contextlib.closing(SshAgent(endpoint.agent_socket, transport.host_proof)) as agent:
        _Login(transport, endpoint, agent, patience_s).run()


class _Login:
    """One attempt to log in, with what it learns on the way."""

    def __init__(
        self, transport: OrderlyTransport, endpoint: Endpoint, agent: SshAgent, patience_s: float
    ) -> None:
        self._transport = transport
        self._endpoint = endpoint
        self._agent = agent
        self._auth = UserAuth(transport, endpoint.user, patience_s)
        self._identities = identities(endpoint, agent.keys)
        self._unable_to_sign: list[Identity] = []
        """Those that the host would accept."""

    def run(self) -> None:
        try:
            self._offer_keys()
        except LINK_FAILURES as error:
            if not self._ran_out_of_tries:
                raise HostError(
                    f"the login to {self._endpoint.known_hosts_name} broke off ({self._transport.farewell or error}). "
                    f"Check the network, and that `{self._endpoint.ssh_command}` works."
                ) from error
        if not self._auth.authenticated:
            raise PqlabError(self._explain_refusal())

    def _offer_keys(self) -> None:
        self._auth.begin()
        for identity in self._identities:
            if self._auth.authenticated or "publickey" not in self._auth.methods:
                return
            self._offer(identity)

    def _offer(self, identity: Identity) -> None:
        key = identity.key
        allowed = self._endpoint.key_algorithms
        algorithms = [name for name in key.algorithms if allowed is None or name in allowed]
        if not algorithms:
            return
        algorithm = self._auth.best_algorithm(algorithms)
        if not self._auth.would_accept(key, algorithm):
            return
        signature = identity.sign(self._auth.data_to_sign(key, algorithm), algorithm, self._agent)
        if signature is None:
            self._unable_to_sign.append(identity)
            return
        self._auth.prove(key, algorithm, signature)

    @property
    def _ran_out_of_tries(self) -> bool:
        return "too many authentication failures" in self._transport.farewell.lower()

    def _explain_refusal(self) -> str:
        endpoint = self._endpoint
        host = endpoint.known_hosts_name
        if self._unable_to_sign:
            cause = self._why_unable_to_sign(self._unable_to_sign[0])
            return f"{host} accepted no key that pqlab can use. It would accept {cause}"
        if self._ran_out_of_tries:
            return (
                f"{host} accepted no key for the user '{endpoint.user}' within its MaxAuthTries. In your SSH config, "
                "name the right key with `IdentityFile`, and set `IdentitiesOnly yes`. "
                f"If the host has none of your keys, {self._how_to_install()}."
            )
        if "publickey" not in self._auth.methods:
            return self._explain_other_methods()
        sentences = [
            f"{host} accepted no key for the user '{endpoint.user}', and pqlab never asks for a password.",
            *self._likely_causes(),
            f"To install a key, {self._how_to_install()}.",
        ]
        return " ".join(sentences)

    def _why_unable_to_sign(self, identity: Identity) -> str:
        if identity.agent_key:
            return (
                "a key in ssh-agent, but the agent did not sign. "
                "If the key waits for a touch or a confirmation, give it. Otherwise add the key again with `ssh-add`."
            )
        if identity.file is None:
            return "your certificate, but its private key is missing. Name it with `IdentityFile`, or `ssh-add` it."
        if not read_key_file(identity.file):
            return f"{identity.file}, but that file is missing or unreadable, and ssh-agent does not hold its key."
        kind = "is a FIDO key" if identity.key.is_fido else "has a passphrase or a type that paramiko lacks"
        return (
            f"{identity.file}, which {kind}, so pqlab can use it only through ssh-agent. "
            f"{self._how_to_add(str(identity.file))}"
        )

    def _explain_other_methods(self) -> str:
        names = dict.fromkeys(_METHOD_NAMES.get(method, method) for method in self._auth.methods)
        wanted = " or ".join(names) or "a way of logging in that it does not name"
        when = "after your key" if self._auth.is_half_done else "in place of a key"
        return (
            f"{self._endpoint.known_hosts_name} wants {wanted} {when}, and pqlab logs in with keys alone. "
            "In the host's sshd_config, set `PubkeyAuthentication yes` and `AuthenticationMethods publickey` "
            f"under `Match User {self._endpoint.user}`, and reload sshd. "
            f"To install a key, {self._how_to_install()}."
        )

    def _likely_causes(self) -> list[str]:
        """Say why `ssh` may get in although pqlab does not, or why both have stopped getting in."""
        endpoint = self._endpoint
        causes = []
        for identity in self._identities:
            reason = why_out_of_date(identity.key)
            if reason:
                causes.append(f"Your certificate {reason}: have it renewed.")
        for file in filter(_is_locked, endpoint.identity_files):
            causes.append(f"{file} has a passphrase or an unusual format. {self._how_to_add(str(file))}")
        if endpoint.pkcs11_provider:
            how = self._how_to_add("-s", endpoint.pkcs11_provider)
            causes.append(f"pqlab reaches a smart card (PKCS11Provider) only through ssh-agent. {how}")
        if endpoint.agent_socket and not self._agent.is_running:
            causes.append(f"No ssh-agent answers at {endpoint.agent_socket}.")
        if endpoint.has_control_master:
            causes.append(
                "`ssh` shares a connection that is already open (ControlMaster), which pqlab cannot."
            )
        for method in _METHODS_WITHOUT_A_PROMPT:
            if method in self._auth.methods:
                causes.append(f"`ssh` may get in with {_METHOD_NAMES[method]}, which pqlab cannot.")
        return causes

    def _how_to_install(self) -> str:
        """Say how to give the host a key that pqlab would offer. ssh-copy-id by itself ignores IdentityFile."""
        program, *arguments = shlex.split(self._endpoint.copy_id_command)
        for identity in self._identities:
            if identity.file and read_key_file(Path(f"{identity.file}.pub")):
                return f"run `{shlex.join([program, '-i', str(identity.file), *arguments])}`"
        unused = [file for file in self._endpoint.identity_files if not os.path.lexists(file)]
        if self._identities or not unused:
            return f"run `{self._endpoint.copy_id_command}`"
        new_key = next((file for file in unused if file.name == "id_ed25519"), unused[0])
        make = shlex.join(["ssh-keygen", "-t", "ed25519", "-N", "", "-f", str(new_key)])
        return f"run `{make}`, then run `{shlex.join([program, '-i', str(new_key), *arguments])}`"

    def _how_to_add(self, *arguments: str) -> str:
        """Say how to run `ssh-add` so that the key reaches the agent that pqlab asks."""
        command = shlex.join(["ssh-add", *arguments])
        agent_socket = self._endpoint.agent_socket
        if agent_socket != os.environ.get("SSH_AUTH_SOCK"):  # IdentityAgent is set.
            if agent_socket and self._agent.is_running:
                return f"Run `SSH_AUTH_SOCK={shlex.quote(agent_socket)} {command}`."
            return f"Remove `IdentityAgent` from your SSH config, and run `{command}`."
        if self._agent.is_running:
            return f"Run `{command}`."
        return f"Run `eval $(ssh-agent)` and `{command}`, and start pqlab from that shell."


def _is_locked(file: Path) -> bool:
    """Whether not even the public half of an identity file can be read, so that it was never offered."""
    return bool(read_key_file(file)) and read_public_key(file) is None
