"""What the handshake study's results have in common, whether measured, imported or published."""

from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from pqlab.analysis.summary import source_column
from pqlab.results.base import Results, design_headline, with_intervals
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.studies.handshakes.analysis.contrasts import BASELINES, side_by_side
from pqlab.tls.analysis.summary import CELL, PUBLISHED_METRICS, suite_labels

COMPARED_METRICS = (
    *PUBLISHED_METRICS,
    "handshakes_per_s",
    "server_cpu_ms_per_conn",
    "energy_above_idle_mj_per_conn",
)
_HEADLINE = (
    *CELL,
    "attempted",
    "completed",
    *COMPARED_METRICS,
    "throttled_trials",
    "source",
    "path",
    "handshake",
    "harness",
    "energy_source",
    "energy_method",
    "energy_covers",
    "energy_note",
    "client_energy_source",
)
_HEADLINE_OVER_5G = ("ran", "dropped_packets", "dropped_at")


class HandshakeResults(Results):
    """Figures with one cell for each suite and concurrency."""

    described_as = "a run or a published set of the handshakes study"
    cell_columns = CELL
    key_columns: ClassVar[Sequence[str]] = ("term", "handshake", "harness")
    label_columns: ClassVar[Sequence[str]] = ("handshake", "harness")
    comparison_rules = ComparisonRules(
        metrics=COMPARED_METRICS, baselines=suite_labels(*BASELINES), offers_baseline_choice=True
    )

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        shown = [*_HEADLINE, *design_headline(cells)]
        if "dropped_packets" in cells:
            shown.extend(_HEADLINE_OVER_5G)
        return with_intervals(cells, shown)

    def ratios_to(self, other: Results) -> pd.DataFrame:
        own_trials = self.trials()
        other_trials = other.trials()
        metrics = [metric for metric in COMPARED_METRICS if metric in own_trials and metric in other_trials]
        ratios = side_by_side(own_trials, other_trials, metrics)
        for side, trials in (("a", own_trials), ("b", other_trials)):
            labels = trials.iloc[0]
            ratios[f"{side}_path"] = labels["path"]
            ratios[f"{side}_method"] = [_energy_method(labels, metric) for metric in ratios["metric"]]
        return ratios


def _energy_method(labels: pd.Series, metric: str) -> str | None:
    """The sensor or the model behind a power or an energy. `None` for any other metric."""
    column = source_column(metric)
    if column == "source":
        return None
    method: str | None = labels.get(column.replace("_source", "_method"))
    return method
