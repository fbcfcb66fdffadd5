"""What the figures with a row for each cell share: limiting the cells by `where`, and naming the rows."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pqlab.errors import PqlabError, choose
from pqlab.exhibits import style
from pqlab.exhibits.selection import keep_chosen
from pqlab.printable import one_line
from pqlab.text.formatting import abridged, as_typed

Where = Mapping[str, Any]
"""For each of some columns, the value or the list of values that a cell must have there."""

_SEPARATORS = re.compile(r"(?<=\w)[-_]|\s")
_MOST_LISTED = 8
_NAME_CHARACTERS_PER_INCH = 8
"""With this many characters for each inch of the figure's width, the names take up to about half of it."""
_MOST_LINES_OF_A_NAME = 4
_LINE_IN = 0.135


def cells_where(cells: pd.DataFrame, where: Where | None, columns: Sequence[str]) -> pd.DataFrame:
    """Keep the cells that `where` asks for. A value that no cell has is an error.

    Args:
        cells: A row for each cell.
        where: What the user gave.
        columns: The columns that `where` may name.
    """
    if where is None:
        return cells
    if not isinstance(where, Mapping):
        raise PqlabError('where: give a dict of columns and their values, such as `{"concurrency": [1, 4]}`.')
    if where and not columns:
        raise PqlabError("where: this study has a single cell, so there is nothing to choose. Leave it out.")
    is_kept = pd.Series(True, index=cells.index)
    for typed_column, typed_values in where.items():
        column = choose("column", typed_column, columns)
        names = [as_typed(value) for value in cells[column].tolist()]
        distinct = set(names)
        wanted = [_spelt_as_in(distinct, as_typed(value)) for value in _as_list(typed_values)]
        if not wanted:
            raise PqlabError(f"where: the list for {column} is empty. Choose some values, or leave it out.")
        is_kept &= cells.index.isin(keep_chosen(cells, column, names, wanted).index)
    if not is_kept.any():
        raise PqlabError("no cell has all of the chosen values together. Choose more of them.")
    return cells[is_kept]


def _as_list(values: Any) -> list[Any]:
    is_one_value = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_one_value else list(values)


def _spelt_as_in(names: Iterable[str], typed: str) -> str:
    """Allow another letter case, and missing hyphens or spaces, unless that could mean two of the names."""
    alike = {name for name in names if _folded(name) == _folded(typed)}
    return alike.pop() if len(alike) == 1 else typed


def _folded(name: str) -> str:
    return _SEPARATORS.sub("", name).casefold()


def limits_sentence(all_cells: pd.DataFrame, shown: pd.DataFrame, where: Where | None) -> str:
    """Say in a caption which values `where` has limited the cells to, if it has left any cell out."""
    if where is None or len(shown) == len(all_cells):
        return ""
    limits = []
    for typed_column in where:
        column = choose("column", typed_column, map(str, shown.columns))
        values = list(dict.fromkeys(as_typed(value) for value in shown[column].tolist()))
        limits.append(f"{column} = {abridged(values, _MOST_LISTED)}")
    return f"The cells are limited to {'; '.join(limits)}."


def fitting_names(names: Iterable[str]) -> list[str]:
    """Break the rows' names into lines that leave room for the panels."""
    characters = int(_NAME_CHARACTERS_PER_INCH * style.width_in() / style.font_scale())
    return [
        textwrap.fill(one_line(name), characters, max_lines=_MOST_LINES_OF_A_NAME, placeholder="…")
        for name in names
    ]


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the positions 0, 1, 2 and so on of the y axis, from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_ylabel("")


def height_of_rows_in(names: Sequence[str]) -> float:
    """Find the height that the rows need. Each is as high as the name with the most lines."""
    return _LINE_IN * len(names) * max(name.count("\n") + 1 for name in names)
