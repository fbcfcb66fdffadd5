"""Two ways in which TCP, not the algorithms, can make a latency: delayed ACKs and a full listen queue."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pqlab.analysis.intervals import present

# Linux delays an ACK by at least 40 ms, and its timers are up to two ticks late.
_MODE_MS = (38, 50)
_FLANKS_MS = (26, 62)
_FEWEST_IN_MODE, _SMALLEST_SHARE = 3, 0.05
_TIMES_THE_FLANKS = 4
_MOST_EXPLAINED_MS = 25


def has_delayed_ack_mode(durations_ms: ArrayLike, explained_ms: float) -> bool:
    """Whether many durations sit just above 40 ms and few to either side.

    `explained_ms` is the most that computing and queueing could account for. If that comes near 40 ms, a
    cluster there proves nothing.
    """
    values = present(durations_ms)
    in_mode, near = (
        np.count_nonzero((values >= low) & (values < high)) for low, high in (_MODE_MS, _FLANKS_MS)
    )
    is_common = in_mode >= max(_FEWEST_IN_MODE, _SMALLEST_SHARE * len(values))
    return bool(
        explained_ms < _MOST_EXPLAINED_MS and is_common and in_mode > _TIMES_THE_FLANKS * (near - in_mode)
    )


def shows_delayed_acks(
    trial: Mapping[str, Any], attempts: pd.DataFrame, connections: pd.DataFrame | None, concurrency: int
) -> bool:
    """A wait for the client's Finished shows only at the server, and one for the server's flight at both ends."""
    rtt_ms = float(np.median(known)) if len(known := present(attempts["min_rtt_ms"])) else 0.0
    cpu_ms = np.nansum([trial["server_cpu_ms_per_conn"], trial["client_cpu_ms_per_conn"]])
    series = [attempts["latency_ms"] - 2 * rtt_ms]
    if connections is not None:
        series.append(connections["elapsed_ms"][connections["outcome"] == "ok"] - rtt_ms)
    return any(has_delayed_ack_mode(it, concurrency * (cpu_ms + rtt_ms)) for it in series)


def artefact_warnings(trials: pd.DataFrame) -> list[str]:
    warnings, total = [], len(trials)
    if delayed := int(trials["delayed_ack"].sum()):
        warnings.append(
            f"in {delayed} of {total} trials many handshakes took an extra 40 ms, the mark of Nagle's algorithm "
            "waiting for a delayed ACK. Switch it off at both ends (`nagle=false`, or TCP_NODELAY in your server)."
        )
    if overflowed := int((trials["listen_overflows"] > 0).sum()):
        warnings.append(
            f"in {overflowed} of {total} trials a listen queue on the server's host overflowed, "
            f"{int(trials['listen_overflows'].sum()):,} times in all, and a client then waits a second or more "
            "to try again. Lower `concurrency`, or raise `net.core.somaxconn` there; `openssl s_server` may "
            "ask for only 128 places."
        )
    return warnings
