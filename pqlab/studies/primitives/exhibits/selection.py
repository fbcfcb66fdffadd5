"""Choosing the rows that the primitives' exhibits show, from a run or an import and from the published set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import pandas as pd

from pqlab.errors import choose
from pqlab.exhibits.selection import Selection, keep_chosen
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

_MOST_ALGORITHMS = 8
# The standards and Abbasi's five schemes, at level 3 or just above.
_MAIN_ALGORITHMS = (
    "ML-KEM-768",
    "Kyber768",
    "NTRU-HPS-2048-677",
    "BIKE-L3",
    "ML-DSA-65",
    "Dilithium3",
    "Falcon-1024",
)


@dataclass(frozen=True)
class Shown:
    """The rows that a figure has room for."""

    rows: pd.DataFrame
    note: str = ""
    """A sentence for the caption, if any algorithm had to be left out."""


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


def chosen_algorithms(rows: pd.DataFrame, chosen: Selection) -> pd.DataFrame:
    """Keep the algorithms that a user named, if any. A suite names its key exchange and its signature."""
    if not _names_algorithms(chosen):
        return rows
    kems = rows[rows["kind"] == "kem"]
    signatures = rows[rows["kind"] == "signature"]
    kems_of_suites = [kem for kem, _ in chosen.suites]
    signatures_of_suites = [signature for _, signature in chosen.suites]
    named = [
        keep_chosen(kems, "kems", kems["algorithm"], chosen.kems),
        keep_chosen(signatures, "signatures", signatures["algorithm"], chosen.signatures),
        keep_chosen(kems, "suites", kems["algorithm"], kems_of_suites),
        keep_chosen(signatures, "suites", signatures["algorithm"], signatures_of_suites),
    ]
    return rows[rows["algorithm"].isin(pd.concat(named)["algorithm"])]


def published_beside(theirs: pd.DataFrame, ours: pd.DataFrame, chosen: Selection) -> pd.DataFrame:
    """Keep the published post-quantum rows: all of them, or those of our algorithms if a user chose these."""
    theirs = theirs.dropna(subset="nist_level")
    if not _names_algorithms(chosen):
        return theirs
    return theirs[theirs["algorithm"].isin(ours["algorithm"])]


def few_algorithms(rows: pd.DataFrame, chosen: Selection, main: Sequence[str] = _MAIN_ALGORITHMS) -> Shown:
    """Keep the algorithms that a user named. Otherwise, of more than a panel can show, keep the main or first few."""
    names = list(rows["algorithm"].unique())
    if _names_algorithms(chosen) or len(names) <= _MOST_ALGORITHMS:
        return Shown(chosen_algorithms(rows, chosen))
    kept = [name for name in names if name in main] or names[:_MOST_ALGORITHMS]
    note = f"It shows {len(kept)} of the run's {len(names)} algorithms."
    return Shown(rows[rows["algorithm"].isin(kept)], note)


def _names_algorithms(chosen: Selection) -> bool:
    return bool(chosen.kems or chosen.signatures or chosen.suites)
