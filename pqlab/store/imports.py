"""What the readers of other tools' files return, and the helpers that they share."""

import re
from dataclasses import dataclass

import pandas as pd

from pqlab import algorithms

NOT_STATED = "not stated"
"""Stands for something that an imported file does not say, such as its host."""


@dataclass(frozen=True)
class Reading:
    """The contents of another tool's file, ready to be stored as an imported run."""

    study: str
    """The study whose results these can be set beside."""
    format: str
    """In words that follow "imported from"."""
    tables: dict[str, pd.DataFrame]
    """Under the names, and with the columns, of the study's `IMPORTED_TABLES`."""
    notes: tuple[str, ...] = ()
    """What a reader of the numbers should know."""


def fold_heading(heading: str) -> str:
    """Drop a heading's letter case and punctuation, so that `Time (μs)` and `time_us` are the same.

    Args:
        heading: A column's heading, as the file has it.
    """
    return re.sub(r"[\W_]", "", heading.casefold().replace("μ", "u"))


def catalogue_name(name: str, kind: algorithms.Kind) -> str:
    """Give the catalogue's name for an algorithm.

    Args:
        name: The algorithm as the file spells it. One that the catalogue lacks keeps this name.
        kind: `kem` or `signature`.
    """
    algorithm = algorithms.lookup(name, kind)
    return algorithm.name if algorithm else name
