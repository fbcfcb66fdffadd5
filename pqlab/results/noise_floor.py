"""The noise floor: the baseline's ratio to itself, which shows how large a ratio chance alone can make."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis import estimates, pairing
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import SIGNIFICANCE_LEVEL, Pairs
from pqlab.analysis.summary import source_column
from pqlab.text.formatting import counted, estimate

_FIGURES = (
    *("metric", "blocks", *Estimate().columns("ratio")),
    *("p_value", "p_holm", "ratio_method", "interval_scope", "source"),
)
_DECIMALS = 3


@dataclass(frozen=True)
class NoiseFloor:
    """A run's control trials, divided by the ordinary trials of the same cell and block."""

    table: pd.DataFrame
    """A row for each control cell."""

    @classmethod
    def absent(cls, cell_columns: Sequence[str]) -> "NoiseFloor":
        """The noise floor of a run without control trials."""
        row = pairing.beside(dict.fromkeys(cell_columns), dict.fromkeys(_FIGURES))
        numbers = [*Estimate().columns("ratio"), "p_value", "p_holm"]
        return cls(pd.DataFrame(columns=list(row)).astype(dict.fromkeys(numbers, float)))

    @classmethod
    def of(
        cls, controls: pd.DataFrame, trials: pd.DataFrame, cell_columns: Sequence[str], metric: str
    ) -> "NoiseFloor":
        control_cells = pairing.split_into_cells(controls, cell_columns)
        ordinary_cells = pairing.split_into_cells(trials, cell_columns)
        rows = []
        for control, ordinary in pairing.match_cells(control_cells, ordinary_cells, cell_columns):
            pairs = Pairs.of(control.rows, ordinary.rows, metric)
            ratio = pairs.typical_ratio() if pairs.have_ratio(metric) else estimates.Effect(Estimate())
            figures = dict.fromkeys(_FIGURES) | {
                "metric": metric,
                "blocks": len(pairs),
                **ratio.estimate.columns("ratio"),
                "p_value": ratio.p_value,
                "ratio_method": estimates.typical_method(pairs.log_ratios()),
                "interval_scope": estimates.scope(pairs.replicate_count),
                "source": ordinary.rows[source_column(metric)].iloc[0],
            }
            rows.append(pairing.beside(control.labels, figures))
        if not rows:
            return cls.absent(cell_columns)
        table = pd.DataFrame(rows)
        return cls(table.assign(p_holm=pairing.holm(table["p_value"])))

    def noisiest(self) -> pd.Series:
        """Get the row whose interval reaches farthest from 1. At least one row must have a ratio."""
        return _farthest_from_one(self.table.dropna(subset="ratio"))

    def statement(self) -> str:
        """State the noise floor in a line. Of several cells it gives the one whose interval reaches farthest."""
        if self.table.empty:
            return "noise floor: not measured, since the run has no control trials"
        known = self.table.dropna(subset="ratio")
        if known.empty:
            return "noise floor: unknown, since the control trials gave no ratio"
        farthest = self.noisiest()
        line = f"noise floor: the baseline's {farthest['metric']} ÷ its own is {_ratio_in_words(farthest)}"
        if len(known) > 1:
            line += f" in the noisiest of {len(known)} cells"
        if pd.isna(farthest["ratio_ci_low"]):
            return f"{line}, from too few blocks for an interval"
        return f"{line}, {farthest['interval_scope']}"

    def warnings(self) -> list[str]:
        """Warn if the baseline differs from itself by more than chance explains, allowing for the number of rows."""
        excludes_one = (self.table["ratio_ci_low"] > 1) | (self.table["ratio_ci_high"] < 1)
        differing = self.table[excludes_one & (self.table["p_holm"] < SIGNIFICANCE_LEVEL)]
        if differing.empty:
            return []
        return [
            f"the baseline differs from itself in {len(differing)} of {counted(len(self.table), 'cell')}, by a "
            f"ratio of up to {_ratio_in_words(_farthest_from_one(differing))}. Chance does that in one run of "
            "twenty; otherwise the intervals are too narrow. Trust no ratio that is closer to 1 than that, and "
            "measure more replicates. See the table `noise_floor`."
        ]


def _farthest_from_one(rows: pd.DataFrame) -> pd.Series:
    ends = rows[list(Estimate().columns("ratio"))]
    factors = pd.concat([ends, 1 / ends], axis="columns").max(axis="columns")
    return rows.loc[factors.idxmax()]


def _ratio_in_words(row: pd.Series) -> str:
    return estimate(row, "ratio", decimals=_DECIMALS)
