"""Choosing the rates to try, in the search for the highest that keeps a limit."""

from collections.abc import Callable, Sequence

LADDER = (0.25, 0.5, 0.75, 1.0)
"""Shares of the looping clients' rate. Every one is tried, so that the whole curve can be drawn."""
BEYOND = (1.25, 1.6, 2.0)
"""Further shares, each of which is tried only if the one before it kept the limit."""


def search(
    keeps_limit: Callable[[float], bool],
    looping_per_s: float,
    rates: Sequence[float] | None,
    refinements: int,
) -> None:
    """Try the given rates, or else climb the ladder and then bisect.

    Args:
        keeps_limit: Measures one rate, in arrivals a second, and tells whether it kept the limit.
        looping_per_s: The handshakes a second that looping clients completed.
        rates: The rates that the user asked for, if any.
        refinements: How often to halve the gap above the highest rate that kept the limit.
    """
    if rates:
        for rate in rates:
            keeps_limit(rate)
        return

    kept_limit: dict[float, bool] = {}
    for share in LADDER:
        rate = share * looping_per_s
        kept_limit[rate] = keeps_limit(rate)
    for share in BEYOND:
        highest_tried = max(kept_limit)
        if not kept_limit[highest_tried]:
            break
        rate = share * looping_per_s
        kept_limit[rate] = keeps_limit(rate)

    for _ in range(refinements):
        highest_kept = max((rate for rate in kept_limit if kept_limit[rate]), default=0.0)
        higher = [rate for rate in kept_limit if rate > highest_kept]
        if not higher:
            return
        middle = (highest_kept + min(higher)) / 2
        kept_limit[middle] = keeps_limit(middle)
