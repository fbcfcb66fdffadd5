"""What a handshake may do besides the plain one: the parameters that every study of handshakes shares."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.study.parameters import Count
from pqlab.typed_input import TypedModel, one_of

SAME = "same"
"""As `ca_signature`: the signature of the server's own key."""

# rustls joins a flight's records in a buffer of this size.
_MOST_FLIGHT_BYTES = 0xFFFF
_CERTIFICATE_FRAME_BYTES = 300


def _ca_signature(typed: Any) -> str:
    return SAME if str(typed).strip().casefold() == SAME else algorithms.find(str(typed), "signature").name


Compression = Annotated[str, one_of("compression", "none", "zlib", "brotli")]
CaSignature = Annotated[str, BeforeValidator(_ca_signature)]
Intermediates = Annotated[Count, Field(ge=0, le=4)]


class TlsOptions(TypedModel):
    certificate_compression: Compression = "none"
    resumption: bool = False
    ca_signature: CaSignature = SAME
    intermediates: Intermediates = 0
    mutual_tls: bool = False

    def tls_options(self) -> "TlsOptions":
        """These alone, of a study's parameters."""
        return TlsOptions(**{name: getattr(self, name) for name in TlsOptions.model_fields})

    def ca_for(self, signature: str) -> str:
        return signature if self.ca_signature == SAME else self.ca_signature

    def job_fields(self, signature: str) -> dict[str, Any]:
        """What both the server's job and the clients' need."""
        compression = None if self.certificate_compression == "none" else self.certificate_compression
        return {
            "ca_signature": self.ca_for(signature),
            "compression": compression,
            "resumption": self.resumption,
        }

    def flight_bytes(self, signature: str) -> int:
        """At most how large the certificates and the handshake's own signature are."""
        leaf, ca = (algorithms.find(name, "signature") for name in (signature, self.ca_for(signature)))
        per_certificate = ca.output_bytes + _CERTIFICATE_FRAME_BYTES
        chain = per_certificate + self.intermediates * (ca.public_key_bytes + per_certificate)
        return leaf.public_key_bytes + chain + leaf.output_bytes

    def fits(self, signature: str) -> bool:
        return self.flight_bytes(signature) <= _MOST_FLIGHT_BYTES

    def require_fit(self, signature: str) -> None:
        if not self.fits(signature):
            chain = f"{self.intermediates} intermediate CA{'s' * (self.intermediates != 1)}"
            raise PqlabError(
                f"{signature} under a {self.ca_for(signature)} CA with {chain} makes a flight of about "
                f"{self.flight_bytes(signature):,} bytes, and the TLS stack takes {_MOST_FLIGHT_BYTES:,} at most. "
                "Choose a smaller `ca_signature`, fewer `intermediates` or another signature."
            )
