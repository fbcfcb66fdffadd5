"""The model of a link, which netem and the relay share, and its description."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.studies.network.link import describe_link
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.shapers import netem_arguments

pytestmark = pytest.mark.fast

BURSTY = Conditions(
    delay_ms=20, jitter_ms=5, loss_percent=10, burst_packets=4, rate_kbit_s=1000, uplink_kbit_s=64
)


@given(st.floats(0.1, 50), st.one_of(st.just(0), st.floats(1, 100)))
def test_gilberts_chain_loses_the_share_asked_for(loss_percent, burst_packets):
    begins, ends = Conditions(loss_percent=loss_percent, burst_packets=burst_packets).transitions()
    assert 100 * begins / (begins + ends) == pytest.approx(loss_percent)


def test_netem_is_told_the_same_model_as_the_relay():
    assert netem_arguments(BURSTY, "client", is_ethernet=True) == (
        "limit 1000000 delay 20.000ms 5.000ms loss gemodel 2.77777778% 25.00000000% 100% 0% rate 64000bit -14"
    )
    assert netem_arguments(BURSTY, "server", is_ethernet=False).endswith("rate 1000000bit 0")


def test_a_description_names_each_impairment_and_nothing_else():
    assert describe_link(BURSTY) == (
        "20 ms each way, ±5 ms jitter, 10% loss, bursts of 4, 1,000 kbit/s, 64 kbit/s up"
    )
    assert describe_link(Conditions(delay_ms=5, mtu=512), without="delay_ms") == "MTU 512"
    assert describe_link(Conditions()) == "unimpaired"
