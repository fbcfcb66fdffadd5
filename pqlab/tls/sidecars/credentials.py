"""A deployment's algorithms, and its certificates. The private keys never enter a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pqlab import algorithms
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew
from pqlab.tls.fit import Chain, require_key_share
from pqlab.tls.handshake_trial.credentials import LONGEST_SIGNING_S
from pqlab.tls.sidecars.jobs import (
    ClientRoute,
    EnrolJob,
    Enrolled,
    Identity,
    ServerRoute,
    SidecarSettings,
    TlsSettings,
)

_MOST_CONNECTIONS = 4096
_SIDECAR_TIMEOUT_S = 60
"""Long, so that it is the caller's own timeout that ends a slow request."""


@dataclass(frozen=True)
class Suite:
    """A key exchange, the signature of the functions' keys, and the signature of their CA."""

    kem: str
    signature: str
    ca: str

    @property
    def is_post_quantum(self) -> bool:
        """Whether the key exchange or the signature is post-quantum. The CA alone does not make a suite so."""
        kem = algorithms.find(self.kem, "kem")
        signature = algorithms.find(self.signature, "signature")
        return kem.family != "classical" or signature.family != "classical"

    def require_fit(self) -> None:
        """Refuse a suite whose keys or certificates are too large for any handshake to complete."""
        require_key_share(self.kem)
        Chain(self.signature, self.ca, mutual_tls=True).require_fit("cas=")


CLASSICAL = Suite("X25519", "ECDSA-P-256", "ECDSA-P-256")


@dataclass(frozen=True)
class Credentials:
    """A CA's certificate, and the identity that it issued to each function."""

    suite: Suite
    ca_pem: str
    identities: dict[str, Identity] = field(repr=False)

    def _tls_settings(self, function: str) -> TlsSettings:
        """Make the TLS settings of one function's sidecar."""
        identity = self.identities[function]
        return TlsSettings(
            kem=self.suite.kem,
            signature=self.suite.signature,
            ca_signature=self.suite.ca,
            ca_pem=self.ca_pem,
            certificate_pem=identity.certificate_pem,
            key_pem=identity.key_pem,
        )

    def sidecar_settings(self, function: str, routes: Sequence[ClientRoute | ServerRoute]) -> SidecarSettings:
        """Make the settings with which a study runs one function's sidecar."""
        return SidecarSettings(
            tls=self._tls_settings(function),
            routes=list(routes),
            timeout_s=_SIDECAR_TIMEOUT_S,
            most_connections=_MOST_CONNECTIONS,
        )


def enrol(host: Host, suite: Suite, functions: Iterable[str]) -> Credentials:
    """Have the agent on `host` make a new CA, and an identity for each function."""
    job = EnrolJob(signature=suite.signature, ca_signature=suite.ca, names=dict.fromkeys(functions))
    certificates = len(job.names) + 1
    with Crew() as crew:
        enrolled = crew.start(host, job).expect(Enrolled, certificates * LONGEST_SIGNING_S)
    return Credentials(suite, enrolled.ca_pem, enrolled.identities)
