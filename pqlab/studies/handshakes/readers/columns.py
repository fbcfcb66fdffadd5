"""Finding and checking the columns of a table of handshakes."""

from collections.abc import Iterable

import pandas as pd

from pqlab.algorithm_identity import Listed, identify
from pqlab.algorithms import Kind
from pqlab.errors import PqlabError
from pqlab.store.imports import fold_heading
from pqlab.store.spreadsheet import Sheet


def find_columns(sheet: Sheet, names: Iterable[str]) -> dict[str, int]:
    """Find the position of each of `names` that the sheet has."""
    by_folded = {fold_heading(name): name for name in names}
    positions = {}
    for position, heading in enumerate(sheet.header):
        name = by_folded.get(fold_heading(heading))
        if name is None:
            continue
        if name in positions:
            raise PqlabError(f"{sheet.file}: two columns are headed '{name}'. Keep one.")
        positions[name] = position
    return positions


def algorithm_names(sheet: Sheet, column: int, kind: Kind) -> pd.Series:
    """Read a column of algorithms, under the catalogue's names where it has them."""
    typed = sheet.cells[column]
    is_blank = typed == ""
    if is_blank.any():
        raise PqlabError(
            f"{sheet.file}, line {is_blank.idxmax()}: the {kind} is empty. Name it on every line."
        )
    names = list(typed.unique())
    identities = identify([Listed(name, kind) for name in names], tool="")
    return typed.map({name: identity.name for name, identity in zip(names, identities, strict=True)})


def non_negative_numbers(sheet: Sheet, column: int, decimal: str | None) -> pd.Series:
    """Read a column of numbers, and refuse any below zero."""
    numbers = sheet.numbers(column, may_pass_1000=True, decimal=decimal)
    is_negative = numbers < 0
    if is_negative.any():
        raise sheet.complain(column, is_negative, "is below zero. Leave a missing figure empty.")
    return numbers
