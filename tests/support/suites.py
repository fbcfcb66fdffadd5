"""Which suites the tests shake hands with."""

import itertools

from pqlab import algorithms
from pqlab.tls.options import TlsOptions

HOQUES_KEMS, HOQUES_SIGNATURES = algorithms.names("kem")[:4], algorithms.names("signature")[:4]
_OTHER_SIGNATURES = [name for name in algorithms.names("signature")[4:] if TlsOptions().fits(name)]

# Hoque's 16, and every other algorithm once.
SUITES = [
    *itertools.product(HOQUES_KEMS, HOQUES_SIGNATURES),
    *itertools.zip_longest(algorithms.names("kem")[4:], _OTHER_SIGNATURES, fillvalue="ECDSA-P-256"),
]
