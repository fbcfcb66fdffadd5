"""Saying which algorithm a host must add, when it offers none that paramiko has."""

from dataclasses import dataclass

from pqlab.testbed.ssh.config import Endpoint
from pqlab.testbed.ssh.transport import OrderlyTransport

_POST_QUANTUM_PREFIXES = ("mlkem", "sntrup")
# A host announces extensions of the protocol among its key exchanges.
_EXTENSION_PREFIXES = ("ext-info-", "kex-strict-")


@dataclass(frozen=True)
class _Choice:
    """One of the lists from which both sides must choose an algorithm."""

    plural: str
    host_list: str
    """paramiko's name for the host's list."""
    supported: tuple[str, ...]
    keyword: str
    """Its keyword in sshd_config."""
    suggestion: str


def why_incompatible(transport: OrderlyTransport, endpoint: Endpoint) -> str:
    """Say what a host offers in place of any algorithm of paramiko's, and the remedy. Empty if nothing is lacking."""
    for choice in _choices(transport):
        listed = transport.host_algorithms.get(choice.host_list, [])
        offered = [name for name in listed if not name.startswith(_EXTENSION_PREFIXES)]
        if not offered or set(offered) & set(choice.supported):
            continue
        is_post_quantum = all(name.startswith(_POST_QUANTUM_PREFIXES) for name in offered)
        kind = f"post-quantum {choice.plural}" if is_post_quantum else f"these {choice.plural}"
        return (
            f"sshd at {endpoint.hostname} port {endpoint.port} offers only {kind} ({', '.join(offered)}), "
            f"and pqlab's SSH library, paramiko, has none of them. In the host's sshd_config, set "
            f"`{choice.keyword} {','.join([*offered, choice.suggestion])}`, and reload sshd."
        )
    return ""


def _choices(transport: OrderlyTransport) -> list[_Choice]:
    ours = transport.get_security_options()
    return [
        _Choice("key exchanges", "kex_algo_list", tuple(ours.kex), "KexAlgorithms", "curve25519-sha256"),
        _Choice(
            "host keys", "server_key_algo_list", transport.preferred_keys, "HostKeyAlgorithms", "ssh-ed25519"
        ),
        _Choice(
            "ciphers", "client_encrypt_algo_list", tuple(ours.ciphers), "Ciphers", "aes256-gcm@openssh.com"
        ),
        _Choice("MACs", "client_mac_algo_list", tuple(ours.digests), "MACs", "hmac-sha2-256-etm@openssh.com"),
    ]
