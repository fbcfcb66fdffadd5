"""The suites of a table."""

import pandas as pd

from pqlab.tls.analysis.summary import SUITE


def suites_of(cells: pd.DataFrame) -> list[tuple[str, str]]:
    """List each pair of a KEM and a signature in a table once, in the table's order."""
    return list(cells[SUITE].drop_duplicates().itertuples(index=False, name=None))
