"""Faval et al.'s figures, in the shape of a sidecar run's summary."""

import pandas as pd

from pqlab.results.base import TableMakers
from pqlab.studies.sidecar import analysis as sidecar
from pqlab.study import Published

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
    cell_columns = sidecar.CELL

    def trials(self) -> pd.DataFrame:
        return self.table("summary").assign(repetition=1)

    def setup(self) -> dict[str, str]:
        stated = {aspect: str(value) for aspect, value in self.published.setup.items()}
        return stated | {"source": self.published.citation}

    def provenance(self) -> str:
        setup = self.published.setup
        return f"Published by {self.published.authors} ({setup['core']} on {setup['host']})."

    def _makers(self) -> TableMakers:
        return {"summary": self._summary, "printed": self._printed}

    def _printed(self) -> pd.DataFrame:
        tables = (self.published.read(), self.published.read(f"{self.name}_ranges.csv"))
        return pd.concat(tables, ignore_index=True).assign(source="published")

    def _summary(self) -> pd.DataFrame:
        printed, keys = self._printed().fillna({"ca": _NOT_STATED}), ["deployment", "ca"]
        cells = printed.pivot(index=keys, columns="metric", values="value_ms")[list(_COLUMNS)]
        cells = cells.rename(columns=_COLUMNS).rename_axis(columns=None)
        medians = printed[printed["metric"] == "sbi_median"].set_index(keys)
        for position, end in enumerate(("low", "high"), 1):
            cells.insert(position, f"median_ms_ci_{end}", medians[f"ci_{end}_ms"])
        cells = cells.reset_index()
        is_pqc = cells["deployment"] == "pqc_sidecar"
        for position, key in enumerate(("kem", "signature"), 1):
            cells.insert(position, key, is_pqc.map({True: sidecar.PAPERS_SUITE[key], False: _NOT_STATED}))
        cells.insert(len(sidecar.VARIANT), "connection", "pooled")
        return sidecar.in_order(cells, sidecar.CELL).assign(
            source="published", path=self.published.setup["path"]
        )
