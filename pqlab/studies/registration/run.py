"""A measured run of the registration study."""

from functools import cached_property
from typing import Any

import pandas as pd

from pqlab.analysis.intervals import Estimate
from pqlab.analysis.precision import precision_warnings
from pqlab.results import host_words
from pqlab.results.base import Results, design_headline
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.results.raw_tables import without_rows
from pqlab.studies.registration.analysis import checks
from pqlab.studies.registration.analysis.cells import CELL, SUITE, TRIAL, VARIANT, blank_failing_cells
from pqlab.studies.registration.analysis.trials import METRICS, RawTables
from pqlab.studies.registration.deployments import WITH_SIDECARS
from pqlab.studies.registration.manifest import NetworkRecord, RegistrationEntries
from pqlab.studies.registration.published import PublishedRegistration, no_times_to_compare
from pqlab.studies.registration.schema import TABLES
from pqlab.study import Run
from pqlab.text.formatting import counted
from pqlab.tls.run_setup import describe_stacks

_HEADLINE = [
    *CELL,
    *Estimate().columns("latency_ms"),
    "registration_ms",
    "session_ms",
    "registrations_per_s",
    "attempted",
    "completed",
    "source",
    "path",
]


class RegistrationRun(Run):
    """A measured run of the registration study."""

    described_as = "a measured registration run"
    schemas = TABLES
    raw_tables = tuple(TABLES)
    samples_power = False
    offers_bootstrap = False
    cell_columns = CELL
    lead_metric = "latency_ms"
    comparison_rules = ComparisonRules(
        metrics=("latency_ms", "registration_ms", "session_ms", "registrations_per_s"),
        baselines=[{"deployment": name} for name in ("plain", "native", "tls_sidecar")],
        variant_columns=[*VARIANT, "n2"],
        is_in_order=True,
    )

    @cached_property
    def network(self) -> NetworkRecord:
        """The 5G programs that the run measured."""
        return self.record.entries(RegistrationEntries).network

    def setup(self) -> dict[str, str]:
        network = self.network
        libcurl = ", with conda-forge's libcurl" if network.libcurl_replaced else ""
        registrations = self.record.parameters["registrations"]
        return {
            "host": host_words.describe_machine(self.record.hosts[self.server]),
            "path": "a network stack for each function, the gNB and the UEs, joined by pqlab's switch",
            "core": f"{network.core}{libcurl}",
            "RAN": f"emulated, by {network.ran}",
            "N2": "over TCP, since the kernel has no SCTP" if network.n2_over_tcp else "over SCTP",
            **self._sidecar_rows(),
            "restarted for each trial": "every process but the database",
            "repetitions": str(self.record.parameters["repetitions"]),
            "trial": f"one UE to warm up, and then bursts with at least {counted(registrations, 'UE')} in all",
            **self.progress(),
        }

    def provenance(self) -> str:
        machine = host_words.describe_machine(self.record.hosts[self.server])
        n2 = ", N2 over TCP" if self.network.n2_over_tcp else ""
        return self.with_omission(
            f"Measured with {self.network.core} and the UEs of {self.network.ran} (emulated RAN{n2}), "
            f"all on one machine ({machine})."
        )

    def warnings(self) -> list[str]:
        summary = self.table("summary")
        return [
            *self.disturbance_warnings(),
            *self.noise_floor.warnings(),
            *checks.failure_warnings(summary),
            *checks.overflow_warnings(summary),
            *checks.crash_warnings(self.table("processes")),
            *checks.harness_warnings(summary),
            *precision_warnings(summary, self.size),
            *self.interval_warnings(),
        ]

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        return cells[[*_HEADLINE, *design_headline(cells)]]

    def comparable(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Keep a cell in which UEs failed out of every ratio and verdict."""
        return blank_failing_cells(super().comparable(trials), METRICS)

    def ratios_to(self, other: Results) -> pd.DataFrame:
        if isinstance(other, PublishedRegistration):
            raise no_times_to_compare(other)
        return super().ratios_to(other)

    def labels(self) -> dict[str, Any]:
        return {"source": "measured", "path": self.record.path, "core": self.network.core}

    def raw_rows(self, table: str) -> pd.DataFrame:
        """Join a raw table's rows. It has the columns that the analysis needs even if every file is damaged."""
        rows = super().raw_rows(table)
        if rows.columns.empty:
            return without_rows(TABLES[table], TRIAL)
        return rows

    def all_raw_tables(self) -> RawTables:
        """Get every raw table, and refuse a run that has no trial yet."""
        if self.table("registrations").empty:
            raise self.no_trial_yet()
        return RawTables(**{name: self.table(name) for name in TABLES})

    def _sidecar_rows(self) -> dict[str, str]:
        used: set[str] = set()
        for trial in self.stored.trials:
            if trial.cell["deployment"] in WITH_SIDECARS:
                used.update(trial.cell[column] for column in SUITE)
        return {"sidecars' TLS stack": describe_stacks(self.record, sorted(used))} if used else {}
