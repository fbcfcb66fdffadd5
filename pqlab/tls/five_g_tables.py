"""The tables that any TLS study derives from what a 5G path recorded."""

import pandas as pd

from pqlab.store.manifest import MeasuredManifest
from pqlab.tls.analysis import user_plane


def forwarders(rows: pd.DataFrame, durations_s: pd.Series, manifest: MeasuredManifest) -> pd.DataFrame:
    """Make a row for each 5G program on each host, with its CPU use and its host's drops.

    Args:
        rows: The raw table `user_plane`.
        durations_s: The length in seconds of each trial to include, indexed by `trial`.
        manifest: Gives each host's number of cores.
    """
    hosts = manifest.hosts | manifest.network_hosts
    cores = {name: host.usable_cores or 1 for name, host in hosts.items()}
    return user_plane.forwarder_load(rows, durations_s, cores)


def with_idle_time(first_attempts: pd.DataFrame, attempts: pd.DataFrame) -> pd.DataFrame:
    """Add `idle_s` to each first attempt: the time since its host's last stored attempt ended."""
    if first_attempts.empty:
        return first_attempts.assign(idle_s=pd.Series(dtype=float))
    end_utc = attempts["start_utc"] + pd.to_timedelta(attempts["elapsed_ms"], unit="ms")
    ends = pd.DataFrame({"host": attempts["host"].astype(str), "end_utc": end_utc}).sort_values("end_utc")
    starts = first_attempts.astype({"host": str}).sort_values("start_utc")
    paired = pd.merge_asof(starts, ends, left_on="start_utc", right_on="end_utc", by="host")
    paired["idle_s"] = (paired["start_utc"] - paired["end_utc"]).dt.total_seconds()
    return paired.drop(columns="end_utc")
