"""QUIC and the initial window over the relay's delay and loss, on the testbed `namespaces`."""

import pytest
from support.labs import require_user_namespaces

import pqlab
from pqlab.studies.network.sweeps import PROFILES, Sweep
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.tls.analysis.breakdown import split_latencies
from pqlab.tls.options import TlsOptions

DELAY_MS = 50.0
DELAYED = [Conditions(delay_ms=DELAY_MS)]
CLASSICAL = ("X25519", "ECDSA-P-256")
QUIC = TlsOptions(transport="quic")
WEB = {"chain": "web"}
RETRIED = [TlsOptions(hello_retry=True), TlsOptions(hello_retry=True, transport="quic")]
# Only a name that the profiles have can be chosen, whatever it then stands for.
SWEEPS = {
    "delay": Sweep([CLASSICAL, ("X25519", "ML-DSA-44")], DELAYED, 3, options=[QUIC]),
    "round_trips": Sweep(
        [("X25519", "ML-DSA-65")], DELAYED, 3, options=[TlsOptions(**WEB), TlsOptions(initcwnd=30, **WEB)]
    ),
    "mtu": Sweep([("P-256", "Ed25519")], DELAYED, 3, options=RETRIED),
    "loss": Sweep(
        [("X25519", "SLH-DSA-SHA2-128f")], [Conditions(delay_ms=2.0, loss_percent=5.0)], 1, [8], 60, [QUIC]
    ),
    "links": Sweep([CLASSICAL], [Conditions(loss_percent=100.0)], 2, timeout_s=0.2, options=[QUIC]),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    require_user_namespaces()
    settings = {"sweeps": list(SWEEPS), "repetitions": 1, "telemetry": False, "warmup_attempts": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PROFILES, "quick", SWEEPS)
        out = tmp_path_factory.mktemp("impaired") / "run"
        return pqlab.run("network", out=out, shaper="relay", min_duration_s=0, seed=1, **settings)


def round_trips(run, query):
    """A cell's predicted round trips, and those of its quickest attempt, which a busy machine disturbs least."""
    quickest_ms = run.table("attempts").query(f"delay_ms == {DELAY_MS} and {query}")["latency_ms"].min()
    predicted = run.table("round_trips").query(query)["predicted_round_trips"].item()
    return predicted, quickest_ms // (2 * DELAY_MS)


@pytest.mark.slow
def test_quic_takes_one_round_trip_and_another_for_a_flight_over_the_amplification_limit(run):
    assert round_trips(run, "signature == 'ECDSA-P-256'") == (1, 1)
    assert round_trips(run, "signature == 'ML-DSA-44'") == (2, 2)


@pytest.mark.slow
def test_a_larger_window_saves_a_web_chain_its_extra_round_trip(run):
    assert round_trips(run, "chain == 'web' and initcwnd == 0") == (3, 3)
    assert round_trips(run, "chain == 'web' and initcwnd == 30") == (2, 2)


def test_a_window_does_not_outlast_its_trial(run):
    connections = run.table("connections").query("transport == 'tcp'")
    windows = connections.groupby("initcwnd")["initial_window_packets"].agg(set)
    assert windows.to_dict() == {0: {10}, 30: {30}}


def test_a_large_flight_arrives_although_some_of_its_datagrams_are_lost(run):
    lossy = "loss_percent == 5"
    assert list(run.table("attempts").query(lossy)["outcome"]) == ["ok"] * 8
    assert run.table("connections").query(lossy)["lost_packets"].sum() > 0
    assert run.table("summary").query(lossy)["achieved_loss_percent"].item() > 0


def test_a_dead_link_gives_timeouts(run):
    assert list(run.table("attempts").query("loss_percent == 100")["outcome"]) == ["timeout"] * 2
    assert run.table("aborted").empty


def test_the_breakdown_of_a_retried_handshake_has_both_of_its_round_trips(run):
    attempts = run.table("attempts").query("hello_retry")
    parts = split_latencies(attempts, run.table("connections"))
    assert len(parts) == 6
    for transport, of_transport in parts.groupby(attempts["transport"], observed=True):
        assert of_transport["round_trips_ms"].median() == pytest.approx(4 * DELAY_MS, rel=0.25), transport
    assert round_trips(run, "hello_retry and transport == 'tcp'") == (3, 3)
    assert round_trips(run, "hello_retry and transport == 'quic'") == (2, 2)
