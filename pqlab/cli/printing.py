"""Printing a command's table and its warnings."""

import sys
from typing import TYPE_CHECKING

from pqlab.errors import warn
from pqlab.printable import one_line

if TYPE_CHECKING:
    import pandas as pd

    from pqlab.results.base import Results


def print_table(frame: "pd.DataFrame", output_format: str, results: "Results | None" = None) -> None:
    """`results` are those that the table is of, which know its key and label columns."""
    from pqlab.text.plain import render

    if results is None:
        sys.stdout.writelines(render(frame, output_format))
    else:
        keys = [*results.cell_columns, *results.key_columns]
        sys.stdout.writelines(render(frame, output_format, keys, results.label_columns))


def warn_about(results: "Results", lead: str = "") -> None:
    for warning in results.warnings():
        warn(lead + warning)


def print_link(results: "Results") -> None:
    """Print a run's network link, if it recorded that."""
    from pqlab.results.link_words import link_rows
    from pqlab.results.run import Run

    if isinstance(results, Run):
        for label, text in link_rows(results.record.link_checks).items():
            print(f"{label}: {one_line(text)}")


def print_history(results: "Results") -> None:
    """Print which pqlab made a stored run, and its notes."""
    from pqlab.results.history import history_rows
    from pqlab.results.imported import Imported
    from pqlab.results.run import Run

    if isinstance(results, Run | Imported):
        for label, text in history_rows(results.stored):
            print(f"{label}: {one_line(text)}")
