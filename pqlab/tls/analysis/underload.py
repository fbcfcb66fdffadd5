"""Finds the trials that did not keep their clients busy, and so measured a lighter load than their cell names.

By Little's law, the mean number of handshakes under way is their rate times their mean latency.
"""

import pandas as pd

_LEAST_BUSY_SHARE = 0.5
_MS_PER_S = 1000
_NEEDED_COLUMNS = {
    "handshakes_per_s",
    "latency_ms",
    "ttlb_ms",
    "attempted",
    "completed",
    "handshake",
    "source",
}


def is_underloaded(trials: pd.DataFrame) -> pd.Series:
    """Mark the measured trials that kept, on average, fewer than half of their clients busy.

    A trial with one client is never marked. Nor is one with a failure or one over QUIC, since their latencies leave
    out much of a client's wait.
    """
    if not _NEEDED_COLUMNS.issubset(trials.columns):
        return pd.Series(data=False, index=trials.index)
    busy_ms = trials["ttlb_ms"].fillna(trials["latency_ms"])
    under_way = trials["handshakes_per_s"] * busy_ms / _MS_PER_S
    is_light = under_way < _LEAST_BUSY_SHARE * trials["concurrency"]

    is_measured = trials["source"] == "measured"
    is_whole = trials["completed"] == trials["attempted"]
    is_quic = trials["handshake"].str.contains("QUIC")
    return is_light & (trials["concurrency"] > 1) & is_measured & is_whole & ~is_quic


def underload_warnings(trials: pd.DataFrame) -> list[str]:
    """Warn if any of the trials was underloaded."""
    underloaded = int(is_underloaded(trials).sum())
    if not underloaded:
        return []
    return [
        f"in {underloaded} of {len(trials)} trials, fewer than half of the clients had a connection under way on "
        "average, so the latency and the rate are not those of a steady load of that many clients. Raise "
        "`min_duration_s`, and give the clients cores of their own."
    ]
