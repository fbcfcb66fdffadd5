"""Predicted and counted round trips, against answers worked out by hand. All the trials here are synthetic."""

import math

import pandas as pd
import pytest

from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.round_trips import round_trips
from pqlab.studies.network.analysis.slow_start import Flights, Prediction, predict_quic, predict_tcp

pytestmark = pytest.mark.fast

TRIAL = {
    "delay_ms": 20,
    "completed": 5,
    "achieved_rtt_ms": 40,
    "latency_median_ms": 83,
    "server_cpu_ms_per_conn": 1,
    "client_cpu_ms_per_conn": 2,
    "mss_bytes": 1448,
    "bytes_sent": 264,
    "bytes_received": 14_480,
    "initial_window_packets": 10,
}


@pytest.mark.parametrize(
    ("flights", "least", "for_window"),
    [
        (Flights(1, 10), 2, 0),
        (Flights(1, 11), 2, 1),
        (Flights(1, 31), 2, 2),
        (Flights(11, 11), 2, 2),
        (Flights(1, 30, server_window=30), 2, 0),
        (Flights(11, 1, server_window=30), 2, 1),
        (Flights(1, 6, server_window=4, has_retry=True), 3, 1),
    ],
)
def test_tcp_waits_for_each_sides_window(flights, least, for_window):
    assert predict_tcp(flights) == Prediction(least, for_window)


# The totals are those that quinn takes with real suites whose flights have these sizes.
@pytest.mark.parametrize(
    ("flights", "for_window", "for_amplification", "total"),
    [
        (Flights(1, 3), 0, 0, 1),
        (Flights(1, 4), 0, 1, 2),
        (Flights(2, 6), 0, 0, 1),
        (Flights(2, 7), 0, 1, 2),
        (Flights(3, 8), 0, 0, 1),
        (Flights(3, 10), 1, 0, 2),
        (Flights(1, 11), 1, 0, 2),
        (Flights(1, 13), 1, 1, 3),
        (Flights(2, 15), 1, 0, 2),
        (Flights(2, 19), 1, 1, 3),
        (Flights(1, 31), 2, 1, 4),
        (Flights(9, 39), 2, 0, 3),
        (Flights(1, 6, server_window=4), 1, 0, 2),
        (Flights(1, 1, has_retry=True), 0, 0, 2),
        (Flights(1, 6, has_retry=True), 0, 1, 3),
    ],
)
def test_quic_waits_for_its_window_and_its_amplification_limit(flights, for_window, for_amplification, total):
    prediction = predict_quic(flights)
    assert (prediction.for_window, prediction.for_amplification) == (for_window, for_amplification)
    assert prediction.total == total


@pytest.fixture
def count(make_trials):
    def counted(changes, sizes=None):
        trials = make_trials([TRIAL | changes])
        cell = trials[CELL].to_dict("records")[0]
        rows = [[*cell.values(), *message, size] for message, size in (sizes or {}).items()]
        messages = pd.DataFrame(rows, columns=[*CELL, "sender", "message", "bytes"])
        return round_trips(trials, messages).to_dict("records")

    return counted


def test_the_count_is_the_latency_less_cpu_time_over_the_round_trip(count):
    (row,) = count({})
    assert row["round_trips"] == pytest.approx(2)
    assert (row["client_flight_bytes"], row["server_flight_segments"]) == (200, 10)
    assert row["predicted_round_trips"] == 2


@pytest.mark.parametrize(
    ("recorded", "asked", "window", "predicted"), [(4, 0, 4, 3), (math.nan, 0, 10, 2), (math.nan, 3, 3, 4)]
)
def test_the_window_is_the_recorded_one_or_else_the_one_asked_for(count, recorded, asked, window, predicted):
    (row,) = count({"initial_window_packets": recorded, "initcwnd": asked})
    assert (row["initial_window_packets"], row["predicted_round_trips"]) == (window, predicted)


def test_a_retrys_messages_are_no_part_of_the_flights(count):
    sizes = {("client", "ClientHello (declined)"): 230, ("server", "HelloRetryRequest"): 90}
    (row,) = count({"hello_retry": True, "bytes_sent": 499, "bytes_received": 14_575}, sizes)
    assert (row["client_flight_bytes"], row["server_flight_bytes"]) == (200, 14_480)
    assert row["predicted_round_trips"] == 3


def test_quics_flights_are_its_messages_without_padding(count):
    sizes = {("client", "ClientHello"): 270, ("server", "Certificate"): 4000, ("server", "Framing"): 9000}
    (row,) = count({"transport": "quic", "mss_bytes": math.nan}, sizes)
    assert (row["client_flight_segments"], row["server_flight_segments"]) == (1, 4)
    assert (row["amplification_round_trips"], row["predicted_round_trips"]) == (1, 2)


@pytest.mark.parametrize(
    "changes",
    [
        {"delay_ms": 9},
        {"loss_percent": 1},
        {"mutual_tls": True},
        {"response_bytes": 100_001},
        {"completed": 0},
        {"transport": "quic"},  # It lacks its messages.
    ],
)
def test_a_cell_whose_round_trips_cannot_be_counted_has_no_row(count, changes):
    assert count(changes) == []
