"""Reduces one trial's rows to one row. Only these rows are kept in memory, however large the run."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.intervals import present
from pqlab.analysis.spread import describe_latencies, flag_outliers

Windows = Mapping[str, Mapping[str, Any]]

_OF_BOTH_ENDS = ("outcome", "elapsed_ms", "bytes_sent", "bytes_received", "min_rtt_ms")
ATTEMPT_COLUMNS = (*_OF_BOTH_ENDS, "latency_ms", "connect_ms")
CONNECTION_COLUMNS = (*_OF_BOTH_ENDS, "rtt_ms", "retransmissions")
SERVER_METRICS = ("throughput_kb_s", "rtt_ms", "min_rtt_ms", "retransmissions")
QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.99)


def duration_s(windows: Windows, clients: list[str]) -> float:
    """The clients' timed window. The server's is longer by the controller's two messages."""
    return float(max(windows[name]["end_ns"] - windows[name]["start_ns"] for name in clients) / 1e9)


def client_metrics(attempts: pd.DataFrame, window_s: float) -> dict[str, float]:
    """As in Hoque's tables, a metric covers completed handshakes only."""
    completed = _completed(attempts)
    return {
        "attempted": len(attempts),
        "completed": len(completed["latency_ms"]),
        "duration_s": window_s,
        "handshakes_per_s": len(completed["latency_ms"]) / window_s,
        **describe_latencies(completed["latency_ms"]),
        "outliers": int(flag_outliers(completed["latency_ms"]).sum()),
        "loop_ms": _mean(completed["elapsed_ms"]),
        **{name: _mean(completed[name]) for name in ("connect_ms", "bytes_sent", "bytes_received")},
    }


def server_metrics(connections: pd.DataFrame, window_s: float, nominal_share: float) -> dict[str, float]:
    """`nominal_share` is `attempts` × `concurrency` over the attempts really made."""
    completed = _completed(connections)
    tls_bytes = completed["bytes_sent"].sum() + completed["bytes_received"].sum()
    return {
        "throughput_kb_s": tls_bytes / 1e3 / window_s,
        "rtt_ms": _mean(completed["rtt_ms"]),
        "min_rtt_ms": _mean(completed["min_rtt_ms"]),
        "retransmissions": connections["retransmissions"].sum(min_count=1) * nominal_share,
    }


def cpu_metrics(
    windows: Windows, hosts: Mapping[str, Mapping[str, Any]], completed: float, concurrency: int
) -> dict[str, float]:
    """Each side's own CPU time, without the sampler's."""
    metrics: dict[str, float] = {}
    utilisation = {}
    for role in ("server", "client"):
        names = [name for name in windows if hosts[name]["role"] == role]
        if not names:  # The user runs the server.
            metrics |= dict.fromkeys((f"{role}_cpu_ms_per_conn", f"{role}_peak_memory_kb"), math.nan)
            utilisation[f"{role}_busy_percent"] = math.nan
            continue
        cpu_ns = sum(windows[name]["work_cpu_ns"] for name in names)
        metrics[f"{role}_cpu_ms_per_conn"] = cpu_ns / 1e6 / completed if completed else math.nan
        metrics[f"{role}_peak_memory_kb"] = max(windows[name]["peak_memory_kb"] or math.nan for name in names)
        cores = sum(hosts[name]["usable_cores"] or 1 for name in names)
        length_ns = max(windows[name]["end_ns"] - windows[name]["start_ns"] for name in names)
        # C looping clients can keep at most C cores busy on either side.
        utilisation[f"{role}_busy_percent"] = 100 * cpu_ns / length_ns / min(cores, concurrency)
    return metrics | utilisation


def listen_overflows(windows: Windows, server: str) -> float:
    """Older runs did not count them."""
    count = windows.get(server, {}).get("listen_overflows")
    return math.nan if count is None else float(count)


def latency_quantiles(attempts: pd.DataFrame) -> list[dict[str, float]]:
    latencies_ms = present(attempts["latency_ms"])
    values = np.quantile(latencies_ms, QUANTILES) if len(latencies_ms) else [math.nan] * len(QUANTILES)
    return [{"quantile": level, "latency_ms": value} for level, value in zip(QUANTILES, values, strict=True)]


def _completed(rows: pd.DataFrame) -> dict[str, NDArray[np.float64]]:
    """As arrays: on a small trial, pandas's own overhead would be most of the work."""
    is_ok = np.asarray(rows["outcome"].array == "ok")
    return {name: column.to_numpy(float)[is_ok] for name, column in rows.items() if name != "outcome"}


def _mean(values: NDArray[np.float64]) -> float:
    return float(known.mean()) if len(known := present(values)) else math.nan
