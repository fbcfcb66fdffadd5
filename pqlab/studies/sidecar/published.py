"""Faval et al.'s figures, in the shape of a sidecar run's summary."""

import pandas as pd

from pqlab.studies.sidecar.analysis.cells import CELL, PAPERS_SUITE, in_order
from pqlab.study import Published, table

# The summary's name for each metric of the paper's that it keeps.
_COLUMNS = {
    "sbi_median": "median_ms",
    "sbi_iqr": "iqr_ms",
    "amf_nrf_total": "amf_nrf_ms",
    "client_proxy": "client_proxy_ms",
    "server_proxy": "server_proxy_ms",
    "pair_lowest": "pair_lowest_ms",
    "pair_highest": "pair_highest_ms",
}
_NOT_STATED = "not stated"


class PublishedSidecar(Published):
    """A paper's figures for sidecars in a 5G core."""

    described_as = "a published set of the sidecar study"
    cell_columns = CELL

    def provenance(self) -> str:
        setup = self.published.setup
        return f"Published by {self.published.authors} ({setup['core']} on {setup['host']})."


@table
def summary(results: PublishedSidecar) -> pd.DataFrame:
    """A row for each deployment and CA, under the column names of a measured summary."""
    keys = ["deployment", "ca"]
    figures = results.table("printed").fillna({"ca": _NOT_STATED})
    by_metric = figures.pivot(index=keys, columns="metric", values="value_ms")
    cells = by_metric[list(_COLUMNS)].rename(columns=_COLUMNS).rename_axis(columns=None)

    medians = figures[figures["metric"] == "sbi_median"].set_index(keys)
    after_median = cells.columns.get_loc("median_ms") + 1
    cells.insert(after_median, "median_ms_ci_low", medians["ci_low_ms"])
    cells.insert(after_median + 1, "median_ms_ci_high", medians["ci_high_ms"])
    metrics = list(cells.columns)

    cells = cells.reset_index()
    is_post_quantum = cells["deployment"] == "pqc_sidecar"
    for column in ("kem", "signature"):
        cells[column] = is_post_quantum.map({True: PAPERS_SUITE[column], False: _NOT_STATED})
    cells["connection"] = "pooled"
    cells = in_order(cells[[*CELL, *metrics]], CELL)
    return cells.assign(source="published", path=results.published.setup["path"])


@table
def printed(results: PublishedSidecar) -> pd.DataFrame:
    """Every figure as the paper prints it, with a row for each."""
    from_tables = results.published.read()
    from_text = results.published.read(f"{results.name}_ranges.csv")
    return pd.concat([from_tables, from_text], ignore_index=True).assign(source="published")
