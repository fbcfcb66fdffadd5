"""The primitives study's statistics, on figures whose answer is known."""

import math

import pandas as pd
import pytest

from pqlab.algorithms import CATALOGUE
from pqlab.studies.primitives.analysis.ratios import slowdown
from pqlab.studies.primitives.analysis.standard_sizes import SIZES, check_sizes
from pqlab.studies.primitives.specifications import secret_key_bytes

pytestmark = pytest.mark.fast


def test_a_size_that_is_not_the_standards_is_noticed():
    dilithium_3_signature_bytes = 3293
    rows = [("ML-DSA-44", 1312, 2560, 2420), ("ML-DSA-65", 1952, 4032, dilithium_3_signature_bytes)]
    checked = check_sizes(pd.DataFrame(rows, columns=["algorithm", *SIZES]))
    assert list(checked["agrees"]) == [True, False]


def test_the_catalogues_sizes_are_those_of_the_specifications():
    rows = [
        (entry.name, entry.public_key_bytes, secret_key_bytes(entry.name), entry.output_bytes)
        for entry in CATALOGUE
    ]
    checked = check_sizes(pd.DataFrame(rows, columns=["algorithm", *SIZES]))
    assert len(checked) == 41
    assert checked["agrees"].all()


def test_the_slowdown_is_paired_by_block_against_the_fastest_host():
    rows = [("pi", 1, 40), ("pi", 2, 90), ("server", 1, 10), ("server", 2, 10)]
    trials = pd.DataFrame(rows, columns=["host", "repetition", "mean_us"])
    (row,) = slowdown(trials.assign(algorithm="A", operation="sign", replicate=1)).itertuples()
    assert (row.host, row.against) == ("pi", "server")
    assert row.slowdown == pytest.approx(6)
    assert row.slowdown_ci_high == pytest.approx(6 * math.exp(12.706 * math.log(1.5)), rel=1e-3)
