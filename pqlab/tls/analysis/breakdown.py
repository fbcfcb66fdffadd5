"""Split a handshake's latency into parts, from the times that both ends measured on their own clocks."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.columns import is_completed, numbers
from pqlab.analysis.estimates import mean_of, scope_of, signed_mean_of
from pqlab.analysis.intervals import Estimate

PARTS = (
    "startup_ms",
    "connect_ms",
    "key_exchange_ms",
    "sign_ms",
    "verify_ms",
    "round_trips_ms",
    "server_wait_ms",
    "client_wait_ms",
    "rest_ms",
)
_CRYPTOGRAPHY = ["key_exchange_ms", "sign_ms", "verify_ms"]
_SHARE = "cryptography_percent"
_WHOLE_PERCENT = 100.0
_OF_BOTH_ENDS = ("connection_id", "outcome", "key_exchange_ms", "sign_ms", "stalled_ms")
ATTEMPT_COLUMNS = (*_OF_BOTH_ENDS, "latency_ms", "connect_ms", "verify_ms", "startup_ms", "awaited_ms")
CONNECTION_COLUMNS = (*_OF_BOTH_ENDS, "answer_ms")


def split_latencies(attempts: pd.DataFrame, connections: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each completed handshake, with its `PARTS` and its latency.

    A part that an end did not measure is missing, and its time counts in `rest_ms`.
    """
    client_rows = np.flatnonzero(is_completed(attempts) & ~np.isnan(numbers(attempts, "latency_ms")))
    server_rows = _rows_of_same_connection(attempts, connections)[client_rows]

    def client(name: str) -> NDArray[np.float64]:
        return numbers(attempts, name)[client_rows]

    def server(name: str) -> NDArray[np.float64]:
        # The row -1 stands for a connection that the server lacks, and so picks the NaN.
        return np.append(numbers(connections, name), np.nan)[server_rows]

    parts = {
        "startup_ms": client("startup_ms"),
        "connect_ms": client("connect_ms"),
        "key_exchange_ms": client("key_exchange_ms") + server("key_exchange_ms"),
        "sign_ms": client("sign_ms") + server("sign_ms"),
        "verify_ms": client("verify_ms"),
        # As in NTP: the client's wait, less the part of it that passed at the server.
        "round_trips_ms": client("awaited_ms") - server("answer_ms"),
        "server_wait_ms": server("stalled_ms"),
        "client_wait_ms": client("stalled_ms"),
    }
    latencies_ms = client("latency_ms")
    parts["rest_ms"] = latencies_ms - np.nansum(list(parts.values()), axis=0)
    return pd.DataFrame(parts | {"latency_ms": latencies_ms}, index=attempts.index[client_rows])


def mean_parts(attempts: pd.DataFrame, connections: pd.DataFrame) -> dict[str, float]:
    """Take the mean of each part over one trial's handshakes, and count those handshakes.

    The parts must add up to the latency. So these are means, not medians, and a handshake that lacks a part
    which others have is left out.
    """
    parts = split_latencies(attempts, connections)
    times_ms = parts.to_numpy()
    is_known = ~np.isnan(times_ms)
    is_measured = is_known.any(axis=0)
    complete = times_ms[is_known[:, is_measured].all(axis=1)]
    means = complete.mean(axis=0) if len(complete) else np.full(len(parts.columns), np.nan)
    return {"handshakes": len(complete), **dict(zip(parts.columns, means, strict=True))}


def summarise_parts(trials: list[dict[str, Any]], keys: list[str]) -> pd.DataFrame:
    """Make a row for each cell, with intervals. Each of `trials` holds its labels and its `mean_parts`."""
    metrics = ("latency_ms", *PARTS)
    if not trials:
        return pd.DataFrame(columns=[*keys, "trials", "handshakes", *metrics, "rest_percent", _SHARE])
    means = pd.DataFrame(trials)
    means[_SHARE] = 100 * means[_CRYPTOGRAPHY].sum(axis="columns", skipna=False) / means["latency_ms"]
    rows = []
    for cell, of_cell in means.groupby(keys):
        row: dict[str, Any] = dict(zip(keys, cell, strict=True))
        row["trials"] = int(of_cell["latency_ms"].count())
        row["handshakes"] = int(of_cell["handshakes"].sum())
        for metric in metrics:
            # The rest is below zero where the two ends worked at the same time.
            mean = signed_mean_of if metric == "rest_ms" else mean_of
            row |= mean(of_cell, metric).columns(metric)
        row["rest_percent"] = 100 * row["rest_ms"] / row["latency_ms"]
        row |= _cryptography_share(of_cell).columns(_SHARE)
        rows.append(row | scope_of(of_cell))
    return pd.DataFrame(rows)


def _cryptography_share(trials: pd.DataFrame) -> Estimate:
    """Estimate the mean share. Its interval ends at 100%, unless work that overlapped took a trial past that."""
    share = mean_of(trials, _SHARE)
    if share.high > _WHOLE_PERCENT >= trials[_SHARE].max():
        return share._replace(high=_WHOLE_PERCENT)
    return share


def _rows_of_same_connection(attempts: pd.DataFrame, connections: pd.DataFrame) -> NDArray[np.intp]:
    """Find each attempt's row among the server's completed connections, or -1 if it has none."""
    ids = connections["connection_id"]
    accepted_rows = np.flatnonzero(is_completed(connections) & ids.notna().to_numpy())
    positions = pd.Index(ids.array[accepted_rows]).get_indexer(attempts["connection_id"].array)
    rows: NDArray[np.intp] = np.append(accepted_rows, -1)[positions]
    return rows
