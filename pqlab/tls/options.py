"""The optional features of a handshake: compression, resumption, other chains and mutual TLS."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.study.parameters import Count
from pqlab.text.formatting import counted
from pqlab.typed_input import TypedModel, one_of

SAME = "same"
"""As `ca_signature`, it means the algorithm of the server's own key."""

# rustls joins a flight's records in a buffer of this size.
_MOST_FLIGHT_BYTES = 0xFFFF
# What a certificate holds besides its key and its signature, at most.
_CERTIFICATE_FRAME_BYTES = 300


def _ca_signature(typed: Any) -> str:
    if str(typed).strip().casefold() == SAME:
        return SAME
    return algorithms.find(str(typed), "signature").name


Compression = Annotated[str, one_of("compression", "none", "zlib", "brotli")]
CaSignature = Annotated[str, BeforeValidator(_ca_signature)]
Intermediates = Annotated[Count, Field(ge=0, le=4)]


class TlsOptions(TypedModel):
    """Parameters that a study of handshakes may inherit. The defaults give the plain handshake."""

    certificate_compression: Compression = "none"
    resumption: bool = False
    ca_signature: CaSignature = SAME
    intermediates: Intermediates = 0
    mutual_tls: bool = False

    def tls_options(self) -> "TlsOptions":
        """Copy these options out of a study's parameters, without the others."""
        return TlsOptions(**{name: getattr(self, name) for name in TlsOptions.model_fields})

    def ca_for(self, signature: str) -> str:
        """Get the algorithm of the CAs above a server whose key uses `signature`."""
        return signature if self.ca_signature == SAME else self.ca_signature

    def compression_or_none(self) -> str | None:
        """Get the algorithm that compresses certificates, or `None` if none does."""
        return None if self.certificate_compression == "none" else self.certificate_compression

    def flight_bytes(self, signature: str) -> int:
        """Get an upper bound on the size of the server's certificates and its handshake signature."""
        leaf = algorithms.find(signature, "signature")
        ca = algorithms.find(self.ca_for(signature), "signature")
        leaf_certificate = leaf.public_key_bytes + ca.output_bytes + _CERTIFICATE_FRAME_BYTES
        ca_certificate = ca.public_key_bytes + ca.output_bytes + _CERTIFICATE_FRAME_BYTES
        return leaf_certificate + self.intermediates * ca_certificate + leaf.output_bytes

    def fits(self, signature: str) -> bool:
        """Whether the agent's TLS stack can take the server's flight with this signature."""
        return self.flight_bytes(signature) <= _MOST_FLIGHT_BYTES

    def require_fit(self, signature: str) -> None:
        """Refuse a signature whose flight is too large for the agent's TLS stack."""
        if not self.fits(signature):
            chain = counted(self.intermediates, "intermediate CA")
            raise PqlabError(
                f"{signature} under a {self.ca_for(signature)} CA with {chain} makes a flight of about "
                f"{self.flight_bytes(signature):,} bytes, and the TLS stack takes {_MOST_FLIGHT_BYTES:,} at most. "
                "Choose a smaller `ca_signature`, fewer `intermediates` or another signature."
            )
