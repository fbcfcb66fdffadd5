"""What the network study adds to a trial's row, and to a cell's."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.intervals import clustered_proportion, clustered_quantile, t_interval
from pqlab.tls.analysis.summary import SUITE

LINK = [
    "preset",
    "delay_ms",
    "jitter_ms",
    "loss_percent",
    "burst_packets",
    "rate_kbit_s",
    "uplink_kbit_s",
    "mtu",
]
PLAIN = {
    "certificate_compression": "none",
    "resumption": False,
    "ca_signature": "same",
    "intermediates": 0,
    "mutual_tls": False,
}
LOAD = ["concurrency", "attempts", "timeout_s"]
CELL = [*SUITE, *LINK, *PLAIN, *LOAD]

ATTEMPT_COLUMNS = (
    *("outcome", "latency_ms", "connect_ms", "confirmed", "resumed", "negotiated_compression", "mss_bytes"),
    *("segments_sent", "segments_received", "data_segments_sent", "data_segments_received"),
)
METRICS = (
    "achieved_rtt_ms",
    "handshake_bytes",
    "data_packets",
    "all_packets",
    "mss_bytes",
    "server_handshake_ms",
)
QUANTILES = {"median_of_all_ms": 0.5, "p95_of_all_ms": 0.95}

_COUNTS = ("on_time", "resumed", "compressed", "packets", "dropped")
_SHORTEST_DEADLINE_MS, _DEADLINE_ROUND_TRIPS = 250, 8
# TCP sends a SYN again after a second. What connects within this of the round trip asked for needed no second one.
_WITHOUT_A_LOST_SYN_MS = 900


def times_to_complete_ms(attempts: pd.DataFrame) -> NDArray[np.float64]:
    """Infinite for an attempt that failed. Leaving those out would make a bad link look fast."""
    return np.asarray(attempts["latency_ms"].fillna(math.inf), dtype=float)


def deadline_for(cell: Mapping[str, Any], chosen_ms: float | None) -> float:
    """Never past the timeout, since nothing is known of an attempt after that."""
    by_default_ms = max(_SHORTEST_DEADLINE_MS, _DEADLINE_ROUND_TRIPS * 2 * cell["delay_ms"])
    return float(min(chosen_ms or by_default_ms, 1e3 * cell["timeout_s"]))


def trial_metrics(
    cell: Mapping[str, Any],
    attempts: pd.DataFrame,
    connections: pd.DataFrame | None,
    shaping: pd.DataFrame | None,
    deadline_ms: float,
) -> dict[str, float]:
    """A table that is `None` was damaged."""
    completed, connects_ms = attempts[attempts["outcome"] == "ok"], attempts["connect_ms"].dropna()
    whole = completed[completed["confirmed"]]
    packets, dropped = (math.nan, math.nan) if shaping is None else shaping[["packets", "dropped"]].sum()
    on_time = int((completed["latency_ms"] <= deadline_ms).sum())
    return {
        "deadline_ms": deadline_ms,
        "on_time": on_time,
        "on_time_percent": 100 * on_time / len(attempts),
        "resumed": int(completed["resumed"].sum()),
        "compressed": int(completed["negotiated_compression"].count()),
        "achieved_rtt_ms": connects_ms[connects_ms < 2 * cell["delay_ms"] + _WITHOUT_A_LOST_SYN_MS].median(),
        "packets": packets,
        "dropped": dropped,
        "achieved_loss_percent": 100 * dropped / packets if packets else math.nan,
        # The server's goodbye has a segment of its own, which is no part of the handshake.
        "data_packets": (whole["data_segments_sent"] + whole["data_segments_received"] - 1).median(),
        "all_packets": (whole["segments_sent"] + whole["segments_received"]).median(),
        "mss_bytes": completed["mss_bytes"].median(),
        "server_handshake_ms": math.nan
        if connections is None
        else connections.loc[connections["outcome"] == "ok", "elapsed_ms"].mean(),
    }


def cell_metrics(trials: pd.DataFrame, times_ms: Mapping[int, NDArray[np.float64]]) -> pd.DataFrame:
    """A row a cell. `times_ms` has each trial's times to complete."""
    rows = []
    for cell, group in trials.groupby(CELL, observed=True):
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True)) | {
            "deadline_ms": group["deadline_ms"].iloc[0]
        }
        row |= {name: group[name].sum() for name in _COUNTS}
        for metric in METRICS:
            row |= t_interval(group[metric]).columns(metric)
        for name, level in QUANTILES.items():
            row |= clustered_quantile([times_ms[trial] for trial in group["trial"]], level).columns(name)
        row |= _percent(group["on_time"], group["attempted"], "on_time_percent")
        counted = group.dropna(subset="packets")
        rows.append(row | _percent(counted["dropped"], counted["packets"], "achieved_loss_percent"))
    return pd.DataFrame(rows)


def is_plain(cells: pd.DataFrame) -> pd.Series:
    return (cells[list(PLAIN)] == pd.Series(PLAIN)).all(axis=1)


def along(cells: pd.DataFrame, factors: Sequence[str], *, fewest: int = 2) -> pd.DataFrame:
    """The largest sweep of `factors`: the cells that differ only in those and in the suite.

    A suite needs `fewest` levels to be part of it. Of equally large sweeps, the plainest counts.
    """
    held = [key for key in CELL if key not in (*SUITE, *factors, "preset")]
    sweeps = [
        sweep[sweep.groupby(SUITE)["kem"].transform("size") >= fewest]
        for _, sweep in cells.groupby(held, observed=True)
    ]
    return max(sweeps, key=lambda it: (len(it), is_plain(it).all(), it["mtu"].max()), default=cells)


def loss_sweep(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells that differ only in loss and suite. One level of loss will do, if it is not zero."""
    held = [key for key in CELL if key not in (*SUITE, "loss_percent", "preset")]
    has_loss = cells.groupby(held, observed=True)["loss_percent"].transform("max") > 0
    return along(cells[has_loss], ["loss_percent"], fewest=1)


def _percent(part: pd.Series, whole: pd.Series, name: str) -> dict[str, float]:
    return clustered_proportion(part, whole).map(lambda share: 100 * share).columns(name)
