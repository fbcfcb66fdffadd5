"""A measured run of the handshake study."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.analysis import energy
from pqlab.analysis.energy_pass import timing_rows
from pqlab.analysis.needs import Departure
from pqlab.analysis.precision import precision_warnings
from pqlab.analysis.summary import failure_warnings
from pqlab.errors import PqlabError
from pqlab.results.base import TableMakers
from pqlab.results.found_run import FoundRun
from pqlab.studies.handshakes import twins
from pqlab.studies.handshakes.analysis import path_parts
from pqlab.studies.handshakes.analysis.implementation_gaps import implementation_gaps
from pqlab.studies.handshakes.latency_parts import latency_parts
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.shared_tables import required_baseline
from pqlab.text.formatting import paragraph
from pqlab.tls import harness_words, run_setup
from pqlab.tls.analysis import tcp_artefacts, underload, user_plane
from pqlab.tls.analysis.summary import client_bound_warnings
from pqlab.tls.exhibits.quantities import WHAT_COVERS_DATA
from pqlab.tls.options import QUIC
from pqlab.tls.run import LoopingRun


class HandshakeRun(HandshakeResults, LoopingRun):
    """A measured run of the handshake study."""

    described_as = "a measured handshakes run"

    @classmethod
    def main_run(cls, newest: FoundRun, oldest_first: Sequence[FoundRun]) -> FoundRun:
        """Choose the run to analyse. For a twin, that is its 5G run, whose analysis shows them both."""
        return twins.main_run_of(newest, oldest_first)

    @property
    def has_data(self) -> bool:
        parameters = self.record.parameters
        return bool(parameters.get("request_bytes") or parameters.get("response_bytes"))

    @property
    def has_modelled_energy(self) -> bool:
        return self.is_power_modelled(self.server)

    def is_power_modelled(self, host: str) -> bool:
        """Whether a host's power comes from a model. A calibrated sensor's is estimated too, but from readings."""
        source = self.power_sources[host]
        return source.label == "estimated" and not source.has_readings

    @property
    def is_quic(self) -> bool:
        """Whether the connections were QUIC's, and not TCP's."""
        return self.record.parameters.get("transport") == QUIC

    def lan_twin(self) -> "HandshakeRun | None":
        """Open this 5G run's LAN twin: the newest finished run beside it with its hosts and grid, but no tunnels."""
        return self._open(twins.find_lan_twin(self.record, self.folder.resolve().parent))

    def bssl_twin(self) -> "HandshakeRun | None":
        """Open this 5G run's bssl twin: the newest finished run beside it with its hosts and `stack=bssl`."""
        return self._open(twins.find_bssl_twin(self.record, self.folder.resolve().parent))

    def added_time(self, lan: "HandshakeRun | None") -> pd.DataFrame:
        """Subtract the latency of the run `lan` from this 5G run's. Each cell gets a row, with the parts in ms."""
        if lan is None:
            raise PqlabError(
                f"{self.name} has no LAN twin beside it. Measure one into the same parent folder, with the "
                "same command and `--path lan`."
            )
        if self.five_g is None or lan.five_g is not None or lan.study != self.study:
            raise PqlabError(
                f"the added time needs a handshake run over 5G and one without the tunnels, but {self.name} is a "
                f"{self.study} run over {self.record.path} and {lan.name} a {lan.study} run over "
                f"{lan.record.path}."
            )
        own_options = run_setup.options_label(self.record.parameters)
        lan_options = run_setup.options_label(lan.record.parameters)
        if own_options != lan_options:
            raise PqlabError(
                f"{self.name} and {lan.name} made different handshakes ({own_options}; {lan_options}), so their "
                "difference is not the path's. Measure both with the same options."
            )
        if self._implementation not in lan.measured_implementations:
            raise PqlabError(
                f"{self.name} ran the {self._implementation} code and {lan.name} did not, so their difference is "
                "not the path's. Measure both with the same `implementation`."
            )
        lan = lan.with_implementation(self._implementation)
        added = path_parts.added_time(self._latency_parts, lan._latency_parts)
        return self.labelled(added, "source", "path")

    def tables_across_implementations(self) -> TableMakers:
        return {"implementation_gaps": self._implementation_gaps}

    def setup(self) -> dict[str, str]:
        return run_setup.describe_setup(self.record, self.power_sources) | self.progress()

    def provenance(self) -> str:
        options = run_setup.describe_options(self.record.parameters)
        unusual = options + harness_words.unusual(self.harness)
        provenance = run_setup.provenance(self.record, unusual)
        return self.with_omission(paragraph(provenance, WHAT_COVERS_DATA if self.has_data else ""))

    def departures_from_papers(self) -> dict[str, Departure]:
        if not run_setup.describe_options(self.record.parameters):
            return {}
        # Their claims count TCP's round trips and retransmissions, and the energy of a handshake alone.
        return {"hoque2026": Departure("plain handshakes over TCP", essential=self.is_quic or self.has_data)}

    def warnings(self) -> list[str]:
        trials = self.trials()
        return [
            *self.disturbance_warnings(),
            *self.noise_floor.warnings(),
            *precision_warnings(self.table("summary"), self.size),
            *failure_warnings(trials),
            *energy.throttling_warnings(trials),
            *client_bound_warnings(trials),
            *underload.underload_warnings(timing_rows(trials)),
            *energy.missing_energy_warnings(trials),
            *([] if self.is_quic else tcp_artefacts.artefact_warnings(timing_rows(trials))),
            *user_plane.forwarder_warnings(self.table("forwarders")),
            *self.interval_warnings(),
        ]

    def labels(self) -> dict[str, Any]:
        return {
            **super().labels(),
            "handshake": run_setup.options_label(self.record.parameters),
            "harness": harness_words.label(self.harness),
            **self.energy_labels(),
        }

    def _host_trials(self) -> pd.DataFrame:
        rows = super()._host_trials()
        if self.record.design is None:  # An earlier release's run keeps the figures that it gave.
            return rows
        # A power model's readings cover 0.1 s each. A trial of that length is one reading, and so its own peak.
        return rows.fillna({"peak_power_mw": rows["mean_power_mw"]})

    def _implementation_gaps(self) -> pd.DataFrame:
        best = self.with_implementation("best")
        portable = self.with_implementation("portable")
        gaps = implementation_gaps(best.trials(), portable.trials(), required_baseline(best))

        def has_one_code(algorithm: str) -> bool:
            of_best = [host.implementations[algorithm] for host in best.record.hosts.values()]
            return of_best == [host.implementations[algorithm] for host in portable.record.hosts.values()]

        gaps["same_kem_code"] = gaps["kem"].map(has_one_code)
        gaps["same_signature_code"] = gaps["signature"].map(has_one_code)
        return best.labelled(self.in_grid_order(gaps, self.cell_columns), "source", "path")

    def _open(self, folder: Path | None) -> "HandshakeRun | None":
        """Open a twin's part with this run's implementation. bssl has no portable code, and so no such part."""
        if folder is None:
            return None
        twin = type(self)(folder, self.intervals)
        if self._implementation not in twin.measured_implementations:
            return None
        return twin.with_implementation(self._implementation)

    @cached_property
    def _latency_parts(self) -> pd.DataFrame:
        parts = latency_parts(self.timing_trials())
        if parts.empty:
            raise self.no_trial_yet()
        return self.in_grid_order(parts, self.cell_columns)
