"""The throwaway certificates of a run."""

from dataclasses import dataclass

from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.tls.jobs import Issued, IssueJob
from pqlab.tls.options import TlsOptions

SERVER_NAME = "server.pqlab.test"
CLIENT_NAME = "client.pqlab.test"
LONGEST_SIGNING_S = 60
"""How long to wait for each certificate. SLH-DSA's small signatures take seconds even on a fast host."""


@dataclass(frozen=True)
class Credentials:
    """Throwaway certificates, and the options that they were made for. The keys live in memory only."""

    options: TlsOptions
    ca_pem: str
    certificate_pem: str
    key_pem: str
    client_certificate_pem: str | None = None
    client_key_pem: str | None = None
    log_keys_pem: str | None = None
    """The public keys of the transparency logs, for a web chain."""


def issue_credentials(lab: Lab, signature: str, options: TlsOptions | None = None) -> Credentials:
    """Have the server's agent make a CA and the certificates under it.

    Args:
        lab: The prepared testbed.
        signature: The algorithm of the server's key, and of the client's under mutual TLS.
        options: The chain to make. By default, a root with the same algorithm signs the server's certificate.
    """
    options = options or TlsOptions()
    chain = options.chain_for(signature)
    job = IssueJob(
        signature=signature,
        ca_signature=chain.ca,
        root_signature=chain.root,
        intermediates=chain.intermediates,
        timestamps=chain.timestamps,
        server_name=SERVER_NAME,
        client_name=CLIENT_NAME if options.mutual_tls else None,
    )
    certificates = chain.intermediates + 3  # The others are the root's, the server's and a client's.
    signings = certificates + chain.timestamps
    with Crew() as crew:
        issued = crew.start(lab.server, job).expect(Issued, signings * LONGEST_SIGNING_S)
    return Credentials(options, **issued.model_dump())
