"""The sweep `connections`: replies of several sizes over three links, what may speed them up, and QUIC."""

from collections.abc import Sequence
from dataclasses import replace

from pqlab.studies.network.sweeps import CLASSICAL, CLASSICAL_KEM, HYBRID, PURE, Suite, Sweep
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.grid import DEPLOYED_KEM
from pqlab.tls.options import TlsOptions

CONNECTIONS = "connections"
CONNECTIONS_SUBSET = "connections_subset"

_POST_QUANTUM = (DEPLOYED_KEM, "ML-DSA-44")
_SIGNATURE_ONLY = (CLASSICAL_KEM, "ML-DSA-44")
_LEVEL_5 = ("ML-KEM-1024", "ML-DSA-87")
_REQUEST_BYTES = 500
_REPLY_BYTES = (1000, 10_000, 40_000, 100_000, 400_000, 1_000_000, 4_000_000)
_FEWER_REPLY_BYTES = (1000, 40_000, 400_000, 4_000_000)
_TIMEOUT_S = 30.0

# The presets lose packets, which would hide a difference of a few percent in any run of a bearable length.
_NEAR = Conditions(delay_ms=5.0, rate_kbit_s=100_000.0)
_LOSSLESS_5G = replace(PRESETS["5G"], loss_percent=0.0)
_LOSSLESS_LTE_M = replace(PRESETS["LTE-M"], loss_percent=0.0)

_REMEDIES = (
    {"initcwnd": 30},
    {"certificate_compression": "brotli"},
    {"resumption": True},
    {"ca_signature": "Falcon-512"},
    {"transport": "quic"},
)
# From a flight within QUIC's amplification limit to one of several windows.
_FLIGHTS_OF_ALL_SIZES = (
    CLASSICAL,
    HYBRID,
    _SIGNATURE_ONLY,
    _POST_QUANTUM,
    PURE,
    _LEVEL_5,
)


def _replies(link: Conditions, reply_bytes: Sequence[int], attempts: int) -> list[Sweep]:
    """Sweep the reply's size with a web chain: for three suites, and for the post-quantum one with each remedy."""
    plain = []
    remedied = []
    for size in reply_bytes:
        page = {"chain": "web", "request_bytes": _REQUEST_BYTES, "response_bytes": size}
        plain.append(TlsOptions.model_validate(page))
        remedied += [TlsOptions.model_validate(page | remedy) for remedy in _REMEDIES]
    return [
        Sweep([CLASSICAL, HYBRID, _POST_QUANTUM], [link], attempts, timeout_s=_TIMEOUT_S, options=plain),
        Sweep([_POST_QUANTUM], [link], attempts, timeout_s=_TIMEOUT_S, options=remedied),
    ]


def _both_transports(suites: Sequence[Suite], attempts: int) -> Sweep:
    options = []
    for chain in ("plain", "web"):
        options += [TlsOptions(chain=chain), TlsOptions(chain=chain, transport="quic")]
    return Sweep(suites, [Conditions(delay_ms=20.0)], attempts, options=options)


def _sweeps(length: int) -> list[Sweep]:
    """Make the sweeps, with `length` times the fewest attempts that give every trial a few power readings."""
    return [
        *_replies(_NEAR, _REPLY_BYTES, attempts=8 * length),
        *_replies(_LOSSLESS_5G, _REPLY_BYTES, attempts=2 * length),
        # At 1 Mbit/s, the larger replies would take most of the run's time.
        *_replies(_LOSSLESS_LTE_M, _REPLY_BYTES[:5], attempts=length),
        _both_transports(_FLIGHTS_OF_ALL_SIZES, attempts=2 * length),
    ]


def _subset(length: int) -> list[Sweep]:
    """Make two fifths of the cells of `_sweeps`: two of its links, every other size of reply, and fewer suites."""
    return [
        *_replies(_LOSSLESS_5G, _FEWER_REPLY_BYTES, attempts=2 * length),
        *_replies(_LOSSLESS_LTE_M, _FEWER_REPLY_BYTES[:3], attempts=length),
        _both_transports([CLASSICAL, _SIGNATURE_ONLY, _POST_QUANTUM, _LEVEL_5], attempts=2 * length),
    ]


CONNECTION_SWEEPS = {
    CONNECTIONS: {"quick": _sweeps(length=1), "full": _sweeps(length=5)},
    CONNECTIONS_SUBSET: {"quick": _subset(length=1), "full": _subset(length=5)},
}
"""The sweeps that each name stands for, by profile."""
