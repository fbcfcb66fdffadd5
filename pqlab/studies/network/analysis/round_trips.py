"""The round trips that each cell's handshakes took, beside those that their size predicts."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.studies.network.analysis import slow_start
from pqlab.studies.network.analysis.cells import CELL, has_only_delay, interval_columns
from pqlab.studies.network.analysis.slow_start import Flights
from pqlab.studies.network.columns import DATA, INITIAL_WINDOW_SEGMENTS
from pqlab.tls.analysis.message_sizes import CLIENT, DECLINED_HELLO, FRAMING, RETRY_REQUEST, SERVER
from pqlab.tls.options import QUIC

Sizes = Mapping[tuple[str, str], float]
"""One cell's mean bytes, by sender and message."""

# Over a shorter link, round trips cannot be told from computation.
_SHORTEST_COUNTABLE_RTT_MS = 20
# A connection's CPU time is taken off its latency, and so must be nearly all the handshake's.
_MOST_DATA_BYTES = 100_000
_RECORD_HEADER_BYTES = 5
_COLUMNS = [
    *CELL,
    "client_flight_bytes",
    "client_flight_segments",
    "server_flight_bytes",
    "server_flight_segments",
    "predicted_round_trips",
    *interval_columns("round_trips"),
    "interval_scope",
    "initial_window_packets",
    "window_round_trips",
    "amplification_round_trips",
]


def round_trips(trials: pd.DataFrame, message_sizes: pd.DataFrame) -> pd.DataFrame:
    """Set the round trips that each cell took beside the predicted ones.

    Only cells in which nothing but delay holds packets up get a row. Both sides' CPU time is taken off the
    latency first.

    Args:
        trials: A row for each trial.
        message_sizes: A row for each cell, sender and message. Only cells with QUIC or a retry need theirs.
    """
    is_countable = (
        has_only_delay(trials)
        & (2 * trials["delay_ms"] >= _SHORTEST_COUNTABLE_RTT_MS)
        & ~trials["mutual_tls"]
        & (trials[DATA].sum(axis=1) <= _MOST_DATA_BYTES)
        & (trials["completed"] > 0)
    )
    sizes_by_cell = {
        cell: rows.set_index(["sender", "message"])["bytes"].to_dict()
        for cell, rows in message_sizes.groupby(CELL, observed=True)
    }
    rows = []
    for cell, group in trials[is_countable].groupby(CELL, observed=True):
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        needs_sizes = row["transport"] == QUIC or row["hello_retry"]
        if needs_sizes and cell not in sizes_by_cell:  # Their file is damaged.
            continue
        row |= _prediction(row, group, sizes_by_cell.get(cell, {}))
        computing_ms = group["server_cpu_ms_per_conn"] + group["client_cpu_ms_per_conn"]
        taken = (group["latency_median_ms"] - computing_ms) / group["achieved_rtt_ms"]
        row |= mean_of(group.assign(round_trips=taken), "round_trips").columns("round_trips")
        rows.append(row | scope_of(group))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _prediction(cell: Mapping[str, Any], trials: pd.DataFrame, sizes: Sizes) -> dict[str, float]:
    """One cell's two flights, and the round trips that they should take."""
    is_quic = cell["transport"] == QUIC
    if is_quic:
        packet_bytes = slow_start.QUIC_PACKET_TLS_BYTES
        client_bytes = sizes[CLIENT, "ClientHello"]
        server_bytes = _servers_tls_bytes(sizes)
    else:
        packet_bytes = trials["mss_bytes"].median()
        client_bytes = trials["bytes_sent"].mean() - slow_start.CLIENTS_LAST_FLIGHT_BYTES
        server_bytes = trials["bytes_received"].mean()
        if cell["hello_retry"]:
            client_bytes -= sizes[CLIENT, DECLINED_HELLO] + _RECORD_HEADER_BYTES
            server_bytes -= sizes[SERVER, RETRY_REQUEST] + _RECORD_HEADER_BYTES

    flights = Flights(
        client_packets=math.ceil(client_bytes / packet_bytes),
        server_packets=math.ceil(server_bytes / packet_bytes),
        server_window=_server_window(trials),
        has_retry=cell["hello_retry"],
    )
    prediction = slow_start.predict_quic(flights) if is_quic else slow_start.predict_tcp(flights)
    return {
        "client_flight_bytes": client_bytes,
        "client_flight_segments": flights.client_packets,
        "server_flight_bytes": server_bytes,
        "server_flight_segments": flights.server_packets,
        "predicted_round_trips": prediction.total,
        "initial_window_packets": flights.server_window,
        "window_round_trips": prediction.for_window,
        "amplification_round_trips": prediction.for_amplification,
    }


def _servers_tls_bytes(sizes: Sizes) -> float:
    """Add up the server's flight, from its ServerHello to its Finished."""
    left_out = (RETRY_REQUEST, FRAMING)
    return sum(
        size for (sender, message), size in sizes.items() if sender == SERVER and message not in left_out
    )


def _server_window(trials: pd.DataFrame) -> int:
    """The initial window that the server recorded. An earlier release recorded none, and could set none."""
    recorded = trials["initial_window_packets"].max()
    if pd.notna(recorded):
        return int(recorded)
    return int(trials["initcwnd"].iloc[0]) or INITIAL_WINDOW_SEGMENTS
