"""Showing an interrupt in a notebook as one line. It stays the same `KeyboardInterrupt`, and stops Run All."""

import contextlib
import functools
import sys
from collections.abc import Iterator

from pqlab.errors import say


@contextlib.contextmanager
def interrupt_in_one_line() -> Iterator[None]:
    """Have a notebook show an interrupt of this block without a traceback."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if not hasattr(interrupt, "_render_traceback_"):
            _show_as(interrupt, "interrupted. Run the cell again to go on.")
        raise


def explain_interrupt(interrupt: KeyboardInterrupt, what_is_kept: str) -> None:
    """Tell the user what an interrupt has left, and how to resume. The caller raises it again."""
    if _is_in_notebook():
        _show_as(interrupt, f"interrupted. {what_is_kept}: run the cell again to resume.")
    else:
        say(f"interrupted. {what_is_kept}: repeat the command to resume.")


def _show_as(interrupt: KeyboardInterrupt, message: str) -> None:
    # IPython shows the lines that this returns in place of a traceback. A lambda could not be pickled.
    vars(interrupt)["_render_traceback_"] = functools.partial(list, [f"pqlab: {message}"])


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and ipython.get_ipython() is not None
