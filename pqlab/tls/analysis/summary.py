"""The columns of a handshake cell, and its summary over trials."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pqlab.analysis import energy
from pqlab.analysis.estimates import mean_of
from pqlab.analysis.spread import LATENCY_STATISTICS
from pqlab.analysis.summary import Interval, summarise_cell

SUITE = ["kem", "signature"]
CELL = [*SUITE, "concurrency"]

PUBLISHED_METRICS = (
    "latency_ms",
    "throughput_kb_s",
    "energy_mj_per_conn",
    "server_cpu_percent",
    "server_mean_power_mw",
    "server_peak_temp_c",
    "retransmissions",
    "rtt_ms",
    "client_peak_power_mw",
)
DATA_METRICS = ("ttfb_ms", "ttlb_ms", "goodput_kb_s")
"""The metrics that are empty unless data follows the handshake."""
METRICS = (
    *PUBLISHED_METRICS,
    "handshakes_per_s",
    *LATENCY_STATISTICS[1:],  # The first is the mean, which is a published metric.
    "connect_ms",
    "loop_ms",
    "min_rtt_ms",
    "bytes_sent",
    "bytes_received",
    "energy_above_idle_mj_per_conn",
    "server_idle_power_mw",
    "server_peak_power_mw",
    "server_cpu_ms_per_conn",
    "server_peak_memory_kb",
    "client_energy_mj_per_conn",
    "client_energy_above_idle_mj_per_conn",
    "client_mean_power_mw",
    "client_idle_power_mw",
    "client_peak_temp_c",
    "client_cpu_percent",
    "client_cpu_ms_per_conn",
    "client_peak_memory_kb",
    *DATA_METRICS,
)

HANDSHAKE = energy.Work(noun="handshake", suffix="conn")

_CLIENT_BOUND_PERCENT = 75
_MACHINE_FULL_PERCENT = 90


def has_reply_times(rows: pd.DataFrame) -> bool:
    """Whether any row has a time to the last byte. An import or a published set may lack the column."""
    return "ttlb_ms" in rows and bool(rows["ttlb_ms"].notna().any())


def is_of_suite(rows: pd.DataFrame, suite: tuple[str, str]) -> pd.Series:
    """Mark the rows that have this KEM and signature."""
    kem, signature = suite
    return (rows["kem"] == kem) & (rows["signature"] == signature)


def suite_labels(*suites: tuple[str, str]) -> list[dict[str, str]]:
    """Write each suite as the values of the columns `kem` and `signature`."""
    return [dict(zip(SUITE, suite, strict=True)) for suite in suites]


def extreme_levels(cells: pd.DataFrame) -> list[int]:
    """List the lowest and the highest concurrency. The list is shorter if `cells` has fewer than two."""
    levels = sorted(cells["concurrency"].unique())
    if len(levels) <= 2:
        return levels
    return [levels[0], levels[-1]]


def add_energy(trials: pd.DataFrame, host_trials: pd.DataFrame) -> pd.DataFrame:
    """Add each side's energy per handshake, and whether the client, not the server, set the rate."""
    trials = energy.add_energy(trials, host_trials, HANDSHAKE)
    client_is_busy = trials["client_busy_percent"] >= _CLIENT_BOUND_PERCENT
    machine_is_full = trials["client_cpu_percent"] >= _MACHINE_FULL_PERCENT
    is_busier_than_server = trials["client_busy_percent"] > trials["server_busy_percent"]
    return trials.assign(client_bound=(client_is_busy | machine_is_full) & is_busier_than_server)


def summarise(trials: pd.DataFrame, keys: Sequence[str], interval: Interval = mean_of) -> pd.DataFrame:
    """Make a row for each cell, with the mean and the interval of each of `METRICS` over its trials."""
    rows = []
    for cell, of_cell in trials.groupby(list(keys), observed=True):
        row: dict[str, Any] = dict(zip(keys, cell, strict=True))
        row |= summarise_cell(of_cell, METRICS, interval)
        row["outliers"] = int(of_cell["outliers"].sum())
        row["throttled_trials"] = of_cell["throttled"].sum(min_count=1)
        row["client_bound_trials"] = int(of_cell["client_bound"].sum())
        row |= energy.cell_coverage(of_cell, HANDSHAKE)
        rows.append(row)
    # `astype` splits a frame into a block for each column, which is slow to use. The copy joins them again.
    return pd.DataFrame(rows).astype({"throttled_trials": "Int64"}).copy()


def client_bound_warnings(trials: pd.DataFrame) -> list[str]:
    """Warn if the client, not the server, limited any of the trials."""
    client_bound = int(trials["client_bound"].sum())
    if not client_bound:
        return []
    return [
        f"in {client_bound} of {len(trials)} trials the client, not the server, was the bottleneck, so it set "
        "the rate and the server's energy per connection. Use a faster client, or add client hosts."
    ]
