"""`@public`, which turns a wrong call of a public function into one line that names the argument."""

import functools
import inspect
import os
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

from pqlab.errors import ArgumentError, unknown_name
from pqlab.interrupts import interrupt_in_one_line

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_MOST_QUOTED_CHARACTERS = 40
# papermill passes `-p NAME true` as text, which works as it is meant.
_TEXTS_MEANT_AS_TRUE = ("true", "yes", "y", "on", "1")
_TYPES_IN_WORDS: dict[type, str] = {
    str: "text in quotes",
    Path: "a path in quotes",
    float: "a number",
    int: "a whole number",
    bool: "True or False",
    Iterable: "a list",
    Sequence: "a list",
    Mapping: "a dictionary",
}
# What passes for an annotated type, such as numpy's numbers.
_WIDER_TYPES: dict[type, type] = {Path: os.PathLike, float: Real, int: Integral, Sequence: Iterable}


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a function report a misspelt, missing or ill-typed argument, or an interrupt, in one line."""
    signature = inspect.signature(function)
    name = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        try:
            given = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ArgumentError(f"{name}: {_why_unbound(signature, kwargs, error)}") from None
        _refuse_text_for_a_switch(name, given)
        try:
            with interrupt_in_one_line():
                return function(*args, **kwargs)
        except (TypeError, AttributeError) as error:
            # Types are looked at only after a failure, since many values work that an annotation does not list.
            problem = _wrong_type(given)
            if not problem:
                raise
            raise ArgumentError(f"{name}: {problem}") from error

    return checked


def _refuse_text_for_a_switch(function_name: str, given: inspect.BoundArguments) -> None:
    """Refuse text such as "no" for a True/False argument. Python would take it as true, and nothing would fail."""
    for name, value in given.arguments.items():
        if not isinstance(value, str) or not value or value.strip().casefold() in _TEXTS_MEANT_AS_TRUE:
            continue
        allowed = set(_annotated_types(given.signature.parameters[name]))
        if allowed - {types.NoneType} == {bool}:
            raise ArgumentError(
                f"{function_name}: `{name}` takes True or False, without quotes, and got {_value_in_words(value)}."
            )


def _why_unbound(signature: inspect.Signature, keywords: Iterable[str], error: TypeError) -> str:
    """Say why a call's arguments do not fit a signature, and what the function takes."""
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]
    names = [parameter.name for parameter in parameters if not _takes_many(parameter)]
    if not parameters:
        return "it takes no arguments."
    takes_any_keyword = parameters[-1].kind is inspect.Parameter.VAR_KEYWORD
    unknown = [keyword for keyword in keywords if keyword not in names]
    if unknown and not takes_any_keyword:
        return unknown_name("argument", unknown[0], names)
    return f"{error}. Its arguments are ({', '.join(map(_as_written, parameters))})."


def _takes_many(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _as_written(parameter: inspect.Parameter) -> str:
    """Write a parameter as a call would give it, such as `out=...` for one that must be named."""
    if parameter.kind is parameter.KEYWORD_ONLY:
        return f"{parameter.name}=..."
    return "..." if _takes_many(parameter) else parameter.name


def _wrong_type(given: inspect.BoundArguments) -> str:
    """Describe the first argument that is of none of its annotated types. Empty if there is none."""
    for name, value in given.arguments.items():
        parameter = given.signature.parameters[name]
        allowed = _annotated_types(parameter)
        if not allowed or any(isinstance(value, _WIDER_TYPES.get(kind, kind)) for kind in allowed):
            continue
        return f"`{name}` takes {_types_in_words(allowed)}, and got {_value_in_words(value)}."
    return ""


def _annotated_types(parameter: inspect.Parameter) -> list[type]:
    """List the classes of a parameter's annotation. Empty if it does not plainly name any."""
    annotation = parameter.annotation
    if annotation is parameter.empty or _takes_many(parameter):
        return []
    is_union = get_origin(annotation) in (Union, types.UnionType)
    members = get_args(annotation) if is_union else (annotation,)
    classes = [get_origin(member) or member for member in members]
    are_plain = all(isinstance(kind, type) and kind is not Any for kind in classes)
    return classes if are_plain else []


def _types_in_words(allowed: Sequence[type]) -> str:
    kinds = [kind for kind in allowed if kind is not types.NoneType]
    if Path in kinds:  # "A path in quotes" covers text.
        kinds = [kind for kind in kinds if kind is not str]
    return " or ".join(dict.fromkeys(map(_type_in_words, kinds)))


def _type_in_words(kind: type) -> str:
    if kind in _TYPES_IN_WORDS:
        return _TYPES_IN_WORDS[kind]
    return getattr(kind, "described_as", f"a {kind.__name__}")


def _value_in_words(value: object) -> str:
    if value is None or isinstance(value, str | int | float):
        return repr(value)[:_MOST_QUOTED_CHARACTERS]
    return getattr(type(value), "described_as", f"a {type(value).__name__}")
