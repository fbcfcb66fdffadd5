"""Numbers as the reader sees them."""

import pytest

from pqlab.text import formatting


@pytest.mark.fast
@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.4321, 0.4, 0.4642, "0.432 ± 0.033"),
        (12345.6, 12245.6, 12445.6, "12,346 ± 100"),
        (5.0, 4.9999, 5.0001, "5.00 ± 0.01"),
        (9.999, 9.899, 10.099, "10.0 ± 0.1"),
        (2.0, 1.5, 3.0, "2.00 [1.50, 3.00]"),
        (-0.5, None, None, "−0.500"),
        (None, None, None, "–"),
    ],
)
def test_a_value_and_its_interval(value, low, high, text):
    assert formatting.estimate({"x": value, "x_ci_low": low, "x_ci_high": high}, "x") == text
