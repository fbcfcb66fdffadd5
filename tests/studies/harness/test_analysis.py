"""Judging whether latencies have the published shape."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pqlab
from pqlab.studies.harness import analysis

pytestmark = pytest.mark.fast

LEVELS = (1, 4, 20)


def trials_growing(exponent, cpu_percent, noise=(1, 1.01, 0.99)):
    """Make a trial for each of `LEVELS` and each factor in `noise`, with latency as a power of the clients."""
    rows = []
    for clients in LEVELS:
        for factor in noise:
            rows.append({"concurrency": clients, "latency_ms": 30 * clients**exponent * factor})
    return pd.DataFrame(rows).assign(server_own_cpu_percent=cpu_percent)


@given(st.floats(-1, 2))
def test_the_exponent_of_a_power_law_is_recovered(exponent):
    found = analysis.growth_exponent(trials_growing(exponent, cpu_percent=1))
    assert found.value == pytest.approx(exponent, abs=1e-9)
    assert found.low < exponent < found.high


@pytest.mark.parametrize(
    ("trials", "verdict"),
    [
        (trials_growing(exponent=1, cpu_percent=2), "yes"),
        (trials_growing(exponent=1, cpu_percent=50), "no"),
        (trials_growing(exponent=0, cpu_percent=2), "no"),
        (trials_growing(exponent=1, cpu_percent=2, noise=(0.5, 1, 2)), "unclear"),
        (trials_growing(exponent=1, cpu_percent=2, noise=(1,)), "unclear"),
    ],
)
def test_the_published_shape_needs_both_signs_beyond_doubt(trials, verdict):
    assert analysis.shape(trials, LEVELS)["published_shape"] == verdict


def test_the_published_table_has_the_published_shape():
    cells = pqlab.load("hoque2026").trials().query("kem == 'P-256' and signature == 'ECDSA-P-256'")
    shape = analysis.published_shape(cells)
    assert shape["exponent"] == pytest.approx(1, abs=0.05)
    assert shape["published_shape"] == "yes"
