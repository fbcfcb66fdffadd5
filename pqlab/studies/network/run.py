"""A measured run of the network study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.precision import precision_warnings
from pqlab.analysis.summary import failure_warnings
from pqlab.errors import choose
from pqlab.public_calls import public
from pqlab.results.base import design_headline
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.results.found_run import FoundRun
from pqlab.store.format import IDLE
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.studies.network import connection_runs
from pqlab.studies.network.analysis import deadlines, trials
from pqlab.studies.network.analysis.cells import CELL, SWEPT_FACTORS, interval_columns, sweep_of
from pqlab.studies.network.analysis.warnings import (
    deadline_warnings,
    resumption_warnings,
    round_trip_warnings,
    throttling_warnings,
)
from pqlab.studies.network.entries import NetworkEntries, cubic_warnings
from pqlab.studies.network.older_cells import with_every_option
from pqlab.studies.network.parameters import HOSTS_OWN
from pqlab.studies.network.sweeps import CLASSICAL, CLASSICAL_SIGNATURE
from pqlab.tls import run_setup, trial_rows
from pqlab.tls.analysis import user_plane
from pqlab.tls.analysis.summary import DATA_METRICS, has_reply_times, suite_labels
from pqlab.tls.options import QUIC, QUIC_CONGESTION_CONTROL
from pqlab.tls.run import LoopingRun, ReducedTrial

_SHAPER_WORDS = {"netem": "netem", "relay": "pqlab's packet relay"}
_HEADLINE = (
    "kem",
    "signature",
    "link",
    "handshake",
    "concurrency",
    "attempted",
    "completed",
    "achieved_rtt_ms",
    "achieved_loss_percent",
    "latency_ms",
    *DATA_METRICS,
    "median_of_all_ms",
    "p95_of_all_ms",
    "deadline_ms",
    "on_time_percent",
    "handshake_bytes",
    "data_packets",
    "source",
    "path",
    "shaper",
    "congestion_control",
    "implementation",
)
_HEADLINE_OVER_5G = ("ran", "dropped_packets", "dropped_at")


@dataclass(frozen=True)
class ReducedNetworkTrial(ReducedTrial):
    """A reduced trial with every attempt's time, since a cell's quantiles are of all its trials together."""

    number: int
    times_to_complete_ms: NDArray[np.float64]


class NetworkRun(LoopingRun):
    """A measured run of the network study."""

    described_as = "a measured network run"
    raw_tables = (*LoopingRun.raw_tables, "shaping")
    cell_columns = CELL
    key_columns = (*LoopingRun.key_columns, "link")
    label_columns = (*LoopingRun.label_columns, "shaper", "congestion_control")
    comparison_rules = ComparisonRules(
        metrics=("latency_ms", "on_time_percent", "handshake_bytes", "data_packets"),
        baselines=suite_labels(CLASSICAL, ("P-256", CLASSICAL_SIGNATURE)),
        offers_baseline_choice=True,
        headings=("kem", "signature", "link", "handshake", "concurrency"),
    )

    @classmethod
    def main_run(cls, newest: FoundRun, oldest_first: Sequence[FoundRun]) -> FoundRun:
        """Prefer an ordinary run to a newer one of the sweep `connections` alone."""
        return connection_runs.main_run_of(newest, oldest_first)

    def _prepared(self, stored: StoredRun) -> StoredRun:
        return with_every_option(stored)

    @cached_property
    def entries(self) -> NetworkEntries:
        """The study's own entries in the manifest."""
        return self.record.entries(NetworkEntries)

    @property
    def congestion_control(self) -> str:
        """The congestion control in words. That of QUIC is named apart, if TCP had another."""
        transports = self._values_of("transport")
        of_tcp = self._tcp_congestion_control
        if QUIC not in transports or of_tcp == QUIC_CONGESTION_CONTROL:
            return of_tcp
        if transports == {QUIC}:
            return QUIC_CONGESTION_CONTROL
        return f"{of_tcp} for TCP and {QUIC_CONGESTION_CONTROL} for QUIC"

    @property
    def _tcp_congestion_control(self) -> str:
        """The one that was pinned, or else the hosts' own."""
        # An older run has `None` here if the hosts used their own.
        pinned: str = self.record.parameters["congestion_control"] or HOSTS_OWN
        if pinned != HOSTS_OWN:
            return pinned

        by_role: dict[str, set[str]] = {}
        for host in self.record.hosts.values():
            by_role.setdefault(host.role, set()).add(host.congestion_control or "unknown")
        in_use: set[str] = set().union(*by_role.values())
        if len(in_use) == 1:
            return in_use.pop()
        return " and ".join(f"{' or '.join(sorted(names))} on the {role}" for role, names in by_role.items())

    @public
    def sweep(self, factor: str) -> pd.DataFrame:
        """Get the largest set of trials that differ only in their suite and in one factor. There may be none.

        The study's figures and tables of that factor are made from these rows of the table `trials`.

        Args:
            factor: `delay_ms`, `mtu` or `loss_percent`.
        """
        cells = sweep_of(self.table("summary"), choose("factor", factor, SWEPT_FACTORS))
        return self.table("trials").merge(cells[CELL], on=CELL)

    def simulated_from_seed(self) -> str:
        is_random = any(
            trial.cell.get("loss_percent") or trial.cell.get("jitter_ms") for trial in self.stored.trials
        )
        # netem takes no seed.
        return "packet losses and delays" if is_random and self.entries.shaper == "relay" else ""

    def setup(self) -> dict[str, str]:
        return run_setup.describe_hosts(self.record, self._algorithms_used()) | {
            "congestion control": self.congestion_control,
            **(run_setup.quic_rows(self.record) if QUIC in self._values_of("transport") else {}),
            "impairment": _SHAPER_WORDS[self.entries.shaper],
            "repetitions": str(self.record.parameters["repetitions"]),
            **self.progress(),
        }

    def provenance(self) -> str:
        shaper = _SHAPER_WORDS[self.entries.shaper]
        conditions = f"impairment by {shaper} and congestion control {self.congestion_control}"
        return self.with_omission(run_setup.provenance(self.record, [conditions]))

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        has_data = has_reply_times(cells)
        wanted = [name for name in _HEADLINE if has_data or name not in DATA_METRICS]
        shown = [column for column in interval_columns(*wanted) if column in cells]
        if self.five_g:
            shown.extend(_HEADLINE_OVER_5G)
        return cells[[*shown, *design_headline(cells)]]

    def warnings(self) -> list[str]:
        cells = self.table("summary")
        # Under loss, failures and a wide spread of latency are the result, and no fault.
        lossless = cells[cells["loss_percent"] == 0]
        return [
            *self.disturbance_warnings(),
            *self.noise_floor.warnings(),
            *precision_warnings(lossless, self.size),
            *failure_warnings(lossless),
            *cubic_warnings(self.entries.cubic_refused_by),
            *round_trip_warnings(cells),
            *deadline_warnings(cells),
            *resumption_warnings(lossless),
            *throttling_warnings(cells),
            *user_plane.forwarder_warnings(self.table("forwarders")),
            *self.interval_warnings(),
        ]

    def claim_rows(self) -> pd.DataFrame:
        """Add to each trial of the sweep of loss its share on time at each deadline, and the mean of those."""
        return deadlines.with_shares_on_time(super().claim_rows(), self.times_to_complete_ms())

    def labels(self) -> dict[str, Any]:
        return {
            **super().labels(),
            "shaper": self.entries.shaper,
            "congestion_control": self.congestion_control,
            **self.energy_labels(),
        }

    def reduce(self, trial: StoredTrial) -> ReducedNetworkTrial:
        shared_metrics, _ = trial_rows.reduce_trial(trial, self.record)
        attempts = trial.read("attempts", trials.ATTEMPT_COLUMNS)
        assert attempts is not None, "only usable trials are reduced"
        own_metrics = trials.trial_metrics(
            trial.cell,
            attempts,
            connections=trial.read("connections", trials.CONNECTION_COLUMNS),
            shaping=trial.read("shaping"),
            deadline_ms=trials.deadline_for(trial.cell, self.record.parameters["deadline_ms"]),
        )
        return ReducedNetworkTrial(
            row=shared_metrics | own_metrics,
            latency_quantiles=[],
            number=trial.number,
            times_to_complete_ms=trials.times_to_complete_ms(attempts),
        )

    def times_to_complete_ms(self) -> dict[int, NDArray[np.float64]]:
        """Get, by each trial's number, the latency of each of its attempts. A failure's is infinite."""
        times_ms = {}
        for trial in self.reduced_trials:
            assert isinstance(trial, ReducedNetworkTrial)
            times_ms[trial.number] = trial.times_to_complete_ms
        return times_ms

    def _algorithms_used(self) -> list[str]:
        """List the algorithms of the saved trials, in the manifest's order."""
        used = self._values_of("kem", "signature", "ca_signature", "root_signature")
        return [name for name in self.record.hosts[self.server].implementations if name in used]

    def _values_of(self, *factors: str) -> set[Any]:
        """Collect the values that the saved trials' cells have for some factors."""
        values = set()
        for trial in self.stored.trials:
            if trial.cell != IDLE:
                values |= {trial.cell[factor] for factor in factors}
        return values
