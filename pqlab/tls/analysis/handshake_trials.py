"""The metrics of one trial, from its attempts, its connections and its hosts' windows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pqlab.analysis.columns import Columns, is_completed, numbers
from pqlab.analysis.intervals import present
from pqlab.analysis.spread import describe_latencies, flag_outliers
from pqlab.records import HostRecord, Window

Windows = Mapping[str, Window]
"""A trial's timed window on each host that took part."""

_OF_BOTH_ENDS = ("outcome", "elapsed_ms", "bytes_sent", "bytes_received", "min_rtt_ms")
_OF_DATA = ("ttfb_ms", "ttlb_ms", "payload_bytes_sent", "payload_bytes_received")
ATTEMPT_COLUMNS = (*_OF_BOTH_ENDS, "latency_ms", "connect_ms", *_OF_DATA)
CONNECTION_COLUMNS = (*_OF_BOTH_ENDS, "rtt_ms", "retransmissions")
SERVER_METRICS = ("throughput_kb_s", "rtt_ms", "min_rtt_ms", "retransmissions")
QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.99)


def duration_s(windows: Windows, clients: list[str]) -> float:
    """Get the longest window of the `clients`. The server's is longer by the controller's two messages."""
    return max(windows[name].length_ns for name in clients) / 1e9


def client_metrics(attempts: Columns, window_s: float) -> dict[str, float]:
    """Reduce the clients' attempts. As in Hoque's tables, a metric covers completed handshakes only."""
    columns = ("latency_ms", "elapsed_ms", "connect_ms", "bytes_sent", "bytes_received")
    completed = _completed(attempts, columns)
    latencies_ms = completed["latency_ms"]
    return {
        "attempted": len(attempts["outcome"]),
        "completed": len(latencies_ms),
        "duration_s": window_s,
        "handshakes_per_s": len(latencies_ms) / window_s,
        **describe_latencies(latencies_ms),
        "outliers": int(flag_outliers(latencies_ms).sum()),
        "loop_ms": _mean(completed["elapsed_ms"]),
        "connect_ms": _mean(completed["connect_ms"]),
        "bytes_sent": _mean(completed["bytes_sent"]),
        "bytes_received": _mean(completed["bytes_received"]),
        **_data_metrics(attempts),
    }


def server_metrics(connections: Columns, window_s: float, nominal_share: float) -> dict[str, float]:
    """Reduce the server's connections to `SERVER_METRICS`.

    Args:
        connections: The trial's rows, with `CONNECTION_COLUMNS`.
        window_s: The length of the clients' window, in seconds.
        nominal_share: The nominal attempts × `concurrency` ÷ the attempts really made. It scales the
            retransmissions, so that their count does not depend on the trial's length.
    """
    completed = _completed(connections, ("bytes_sent", "bytes_received", "rtt_ms", "min_rtt_ms"))
    retransmissions = present(connections["retransmissions"])
    tls_bytes = completed["bytes_sent"].sum() + completed["bytes_received"].sum()
    return {
        "throughput_kb_s": tls_bytes / 1e3 / window_s,
        "rtt_ms": _mean(completed["rtt_ms"]),
        "min_rtt_ms": _mean(completed["min_rtt_ms"]),
        "retransmissions": retransmissions.sum() * nominal_share if len(retransmissions) else math.nan,
    }


def cpu_metrics(
    windows: Windows, hosts: Mapping[str, HostRecord], completed: float, concurrency: int
) -> dict[str, float]:
    """Get each side's CPU time per handshake, its peak memory, and how busy it was. The sampler is left out."""
    metrics: dict[str, float] = {}
    busy = {}  # Kept apart, so that these columns come last.
    for role in ("server", "client"):
        names = [name for name in windows if hosts[name].role == role]
        if not names:  # The user runs the server.
            metrics[f"{role}_cpu_ms_per_conn"] = math.nan
            metrics[f"{role}_peak_memory_kb"] = math.nan
            busy[f"{role}_busy_percent"] = math.nan
            continue
        cpu_ns = sum(windows[name].work_cpu_ns for name in names)
        metrics[f"{role}_cpu_ms_per_conn"] = cpu_ns / 1e6 / completed if completed else math.nan
        metrics[f"{role}_peak_memory_kb"] = max(windows[name].peak_memory_kb or math.nan for name in names)
        cores = sum(hosts[name].usable_cores or 1 for name in names)
        length_ns = max(windows[name].length_ns for name in names)
        # C looping clients can keep at most C cores busy on either side.
        busy[f"{role}_busy_percent"] = 100 * cpu_ns / length_ns / min(cores, concurrency)
    return metrics | busy


def listen_overflows(windows: Windows, server: str) -> float:
    """Count the connections that the server's kernel dropped from a full listen queue. Older runs give NaN."""
    window = windows.get(server)
    if window is None or window.listen_overflows is None:
        return math.nan
    return float(window.listen_overflows)


def latency_quantiles(attempts: Columns) -> list[dict[str, float]]:
    """Make a row for each of `QUANTILES` of a trial's latencies."""
    latencies_ms = present(attempts["latency_ms"])
    if not len(latencies_ms):
        return [{"quantile": level, "latency_ms": math.nan} for level in QUANTILES]
    values = np.quantile(latencies_ms, QUANTILES)
    return [{"quantile": level, "latency_ms": value} for level, value in zip(QUANTILES, values, strict=True)]


def _data_metrics(attempts: Columns) -> dict[str, float]:
    """Reduce the times of the replies. All are NaN for bare handshakes."""
    completed = _completed(attempts, _OF_DATA)
    ttlb_ms = _mean(completed["ttlb_ms"])
    payload_bytes = _mean(completed["payload_bytes_sent"] + completed["payload_bytes_received"])
    return {
        "ttfb_ms": _mean(completed["ttfb_ms"]),
        "ttlb_ms": ttlb_ms,
        # All the bytes over all the time. A mean of the attempts' rates would hide the slow ones.
        "goodput_kb_s": payload_bytes / ttlb_ms,
    }


def _completed(rows: Columns, names: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    """Get these columns of the completed rows."""
    is_ok = is_completed(rows)
    return {name: numbers(rows, name)[is_ok] for name in names}


def _mean(values: NDArray[np.float64]) -> float:
    known = present(values)
    return float(known.mean()) if len(known) else math.nan
