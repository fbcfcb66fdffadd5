"""The round trips that a handshake takes, and those that TCP's slow start predicts from its size."""

import math
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.studies.network.analysis.cells import CELL, has_only_delay, interval_columns

INITIAL_WINDOW_SEGMENTS = 10
"""Linux's initial congestion window, from RFC 6928."""
CLIENTS_LAST_FLIGHT_BYTES = 64
"""ChangeCipherSpec and Finished, which the client sends after its latency has been taken."""

# Over a shorter link, round trips cannot be told from computation.
_SHORTEST_COUNTABLE_RTT_MS = 20
_COLUMNS = [
    *CELL,
    "client_flight_bytes",
    "client_flight_segments",
    "server_flight_bytes",
    "server_flight_segments",
    "predicted_round_trips",
    *interval_columns("round_trips"),
    "interval_scope",
]


def windows_for(segments: int) -> int:
    """Count the congestion windows that a flight needs. Slow start doubles the window with each round trip."""
    return math.ceil(math.log2(segments / INITIAL_WINDOW_SEGMENTS + 1))


def predicted_round_trips(client_segments: int, server_segments: int) -> int:
    """Predict the round trips until the client has verified the server, from the size of each side's flight."""
    # TCP's own handshake adds a round trip. But the client's last window and the server's first share a round
    # trip, so the two corrections cancel.
    return windows_for(client_segments) + windows_for(server_segments)


def round_trips(trials: pd.DataFrame) -> pd.DataFrame:
    """Set the round trips that each cell took beside those that slow start predicts.

    Only cells in which nothing but delay holds packets up get a row. Both sides' CPU time is taken off the
    latency first.
    """
    is_countable = (
        has_only_delay(trials)
        & (2 * trials["delay_ms"] >= _SHORTEST_COUNTABLE_RTT_MS)
        & ~trials["mutual_tls"]
        & (trials["completed"] > 0)
    )
    rows = []
    for cell, group in trials[is_countable].groupby(CELL, observed=True):
        computing_ms = group["server_cpu_ms_per_conn"] + group["client_cpu_ms_per_conn"]
        taken = (group["latency_median_ms"] - computing_ms) / group["achieved_rtt_ms"]
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        row |= _prediction(group)
        row |= mean_of(group.assign(round_trips=taken), "round_trips").columns("round_trips")
        rows.append(row | scope_of(group))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _prediction(trials: pd.DataFrame) -> dict[str, float]:
    """One cell's two flights, and the round trips that they should take."""
    segment_bytes = trials["mss_bytes"].median()
    client_bytes = trials["bytes_sent"].mean() - CLIENTS_LAST_FLIGHT_BYTES
    server_bytes = trials["bytes_received"].mean()
    client_segments = math.ceil(client_bytes / segment_bytes)
    server_segments = math.ceil(server_bytes / segment_bytes)
    return {
        "client_flight_bytes": client_bytes,
        "client_flight_segments": client_segments,
        "server_flight_bytes": server_bytes,
        "server_flight_segments": server_segments,
        "predicted_round_trips": predicted_round_trips(client_segments, server_segments),
    }
