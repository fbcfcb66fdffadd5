"""Numbers as the reader sees them."""

import math
import re

import numpy as np
import pytest

from pqlab.text import formatting


@pytest.mark.fast
@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.4321, 0.4, 0.4642, "0.432 [0.400, 0.465]"),
        (12345.6, 12245.6, 12445.6, "12,346 [12,245, 12,446]"),
        (5.0, 4.9999, 5.0001, "5.00 [4.99, 5.01]"),
        (9.999, 9.899, 10.099, "10.0 [9.8, 10.1]"),
        (0.2, 0.1, 0.1 + 0.2, "0.200 [0.100, 0.300]"),
        (0.01, -12.34, 12.36, "0.01 [−12.34, 12.36]"),
        (53.4, 0.004, 89.0, "53.4 [0.004, 89.0]"),
        (-5.0, -9.996, -0.004, "−5.00 [−10.00, −0.004]"),
        (1.02, 1.004, 1.036, "1.02 [1.004, 1.04]"),
        (1.004, 1.003, 1.005, "1.004 [1.003, 1.01]"),
        (1.02, 0.9996, 1.04, "1.02 [0.99, 1.04]"),
        (0.98, 0.96, 0.9996, "0.980 [0.960, 0.9996]"),
        (0.5, 0.00123, 203.27, "0.500 [0.001, 204]"),
        (2.0, 3.219e-12, 1.243e12, "2.00 [3.21e-12, 1.25e+12]"),
        (2.0, 0.0, math.inf, "2.00 [0.00, ∞]"),
        (2e-5, 1.239e-5, 3.231e-5, "2.00e-05 [1.23e-05, 3.24e-05]"),
        (0.0, 0.0, 0.0, "0 [0, 0]"),
        (2.0, 1.5, 3.0, "2.00 [1.50, 3.00]"),
        (-0.5, None, None, "−0.500"),
        (None, None, None, "–"),
    ],
)
def test_a_value_and_its_interval(value, low, high, text):
    assert formatting.estimate({"x": value, "x_ci_low": low, "x_ci_high": high}, "x") == text


@pytest.mark.fast
@pytest.mark.parametrize("decimals", [None, 0, 2])
def test_a_printed_interval_holds_the_true_one_and_agrees_with_it_about_zero_and_one(decimals):
    random = np.random.default_rng(1)
    for _ in range(1000):
        offsets = random.choice([-1, 1], 3) * 10 ** random.uniform(-7, 7, 3) * random.choice([1, 1e-3])
        low, value, high = np.sort(random.choice([0, 1]) + offsets)
        text = formatting.estimate({"x": value, "x_ci_low": low, "x_ci_high": high}, "x", decimals=decimals)
        parts = re.fullmatch(r"(\S+) \[(\S+), (\S+)\]", text.replace("−", "-")).groups()
        shown, shown_low, shown_high = (float(part.replace(",", "")) for part in parts)
        assert shown_low <= low + 1e-11 * abs(low), text
        assert shown_high >= high - 1e-11 * abs(high), text
        assert shown_low <= shown <= shown_high, text
        for no_effect in (0, 1):
            assert (shown_low <= no_effect <= shown_high) == (low <= no_effect <= high), text
