"""What the handshake study's results have in common, whether measured, imported or published."""

from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from pqlab.analysis.summary import is_estimated
from pqlab.results.base import Results, design_headline, with_intervals
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.tls.analysis.summary import CELL, DATA_METRICS, PUBLISHED_METRICS, has_reply_times, suite_labels
from pqlab.tls.grid import BASELINES

BASIC_METRICS = (*PUBLISHED_METRICS, "handshakes_per_s")
"""The metrics that every summary has a column for, even if it is empty."""
COMPARED_METRICS = (*BASIC_METRICS, "server_cpu_ms_per_conn", "energy_above_idle_mj_per_conn")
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
    "implementation",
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
    label_columns: ClassVar[Sequence[str]] = ("handshake", "harness", "implementation")
    comparison_rules = ComparisonRules(
        metrics=COMPARED_METRICS, baselines=suite_labels(*BASELINES), offers_baseline_choice=True
    )

    @property
    def has_data(self) -> bool:
        """Whether a request or a reply followed each handshake."""
        return has_reply_times(self.table("summary"))

    @property
    def unit_of_work(self) -> str:
        """What CPU time and energy are counted per: a `handshake`, or a `connection` with its data."""
        return "connection" if self.has_data else "handshake"

    @property
    def has_modelled_energy(self) -> bool:
        """Whether the server's energy was computed from CPU time, so that a fit to any time would be circular."""
        return is_estimated(self.trials(), "energy_mj_per_conn")

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        shown = [*_HEADLINE, *design_headline(cells)]
        if self.has_data:
            after_latency = shown.index("latency_ms") + 1
            shown[after_latency:after_latency] = DATA_METRICS
        if "dropped_packets" in cells:
            shown.extend(_HEADLINE_OVER_5G)
        return with_intervals(cells, shown)
