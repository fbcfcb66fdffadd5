"""Faval et al.'s figures, in the shape of a sidecar run's summary."""

import pandas as pd

from pqlab.results.base import Results
from pqlab.studies.sidecar.analysis.cells import CELL, PAPERS_SUITE, in_order
from pqlab.study import Published, table

OVERHEAD_LOW_MS = 47.5
OVERHEAD_HIGH_MS = 49.5
"""The ends of what rounds to the paper's "48–49 ms"."""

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
BY_THE_CLOCK = {"client_proxy_ms": "client_clock_ms", "server_proxy_ms": "server_clock_ms"}
"""A run's columns of CPU time, each with its column of time by the clock. The paper's summary has its times under
both names, although it took them by the clock."""


class PublishedSidecar(Published):
    """A paper's figures for sidecars in a 5G core."""

    described_as = "a published set of the sidecar study"
    cell_columns = CELL

    def provenance(self) -> str:
        setup = self.published.setup
        return f"Published by {self.published.authors} ({setup['core']} on {setup['host']})."

    def ratios_to(self, other: Results) -> pd.DataFrame:
        return without_cpu_time(super().ratios_to(other))


def without_cpu_time(ratios: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of a comparison that would divide a run's CPU time and the paper's time by the clock."""
    return ratios[~ratios["metric"].isin(BY_THE_CLOCK)].reset_index(drop=True)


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
    for proxy_column, clock_column in BY_THE_CLOCK.items():
        cells[clock_column] = cells[proxy_column]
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
