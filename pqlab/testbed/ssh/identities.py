"""The keys and certificates that `ssh` would offer to a host, in its order, and who can sign for each."""

from dataclasses import dataclass
from pathlib import Path

from pqlab.testbed.ssh.agent import SshAgent
from pqlab.testbed.ssh.config import Endpoint
from pqlab.testbed.ssh.keys import PublicKey, read_private_key, read_public_key


@dataclass(frozen=True)
class Identity:
    """A key or a certificate to offer."""

    key: PublicKey
    agent_key: PublicKey | None
    """The agent's key that signs for it, if the agent has one."""
    file: Path | None
    """The identity file that signs for it, if there is one."""

    def sign(self, data: bytes, algorithm: str, agent: SshAgent) -> bytes | None:
        """Sign `data` with the agent, or else with the file. Returns `None` if neither can."""
        signature = agent.sign(self.agent_key, data, algorithm) if self.agent_key else None
        if signature:
            return signature
        private_key = read_private_key(self.file) if self.file else None
        if private_key is None:
            return None
        return private_key.sign_ssh_data(data, algorithm).asbytes()


def identities(endpoint: Endpoint, agent_keys: list[PublicKey]) -> list[Identity]:
    """List what to offer. A host allows only a few tries, so the order is that of OpenSSH's `pubkey_prepare`."""
    in_files = _read_all(_identity_and_certificate_files(endpoint))
    offers = list(_read_all(list(endpoint.certificate_files)))
    offers += [key for key in agent_keys if key in in_files]
    if not endpoint.identities_only:
        offers += sorted(agent_keys, key=lambda key: not key.is_certificate)
    offers += in_files

    private_files = _read_all([_private_half(file) for file in endpoint.identity_files])
    found = []
    for key in dict.fromkeys(offers):
        agent_key = next(filter(key.stands_for, agent_keys), None)
        file_key = next(filter(key.stands_for, private_files), None)
        found.append(Identity(key, agent_key, private_files[file_key] if file_key else None))
    return found


def _identity_and_certificate_files(endpoint: Endpoint) -> list[Path]:
    """Each identity file, followed by the certificate beside it unless CertificateFile names others."""
    files = []
    for file in endpoint.identity_files:
        files.append(file)
        if not endpoint.certificate_files:
            files.append(Path(f"{file}-cert.pub"))
    return files


def _private_half(file: Path) -> Path:
    """IdentityFile may name a certificate or a public key, whose private key lies beside it."""
    return Path(str(file).removesuffix("-cert.pub").removesuffix(".pub"))


def _read_all(files: list[Path]) -> dict[PublicKey, Path]:
    """The public key of each file that has one, with the first file that names it."""
    found: dict[PublicKey, Path] = {}
    for file in files:
        key = read_public_key(file)
        if key:
            found.setdefault(key, file)
    return found
