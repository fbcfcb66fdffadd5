"""What a speed file says of where each timing came from. `join_speeds` goes by these columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.store.imports import NOT_STATED


@dataclass(frozen=True)
class Origin:
    """The machine, the build and the run behind a timing. A reader puts each field in a column of its rows."""

    implementation: str
    host: str = NOT_STATED
    platform: str = ""
    """What the output says of its machine, if anything."""
    build: str = ""
    """Every setting that the output states, as `describe_build` writes them."""
    started: str = ""
    """When the run began, if the output says."""
    is_second_hand: bool = False
    """Whether the timing was copied out of a run's output, as into a table, and so has lost that run's settings."""


def describe_build(settings: Mapping[str, str]) -> str:
    """Write a line `name: value` for each setting."""
    return "\n".join(f"{name}: {plain_words(settings[name])}" for name in sorted(settings))


def plain_words(text: str) -> str:
    """Drop the separators, the quotes and the letter case, all of which a spreadsheet may have changed."""
    return without_separators(text).casefold()


def without_separators(text: str) -> str:
    """Leave single spaces in place of the separators and quotes that a spreadsheet may have added."""
    return " ".join(re.sub('[;,"]', " ", text).split())
