"""How much of Hoque and Aydeger's latencies a 5G path explains, judged by what it adds to their own harness."""

import pandas as pd

from pqlab.tls.analysis.summary import CELL

ROUND_TRIPS_A_HANDSHAKE = 2  # One for TCP, and one for TLS 1.3.


def explained_shares(added: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Join the rows of `path_parts.added_time` to the paper's latencies, cell by cell.

    `explained_percent` is the time that the path added here, as a share of the published latency.
    `published_round_trips_percent` is the share that two of the paper's own round trips would be.
    `turn_ms` is how long each handshake held the paper's server, if that took its clients in turn.
    """
    theirs = published[[*CELL, "latency_ms", "rtt_ms"]]
    theirs = theirs.rename(columns={"latency_ms": "published_latency_ms", "rtt_ms": "published_rtt_ms"})
    cells = added.merge(theirs, on=CELL)
    if cells.empty:
        return cells
    for end in ("", "_ci_low", "_ci_high"):
        cells[f"explained_percent{end}"] = 100 * cells[f"added_ms{end}"] / cells["published_latency_ms"]
    published_round_trips_ms = ROUND_TRIPS_A_HANDSHAKE * cells["published_rtt_ms"]
    cells["published_round_trips_percent"] = 100 * published_round_trips_ms / cells["published_latency_ms"]
    cells["turn_ms"] = cells["published_latency_ms"] / cells["concurrency"]
    return cells
