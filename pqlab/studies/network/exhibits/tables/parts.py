"""The pieces that several of the network study's tables are made of."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pqlab.exhibits import footnotes
from pqlab.exhibits.basis import INTERVALS_OF_MEANS
from pqlab.studies.network.analysis.cells import CELL, interval_columns
from pqlab.studies.network.columns import DATA, HANDSHAKE_OPTIONS
from pqlab.studies.network.tables import SOURCE_LABELS
from pqlab.text.formatting import MISSING, counted, estimate, suite_name
from pqlab.tls.run_setup import describe_options

Row = Mapping[str, Any]

T_INTERVALS = f"Intervals are {INTERVALS_OF_MEANS}"


def unrounded(cells: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    """Pick the columns for a table's CSV file: the cell, its counts, the metrics and their source."""
    with_intervals = [column for column in interval_columns(*metrics) if column in cells]
    return cells[[*CELL, "trials", "attempted", "completed", *with_intervals, *SOURCE_LABELS]]


def explain_marks(what: str, rows: Sequence[Sequence[str]]) -> str:
    """Add to a caption the meaning of each mark in the rows."""
    return footnotes.with_footnotes(what, ["".join(row) for row in rows])


def latency_text(cell: Row | None) -> str:
    """Write a cell's mean latency with its marks. `None` stands for a cell that was not measured."""
    if cell is None:
        return MISSING
    failed_mark = footnotes.FAILED if cell["completed"] < cell["attempted"] else ""
    return estimate(cell, "latency_ms") + failed_mark + drops_mark(cell)


def drops_mark(cell: Row) -> str:
    """Give the mark of a cell in which a 5G user plane dropped packets, or else nothing."""
    return footnotes.DROPPED if cell.get("dropped_packets") else ""


def handshake_text(cell: Row) -> str:
    """Name a cell's suite, and its options if it has any."""
    suite = suite_name(cell["kem"], cell["signature"])
    if cell["handshake"] == "plain":
        return suite
    return f"{suite}, {cell['handshake']}"


def option_text(cell: Row) -> str:
    """Name the options of a cell's handshake, without the data that follows it."""
    phrases = describe_options({option: cell[option] for option in HANDSHAKE_OPTIONS})
    return " plus ".join(phrases) or "plain"  # Commas would be lost in a sentence that lists several.


def link_and_data_text(cell: Row) -> str:
    """Name a cell's link, and its request and reply if it has any."""
    data = describe_options({column: cell[column] for column in DATA})
    return ", ".join([cell["link"], *data])


def link_texts(cells: pd.DataFrame) -> list[str]:
    """Name each row's link, and its number of clients if that differs from row to row."""
    if cells["concurrency"].nunique() <= 1:
        return list(cells["link"])
    return [f"{cell.link}, {counted(cell.concurrency, 'client')}" for cell in cells.itertuples()]
