"""Whether something outside the measurement disturbed a block of trials.

Only outside signs count: steal time, other programs' CPU time, throttling and pauses. A result never
does, since flagging slow trials would bias what remains.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from pqlab.records import DisturbanceLimits, OutsideUse

STEAL = "steal time"
OTHER_PROGRAMS = "other programs"
THROTTLING = "throttling"
PAUSES = "pauses"

FEWEST_TO_CONFIRM = 3
"""With fewer undisturbed blocks than this, a verdict cannot be checked without the others, and is provisional."""
UNCONFIRMED = "too few blocks are undisturbed to confirm it"

# The kernel reports CPU time in ticks of 10 ms, so each window's figure may be off by a tick at both ends.
_ROUNDING_MS = 20


def signs_of_disturbance(block: Iterable[Mapping[str, OutsideUse]], limits: DisturbanceLimits) -> list[str]:
    """List the signs that were over their limit on any host. The list is empty for an undisturbed block.

    A short trial holds too few ticks to be judged alone, so each host's times are added up over the block.

    Args:
        block: For each trial, what else each host's CPU was used for.
        limits: Those that the run's manifest fixed before its first trial.
    """
    by_host: dict[str, list[OutsideUse]] = {}
    for trial in block:
        for host, use in trial.items():
            by_host.setdefault(host, []).append(use)

    signs = []
    if any(_is_over(uses, "steal_ms", limits.steal_percent) for uses in by_host.values()):
        signs.append(STEAL)
    if any(_is_over(uses, "other_cpu_ms", limits.other_cpu_percent) for uses in by_host.values()):
        signs.append(OTHER_PROGRAMS)
    if any(_was_throttled(uses) for uses in by_host.values()):
        signs.append(THROTTLING)
    if any(_was_paused(uses) for uses in by_host.values()):
        signs.append(PAUSES)
    return signs


def _is_over(uses: Sequence[OutsideUse], field: str, limit_percent: float) -> bool:
    known = [use for use in uses if getattr(use, field) is not None]
    used_ms: float = sum(getattr(use, field) for use in known)
    allowed_ms = sum(use.capacity_ms for use in known) * limit_percent / 100
    # Independent rounding errors partly cancel, so their sum grows with the root of their number.
    return used_ms > allowed_ms + _ROUNDING_MS * math.sqrt(len(known))


def _was_throttled(uses: Sequence[OutsideUse]) -> bool:
    return any(use.throttled for use in uses)


def _was_paused(uses: Sequence[OutsideUse]) -> bool:
    return any(use.paused for use in uses)
