"""Which of a run's cells an exhibit shows. A run has too many conditions for one table or figure."""

import pandas as pd

from pqlab.errors import choose
from pqlab.studies.registration.analysis.cells import CELL, VARIANT
from pqlab.text.formatting import as_typed


def with_usual_n2(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the cells whose N2 is direct, unless the run has none."""
    direct = cells[cells["n2"] == "direct"]
    return cells if direct.empty else direct


def at_delay(cells: pd.DataFrame, delay_ms: float | None = None) -> pd.DataFrame:
    """Keep the cells of one delay, which is by default the shortest."""
    return _having(cells, "delay_ms", cells["delay_ms"].min() if delay_ms is None else delay_ms)


def at_burst(cells: pd.DataFrame, burst: int | None = None, *, largest: bool = False) -> pd.DataFrame:
    """Keep the cells of one burst, which is by default the smallest, or else the `largest`."""
    if burst is None:
        burst = cells["burst"].max() if largest else cells["burst"].min()
    return _having(cells, "burst", burst)


def of_main_variants(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep one suite of each deployment: the first whose CA signs with the suite's own signature, or the first."""
    variants = cells[VARIANT].drop_duplicates()
    has_other_ca = variants["ca"] != variants["signature"]
    by_preference = variants.loc[has_other_ca.sort_values(kind="stable").index]
    return cells.merge(by_preference.drop_duplicates("deployment"), on=VARIANT)


def of_one_variant(cells: pd.DataFrame, deployment: str | None = None) -> pd.DataFrame:
    """Keep the main suite of one deployment. By default it is the last, which has the PQC sidecars if any does."""
    chosen = cells["deployment"].iloc[-1] if deployment is None else deployment
    return of_main_variants(_having(cells, "deployment", chosen))


def behind_n2_rows(summary: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Find the summary's cells that some rows of the table `n2` compare: two for each row."""
    keys = [name for name in CELL if name != "n2"]
    return summary.merge(rows[keys], on=keys)


def _having(cells: pd.DataFrame, column: str, typed: object) -> pd.DataFrame:
    """Values are compared as they are typed, so that 2 finds 2.0. One that no cell has is refused."""
    texts = cells[column].map(as_typed)
    return cells[texts == choose(column, as_typed(typed), list(texts.unique()))]
