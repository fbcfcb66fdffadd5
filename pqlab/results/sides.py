"""Reading what a user typed for one side of a contrast, or for a baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.analysis.pairing import Labels
from pqlab.errors import PqlabError, choose, nearest_name, unknown_name
from pqlab.text.formatting import as_typed, listed
from pqlab.text.sizes import read_size
from pqlab.typed_input import fold_key

_SUITE = ["kem", "signature"]
_KINDS_IN_COLUMN: dict[str, tuple[algorithms.Kind, ...]] = {
    "kem": ("kem",),
    "signature": ("signature",),
    "ca": ("signature",),
    "ca_signature": ("signature",),
    "root_signature": ("signature",),
    "algorithm": ("kem", "signature"),
}
_MOST_TYPED_CHARACTERS = 1000


def side_name(labels: Labels) -> str:
    """Name a side, such as "X25519 + ML-DSA-44", "native" or "concurrency=4"."""
    values = list(labels.values())
    if list(labels) == _SUITE or (len(values) == 1 and isinstance(values[0], str)):
        return " + ".join(values)
    return ", ".join(f"{column}={as_typed(value)}" for column, value in labels.items())


class SideReader:
    """Finds the cells that a user means by `KEM+SIGNATURE`, by a value, or by `COLUMN=VALUE`.

    Args:
        trials: A table of trials.
        cell_columns: Those of its columns that tell cells apart.
        owner: The name of the results, for error messages.
        other_names: Further names for values, such as those that a paper prints, each with its value.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        cell_columns: Sequence[str],
        owner: str,
        other_names: Mapping[str, str] | None = None,
    ) -> None:
        self._other_names = {fold_key(name): value for name, value in (other_names or {}).items()}
        self._owner = owner
        self._cells = trials[list(cell_columns)].drop_duplicates()
        self._values = {column: self._cells[column].dropna().unique().tolist() for column in cell_columns}
        self._suites: list[Labels] = []
        if set(_SUITE) <= set(cell_columns):
            self._suites = self._cells[_SUITE].drop_duplicates().sort_values(_SUITE).to_dict("records")

    def suite(self, typed: object) -> Labels:
        """Read `KEM+SIGNATURE`."""
        text = _as_text(typed)
        suite = self._measured_suite(text)
        if suite is None:
            raise self._unknown_suite(text)
        return suite

    def both_sides(self, a: object, b: object) -> tuple[Labels, Labels]:
        """Read two sides, which must give values to the same columns."""
        readings_of_a = self._readings(_as_text(a))
        readings_of_b = self._readings(_as_text(b))
        fitting = []
        for of_a in readings_of_a:
            fitting += [(of_a, of_b) for of_b in readings_of_b if of_a.keys() == of_b.keys()]
        if not fitting:
            raise PqlabError(
                f"'{_as_text(a)}' gives {listed(readings_of_a[0])}, but '{_as_text(b)}' gives "
                f"{listed(readings_of_b[0])}. Give both sides in the same columns."
            )
        if len(fitting) > 1:
            columns = [listed(of_a) for of_a, _ in fitting]
            raise PqlabError(
                f"both sides could be values of {' or of '.join(columns)}. Say which, as in "
                f"{columns[0]}={_as_text(a)}."
            )
        return fitting[0]

    def _readings(self, text: str) -> list[Labels]:
        """List what `text` may mean. A value may be in several columns, and may itself hold `+` or `=`."""
        readings: list[Labels] = []
        for column in self._values:
            value = self._value_in(column, text)
            if value is not None:
                readings.append({column: value})
        if readings:
            return readings
        if "=" in text:
            return [self._assignments(text)]
        suite = self._measured_suite(text)
        if suite is None:
            raise self._unknown_side(text)
        return [suite]

    def _assignments(self, text: str) -> Labels:
        """Read `COLUMN=VALUE`, or several of them with commas between."""
        parts = text.split(",")
        if not all("=" in part for part in parts):
            parts = [text]
        labels = {}
        for part in parts:
            typed_column, _, typed_value = part.partition("=")
            column = choose("column of a cell", typed_column, self._values)
            if column in labels:
                raise PqlabError(f"'{text}' gives {column} twice. A side has one value for each column.")
            labels[column] = self._value_in(column, typed_value.strip())
            if labels[column] is None:
                raise PqlabError(unknown_name(column, typed_value.strip(), self._choices(column)))
        if not self._cells[list(labels)].eq(pd.Series(labels)).all(axis="columns").any():
            raise PqlabError(f"{self._owner} has no cell with {text}. Its summary lists those that it has.")
        return {column: labels[column] for column in self._values if column in labels}

    def _measured_suite(self, text: str) -> Labels | None:
        if not self._suites:
            return None
        for kem, signature in _splits_at_a_plus(text):
            suite = {"kem": self._value_in("kem", kem), "signature": self._value_in("signature", signature)}
            if suite in self._suites:
                return suite
        return None

    def _value_in(self, column: str, text: str) -> Any:
        """Find the value of a column that `text` spells, or `None`. The closest spelling is tried first."""
        values = self._values[column]
        for value in values:
            if as_typed(value) == text:
                return value
        for value in values:
            if fold_key(value) == fold_key(text) or _is_number(value, text):
                return value
        if column.endswith("_bytes") and _size_in_bytes(text) in values:
            return _size_in_bytes(text)
        if self._other_names.get(fold_key(text)) in values:
            return self._other_names[fold_key(text)]
        for kind in _KINDS_IN_COLUMN.get(column, ()):
            algorithm = algorithms.lookup(text, kind)
            if algorithm and algorithm.name in values:
                return algorithm.name
        return None

    def _choices(self, column: str) -> list[str]:
        values = self._values[column]
        are_numbers = pd.api.types.is_numeric_dtype(self._cells[column])
        return [as_typed(value) for value in (sorted(values) if are_numbers else values)]

    def _unknown_suite(self, text: str) -> PqlabError:
        choices = [side_name(suite) for suite in self._suites]
        for typed_kem, typed_signature in _splits_at_a_plus(text):
            kem = algorithms.lookup(typed_kem, "kem")
            signature = algorithms.lookup(typed_signature, "signature")
            if kem and signature:
                return PqlabError(
                    f"{self._owner} did not measure {kem.name} + {signature.name}. "
                    f"Choose from: {', '.join(choices)}."
                )
        return PqlabError(f"{unknown_name('suite', text, choices)} Write it as KEM+SIGNATURE.")

    def _unknown_side(self, text: str) -> PqlabError:
        if self._suites and "+" in text:
            return self._unknown_suite(text)
        choices = {column: self._choices(column) for column in self._values}
        varying = {column: values for column, values in choices.items() if len(values) > 1} or choices
        every_value = [value for values in varying.values() for value in values]
        nearest = nearest_name(text, every_value)
        hint = f" Did you mean '{nearest}'?" if nearest else ""
        forms = "KEM+SIGNATURE, a value, or COLUMN=VALUE" if self._suites else "a value, or COLUMN=VALUE"
        by_column = "; ".join(f"{column}: {', '.join(values)}" for column, values in varying.items())
        return PqlabError(
            f"{self._owner} has no cell with '{text}'.{hint} A side is {forms}. Choose from {by_column}."
        )


def _as_text(typed: object) -> str:
    """Write a side as the command line would get it. A program may give a suite as a pair, or a number."""
    text = "+".join(map(str, typed)) if isinstance(typed, tuple | list) else str(typed)
    return text.strip()[:_MOST_TYPED_CHARACTERS]


def _splits_at_a_plus(text: str) -> list[tuple[str, str]]:
    """List every way to cut `text` in two at a plus sign, since a name such as SPHINCS+ has one of its own."""
    places = [place for place, character in enumerate(text) if character == "+"]
    return [(text[:place].strip(), text[place + 1 :].strip()) for place in places]


def _size_in_bytes(text: str) -> int | None:
    try:
        return read_size(text)
    except ValueError:
        return None


def _is_number(value: Any, text: str) -> bool:
    if isinstance(value, bool | str):
        return False
    try:
        return bool(float(text) == value)
    except ValueError:
        return False
