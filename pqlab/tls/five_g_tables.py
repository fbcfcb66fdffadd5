"""The tables that follow from what a 5G path recorded, in whichever study."""

import pandas as pd

from pqlab.store.manifest import MeasuredManifest
from pqlab.tls.analysis import user_plane


def forwarders(rows: pd.DataFrame, durations_s: pd.Series, manifest: MeasuredManifest) -> pd.DataFrame:
    """`rows` are those of `user_plane`, and `durations_s` is indexed by their `trial`."""
    hosts = manifest.hosts | manifest.network_hosts
    cores = {name: host.usable_cores or 1 for name, host in hosts.items()}
    return user_plane.forwarder_load(rows, durations_s, cores)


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
