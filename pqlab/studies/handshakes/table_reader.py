"""A paper's handshake figures, typed into a table like `data/published/hoque2026_handshakes.csv`."""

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


def read_handshakes(file: Path, text: str, metrics: Sequence[str]) -> Reading | None:
    sheet = find_sheet(file, text, lambda fields: set(map(fold_heading, fields)) >= set(_KINDS))
    if sheet is None:
        return None
    columns = _find_columns(sheet, [*_CELL, *metrics])
    if not (present := [metric for metric in metrics if metric in columns]):
        raise PqlabError(
            f"{file} has no column of figures that pqlab knows. Head them with: {', '.join(metrics)}."
        )
    if sheet.separator == " " and (is_short := (sheet.cells == "").any(axis=1)).any():
        raise PqlabError(
            f"{file}, line {is_short.idxmax()}: a value is missing, and spaces do not show which. "
            "Write `nan` in its place, or save the table as CSV."
        )
    notes = []
    if unknown := [
        it[:60] for position, it in enumerate(sheet.header) if it and position not in columns.values()
    ]:
        notes.append(f"These columns were left out, since pqlab has no such figure: {', '.join(unknown)}.")

    rows = pd.DataFrame({kind: _names(sheet, columns[kind], kind) for kind in _KINDS}).assign(concurrency=1)
    decimal = sheet.decimal_mark(columns[metric] for metric in present)
    for name in (name for name in ("concurrency", *present) if name in columns):
        rows[name] = sheet.numbers(columns[name], may_pass_1000=True, decimal=decimal)
        if (negative := rows[name] < 0).any():
            raise sheet.complain(columns[name], negative, "is below zero. Leave a missing figure empty.")
    if "concurrency" not in columns:
        notes.append("The table has no column `concurrency`, so one client at a time is assumed.")
    elif (bad := ~rows["concurrency"].between(1, _MOST_CLIENTS) | (rows["concurrency"] % 1 != 0)).any():
        raise sheet.complain(
            columns["concurrency"], bad, "is no number of clients. Write a whole number from 1."
        )
    if (repeated := rows.duplicated(_CELL)).any():
        raise PqlabError(
            f"{file}, line {repeated.idxmax()}: an earlier line has the same kem, signature and concurrency. "
            "Keep one, or import each set-up from a file of its own."
        )
    figures = rows.astype({"concurrency": int}).melt(_CELL, var_name="metric")
    return Reading(
        "handshakes", "a table of handshake figures", {"imported_handshakes": figures}, tuple(notes)
    )


def _find_columns(sheet: Sheet, names: Sequence[str]) -> dict[str, int]:
    by_folded, columns = {fold_heading(name): name for name in names}, {}
    for position, heading in enumerate(sheet.header):
        if name := by_folded.get(fold_heading(heading)):
            if name in columns:
                raise PqlabError(f"{sheet.file}: two columns are headed '{name}'. Keep one.")
            columns[name] = position
    return columns


def _names(sheet: Sheet, column: int, kind: Kind) -> pd.Series:
    typed = sheet.cells[column]
    if (blank := typed == "").any():
        raise PqlabError(f"{sheet.file}, line {blank.idxmax()}: the {kind} is empty. Name it on every line.")
    return typed.map({name: catalogue_name(name, kind) for name in set(typed)})
