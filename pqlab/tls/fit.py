"""Which algorithms and certificate chains fit in a TLS handshake, and what to do about those that do not."""

from dataclasses import dataclass, replace

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.text.formatting import counted, listed

_MOST_KEY_SHARE_BYTES = 0xFFFF
# rustls joins a flight's records in a buffer of this size, and reads no certificate that is longer.
_MOST_FLIGHT_BYTES = 0xFFFF
# What the agent's certificates hold besides a key and a signature, at most, with their entries in the chain.
_LEAF_FRAME_BYTES = 200
_CA_FRAME_BYTES = 180
_RSA_PSS_PARAMETER_BYTES = 110
# What a transparency timestamp holds besides its signature, with its share of the extension around it.
_TIMESTAMP_FRAME_BYTES = 62
# The flight's other messages, and the headers and tags of its four records.
_OTHER_MESSAGES_BYTES = 150
_CERTIFICATE_REQUEST_BYTES = 50

_SMALLEST_CA = "Ed25519"
_SUGGESTED_CAS = ("ML-DSA-44", "Falcon-512", "ECDSA-P-256")


def require_key_share(kem: str) -> None:
    """Refuse a key exchange that TLS cannot carry."""
    algorithm = algorithms.find(kem, "kem")
    if algorithm.codepoint is not None:
        return
    cause = "TLS 1.3 has no codepoint for it."
    if algorithm.public_key_bytes > _MOST_KEY_SHARE_BYTES:
        cause = (
            f"It has no codepoint, and its public key has {algorithm.public_key_bytes:,} bytes, "
            f"where a key share holds {_MOST_KEY_SHARE_BYTES:,} at most."
        )
    raise PqlabError(
        f"{kem} cannot be used in TLS. {cause} "
        f"Choose another key exchange, or time it by itself with `pqlab run primitives --set kems={kem}`."
    )


@dataclass(frozen=True)
class Chain:
    """The algorithms of a server's certificates. The root's own certificate is not sent."""

    signature: str
    ca: str
    intermediates: int = 0
    mutual_tls: bool = False
    other_root: str | None = None
    """The root's algorithm, if that is not `ca`."""
    timestamps: int = 0
    """The transparency timestamps in the server's certificate. Their logs sign with `ca`."""

    @property
    def root(self) -> str:
        return self.other_root or self.ca

    @property
    def flight_bytes(self) -> int:
        """An upper bound on the server's encrypted flight. A client's is shorter. The key share is no part of it."""
        leaf = algorithms.find(self.signature, "signature")
        ca = algorithms.find(self.ca, "signature")
        keys = _LEAF_FRAME_BYTES + leaf.public_key_bytes
        keys += self.intermediates * (_CA_FRAME_BYTES + ca.public_key_bytes)
        # The root signs one certificate, and each intermediate CA the one below it.
        signatures = _signature_bytes(self.root) + self.intermediates * _signature_bytes(self.ca)
        timestamps = self.timestamps * (_TIMESTAMP_FRAME_BYTES + ca.output_bytes)
        request = _CERTIFICATE_REQUEST_BYTES if self.mutual_tls else 0
        return keys + signatures + timestamps + leaf.output_bytes + request + _OTHER_MESSAGES_BYTES

    @property
    def fits(self) -> bool:
        """Whether the agent's TLS stack can read the root's certificate, and take the flight."""
        return max(self.flight_bytes, self._root_certificate_bytes) <= _MOST_FLIGHT_BYTES

    def require_fit(self, ca_option: str | None) -> None:
        """Refuse a chain that is too large, with a remedy that makes it fit.

        Args:
            ca_option: How the user chooses the CA, such as "ca_signature=". `None` if there is no such choice.
        """
        if self.fits:
            return
        if not Chain(self.signature, _SMALLEST_CA).fits:
            raise PqlabError(self._explain_oversized_leaf())
        if self._root_certificate_bytes > _MOST_FLIGHT_BYTES:
            cause = (
                f"the certificate of a {self.root} CA has about {self._root_certificate_bytes:,} bytes, and the TLS "
                f"stack reads one of {_MOST_FLIGHT_BYTES:,} at most."
            )
        else:
            cause = (
                f"{self.signature} under a {self.ca} CA with {self._in_words()} makes a flight of up to "
                f"{self.flight_bytes:,} bytes, and the TLS stack takes {_MOST_FLIGHT_BYTES:,} at most."
            )
        raise PqlabError(f"{cause} {self._remedy(ca_option)}")

    @property
    def _root_certificate_bytes(self) -> int:
        key_bytes = algorithms.find(self.root, "signature").public_key_bytes
        return _CA_FRAME_BYTES + key_bytes + _signature_bytes(self.root)

    def _in_words(self) -> str:
        parts = [counted(self.intermediates, "intermediate CA")]
        if self.timestamps:
            parts.append(counted(self.timestamps, "timestamp"))
        if self.other_root:
            parts.append(f"a {self.other_root} root")
        return listed(parts)

    def _explain_oversized_leaf(self) -> str:
        key_bytes = algorithms.find(self.signature, "signature").public_key_bytes
        return (
            f"the public key of {self.signature} has {key_bytes:,} bytes, and the TLS stack takes a flight of "
            f"{_MOST_FLIGHT_BYTES:,} at most, so no smaller CA helps. Choose another signature, or time it by itself "
            f"with `pqlab run primitives --set signatures={self.signature}`."
        )

    def _remedy(self, ca_option: str | None) -> str:
        if self.other_root and replace(self, other_root=None).fits:
            return "Choose a smaller `root_signature`, or leave it out."
        fitting = [ca for ca in _SUGGESTED_CAS if replace(self, ca=ca).fits]
        if not fitting:
            return "Choose a smaller signature or a shorter chain, and leave out any `root_signature`."
        ca = fitting[0]
        if ca_option is None:
            return (
                "In this study the CA has the server's algorithm. Choose another signature, or use the handshakes "
                f"study with `ca_signature={ca}`."
            )
        remedy = f"Choose a smaller CA, such as `{ca_option}{ca}`"
        fewest = 1 if self.timestamps else 0
        for fewer in reversed(range(fewest, self.intermediates)):
            if replace(self, intermediates=fewer).fits:
                return f"{remedy}, or set `intermediates={fewer}`."
        return f"{remedy}, or another signature."


def _signature_bytes(issuer: str) -> int:
    """A certificate names its signature's algorithm twice, and RSA-PSS has long parameters."""
    parameter_bytes = _RSA_PSS_PARAMETER_BYTES if issuer.startswith("RSA") else 0
    return algorithms.find(issuer, "signature").output_bytes + parameter_bytes


def require_plain_fit(kem: str, signature: str) -> None:
    """Refuse a suite that cannot fit, in a study whose CA always has the server's algorithm."""
    require_key_share(kem)
    Chain(signature, ca=signature).require_fit(None)


def require_fit_under_some_ca(kem: str, signature: str) -> None:
    """Refuse a suite that fits under no CA. That is all that pqlab knows of the chain of a user's own server."""
    require_key_share(kem)
    Chain(signature, _SMALLEST_CA).require_fit(None)
