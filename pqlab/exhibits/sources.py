"""Whether a number in a table was measured, or is estimated, imported or published."""

import re
from collections.abc import Sequence

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.run import Run

MEASURED = "measured"
ESTIMATED = "estimated"

# Wider than pqlab's own names, since users derive columns such as `energy_j` from them.
_POWER_OR_ENERGY = re.compile(r"energy|(?<![a-z])(power|joules?|watts?|[muμ]j|mw)(?![a-z])", re.IGNORECASE)
_ABOUT_ENERGY = ("_trials", "_source", "_method", "_note", "_covers")
# Columns that stand in a measured table for comparison.
_SOURCES_BY_PREFIX = {"published_": "published", "standard_": "published", "predicted_": "predicted"}


def energy_source_column(column: str) -> str | None:
    """Name the column that labels a power or an energy. `None` for a column that is neither."""
    if not _POWER_OR_ENERGY.search(column) or column.endswith(_ABOUT_ENERGY):
        return None
    return "client_energy_source" if "client" in column.casefold() else "energy_source"


def labels_its_energy(rows: pd.DataFrame) -> bool:
    """Whether a table has a power or an energy, and the column that gives the source of each."""
    names = set(map(str, rows.columns))
    label_columns = set(filter(None, map(energy_source_column, names)))
    return bool(label_columns) and label_columns <= names


def energy_sources(column: str, rows: pd.DataFrame, sets: Sequence[Results]) -> set[str]:
    """Find where a column's power or energy came from: by the rows' own labels, or else by those of `sets`."""
    label_column = energy_source_column(column)
    if label_column is None:
        return set()
    for name in (label_column, "power_source"):
        if name in list(rows.columns):
            return _labels_in(rows[[name]].to_numpy().ravel())
    labels = []
    for results in sets:
        if isinstance(results, Run):
            labels.append(results.energy_labels()[label_column])
        else:
            labels.extend(results.table("summary").get(label_column, ()))
    return _labels_in(labels)


def source_of(column: str, row: pd.DataFrame, results: Results) -> str:
    """Say in a word or two where the value of a column came from, in a table of one row."""
    for prefix, source in _SOURCES_BY_PREFIX.items():
        if column.startswith(prefix):
            return source
    # A fit of energy has no `source`, and its every column rests on that energy.
    stated = _labels_in(row.get("source", row.get("energy_source", ())))
    labels = energy_sources(column, row, [results]) or stated or {MEASURED}
    if ESTIMATED in stated:
        labels.add(ESTIMATED)
    if not isinstance(results, Run):  # Whatever its file states, pqlab did not measure it.
        labels.discard(MEASURED)
        labels.add("imported" if isinstance(results, Imported) else "published")
    return " and ".join(sorted(labels))


def _labels_in(cells: Sequence[object]) -> set[str]:
    """A label such as "estimated and measured" stands for several hosts."""
    labels = set()
    for cell in set(cells):
        if isinstance(cell, str) and cell != NOT_MEASURED:
            labels.update(cell.split(" and "))
    return labels
