"""The sweep `connections`: replies of several sizes over three links, what may speed them up, and QUIC."""

from collections.abc import Sequence
from dataclasses import replace

from pqlab.studies.network.sweeps import CLASSICAL, CLASSICAL_KEM, HYBRID, PURE, Sweep
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.grid import DEPLOYED_KEM
from pqlab.tls.options import TlsOptions

CONNECTIONS = "connections"

_POST_QUANTUM = (DEPLOYED_KEM, "ML-DSA-44")
_REQUEST_BYTES = 500
_REPLY_BYTES = (1000, 10_000, 40_000, 100_000, 400_000, 1_000_000, 4_000_000)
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
    (CLASSICAL_KEM, "ML-DSA-44"),
    _POST_QUANTUM,
    PURE,
    ("ML-KEM-1024", "ML-DSA-87"),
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


def _both_transports(attempts: int) -> Sweep:
    options = []
    for chain in ("plain", "web"):
        options += [TlsOptions(chain=chain), TlsOptions(chain=chain, transport="quic")]
    return Sweep(_FLIGHTS_OF_ALL_SIZES, [Conditions(delay_ms=20.0)], attempts, options=options)


def _sweeps(length: int) -> list[Sweep]:
    """Make the sweeps, with `length` times the fewest attempts that give every trial a few power readings."""
    return [
        *_replies(_NEAR, _REPLY_BYTES, attempts=8 * length),
        *_replies(_LOSSLESS_5G, _REPLY_BYTES, attempts=2 * length),
        # At 1 Mbit/s, the larger replies would take most of the run's time.
        *_replies(_LOSSLESS_LTE_M, _REPLY_BYTES[:5], attempts=length),
        _both_transports(attempts=2 * length),
    ]


CONNECTION_SWEEPS = {"quick": _sweeps(length=1), "full": _sweeps(length=5)}
"""For each profile, the sweeps that the name `connections` stands for."""
