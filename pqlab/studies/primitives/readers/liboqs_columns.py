"""The columns of liboqs's speed table, which PQC-LEO's CSV files have too."""

import re

import pandas as pd

from pqlab.algorithms import Kind, lookup
from pqlab.errors import PqlabError
from pqlab.store.imports import fold_heading
from pqlab.store.spreadsheet import Sheet

OUR_OPERATIONS = {
    "keygen": "keygen",
    "keypair": "keygen",
    "encaps": "encaps",
    "decaps": "decaps",
    "sign": "sign",
    "verify": "verify",
    "fullcycle": "fullcycle",
    "fullcycletest": "fullcycle",
}
"""pqlab's name for each operation that liboqs prints."""
NUMBERS = ["iterations", "total_s", "mean_us", "sd_us", "mean_ns", "sd_ns", "mean_cycles", "sd_cycles"]

# The headings are as `fold_heading` leaves them. Each mean is followed by its own "pop. stdev".
_PLAIN_COLUMNS = {"iterations": "iterations", "totaltimes": "total_s"}
_UNITS_OF_MEANS = {"timeusmean": "us", "highprectimensmean": "ns", "cpucyclesmean": "cycles"}
_SPREAD_HEADING = "popstdev"
# A misread decimal mark changes a figure a thousandfold. A line's figures never disagree by this much otherwise.
_MOST_DISAGREEMENT = 30


def is_header(fields: list[str]) -> bool:
    """Whether a line's fields are the headings of a speed table."""
    headings = {fold_heading(field) for field in fields}
    return "operation" in headings and not headings.isdisjoint(_UNITS_OF_MEANS)


def position_of(heading: str, header: list[str]) -> int:
    """Find a column by its folded heading."""
    return [fold_heading(field) for field in header].index(heading)


def read_numbers(sheet: Sheet) -> pd.DataFrame:
    """Read the columns `NUMBERS`, and refuse figures that cannot be right. A column that is absent stays empty."""
    positions = _find_columns(sheet)
    decimal = _decimal_mark(sheet, positions)
    columns = {
        name: sheet.numbers(position, may_pass_1000=True, decimal=decimal)
        for name, position in positions.items()
    }
    numbers = pd.DataFrame(columns).reindex(columns=NUMBERS)
    for name, position in positions.items():
        is_negative = numbers[name] < 0
        if is_negative.any():
            raise sheet.complain(position, is_negative, "is below zero. Correct or delete that line.")
    _refuse_misread_means(sheet, numbers, positions)
    return numbers


def as_timings(rows: pd.DataFrame) -> pd.DataFrame:
    """Give operations pqlab's names, add each algorithm's kind, and put all times in µs."""
    rows = rows.assign(operation=[OUR_OPERATIONS.get(name.casefold(), name) for name in rows["operation"]])
    kinds: dict[str, Kind] = {}
    for name, operations in rows.groupby("algorithm")["operation"]:
        kinds[name] = _kind_of(name, set(operations))
    return rows.assign(
        kind=rows["algorithm"].map(kinds),
        mean_us=rows["mean_us"].fillna(rows["mean_ns"] / 1e3),
        sd_us=rows["sd_us"].fillna(rows["sd_ns"] / 1e3),
    )


def _find_columns(sheet: Sheet) -> dict[str, int]:
    """Find the position of each of `NUMBERS` that the sheet has."""
    headings = [fold_heading(field) for field in sheet.header]
    spreads = {position for position, heading in enumerate(headings) if heading.startswith(_SPREAD_HEADING)}
    positions = {}
    for position, heading in enumerate(headings):
        if heading in _PLAIN_COLUMNS:
            positions[_PLAIN_COLUMNS[heading]] = position
        elif heading in _UNITS_OF_MEANS:
            unit = _UNITS_OF_MEANS[heading]
            positions[f"mean_{unit}"] = position
            if position + 1 in spreads:
                positions[f"sd_{unit}"] = position + 1
    if not spreads.issubset(positions.values()):
        raise PqlabError(
            f"{sheet.file}: a column 'pop. stdev' does not follow a mean. Put each back behind its own."
        )
    return positions


def _decimal_mark(sheet: Sheet, positions: dict[str, int]) -> str | None:
    evident = sheet.decimal_mark(positions.values())
    if evident:
        return evident
    # liboqs prints its times with three decimals, so where nothing else tells, their mark is the decimal one.
    for name in ("total_s", "mean_us"):
        if name in positions:
            mark = re.search("[.,]", "".join(sheet.cells[positions[name]]))
            if mark:
                return mark[0]
    return None


def _refuse_misread_means(sheet: Sheet, numbers: pd.DataFrame, positions: dict[str, int]) -> None:
    """Refuse a mean that disagrees with its line's other figures.

    A spreadsheet that took 37.713 for a whole number leaves a time that is a thousand times too long.
    """
    mean_us = numbers["mean_us"]
    total_s = numbers["total_s"].where(numbers["total_s"] > 0)
    from_total_us = 1e6 * total_s / numbers["iterations"]
    from_ns_us = numbers["mean_ns"] / 1e3
    for other_us in (from_ns_us, from_total_us):
        is_off = (mean_us > _MOST_DISAGREEMENT * other_us) | (other_us > _MOST_DISAGREEMENT * mean_us)
        if is_off.any():
            raise sheet.complain(
                positions["mean_us"], is_off, "does not fit the line's other figures. Check its decimal mark."
            )


def _kind_of(algorithm: str, operations: set[str]) -> Kind:
    if operations & {"sign", "verify"}:
        return "signature"
    if operations & {"encaps", "decaps"}:
        return "kem"
    return "signature" if lookup(algorithm, "signature") else "kem"
