"""A measured run of the sidecar study."""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any, Self

import pandas as pd

from pqlab.analysis.intervals import Estimate
from pqlab.records import HostRecord
from pqlab.results import host_words
from pqlab.results.base import Results, design_headline
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.results.raw_tables import without_rows
from pqlab.studies.sidecar.analysis import checks
from pqlab.studies.sidecar.analysis.cells import CELL, SUITE, TRIAL, VARIANT, papers_wrappers
from pqlab.studies.sidecar.analysis.latency import balanced_medians
from pqlab.studies.sidecar.manifest import CoreRecord, SidecarEntries
from pqlab.studies.sidecar.published import BY_THE_CLOCK, PublishedSidecar, without_cpu_time
from pqlab.studies.sidecar.schema import TABLES
from pqlab.study import Run
from pqlab.text.formatting import listed
from pqlab.tls.run_setup import libraries_used

WRAPPERS = "REST wrappers"
"""The name by which a claim needs `pqc_wrappers`."""
_HEADLINE = [
    *CELL,
    "median_ms",
    "iqr_ms",
    "cv_percent",
    *Estimate().columns("mean_of_medians_ms"),
    "client_proxy_ms",
    "server_proxy_ms",
    "attempted",
    "completed",
    "source",
    "path",
]


class SidecarRun(Run):
    """A measured run of the sidecar study."""

    described_as = "a measured sidecar run"
    schemas = TABLES
    raw_tables = tuple(TABLES)
    samples_power = False
    offers_bootstrap = False
    cell_columns = CELL
    lead_metric = "median_ms"
    key_columns = ("operation", "series")
    label_columns = ("implementation",)
    comparison_rules = ComparisonRules(
        metrics=("median_ms", "p95_ms", "amf_nrf_ms", *BY_THE_CLOCK.keys(), *BY_THE_CLOCK.values()),
        baselines=[{"deployment": "native"}, {"deployment": "tls_sidecar"}],
        variant_columns=VARIANT,
        is_in_order=True,
    )

    @cached_property
    def core(self) -> CoreRecord:
        """The 5G core that the run measured."""
        return self.record.entries(SidecarEntries).core

    @property
    def lead_column(self) -> str:
        return "mean_of_medians_ms"

    def setup(self) -> dict[str, str]:
        server = self.record.hosts[self.server]
        used = self._algorithms_used(server)
        restarted = "every process" if self.core.restarted else "the sidecars and the driver only"
        return {
            "host": host_words.describe_machine(server),
            **host_words.path_rows(self.record),
            "core": _describe_core(self.core),
            "restarted for each trial": restarted,
            "OAuth": "a token with each request" if self.core.oauth else "none",
            **self._native_row(),
            "TLS stack": ", ".join(libraries_used(server, used)),
            "implementations": _describe_implementations(server, used),
            "repetitions": str(self.record.parameters["repetitions"]),
            "trial": f"{self.record.parameters['requests']} sequential requests",
            **self.progress(),
        }

    def provenance(self) -> str:
        path = host_words.describe_path(self.record)
        machine = host_words.describe_machine(self.record.hosts[self.server])
        text = (
            f"Measured against {self.core.software} over {path} ({machine}). "
            "The caller is a driver that takes each function's identity and sidecar."
        )
        if self.core.native_mutual_with:
            text += f" Native HTTPS was {_describe_authentication(self.core)}."
        return self.with_omission(text)

    def implementation_sentence(self) -> str:
        if self._implementation != "portable":
            return super().implementation_sentence()
        has_wrappers = any(trial.cell["deployment"] == "pqc_wrappers" for trial in self.stored.trials)
        ours = "The driver, the sidecars and the wrappers" if has_wrappers else "The driver and the sidecars"
        return (
            f"{ours} ran portable code, which uses no extension of the CPU. The core's "
            "functions ran their own code, in native HTTPS too."
        )

    def warnings(self) -> list[str]:
        summary = self.table("summary")
        warnings = [
            *self.disturbance_warnings(),
            *self.noise_floor.warnings(),
            *checks.failure_warnings(summary, self.table("queries")),
            *checks.reconnection_warnings(summary),
            *checks.precision_warnings(summary, self.size),
        ]
        if not self.core.restarted:
            warnings.append(
                "the core's functions kept running between trials, so the intervals leave out what a restart "
                "changes. Give `restart` under `sbi` in the testbed file."
            )
        return warnings + self.interval_warnings()

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        labels = ["implementation"] if "implementation" in cells else []
        return cells[[*_HEADLINE, *labels, *design_headline(cells)]]

    def claim_rows(self) -> pd.DataFrame:
        """Add to each trial the latency from each caller to the NRF, in columns such as `pair_amf`."""
        medians = balanced_medians(self.timed_requests()).astype({"caller": str})
        by_caller = medians.pivot(index="trial", columns="caller", values="median_ms")
        return self.trials().join(by_caller.add_prefix("pair_"), on="trial")

    def ratios_to(self, other: Results) -> pd.DataFrame:
        ratios = super().ratios_to(other)
        return without_cpu_time(ratios) if isinstance(other, PublishedSidecar) else ratios

    def most_like_favals(self) -> Self:
        """Get the part of the run with portable code, as Faval et al. measured. Without one, get the run itself."""
        if "portable" not in self.measured_implementations:
            return self
        portable = self.with_implementation("portable")
        return portable if portable.stored.trials else self

    def own_components(self) -> list[str]:
        return [] if papers_wrappers(self.trials()).empty else [WRAPPERS]

    def labels(self) -> dict[str, Any]:
        return {"source": "measured", "path": self.record.path, "core": self.core.software}

    def raw_rows(self, table: str) -> pd.DataFrame:
        """Join a raw table's rows. It has the columns that the analysis needs even in an older or a damaged run."""
        rows = super().raw_rows(table)
        if rows.columns.empty:
            return without_rows(TABLES[table], TRIAL)
        missing = [column for column in TABLES[table].names if column not in rows]
        return rows.assign(**dict.fromkeys(missing, math.nan))

    def timed_requests(self) -> pd.DataFrame:
        """Get the table `requests`, and refuse a run that has none yet."""
        requests = self.table("requests")
        if requests.empty:
            raise self.no_trial_yet()
        return requests

    def _native_row(self) -> dict[str, str]:
        if "native" not in self.record.parameters["deployments"]:
            return {}
        return {"native HTTPS": _describe_authentication(self.core)}

    def _algorithms_used(self, server: HostRecord) -> list[str]:
        used: set[str] = set()
        for trial in self.stored.trials:
            used.update(trial.cell[column] for column in SUITE)
        # A native cell may have "the core's own" in place of an algorithm.
        return sorted(used.intersection(server.implementations))


def _describe_implementations(server: HostRecord, used: list[str]) -> str:
    algorithms_of: dict[str, list[str]] = defaultdict(list)
    for algorithm in used:
        algorithms_of[server.implementations[algorithm]].append(algorithm)
    return "; ".join(f"{code} for {', '.join(names)}" for code, names in algorithms_of.items())


def _describe_authentication(core: CoreRecord) -> str:
    mutual = core.native_mutual_with
    if not mutual:
        return "not mutual: only the function was authenticated"
    one_way = [name for name in core.functions if name not in mutual]
    text = f"mutual with the {listed(name.upper() for name in mutual)}"
    if one_way:
        text += f", but not with the {listed(name.upper() for name in one_way)}"
    return text


def _describe_core(core: CoreRecord) -> str:
    if core.started_by_pqlab:
        functions = listed(f"{name.upper()} {version}" for name, version in core.functions.items())
        return f"{core.software}'s {functions}, with MongoDB {core.mongodb}"
    functions = listed(name.upper() for name in core.functions)
    return f"the {functions} of {core.software}, as the testbed file says"
