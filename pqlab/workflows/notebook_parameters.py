"""Stops a notebook at a misspelt parameter. papermill only warns, and then runs with the default."""

import ast
import sys
from typing import Any

from pqlab.errors import PqlabError, unknown_name
from pqlab.study.finding import find_study, make_study

_PAPERMILL_CELL = "# Parameters\n"
_OWN_CELL = "# Parameters:"


def check_parameters(*names: str, study: str | None = None) -> dict[str, Any]:
    """Stop a notebook whose parameters cell, or papermill, has set a name that it does not use.

    Args:
        names: The notebook's own parameters.
        study: A study whose parameters the notebook also takes.

    Returns:
        The values that the notebook gave the study's parameters, once they too are checked.
    """
    variables = sys._getframe(1).f_globals
    study_names = list(find_study(study).Parameters.model_fields) if study else []
    known = [*names, *study_names]
    for opening in (_OWN_CELL, _PAPERMILL_CELL):
        # IPython keeps the text of every cell that ran. Only the latest counts, so a corrected mistake is forgotten.
        cells = [cell for cell in variables.get("In", []) if cell.startswith(opening)]
        assigned = _assigned_names(cells[-1]) if cells else []
        for name in assigned:
            if name not in known:
                raise PqlabError(unknown_name("parameter", name, known))
    for name in names:
        _refuse_false_as_text(name, variables.get(name))
    values = {name: variables[name] for name in study_names if name in variables}
    if study:
        make_study(study, variables.get("profile", "quick"), values)
    return values


def _refuse_false_as_text(name: str, value: object) -> None:
    """Python takes any text as true, and papermill passes `-p NAME false` as text."""
    if isinstance(value, str) and value.strip().casefold() in ("false", "no"):
        raise PqlabError(
            f"`{name}` is the text '{value}', which counts as true. Write False, without quotes."
        )


def _assigned_names(source: str) -> list[str]:
    names = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign):
            names += [target.id for target in statement.targets if isinstance(target, ast.Name)]
    return names
