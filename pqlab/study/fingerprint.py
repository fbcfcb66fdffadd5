"""A hash of the code with which a project's study measures, so that a changed measurement cannot resume."""

import hashlib
import inspect
from types import CodeType, FunctionType
from typing import Any

from pqlab import project_code

_MEASURING_METHODS = ("measure", "command", "cells")
_CONSTANT_TYPES = (str, bytes, int, float, tuple, list, dict)


def code_sha256(study: type) -> str | None:
    """Hash the study's measuring methods, with the project's functions and constants that they use.

    Claims, tables, exhibits and the title are left out, so they may change in mid-run. The result is `None` for
    a built-in study, whose measuring code is the agent's.
    """
    if not _is_project_code(study):
        return None
    sources: dict[str, str] = {}
    for name in _MEASURING_METHODS:
        _add_source(sources, study, name, inspect.getattr_static(study, name, None))
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


def _add_source(sources: dict[str, str], study: type, name: str, value: Any) -> None:
    if name in sources:
        return
    if isinstance(value, staticmethod | classmethod):
        value = value.__func__
    if isinstance(value, _CONSTANT_TYPES):
        # The text of an object such as a function holds an address, which differs in every process.
        if " at 0x" not in repr(value):
            sources[name] = repr(value)
    elif isinstance(value, FunctionType) and _is_project_code(value):
        sources[name] = inspect.getsource(value)
        for used in _names_used(value.__code__):
            own_attribute = _project_attribute(study, used)
            _add_source(sources, study, used, value.__globals__.get(used, own_attribute))


def _project_attribute(study: type, name: str) -> Any:
    """A method or constant that the study reaches through `self`, unless it is pqlab's or only a label."""
    if name in ("name", "title", "caveat"):
        return None
    for base in study.__mro__:
        if _is_project_code(base) and name in vars(base):
            return vars(base)[name]
    return None


def _names_used(code: CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # A nested function or a generator expression.
            names |= _names_used(constant)
    return names


def _is_project_code(definition: Any) -> bool:
    return bool(definition.__module__.startswith(f"{project_code.PACKAGE}."))
