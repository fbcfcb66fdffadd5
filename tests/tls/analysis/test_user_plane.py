"""The warnings about the programs of the 5G user plane."""

import pandas as pd
import pytest

from pqlab.text.formatting import capitalised
from pqlab.tls.analysis import user_plane

pytestmark = pytest.mark.fast


def test_names_keep_their_spelling_when_a_warning_starts_a_sentence():
    row = {"trial": 1, "host": "gnb", "program": "nr-gnb", "udp_drops": 860, "tunnel_drops": 3}
    row |= {"cpu_percent": 99.0, "busiest_thread_percent": 95.0}
    load = user_plane.forwarder_load(pd.DataFrame([row]), pd.Series({1: 2.0}), {"gnb": 4})
    saturated, dropped = map(capitalised, user_plane.forwarder_warnings(load))
    assert saturated.startswith("The program nr-gnb on gnb was saturated in 1 of 1 trials")
    assert dropped.startswith("The host gnb dropped 863 packets")
