"""Hoque and Aydeger's grid and set-up, and the arithmetic that their claims share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pqlab.study import Needs
from pqlab.tls.analysis.summary import SUITE

KEMS = ("P-256", "X25519", "ML-KEM-512", "HQC-128")
POST_QUANTUM_SIGNATURES = ("Falcon-512", "ML-DSA-44", "SPHINCS+-SHA2-128f-simple")
SIGNATURES = ("ECDSA-P-256", *POST_QUANTUM_SIGNATURES)
# Every latency of the paper's includes a floor near 100 ms, so not even its ratios transfer to other testbeds.
PIS_OVER_5G = Needs(host="pi", path="5g", separate_hosts=True)
THEIR_SUITES = replace(PIS_OVER_5G, algorithms=(*KEMS, *SIGNATURES))
PLATEAU = (20, 40)
# A grid may have more suites than their 16, as the default one does.
THEIR_GRID = {"kem": KEMS, "signature": SIGNATURES}


def by_load(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Lay a metric out with a row for each suite, and a column for each concurrency in rising order."""
    return cells.pivot_table(metric, index=SUITE, columns="concurrency", observed=True)


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))
