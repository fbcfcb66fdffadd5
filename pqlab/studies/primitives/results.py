"""What the primitives' results have in common, whether measured, imported or published."""

from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from pqlab.results.base import Results, design_headline, with_intervals
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.studies.primitives.analysis.trials import CELL

_HEADLINE = (*CELL, "machine", "implementation", "mean_us", "mean_cycles", "samples", "source", "origin_note")


class PrimitiveResults(Results):
    """Figures with one cell for each host, algorithm and operation."""

    described_as = "a run, an import or a published set of the primitives study"
    cell_columns = (*CELL, "threads", "batch_size")
    lead_metric = "mean_us"
    key_columns: ClassVar[Sequence[str]] = ("step",)
    comparison_rules = ComparisonRules(
        metrics=("mean_us",),
        variant_columns=("implementation",),
        origin_columns=("host", "implementation"),
        is_in_order=True,
    )

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        if self.is_published:  # The paper's names of algorithms do not give their level.
            return with_intervals(cells, (*_HEADLINE, "nist_level"))
        return with_intervals(cells, (*_HEADLINE, *design_headline(cells)))
