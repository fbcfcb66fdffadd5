"""Another tool's timings of primitives, opened from the folder that `pqlab import` made."""

from typing import Any

import pandas as pd

from pqlab.results.base import TableMakers
from pqlab.results.imported import Imported
from pqlab.studies.primitives.analysis import trials as primitive_trials
from pqlab.studies.primitives.analysis.standard_sizes import check_sizes
from pqlab.studies.primitives.results import PrimitiveTables, described
from pqlab.studies.primitives.schema import IMPORTED_TABLES as TABLES


class ImportedPrimitives(PrimitiveTables, Imported):
    is_published = False
    schemas = TABLES

    def trials(self) -> pd.DataFrame:
        return self.table("trials")

    def setup(self) -> dict[str, str]:
        trials = self.trials()
        return {
            "hosts": "; ".join(trials["host"].unique()),
            "implementations": "; ".join(trials["implementation"].unique()),
            "repetitions": str(trials["repetition"].max()),
            "source": self.provenance(),
        }

    def named_algorithms(self) -> list[tuple[str, Any]]:
        return list(self.trials()[["algorithm", "kind"]].itertuples(index=False, name=None))

    def _makers(self) -> TableMakers:
        return {
            "summary": self._summary,
            "trials": self._trials,
            "sizes": lambda: self._with_labels(self.raw_rows("imported_sizes")),
            "standards": lambda: check_sizes(
                self.table("sizes").dropna(subset=TABLES["imported_sizes"].names)
            ).assign(source="imported"),
        }

    def _with_labels(self, rows: pd.DataFrame) -> pd.DataFrame:
        return described(rows, []).assign(source="imported", origin_note=self.origin)

    def _trials(self) -> pd.DataFrame:
        """Each time that the file has an operation is one run of it."""
        rows = self.raw_rows("imported_timings")
        rows["repetition"] = rows.groupby([*primitive_trials.CELL, "implementation", "kind"]).cumcount() + 1
        return self._with_labels(rows)

    def _summary(self) -> pd.DataFrame:
        trials, keys = (
            self.trials().rename(columns={"iterations": "samples"}),
            [*primitive_trials.CELL, "implementation", "kind"],
        )
        return self._with_labels(
            primitive_trials.over_trials(
                trials, keys, ["mean_us", "sd_us", "mean_cycles"], totals=["samples"]
            )
        )
