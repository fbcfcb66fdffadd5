"""Reduces a stored trial of looping clients to one row, in whichever study. One trial is in memory at a time."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.intervals import t_interval
from pqlab.store.format import IDLE
from pqlab.store.reader import StoredTrial
from pqlab.tls import harness_words
from pqlab.tls.analysis import breakdown as parts
from pqlab.tls.analysis import handshake_trials, tcp_artefacts


def place_of(trial: StoredTrial) -> dict[str, Any]:
    return {**trial.cell, "repetition": trial.repetition, "trial": trial.number}


def cores_by_role(trial: StoredTrial, manifest: Mapping[str, Any]) -> dict[str, float]:
    """Of the hosts that took part."""
    hosts = [manifest["hosts"][name] for name in trial.windows]
    return {
        role: sum(host["usable_cores"] or 1 for host in hosts if host["role"] == role) or math.nan
        for role in ("server", "client")
    }


def in_grid_order(rows: pd.DataFrame, manifest: Mapping[str, Any], keys: list[str]) -> pd.DataFrame:
    def position(column: pd.Series) -> pd.Series:
        plural = "harnesses" if column.name == "harness" else f"{column.name}s"
        listed = manifest["parameters"].get(plural)
        return column.map(lambda name: listed.index(name) if name in listed else -1) if listed else column

    return rows.sort_values(keys, key=position, ignore_index=True, kind="stable")


def reduce_trial(trial: StoredTrial, manifest: Mapping[str, Any]) -> tuple[dict[str, Any], pd.DataFrame]:
    """Its row, and its attempts, which must not be damaged."""
    attempts = trial.read("attempts", handshake_trials.ATTEMPT_COLUMNS)
    assert attempts is not None
    clients = [it for it in manifest.hosts_in_role("client") if it in trial.windows]
    window_s, concurrency = handshake_trials.duration_s(trial.windows, clients), trial.cell["concurrency"]
    row = trial.labels | handshake_trials.client_metrics(attempts, window_s)
    connections = trial.read("connections", handshake_trials.CONNECTION_COLUMNS)
    # Only the agent's server keeps rows, so another's lack of them is no count of zero.
    is_silent = harness_words.harness_of(manifest)["server_stack"] != "agent"
    if connections is None or is_silent or (connections.empty and row["completed"]):
        row |= dict.fromkeys(handshake_trials.SERVER_METRICS, math.nan)
    else:
        nominal = trial.cell.get("attempts") or manifest["parameters"]["attempts"]
        nominal_share = nominal * concurrency / row["attempted"]
        row |= handshake_trials.server_metrics(connections, window_s, nominal_share)
    row |= handshake_trials.cpu_metrics(trial.windows, manifest["hosts"], row["completed"], concurrency)
    row["listen_overflows"] = handshake_trials.listen_overflows(trial.windows, manifest.server)
    row["delayed_ack"] = tcp_artefacts.shows_delayed_acks(row, attempts, connections, concurrency)
    return row, attempts


def breakdown(trials: Iterable[StoredTrial], keys: list[str]) -> pd.DataFrame:
    """A row a cell: the mean over its trials of each part of the latency, with its interval."""
    by_trial = []
    for trial in (it for it in trials if it.cell != IDLE):
        attempts = trial.read("attempts", parts.ATTEMPT_COLUMNS)
        connections = trial.read("connections", parts.CONNECTION_COLUMNS)
        if attempts is not None and connections is not None:
            by_trial.append(trial.cell | parts.mean_parts(attempts, connections))
    metrics, rows = ("latency_ms", *parts.PARTS), []
    for cell, group in pd.DataFrame(by_trial, columns=[*keys, "handshakes", *metrics]).groupby(keys):
        row = dict(zip(keys, cell, strict=True))
        row |= {"trials": int(group["latency_ms"].count()), "handshakes": int(group["handshakes"].sum())}
        for metric in metrics:
            row |= t_interval(group[metric]).columns(metric)
        rows.append(row | {"rest_percent": 100 * row["rest_ms"] / row["latency_ms"]})
    return (
        pd.DataFrame(rows)
        if rows
        else pd.DataFrame(columns=[*keys, "trials", "handshakes", *metrics, "rest_percent"])
    )
