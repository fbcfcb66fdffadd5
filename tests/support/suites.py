"""The suites with which the tests make handshakes."""

import itertools

from pqlab import algorithms
from pqlab.tls import grid
from pqlab.tls.options import TlsOptions

HOQUES_KEMS = [name for name in algorithms.names("kem") if name in grid.HOQUES_KEMS]
HOQUES_SIGNATURES = [name for name in algorithms.names("signature") if name in grid.HOQUES_SIGNATURES]

_OTHER_KEMS = [name for name in algorithms.names("kem") if name not in HOQUES_KEMS]
_OTHER_SIGNATURES = [
    name
    for name in algorithms.names("signature")
    if name not in HOQUES_SIGNATURES and TlsOptions().fits(name)
]

# Hoque's 16, and every other algorithm once. There are more KEMs than signatures.
SUITES = [
    *itertools.product(HOQUES_KEMS, HOQUES_SIGNATURES),
    *itertools.zip_longest(_OTHER_KEMS, _OTHER_SIGNATURES, fillvalue="ECDSA-P-256"),
]
