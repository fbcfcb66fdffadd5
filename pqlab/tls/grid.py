"""The default suites of the TLS studies, and the limits of their grids."""

from pqlab.errors import PqlabError

# The algorithms that Hoque and Aydeger measured.
HOQUES_KEMS = ["P-256", "X25519", "ML-KEM-512", "HQC-128"]
HOQUES_SIGNATURES = ["ECDSA-P-256", "Falcon-512", "ML-DSA-44", "SPHINCS+-SHA2-128f-simple"]

MOST_CLIENTS = 4000
MOST_ATTEMPTS_A_TRIAL = 20_000_000


def require_countable(attempts: int, concurrency: list[int]) -> None:
    """Refuse a grid whose largest trial, of `attempts` for each client, would have too many rows."""
    if attempts * max(concurrency) > MOST_ATTEMPTS_A_TRIAL:
        raise PqlabError(
            f"attempts × concurrency is past the limit of {MOST_ATTEMPTS_A_TRIAL:,} a trial. "
            "Use more repetitions instead."
        )
