"""The sweeps of the network study's profiles. Each varies one factor, and leaves the others plain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pqlab import algorithms
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.options import TlsOptions

Suite = tuple[str, str]
"""A KEM and a signature."""

SWEEPS = ("delay", "round_trips", "mtu", "loss", "options", "links")
ABBASI = "abbasi"
DEFAULT_TIMEOUT_S = 10.0

CLASSICAL_KEM = "X25519"
CLASSICAL_SIGNATURE = "ECDSA-P-256"
CLASSICAL = (CLASSICAL_KEM, CLASSICAL_SIGNATURE)
HYBRID = ("X25519MLKEM768", CLASSICAL_SIGNATURE)
PURE = ("ML-KEM-768", "ML-DSA-65")
_PURE_KEM = ("ML-KEM-768", CLASSICAL_SIGNATURE)
_HASH_BASED = ("ML-KEM-768", "SPHINCS+-SHA2-128f-simple")
_LARGE_HYBRID = ("P256-FrodoKEM-640-AES", CLASSICAL_SIGNATURE)

_PLAIN = TlsOptions()


@dataclass(frozen=True)
class Sweep:
    """A grid with a cell for each combination of suite, link, options and concurrency."""

    suites: Sequence[Suite]
    links: Sequence[Conditions]
    attempts: int
    """For each client in each trial."""
    concurrency: Sequence[int] = (1,)
    timeout_s: float = DEFAULT_TIMEOUT_S
    options: Sequence[TlsOptions] = (_PLAIN,)


def _with_ecdsa(*kems: str) -> list[Suite]:
    return [(kem, CLASSICAL_SIGNATURE) for kem in kems]


def _is_slow(signature: str) -> bool:
    """Whether signing takes so long that it would blur a count of round trips, as in most SLH-DSA sets."""
    return signature.startswith("SLH-DSA") and signature != "SLH-DSA-SHA2-128f"


def _every_algorithm() -> list[Suite]:
    """Pair each KEM that is no hybrid, and each signature, with a classical partner, if they fit a handshake."""
    in_tls = [entry for entry in algorithms.CATALOGUE if entry.codepoint is not None]
    kems = [entry.name for entry in in_tls if entry.kind == "kem" and not entry.parts]
    signatures = [name for name in algorithms.names("signature") if _PLAIN.fits(name) and not _is_slow(name)]
    return _with_ecdsa(*kems) + [(CLASSICAL_KEM, signature) for signature in signatures]


def _delays(*delays_ms: float) -> list[Conditions]:
    return [Conditions(delay_ms=float(delay_ms)) for delay_ms in delays_ms]


def _losses(*percents: float) -> list[Conditions]:
    """Make lossy links with the 31 ms round trip of Paquin, Stebila and Tamvada's experiment."""
    return [Conditions(delay_ms=15.5, loss_percent=float(percent)) for percent in percents]


_ONE_OF_EACH_KIND = [CLASSICAL, HYBRID, _PURE_KEM, PURE, _HASH_BASED]
_ABBASIS_SUITES = _with_ecdsa("P-256", "Kyber768", "NTRU-HPS-2048-677", "BIKE-L3")
_ABBASIS_HYBRIDS = _with_ecdsa("P256-Kyber768", "P256-NTRU-HPS-2048-677", "P256-BIKE-L3")
_PAQUINS_SUITES = [*_with_ecdsa("P-256", "P256-Kyber512"), _LARGE_HYBRID]

_MTUS = [Conditions(mtu=mtu) for mtu in (1500, 1400, 512, 256)]
_NAMED_LINKS = list(PRESETS.values())
_OPTIONS = [
    _PLAIN,
    TlsOptions(certificate_compression="zlib"),
    TlsOptions(resumption=True),
    TlsOptions(ca_signature="Falcon-1024"),
    TlsOptions(intermediates=1),
    TlsOptions(mutual_tls=True),
]

_QUICK = {
    "delay": Sweep(suites=_ONE_OF_EACH_KIND, links=_delays(0, 10, 30), attempts=2),
    "round_trips": Sweep(
        suites=[(CLASSICAL_KEM, "ML-DSA-87"), ("FrodoKEM-976-AES", CLASSICAL_SIGNATURE)],
        links=_delays(30),
        attempts=2,
    ),
    "mtu": Sweep(suites=_ABBASIS_SUITES, links=_MTUS, attempts=5),
    "loss": Sweep(
        suites=[CLASSICAL, PURE, _LARGE_HYBRID],
        links=_losses(0, 3, 10),
        attempts=1,
        concurrency=[40],
        timeout_s=1.25,  # This leaves room for one lost SYN, which costs a second.
    ),
    "options": Sweep(suites=[PURE], links=_delays(30), attempts=2, options=_OPTIONS),
    "links": Sweep(suites=[CLASSICAL, PURE], links=_NAMED_LINKS, attempts=3),
}
_FULL = {
    "delay": Sweep(
        suites=_ONE_OF_EACH_KIND + _ABBASIS_SUITES,
        links=_delays(0, 5, 10, 20, 30, 50, 100),
        attempts=20,
    ),
    "round_trips": Sweep(
        suites=_every_algorithm(),
        links=_delays(500),  # A round trip of a second, as in Sosnowski et al.
        attempts=1,  # Without loss, every attempt takes the same round trips.
        timeout_s=20.0,
    ),
    "mtu": Sweep(
        suites=[*_ABBASIS_SUITES, *_ABBASIS_HYBRIDS, HYBRID, PURE, _HASH_BASED],
        links=_MTUS,
        attempts=50,
    ),
    "loss": Sweep(
        suites=[*_PAQUINS_SUITES, PURE, _HASH_BASED],
        links=_losses(0, 1, 2, 3, 5, 7, 10, 15, 20, 30),
        attempts=3,
        concurrency=[60],
    ),
    "options": Sweep(
        suites=[CLASSICAL, PURE, _HASH_BASED],
        links=_delays(0, 30),
        attempts=20,
        options=[*_OPTIONS, TlsOptions(certificate_compression="brotli")],
    ),
    "links": Sweep(
        suites=[CLASSICAL, HYBRID, PURE, _HASH_BASED],
        links=_NAMED_LINKS,
        attempts=20,
        timeout_s=30.0,
    ),
}
PROFILES = {"quick": _QUICK, "full": _FULL}
"""For each profile, its sweeps by name."""


def abbasis_sweeps(profile: str) -> list[Sweep]:
    """Make the sweeps of Abbasi et al.'s Figure 4 and Table 11: their KEMs at each delay, and their hybrids at none.

    Both have the load of the profile's sweep `delay`, so that a run of all three draws one figure.
    """
    delay = PROFILES[profile]["delay"]
    return [replace(delay, suites=_ABBASIS_SUITES), replace(delay, suites=_ABBASIS_HYBRIDS, links=_delays(0))]
