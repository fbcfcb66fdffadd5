"""What every reader gives back."""

import re
from dataclasses import dataclass

import pandas as pd

from pqlab import algorithms

NOT_STATED = "not stated"


@dataclass(frozen=True)
class Reading:
    study: str
    """The study whose results these can be set beside."""
    format: str
    """In words that follow "imported from"."""
    tables: dict[str, pd.DataFrame]
    """Under the names, and with the columns, of the study's `IMPORTED_TABLES`."""
    notes: tuple[str, ...] = ()
    """What a reader of the numbers should know."""


def fold_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold().replace("μ", "u"))


def catalogue_name(name: str, kind: algorithms.Kind) -> str:
    """An algorithm that the catalogue lacks keeps its own name."""
    return algorithm.name if (algorithm := algorithms.lookup(name, kind)) else name
