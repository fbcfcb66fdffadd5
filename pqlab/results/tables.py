"""`@table`, which adds a table to the results of a study."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

import pandas as pd

from pqlab import discovery
from pqlab.errors import PqlabError

TableFunction = TypeVar("TableFunction", bound=Callable[[Any], pd.DataFrame])


@dataclass(frozen=True)
class TableDefinition(discovery.Definition):
    """A table as `@table` recorded it."""

    when: Callable[[Any], object] | None
    if_empty: str


@overload
def table(function: TableFunction, /) -> TableFunction: ...
@overload
def table(
    *, when: Callable[[Any], object] | None = None, if_empty: str = ""
) -> Callable[[TableFunction], TableFunction]: ...


def table(function: Any = None, /, *, when: Callable[[Any], object] | None = None, if_empty: str = "") -> Any:
    """Register a function `f(run)` that returns a DataFrame, as the table with the function's name.

    `run.table(NAME)` and `pqlab show RUN --table NAME` then give it. It is computed once, when first asked for.
    A study of your own may define `trials` or `summary`, which replaces the default table of that name.

    Args:
        function: The function, when the decorator is written without brackets.
        when: A function of the run. If it is given, only runs for which it is true have the table.
        if_empty: Why the table may have no rows. `pqlab show` then prints this sentence.
    """

    def register(decorated: TableFunction) -> TableFunction:
        if not callable(decorated):
            raise PqlabError("`@table` takes its name from the function. Write it without brackets.")
        discovery.register(decorated, TableDefinition(decorated.__name__, decorated, when, if_empty))
        return decorated

    return register if function is None else register(function)
