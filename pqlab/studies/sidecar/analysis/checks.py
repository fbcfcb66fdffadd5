"""Warnings about the quality of a sidecar run's numbers."""

import pandas as pd

from pqlab.analysis import precision

_MOST_RECONNECTED_SHARE = 0.02
_WIDEST_RELATIVE_MARGIN = 0.1


def failure_warnings(summary: pd.DataFrame, queries: pd.DataFrame) -> list[str]:
    """Warn if any request failed, to the NRF or to another function."""
    failed_requests = (summary["attempted"] - summary["completed"]).sum()
    failed = int(failed_requests + queries["latency_ms"].isna().sum())
    if not failed:
        return []
    return [
        f"{failed:,} of the requests failed, and only the others have a latency. "
        "The tables `requests` and `queries` give each one's outcome."
    ]


def reconnection_warnings(summary: pd.DataFrame) -> list[str]:
    """Warn if many of a cell's requests opened a connection that was not planned."""
    largest_share = (summary["reconnected"] / summary["attempted"]).max()
    if largest_share <= _MOST_RECONNECTED_SHARE:
        return []
    return [
        f"up to {largest_share:.0%} of a cell's requests had to connect again, because the connection had "
        "been closed, and their latency includes that. Check the core's idle timeout and the hosts' load."
    ]


def precision_warnings(summary: pd.DataFrame, size: precision.RunSize) -> list[str]:
    """Warn if a cell has too few repetitions, or its latency a wide interval."""
    cells = summary.rename(columns={"repetitions": "trials"})
    return precision.precision_warnings(
        cells, size, "mean_of_medians_ms", noisy_margin=_WIDEST_RELATIVE_MARGIN
    )
