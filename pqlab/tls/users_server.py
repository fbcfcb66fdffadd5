"""A TLS server that the user runs, which is measured in place of the testbed's."""

import ssl
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.tls.harness_settings import HarnessParameters, split_address
from pqlab.user_files import SizeLimit, read_user_bytes

_CA_LIMIT = SizeLimit(1 << 20, "Give the certificate of the server's CA.")


@dataclass(frozen=True)
class UsersServer:
    """Where the server listens, and how to verify it."""

    address: str
    port: int
    name: str
    """The name in its certificate."""
    ca_pem: str

    @classmethod
    def described_by(cls, parameters: HarnessParameters) -> "UsersServer | None":
        """Read the server from a study's parameters, and its CA from the file. Give `None` if they name none."""
        if not (parameters.server_address and parameters.server_ca):
            return None
        address, port = split_address(parameters.server_address)
        return cls(address, port, parameters.server_name or address, _read_ca(Path(parameters.server_ca)))

    @property
    def is_on_clients_machine(self) -> bool:
        return ip_address(self.address).is_loopback


def _read_ca(file: Path) -> str:
    """Read only the certificates, so that a private key in the same file is never sent to the clients."""
    try:
        content = read_user_bytes(file, _CA_LIMIT)
    except PqlabError as error:
        raise PqlabError(f"server_ca: {error}") from error

    certificates = []
    for after_header in content.decode(errors="replace").split(ssl.PEM_HEADER)[1:]:
        body, footer, _ = after_header.partition(ssl.PEM_FOOTER)
        if footer:
            lines = [ssl.PEM_HEADER, *body.split(), ssl.PEM_FOOTER]
            certificates.append("\n".join(lines) + "\n")
    if not certificates:
        raise PqlabError(
            f"server_ca: {file} holds no PEM certificate. Save it as UTF-8; if it is DER, convert it with "
            "`openssl x509 -inform der`."
        )
    return "".join(certificates)
