"""The requests that the driver sends."""

import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.studies.sidecar import workload

pytestmark = pytest.mark.fast

ONE_ROUND = workload.against_the_nrf("sd-core")


@given(st.integers(1, 300))
def test_any_number_of_requests_is_shared_evenly(count):
    sent = list(itertools.islice(itertools.cycle(ONE_ROUND), count))
    by_caller = Counter(request.caller for request in sent)
    by_operation = Counter(request.operation for request in sent)
    for counts in (by_caller.values(), by_operation.values()):
        assert max(counts) - min(counts) <= 1
