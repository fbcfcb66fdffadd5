"""Finding a study's class by its name, and refusing a project's class that could not make a sound run."""

import inspect
import traceback
from collections.abc import Mapping
from typing import Any

from pqlab import discovery, project_code
from pqlab.errors import PqlabError, nearest_name, unknown_name
from pqlab.project_code import ProjectCodeError
from pqlab.store.format import IDLE
from pqlab.study.base import PROFILES, Study
from pqlab.study.parameters import StudyParameters
from pqlab.study.yielded_rows import is_reserved_column

# `pqlab.run` takes these beside the study's parameters.
_ARGUMENTS_OF_RUN = ("study", "out", "testbed", "profile", "path")
_SIMILAR_ENOUGH_FOR_A_TYPO = 0.8


def find_study(typed_name: str) -> type[Study[Any]]:
    """Find a built-in study or one of the project's, by its name in any letter case."""
    name = discovery.find_name(typed_name)
    study = discovery.find_subclass(name, "study", Study)
    if study is None:
        nearest = nearest_name(name, discovery.built_in_names(), _SIMILAR_ENOUGH_FOR_A_TYPO)
        raise ProjectCodeError(
            f"{project_code.PACKAGE}/{name} defines no subclass of Study or CommandStudy. To add to a built-in "
            f"study, name the file after it, such as {nearest or discovery.built_in_names()[0]}.py. "
            "Start the name of a helper file with an underscore."
        )
    if name not in discovery.built_in_names():
        _check_class(study)
    return study


def make_study(typed_name: str, profile: str, settings: Mapping[str, Any]) -> Study[Any]:
    """Find a study, and check its parameters and its cells."""
    study_class = find_study(typed_name)
    if study_class.name in discovery.built_in_names():
        return study_class(profile, settings)
    with project_code.errors_located():
        study = study_class(profile, settings)
        _check_cells(study)
    return study


def refuse_misspelt_argument(typed_name: str, settings: Mapping[str, Any]) -> None:
    """Refuse a setting that is no parameter of the study, but is nearly an argument of `pqlab.run`."""
    parameter_names = find_study(typed_name).Parameters.model_fields
    for key in settings:
        meant = nearest_name(key, [*parameter_names, *_ARGUMENTS_OF_RUN, "note"], _SIMILAR_ENOUGH_FOR_A_TYPO)
        if meant and meant not in parameter_names:
            raise PqlabError(f"run: unknown argument '{key}'. Did you mean '{meant}'?")


def _check_class(study: type[Study[Any]]) -> None:
    problem = _missing_method(study) or _misspelt_attribute(study) or _unusable_parameters(study)
    if problem:
        raise ProjectCodeError(f"{_place_of(study)}: {problem}")


def _missing_method(study: type[Study[Any]]) -> str:
    if not study.__abstractmethods__:
        return ""
    method = min(study.__abstractmethods__)
    typo = nearest_name(method, vars(study), _SIMILAR_ENOUGH_FOR_A_TYPO)
    remedy = f"Is `{typo}` a misspelling of it?" if typo else "Add it."
    return f"{study.__name__} has no method `{method}`. {remedy}"


def _misspelt_attribute(study: type[Study[Any]]) -> str:
    """An attribute such as `titel` would be ignored without a word. Helper methods may have any name."""
    settable = [name for name in Study.__annotations__ if name not in vars(study)]
    for name, value in vars(study).items():
        if name.startswith("_") or hasattr(Study, name) or name == "name" or inspect.isroutine(value):
            continue
        meant = nearest_name(name, settable, _SIMILAR_ENOUGH_FOR_A_TYPO)
        if meant and not name.isupper():
            return f"a study has no attribute `{name}`. Did you mean `{meant}`?"
    for name, annotation in inspect.get_annotations(study).items():
        if getattr(annotation, "__metadata__", None):
            return f"`{name}` is declared on the study itself. Move it into the nested class `Parameters`."
    return ""


def _unusable_parameters(study: type[Study[Any]]) -> str:
    inherited = next(base.Parameters for base in study.__mro__ if base.__module__.startswith("pqlab."))  # type: ignore[attr-defined]
    if not (isinstance(study.Parameters, type) and issubclass(study.Parameters, inherited)):
        base_name = "Study" if inherited is StudyParameters else study.__base__.__name__  # type: ignore[union-attr]
        return f"`Parameters` must build on pqlab's. Write `class Parameters({base_name}.Parameters):`."
    fields = study.Parameters.model_fields
    for name in fields:
        if name in _ARGUMENTS_OF_RUN:
            return f"`{name}` is an option of `pqlab run`, so no parameter may have that name. Rename it."
        if name in inherited.model_fields and name in study.Parameters.grid_names():
            return f"`{name}` is one of pqlab's own parameters, and takes a single value. Remove its `Grid`."
        if name != name.casefold():
            return f"parameters may be typed in any letter case, so write `{name}` in lower case."
    for profile, settings in study.profiles.items():
        if profile not in PROFILES:
            return f"in `profiles`: {unknown_name('profile', profile, PROFILES)}"
        try:
            study.Parameters.check_keys(settings)
        except PqlabError as error:
            return f"in `profiles`: {error}"
    return ""


def _check_cells(study: Study[Any]) -> None:
    cells = [cell for cell in study.cells() if cell != IDLE]
    place = _place_of(type(study))
    if not cells:
        raise ProjectCodeError(f"{place}: `cells` returned none. Return a dict for each point of the grid.")
    raw_columns = {column for schema in study.schemas.values() for column in schema.names}
    seen = set()
    for cell in cells:
        if not isinstance(cell, dict) or cell.keys() != cells[0].keys():
            raise ProjectCodeError(
                f"{place}: each cell must be a dict with the same keys, and {cell!r} is not."
            )
        for column, value in cell.items():
            if column in raw_columns or is_reserved_column(column):
                raise ProjectCodeError(
                    f"{place}: pqlab's tables already have a column `{column}`. Rename it."
                )
            if not isinstance(value, str | int | float):
                raise ProjectCodeError(
                    f"{place}: a cell's `{column}` must be text or a number, not {value!r}."
                )
        values = frozenset(cell.items())
        if values in seen:
            raise ProjectCodeError(f"{place}: the cell {cell} appears twice. Raise `repetitions` instead.")
        seen.add(values)


def _place_of(study: type) -> str:
    _, line = inspect.getsourcelines(study)
    return project_code.describe_place(traceback.FrameSummary(inspect.getfile(study), line, ""))
