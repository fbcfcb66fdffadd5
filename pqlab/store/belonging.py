"""Telling a run's own trials from those of another run, by their hosts and their times.

A run with a `pqlab_run_id` has it in every line of its log, which settles the matter. In a run without one,
the evidence is that trials are measured one after another, from the moment at which the manifest is written.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pqlab.store.format import StartedTrial
from pqlab.store.manifest import Manifest, MeasuredManifest
from pqlab.store.stored_trial import StoredTrial

# By a host's monotonic clock, a trial that begins this soon after another is the next one of the same run.
_LONGEST_BREAK_NS = 60 * 10**9
# A busy controller may take this much longer than usual to begin a trial.
_LEEWAY = timedelta(seconds=5)
_UNUSUAL_BREAK_RATIO = 3


@dataclass
class Membership:
    """Which trials belong to a run."""

    own: list[StoredTrial] = field(default_factory=list)
    foreign: list[StoredTrial] = field(default_factory=list)
    out_of_order: list[StoredTrial] = field(default_factory=list)
    """Those of `own` that began before the trial ahead of them. A clock that was set back does that too."""


def find_membership(manifest: Manifest, trials: Sequence[StoredTrial]) -> Membership:
    """Separate a run's own trials from those of other runs. `trials` are in the order of their numbers."""
    membership = Membership()
    hosts = set(manifest.hosts) if isinstance(manifest, MeasuredManifest) else set()
    by_replicate: dict[int, list[StoredTrial]] = {}
    for trial in trials:
        if set(trial.windows) <= hosts:
            by_replicate.setdefault(trial.replicate, []).append(trial)
        else:
            membership.foreign.append(trial)
    # A pool's replicates are in the order in which they were given, so each is checked by itself.
    for replicate, of_replicate in by_replicate.items():
        if manifest.pqlab_run_id:
            membership.own += of_replicate
        else:
            _add_by_time(membership, of_replicate, _earliest_start(manifest, replicate))
    membership.own.sort(key=lambda trial: trial.number)
    return membership


def was_written_after(manifest: Manifest, trials: Sequence[StoredTrial]) -> bool:
    """Whether a manifest without an id is younger than all of several trials, and so cannot be theirs."""
    if manifest.pqlab_run_id or len(trials) < 2:
        return False
    return all(trial.started_utc < manifest.started_utc for trial in trials)


def has_odd_start_time(manifest: Manifest, starts: Sequence[StartedTrial]) -> bool:
    """Whether the first trial did not begin just after the manifest was written. A run with an id is not checked.

    Args:
        manifest: The run's manifest.
        starts: Every start of a trial, whether it was saved or aborted.
    """
    if manifest.pqlab_run_id or not any(start.number == 1 for start in starts):
        return False
    cooldown_s = manifest.parameters.get("cooldown_s", 0) if isinstance(manifest, MeasuredManifest) else 0
    try:
        longest_wait = _LEEWAY + timedelta(seconds=cooldown_s)
        first = datetime.fromisoformat(min(start.started_utc for start in starts))
        wait = first - datetime.fromisoformat(manifest.started_utc)
    except (ValueError, TypeError):  # The manifest's start or its cooldown is no time.
        return True
    return not timedelta(0) <= wait <= longest_wait


def has_late_last_trial(trials: Sequence[StoredTrial], aborted: Sequence[StartedTrial]) -> bool:
    """Whether the last trial of a run of format 1 or 2 came after a long break that no aborted start explains.

    Nothing follows the last trial, so one from a later run does not break the order of time.
    """
    if len(trials) < 3 or trials[-1].repetition == 1:  # In the first block, a slow cell may be new.
        return False
    last = trials[-1]
    if last.number != trials[-2].number + 1 or any(start.number == last.number for start in aborted):
        return False
    breaks = [_break_between(first, second) for first, second in itertools.pairwise(trials)]
    return breaks[-1] > _LEEWAY + _UNUSUAL_BREAK_RATIO * max(breaks[:-1])


def _break_between(first: StoredTrial, second: StoredTrial) -> timedelta:
    """The time from one trial's start to the next one's, without the first's timed window."""
    window_ns = max((window.length_ns for window in first.windows.values()), default=0)
    apart = datetime.fromisoformat(second.started_utc) - datetime.fromisoformat(first.started_utc)
    return apart - timedelta(seconds=window_ns / 1e9)


def _add_by_time(membership: Membership, trials: Sequence[StoredTrial], earliest_utc: str) -> None:
    """Add one replicate's trials to `membership`, judging each by when it began.

    A trial is foreign if it breaks the order of time, and the trials around it are in order without it.
    """

    def is_in_order(first: StoredTrial | None, second: StoredTrial | None) -> bool:
        if second is None:
            return True
        if first is None:
            return second.started_utc >= earliest_utc
        return _follows(first, second)

    previous = None
    for trial, following in zip(trials, [*trials[1:], None], strict=True):
        fits = is_in_order(previous, trial) and is_in_order(trial, following)
        if not fits and len(trials) > 1 and is_in_order(previous, following):
            membership.foreign.append(trial)
            continue
        if previous and not is_in_order(previous, trial):
            membership.out_of_order.append(trial)
        membership.own.append(trial)
        previous = trial


def _follows(first: StoredTrial, second: StoredTrial) -> bool:
    """Whether `second` came after `first`, by the controller's clock or, since that can be set back, a host's."""
    if second.started_utc >= first.started_utc:
        return True
    hosts = first.windows.keys() & second.windows.keys()
    breaks_ns = [second.windows[host].start_ns - first.windows[host].end_ns for host in hosts]
    return any(0 <= break_ns <= _LONGEST_BREAK_NS for break_ns in breaks_ns)


def _earliest_start(manifest: Manifest, replicate: int) -> str:
    if isinstance(manifest, MeasuredManifest) and replicate <= len(manifest.pooled_from):
        return manifest.pooled_from[replicate - 1].started_utc
    return manifest.started_utc
