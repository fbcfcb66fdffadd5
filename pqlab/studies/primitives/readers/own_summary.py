"""Reading pqlab's own summary of a primitives run, as `pqlab show RUN --format csv` prints it."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.store.imports import Reading
from pqlab.store.spreadsheet import Sheet, find_sheet
from pqlab.studies.primitives.readers.origin import Origin
from pqlab.studies.primitives.schema import (
    IMPORTED_CELL,
    OPERATIONS_OF_KIND,
    SUMMARY_LABELS,
    SUMMARY_NUMBERS,
)

_LABELS = [*IMPORTED_CELL, *SUMMARY_LABELS]
_NUMBERS = ["mean_us", "sd_us", "samples", *SUMMARY_NUMBERS]
_NEEDED = {*IMPORTED_CELL, "mean_us", "mean_us_ci_low", "mean_us_ci_high", "trials", "interval_scope"}
_NOTE = (
    "A pqlab summary keeps the intervals that it states. It has no trials, so `compare` uses only its means."
)


def read_own_summary(file: Path, text: str) -> Reading | None:
    """Read the summary, and refuse the study's other tables. The result is `None` if `text` is none of them."""
    sheet = find_sheet(file, text, _is_own_header)
    if sheet is None:
        return None
    positions = {heading.casefold(): position for position, heading in enumerate(sheet.header)}
    if not _NEEDED.issubset(positions):
        raise PqlabError(
            f"{file} is one of pqlab's tables of primitives, but not a run's whole summary, which is the only one "
            "that can be imported. Save `pqlab show RUN --format csv`, or copy the run's folder for all its tables."
        )
    _check_labels(sheet, positions)

    labels = {name: sheet.cells[positions[name]] for name in _LABELS if name in positions}
    labels |= {name: labels[name].str.casefold() for name in ("kind", "operation")}
    numeric = [name for name in _NUMBERS if name in positions]
    decimal = sheet.decimal_mark(positions[name] for name in numeric)
    numbers = {name: sheet.numbers(positions[name], may_pass_1000=True, decimal=decimal) for name in numeric}
    blank_origin = asdict(Origin(implementation=""))  # The labels fill in its host and implementation.
    cells = pd.DataFrame(blank_origin | labels | numbers).drop_duplicates()
    _check_cells(sheet, positions, cells)
    timings = cells.rename(columns={"samples": "iterations"})
    return Reading("primitives", "pqlab's summary of a run", {"imported_timings": timings}, (_NOTE,))


def _is_own_header(fields: list[str]) -> bool:
    headings = {field.casefold() for field in fields}
    return headings.issuperset({"algorithm", "source"}) and not headings.isdisjoint({"kind", "operation"})


def _check_labels(sheet: Sheet, positions: dict[str, int]) -> None:
    is_not_measured = sheet.cells[positions["source"]].str.casefold() != "measured"
    if is_not_measured.any():
        problem = "is not 'measured'. Delete that line, or import the file that its figures came from."
        raise sheet.complain(positions["source"], is_not_measured, problem)
    is_no_kind = ~sheet.cells[positions["kind"]].str.casefold().isin(OPERATIONS_OF_KIND)
    if is_no_kind.any():
        raise sheet.complain(positions["kind"], is_no_kind, "is neither kem nor signature. Correct it.")


def _check_cells(sheet: Sheet, positions: dict[str, int], cells: pd.DataFrame) -> None:
    has_no_trials = ~(cells["trials"] >= 1)
    if has_no_trials.any():
        raise sheet.complain(positions["trials"], has_no_trials, "is no number of trials. Correct it.")
    mean_us = cells["mean_us"]
    is_off = (mean_us < 0) | (mean_us < cells["mean_us_ci_low"]) | (mean_us > cells["mean_us_ci_high"])
    if is_off.any():
        raise sheet.complain(
            positions["mean_us"], is_off, "lies outside its interval. Check its decimal mark."
        )
    is_second = cells.duplicated(IMPORTED_CELL)
    if is_second.any():
        problem = "has other figures further up. Save each run's summary in a file of its own."
        raise sheet.complain(positions["algorithm"], is_second, problem)
