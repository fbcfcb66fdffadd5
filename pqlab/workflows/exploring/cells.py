"""The cells of some runs, imports and published sets of one study, in one table and under common names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits.cell_rows import Where, cells_where
from pqlab.results.base import Results
from pqlab.results.names import distinct_name
from pqlab.store.imports import NOT_STATED
from pqlab.studies.network.link import describe_link
from pqlab.studies.network.published import PublishedNetwork
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.text.formatting import as_typed, counted, short_name, suite_name

SET = "(set)"
"""The column that says which set a row is of, by its position. No study's own column has such a name."""


@dataclass(frozen=True)
class Layout:
    """The columns that tell a study's cells apart, by where a figure shows them."""

    of_rows: Sequence[str]
    of_panels: Sequence[str] = ()


_LAYOUTS = {
    "handshakes": Layout(["suite"], ["concurrency"]),
    "network": Layout(["suite", "handshake", "concurrency"], ["link"]),
    "primitives": Layout(["algorithm"], ["host", "operation"]),
    "sidecar": Layout(["deployment", "suite", "ca"], ["connection"]),
    "registration": Layout(["deployment", "suite", "ca", "n2"], ["connection", "delay_ms", "burst"]),
    "harness": Layout(["harness", "suite"], ["concurrency"]),
    "load": Layout(["suite"]),
}
_PLAIN_HANDSHAKE = "plain"
_WORDS = {"ca": "CA {}", "connection": "{} connections", "n2": "N2 {}"}
_WITHOUT_TLS = "none"
"""The algorithms of the registration study's deployment `plain`."""
_LEFT_UNSAID = {("handshake", _PLAIN_HANDSHAKE), ("suite", _WITHOUT_TLS), ("ca", _WITHOUT_TLS)}


@dataclass(frozen=True)
class Cells:
    """A row for each cell of each of some sets of results."""

    sets: Sequence[Results]
    rows: pd.DataFrame
    layout: Layout

    @classmethod
    def of(cls, sets: Sequence[Results]) -> "Cells":
        """Gather the cells of one or more sets, which must be of one study."""
        if not sets:
            raise PqlabError("this exhibit needs at least one run. Get one from `pqlab.load`.")
        for results in sets:
            if results.study != sets[0].study:
                raise PqlabError(
                    f"{sets[0].name} holds {sets[0].study} and {results.name} holds {results.study}. "
                    "Give results of one study."
                )
        frames = [_cells_of(results).assign(**{SET: position}) for position, results in enumerate(sets)]
        rows = pd.concat(frames, ignore_index=True)
        layout = _telling_apart(_LAYOUTS.get(sets[0].study) or _own_layout(sets, rows), sets, rows)
        for factor in (*layout.of_rows, *layout.of_panels):
            rows[factor] = _plain_values(rows, factor)
        return cls(sets, rows, layout)

    @property
    def study(self) -> str:
        return self.sets[0].study

    @property
    def factors(self) -> list[str]:
        """The columns that tell the cells apart."""
        return [*self.layout.of_rows, *self.layout.of_panels]

    @property
    def is_built_in(self) -> bool:
        return self.study in _LAYOUTS

    def name_of_set(self, position: int) -> str:
        return distinct_name(self.sets[position], self.sets)

    def rows_of_set(self, position: int) -> pd.DataFrame:
        return self.rows[self.rows[SET] == position]

    def has_values(self, column: str) -> bool:
        return column in self.rows and bool(self.rows[column].notna().any())

    def limited_to(self, where: Where | None) -> "Cells":
        """Keep the cells that `where` asks for."""
        columns = self.factors
        if self.is_built_in and "suite" in columns:
            columns += [column for column in ("kem", "signature") if column in self.rows]
        return replace(self, rows=cells_where(self.rows, where, columns))

    def ranks(self, factor: str) -> pd.Series:
        """Give each row the place that its value has in `values_of`, to sort by."""
        rank_of_value = {value: rank for rank, value in enumerate(self.values_of(factor))}
        return self.rows[factor].map(rank_of_value)

    def values_of(self, factor: str, position: int | None = None) -> list[Any]:
        """List a factor's values in one set or in all. Numbers are sorted, and names keep the tables' order."""
        rows = self.rows if position is None else self.rows_of_set(position)
        values = list(dict.fromkeys(rows[factor]))
        names = [value for value in values if isinstance(value, str)]
        return sorted(set(values) - set(names)) + names

    def names(self, factors: Sequence[str]) -> pd.Series:
        """Name each row by its values of `factors`."""
        names = []
        for _, row in self.rows[list(factors)].iterrows():
            parts = [self._in_words(factor, row[factor]) for factor in factors]
            names.append(", ".join(filter(None, parts)))
        return pd.Series(names, index=self.rows.index, dtype=object)

    def _in_words(self, factor: str, value: Any) -> str:
        """Write a factor's value so that it can stand without the factor's name, such as "4 clients"."""
        if not self.is_built_in:
            return value if isinstance(value, str) else f"{factor} = {as_typed(value)}"
        if value == NOT_STATED or (factor, value) in _LEFT_UNSAID:
            return ""
        if factor == "concurrency":
            return counted(value, "client")
        return _WORDS.get(factor, "{}").format(value) if isinstance(value, str) else f"{factor} = {value}"


def _cells_of(results: Results) -> pd.DataFrame:
    # A paper's summary has the paper's own names and layout.
    cells = results.trials() if results.is_published else results.table("summary")
    cells = cells.rename(columns=str)
    if isinstance(results, PublishedNetwork):
        links = [describe_link(Conditions(mtu=mtu)) for mtu in cells["mtu"]]
        cells = cells.assign(link=links, handshake=_PLAIN_HANDSHAKE)
    if results.study in _LAYOUTS and {"kem", "signature"} <= set(cells):
        suites = [_suite(*suite) for suite in zip(cells["kem"], cells["signature"], strict=True)]
        cells = cells.assign(suite=suites)
    return cells


def _suite(kem: str, signature: str) -> str:
    if signature in (NOT_STATED, _WITHOUT_TLS):
        return short_name(str(kem), "kem")
    return suite_name(str(kem), str(signature))


def _own_layout(sets: Sequence[Results], rows: pd.DataFrame) -> Layout:
    """Give each value of a study's last parameter a panel, if it has another for the rows."""
    columns = [column for column in _cell_columns(sets) if column in rows]
    if len(columns) < 2:
        return Layout(columns)
    return Layout(columns[:-1], columns[-1:])


def _cell_columns(sets: Sequence[Results]) -> list[str]:
    columns: list[str] = []
    for results in sets:
        columns += [*results.cell_columns, *results.comparison_rules.origin_columns]
    return list(dict.fromkeys(columns))


def _telling_apart(layout: Layout, sets: Sequence[Results], rows: pd.DataFrame) -> Layout:
    """Add columns to the rows' names until no two cells of a set are alike, or two would share a mark."""
    columns = [name for name in (SET, *layout.of_rows, *layout.of_panels) if name in rows]
    text_columns = rows.select_dtypes(exclude="number").columns
    added = []
    for candidate in [*_cell_columns(sets), *text_columns]:
        alike = _count_alike(rows, columns)
        if not alike:
            break
        if (
            candidate in rows
            and candidate not in columns
            and _count_alike(rows, [*columns, candidate]) < alike
        ):
            columns.append(candidate)
            added.append(candidate)
    if _count_alike(rows, columns):
        raise PqlabError(
            "nothing says which columns tell these cells apart. Choose a run of the study too, or give the "
            "table a column that names each row."
        )
    return replace(layout, of_rows=[*layout.of_rows, *added])


def _count_alike(rows: pd.DataFrame, columns: list[str]) -> int:
    return int(rows[columns].astype(str).duplicated().sum())


def _plain_values(rows: pd.DataFrame, factor: str) -> pd.Series:
    """Make a factor's values Python's own numbers and text, which the explorer can write as code."""
    values = rows[factor].tolist() if factor in rows else [None] * len(rows)
    return pd.Series([_plain(value) for value in values], index=rows.index, dtype=object)


def _plain(value: Any) -> str | float:
    if not pd.api.types.is_scalar(value):
        return as_typed(value)
    if pd.isna(value):
        return NOT_STATED
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | float) else str(value)
