"""Detect two delays that come from TCP and not from the algorithms: delayed ACKs and a full listen queue."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pqlab.analysis.columns import Columns, is_completed, numbers
from pqlab.analysis.intervals import present

# Linux delays an ACK by at least 40 ms, and its timers are up to two ticks late.
_MODE_MS = (38, 50)
# The mode, and a flank of the same width on each side of it.
_MODE_WITH_FLANKS_MS = (26, 62)
_FEWEST_IN_MODE = 3
_SMALLEST_SHARE_IN_MODE = 0.05
_LEAST_MODE_TO_FLANKS = 4
_MOST_EXPLAINED_MS = 25


def has_delayed_ack_mode(durations_ms: ArrayLike, explained_ms: float) -> bool:
    """Whether many durations lie just above 40 ms, and few to either side.

    Args:
        durations_ms: The durations of one trial's handshakes, less their round trips.
        explained_ms: The most that computing and queueing could account for. If that comes near 40 ms, a
            cluster there proves nothing.
    """
    values = present(durations_ms)
    in_mode = _count_between(values, *_MODE_MS)
    in_flanks = _count_between(values, *_MODE_WITH_FLANKS_MS) - in_mode
    is_common = in_mode >= max(_FEWEST_IN_MODE, _SMALLEST_SHARE_IN_MODE * len(values))
    stands_out = in_mode > _LEAST_MODE_TO_FLANKS * in_flanks
    return bool(explained_ms < _MOST_EXPLAINED_MS and is_common and stands_out)


def shows_delayed_acks(
    trial: Mapping[str, Any], attempts: Columns, connections: Columns | None, concurrency: int
) -> bool:
    """Whether a trial's handshakes waited for delayed ACKs. `trial` is its row, with each side's CPU time."""
    min_rtts_ms = present(attempts["min_rtt_ms"])
    rtt_ms = float(np.median(min_rtts_ms)) if len(min_rtts_ms) else 0.0
    cpu_ms = np.nansum([trial["server_cpu_ms_per_conn"], trial["client_cpu_ms_per_conn"]])
    explained_ms = concurrency * (cpu_ms + rtt_ms)

    if has_delayed_ack_mode(numbers(attempts, "latency_ms") - 2 * rtt_ms, explained_ms):
        return True
    if connections is None:
        return False
    # If it is the client's Finished that is held back, only the server sees the wait.
    at_server_ms = numbers(connections, "elapsed_ms")[is_completed(connections)]
    return has_delayed_ack_mode(at_server_ms - rtt_ms, explained_ms)


def artefact_warnings(trials: pd.DataFrame) -> list[str]:
    """Warn of the trials with delayed ACKs, and of those in which a listen queue overflowed."""
    warnings = []
    total = len(trials)
    delayed = int(trials["delayed_ack"].sum())
    if delayed:
        warnings.append(
            f"in {delayed} of {total} trials many handshakes took an extra 40 ms, the mark of Nagle's algorithm "
            "waiting for a delayed ACK. Switch it off at both ends (`nagle=false`, or TCP_NODELAY in your server)."
        )
    overflowed = int((trials["listen_overflows"] > 0).sum())
    if overflowed:
        warnings.append(
            f"in {overflowed} of {total} trials a listen queue on the server's host overflowed, "
            f"{int(trials['listen_overflows'].sum()):,} times in all, and a client then waits a second or more "
            "to try again. Lower `concurrency`, or raise `net.core.somaxconn` there; `openssl s_server` may "
            "ask for only 128 places."
        )
    return warnings


def _count_between(values: NDArray[np.float64], low: float, high: float) -> int:
    return int(np.count_nonzero((values >= low) & (values < high)))
