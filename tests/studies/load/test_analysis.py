"""Judging one step against the limit, and the warnings of a 5G path."""

import math

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.studies.load import analysis
from pqlab.studies.load.trial import keeps_limit

pytestmark = pytest.mark.fast

LATENCY_OR_FAILURE = st.one_of(st.none(), st.floats(0, 11), st.floats(0, 9))


@given(st.lists(LATENCY_OR_FAILURE, min_size=1, max_size=20), st.integers(0, 400))
def test_the_search_and_the_analysis_judge_a_step_alike(latencies_ms, quick_attempts):
    attempts = pa.table({"latency_ms": pa.array(latencies_ms + [1.0] * quick_attempts, pa.float64())})
    metrics = analysis.step_metrics(attempts.to_pandas().assign(outcome="ok", lag_ms=0), limit_ms=10)
    assert keeps_limit(attempts, limit_ms=10) == metrics["keeps_limit"]


@pytest.mark.parametrize(("failures", "p99_ms"), [(0, 99), (1, 99), (2, math.inf)])
def test_a_failure_counts_as_slower_than_any_limit(failures, p99_ms):
    latencies_ms = list(range(1, 101 - failures)) + [math.nan] * failures
    attempts = pd.DataFrame({"latency_ms": latencies_ms, "outcome": "ok", "lag_ms": 0})
    assert analysis.step_metrics(attempts, limit_ms=500)["latency_p99_ms"] == p99_ms


def test_a_saturated_forwarder_and_dropped_packets_are_counted_in_steps():
    forwarders = pd.DataFrame(
        {"program": ["nr-gnb", "nr-ue"], "host": "gnb", "saturated_steps": [2, 0], "steps": 7}
    )
    drops = pd.DataFrame(
        {"trial": [1, 1, 2], "step": 3, "host": "gnb", "program": "nr-gnb", "queue": "tunnel", "packets": 4}
    )
    saturated, dropped = analysis.user_plane_warnings(forwarders, drops)
    assert saturated.startswith("the program nr-gnb on gnb was saturated in 2 of 7 steps")
    assert "dropped packets in 2 steps, at nr-gnb on gnb (tunnel): 12." in dropped
    assert analysis.user_plane_warnings(forwarders.iloc[1:], drops.iloc[:0]) == []
