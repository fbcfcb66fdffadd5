"""Printing a command's table and its warnings."""

import sys
from typing import TYPE_CHECKING

from pqlab.errors import warn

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
