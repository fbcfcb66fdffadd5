"""The round trips that each cell's handshakes took, beside those that their size predicts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.studies.network.analysis import slow_start
from pqlab.studies.network.analysis.cells import CELL, has_only_delay, interval_columns
from pqlab.studies.network.analysis.flights import Exchange, exchanges_of, in_packets, sizes_by_cell
from pqlab.studies.network.columns import DATA, INITIAL_WINDOW_SEGMENTS

# Over a shorter link, round trips cannot be told from computation.
_SHORTEST_COUNTABLE_RTT_MS = 20
# A connection's CPU time is taken off its latency, and so must be nearly all the handshake's.
_MOST_DATA_BYTES = 100_000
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
    sizes = sizes_by_cell(message_sizes, CELL)
    rows = []
    for cell, group in trials[is_countable].groupby(CELL, observed=True):
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        mean_bytes = group[["bytes_sent", "bytes_received"]].mean().to_dict()
        exchanges = exchanges_of(row | mean_bytes, sizes.get(cell, {}))
        if not exchanges:
            continue
        row |= _prediction(row, group, exchanges[-1])
        computing_ms = group["server_cpu_ms_per_conn"] + group["client_cpu_ms_per_conn"]
        taken = (group["latency_median_ms"] - computing_ms) / group["achieved_rtt_ms"]
        row |= mean_of(group.assign(round_trips=taken), "round_trips").columns("round_trips")
        rows.append(row | scope_of(group))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _prediction(cell: Mapping[str, Any], trials: pd.DataFrame, exchange: Exchange) -> dict[str, float]:
    """One cell's two flights, and the round trips that they should take."""
    flights = in_packets(cell, exchange, trials["mss_bytes"].median(), _server_window(trials))
    prediction = slow_start.predict(cell["transport"], flights)
    return {
        "client_flight_bytes": exchange.client_bytes,
        "client_flight_segments": flights.client_packets,
        "server_flight_bytes": exchange.server_bytes,
        "server_flight_segments": flights.server_packets,
        "predicted_round_trips": prediction.total,
        "initial_window_packets": flights.server_window,
        "window_round_trips": prediction.for_window,
        "amplification_round_trips": prediction.for_amplification,
    }


def _server_window(trials: pd.DataFrame) -> int:
    """The initial window that the server recorded. An earlier release recorded none, and could set none."""
    recorded = trials["initial_window_packets"].max()
    if pd.notna(recorded):
        return int(recorded)
    return int(trials["initcwnd"].iloc[0]) or INITIAL_WINDOW_SEGMENTS
