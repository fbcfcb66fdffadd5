"""One trial's raw rows as plain arrays. On a trial of a few rows, pandas would take most of the time."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Columns(Protocol):
    """A table whose columns are found by name: a dict of arrays, or a DataFrame."""

    def __getitem__(self, name: str, /) -> Any: ...


def numbers(rows: Columns, name: str) -> NDArray[np.float64]:
    """Get a column as floats, in which a missing value is NaN."""
    return np.asarray(rows[name], dtype=float)


def is_completed(rows: Columns) -> NDArray[np.bool_]:
    """Mark the attempts or the connections whose `outcome` is `ok`."""
    return np.asarray(rows["outcome"] == "ok")
