"""The default suites of the TLS studies, their baselines, and the limits of their grids."""

from collections.abc import Sequence

from pqlab.errors import PqlabError

# The algorithms that Hoque and Aydeger measured.
HOQUES_KEMS = ["P-256", "X25519", "ML-KEM-512", "HQC-128"]
HOQUES_SIGNATURES = ["ECDSA-P-256", "Falcon-512", "ML-DSA-44", "SPHINCS+-SHA2-128f-simple"]

DEPLOYED_KEM = "X25519MLKEM768"
"""The hybrid that browsers and servers use."""
DEFAULT_KEMS = [*HOQUES_KEMS, DEPLOYED_KEM]
KUDALOORS_PURE_KEM = "ML-KEM-768"
KUDALOORS_KEMS = [KUDALOORS_PURE_KEM, DEPLOYED_KEM]
"""The pair whose rates Kudaloor et al. compared."""

BASELINES = (("P-256", "ECDSA-P-256"), ("X25519", "ECDSA-P-256"))
"""The classical suites that others are divided by, in order of preference."""

MOST_CLIENTS = 4000
MOST_ATTEMPTS_A_TRIAL = 20_000_000

_SHORTEST_LONG_TRIAL_S = 0.5


def control_suite(suites: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Choose the suite that each block measures twice: the classical baseline, or else the first."""
    return next((suite for suite in BASELINES if suite in suites), suites[0])


def asks_for_long_trials(min_duration_s: float) -> bool:
    """Whether a `min_duration_s` that the user set calls for a few long trials in place of many short ones.

    At 0 a trial is a fixed number of attempts, as in Hoque's design. From 0.5 s it has enough power readings.
    """
    return min_duration_s == 0 or min_duration_s >= _SHORTEST_LONG_TRIAL_S


def require_countable(attempts: int, concurrency: list[int]) -> None:
    """Refuse a grid whose largest trial, of `attempts` for each client, would have too many rows."""
    if attempts * max(concurrency) > MOST_ATTEMPTS_A_TRIAL:
        raise PqlabError(
            f"attempts × concurrency is past the limit of {MOST_ATTEMPTS_A_TRIAL:,} a trial. "
            "Use more repetitions instead."
        )
