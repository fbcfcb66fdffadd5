"""Sorting a table's rows as a study lists its cells."""

from collections.abc import Mapping, Sequence

import pandas as pd


def sorted_by(table: pd.DataFrame, keys: Sequence[str], orders: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Sort by `keys`: a column that `orders` lists the values of in that order, and any other by its values."""

    def rank(column: pd.Series) -> pd.Series:
        if column.name in orders:
            return column.map(orders[column.name].index)
        return column

    # A categorical column would sort in the order of its categories, which is arbitrary.
    as_text = {key: str for key in keys if not pd.api.types.is_numeric_dtype(table[key])}
    return table.astype(as_text).sort_values(list(keys), key=rank, ignore_index=True)
