"""Progress bars that suit a terminal, a notebook or a log file."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

import tqdm.auto

PLAIN_PROGRESS = "PQLAB_PLAIN_PROGRESS"
"""An environment variable for a notebook that runs without a browser, whose bar has to be text. Its value is
`terminal` if someone is watching, and `log` if not."""

_WATCHED_REFRESH_S = 0.5
_LOGGED_REFRESH_S = 15


def progress_bar(
    label: str, total: float | None, layout: str, postfix: str | None = None
) -> "tqdm.tqdm[Any]":
    """Make a bar that is redrawn often if someone is watching, and seldom in a log.

    Args:
        label: What is under way.
        total: The count at which it is finished, if that is known.
        layout: What the bar shows, as tqdm's `bar_format`.
        postfix: The first text for `{postfix}`.
    """
    if PLAIN_PROGRESS in os.environ:
        make_bar = tqdm.tqdm
        is_watched = os.environ[PLAIN_PROGRESS] == "terminal"
    else:
        make_bar = tqdm.auto.tqdm
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return make_bar(
        desc=label,
        total=total,
        bar_format=layout,
        postfix=postfix,
        smoothing=0,
        miniters=0,
        mininterval=_WATCHED_REFRESH_S if is_watched else _LOGGED_REFRESH_S,
    )


@contextlib.contextmanager
def ticking_bar(label: str, total: int | None, layout: str) -> Iterator["tqdm.tqdm[Any]"]:
    """Show a `progress_bar` whose clock goes on during a step that takes minutes."""
    finished = threading.Event()
    with progress_bar(label, total, layout) as bar:

        def tick() -> None:
            while not finished.wait(_WATCHED_REFRESH_S):
                bar.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield bar
        finally:
            finished.set()
            clock.join()
