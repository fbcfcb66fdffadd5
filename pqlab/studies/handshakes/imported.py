"""Handshake figures that were measured elsewhere, opened from the folder that `pqlab import` made."""

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.analysis.estimates import UNKNOWN_SCOPE, mean_of
from pqlab.analysis.power import NOT_MEASURED
from pqlab.results.imported import Imported
from pqlab.store.imports import NOT_STATED
from pqlab.studies.handshakes.results import BASIC_METRICS, HandshakeResults
from pqlab.studies.handshakes.schema import COUNTS, ENERGY_SOURCES, FIGURES, IMPORTED_TABLES, UNKNOWN_KEM
from pqlab.studies.handshakes.shared_tables import anova, correlation, ratios, saturation
from pqlab.study import table
from pqlab.text.formatting import paragraph
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.exhibits.quantities import WHAT_COVERS_DATA

ADOPTED = (anova, correlation, ratios, saturation)
"""Tables that are defined elsewhere. Importing them here gives them to an import."""

_ALWAYS_IN_SUMMARY = ("attempted", "completed", *BASIC_METRICS)
_DEFAULT_LABELS = {**dict.fromkeys(("source", *ENERGY_SOURCES), "imported"), "path": NOT_STATED}
# A caption gives each of these labels unless it has this value, which goes without saying.
_USUAL_LABELS = {
    "path": NOT_STATED,
    "ran": "none",
    "handshake": "plain",
    "harness": "default",
    "implementation": "best",
}


class ImportedHandshakes(HandshakeResults, Imported):
    """A paper's or another tool's handshake figures, one for each cell and metric."""

    described_as = "an imported table of handshakes"
    is_published = True
    schemas = IMPORTED_TABLES

    def trials(self) -> pd.DataFrame:
        cells = self.table("summary")
        # As in a run's trials, a source is that of the whole table, even in a cell that has no energy.
        sources = {name: _first_stated_source(cells[name]) for name in ENERGY_SOURCES}
        return cells.assign(repetition=1, **sources)

    def setup(self) -> dict[str, str]:
        server = self.record.imported.host or NOT_STATED
        first_cell = self.table("summary").iloc[0]
        labels = ("path", "handshake", "harness", "implementation")
        stated = {name: first_cell[name] for name in labels if name in first_cell}
        return {"server": server, **stated, "source": self.provenance()}

    def provenance(self) -> str:
        first_cell = self.table("summary").iloc[0]
        stated = []
        for name, usual in _USUAL_LABELS.items():
            if first_cell.get(name, usual) != usual:
                stated.append(f"{name}: {first_cell[name]}")
        return paragraph(
            super().provenance(),
            f"The file states {'; '.join(stated)}." if stated else "",
            WHAT_COVERS_DATA if self.has_data else "",
        )

    def compared_metrics(self, trials: pd.DataFrame) -> list[str]:
        metrics = super().compared_metrics(trials)
        return [*metrics, "ttlb_ms"] if self.has_data else metrics

    def headline(self) -> pd.DataFrame:
        return super().headline().assign(origin_note=self.origin)

    def named_algorithms(self) -> list[tuple[str, Kind]]:
        cells = self.trials()
        kems: list[tuple[str, Kind]] = [(name, "kem") for name in cells["kem"] if name != UNKNOWN_KEM]
        return kems + [(name, "signature") for name in cells["signature"]]


@table
def summary(results: ImportedHandshakes) -> pd.DataFrame:
    """The files' figures and labels, in the order of their rows and under a measured summary's column names."""
    rows = results.raw_rows("imported_handshakes")
    figures = _figures(rows.dropna(subset="value"))
    cells = rows[CELL].drop_duplicates().join(figures, on=CELL).reset_index(drop=True)
    labels = _labels(results.raw_rows("imported_handshake_labels"), cells)
    return cells.join(labels.assign(origin_note=results.origin))


def _labels(rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Make a row of labels for each of `cells`. A label that the stored `rows` lack gets its default."""
    defaults = dict(_DEFAULT_LABELS)
    if any(name.endswith("_ci_low") for name in cells):
        defaults["interval_scope"] = UNKNOWN_SCOPE
    by_cell = rows.pivot(index=CELL, columns="label", values="text")
    stated = by_cell.reindex(pd.MultiIndex.from_frame(cells[CELL])).reset_index(drop=True)
    names = list(dict.fromkeys([*defaults, *stated]))
    return stated.reindex(columns=names).astype(object).fillna(defaults).fillna("").astype(str)


def _figures(rows: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell, with a column for each metric and for each end of its intervals."""
    means = _means_of_repetitions(rows)
    of_metric = {metric: part.set_index(CELL) for metric, part in means.groupby("metric")}
    columns = {}
    for metric in dict.fromkeys([*_ALWAYS_IN_SUMMARY, *FIGURES, *COUNTS]):
        if metric in of_metric:
            columns[metric] = of_metric[metric]["value"]
            if of_metric[metric]["ci_low"].notna().any():
                columns[f"{metric}_ci_low"] = of_metric[metric]["ci_low"]
                columns[f"{metric}_ci_high"] = of_metric[metric]["ci_high"]
        elif metric in _ALWAYS_IN_SUMMARY:
            columns[metric] = float("nan")
    figures = pd.DataFrame(columns)
    return figures.copy()  # pandas is slow with a table built column by column, until it is copied.


def _means_of_repetitions(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace the repetitions of a figure by their mean with its interval, and count each cell's as its `trials`."""
    keys = [*CELL, "metric"]
    if not rows.duplicated(keys).any():
        return rows
    means = []
    for key, repetitions in rows.groupby(keys):
        subject = dict(zip(keys, key, strict=True))
        mean = mean_of(repetitions, "value")
        means.append({**subject, "value": mean.value, "ci_low": mean.low, "ci_high": mean.high})
        means.append({**subject, "metric": "trials", "value": len(repetitions)})
    return pd.DataFrame(means)


def _first_stated_source(sources: pd.Series) -> str:
    return next((source for source in sources if source != NOT_MEASURED), NOT_MEASURED)
