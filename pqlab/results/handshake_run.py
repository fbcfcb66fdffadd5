"""A run of the handshake study, as tables."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from pqlab.analysis import energy, handshake_trials, path_parts, power, summary, tcp_artefacts, user_plane
from pqlab.analysis.intervals import FEWEST_FOR_BOOTSTRAP, bootstrap_interval, t_interval
from pqlab.errors import PqlabError
from pqlab.results import catalogue, five_g_tables, harness_words, run_setup, trial_rows
from pqlab.results.base import TableMakers
from pqlab.results.five_g_path import ran_of
from pqlab.results.handshake_tables import HandshakeTables
from pqlab.results.measured_run import MeasuredRun
from pqlab.store.format import IDLE
from pqlab.store.reader import StoredRun, StoredTrial


class HandshakeRun(MeasuredRun, HandshakeTables):
    raw_tables: ClassVar[Sequence[str]] = ("attempts", "connections", "samples", "user_plane", "rails")
    cell_keys: ClassVar[list[str]] = summary.CELL

    def __init__(self, stored: StoredRun, intervals: str, calibrate: bool | None, traces: bool) -> None:
        super().__init__(stored, intervals, calibrate, traces)
        self.server = run_setup.server_name(self.manifest)
        self.clients = run_setup.hosts_in_role(self.manifest, "client")
        self.harness = harness_words.harness_of(self.manifest)

    def lan_twin(self) -> "HandshakeRun | None":
        """Of a 5G run: the newest finished run beside it of the same hosts and grid, without the tunnels."""
        return self._open(catalogue.lan_counterpart(self.manifest, self.folder.resolve().parent))

    def bssl_twin(self) -> "HandshakeRun | None":
        """Of a 5G run: the newest finished one beside it of the same hosts, with `stack=bssl` as Hoque had it."""
        return self._open(catalogue.bssl_counterpart(self.manifest, self.folder.resolve().parent))

    def added_time(self, lan: "HandshakeRun | None") -> pd.DataFrame:
        """Of a 5G run: a row a cell, with the time that it took beyond the run `lan`, in all and by part."""
        if lan is None:
            raise PqlabError(
                f"{self.name} has no LAN twin beside it. Measure one into the same parent folder, with the "
                "same command and `--path lan`."
            )
        if self.five_g is None or lan.five_g is not None or {self.study, lan.study} != {"handshakes"}:
            raise PqlabError(
                f"the added time needs a handshake run over 5G and one without the tunnels, but {self.name} is a "
                f"{self.study} run over {self.manifest['path']} and {lan.name} a {lan.study} run over "
                f"{lan.manifest['path']}."
            )
        added = path_parts.added_time(self._latency_parts, lan._latency_parts)
        return self._labelled(added, "source", "path")

    def _open(self, folder: Path | None) -> "HandshakeRun | None":
        if folder is None:
            return None
        return type(self)(StoredRun(folder), self.intervals, calibrate=None, traces=True)

    def setup(self) -> dict[str, str]:
        return run_setup.describe_setup(self.manifest, self.power_sources) | self._progress()

    def provenance(self) -> str:
        options = run_setup.describe_options(self.manifest["parameters"])
        return run_setup.provenance(self.manifest, options + harness_words.unusual(self.harness))

    def warnings(self) -> list[str]:
        cells = self.table("summary")
        warnings = summary.precision_warnings(cells) + energy.trial_warnings(self.trials())
        warnings += tcp_artefacts.artefact_warnings(self.trials())
        warnings += user_plane.forwarder_warnings(self.table("forwarders"))
        if self.intervals == "bootstrap" and cells["trials"].min() < FEWEST_FOR_BOOTSTRAP:
            warnings.append(
                f"the bootstrap is too narrow with fewer than {FEWEST_FOR_BOOTSTRAP} trials, "
                "so such cells keep their t intervals. Raise `repetitions`."
            )
        return warnings

    def _makers(self) -> TableMakers:
        return {
            "summary": self._summary,
            "trials": self._trials,
            **super()._makers(),
            **self._statistics(),
            "correlation_above_idle": lambda: self._correlation("energy_above_idle_mj_per_conn"),
            "latency_quantiles": self._latency_quantiles,
            "forwarders": self._forwarders,
            "breakdown": self._breakdown,
            **self._five_g_makers(),
        }

    def _five_g_makers(self) -> TableMakers:
        if self.five_g is None:
            return {}
        return {
            "drops": self._drops,
            "forwarding": partial(self._rows, "forwarding"),
            "first_attempts": self._first_attempts,
            "signal": partial(self._rows, "signal"),
        }

    @cached_property
    def _latency_parts(self) -> pd.DataFrame:
        parts = five_g_tables.latency_parts(self._stored.trials)
        if parts.empty:
            raise self._no_trial_yet()
        return trial_rows.in_grid_order(parts, self.manifest, self.cell_keys)

    def _drops(self) -> pd.DataFrame:
        rows = self.table("user_plane")
        of_handshakes = rows[rows["trial"].isin(self.trials()["trial"])]
        dropped = user_plane.drops(of_handshakes, self.cell_keys)
        in_order = trial_rows.in_grid_order(dropped, self.manifest, self.cell_keys)
        return self._labelled(in_order, "source", "path")

    def _first_attempts(self) -> pd.DataFrame:
        return five_g_tables.with_idle_time(self._rows("first_attempts"), self.table("attempts"))

    def _summary(self) -> pd.DataFrame:
        interval = bootstrap_interval if self.intervals == "bootstrap" else t_interval
        cells = summary.summarise(self.trials(), self.cell_keys, interval).assign(**self._labels())
        for side in ("", "client_"):
            label = cells[f"{side}energy_source"]
            cells[f"{side}energy_source"] = label.where(
                cells[f"{side}energy_mj_per_conn"].notna(), power.NOT_MEASURED
            )
        if self.five_g:
            cells = user_plane.with_drops(cells, self.table("drops"), self.cell_keys)
        return trial_rows.in_grid_order(cells, self.manifest, self.cell_keys)

    def _breakdown(self) -> pd.DataFrame:
        cells = trial_rows.breakdown(self._stored.trials, self.cell_keys)
        return self._labelled(
            trial_rows.in_grid_order(cells, self.manifest, self.cell_keys), "source", "path", "harness"
        )

    def _labels(self) -> dict[str, str]:
        labels = {"source": "measured", "path": self.manifest["path"], "ran": ran_of(self.manifest)}
        labels["handshake"] = ", ".join(run_setup.describe_options(self.manifest["parameters"])) or "plain"
        labels["harness"] = harness_words.label(self.harness)
        return labels | self._energy_labels()

    def _energy_labels(self) -> dict[str, str]:
        labels = {}
        shared = run_setup.shares_a_machine(self.manifest)
        for prefix, role, names in (("", "server", [self.server]), ("client_", "client", self.clients)):
            sources = [self.power_sources[name] for name in names]
            # A trial that involves a client without a source has no energy, so that client labels nothing.
            sources = [it for it in sources if it.label != power.NOT_MEASURED] or sources
            labels[f"{prefix}energy_source"] = " and ".join(sorted({it.label for it in sources}))
            labels[f"{prefix}energy_method"] = "; ".join(sorted({it.method for it in sources}))
            covers = role
            if self.five_g and any(self.five_g.runs_nr_ue(name, role) for name in names):
                covers = f"{role} with nr-ue"
            labels[f"{prefix}energy_covers"] = power.SHARED if shared else covers
        return labels

    def _trials(self) -> pd.DataFrame:
        if not self._reduced:
            raise self._no_trial_yet()
        trials = energy.add_energy(pd.DataFrame([row for row, _ in self._reduced]), self.table("hosts"))
        return trials.assign(**self._labels())

    @cached_property
    def _reduced(self) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
        """For each trial, its row and its latency quantiles. One trial's attempts are in memory at a time."""
        usable = (it for it in self._stored.trials if it.cell != IDLE and "attempts" not in it.damaged_tables)
        return list(map(self._reduce, usable))

    def _reduce(self, trial: StoredTrial) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        row, attempts = trial_rows.reduce_trial(trial, self.manifest)
        place = trial_rows.place_of(trial)
        return row, [place | quantile for quantile in handshake_trials.latency_quantiles(attempts)]

    def _latency_quantiles(self) -> pd.DataFrame:
        by_trial = pd.DataFrame([row for _, rows in self._reduced for row in rows])
        return by_trial.groupby([*self.cell_keys, "quantile"], as_index=False)["latency_ms"].mean()

    def _forwarders(self) -> pd.DataFrame:
        rows = self.table("user_plane") if self.five_g else pd.DataFrame()
        durations_s = self.trials().set_index("trial")["duration_s"]
        return self._labelled(five_g_tables.forwarders(rows, durations_s, self.manifest), "source", "path")
