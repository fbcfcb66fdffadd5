"""The suites of a table, as its rows or as the labels of an axis."""

import pandas as pd
from matplotlib.axes import Axes

from pqlab.text.formatting import suite_name
from pqlab.tls.analysis.summary import SUITE


def suites_of(cells: pd.DataFrame) -> list[tuple[str, str]]:
    """List each pair of a KEM and a signature in a table once, in the table's order."""
    return list(cells[SUITE].drop_duplicates().itertuples(index=False, name=None))


def label_suites(axes: Axes, suites: list[tuple[str, str]]) -> None:
    """Label the y axis with the suites, the first at the top."""
    axes.set_yticks(range(len(suites)), [suite_name(*suite) for suite in suites])
    axes.set_ylim(len(suites) - 0.4, -0.6)
