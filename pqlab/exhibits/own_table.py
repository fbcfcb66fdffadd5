"""A user's DataFrame as a table for a paper, however it was grouped or pivoted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis.summary import source_column
from pqlab.errors import PqlabError
from pqlab.exhibits.sources import ESTIMATED, energy_source_column, energy_sources
from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.text.formatting import MISSING, as_typed, formatted_column, is_p_value, p_value
from pqlab.text.headings import heading_of

_MOST_ROWS = 500
_MOST_COLUMNS = 200
_ENDS = ("_ci_low", "_ci_high")


@dataclass(frozen=True)
class _Column:
    """A column of the DataFrame, or a level of its index."""

    path: tuple[str, ...]
    """Its name at each level of the headings."""
    values: pd.Series
    is_key: bool = False
    """Whether it names the rows. Such values are never rounded."""

    @property
    def is_numeric(self) -> bool:
        return bool(pd.api.types.is_numeric_dtype(self.values))

    @property
    def name(self) -> str:
        """The path joined by spaces. Any `_ci_low` or `_ci_high` in it is moved to the end."""
        name = " ".join(filter(None, self.path))
        for end in _ENDS:
            if any(part.endswith(end) for part in self.path):
                return name.replace(end, "") + end
        return name


def table_of(key: str, data: pd.DataFrame | pd.Series, sets: Sequence[Results]) -> Table:
    """Round a DataFrame's numbers, join their intervals to them, and label those that are estimated.

    Args:
        key: The name of the table's files.
        data: The rows. A column `NAME` has its interval in `NAME_ci_low` and `NAME_ci_high`.
        sets: The results that they came from, which know how their energy was found.
    """
    frame = _as_frame(data)
    _require_printable_size(frame)
    key_names = {"repetition", "trial"}.union(*(results.cell_columns for results in sets))
    columns = [*_index_columns(frame.index), *_value_columns(frame, key_names)]
    flat = pd.concat([column.values for column in columns], axis="columns", ignore_index=True)
    flat.columns = [column.name for column in columns]

    by_name = {column.name: column for column in columns}
    shown = [column for column in columns if not _is_joined(column.name, by_name)]
    headings = [_headings(column, flat, sets) for column in shown]
    cells_by_column = [_cells(column, by_name, flat, sets) for column in shown]
    rows = [list(row) for row in zip(*cells_by_column, strict=True)]
    are_numbers = [column.is_numeric and not column.is_key for column in shown]
    text_columns = are_numbers.index(True) if True in are_numbers else len(shown)
    return Table(key, "", headings, rows, _with_source_columns(flat, sets), text_columns)


def _as_frame(data: pd.DataFrame | pd.Series) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    name = "value" if data.name is None else data.name
    return data.to_frame(name)


def _require_printable_size(frame: pd.DataFrame) -> None:
    rows, columns = frame.shape
    if not columns:
        raise PqlabError("this DataFrame has no columns, so there is nothing to print. Check its filter.")
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise PqlabError(
            f"a paper's table may have {_MOST_ROWS} rows and {_MOST_COLUMNS} columns, and this has {rows:,} and "
            f"{columns:,}. Filter or group it first, or save it with its own `to_csv`."
        )


def _index_columns(index: pd.Index) -> list[_Column]:
    """An index of whole numbers that has no name only counts the rows, and is left out."""
    if index.nlevels == 1 and index.name is None and pd.api.types.is_integer_dtype(index):
        return []
    columns = []
    for level, name in enumerate(index.names):
        values = pd.Series(index.get_level_values(level))
        columns.append(_Column(("" if name is None else str(name),), values, is_key=True))
    return columns


def _value_columns(frame: pd.DataFrame, key_names: set[str]) -> list[_Column]:
    columns = []
    for position, label in enumerate(frame.columns):
        values = frame.iloc[:, position].reset_index(drop=True).infer_objects()
        path = _path(label, frame.columns.names)
        columns.append(_Column(path, values, is_key=" ".join(path).strip() in key_names))
    return columns


def _path(label: Hashable, level_names: Sequence[Hashable]) -> tuple[str, ...]:
    """A pivoted number, such as a concurrency of 10, means nothing without its level's name."""
    if not isinstance(label, tuple) or len(label) != len(level_names):
        label = (label,)
    path = []
    for part, level_name in zip(label, level_names, strict=True):
        if level_name is None or isinstance(part, str):
            path.append(as_typed(part))
        else:
            path.append(f"{heading_of(str(level_name))} = {as_typed(part)}")
    return tuple(path)


def _has_interval(name: str, by_name: dict[str, _Column]) -> bool:
    parts = [by_name.get(part) for part in (name, *(name + end for end in _ENDS))]
    return all(part and part.is_numeric for part in parts)


def _is_joined(name: str, by_name: dict[str, _Column]) -> bool:
    """Whether a column is an interval's end that is printed beside its value."""
    return any(name.endswith(end) and _has_interval(name.removesuffix(end), by_name) for end in _ENDS)


def _headings(column: _Column, flat: pd.DataFrame, sets: Sequence[Results]) -> tuple[str, str]:
    """Give a column's group and its own heading."""
    parts = []
    for part in filter(None, column.path):
        remark = _estimate_remark(part, flat, sets) if column.is_numeric else ""
        parts.append(_in_words(part, remark))
    *groups, heading = parts or [""]
    return ", ".join(groups), heading


def _in_words(name: str, remark: str) -> str:
    """Spell out a name such as `latency_ms`. A heading that the user has written stays as it is."""
    first_word = name.partition("_")[0]
    is_code = any(map(str.isdigit, first_word))  # Such as `x25519` or `p95`, which keep their case.
    if name.isidentifier() and name.islower() and not is_code:
        return heading_of(name, remark)
    return f"{name} ({remark})" if remark else name


def _estimate_remark(name: str, flat: pd.DataFrame, sets: Sequence[Results]) -> str:
    """Give "estimated" or "partly estimated" for such a power or energy, unless its name says so."""
    sources = energy_sources(name, flat, sets)
    if ESTIMATED not in sources or ESTIMATED in name.casefold():
        return ""
    return ESTIMATED if len(sources) == 1 else f"partly {ESTIMATED}"


def _cells(
    column: _Column, by_name: dict[str, _Column], flat: pd.DataFrame, sets: Sequence[Results]
) -> list[str]:
    if column.is_numeric and not column.is_key:
        return _number_cells(column, by_name)
    return [_labelled_metric(text, flat, sets) for text in _word_cells(column)]


def _word_cells(column: _Column) -> list[str]:
    if column.values.dtype == object and not column.is_key:  # Numbers among words are rounded too.
        return formatted_column(column.values.to_frame("value"), "value")
    # `isna` gives an array for a cell that holds a list.
    return [MISSING if pd.isna(value) is True else as_typed(value) for value in column.values.tolist()]


def _number_cells(column: _Column, by_name: dict[str, _Column]) -> list[str]:
    if is_p_value(column.name):
        return [p_value(value) for value in column.values]
    numbers = {"value": column.values}
    if _has_interval(column.name, by_name):
        numbers |= {f"value{end}": by_name[column.name + end].values for end in _ENDS}
    elif pd.api.types.is_integer_dtype(column.values):
        return [MISSING if pd.isna(count) else f"{count:,}" for count in column.values.tolist()]
    return formatted_column(pd.DataFrame(numbers), "value")


def _labelled_metric(text: str, flat: pd.DataFrame, sets: Sequence[Results]) -> str:
    """Label a cell that names one of pqlab's energies, as in a table with a row for each metric."""
    remark = _estimate_remark(text, flat, sets) if source_column(text) != "source" else ""
    return f"{text} ({remark})" if remark else text


def _with_source_columns(flat: pd.DataFrame, sets: Sequence[Results]) -> pd.DataFrame:
    """Make the bare CSV file say where its energy came from, as pqlab's own do."""
    labels = {}
    for name in flat.columns:
        label_column = energy_source_column(name)
        sources = energy_sources(name, flat, sets)
        if label_column and sources and label_column not in flat:
            labels[label_column] = " and ".join(sorted(sources))
    return flat.assign(**labels)
