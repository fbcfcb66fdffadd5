"""Parsing and checking what users type: testbed files, `--set` values and notebook parameters."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import pydantic
import yaml
from pydantic_core import ErrorDetails

from pqlab.errors import ArgumentError, PqlabError, unknown_name
from pqlab.user_files import SizeLimit, read_user_bytes

MOST_YAML_BYTES = 64 * 1024
MOST_YAML_VALUES = 10_000
MOST_YAML_DEPTH = 20
MOST_SETTINGS = 100
MOST_LISTED_VALUES = 100_000

_MOST_QUOTED_CHARACTERS = 60
_CHARACTERS_PER_VALUE = 100  # A long text counts as several values, since aliases may repeat it.
_FAST_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_IS_IT_RIGHT = "Is it the right one?"
# A run of white space that is followed by `KEY=`.
_BETWEEN_SETTINGS = re.compile(r"(?<!\s)\s+(?=[\w-]+\s*=)")


def read_yaml_file(file: Path) -> Any:
    """Read a user's YAML file, as `parse_yaml` does its text."""
    return parse_yaml(read_user_bytes(file, SizeLimit(MOST_YAML_BYTES, _IS_IT_RIGHT)), str(file))


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """Parse YAML into dicts, lists and text. No scalar is converted, so `no`, `010` and `10:22` stay as typed.

    Args:
        text: The YAML. Bytes may be UTF-8 or UTF-16.
        origin: Where it came from, such as a file's name, for error messages.
    """
    if len(text) > MOST_YAML_BYTES:
        raise PqlabError(f"{origin} is larger than {MOST_YAML_BYTES // 1024} KB. {_IS_IT_RIGHT}")
    _refuse_large_tree(text, origin)
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        return None if root is None else _NodeReader(origin).read(root, depth=0)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise PqlabError(f"{origin}{line}: {error.problem}. {_syntax_hint(error)}") from None
    except yaml.YAMLError:
        raise PqlabError(f"{origin} is not plain text. Save it as UTF-8.") from None
    except RecursionError:  # PyYAML's own parser gives up on very deep nesting.
        raise _too_large(origin) from None


def _syntax_hint(error: yaml.MarkedYAMLError) -> str:
    if "'\\t'" in str(error.problem):
        return "Indent with spaces, not tabs."
    if error.problem_mark and "\N{NO-BREAK SPACE}" in (error.problem_mark.buffer or ""):
        return (
            "The text has no-break spaces, as if copied from a web page. Type ordinary ones in their place."
        )
    return "Check the YAML there."


def _refuse_large_tree(text: str | bytes, origin: str) -> None:
    """Count values and levels with libyaml. PyYAML's own parser has better messages, but would take seconds."""
    values = 0
    depth = 0
    with contextlib.suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(text, Loader=_FAST_LOADER):
            if isinstance(event, yaml.NodeEvent):
                values += 1
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if values > MOST_YAML_VALUES or depth > MOST_YAML_DEPTH:
                raise _too_large(origin)


class _NodeReader:
    """Turns YAML nodes into plain values. It counts them, since a few aliases can stand for billions."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._values_read = 0

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._values_read += 1
        if isinstance(node, yaml.ScalarNode):
            self._values_read += len(node.value) // _CHARACTERS_PER_VALUE
        if self._values_read > MOST_YAML_VALUES or depth > MOST_YAML_DEPTH:
            raise _too_large(self._origin)

    def read(self, node: yaml.Node, depth: int) -> Any:
        self._count(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._read_mapping(node, depth)
        return None if node.tag.endswith(":null") else node.value

    def _read_mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}  # From `<<: *anchor`. The mapping's own keys outrank these.
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise PqlabError(f"{self._origin}, line {line}: a key must be a name. Put it in quotes.")
            self._count(key_node, depth)
            key = key_node.value
            value = self.read(value_node, depth + 1)
            if key_node.tag.endswith(":merge") and isinstance(value, dict):
                merged |= value
            elif key in own:
                raise PqlabError(f"{self._origin}, line {line}: '{key}' appears twice. Keep one.")
            else:
                own[key] = value
        return merged | own


def _too_large(origin: str) -> PqlabError:
    return PqlabError(
        f"{origin} holds more than {MOST_YAML_VALUES:,} values or {MOST_YAML_DEPTH} levels, "
        "counting what its aliases repeat. Make it smaller."
    )


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Parse `KEY=VALUE` pairs whose values are YAML.

    Args:
        texts: Each holds one pair, or several with spaces between them.
    """
    pairs = []
    for text in texts:
        pairs += _BETWEEN_SETTINGS.split(text.strip())
    if len(pairs) > MOST_SETTINGS or sum(map(len, pairs)) > MOST_YAML_BYTES:
        raise PqlabError(
            f"there are more than {MOST_SETTINGS} settings, or more than {MOST_YAML_BYTES // 1024} KB of them. "
            "Give fewer or shorter ones."
        )
    settings: dict[str, Any] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        key = key.strip()
        value = value.strip()
        if not key or not value:
            raise PqlabError(f"'{pair}' is not a setting. Write KEY=VALUE, such as concurrency=[1,4].")
        if key in settings:
            raise PqlabError(f"'{key}' is set twice. For several values write {key}=[a,b].")
        settings[key] = parse_yaml(value, f"the value of '{key}'")
    return settings


def as_list(value: Any) -> list[Any]:
    """Make a list of whatever was typed for a parameter that takes several values.

    Args:
        value: A list or another iterable, a single value, or a text with commas between its values.
    """
    if isinstance(value, str):
        without_brackets = value.strip().removeprefix("[").removesuffix("]")
        return [part.strip(" '\"") for part in without_brackets.split(",") if part.strip()]
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        values = list(itertools.islice(value, MOST_LISTED_VALUES + 1))  # It may have no end.
        if len(values) > MOST_LISTED_VALUES:
            raise PqlabError(f"a list has more than {MOST_LISTED_VALUES:,} values. Shorten it.")
        return values
    return [value]


def fold_key(key: object) -> str:
    """Write a key in snake case, so that `Min-Duration s` means `min_duration_s`.

    Args:
        key: The key as it was typed.
    """
    return re.sub(r"[\s-]", "_", str(key).strip().casefold())


class TypedModel(pydantic.BaseModel):
    """A model of what a user types. Keys may be in any letter case, and an unknown key is refused."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @classmethod
    def check(cls, typed: Any, origin: str) -> Self:
        """Validate the input, or raise a `PqlabError` that names the first mistake and its place.

        Args:
            typed: A mapping from keys to values.
            origin: Where it came from, such as a file's name. It may be empty.
        """
        try:
            return cls.model_validate(typed)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
        place = ".".join(step for step in problem["loc"] if isinstance(step, str))
        parts = [part for part in (origin, place, cls._explain_problem(problem)) if part]
        raise PqlabError(": ".join(parts))

    @classmethod
    def check_keys(cls, typed: Mapping[str, Any]) -> dict[str, Any]:
        """Rename each key to its field, and refuse one that is unknown or repeated.

        Args:
            typed: The pairs as they were typed. A value of `None` is dropped, so that the default applies.
        """
        by_field: dict[str, Any] = {}
        for key, value in typed.items():
            field = fold_key(key)
            if field not in cls.model_fields:
                raise PqlabError(cls._explain_unknown_key(key))
            if field in by_field:
                raise PqlabError(f"'{key}' appears twice. Keep one.")
            by_field[field] = value
        return {field: value for field, value in by_field.items() if value is not None}

    @pydantic.model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, typed: Any) -> Any:
        if not isinstance(typed, Mapping):
            return typed
        try:
            return cls.check_keys(typed)
        except PqlabError as error:
            raise ValueError(str(error)) from None  # pydantic adds the place to a ValueError.

    @classmethod
    def _explain_problem(cls, problem: ErrorDetails) -> str:
        return _describe_problem(problem)

    @classmethod
    def _explain_unknown_key(cls, key: str) -> str:
        return unknown_name(cls._key_noun(), key, cls.model_fields)

    @classmethod
    def _key_noun(cls) -> str:
        """What error messages call this model's keys."""
        return "key"


def _describe_problem(problem: ErrorDetails) -> str:
    """Reword one of pydantic's errors for someone who has never heard of pydantic."""
    message = problem["msg"].removeprefix("Value error, ")
    match problem["type"]:
        case "value_error":
            return message
        case "missing":
            return "this is required. Add it."
        case "model_type" | "dict_type":
            return "expected `key: value` pairs here."
        case "string_pattern_mismatch":  # The value is not quoted, since it may hold a password.
            return message.replace("String", "the value") + "."
        case _:
            value = str(problem["input"])[:_MOST_QUOTED_CHARACTERS]
            return message.replace("Input", "the value") + f"; got {value!r}."


def one_of(kind: str, *choices: str) -> pydantic.BeforeValidator:
    """Make a validator that takes one of some words in any letter case, and suggests the nearest for a slip.

    Args:
        kind: What the words are, such as "role", for the error message.
        *choices: The words, in lower case.
    """

    def check(typed: Any) -> str:
        folded = str(typed).strip().casefold()
        if folded not in choices:
            raise ValueError(unknown_name(kind, typed, choices))
        return folded

    return pydantic.BeforeValidator(check)


def user_path(typed: str | Path) -> Path:
    """Expand `~` in a path. Unlike `Path.expanduser`, this leaves a name such as `~lab.yml` alone.

    Args:
        typed: The path as it was typed.
    """
    if not isinstance(typed, str | os.PathLike):
        raise ArgumentError(
            f"a path is needed, and this is of type {type(typed).__name__}. Write it in quotes."
        )
    return Path(os.path.expanduser(typed))  # noqa: PTH111
