"""A measured run of the load study."""

from typing import Any

from pqlab.analysis.precision import precision_warnings
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.studies.load import analysis
from pqlab.studies.load.schema import TABLES
from pqlab.tls import harness_words, run_setup
from pqlab.tls.analysis import tcp_artefacts
from pqlab.tls.analysis.summary import SUITE, suite_labels
from pqlab.tls.grid import BASELINES
from pqlab.tls.run import TlsRun


class LoadRun(TlsRun):
    """A measured run of the load study. Each trial is one search for the highest rate."""

    described_as = "a measured load run"
    schemas = TABLES
    cell_columns = SUITE
    lead_metric = "highest_per_s"
    key_columns = (*TlsRun.key_columns, "step")
    label_columns = (*TlsRun.label_columns, "arrivals")
    comparison_rules = ComparisonRules(
        metrics=("highest_per_s", "handshakes_per_s"),
        baselines=suite_labels(*BASELINES),
    )
    raw_tables = ("attempts", "connections")
    samples_power = False
    offers_bootstrap = False

    @property
    def limit_ms(self) -> float:
        """The limit on the 99th percentile of latency, in milliseconds."""
        limit_ms: float = self.record.parameters["p99_limit_ms"]
        return limit_ms

    def simulated_from_seed(self) -> str:
        return "arrival times" if self.record.parameters["arrivals"] == "poisson" else ""

    def setup(self) -> dict[str, str]:
        parameters = self.record.parameters
        arrivals = parameters["arrivals"].replace("poisson", "Poisson")
        trial = (
            f"{arrivals} arrivals, at most {parameters['in_flight']:,} under way, in steps of at least "
            f"{parameters['step_s']:g} s and {parameters['step_arrivals']:,} arrivals, against a p99 of "
            f"{self.limit_ms:g} ms"
        )
        return {
            **run_setup.describe_hosts(self.record, parameters["kems"] + parameters["signatures"]),
            "harness": harness_words.in_full(self.harness),
            "repetitions": str(parameters["repetitions"]),
            "trial": trial,
            **self.progress(),
        }

    def provenance(self) -> str:
        return self.with_omission(run_setup.provenance(self.record, harness_words.unusual(self.harness)))

    def warnings(self) -> list[str]:
        trials = self.trials()
        warnings = self.disturbance_warnings() + self.noise_floor.warnings()
        warnings += analysis.search_warnings(trials)
        warnings += precision_warnings(self.table("summary"), self.size, self.lead_column, noun="suites")
        warnings += analysis.step_warnings(
            self.table("steps"), self.limit_ms, self.record.parameters["step_s"]
        )
        warnings += tcp_artefacts.artefact_warnings(trials)
        if self.five_g:
            warnings += analysis.user_plane_warnings(self.table("forwarders"), self.table("drops"))
        return warnings + self.interval_warnings()

    def labels(self) -> dict[str, Any]:
        return {
            "arrivals": self.record.parameters["arrivals"],
            "p99_limit_ms": self.limit_ms,
            **super().labels(),
            "harness": harness_words.label(self.harness),
        }
