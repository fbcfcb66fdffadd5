"""Choosing the rows that the primitives' exhibits show, from a run or an import and from the published set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import pandas as pd

from pqlab.errors import choose
from pqlab.results import catalogue
from pqlab.studies.primitives.analysis.trials import CELL
from pqlab.studies.primitives.imported import ImportedPrimitives
from pqlab.studies.primitives.published import PublishedPrimitives
from pqlab.studies.primitives.run import PrimitiveRun

RunOrImport = PrimitiveRun | ImportedPrimitives
"""The results that an exhibit can set beside the published figures."""

Row = dict[str, Any]

PUBLISHED = "abbasi2025"
LEVELS = {1: "1 and 2", 3: "3", 5: "5"}
"""The levels of Abbasi's tables, and the NIST levels that each holds."""


@dataclass(frozen=True)
class Extremes:
    """The rows with the smallest and the largest value of a metric."""

    least: Row
    most: Row


class RowLookup:
    """A table's rows, found by the values of some of its columns.

    Args:
        rows: The table.
        keys: The columns that tell its rows apart.
    """

    def __init__(self, rows: pd.DataFrame, keys: Sequence[str]) -> None:
        self._rows: dict[tuple[Any, ...], Row] = {}
        for row in rows.to_dict("records"):
            self._rows[tuple(row[key] for key in keys)] = row

    def at(self, *values: Any) -> Row:
        """Get the row with these values of the keys. It is empty if there is none."""
        return self._rows.get(values, {})


@cache
def published() -> PublishedPrimitives:
    """Open Abbasi's tables."""
    return cast(PublishedPrimitives, catalogue.open_published(PUBLISHED))


def table_of(results: RunOrImport, name: str) -> pd.DataFrame:
    """Get a table, or an empty frame if these results have none of that name. An import has only a few."""
    return results.table(name) if name in results.tables else pd.DataFrame()


def summary_of(results: RunOrImport) -> pd.DataFrame:
    """Get the summary. If an import has several implementations on one host, each counts as a host."""
    cells = results.table("summary")
    if cells.duplicated(CELL).any():
        cells["host"] = cells["host"] + ", " + cells["implementation"]
    return cells


def hosts_in(rows: pd.DataFrame) -> list[str]:
    """List a table's hosts, in its order."""
    return list(rows["host"].unique())


def checked_level(level: object) -> int:
    """Refuse a level that none of Abbasi's tables has."""
    return int(choose("level", level, map(str, LEVELS)))


def at_level(rows: pd.DataFrame, level: int) -> pd.DataFrame:
    """Keep one level's rows. Level 2, which only ML-DSA and Dilithium claim, goes with 1, as in Abbasi's tables."""
    nist_levels = [1, 2] if level == 1 else [level]
    return rows[rows["nist_level"].isin(nist_levels)]


def with_published_only(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Append to our rows the published rows whose algorithm has no counterpart in the catalogue."""
    return pd.concat([ours, theirs[theirs["compared_with"].isna()]])


def extremes(rows: pd.DataFrame, metric: str) -> Extremes:
    """Find the rows with the smallest and the largest `metric`."""
    ranked = rows.sort_values(metric, kind="stable").to_dict("records")
    return Extremes(least=ranked[0], most=ranked[-1])
