"""Kudaloor and Aijaz's claims about primitives."""

import math

import pandas as pd

from pqlab.studies.primitives.analysis.trials import CELL
from pqlab.study import Needs, claim

_STANDARDISED = ("ML-KEM", "ML-DSA", "Falcon")


@claim(
    "ML-KEM, ML-DSA and Falcon compute fast enough for a handshake at the edge",
    paper="kudaloor2026",
    metric="mean_us",
    scale="ratio",
    at_most=10000,
    section="Abstract",
    needs=Needs(host="small"),
    primary=True,
    remark=(
        "Kudaloor and Aijaz's paper is known to us only through a summary with no figures, so 10 ms and "
        "five times are our own readings of it."
    ),
)
def computation_is_acceptable(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The slowest operation of a handshake on any host, in µs."""
    timed = cells.dropna(subset=metric)
    if not _has_every_standardised_scheme(timed["algorithm"]):
        return math.nan
    standardised = timed[timed["algorithm"].str.startswith(_STANDARDISED)]
    # A signature's key is made long before the handshake.
    is_kem = standardised["algorithm"].str.startswith("ML-KEM")
    in_a_handshake = standardised[is_kem | (standardised["operation"] != "keygen")]
    return in_a_handshake.set_index(CELL)[metric]


@claim(
    "Their ciphertexts and signatures are much larger than the elliptic curves'",
    paper="kudaloor2026",
    metric="ciphertext_or_signature_bytes",
    scale="observed",
    at_least=5,
    section="Abstract",
    primary=True,
)
def sizes_expand(trials: pd.DataFrame, metric: str) -> float:
    """The smallest ratio to X25519's share or ECDSA P-256's signature."""
    sizes = trials.groupby("algorithm")[metric].mean()
    has_curves = "X25519" in sizes and "ECDSA-P-256" in sizes
    if not has_curves or not _has_every_standardised_scheme(sizes.index):
        return math.nan
    ratios = []
    for name, size in sizes.items():
        if name.startswith(_STANDARDISED):
            curve = "X25519" if name.startswith("ML-KEM") else "ECDSA-P-256"
            ratios.append(size / sizes[curve])
    return float(pd.Series(ratios, dtype=float).min())


def _has_every_standardised_scheme(algorithms: pd.Series | pd.Index) -> bool:
    """Whether ML-KEM, ML-DSA and Falcon each have at least one parameter set among `algorithms`."""
    return all(algorithms.str.startswith(scheme).any() for scheme in _STANDARDISED)
