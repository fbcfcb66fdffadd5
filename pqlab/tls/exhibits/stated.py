"""A caption's sentences on an import's power and intervals, made from the labels in its table of `cells`."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pqlab.analysis.estimates import UNKNOWN_SCOPE
from pqlab.analysis.power import NOT_MEASURED, SHARED
from pqlab.analysis.summary import source_column
from pqlab.text.formatting import listed

_ROLES = {"energy_source": "the server", "client_energy_source": "the client"}


def intervals_note(cells: pd.DataFrame, metrics: Sequence[str], marks: str) -> str:
    """Say where the intervals of `metrics` come from, if they have any. The sentence starts with `marks`."""
    if not any(f"{metric}_ci_low" in cells for metric in metrics):
        return ""
    scopes = set(cells["interval_scope"])
    scope = scopes.pop() if len(scopes) == 1 else UNKNOWN_SCOPE
    ending = "" if scope in ("", UNKNOWN_SCOPE) else f", which hold {scope}"
    return f"{marks} the import's own 95% intervals{ending}."


def power_note(cells: pd.DataFrame, metrics: Iterable[str]) -> str:
    """Name the sensor or the model behind those `metrics` that are power or energy, if the file names one."""
    shown_sources = {source_column(metric) for metric in metrics}
    roles_by_description: dict[str, list[str]] = {}
    for column, role in _ROLES.items():
        if column not in shown_sources:
            continue
        description = _describe_source(cells.iloc[0], column)
        if description:
            roles_by_description.setdefault(description, []).append(role)
    notes = [f"Power on {listed(roles)} is {words}." for words, roles in roles_by_description.items()]
    if notes and ends_share_a_machine(cells):
        notes.append("Client and server share a machine, so power and energy cover both.")
    return " ".join(notes)


def ends_share_a_machine(cells: pd.DataFrame) -> bool:
    """Whether the file says that one machine's energy covers both the client and the server."""
    return bool((cells.filter(["energy_covers", "client_energy_covers"]) == SHARED).any(axis=None))


def _describe_source(cell: pd.Series, column: str) -> str:
    source = str(cell.get(column, NOT_MEASURED))
    method = cell.get(column.replace("_source", "_method"))
    if source == NOT_MEASURED:
        return ""
    if method:
        return f"{source} from {method}"
    return "" if source == "imported" else source
