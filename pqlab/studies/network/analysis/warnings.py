"""Warnings about a network run. Each function takes rows of its summary, and lists one warning or none."""

import pandas as pd

from pqlab.studies.network.analysis.slow_start import least_round_trips

# A round trip further than this from the one asked for is the hosts' or the path's doing, and not the cell's.
_RTT_TOLERANCE = 0.1
_RTT_TOLERANCE_MS = 2


def round_trip_warnings(cells: pd.DataFrame) -> list[str]:
    """Warn of cells whose round trip was not the one asked for."""
    asked_ms = 2 * cells["delay_ms"]
    allowed_ms = _RTT_TOLERANCE * asked_ms + _RTT_TOLERANCE_MS + 2 * cells["jitter_ms"]
    error_ms = (cells["achieved_rtt_ms"] - asked_ms).abs()
    count = int((error_ms > allowed_ms).sum())
    if not count:
        return []
    return [
        f"in {count} of {len(cells)} cells the round trip was not twice `delay_ms`, because the path, a rate "
        "limit or a busy host added to it. Read `achieved_rtt_ms`, and stop other programs on the hosts."
    ]


def deadline_warnings(cells: pd.DataFrame) -> list[str]:
    """Warn of cells whose deadline no handshake could meet, however small its flights."""
    round_trip_ms = 2 * cells["delay_ms"]
    fewest_round_trips = [
        least_round_trips(cell.transport, has_retry=cell.hello_retry) for cell in cells.itertuples()
    ]
    count = int((cells["deadline_ms"] <= round_trip_ms * fewest_round_trips).sum())
    if not count:
        return []
    return [
        f"in {count} of {len(cells)} cells the deadline is within two round trips (one for QUIC, and one more "
        "with a retry), so no handshake could be on time. Raise `deadline_ms` or `timeout_s`."
    ]


def resumption_warnings(cells: pd.DataFrame) -> list[str]:
    """Warn of full handshakes in cells that asked for resumption."""
    resuming = cells[cells["resumption"]]
    count = int((resuming["completed"] - resuming["resumed"]).sum())
    if not count:
        return []
    return [f"{count:,} attempts that should have resumed were full handshakes. See `resumed`."]


def throttling_warnings(cells: pd.DataFrame) -> list[str]:
    """Warn of trials in which a host was throttled."""
    count = int(cells["throttled_trials"].sum())
    if not count:
        return []
    return [f"{count} trials ran throttled or on too low a voltage. Improve the cooling or the supply."]
