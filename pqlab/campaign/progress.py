"""The progress bar of a campaign."""

from collections.abc import Iterator

from pqlab.progress_bars import progress_bar
from pqlab.store.format import PlannedTrial

_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"


def with_progress(label: str, trials: list[PlannedTrial], expected_s: list[float]) -> Iterator[PlannedTrial]:
    """Yield the trials under a progress bar. It counts expected seconds, so slow cells weigh more."""
    total_s = sum(expected_s) + 1e-6  # Rounding must not carry the count past the total.
    with progress_bar(label, total_s, _LAYOUT, postfix=f"trial 0/{len(trials)}") as bar:
        for done, (trial, seconds) in enumerate(zip(trials, expected_s, strict=True), 1):
            yield trial
            bar.set_postfix_str(f"trial {done}/{len(trials)}", refresh=False)
            bar.update(seconds)
        bar.n = bar.total


def describe_duration(seconds: float) -> str:
    if seconds < 90:
        return f"about {max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"about {seconds / 60:.0f} min"
    return f"about {seconds / 3600:.1f} h"
