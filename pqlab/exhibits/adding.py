"""Making an exhibit of whatever a user gives `paper.add`, with the key, caption and width that they name."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pqlab.errors import PqlabError, warn
from pqlab.exhibits import footnotes, own_figure, own_plots, style
from pqlab.exhibits.base import Exhibit
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.keys import require_valid_key
from pqlab.exhibits.own_figure import OwnFigure
from pqlab.exhibits.own_table import table_of
from pqlab.exhibits.provenance import with_provenance
from pqlab.exhibits.sources import labels_its_energy
from pqlab.exhibits.style import Style
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Text
from pqlab.results.base import Results

# Scaled by this much, a table's 10-point type is as large as a figure's.
_SMALLEST_SCALE = 0.75
_ILLEGIBLE_SCALE = 0.4
_ROWS_OF_A_PAGE = 55


def as_exhibit(given: Any, key: str | None, sets: Sequence[Results], defaults: Style) -> Exhibit:
    """Make an exhibit of a plot or a DataFrame. An exhibit is returned as it is."""
    if key is not None:
        require_valid_key(key)
    if isinstance(given, Exhibit):
        return given
    if isinstance(given, pd.DataFrame | pd.Series):
        table = table_of(_required(key, "a DataFrame"), given, sets)
        table.one_column = _fits(table, style.COLUMN_IN)
        _warn_if_too_large(table)
        return table
    drawn = own_figure.matplotlib_figure(given, defaults)
    if drawn is None:
        raise PqlabError(
            f"`paper.add` takes a plot, a DataFrame or one of pqlab's exhibits, and got a {type(given).__name__}. "
            "Give it a matplotlib figure or axes, what a seaborn function returned, or a table such as `run.table()`."
        )
    return own_plots.figure(_required(key, "a plot"), drawn)


def fitted(exhibit: Exhibit, defaults: Style, width_in: float | None) -> Exhibit:
    """Give an exhibit the width that was named for it, or else a paper's defaults."""
    if isinstance(exhibit, Figure):
        # A plain `Figure` ignores a paper's defaults, and so has no way of its own to take a width.
        if width_in and type(exhibit) is Figure:
            return OwnFigure(exhibit.key, exhibit.caption, exhibit.figure, width_in)
        return exhibit.in_style(defaults, width_in)
    if isinstance(exhibit, Table):
        exhibit.one_column = _takes_one_column(exhibit, defaults, width_in)
    elif width_in:
        raise PqlabError("a text has no width. Leave `width` out.")
    return exhibit


def _takes_one_column(table: Table, defaults: Style, width_in: float | None) -> bool:
    if width_in:
        return style.fits_a_column(width_in)
    if defaults.width_in and style.fits_a_column(defaults.width_in):
        return table.one_column or _fits(table, defaults.width_in)
    return table.one_column


def describe(exhibit: Exhibit, caption: str | None, sets: Sequence[Results]) -> None:
    """Give an exhibit this caption, if any, and say where its numbers came from."""
    if isinstance(exhibit, Figure | Table):
        if caption is not None:
            rows = exhibit.rows if isinstance(exhibit, Table) else []
            exhibit.caption = footnotes.with_footnotes(caption, map("".join, rows))
        exhibit.caption = with_provenance(exhibit.caption, sets)
    elif caption is not None:
        raise PqlabError("a text has no caption. Leave `caption` out.")
    elif isinstance(exhibit, Text) and sets:
        exhibit.paragraphs = exhibit.paragraphs | {"provenance": with_provenance("", sets)}


def warn_of_unknown_source(given: Any, key: str) -> None:
    """Warn of a plot or a DataFrame that was added without its run.

    Its names cannot show that it holds no estimate, since pivoting or aggregating drops a column's name.
    """
    if isinstance(given, Exhibit) or (isinstance(given, pd.DataFrame) and labels_its_energy(given)):
        return
    warn(
        f"'{key}' does not say whether its numbers are measured or estimated. Give `run=`, or `run=[]` if they "
        "are from no run."
    )


def _required(key: str | None, what: str) -> str:
    if key is None:
        raise PqlabError(
            f'{what} needs a key, which names its files. Write `paper.add(x, key="latency", caption="...")`.'
        )
    return key


def _fits(table: Table, width_in: float) -> bool:
    return table.natural_width_in() * _SMALLEST_SCALE <= width_in


def _warn_if_too_large(table: Table) -> None:
    if table.natural_width_in() * _ILLEGIBLE_SCALE > style.PAGE_IN or len(table.rows) > _ROWS_OF_A_PAGE:
        warn(
            f"the table '{table.key}' has {len(table.rows)} rows and {len(table.columns)} columns, which is too "
            "much for a page. Keep fewer."
        )
