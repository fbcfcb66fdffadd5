"""The columns that the network study adds to a trial's row, and to a cell's."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.estimates import count_replicates, mean_of, quantile_of, share_of
from pqlab.analysis.intervals import Estimate
from pqlab.studies.network.analysis.cells import CELL
from pqlab.tls.options import QUIC

ATTEMPT_COLUMNS = (
    "outcome",
    "latency_ms",
    "connect_ms",
    "confirmed",
    "resumed",
    "negotiated_compression",
    "mss_bytes",
    "segments_sent",
    "segments_received",
    "data_segments_sent",
    "data_segments_received",
    "datagrams_sent",
    "datagrams_received",
    "min_rtt_ms",
    "hello_retried",
)
CONNECTION_COLUMNS = ("outcome", "elapsed_ms", "initial_window_packets")
QUANTILES = {"median_of_all_ms": 0.5, "p95_of_all_ms": 0.95}
"""The quantiles of the time that all attempts took, failed ones included, by their column."""

_SUMMED = ("on_time", "resumed", "compressed", "retried", "packets", "dropped")
_AVERAGED = (
    "achieved_rtt_ms",
    "handshake_bytes",
    "data_packets",
    "all_packets",
    "mss_bytes",
    "server_handshake_ms",
)
_SHORTEST_DEADLINE_MS = 250
_DEADLINE_ROUND_TRIPS = 8
# TCP repeats a SYN after a second, so a connection that was delayed by less than this lost no SYN.
_WITHOUT_A_LOST_SYN_MS = 900


def times_to_complete_ms(attempts: pd.DataFrame) -> NDArray[np.float64]:
    """List each attempt's latency. A failure's is infinite: leaving it out would make a bad link look fast."""
    return np.asarray(attempts["latency_ms"].fillna(math.inf), dtype=float)


def deadline_for(cell: Mapping[str, Any], chosen_ms: float | None) -> float:
    """Give the milliseconds within which a cell's handshakes count as on time.

    It is never past the timeout, since nothing is known of an attempt after that.

    Args:
        cell: The cell, with its `delay_ms` and `timeout_s`.
        chosen_ms: The user's deadline. With `None`, the deadline follows the delay.
    """
    round_trip_ms = 2 * cell["delay_ms"]
    default_ms = max(_SHORTEST_DEADLINE_MS, _DEADLINE_ROUND_TRIPS * round_trip_ms)
    return float(min(chosen_ms or default_ms, 1e3 * cell["timeout_s"]))


def trial_metrics(
    cell: Mapping[str, Any],
    attempts: pd.DataFrame,
    connections: pd.DataFrame | None,
    shaping: pd.DataFrame | None,
    deadline_ms: float,
) -> dict[str, float]:
    """Reduce one trial's raw rows to the columns that only this study has.

    Args:
        cell: The trial's cell.
        attempts: The clients' rows, with `ATTEMPT_COLUMNS`.
        connections: The server's rows, with `CONNECTION_COLUMNS`. `None` if their file is damaged.
        shaping: The packets that each host's shaper saw and dropped. `None` if their file is damaged.
        deadline_ms: A handshake that completed within this time was on time.
    """
    completed = attempts[attempts["outcome"] == "ok"]
    on_time = int((completed["latency_ms"] <= deadline_ms).sum())

    # Only an attempt that the server confirmed has seen all of its packets.
    confirmed = completed[completed["confirmed"]]
    data_segments = confirmed["data_segments_sent"] + confirmed["data_segments_received"]
    data_packets = data_segments - _closing_segments(cell)
    unit = "datagrams" if cell["transport"] == QUIC else "segments"
    all_packets = confirmed[f"{unit}_sent"] + confirmed[f"{unit}_received"]
    return {
        "deadline_ms": deadline_ms,
        "on_time": on_time,
        "on_time_percent": 100 * on_time / len(attempts),
        "resumed": int(completed["resumed"].sum()),
        "compressed": int(completed["negotiated_compression"].count()),
        "retried": int(completed["hello_retried"].eq(True).sum()),
        "achieved_rtt_ms": _achieved_rtt_ms(attempts, cell),
        **_loss_metrics(shaping),
        "data_packets": data_packets.median(),
        "all_packets": all_packets.median(),
        "mss_bytes": completed["mss_bytes"].median(),
        "server_handshake_ms": _server_handshake_ms(connections),
        "initial_window_packets": _initial_window_packets(connections),
    }


def cell_metrics(trials: pd.DataFrame, times_ms: Mapping[int, NDArray[np.float64]]) -> pd.DataFrame:
    """Summarise the columns of `trial_metrics`, with a row for each cell.

    Args:
        trials: A row for each trial.
        times_ms: The `times_to_complete_ms` of each trial, by its number.
    """
    rows = []
    for cell, group in trials.groupby(CELL, observed=True):
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        row["deadline_ms"] = group["deadline_ms"].iloc[0]
        row["initial_window_packets"] = group["initial_window_packets"].max()
        for count in _SUMMED:
            row[count] = group[count].sum()
        for metric in _AVERAGED:
            row |= mean_of(group, metric).columns(metric)

        times_by_trial = [times_ms[number] for number in group["trial"]]
        for name, level in QUANTILES.items():
            row |= quantile_of(group, times_by_trial, level).columns(name)

        row |= _percent(group, "on_time", "attempted").columns("on_time_percent")
        row |= _percent(group, "dropped", "packets").columns("achieved_loss_percent")
        rows.append(row)
    return pd.DataFrame(rows)


def _closing_segments(cell: Mapping[str, Any]) -> int:
    """Count the segments that hold nothing but the server's close_notify. After a reply, it shares the last one."""
    return 0 if cell["response_bytes"] else 1


def _achieved_rtt_ms(attempts: pd.DataFrame, cell: Mapping[str, Any]) -> float:
    """The median time to connect, of the attempts that lost no SYN. For QUIC, the median of `min_rtt_ms`."""
    if cell["transport"] == QUIC:
        return float(attempts["min_rtt_ms"].median())
    connect_ms = attempts["connect_ms"].dropna()
    lost_no_syn = connect_ms < 2 * cell["delay_ms"] + _WITHOUT_A_LOST_SYN_MS
    return float(connect_ms[lost_no_syn].median())


def _loss_metrics(shaping: pd.DataFrame | None) -> dict[str, float]:
    if shaping is None:
        return dict.fromkeys(("packets", "dropped", "achieved_loss_percent"), math.nan)
    packets = int(shaping["packets"].sum())
    dropped = int(shaping["dropped"].sum())
    loss_percent = 100 * dropped / packets if packets else math.nan
    return {"packets": packets, "dropped": dropped, "achieved_loss_percent": loss_percent}


def _server_handshake_ms(connections: pd.DataFrame | None) -> float:
    if connections is None:
        return math.nan
    return float(connections.loc[connections["outcome"] == "ok", "elapsed_ms"].mean())


def _initial_window_packets(connections: pd.DataFrame | None) -> float:
    """The largest window that the server began with. After a lost SYN-ACK, TCP begins with a smaller one."""
    if connections is None:
        return math.nan
    return float(connections["initial_window_packets"].max())


def _percent(trials: pd.DataFrame, part: str, whole: str) -> Estimate:
    counted = trials.dropna(subset=whole)
    percent = share_of(counted, part, whole).map(lambda share: 100 * share)
    lacks_other_replicates = count_replicates(counted) == 1 and count_replicates(trials) > 1
    return Estimate(percent.value) if lacks_other_replicates else percent
