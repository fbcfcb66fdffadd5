"""The sizes that NIST's standards lay down, against which the measured ones are checked."""

import pandas as pd

SIZES = ["public_key_bytes", "secret_key_bytes", "ciphertext_or_signature_bytes"]

_STANDARD_SIZES = [f"standard_{name}" for name in SIZES]
_STANDARDS = pd.DataFrame(
    [
        ("ML-KEM-512", "FIPS 203", 800, 1632, 768),
        ("ML-KEM-768", "FIPS 203", 1184, 2400, 1088),
        ("ML-KEM-1024", "FIPS 203", 1568, 3168, 1568),
        ("ML-DSA-44", "FIPS 204", 1312, 2560, 2420),
        ("ML-DSA-65", "FIPS 204", 1952, 4032, 3309),
        ("ML-DSA-87", "FIPS 204", 2592, 4896, 4627),
        ("SLH-DSA-SHA2-128f", "FIPS 205", 32, 64, 17088),
    ],
    columns=["algorithm", "standard", *_STANDARD_SIZES],
)


def check_sizes(sizes: pd.DataFrame) -> pd.DataFrame:
    """Set each standardised algorithm's sizes beside its standard's, and say whether all three agree."""
    both = sizes[["algorithm", *SIZES]].merge(_STANDARDS)
    are_equal = both[SIZES].to_numpy(float) == both[_STANDARD_SIZES].to_numpy(float)
    return both.assign(agrees=are_equal.all(axis=1))
