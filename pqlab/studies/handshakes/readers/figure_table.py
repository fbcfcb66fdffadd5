"""Reading a table with a line for each cell: a paper's, or the summary that `pqlab show --format csv` prints."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.analysis.estimates import may_be_negative
from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.store.imports import Reading, fold_heading
from pqlab.store.spreadsheet import Sheet, find_sheet
from pqlab.studies.handshakes.readers.columns import algorithm_names, find_columns, non_negative_numbers
from pqlab.studies.handshakes.readers.setups import (
    CONDITIONS,
    refuse_cells_in_two_files,
    refuse_several_setups,
)
from pqlab.studies.handshakes.results import BASIC_METRICS
from pqlab.studies.handshakes.schema import COUNTS, ENERGY_SOURCES, FIGURES, LABELS
from pqlab.text.formatting import abridged
from pqlab.tls.analysis.summary import CELL

_TABLE_FORMAT = "a table of handshake figures"
_SUMMARY_FORMAT = "a pqlab summary"

_KINDS: tuple[Kind, ...] = ("kem", "signature")
_INTERVAL_ENDS = (*(f"{metric}_ci_low" for metric in FIGURES), *(f"{metric}_ci_high" for metric in FIGURES))
_NUMBERS = (*FIGURES, *_INTERVAL_ENDS, *COUNTS)
_KEPT = (*CELL, *_NUMBERS, *LABELS)
_REPLACED = ("source", "origin_note")
"""Columns of a pqlab summary to which an import gives its own values."""
# A table that has all the headings of one of these sets was written by pqlab.
_SIGNS_OF_PQLAB = (
    {"trial", "repetition"},  # Tables of single trials or attempts have these.
    {"source", "path"},
    {"interval_scope"},
    {"quantile"},
)

_MOST_CLIENTS = 10**9
_MOST_QUOTED_HEADINGS = 5
_LONGEST_QUOTED_HEADING = 60
_LONGEST_LABEL = 400
_RELATIVE_ROUNDING_ERROR = 1e-9


def read(file: Path, text: str) -> Reading | None:
    """Read the table. The result is `None` if it has no columns `kem` and `signature`."""
    sheet = find_sheet(file, text, _is_header)
    if sheet is None:
        return None
    positions = find_columns(sheet, _KEPT)
    is_own_table = _is_own_table(sheet)
    if is_own_table:
        positions |= find_columns(sheet, _REPLACED)
        _refuse_other_tables(sheet, positions)
    if positions.keys().isdisjoint(FIGURES):
        raise PqlabError(
            f"{file} has no column of figures that pqlab knows. Head them with: {', '.join(BASIC_METRICS)}."
        )
    _refuse_half_intervals(file, positions)
    _refuse_short_lines(sheet)

    cells = _cells(sheet, positions)
    labels = _labels(sheet).assign(file=str(file), line=cells.index)
    refuse_several_setups(labels)
    notes = _notes(sheet, positions)
    if cells.duplicated().any():
        notes.append("A line that repeats another was read once.")
        cells = cells.drop_duplicates()
    _refuse_repeated_cells(file, cells)

    tables = {
        "imported_handshakes": _by_metric(cells).assign(file=str(file)),
        "imported_handshake_labels": cells[CELL].join(labels),
    }
    table_format = _SUMMARY_FORMAT if is_own_table else _TABLE_FORMAT
    return Reading("handshakes", table_format, tables, tuple(notes))


def join(readings: Sequence[Reading]) -> Reading:
    """Join the parts of one table. Each may add cells or metrics, but none may contradict another."""
    labels = pd.concat(
        [reading.tables["imported_handshake_labels"] for reading in readings], ignore_index=True
    )
    refuse_several_setups(labels)
    found = pd.concat([reading.tables["imported_handshakes"] for reading in readings], ignore_index=True)
    # Of a figure that two files give, keep the row that has an interval.
    intervals_first = found.sort_values("ci_low", key=pd.isna, kind="stable")
    figures = intervals_first.drop_duplicates([*CELL, "metric", "value"]).sort_index()
    files = figures["file"].unique()
    if readings[0].format == _SUMMARY_FORMAT and len(files) > 1:
        raise PqlabError(
            f"{files[0]} and {files[1]} are two pqlab summaries, which name no machine. Import each into a folder "
            "of its own, and use `pqlab compare`."
        )
    refuse_cells_in_two_files(figures.dropna(subset="value"), [*CELL, "metric"])

    texts = labels.filter([*CELL, *LABELS]).melt(CELL, var_name="label", value_name="text")
    tables = {
        "imported_handshakes": figures,
        "imported_handshake_labels": texts.dropna().drop_duplicates([*CELL, "label"]),
    }
    return Reading("handshakes", readings[0].format, tables)


def _is_header(fields: list[str]) -> bool:
    headings = {fold_heading(field) for field in fields}
    return headings.issuperset(_KINDS)


def _is_own_table(sheet: Sheet) -> bool:
    headings = {heading.casefold() for heading in sheet.header}
    return any(headings.issuperset(signs) for signs in _SIGNS_OF_PQLAB)


def _refuse_other_tables(sheet: Sheet, positions: dict[str, int]) -> None:
    """Refuse any table of pqlab's but a handshakes summary. In the others, `latency_ms` means something else."""
    foreign = _other_headings(sheet, positions)
    # pqlab writes its headings in lower case. If the file has kept that, a heading with capitals is the user's.
    if "kem" in sheet.header:
        foreign = [heading for heading in foreign if heading.islower()]
    if not foreign and "concurrency" in positions:
        return
    reason = f"it has {abridged(foreign, _MOST_QUOTED_HEADINGS)}" if foreign else "it lacks concurrency"
    raise PqlabError(
        f"{sheet.file} is headed like one of pqlab's tables, but is not the summary of a handshakes run: {reason}. "
        "Import it as `pqlab show RUN --format csv` prints it. For another study's results, copy the run's folder."
    )


def _refuse_half_intervals(file: Path, positions: dict[str, int]) -> None:
    for metric in FIGURES:
        low = f"{metric}_ci_low"
        high = f"{metric}_ci_high"
        if (low in positions) != (high in positions):
            raise PqlabError(
                f"{file} has only one end of an interval. Give both {low} and {high}, or neither."
            )


def _refuse_short_lines(sheet: Sheet) -> None:
    """Refuse a line with too few values, if only spaces separate them."""
    if sheet.separator != " ":
        return
    is_short = (sheet.cells == "").any(axis=1)
    if is_short.any():
        raise PqlabError(
            f"{sheet.file}, line {is_short.idxmax()}: a value is missing, and spaces do not show which. "
            "Write `nan` in its place, or save the table as CSV."
        )


def _cells(sheet: Sheet, positions: dict[str, int]) -> pd.DataFrame:
    """Read each line's cell and numbers, under the names that a summary gives them."""
    numeric = [name for name in _NUMBERS if name in positions]
    decimal = sheet.decimal_mark(positions[name] for name in numeric)
    columns: dict[str, pd.Series | int] = {}
    for kind in _KINDS:
        columns[kind] = algorithm_names(sheet, positions[kind], kind)
    columns["concurrency"] = 1
    if "concurrency" in positions:
        columns["concurrency"] = _client_counts(sheet, positions["concurrency"], decimal)
    for name in numeric:
        if name in _INTERVAL_ENDS or may_be_negative(name):
            columns[name] = sheet.numbers(positions[name], may_pass_1000=True, decimal=decimal)
        else:
            columns[name] = non_negative_numbers(sheet, positions[name], decimal)
    cells = pd.DataFrame(columns)
    _refuse_figures_outside_intervals(sheet, positions, cells)
    _refuse_completion_in_percent(sheet, positions, cells)
    return cells


def _client_counts(sheet: Sheet, column: int, decimal: str | None) -> pd.Series:
    counts = sheet.numbers(column, may_pass_1000=True, decimal=decimal)
    is_valid = counts.between(1, _MOST_CLIENTS) & (counts % 1 == 0)
    if not is_valid.all():
        raise sheet.complain(column, ~is_valid, "is no number of clients. Write a whole number from 1.")
    return counts.astype(int)


def _refuse_figures_outside_intervals(sheet: Sheet, positions: dict[str, int], cells: pd.DataFrame) -> None:
    for metric in cells.columns.intersection(FIGURES):
        slack = _RELATIVE_ROUNDING_ERROR * cells[metric].abs()
        is_below = cells[metric] + slack < cells.get(f"{metric}_ci_low", math.nan)
        is_above = cells[metric] - slack > cells.get(f"{metric}_ci_high", math.nan)
        is_outside = is_below | is_above
        if is_outside.any():
            raise sheet.complain(
                positions[metric], is_outside, "lies outside its interval. Correct that line."
            )


def _refuse_completion_in_percent(sheet: Sheet, positions: dict[str, int], cells: pd.DataFrame) -> None:
    if "completion_rate" not in cells:
        return
    is_above_one = cells["completion_rate"] > 1
    if is_above_one.any():
        problem = "is above 1. Write the share as a fraction, such as 0.98 for 98%."
        raise sheet.complain(positions["completion_rate"], is_above_one, problem)


def _refuse_repeated_cells(file: Path, cells: pd.DataFrame) -> None:
    is_repeated = cells.duplicated(CELL)
    if is_repeated.any():
        raise PqlabError(
            f"{file}, line {is_repeated.idxmax()}: an earlier line has the same kem, signature and concurrency. "
            "Keep one, or import each set-up from a file of its own."
        )


def _by_metric(cells: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell and metric."""
    parts = []
    for metric in cells.columns.intersection([*FIGURES, *COUNTS]):
        low = cells.get(f"{metric}_ci_low", math.nan)
        high = cells.get(f"{metric}_ci_high", math.nan)
        parts.append(cells[CELL].assign(metric=metric, value=cells[metric], ci_low=low, ci_high=high))
    return pd.concat(parts, ignore_index=True)


def _labels(sheet: Sheet) -> pd.DataFrame:
    """Read each line's labels, and the conditions that it states."""
    labels = pd.DataFrame(index=sheet.cells.index)
    for name, position in find_columns(sheet, [*LABELS, *CONDITIONS]).items():
        labels[name] = sheet.cells[position].str[:_LONGEST_LABEL]
    for name in labels.columns.intersection(ENERGY_SOURCES):
        labels[name] = labels[name].map(_imported_source)
    return labels


def _imported_source(stated: str) -> str:
    """Label a source of energy. What was measured elsewhere is `imported` here, and an estimate stays one."""
    if stated.casefold() == NOT_MEASURED:
        return NOT_MEASURED
    sources = set()
    for source in stated.casefold().split(" and "):  # A run's clients may differ in their source.
        if source in ("", "measured", "published", "imported"):
            sources.add("imported")
        elif source == "estimated":
            sources.add(source)
        else:
            sources.add(f"imported as {source}")
    return " and ".join(sorted(sources))


def _other_headings(sheet: Sheet, positions: dict[str, int]) -> list[str]:
    known = set(positions.values())
    headings = []
    for position, heading in enumerate(sheet.header):
        if heading and position not in known:
            headings.append(heading[:_LONGEST_QUOTED_HEADING])
    return headings


def _notes(sheet: Sheet, positions: dict[str, int]) -> list[str]:
    """Say what was left out and what was assumed."""
    notes = []
    left_out = _other_headings(sheet, positions)
    if left_out:
        names = abridged(left_out, _MOST_QUOTED_HEADINGS)
        notes.append(f"These columns were left out, since pqlab has no such figure: {names}.")
    if "concurrency" not in positions:
        notes.append("The table has no column `concurrency`, so one client at a time is assumed.")
    return notes
