"""Narrowing a server's window to the time in which its clients worked.

A client times its own window. The server's is opened before it and closed after it by two messages, so a
controller that is late stretches it with idle time. That would lower the server's mean power and its CPU use.
"""

import numpy as np

from pqlab.analysis.columns import Columns, numbers
from pqlab.records import Window

# A prompt controller adds a few milliseconds, or a few dozen on a 5G path.
_LEAST_STRETCH_NS = 50_000_000


def is_stretched(window: Window, needed_ns: int) -> bool:
    """Whether a window is longer than `needed_ns` by more than the messages of a prompt controller explain."""
    return window.length_ns - needed_ns > _LEAST_STRETCH_NS


def narrowed_to_connections(
    window: Window, clients_ns: int, connections: Columns, samples: Columns
) -> Window | None:
    """Narrow a server's window by its own record of its connections. `None` if it recorded none.

    Args:
        window: The server's window.
        clients_ns: The length of the longest of the clients' windows.
        connections: The server's rows, with `start_ns` and `elapsed_ms`.
        samples: The server's samples, with `time_ns` and `cpu_percent`.
    """
    starts_ns = np.asarray(connections["start_ns"])
    ends_ns = starts_ns + np.round(numbers(connections, "elapsed_ms") * 1e6).astype(np.int64)
    # A trial of several steps also has the connections of its later windows.
    is_inside = (starts_ns >= window.start_ns) & (starts_ns <= window.end_ns)
    if not is_inside.any():
        return None
    first_ns = int(starts_ns[is_inside].min())
    last_ns = int(ends_ns[is_inside].max())
    if last_ns - first_ns > clients_ns + _LEAST_STRETCH_NS:
        # The connections outlast the clients' windows, so the server waited on one that its client had left, as on
        # a lossy link. The first connection may then have arrived late too, so the window is made to start at the
        # earliest time at which the clients can have begun.
        earliest_dial_ns = int(starts_ns[is_inside].max()) - clients_ns
        first_ns = max(min(first_ns, earliest_dial_ns), window.start_ns)
    length_ns = max(clients_ns, last_ns - first_ns)
    if not is_stretched(window, length_ns):
        return window
    start_ns = min(first_ns, window.end_ns - length_ns)
    return narrowed(window, start_ns, start_ns + length_ns, samples)


def narrowed(window: Window, start_ns: int, end_ns: int, samples: Columns) -> Window:
    """Cut a window to the part that holds all its work, and take the rest out of the machine's CPU ticks."""
    part = window.model_copy(update={"start_ns": start_ns, "end_ns": end_ns})
    if window.machine_busy_ticks is None or not window.machine_total_ticks:
        return part
    ticks_per_ns = window.machine_total_ticks / window.length_ns
    busy_before_ns = _busy_ns(samples, window.start_ns, start_ns)
    busy_after_ns = _busy_ns(samples, end_ns, window.end_ns)
    total_ticks = round(ticks_per_ns * part.length_ns)
    busy_ticks = round(window.machine_busy_ticks - ticks_per_ns * (busy_before_ns + busy_after_ns))
    ticks = {"machine_total_ticks": total_ticks, "machine_busy_ticks": min(max(busy_ticks, 0), total_ticks)}
    return part.model_copy(update=ticks)


def _busy_ns(samples: Columns, start_ns: int, end_ns: int) -> float:
    """Estimate for how long the whole machine was busy between two times. 0 if no sample lies between them."""
    # A sample's CPU use covers the time since the sample before it.
    time_ns = np.asarray(samples["time_ns"])
    percents = numbers(samples, "cpu_percent")[1:]
    is_inside = (time_ns[:-1] >= start_ns) & (time_ns[1:] <= end_ns) & ~np.isnan(percents)
    if not is_inside.any():
        return 0
    mean_percent = np.average(percents[is_inside], weights=np.diff(time_ns)[is_inside])
    return float(mean_percent / 100 * (end_ns - start_ns))
