"""Another paper's table of handshakes, opened from the folder that `pqlab import` made."""

import math

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.results.imported import Imported
from pqlab.store.imports import NOT_STATED
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.schema import IMPORTED_TABLES
from pqlab.studies.handshakes.shared_tables import anova, correlation, ratios, saturation
from pqlab.study import table
from pqlab.tls.analysis.summary import CELL, PUBLISHED_METRICS

ADOPTED = (anova, correlation, ratios, saturation)
"""Tables that are defined elsewhere. Importing them here gives them to an import."""

HANDSHAKE_METRICS = (*PUBLISHED_METRICS, "handshakes_per_s")

_SOURCES = dict.fromkeys(("source", "energy_source", "client_energy_source"), "imported")


class ImportedHandshakes(HandshakeResults, Imported):
    """Another paper's handshake figures, one for each cell and metric."""

    described_as = "an imported table of handshakes"
    is_published = True
    schemas = IMPORTED_TABLES

    def trials(self) -> pd.DataFrame:
        return self.table("summary").assign(repetition=1)

    def setup(self) -> dict[str, str]:
        server = self.record.imported.host or NOT_STATED
        return {"server": server, "path": NOT_STATED, "source": self.provenance()}

    def headline(self) -> pd.DataFrame:
        return super().headline().assign(origin_note=self.origin)

    def named_algorithms(self) -> list[tuple[str, Kind]]:
        cells = self.trials()
        kems: list[tuple[str, Kind]] = [(name, "kem") for name in cells["kem"]]
        return kems + [(name, "signature") for name in cells["signature"]]


@table
def summary(results: ImportedHandshakes) -> pd.DataFrame:
    """The file's figures, in the order of its rows and under a measured summary's column names."""
    rows = results.raw_rows("imported_handshakes")
    figures = rows.pivot(index=CELL, columns="metric", values="value").reindex(columns=HANDSHAKE_METRICS)
    cells = rows[CELL].drop_duplicates().assign(attempted=math.nan, completed=math.nan)
    cells = cells.join(figures, on=CELL).reset_index(drop=True)
    return cells.assign(**_SOURCES, path=NOT_STATED, origin_note=results.origin)
