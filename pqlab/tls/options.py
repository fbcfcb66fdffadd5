"""How a connection differs from the plain handshake over TCP: its transport, its certificates, and its data."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.study.parameters import Count
from pqlab.text.sizes import read_size
from pqlab.tls.fit import Chain, require_key_share
from pqlab.typed_input import TypedModel, one_of

SAME = "same"
"""As `ca_signature`, it means the algorithm of the server's own key. As `root_signature`, that of the other CAs."""
QUIC = "quic"
WEB = "web"
QUIC_CONGESTION_CONTROL = "cubic"
"""QUIC brings its own, whatever the hosts use for TCP."""

MOST_DATA_BYTES = 100_000_000
"""The limit of a request, and of a reply."""
MOST_INITIAL_PACKETS = 1000
SMALLEST_QUIC_MTU = 1280
"""QUIC assumes that a path carries IP packets of this size (RFC 9000, section 14)."""

# With less than RFC 9002's minimum window (section 7.2), quinn sends nothing at all.
_FEWEST_QUIC_PACKETS = 2
_WEB_TIMESTAMPS = 2


def _ca_signature(typed: Any) -> str:
    if str(typed).strip().casefold() == SAME:
        return SAME
    return algorithms.find(str(typed), "signature").name


def _in_bytes(typed: Any) -> Any:
    """Read a size with a unit, such as `50kB` or `1.5 MiB`. A bare number is left to the checks of any count."""
    if not isinstance(typed, str) or not typed.strip()[-1:].isalpha():
        return typed
    return read_size(typed)


Compression = Annotated[str, one_of("compression", "none", "zlib", "brotli")]
CaSignature = Annotated[str, BeforeValidator(_ca_signature)]
Intermediates = Annotated[Count, Field(ge=0, le=4)]
ChainKind = Annotated[str, one_of("chain", "plain", WEB)]
Transport = Annotated[str, one_of("transport", "tcp", QUIC)]
InitialWindow = Annotated[Count, Field(ge=0, le=MOST_INITIAL_PACKETS)]
DataBytes = Annotated[Count, Field(ge=0, le=MOST_DATA_BYTES), BeforeValidator(_in_bytes)]


class TlsOptions(TypedModel):
    """Parameters that a study of handshakes may inherit. The defaults give the plain handshake."""

    certificate_compression: Compression = "none"
    resumption: bool = False
    ca_signature: CaSignature = SAME
    """The signature of the CAs, and of the transparency logs of a `web` chain."""
    intermediates: Intermediates = 0
    mutual_tls: bool = False
    chain: ChainKind = "plain"
    """`web` has an intermediate CA at least, and two transparency timestamps in the server's certificate."""
    root_signature: CaSignature = SAME
    """The root's signature, if it is not that of the intermediate CAs."""
    hello_retry: bool = False
    """Whether the server declines the client's first key share."""
    initcwnd: InitialWindow = 0
    """The server's initial congestion window, in packets. 0 leaves it as it is, which is usually 10."""
    transport: Transport = "tcp"
    request_bytes: DataBytes = 0
    """What the client sends after the handshake."""
    response_bytes: DataBytes = 0
    """What the server sends once it has the whole request."""

    @property
    def is_quic(self) -> bool:
        return self.transport == QUIC

    @property
    def has_data(self) -> bool:
        """Whether a request or a reply follows the handshake."""
        return self.request_bytes + self.response_bytes > 0

    @property
    def sets_tcp_window(self) -> bool:
        """Whether the server's routes must be changed. QUIC's window is a setting of the agent."""
        return self.initcwnd > 0 and not self.is_quic

    def refuse_over_quic(self, option: str, reason: str) -> None:
        """Refuse an `option` that the user set and QUIC cannot honour, if this is QUIC."""
        if self.is_quic:
            raise PqlabError(f"`{option}` cannot be used with QUIC, {reason}. Leave out one of the two.")

    def tls_options(self) -> "TlsOptions":
        """Copy these options out of a study's parameters, without the others."""
        return TlsOptions(**{name: getattr(self, name) for name in TlsOptions.model_fields})

    def ca_for(self, signature: str) -> str:
        """Get the algorithm of the CAs above a server whose key uses `signature`. The root may have another."""
        return signature if self.ca_signature == SAME else self.ca_signature

    def compression_or_none(self) -> str | None:
        """Get the algorithm that compresses certificates, or `None` if none does."""
        return None if self.certificate_compression == "none" else self.certificate_compression

    def chain_for(self, signature: str) -> Chain:
        """Get the certificates of a server whose key uses `signature`."""
        is_web = self.chain == WEB
        return Chain(
            signature=signature,
            ca=self.ca_for(signature),
            intermediates=max(self.intermediates, 1) if is_web else self.intermediates,
            mutual_tls=self.mutual_tls,
            other_root=None if self.root_signature == SAME else self.root_signature,
            timestamps=_WEB_TIMESTAMPS if is_web else 0,
        )

    def fits(self, signature: str) -> bool:
        """Whether the agent's TLS stack can take the server's flight with this signature."""
        return self.chain_for(signature).fits

    def require_fit(self, kem: str, signature: str) -> None:
        """Refuse a suite that cannot fit in a handshake with these options."""
        require_key_share(kem)
        self.chain_for(signature).require_fit("ca_signature=")

    @model_validator(mode="after")
    def _refuse_two_signatures_for_one_ca(self) -> Self:
        has_only_root = self.chain != WEB and not self.intermediates
        if has_only_root and SAME not in (self.ca_signature, self.root_signature):
            raise PqlabError(
                "this chain's only CA is its root, so it cannot have both `ca_signature` and `root_signature`. "
                "Add `chain=web` or `intermediates=1`, or leave out one of the two."
            )
        return self

    @model_validator(mode="after")
    def _refuse_too_small_a_quic_window(self) -> Self:
        if 0 < self.initcwnd < _FEWEST_QUIC_PACKETS:
            self.refuse_over_quic(
                f"initcwnd={self.initcwnd}", f"whose window has {_FEWEST_QUIC_PACKETS} packets at least"
            )
        return self
