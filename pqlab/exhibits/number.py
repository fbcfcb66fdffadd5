"""One number of a run's table, with its interval and its source, as macros for a paper's sentences."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import UNKNOWN_SCOPE
from pqlab.errors import PqlabError, choose
from pqlab.exhibits import macros
from pqlab.exhibits.keys import macro_name
from pqlab.exhibits.one_row import one_row
from pqlab.exhibits.sources import ESTIMATED, MEASURED, energy_source_column, source_of
from pqlab.exhibits.text import Text
from pqlab.results.base import Results
from pqlab.text import formatting

_KEY_PREFIX = "number-"
_ENDINGS = {"value": "", "low": "Low", "high": "High", "source": "Source", "note": "Note"}
_MOST_NAME_CHARACTERS = 40
_MOST_DECIMALS = 12
_VALUE_AND_INTERVAL = re.compile(r"(?P<value>\S+)(?: \[(?P<low>\S+), (?P<high>\S+)\])?")


@dataclass(repr=False)
class Number(Text):
    """What `paper.number` returns.

    Its `paragraphs` are the `name`, the `value`, the interval's `low` and `high` if it has one, the `source`
    in a word, and a `note` on where it came from.
    """

    @property
    def macro(self) -> str:
        """The name of the value's macro, such as `pqHybridLatency`."""
        return f"pq{macro_name(self.paragraphs['name'])}"

    def macros(self) -> dict[str, str]:
        parts = [part for part in _ENDINGS if part in self.paragraphs]
        return {self.macro + _ENDINGS[part]: self.paragraphs[part] for part in parts}

    def files(self) -> dict[str, bytes]:
        return super().files() | {"typ": macros.typst_macros(self.macros()).encode()}

    def cautions(self) -> list[str]:
        """List what an author must know before quoting it."""
        cautions = []
        source = self.paragraphs["source"]
        if source != MEASURED:
            cautions.append(f"\\{self.macro} is {source}: say so beside it, with \\{self.macro}Source.")
        if "low" not in self.paragraphs:
            cautions.append(f"\\{self.macro} has no interval, so it gets no Low and no High.")
        return cautions

    def _shown(self) -> list[str]:
        parts = self.paragraphs
        interval = f" [{parts['low']}, {parts['high']}]" if "low" in parts else ""
        return [f"\\{self.macro} = {parts['value']}{interval}, {parts['source']}. {parts['note']}"]

    def _printed(self) -> list[str]:
        return self._shown()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def number_of(
    name: str, results: Results, table: str, column: str, choice: Mapping[str, Any], decimals: int | None
) -> Number:
    """Take a column's value from the one row of a table that matches `choice`."""
    _require_usable_name(name)
    if not isinstance(results, Results):
        raise PqlabError(
            f"a number comes from a run, an import or a published set, and this is a {type(results).__name__}. "
            "Get one from `pqlab.load`."
        )
    if decimals is not None and (not isinstance(decimals, int) or not 0 <= decimals <= _MOST_DECIMALS):
        raise PqlabError(f"decimals cannot be {decimals!r}. Give a whole number from 0 to {_MOST_DECIMALS}.")
    table = choose("table", table, results.tables)
    rows = results.table(table).rename(columns=str)
    column = _number_column(column, rows)
    row = one_row(rows, choice, results, table)
    (cell,) = row.to_dict("records")
    if pd.isna(cell[column]):
        raise PqlabError(
            f"{results.name} has no {column} in that row. {_why_missing(cell, column)}Choose another row or column."
        )

    is_as_printed = results.is_published and table != "ratios"
    rounded = _VALUE_AND_INTERVAL.fullmatch(_rounded(row, column, decimals, is_as_printed))
    assert rounded is not None
    parts = {part: text for part, text in rounded.groupdict().items() if text}
    source = source_of(column, row, results)
    note = _note(results, cell, source, has_interval="low" in parts)
    key = _KEY_PREFIX + macro_name(name)
    return Number(key, {"name": name, **parts, "source": source, "note": note})


def _require_usable_name(name: str) -> None:
    has_letters = isinstance(name, str) and re.search("[A-Za-z]", name)
    if not has_letters or len(name) > _MOST_NAME_CHARACTERS:
        raise PqlabError(
            f"a number's name comes first, and needs letters from A to Z and at most {_MOST_NAME_CHARACTERS} "
            'characters. Write one such as "hybrid latency".'
        )


def _number_column(column: str, rows: pd.DataFrame) -> str:
    numbers = rows.infer_objects().select_dtypes("number").columns
    empty = rows.columns[rows.isna().all()]
    names = [name for name in [*numbers, *empty] if not formatting.is_interval_end(name)]
    return choose("column of numbers", column, names)


def _why_missing(cell: Mapping[str, Any], column: str) -> str:
    if cell.get("completed") == 0:
        return "No attempt completed. "
    note = cell.get("client_energy_note" if column.startswith("client_") else "energy_note")
    if isinstance(note, str) and note and energy_source_column(column):
        return f"The table notes: {note.rstrip('.')}. "
    return ""


def _rounded(row: pd.DataFrame, column: str, decimals: int | None, is_as_printed: bool) -> str:
    """Write a value, with its interval if it has one, as the tables do."""
    (cell,) = row.to_dict("records")
    if decimals is not None or pd.notna(cell.get(f"{column}_ci_low")):
        return formatting.estimate(cell, column, decimals=decimals)
    if formatting.is_p_value(column):
        return formatting.p_value(cell[column])
    if isinstance(cell[column], int):
        return f"{cell[column]:,}"
    if is_as_printed:
        return formatting.as_printed(cell[column])
    return formatting.formatted_column(row, column)[0]


def _note(results: Results, cell: Mapping[str, Any], source: str, has_interval: bool) -> str:
    sentences = [results.provenance()]
    if ESTIMATED in source:
        sentences.insert(0, "The value rests on a model of power, and not on a sensor.")
    if not has_interval:
        sentences.append("It has no interval.")
    elif cell.get("interval_scope", UNKNOWN_SCOPE) != UNKNOWN_SCOPE:
        sentences.append(f"Its 95% interval holds {cell['interval_scope']}.")
    if _count(cell, "completed") < _count(cell, "attempted"):
        sentences.append(f"Only {cell['completed']:,.0f} of {cell['attempted']:,.0f} attempts completed.")
    if _count(cell, "throttled_trials") > 0:
        sentences.append("A trial was throttled.")
    if _count(cell, "disturbed_trials") > 0:
        sentences.append("A trial was disturbed.")
    return " ".join(sentences)


def _count(cell: Mapping[str, Any], column: str) -> float:
    """NaN for a count that is not known, which makes every comparison false."""
    count = cell.get(column)
    return float(count) if isinstance(count, Real) else math.nan


def require_free_macros(text: Text, folder: Path) -> None:
    """Refuse a text or a number that would share a macro with a number or a text of another name in `folder`.

    Two texts may share one, since `macros.gather` gives each an ending. A number's macro must keep its name.
    """
    if isinstance(text, Number):
        own_name = text.paragraphs["name"]
        newcomer = f"the number '{own_name}'"
        wanted = _reserved(text.macro)
    else:
        own_name = None
        newcomer = f"the text '{text.key}'"
        wanted = set(text.macros())

    for file in sorted(folder.glob("text/*.tex")):
        if file.with_suffix(".typ").exists():  # Only a number has this file.
            name = json.loads(file.with_suffix(".json").read_bytes())["name"]
            if name == own_name:
                continue
            owner = f"the number '{name}'"
            shared = wanted & _reserved(f"pq{macro_name(name)}")
        elif isinstance(text, Number):
            owner = f"the text '{file.stem}'"
            shared = wanted.intersection(macros.defined_in(file))
        else:
            continue
        if shared:
            raise PqlabError(
                f"{newcomer} and {owner} would share the macro \\{min(shared)}. Give a number another name. If "
                f"{owner} is no longer wanted, delete {file.with_suffix('.*')}."
            )


def _reserved(macro: str) -> set[str]:
    """A number without an interval keeps its `Low` and `High` too, or another's would pass for them."""
    return {macro + ending for ending in _ENDINGS.values()}
