"""Reads a paper's handshake figures from a table like `data/published/hoque2026_handshakes.csv`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.errors import PqlabError
from pqlab.store.imports import Reading, catalogue_name, fold_heading
from pqlab.store.spreadsheet import Sheet, find_sheet

_KINDS: tuple[Kind, ...] = ("kem", "signature")
_CELL = [*_KINDS, "concurrency"]
_MOST_CLIENTS = 10**9
_LONGEST_QUOTED_HEADING = 60


def read_handshakes(file: Path, text: str, metrics: Sequence[str]) -> Reading | None:
    """Read a table with a row for each cell. Return `None` if it has no columns `kem` and `signature`.

    Args:
        file: The file, for error messages.
        text: Its content.
        metrics: The columns of figures to keep. Any other column is left out, with a note.
    """
    sheet = find_sheet(file, text, _is_header)
    if sheet is None:
        return None
    positions = _find_columns(sheet, [*_CELL, *metrics])
    given_metrics = [metric for metric in metrics if metric in positions]
    if not given_metrics:
        raise PqlabError(
            f"{file} has no column of figures that pqlab knows. Head them with: {', '.join(metrics)}."
        )
    _refuse_short_lines(sheet)

    rows = pd.DataFrame({kind: _algorithm_names(sheet, positions[kind], kind) for kind in _KINDS})
    decimal = sheet.decimal_mark(positions[metric] for metric in given_metrics)
    if "concurrency" in positions:
        rows["concurrency"] = _client_counts(sheet, positions["concurrency"], decimal)
    else:
        rows["concurrency"] = 1
    for metric in given_metrics:
        rows[metric] = _figures(sheet, positions[metric], decimal)
    _refuse_repeated_cells(file, rows)

    tables = {"imported_handshakes": rows.melt(_CELL, var_name="metric")}
    return Reading("handshakes", "a table of handshake figures", tables, _notes(sheet, positions))


def _is_header(fields: list[str]) -> bool:
    headings = {fold_heading(field) for field in fields}
    return headings.issuperset(_KINDS)


def _find_columns(sheet: Sheet, names: Sequence[str]) -> dict[str, int]:
    """Find the position of each of `names` that the sheet has."""
    by_folded = {fold_heading(name): name for name in names}
    positions = {}
    for position, heading in enumerate(sheet.header):
        name = by_folded.get(fold_heading(heading))
        if name is None:
            continue
        if name in positions:
            raise PqlabError(f"{sheet.file}: two columns are headed '{name}'. Keep one.")
        positions[name] = position
    return positions


def _refuse_short_lines(sheet: Sheet) -> None:
    if sheet.separator != " ":
        return
    is_short = (sheet.cells == "").any(axis=1)
    if is_short.any():
        raise PqlabError(
            f"{sheet.file}, line {is_short.idxmax()}: a value is missing, and spaces do not show which. "
            "Write `nan` in its place, or save the table as CSV."
        )


def _algorithm_names(sheet: Sheet, column: int, kind: Kind) -> pd.Series:
    typed = sheet.cells[column]
    is_blank = typed == ""
    if is_blank.any():
        raise PqlabError(
            f"{sheet.file}, line {is_blank.idxmax()}: the {kind} is empty. Name it on every line."
        )
    return typed.map({name: catalogue_name(name, kind) for name in set(typed)})


def _figures(sheet: Sheet, column: int, decimal: str | None) -> pd.Series:
    figures = sheet.numbers(column, may_pass_1000=True, decimal=decimal)
    is_negative = figures < 0
    if is_negative.any():
        raise sheet.complain(column, is_negative, "is below zero. Leave a missing figure empty.")
    return figures


def _client_counts(sheet: Sheet, column: int, decimal: str | None) -> pd.Series:
    counts = sheet.numbers(column, may_pass_1000=True, decimal=decimal)
    is_valid = counts.between(1, _MOST_CLIENTS) & (counts % 1 == 0)
    if not is_valid.all():
        raise sheet.complain(column, ~is_valid, "is no number of clients. Write a whole number from 1.")
    return counts.astype(int)


def _refuse_repeated_cells(file: Path, rows: pd.DataFrame) -> None:
    is_repeated = rows.duplicated(_CELL)
    if is_repeated.any():
        raise PqlabError(
            f"{file}, line {is_repeated.idxmax()}: an earlier line has the same kem, signature and concurrency. "
            "Keep one, or import each set-up from a file of its own."
        )


def _notes(sheet: Sheet, positions: dict[str, int]) -> tuple[str, ...]:
    """Say what was left out and what was assumed."""
    left_out = []
    for position, heading in enumerate(sheet.header):
        if heading and position not in positions.values():
            left_out.append(heading[:_LONGEST_QUOTED_HEADING])
    notes = []
    if left_out:
        notes.append(f"These columns were left out, since pqlab has no such figure: {', '.join(left_out)}.")
    if "concurrency" not in positions:
        notes.append("The table has no column `concurrency`, so one client at a time is assumed.")
    return tuple(notes)
