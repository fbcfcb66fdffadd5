"""The marks that flag a table's cell, and the footnotes that explain them."""

from collections.abc import Iterable

THROTTLED = "†"
FAILED = "‡"
DROPPED = "§"
UNDERLOADED = "¶"

_MEANINGS = {
    THROTTLED: "a trial was throttled",
    FAILED: "some attempts failed, and only the others count",
    DROPPED: "the 5G user plane dropped packets",
    UNDERLOADED: "in some trial, fewer than half of the clients had a connection under way on average",
}


def with_footnotes(caption: str, texts: Iterable[str]) -> str:
    """Add to a caption the meaning of each mark that appears in `texts`."""
    shown = "".join(texts)
    notes = [f"{mark}: {meaning}." for mark, meaning in _MEANINGS.items() if mark in shown]
    return " ".join([caption, *notes])
