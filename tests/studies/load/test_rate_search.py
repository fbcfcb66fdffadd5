"""Choosing the rates to try."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.studies.load import rate_search

pytestmark = pytest.mark.fast


@given(st.floats(10, 1990), st.integers(0, 8))
def test_the_search_brackets_the_true_limit(true_limit_per_s, refinements):
    tried = []

    def keeps_limit(rate):
        tried.append(rate)
        return rate <= true_limit_per_s

    rate_search.search(keeps_limit, looping_per_s=1000, rates=None, refinements=refinements)
    below = max((rate for rate in tried if rate <= true_limit_per_s), default=0)
    above = min(rate for rate in tried if rate > true_limit_per_s)
    assert above - below <= 400 / 2**refinements + 1e-9
    assert len(set(tried)) == len(tried)
