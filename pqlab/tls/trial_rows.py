"""Reduce the stored trials of a TLS study to rows. Only one trial is in memory at a time."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from pqlab.analysis.columns import Columns
from pqlab.store.format import IDLE
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredTrial
from pqlab.tls.analysis import handshake_trials, message_sizes, tcp_artefacts
from pqlab.tls.analysis.breakdown import ATTEMPT_COLUMNS, CONNECTION_COLUMNS, mean_parts, summarise_parts
from pqlab.tls.entries import nominal_attempts
from pqlab.tls.harness import harness_of
from pqlab.tls.options import QUIC


def cores_by_role(trial: StoredTrial, manifest: MeasuredManifest) -> dict[str, float]:
    """Count the usable cores of the server and of the clients that took part. A side with no host gets NaN."""
    hosts = [manifest.hosts[name] for name in trial.windows]
    cores = {}
    for role in ("server", "client"):
        counts = [host.usable_cores or 1 for host in hosts if host.role == role]
        cores[role] = sum(counts) if counts else math.nan
    return cores


def in_grid_order(rows: pd.DataFrame, manifest: MeasuredManifest, keys: list[str]) -> pd.DataFrame:
    """Sort rows by `keys`. A column such as `kem` follows the order of its parameter, `kems`."""

    def sort_key(column: pd.Series) -> pd.Series:
        parameter = "harnesses" if column.name == "harness" else f"{column.name}s"
        listed = manifest.parameters.get(parameter)
        if not listed:
            return column
        return column.map(lambda name: listed.index(name) if name in listed else -1)

    return rows.sort_values(keys, key=sort_key, ignore_index=True, kind="stable")


def reduce_trial(trial: StoredTrial, manifest: MeasuredManifest) -> tuple[dict[str, Any], Columns]:
    """Compute the row of a closed-loop trial, and return it with the trial's attempts, which must be readable."""
    attempts = trial.read_arrays("attempts", handshake_trials.ATTEMPT_COLUMNS)
    assert attempts is not None
    connections = trial.read_arrays("connections", handshake_trials.CONNECTION_COLUMNS)
    clients = [name for name in manifest.hosts_in_role("client") if name in trial.windows]
    window_s = handshake_trials.duration_s(trial.windows, clients)
    concurrency = trial.cell["concurrency"]

    row: dict[str, Any] = trial.labels | {"purpose": trial.purpose}
    row |= handshake_trials.client_metrics(attempts, window_s)
    # Only the agent's server records its connections. Another server's are unknown, not zero.
    server_keeps_rows = harness_of(manifest).server_stack == "agent"
    rows_are_missing = connections is not None and len(connections["outcome"]) == 0 and row["completed"] > 0
    if connections is None or rows_are_missing or not server_keeps_rows:
        row |= dict.fromkeys(handshake_trials.SERVER_METRICS, math.nan)
    else:
        attempts_per_client = trial.cell.get("attempts") or nominal_attempts(manifest)
        nominal_share = attempts_per_client * concurrency / row["attempted"]
        row |= handshake_trials.server_metrics(connections, window_s, nominal_share)
    row |= handshake_trials.cpu_metrics(trial.windows, manifest.hosts, row["completed"], concurrency)
    row["listen_overflows"] = handshake_trials.listen_overflows(trial.windows, manifest.server)
    is_tcp = trial.cell.get("transport", manifest.parameters.get("transport")) != QUIC
    row["delayed_ack"] = is_tcp and tcp_artefacts.shows_delayed_acks(row, attempts, connections, concurrency)
    return row, attempts


def breakdown(trials: Iterable[StoredTrial], keys: list[str]) -> pd.DataFrame:
    """Make a row for each cell, with the mean and the interval of each part of its latency."""
    rows = []
    for trial in trials:
        if trial.cell == IDLE:
            continue
        attempts = trial.read("attempts", ATTEMPT_COLUMNS)
        connections = trial.read("connections", CONNECTION_COLUMNS)
        if attempts is not None and connections is not None:
            rows.append(trial.labels | mean_parts(attempts, connections))
    return summarise_parts(rows, keys)


def message_sizes_of(trials: Iterable[StoredTrial], keys: Sequence[str]) -> pd.DataFrame:
    """Make a row for each cell, sender and message, with the message's mean size."""
    rows = []
    for trial in trials:
        if "messages" not in trial.intact_tables:
            continue
        totals = trial.read("messages", ["host", "sender", "message", "handshakes", "bytes"])
        assert totals is not None
        for (sender, message), size in message_sizes.sizes_in_trial(totals).items():
            rows.append(trial.labels | {"sender": sender, "message": message, "bytes": size})
    return message_sizes.message_sizes(pd.DataFrame(rows), keys)
