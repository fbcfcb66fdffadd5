"""Finding the one row of a table that a user has described, such as `kem="x25519", concurrency=1`."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.errors import PqlabError, choose
from pqlab.results.base import Results
from pqlab.text.formatting import abridged, as_typed, listed

_MOST_LISTED = 8
_KINDS_BY_COLUMN: dict[str, tuple[algorithms.Kind, ...]] = {
    "kem": ("kem",),
    "signature": ("signature",),
    "ca": ("signature",),
    "ca_signature": ("signature",),
    "root_signature": ("signature",),
    "against": ("signature",),
    "algorithm": ("kem", "signature"),
}
# Beside a study's cell columns, these tell the rows of some table apart.
_FURTHER_KEYS = ("metric", "host", "trial", "deadline_ms", "quantile")


def one_row(rows: pd.DataFrame, choice: Mapping[str, Any], results: Results, table: str) -> pd.DataFrame:
    """Keep the row that has every chosen value. If none or several do, say what to change."""
    place = f"the table '{table}' of {results.name}"
    if rows.empty:
        raise PqlabError(f"{place} has no rows. Choose another table or run.")
    keys = _key_columns(rows, results)
    matched: list[str] = []
    for typed_column, wanted in choice.items():
        column = _chosen_column(typed_column, rows, keys)
        if not pd.api.types.is_scalar(wanted):
            raise PqlabError(f"a number comes from one row, so give `{column}` one value.")
        kept = rows[_matches(rows[column], wanted, column)]
        if kept.empty:
            among = f" among those with {listed(matched)}" if matched else ""
            raise PqlabError(
                f"{place} has no row with {column}={str(wanted)[:100]}{among}. Choose from {_values(rows[column])}."
            )
        rows = kept
        matched.append(f"{column}={wanted}")
    if len(rows) > 1:
        raise PqlabError(
            f"{len(rows):,} rows of {place} match, and a number needs one. {_what_to_add(rows, keys)}"
        )
    return rows


def _key_columns(rows: pd.DataFrame, results: Results) -> list[str]:
    """List the columns by which a row may be chosen: the study's own first, and then any that hold words."""
    words = rows.select_dtypes(exclude="number").columns
    keys = dict.fromkeys([*results.cell_columns, *results.key_columns, *_FURTHER_KEYS, *words])
    return [key for key in keys if key in rows]


def _chosen_column(typed: str, rows: pd.DataFrame, keys: list[str]) -> str:
    return typed if typed in rows else choose("column", typed, keys)


def _matches(values: pd.Series, wanted: Any, column: str) -> pd.Series:
    """A user's study may have values that differ only in spelling, so an exact match comes first."""
    cells = values.astype(object)
    exact = cells.map(as_typed) == as_typed(wanted)
    if exact.any():
        return exact
    return cells.map(lambda value: _is_same(value, wanted, column)).astype(bool)


def _is_same(value: Any, wanted: Any, column: str) -> bool:
    if pd.isna(value) or pd.isna(wanted):
        return bool(pd.isna(value) and pd.isna(wanted))
    for kind in _KINDS_BY_COLUMN.get(column, ()):
        algorithm = algorithms.lookup(str(wanted), kind)
        if algorithm and algorithm == algorithms.lookup(str(value), kind):
            return True
    if str(value).casefold() == str(wanted).strip().casefold():
        return True
    try:
        return not isinstance(value, str) and math.isclose(float(value), float(wanted))
    except (TypeError, ValueError):
        return False


def _what_to_add(rows: pd.DataFrame, keys: list[str]) -> str:
    """Name as few columns as tell the rows apart, each with its values."""
    needed: list[str] = []
    groups = 1
    for key in keys:
        with_key = len(rows[[*needed, key]].astype(str).drop_duplicates())
        if with_key > groups:
            needed.append(key)
            groups = with_key
    if not needed:
        return "Choose by another of its columns."
    return f"Also give {listed(f'{key}= ({_values(rows[key])})' for key in needed)}."


def _values(column: pd.Series) -> str:
    return abridged([as_typed(value) for value in column.drop_duplicates().tolist()], _MOST_LISTED)
