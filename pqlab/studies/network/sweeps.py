"""The network study's profiles. Each sweep varies one factor, and leaves the others plain."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pqlab import algorithms
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.options import TlsOptions

Suite = tuple[str, str]

SWEEPS = ("delay", "round_trips", "mtu", "loss", "options", "links")

_ECDSA, _SPHINCS = "ECDSA-P-256", "SPHINCS+-SHA2-128f-simple"
CLASSICAL = ("X25519", _ECDSA)
HYBRID = ("X25519MLKEM768", _ECDSA)
PURE = ("ML-KEM-768", "ML-DSA-65")
_HASH_BASED = ("ML-KEM-768", _SPHINCS)
_PLAIN = TlsOptions()


@dataclass(frozen=True)
class Sweep:
    suites: Sequence[Suite]
    links: Sequence[Conditions]
    attempts: int
    concurrency: Sequence[int] = (1,)
    timeout_s: float = 10.0
    options: Sequence[TlsOptions] = (_PLAIN,)


def _with_ecdsa(*kems: str) -> list[Suite]:
    return [(kem, _ECDSA) for kem in kems]


def _delays(*delays_ms: float) -> list[Conditions]:
    return [Conditions(delay_ms=float(delay_ms)) for delay_ms in delays_ms]


def _losses(*percents: float) -> list[Conditions]:
    """At the 31 ms round trip of Paquin, Stebila and Tamvada's experiment."""
    return [Conditions(delay_ms=15.5, loss_percent=float(percent)) for percent in percents]


_BY_DELAY = [CLASSICAL, HYBRID, ("ML-KEM-768", _ECDSA), PURE, _HASH_BASED]
_ABBASI = _with_ecdsa("P-256", "Kyber768", "NTRU-HPS-2048-677", "BIKE-L3")
_ABBASI_HYBRIDS = _with_ecdsa("P256-Kyber768", "P256-NTRU-HPS-2048-677", "P256-BIKE-L3")
_PAQUIN = _with_ecdsa("P-256", "P256-Kyber512", "P256-FrodoKEM-640-AES")
_MTUS = [Conditions(mtu=mtu) for mtu in (1500, 1400, 512, 256)]
_OPTIONS = [
    _PLAIN,
    TlsOptions(certificate_compression="zlib"),
    TlsOptions(resumption=True),
    TlsOptions(ca_signature="Falcon-1024"),
    TlsOptions(intermediates=1),
    TlsOptions(mutual_tls=True),
]
_EVERY_SIZE = [
    *_with_ecdsa(*(it.name for it in algorithms.CATALOGUE if it.kind == "kem" and not it.parts)),
    *(("X25519", name) for name in algorithms.names("signature") if _PLAIN.fits(name)),
]

_QUICK = {
    "delay": Sweep(_BY_DELAY, _delays(0, 10, 30), attempts=2),
    "round_trips": Sweep([("X25519", "ML-DSA-87"), ("FrodoKEM-976-AES", _ECDSA)], _delays(30), attempts=2),
    "mtu": Sweep(_ABBASI, _MTUS, attempts=5),
    # The timeout leaves room for one lost SYN, which costs a second.
    "loss": Sweep(
        [CLASSICAL, PURE, _PAQUIN[2]], _losses(0, 3, 10), attempts=1, concurrency=[40], timeout_s=1.25
    ),
    "options": Sweep([PURE], _delays(30), attempts=2, options=_OPTIONS),
    "links": Sweep([CLASSICAL, PURE], list(PRESETS.values()), attempts=3),
}
_FULL = {
    "delay": Sweep([*_BY_DELAY, *_ABBASI[1:]], _delays(0, 5, 10, 20, 30, 50, 100), attempts=20),
    # A round trip of a second, as in Sosnowski et al.
    "round_trips": Sweep(_EVERY_SIZE, _delays(500), attempts=2, timeout_s=20.0),
    "mtu": Sweep([*_ABBASI, *_ABBASI_HYBRIDS, HYBRID, PURE, _HASH_BASED], _MTUS, attempts=50),
    "loss": Sweep(
        [*_PAQUIN, PURE, _HASH_BASED], _losses(0, 1, 2, 3, 5, 7, 10, 15, 20, 30), attempts=3, concurrency=[60]
    ),
    "options": Sweep(
        [CLASSICAL, PURE, _HASH_BASED],
        _delays(0, 30),
        attempts=20,
        options=[*_OPTIONS, TlsOptions(certificate_compression="brotli")],
    ),
    "links": replace(
        _QUICK["links"], suites=[CLASSICAL, HYBRID, PURE, _HASH_BASED], attempts=20, timeout_s=30.0
    ),
}
PROFILES = {"quick": _QUICK, "full": _FULL}


def suites_from(kems: Sequence[str] | None, signatures: Sequence[str] | None) -> list[Suite]:
    """What the user names, with the classical algorithm for the kind that they leave open."""
    return list(itertools.product(kems or CLASSICAL[:1], signatures or CLASSICAL[1:]))
