"""A measured run of the harness study."""

from functools import cached_property

import pandas as pd

from pqlab.analysis.precision import precision_warnings
from pqlab.analysis.summary import failure_warnings
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.studies.harness.analysis import HARNESS_CELL
from pqlab.studies.harness.harnesses import BASELINE, HarnessEntries, TriedHarness
from pqlab.text.formatting import listed, suite_name
from pqlab.tls import run_setup
from pqlab.tls.analysis import tcp_artefacts
from pqlab.tls.run import TlsRun


class HarnessRun(TlsRun):
    """A measured run of the harness study."""

    described_as = "a measured harness run"
    cell_columns = HARNESS_CELL
    comparison_rules = ComparisonRules(
        metrics=("latency_ms", "handshakes_per_s"), baselines=[{"harness": BASELINE}]
    )
    raw_tables = ("attempts", "connections")
    samples_power = False
    offers_bootstrap = False

    @cached_property
    def tried(self) -> dict[str, TriedHarness]:
        """The harnesses that were tried, by name."""
        return self.record.entries(HarnessEntries).harnesses

    @property
    def switched(self) -> tuple[str, str]:
        """The KEM and the signature that were measured under every harness."""
        return self.record.parameters["switched_kem"], self.record.parameters["switched_signature"]

    def of_switched_suite(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows of the suite that was measured under every harness.

        Args:
            rows: Any table with the columns `kem` and `signature`.
        """
        kem, signature = self.switched
        return rows[(rows["kem"] == kem) & (rows["signature"] == signature)]

    def added_ms(self, harness: str) -> float:
        """Say by how many milliseconds each round trip was lengthened.

        Args:
            harness: The name of a harness that was tried.
        """
        return self.tried[harness].added_round_trip_ms

    def breakdown_by_suite(self) -> pd.DataFrame:
        cells = self.table("breakdown")
        return cells[cells["harness"] == BASELINE]

    def setup(self) -> dict[str, str]:
        parameters = self.record.parameters
        algorithms = dict.fromkeys([*parameters["kems"], *parameters["signatures"], *self.switched])
        rows = run_setup.describe_hosts(self.record, list(algorithms))
        tools: set[str] = set()
        for harness in self.tried.values():
            tools.update(harness.tools)
        if tools:
            rows["other stacks"] = listed(sorted(tools))
        rows["harness"] = f"{listed(parameters['harnesses'])}, on {suite_name(*self.switched)}"
        rows["repetitions"] = str(parameters["repetitions"])
        rows["trial"] = run_setup.describe_trial(parameters)
        return rows | self.progress()

    def provenance(self) -> str:
        return self.with_omission(run_setup.provenance(self.record, []))

    def warnings(self) -> list[str]:
        trials = self.trials()
        # Under Nagle's algorithm a delayed ACK is a finding, and no fault. BoringSSL's tools always have it on.
        with_nagle = [name for name, harness in self.tried.items() if harness.nagle or name == "bssl"]
        trials["delayed_ack"] &= ~trials["harness"].isin(with_nagle)
        return [
            *self.disturbance_warnings(),
            *self.noise_floor.warnings(),
            *precision_warnings(self.table("summary"), self.size),
            *failure_warnings(trials),
            *tcp_artefacts.artefact_warnings(trials),
            *self.interval_warnings(),
        ]
