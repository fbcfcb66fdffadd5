"""Reading the CSV files that PQC-LEO makes of `openssl speed`: three times in seconds, and then their rates.

Algorithm,Keygen,encaps,decaps,Keygen/s,Encaps/s,Decaps/s
Algorithm,Keygen,Signs,Verify,Keygen/s,sign/s,verify/s
"""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.errors import PqlabError
from pqlab.store.imports import Reading
from pqlab.store.spreadsheet import Sheet, find_sheet
from pqlab.studies.primitives.readers.openssl_figures import CPU_TIME_NOTE, are_consistent, mean_us
from pqlab.studies.primitives.readers.openssl_names import subject_of
from pqlab.studies.primitives.readers.origin import Origin

# The headings over each operation's time and over its rate.
_HEADINGS: dict[Kind, dict[str, tuple[str, str]]] = {
    "kem": {
        "keygen": ("keygen", "keygen/s"),
        "encaps": ("encaps", "encaps/s"),
        "decaps": ("decaps", "decaps/s"),
    },
    "signature": {
        "keygen": ("keygen", "keygen/s"),
        "sign": ("signs", "sign/s"),
        "verify": ("verify", "verify/s"),
    },
}
_TIME_STEP_S = 1e-6
# The tolerance is wide for files of averages, since a mean time is not 1 ÷ the mean rate.
_TOLERANCE = 0.5


def read_leo_openssl(file: Path, text: str) -> Reading | None:
    """Read such a table. The result is `None` if `text`, the content of `file`, is no such table."""
    sheet = find_sheet(file, text, lambda fields: _kind_of_header(fields) is not None)
    kind = _kind_of_header(sheet.header) if sheet else None
    if sheet is None or kind is None:
        return None

    # A line with a single cell is a remark.
    filled_cells = (sheet.cells != "").sum(axis="columns")
    sheet = sheet.only_lines(filled_cells > 1)
    names = sheet.cells[_position_of("algorithm", sheet)]
    _check_names(file, names)
    subjects = [subject_of(name, kind) for name in names]
    lines = pd.DataFrame(asdict(Origin("OpenSSL", is_second_hand=True)), index=names.index).assign(
        implementation=[subject.timed_by("OpenSSL") for subject in subjects],
        algorithm=[subject.algorithm for subject in subjects],
        kind=kind,
        block=names.index,
    )

    operations = []
    for operation, (time_heading, rate_heading) in _HEADINGS[kind].items():
        operations.append(
            lines.assign(operation=operation, mean_us=_means_us(sheet, time_heading, rate_heading))
        )
    timings = pd.concat(operations).sort_index(kind="stable")
    return Reading(
        "primitives", "PQC-LEO's table of `openssl speed`", {"imported_timings": timings}, (CPU_TIME_NOTE,)
    )


def _kind_of_header(fields: list[str]) -> Kind | None:
    headings = {field.casefold() for field in fields}
    for kind, of_operations in _HEADINGS.items():
        if "algorithm" in headings and all(headings.issuperset(pair) for pair in of_operations.values()):
            return kind
    return None


def _position_of(heading: str, sheet: Sheet) -> int:
    return [field.casefold() for field in sheet.header].index(heading)


def _check_names(file: Path, names: pd.Series) -> None:
    is_blank = names == ""
    if is_blank.any():
        raise PqlabError(
            f"{file}, line {is_blank.idxmax()}: the algorithm is empty. Fill it in, or delete the line."
        )
    is_heading = names.str.casefold() == "algorithm"
    if is_heading.any():
        raise PqlabError(
            f"{file}, line {is_heading.idxmax()}: a table with other headings begins. Save each in a file of its "
            "own, and import them together."
        )


def _means_us(sheet: Sheet, time_heading: str, rate_heading: str) -> list[float]:
    time_column = _position_of(time_heading, sheet)
    rate_column = _position_of(rate_heading, sheet)
    decimal = sheet.decimal_mark([time_column, rate_column])
    times_s = sheet.numbers(time_column, may_pass_1000=False, decimal=decimal)
    rates = sheet.numbers(rate_column, may_pass_1000=True, decimal=decimal)
    pairs = list(zip(times_s, rates, strict=True))
    fits = [are_consistent(time_s, rate, _TIME_STEP_S, _TOLERANCE) for time_s, rate in pairs]
    is_off = ~pd.Series(fits, index=rates.index, dtype=bool)
    if is_off.any():
        problem = "disagrees with the rate on its line. Check their decimal marks; a time is in seconds."
        raise sheet.complain(time_column, is_off, problem)
    return [mean_us(time_s, rate, _TIME_STEP_S) for time_s, rate in pairs]
