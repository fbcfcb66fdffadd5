"""The search for the highest rate that keeps a limit. It knows nothing of hosts."""

from collections.abc import Callable, Sequence

LADDER = (0.25, 0.5, 0.75, 1.0)
"""Shares of the looping clients' rate. Every rung is tried, so that the whole curve can be drawn."""
BEYOND = (1.25, 1.6, 2.0)


def search(
    keeps_limit: Callable[[float], bool],
    looping_per_s: float,
    rates: Sequence[float] | None,
    refinements: int,
) -> None:
    """Calls `keeps_limit` for the user's `rates`; without any, for the ladder and then by bisection."""
    verdicts = {rate: keeps_limit(rate) for rate in rates or [it * looping_per_s for it in LADDER]}
    if rates:
        return
    for share in BEYOND:
        if verdicts[max(verdicts)]:
            verdicts[share * looping_per_s] = keeps_limit(share * looping_per_s)
    for _ in range(refinements):
        kept = max((rate for rate, verdict in verdicts.items() if verdict), default=0.0)
        if not (higher := [rate for rate in verdicts if rate > kept]):
            return
        middle = (kept + min(higher)) / 2
        verdicts[middle] = keeps_limit(middle)
