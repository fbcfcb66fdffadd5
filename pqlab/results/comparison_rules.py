"""What a study says about how its cells are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis import attempts
from pqlab.analysis.pairing import Labels

_USUAL_LEAD_METRIC = "latency_ms"


@dataclass(frozen=True)
class ComparisonRules:
    """How `contrast`, `compare` and the noise floor treat a study. The defaults suit a user's own."""

    metrics: Sequence[str] = ()
    """The metrics that `compare` divides, with the lead metric first. By default, the summary's main ones."""
    baselines: Sequence[Labels] = ()
    """What other cells are divided by, in order of preference."""
    offers_baseline_choice: bool = False
    """Whether a table divides by a baseline suite, which the user may then choose."""
    variant_columns: Sequence[str] = ()
    """Columns that may change along with the one that is compared, as a deployment brings its algorithms."""
    origin_columns: Sequence[str] = ()
    """Columns that say where a cell was measured. `compare` sets each origin beside each of the other side."""
    headings: Sequence[str] = ()
    """Columns that put a cell's conditions in words, for a study whose cells have too many columns to read."""

    def metrics_in(self, trials: pd.DataFrame, cell_columns: Sequence[str]) -> list[str]:
        """List the compared metrics that a table of trials has, with the lead metric first."""
        if self.metrics:
            return [metric for metric in self.metrics if metric in trials]
        main = [name for name in attempts.metrics_of(trials, cell_columns) if not attempts.is_detail(name)]
        return sorted(main, key=lambda metric: metric != _USUAL_LEAD_METRIC)
