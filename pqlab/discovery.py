"""Finding a study's classes and decorated functions by the study's name.

A built-in study is the package `pqlab.studies.NAME`. A project's `studies/NAME.py` or `studies/NAME/` adds to
the built-in study of that name, or else is a study of its own. Both are searched in the same way.
"""

import importlib
import inspect
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar

from pqlab import project_code
from pqlab.errors import PqlabError, choose

Part = Literal["study", "run", "tables", "claims", "published", "imported", "exhibits"]
"""A file name that every built-in study uses. Only the file asked for is imported, so that reading a run
loads no SSH and measuring loads no statistics."""

_BUILT_IN_PACKAGE = "pqlab.studies"
_MARKS = "pqlab_definitions"


@dataclass(frozen=True)
class Definition:
    """A function that a decorator has registered under a name."""

    name: str
    function: Callable[..., Any]

    @property
    def place(self) -> str:
        """The file and line where the function is defined."""
        code = inspect.unwrap(self.function).__code__
        return project_code.describe_place(traceback.FrameSummary(code.co_filename, code.co_firstlineno, ""))

    @property
    def is_built_in(self) -> bool:
        return self.function.__module__.startswith("pqlab.")


Found = TypeVar("Found", bound=Definition)


def built_in_names() -> list[str]:
    """List the built-in studies, in the order of the paper's sections."""
    return list(importlib.import_module(_BUILT_IN_PACKAGE).NAMES)


def study_names() -> list[str]:
    """List the built-in studies, and then the project's own."""
    built_in = built_in_names()
    own = [name for name in project_code.names() if name.casefold() not in built_in]
    return built_in + own


def find_name(typed: str) -> str:
    """Find the study that `typed` spells, in any letter case."""
    try:
        return choose("study", typed, study_names())
    except PqlabError as error:
        if project_code.folder() is None and Path(project_code.PACKAGE).is_dir():
            raise PqlabError(
                f"{error} pqlab reads {project_code.PACKAGE}/ only in a checkout, or in a folder that "
                "`pqlab new` made."
            ) from None
        raise


def has_project_code(study: str) -> bool:
    """Whether the project defines or extends this study."""
    return _project_name(study) is not None


def study_of(definition: Any) -> str | None:
    """Name the study whose folder or file holds a class or function. `None` if it lies in no study."""
    for package in (_BUILT_IN_PACKAGE, project_code.PACKAGE):
        if definition.__module__.startswith(f"{package}."):
            name: str = definition.__module__.removeprefix(f"{package}.").partition(".")[0]
            if name.startswith("_"):
                return None
            return name.casefold() if name.casefold() in built_in_names() else name
    return None


def find_subclass(study: str, part: Part, base: type) -> type[Any] | None:
    """Find the study's subclass of `base`. Classes that another of its classes builds on are passed over."""
    candidates = [
        member
        for member in _members(study, part)
        if isinstance(member, type) and issubclass(member, base) and study_of(member) == study
    ]
    leaves = [
        candidate
        for candidate in candidates
        if not any(other is not candidate and issubclass(other, candidate) for other in candidates)
    ]
    if len(leaves) > 1:
        names = " and ".join(f"{leaf.__module__}.{leaf.__name__}" for leaf in leaves)
        raise PqlabError(
            f"the study '{study}' has more than one {base.__name__}: {names}. Keep one. A new study needs a "
            f"file of its own in {project_code.PACKAGE}/, with a name that no other study has."
        )
    return leaves[0] if leaves else None


def register(function: Callable[..., Any], definition: Definition) -> None:
    """Mark a function, so that `find_definitions` returns `definition` for each study that holds it."""
    _refuse_redefinition(definition)
    earlier = getattr(function, _MARKS, [])
    setattr(function, _MARKS, [definition, *earlier])  # Decorators apply from the bottom up.


def find_definitions(study: str, part: Part, kind: type[Found], noun: str) -> list[Found]:
    """Collect the study's decorated functions of one kind, in the order of their files.

    A function that the study imports from elsewhere counts as its own. Two of one name are an error.
    """
    found: list[Found] = []
    for member in _members(study, part):
        if inspect.isfunction(member):
            found += [mark for mark in getattr(member, _MARKS, []) if isinstance(mark, kind)]
    require_distinct_names(found, noun)
    return found


def require_distinct_names(definitions: Iterable[Definition], noun: str) -> None:
    """Refuse two definitions of one name. Users may type a name in any letter case, so case is ignored."""
    by_name: dict[str, Definition] = {}
    for definition in definitions:
        earlier = by_name.setdefault(definition.name.casefold(), definition)
        if earlier is not definition:
            owner = "pqlab" if earlier.is_built_in else earlier.place
            raise name_taken(definition, noun, owner)


def name_taken(definition: Definition, noun: str, owner: str) -> PqlabError:
    """Make the error for a definition whose name `owner` already uses."""
    return project_code.ProjectCodeError(
        f"{definition.place}: the {noun} '{definition.name}' is already defined by {owner}. Rename this one."
    )


def _refuse_redefinition(definition: Definition) -> None:
    """A second `def` of one name would replace the first before `find_definitions` could see both."""
    function = inspect.unwrap(definition.function)
    earlier = function.__globals__.get(function.__name__)
    # In a notebook, running a cell again is no mistake.
    if hasattr(earlier, _MARKS) and function.__module__.startswith(f"{project_code.PACKAGE}."):
        raise name_taken(definition, "name", getattr(earlier, _MARKS)[0].place)


def _members(study: str, part: Part) -> list[Any]:
    modules = _built_in_modules(study, part)
    project_name = _project_name(study)
    if project_name:
        modules += project_code.modules(project_name)
    by_identity: dict[int, Any] = {}
    for module in modules:
        by_identity |= {id(member): member for member in vars(module).values()}
    return list(by_identity.values())


def _built_in_modules(study: str, part: Part) -> list[ModuleType]:
    name = f"{_BUILT_IN_PACKAGE}.{study}.{part}"
    if study not in built_in_names() or find_spec(name) is None:
        return []
    return project_code.import_whole(name)


def _project_name(study: str) -> str | None:
    return next((name for name in project_code.names() if name.casefold() == study.casefold()), None)
