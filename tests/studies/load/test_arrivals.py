"""The agent's open-loop arrivals."""

import socket

import numpy as np
import pytest
from scipy import stats
from support.agent import Server, dial, issue
from support.labs import closed_port

CLASSICAL = ("X25519", "ECDSA-P-256")


def arriving(rate_per_s, *, poisson=False, seed=1):
    return {"rate_per_s": rate_per_s, "poisson": poisson, "seed": seed, "phase": 0}


def gaps_ms(**options):
    """Measure the gaps between 2,000 arrivals. The schedule does not depend on the server, so there is none."""
    ca_pem = issue("ECDSA-P-256")["ca_pem"]
    arrivals = arriving(20_000, **options)
    attempts = dial(closed_port(), *CLASSICAL, ca_pem, clients=4, attempts=2000, arrivals=arrivals)
    assert len(attempts) == 2000
    return np.diff(np.sort(attempts["start_ns"])) / 1e6


def test_arrivals_are_evenly_spaced_or_poisson_and_follow_their_seed():
    assert gaps_ms() == pytest.approx(0.05, abs=1e-5)
    random_gaps = gaps_ms(poisson=True, seed=1)
    assert stats.kstest(random_gaps, stats.expon(scale=0.05).cdf).pvalue > 0.01
    assert random_gaps == pytest.approx(gaps_ms(poisson=True, seed=1), abs=1e-5)
    assert random_gaps != pytest.approx(gaps_ms(poisson=True, seed=2), abs=1e-5)


def test_a_stalled_server_delays_every_arrival_that_was_due_meanwhile():
    credentials = issue("ECDSA-P-256")
    with (
        Server(*CLASSICAL, credentials, one_worker=True, timeout_s=1.5) as server,
        socket.create_connection(("127.0.0.1", server.port)),
    ):
        attempts = dial(server.port, *CLASSICAL, credentials["ca_pem"], attempts=10, arrivals=arriving(1000))
    assert list(attempts["outcome"]) == ["ok"] * 10
    # A looping client would have seen one slow handshake, and nine quick ones.
    assert attempts["latency_ms"].min() > attempts["latency_ms"][0] - 10 > 50
    assert (attempts["lag_ms"][1:] > 40).all()
    assert (attempts["lag_ms"] + attempts["connect_ms"] < attempts["latency_ms"]).all()


def test_a_backlog_ends_with_a_row_for_every_arrival():
    ca_pem = issue("ECDSA-P-256")["ca_pem"]
    with socket.create_server(("127.0.0.1", 0)) as never_accepting:
        port = never_accepting.getsockname()[1]
        attempts = dial(port, *CLASSICAL, ca_pem, attempts=500, timeout_s=0.1, arrivals=arriving(1e6))
    assert list(attempts["outcome"]) == ["timeout"] * 500
    assert attempts["connect_ms"].count() < 100
