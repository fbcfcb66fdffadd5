"""The progress bar of a campaign."""

import os
import sys
from collections.abc import Iterator

import tqdm.auto

from pqlab.store.format import PlannedTrial

PLAIN_PROGRESS = "PQLAB_PLAIN_PROGRESS"
"""An environment variable for a notebook that runs without a browser, whose bar has to be text. Its value is
`terminal` if someone is watching, and `log` if not."""

_WATCHED_REFRESH_S = 0.5
_LOGGED_REFRESH_S = 15


def with_progress(label: str, trials: list[PlannedTrial], expected_s: list[float]) -> Iterator[PlannedTrial]:
    """Yield the trials under a progress bar. It counts expected seconds, so slow cells weigh more."""
    if PLAIN_PROGRESS in os.environ:
        make_bar = tqdm.tqdm
        is_watched = os.environ[PLAIN_PROGRESS] == "terminal"
    else:
        make_bar = tqdm.auto.tqdm
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    with make_bar(
        desc=label,
        total=sum(expected_s) + 1e-6,  # Rounding must not carry the count past the total.
        bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}",
        postfix=f"trial 0/{len(trials)}",
        smoothing=0,
        miniters=0,
        mininterval=_WATCHED_REFRESH_S if is_watched else _LOGGED_REFRESH_S,
    ) as bar:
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
