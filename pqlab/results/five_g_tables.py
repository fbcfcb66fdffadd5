"""The tables that follow from what a 5G path recorded, in whichever study."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from pqlab.analysis import path_parts, user_plane
from pqlab.results import trial_rows
from pqlab.store.format import IDLE
from pqlab.store.reader import StoredTrial


def forwarders(rows: pd.DataFrame, durations_s: pd.Series, manifest: Mapping[str, Any]) -> pd.DataFrame:
    """`rows` are those of `user_plane`, and `durations_s` is indexed by their `trial`."""
    hosts = manifest["hosts"] | manifest.get("network_hosts", {})
    cores = {name: host["usable_cores"] or 1 for name, host in hosts.items()}
    return user_plane.forwarder_load(rows, durations_s, cores)


def latency_parts(trials: Iterable[StoredTrial]) -> pd.DataFrame:
    """A row for each trial whose tables are whole."""
    rows = []
    for trial in trials:
        if trial.cell == IDLE:
            continue
        attempts = trial.read("attempts", path_parts.ATTEMPT_COLUMNS)
        connections = trial.read("connections", path_parts.CONNECTION_COLUMNS)
        forwarding = trial.read("forwarding")
        if attempts is not None and connections is not None and forwarding is not None:
            parts = path_parts.split_trial(attempts, connections, forwarding)
            rows.append(trial_rows.place_of(trial) | asdict(parts))
    return pd.DataFrame(rows)


def with_idle_time(first_attempts: pd.DataFrame, attempts: pd.DataFrame) -> pd.DataFrame:
    """Adds `idle_s`: how long before each first attempt its host's last stored attempt had ended."""
    if first_attempts.empty:
        return first_attempts.assign(idle_s=pd.Series(dtype=float))
    ends = pd.DataFrame(
        {
            "host": attempts["host"].astype(str),
            "end_utc": attempts["start_utc"] + pd.to_timedelta(attempts["elapsed_ms"], unit="ms"),
        }
    )
    starts = first_attempts.astype({"host": str}).sort_values("start_utc")
    paired = pd.merge_asof(
        starts, ends.sort_values("end_utc"), left_on="start_utc", right_on="end_utc", by="host"
    )
    paired["idle_s"] = (paired["start_utc"] - paired["end_utc"]).dt.total_seconds()
    return paired.drop(columns="end_utc")
