"""What the runs of the TLS studies have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from pqlab.analysis import energy
from pqlab.analysis.attempts import metrics_of
from pqlab.errors import PqlabError
from pqlab.results.five_g_path import ran_of
from pqlab.results.own_windows import OwnWindows
from pqlab.results.run import Run
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.tls import schema, trial_rows
from pqlab.tls.analysis import handshake_trials, summary, underload, user_plane
from pqlab.tls.harness import Harness, harness_of

NEEDS_5G = "It needs a run over a 5G path, with programs that run on the testbed's hosts."
NEEDS_MESSAGES = (
    "It needs completed handshakes of pqlab's own client. Runs of earlier releases lack their messages."
)


class TlsRun(Run):
    """A run of any study that makes TLS handshakes."""

    described_as = "a measured run of TLS handshakes"
    schemas = schema.TABLES
    if_empty = {
        **Run.if_empty,
        "connections": "Only pqlab's own server records the connections that it accepts.",
        "messages": NEEDS_MESSAGES,
        "user_plane": NEEDS_5G,
    }
    key_columns: ClassVar[Sequence[str]] = ("kem", "signature", "concurrency", "handshake", "harness")
    label_columns: ClassVar[Sequence[str]] = ("handshake", "harness", "implementation")

    def __init__(
        self, folder: Path, intervals: str = "t", calibrate: bool | None = None, traces: bool = True
    ) -> None:
        super().__init__(folder, intervals, calibrate, traces)
        self._own_windows = OwnWindows.of(self._prepared(self.stored))
        self.stored = self._own_windows.stored
        self._narrow_to(self._implementation)  # The corrected trials are those of every implementation.

    def _prepared(self, stored: StoredRun) -> StoredRun:
        """Give the trials as the study's tables expect them, whichever release stored them."""
        return stored

    def disturbance_warnings(self) -> list[str]:
        return super().disturbance_warnings() + self._own_windows.warnings(is_5g=bool(self.five_g))

    @cached_property
    def harness(self) -> Harness:
        """Which programs made the handshakes, and how they were run."""
        return harness_of(self.record)

    def labels(self) -> dict[str, Any]:
        return {"source": "measured", "path": self.record.path, "ran": ran_of(self.record)}

    def breakdown_by_suite(self) -> pd.DataFrame:
        """Get the parts of the latency, in one row for each suite and concurrency."""
        if "breakdown" not in self.tables:
            raise PqlabError(
                f"the breakdown of a latency needs a handshakes or a harness run, and {self.name} is a "
                f"{self.study} run. Give it one of those, or use an exhibit of the {self.study} study."
            )
        return self.table("breakdown")

    def in_grid_order(self, rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
        """Sort rows by `keys`, with algorithms in the order of the run's parameters."""
        return trial_rows.in_grid_order(rows, self.record, list(keys))


@dataclass(frozen=True)
class ReducedTrial:
    """What is kept in memory of a trial, once its attempts have been read."""

    row: dict[str, Any]
    """Its row of the table `trials`, without energy."""
    latency_quantiles: list[dict[str, Any]]


class LoopingRun(TlsRun):
    """A run of closed-loop load, with power sampled: a client starts each handshake when its last has ended."""

    described_as = "a measured run of the handshakes or the network study"
    raw_tables: ClassVar[Sequence[str]] = (
        "attempts",
        "connections",
        "messages",
        "samples",
        "user_plane",
        "rails",
    )
    cell_columns = summary.CELL

    @cached_property
    def reduced_trials(self) -> list[ReducedTrial]:
        """Each usable trial, reduced. Only one trial's attempts are in memory at a time."""
        return [self.reduce(trial) for trial in self.usable_trials("attempts")]

    @cached_property
    def underloaded_cells(self) -> frozenset[tuple[str, str, int]]:
        """The KEM, signature and concurrency of each trial that kept fewer than half of its clients busy."""
        trials = self.trials()
        cells = trials.loc[underload.is_underloaded(trials), summary.CELL]
        return frozenset(cells.itertuples(index=False, name=None))

    def reduce(self, trial: StoredTrial) -> ReducedTrial:
        """Read one trial's attempts, and keep its row and its quantiles."""
        row, attempts = trial_rows.reduce_trial(trial, self.record)
        if trial.purpose == "energy":
            return ReducedTrial(row, latency_quantiles=[])
        quantiles = [trial.labels | quantile for quantile in handshake_trials.latency_quantiles(attempts)]
        return ReducedTrial(row, quantiles)

    def message_sizes(self) -> pd.DataFrame:
        """Make a row for each cell, sender and message, with the message's mean size."""
        sizes = trial_rows.message_sizes_of(self.timing_trials(), self.cell_columns)
        return self.in_grid_order(sizes, self.cell_columns)

    def compared_metrics(self, trials: pd.DataFrame) -> list[str]:
        metrics = super().compared_metrics(trials)
        return [*metrics, "ttlb_ms"] if summary.has_reply_times(trials) else metrics

    def trials_with_energy(self) -> pd.DataFrame:
        """Make a row for each trial, with its energy and its labels."""
        if not self.reduced_trials:
            raise self.no_trial_yet()
        rows = pd.DataFrame([reduced.row for reduced in self.reduced_trials])
        trials = summary.add_energy(rows, self.table("hosts"))
        if self.record.has_energy_pass:
            trials = energy.keep_passes_apart(trials, metrics_of(rows, self.cell_columns), summary.HANDSHAKE)
        return trials.assign(**self.labels())

    def cells_with_intervals(self) -> pd.DataFrame:
        """Make a row for each cell of the table `trials`, with the packets that a 5G path dropped."""
        cells = summary.summarise(self.trials(), self.cell_columns, self.interval).assign(**self.labels())
        cells = energy.mark_missing_energy(cells, summary.HANDSHAKE)
        if self.five_g:
            cells = user_plane.with_drops(cells, self.table("drops"), list(self.cell_columns))
        return self.in_grid_order(cells, self.cell_columns)
