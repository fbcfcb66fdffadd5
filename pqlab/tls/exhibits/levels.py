"""The levels of concurrency that get a panel each in a figure."""

from dataclasses import dataclass

import pandas as pd

from pqlab.exhibits.selection import Selection
from pqlab.tls.analysis.summary import extreme_levels


@dataclass(frozen=True)
class ShownLevels:
    """Some levels of concurrency, and a table's rows at them."""

    levels: list[int]
    rows: pd.DataFrame
    words: str
    """The end of a caption's first sentence. It is empty where the user chose the levels, or there is only one."""


def shown_levels(table: pd.DataFrame, chosen: Selection) -> ShownLevels:
    """Take the chosen suites at the chosen levels, or by default at the lowest and the highest."""
    rows = chosen.rows_of(table)
    if chosen.loads or rows["concurrency"].nunique() < 2:
        return ShownLevels(sorted(rows["concurrency"].unique()), rows, "")
    levels = extreme_levels(rows)
    return ShownLevels(
        levels, rows[rows["concurrency"].isin(levels)], ", at the lowest and the highest concurrency"
    )
