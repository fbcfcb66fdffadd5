"""The warnings about 5G programs that could not keep up."""

import pandas as pd
import pytest

from pqlab.tls.analysis import user_plane

pytestmark = pytest.mark.fast


def test_a_saturated_forwarder_and_its_drops_are_warned_of():
    columns = [
        "trial",
        "host",
        "program",
        "cpu_percent",
        "busiest_thread_percent",
        "udp_drops",
        "tunnel_drops",
    ]
    rows = [
        (1, "core", "nr-gnb", 50, 30, 7, None),
        (1, "core", "open5gs-upfd", 45, 45, 7, None),
        (1, "ue1", "nr-ue", 120, 60, 0, 0),
        (1, "ue2", "nr-ue", 110, 95, 0, 2),
        (1, "ue2", "nr-ue", 0, 0, 0, 2),
        (2, "ue1", "nr-ue", 200, 200, 0, 0),
    ]
    cores = {"core": 1, "ue1": 4, "ue2": 4}
    durations_s = pd.Series({1: 10, 2: 0.005})
    load = user_plane.forwarder_load(pd.DataFrame(rows, columns=columns), durations_s, cores)
    assert list(load["saturated_trials"]) == [1, 1, 0, 1], (
        "a shared core, a full thread, and no verdict from one tick"
    )
    warnings = " ".join(user_plane.forwarder_warnings(load))
    assert "nr-ue on ue2 was saturated in 1 of 1 trials" in warnings
    assert "core dropped 7 packets" in warnings
    assert "ue2 dropped 2 packets" in warnings
    assert "ue1" not in warnings
