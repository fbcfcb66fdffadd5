import pandas as pd
import pytest

from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.columns import PLAIN

_CLASSICAL_TRIAL = {
    **dict.fromkeys(CELL, 0),
    **PLAIN,
    "kem": "X25519",
    "signature": "ECDSA-P-256",
    "preset": "none",
    "mtu": 1500,
    "concurrency": 1,
    "repetition": 1,
    "source": "measured",
}


@pytest.fixture
def make_trials():
    """Make synthetic trials. Each row says how it differs from a classical suite on an unimpaired link."""
    return lambda rows: pd.DataFrame([_CLASSICAL_TRIAL | row for row in rows])
