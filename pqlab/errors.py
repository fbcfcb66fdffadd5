"""The errors, warnings and remarks that users see."""

import difflib
import sys
from collections.abc import Iterable

from tqdm import tqdm

from pqlab.printable import printable


class PqlabError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())  # It may quote a line of someone else's file.

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through pqlab's own code.
        return [f"pqlab: {self}"]


class HostError(PqlabError):
    """A host or its agent stopped answering. Trying again may succeed."""


class NoTrialYetError(PqlabError):
    """A run has no finished trial, so nothing can be computed from it."""


class ArgumentError(PqlabError, TypeError):
    """A public function was called wrongly. It is also the `TypeError` that Python would raise."""


class UnknownAttributeError(PqlabError, AttributeError):
    """A public name was misspelt. It is also the `AttributeError` that Python would raise."""


def say(message: str) -> None:
    """Write to standard error without breaking a progress bar."""
    tqdm.write(f"pqlab: {printable(message)}", file=sys.stderr)


def warn(message: str) -> None:
    """Write a warning to standard error."""
    # Not `warnings.warn`, which would put this machine's paths into saved notebooks.
    say(f"warning: {message}")


def unknown_name(kind: str, name: object, known: Iterable[str], nearest: str | None = None) -> str:
    """Say that `name` is no `kind`, with the nearest valid name and all the others."""
    shown = str(name)[:100]
    choices = list(dict.fromkeys(known))
    nearest = nearest or nearest_name(shown, choices)
    hint = f" Did you mean '{nearest}'?" if nearest else ""
    return f"unknown {kind} '{shown}'.{hint} Choose from: {', '.join(choices)}."


def nearest_name(name: str, known: Iterable[str], similarity: float = 0.5) -> str | None:
    """Find the one of `known` that is most like `name`, if any is at least that similar (from 0 to 1)."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=similarity)
    return by_folded[close[0]] if close else None


def choose(kind: str, name: object, known: Iterable[str]) -> str:
    """Find the one of `known` that `name` spells, in any letter case."""
    choices = list(known)
    for choice in choices:
        if choice.casefold() == str(name).strip().casefold():
            return choice
    raise PqlabError(unknown_name(kind, name, choices))
