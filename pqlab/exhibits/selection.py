"""The suites and loads that a user has limited a figure to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.text.formatting import abridged, listed, short_name, suite_name

Suite = tuple[str, str]

# The plus sign of SPHINCS+ is part of its name.
_BETWEEN_KEM_AND_SIGNATURE = re.compile(r"(?<!sphincs)\+|/", re.IGNORECASE)
_MOST_LISTED = 12


@dataclass(frozen=True)
class Load:
    """What sets the load in a study, such as the number of clients."""

    keyword: str
    """The argument of its figures, which is also the study's parameter."""
    column: str
    words: str
    """Its name in a caption."""
    unit: str = ""
    """What follows its values there, such as ` ms`."""


CLIENTS = Load("concurrency", "concurrency", "concurrency")


@dataclass(frozen=True)
class Selection:
    """The suites and loads that a figure shows. An empty field sets no limit."""

    kems: Sequence[str] = ()
    signatures: Sequence[str] = ()
    suites: Sequence[Suite] = ()
    load: Load | None = None
    loads: Sequence[float] = ()

    @classmethod
    def checked(cls, typed: dict[str, Any], load: Load | None) -> "Selection":
        """Read a figure's arguments `kems`, `signatures` and `suites`, and the one that `load` names."""
        kems = [_catalogue_name(kem, "kem") for kem in _items(typed, "kems")]
        signatures = [_catalogue_name(signature, "signature") for signature in _items(typed, "signatures")]
        suites = _suites(_items(typed, "suites"))
        loads = [_load(value, load) for value in _items(typed, load.keyword)] if load else []
        return cls(kems, signatures, suites, load, sorted(set(loads)))

    @property
    def sets_a_limit(self) -> bool:
        return any((self.kems, self.signatures, self.suites, self.loads))

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the chosen rows of a table. To choose what it lacks is an error, and never an empty figure."""
        return self.loads_of(self.suites_of(table))

    def suites_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows of the chosen suites, in a table that has the columns `kem` and `signature`."""
        if self.kems:
            table = keep_chosen(table, "kems", table["kem"], self.kems)
        if self.signatures:
            table = keep_chosen(table, "signatures", table["signature"], self.signatures)
        if self.suites:
            names = [suite_name(*suite) for suite in zip(table["kem"], table["signature"], strict=True)]
            table = keep_chosen(table, "suites", names, [suite_name(*suite) for suite in self.suites])
        return table

    def loads_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows of the chosen loads."""
        if self.load is None or not self.loads:
            return table
        # Compared as they are printed, so that a load can be typed as a table or a message shows it.
        present = [f"{load:g}" for load in table[self.load.column]]
        return keep_chosen(table, self.load.keyword, present, [f"{load:g}" for load in self.loads])

    def sentence(self) -> str:
        """Say in a caption what the figure is limited to, if anything."""
        limits = []
        if self.kems:
            limits.append(listed(short_name(kem, "kem") for kem in self.kems))
        if self.signatures:
            limits.append(listed(short_name(signature, "signature") for signature in self.signatures))
        if self.suites:
            limits.append(listed(suite_name(*suite) for suite in self.suites))
        if self.load and self.loads:
            values = listed(f"{load:g}" for load in self.loads)
            limits.append(f"{self.load.words} {values}{self.load.unit}")
        if not limits:
            return ""
        return f"The figure is limited to {', and to '.join(limits)}."


def keep_chosen(
    table: pd.DataFrame, argument: str, names: Iterable[str], chosen: Sequence[str]
) -> pd.DataFrame:
    """Keep the rows whose name is one of `chosen`, and refuse a chosen name that no row has.

    Args:
        table: The rows.
        argument: The figure's argument that gave `chosen`, for the message.
        names: A name for each row.
        chosen: The names to keep.
    """
    row_names = pd.Series(list(names), index=table.index, dtype=object)
    present = list(row_names.dropna().unique())
    for name in chosen:
        if name not in present:
            remedy = f"Choose from {abridged(present, _MOST_LISTED)}." if present else "Leave it out."
            raise PqlabError(f"{argument}: this figure has nothing for {name[:100]}. {remedy}")
    return table[row_names.isin(chosen)]


def _items(typed: dict[str, Any], argument: str) -> list[Any]:
    """Take a list, one value, or several values in one text with commas between them."""
    value = typed.get(argument)
    if value is None:
        return []
    if isinstance(value, str):
        items = [item for item in value.split(",") if item.strip()]
    elif isinstance(value, Iterable):
        items = list(value)
    else:
        items = [value]
    if not items:
        raise PqlabError(f"{argument} is empty, so the figure would be too. Choose some, or leave it out.")
    return items


def _catalogue_name(name: object, kind: algorithms.Kind) -> str:
    """An import may have an algorithm that the catalogue lacks, which keeps the name that was typed."""
    algorithm = algorithms.lookup(str(name), kind)
    return algorithm.name if algorithm else str(name).strip()


def _suites(items: list[Any]) -> list[Suite]:
    if _is_one_pair(items):
        return [_suite(items)]
    return [_suite(item) for item in items]


def _is_one_pair(items: list[Any]) -> bool:
    """Whether the user gave one suite as `(kem, signature)`, and not a list of two suites."""
    are_names = [isinstance(item, str) and not _BETWEEN_KEM_AND_SIGNATURE.search(item) for item in items]
    return are_names == [True, True]


def _suite(typed: Any) -> Suite:
    parts = _BETWEEN_KEM_AND_SIGNATURE.split(typed, maxsplit=1) if isinstance(typed, str) else typed
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise PqlabError(
            f"suites: '{str(typed)[:100]}' is not a suite. Write one as 'X25519 + ML-DSA-44', or use `kems=` or "
            "`signatures=`."
        )
    kem, signature = parts
    return _catalogue_name(kem, "kem"), _catalogue_name(signature, "signature")


def _load(value: Any, load: Load) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise PqlabError(
            f"{load.keyword}: '{str(value)[:40]}' is not a number. Give one, or a list."
        ) from None
