"""The sidecar study: its cells, its choice of a core, and its rehearsal."""

import time
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any

import pyarrow.compute as pc

from pqlab.algorithms import Implementation
from pqlab.errors import PqlabError, say, warn
from pqlab.store.format import Cell, Measurement, PlannedTrial, Purpose
from pqlab.studies.sidecar import workload
from pqlab.studies.sidecar.core import Core
from pqlab.studies.sidecar.deployment_names import POST_QUANTUM_DEPLOYMENTS
from pqlab.studies.sidecar.heartbeats import require_real_heartbeats
from pqlab.studies.sidecar.manifest import SidecarEntries
from pqlab.studies.sidecar.own_core import OwnCore
from pqlab.studies.sidecar.parameters import SCHEMES, SidecarParameters
from pqlab.studies.sidecar.schema import TABLES
from pqlab.studies.sidecar.sd_core import SdCore
from pqlab.studies.sidecar.trial import Load, measure_requests
from pqlab.study import Study
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import NAMESPACES, Testbed
from pqlab.tls.sidecars.credentials import CLASSICAL, Credentials, Suite, enrol
from pqlab.tls.sidecars.suite_grid import SuiteGrid
from pqlab.toolchain import core as installed

_SHORTEST_REHEARSAL_TIMEOUT_S = 10.0
_REHEARSED_REQUESTS = 3


@dataclass(frozen=True)
class _Variant:
    """A deployment with the suite of its certificates. It has a cell for each kind of connection."""

    deployment: str
    suite: Suite

    @classmethod
    def of(cls, cell: Cell) -> "_Variant":
        if cell["deployment"] in POST_QUANTUM_DEPLOYMENTS:
            return cls(cell["deployment"], Suite(cell["kem"], cell["signature"], cell["ca"]))
        return cls(cell["deployment"], CLASSICAL)

    @property
    def is_native(self) -> bool:
        return self.deployment == "native"

    @property
    def is_wrapped(self) -> bool:
        return self.deployment == "pqc_wrappers"


class Sidecar(Study[SidecarParameters]):
    """What do post-quantum sidecars add to a request between the functions of a 5G core?"""

    title = "Sidecars for the core's signalling"
    Parameters = SidecarParameters
    profiles = {
        "quick": {"repetitions": 4},
        "full": {"repetitions": 6, "wrapper_cas": ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"]},
    }
    drives_agents = True
    schemas = TABLES
    compared_columns = ("deployment", "kem", "signature", "ca")
    built_in_testbed = NAMESPACES
    runs_by_default_on_own_testbed = False

    _core: Core
    """Chosen by `adapt`."""
    _native_suite = CLASSICAL
    """What the native cells are labelled with. `adapt` sets it to the core's."""

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        for variant in self._variants():
            variant.suite.require_fit()
        self._credentials: dict[Suite, Credentials] = {}
        self._set_up_s = 0.0
        self._fresh_request_s: dict[tuple[_Variant, Implementation], float] = {}

    @property
    def starts_all_its_programs(self) -> bool:
        return isinstance(self._core, SdCore)

    def why_unavailable(self, testbed: Testbed) -> str:
        if not self._variants():
            deployment = self.parameters.deployments[0]
            return (
                f"a `{deployment}` needs a post-quantum algorithm. Choose one under `kems` or `signatures`."
            )
        if testbed.spec.sbi:
            return ""
        if not testbed.is_namespaces:
            return (
                f"the sidecar study needs a 5G core, and the testbed {testbed.name} names none. Run `pqlab core` "
                "and use the testbed `namespaces`, or name your own core's functions under `sbi` in a testbed file."
            )
        if not installed.is_installed():
            return "the sidecar study needs a 5G core. Install one with `pqlab core`."
        return super().why_unavailable(testbed)

    def placed_on(self, testbed: Testbed) -> Testbed:
        """With the user's own core, the driver and all sidecars run on the core's host."""
        if testbed.spec.sbi:
            return replace(testbed, spec=testbed.spec.on_the_core_host())
        return testbed

    def cells(self) -> list[Cell]:
        """List each variant with each kind of connection. No power is sampled, so there is no idle baseline."""
        cells: list[Cell] = []
        for variant in self._variants():
            for connection in self._connections_of(variant):
                cells.append(self._cell_of(variant, connection))
        return cells

    def control_cells(self) -> list[Cell]:
        """List the first variant's pooled cell, or else its fresh one. Each trial starts a core, so one must do."""
        variants = self._variants()
        if len(variants) <= 1:
            return []
        connection = "pooled" if "pooled" in self._connections_of(variants[0]) else "fresh"
        return [self._cell_of(variants[0], connection)]

    def algorithms(self) -> list[str]:
        names: set[str] = set()
        for variant in self._variants():
            names.update(astuple(variant.suite))
        return sorted(names)

    def adapt(self, lab: Lab) -> None:
        """Choose the core, and leave out the deployments that it cannot serve."""
        sbi = lab.testbed.spec.sbi
        self._core = OwnCore(lab, sbi) if sbi else SdCore(lab)
        self._native_suite = self._core.native_suite

        possible = []
        for deployment in self.parameters.deployments:
            scheme = SCHEMES[deployment]
            lack = f"`{deployment}` needs an {scheme} URL for each function under `sbi`"
            if scheme in self._core.schemes:
                possible.append(deployment)
            elif "deployments" in self.chosen:
                raise PqlabError(f"{lack}. Add those to the testbed file, or leave it out of `deployments`.")
            else:
                warn(f"{lack}, so it is left out.")
        self.parameters = self.parameters.model_copy(update={"deployments": possible})

    def describe(self, lab: Lab) -> dict[str, Any]:
        if "native" in self.parameters.deployments and self._core.may_be_mutual_unseen:
            # The manifest is described before the rehearsal, and only a handshake shows whether HTTPS is mutual.
            native = _Variant("native", CLASSICAL)
            self._credentials[CLASSICAL] = enrol(
                lab.server, CLASSICAL, {*workload.CALLERS, *self._core.callees}
            )
            self._rehearse_variant(lab, native, self.parameters.implementation[0])
        has_pooled = any(cell["connection"] == "pooled" for cell in self.cells())
        closes_when_idle = self._core.software in workload.CLOSES_WHEN_IDLE
        core = self._core.record(held_open=has_pooled and closes_when_idle)
        return SidecarEntries(core=core).model_dump(exclude_none=True)

    def rehearse(self, lab: Lab) -> None:
        """Issue the certificates, try each variant, and see the real functions work through the sidecars."""
        for deployment in POST_QUANTUM_DEPLOYMENTS:
            if deployment in self.parameters.deployments:
                self._suite_grid(deployment).warn_of_classical_suites(deployment)

        variants = self._variants()
        functions = {*workload.CALLERS, *self._core.callees}
        for variant in variants:
            if variant.suite not in self._credentials:
                self._credentials[variant.suite] = enrol(lab.server, variant.suite, functions)
            for implementation in self.parameters.implementation:
                self._rehearse_variant(lab, variant, implementation)

        last = variants[-1]  # It is post-quantum if any is.
        if self._core.registering and not last.is_native:
            require_real_heartbeats(lab, self._credentials[last.suite], wrapped=last.is_wrapped)
            names = ", ".join(name.upper() for name in self._core.registering)
            say(
                f"the real {names} registered and sent heartbeats through the sidecars, over {last.suite.kem}"
            )

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell["connection"] == "fresh":
            request_s = self._fresh_request_s[_Variant.of(cell), self.implementation_of(cell)]
        else:  # The rehearsal timed no pooled request, so the fastest fresh one stands in.
            request_s = min(self._fresh_request_s.values())
        # A trial sends as many queries to the other functions as requests to the NRF.
        return self._set_up_s + 2 * self.parameters.requests * request_s

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        functions = {*workload.CALLERS, *self._core.callees}
        requests = self.parameters.requests
        # A function and its sidecars have up to three processes, and there are up to four wrappers.
        return {"requests": requests, "queries": requests, "processes": 3 * len(functions) + 4}

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        variant = _Variant.of(trial.cell)
        load = Load(
            native=variant.is_native,
            wrapped=variant.is_wrapped,
            fresh=trial.cell["connection"] == "fresh",
            requests=self.parameters.requests,
            timeout_s=self.parameters.timeout_s,
            implementation=self.implementation_of(trial.cell),
        )
        return measure_requests(lab, self._core, self._credentials[variant.suite], load)

    def _implied_settings(self, parameters: SidecarParameters) -> Mapping[str, Any]:
        """The wrappers' own grid is small only to keep the default run short, so the user's choice replaces it."""
        implied = {}
        if "cas" in self.chosen:
            implied["wrapper_cas"] = parameters.cas
        if "connections" in self.chosen:
            implied["wrapper_connections"] = parameters.connections
        return implied

    def _rehearse_variant(self, lab: Lab, variant: _Variant, implementation: Implementation) -> None:
        """Send a few requests over fresh connections, and note the times for `expected_s`."""
        load = Load(
            native=variant.is_native,
            wrapped=variant.is_wrapped,
            fresh=True,
            requests=_REHEARSED_REQUESTS,
            timeout_s=max(self.parameters.timeout_s, _SHORTEST_REHEARSAL_TIMEOUT_S),
            implementation=implementation,
        )
        started = time.monotonic()
        measurement = measure_requests(lab, self._core, self._credentials[variant.suite], load)
        self._set_up_s = time.monotonic() - started
        mean_ms = pc.mean(measurement.tables["requests"]["latency_ms"]).as_py() or 0
        self._fresh_request_s[variant, implementation] = mean_ms / 1e3

    def _cell_of(self, variant: _Variant, connection: str) -> Cell:
        suite = self._native_suite if variant.is_native else variant.suite
        return {"deployment": variant.deployment, **asdict(suite), "connection": connection}

    def _variants(self) -> list[_Variant]:
        variants = []
        for deployment in SCHEMES:
            if deployment not in self.parameters.deployments:
                continue
            if deployment in POST_QUANTUM_DEPLOYMENTS:
                suites = self._suite_grid(deployment).post_quantum_suites()
            else:
                suites = [CLASSICAL]
            variants += [_Variant(deployment, suite) for suite in suites]
        return variants

    def _connections_of(self, variant: _Variant) -> list[str]:
        return self.parameters.wrapper_connections if variant.is_wrapped else self.parameters.connections

    def _suite_grid(self, deployment: str) -> SuiteGrid:
        cas = self.parameters.wrapper_cas if deployment == "pqc_wrappers" else self.parameters.cas
        return SuiteGrid(self.parameters.kems, self.parameters.signatures, cas)
