"""Another tool's timings of primitives, opened from the folder that `pqlab import` made."""

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.analysis.estimates import UNKNOWN_SCOPE
from pqlab.results.imported import Imported
from pqlab.studies.primitives.analysis.standard_sizes import SIZES, check_sizes
from pqlab.studies.primitives.analysis.trials import CELL, over_trials
from pqlab.studies.primitives.ordering import with_traits
from pqlab.studies.primitives.results import PrimitiveResults
from pqlab.studies.primitives.schema import IMPORTED_TABLES
from pqlab.study import table

# One file may hold several builds on one host, and a KEM and a signature of one name.
_IMPORTED_CELL = [*CELL, "implementation", "kind"]


class ImportedPrimitives(PrimitiveResults, Imported):
    """Another tool's timings. Each time that the file lists an operation counts as one trial of it."""

    described_as = "an import of another tool's timings"
    is_published = False
    schemas = IMPORTED_TABLES

    def setup(self) -> dict[str, str]:
        rows = self.trials()
        return {
            "hosts": "; ".join(rows["host"].unique()),
            "implementations": "; ".join(rows["implementation"].unique()),
            "repetitions": str(rows["repetition"].max()),
            "source": self.provenance(),
        }

    def named_algorithms(self) -> list[tuple[str, Kind]]:
        rows = self.trials()
        return list(zip(rows["algorithm"], rows["kind"], strict=True))


@table
def summary(results: ImportedPrimitives) -> pd.DataFrame:
    """The time of a call, for each host, implementation, algorithm and operation."""
    rows = results.trials().rename(columns={"iterations": "samples"})
    cells = over_trials(rows, _IMPORTED_CELL, ["mean_us", "sd_us", "mean_cycles"], totals=["samples"])
    # A file does not say whether its timings come from one start of the tool or from several.
    cells = cells.drop(columns="replicates").assign(interval_scope=UNKNOWN_SCOPE)
    return _with_labels(results, cells)


@table
def trials(results: ImportedPrimitives) -> pd.DataFrame:
    """A row for each timing in the file."""
    rows = results.raw_rows("imported_timings")
    rows["repetition"] = rows.groupby(_IMPORTED_CELL).cumcount() + 1
    return _with_labels(results, rows)


@table
def sizes(results: ImportedPrimitives) -> pd.DataFrame:
    """The sizes in bytes that the file states, if it states any."""
    return _with_labels(results, results.raw_rows("imported_sizes"))


@table
def standards(results: ImportedPrimitives) -> pd.DataFrame:
    """The standardised algorithms' sizes, beside those that their standards lay down."""
    complete = results.table("sizes").dropna(subset=SIZES)
    return check_sizes(complete).assign(source="imported")


def _with_labels(results: ImportedPrimitives, rows: pd.DataFrame) -> pd.DataFrame:
    return with_traits(rows).assign(source="imported", origin_note=results.origin)
