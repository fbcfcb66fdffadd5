"""The sidecar study's parameters and cells."""

import itertools
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any, ClassVar

import pyarrow.compute as pc
from pydantic import BeforeValidator, Field

from pqlab import algorithms
from pqlab.errors import PqlabError, say, warn
from pqlab.store.format import Cell, Measurement, PlannedTrial
from pqlab.studies.sidecar import workload
from pqlab.studies.sidecar.cores import Core, OwnCore
from pqlab.studies.sidecar.credentials import CLASSICAL, Credentials, Suite, enrol
from pqlab.studies.sidecar.schema import TABLES
from pqlab.studies.sidecar.sd_core import SdCore
from pqlab.studies.sidecar.trial import Load, measure_requests, require_real_heartbeats
from pqlab.study.base import Study
from pqlab.study.parameters import Count, Grid, Kems, Seconds, Signatures, StudyParameters
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import NAMESPACES, Testbed
from pqlab.toolchain import core as installed
from pqlab.typed_input import fold_key, one_of

MOST_REQUESTS = 1_000_000
_SCHEMES = {"native": "https", "tls_sidecar": "http", "pqc_sidecar": "http"}
_SHORTEST_REHEARSAL_TIMEOUT_S = 10.0
_REHEARSED_REQUESTS = 3

_Deployment = Annotated[str, one_of("deployment", *_SCHEMES), BeforeValidator(fold_key)]
_Connection = Annotated[str, one_of("connection", "pooled", "fresh")]


class SidecarParameters(StudyParameters):
    deployments: Grid[_Deployment] = sorted(_SCHEMES)
    connections: Grid[_Connection] = ["fresh", "pooled"]
    kems: Kems = ["ML-KEM-768"]
    signatures: Signatures = ["ML-DSA-65"]
    cas: Signatures = ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"]
    requests: Count = Field(default=100, ge=1, le=MOST_REQUESTS)
    timeout_s: Seconds = Field(default=10, gt=0)


class Sidecar(Study[SidecarParameters]):
    title = "Sidecars for the core's signalling"
    Parameters = SidecarParameters
    schemas = TABLES
    unasked_on_own_testbed = False
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"repetitions": 3},
        "full": {"repetitions": 30},
    }
    built_in_testbed = NAMESPACES

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        self._credentials: dict[Suite, Credentials] = {}
        self._set_up_s = 0.0
        self._is_own_core = False
        self._request_s: dict[tuple[str, Suite], float] = {}

    def why_unavailable(self, testbed: Testbed) -> str:
        if not self._variants():
            return "a `pqc_sidecar` needs a post-quantum algorithm. Choose one under `kems` or `signatures`."
        if testbed.spec.sbi:
            return ""
        if not testbed.is_namespaces:
            return (
                f"the sidecar study needs a 5G core, and the testbed {testbed.name} names none. Run `make core` "
                "and use the testbed `namespaces`, or name your own core's functions under `sbi` in a testbed file."
            )
        if not installed.is_installed():
            return "the sidecar study needs a 5G core. Install one with `make core`."
        return super().why_unavailable(testbed)

    def placed_on(self, testbed: Testbed) -> Testbed:
        return replace(testbed, spec=testbed.spec.on_the_core_host()) if testbed.spec.sbi else testbed

    def cell_count(self) -> int:
        return len(self._variants()) * len(self.parameters.connections)

    def cells(self) -> list[Cell]:
        return [
            {"deployment": deployment, **self._labels(deployment, suite), "connection": connection}
            for deployment, suite in self._variants()
            for connection in self.parameters.connections
        ]

    def algorithms(self) -> list[str]:
        return sorted({name for _, suite in self._variants() for name in asdict(suite).values()})

    def adapt(self, lab: Lab) -> None:
        self._core: Core = OwnCore(lab, lab.testbed.spec.sbi) if lab.testbed.spec.sbi else SdCore(lab)
        self._is_own_core = isinstance(self._core, OwnCore)
        possible = [it for it in self.parameters.deployments if _SCHEMES[it] in self._core.schemes]
        for deployment in sorted(set(self.parameters.deployments) - set(possible)):
            lack = f"`{deployment}` needs an {_SCHEMES[deployment]} URL for each function under `sbi`"
            if "deployments" in self.chosen:
                raise PqlabError(f"{lack}. Add those to the testbed file, or leave it out of `deployments`.")
            warn(f"{lack}, so it is left out.")
        self.parameters = self.parameters.model_copy(update={"deployments": possible})

    def describe(self, lab: Lab) -> dict[str, Any]:
        is_held = "pooled" in self.parameters.connections and self._core.software in workload.CLOSES_WHEN_IDLE
        return {"core": self._core.record() | {"held_open": is_held}}

    def rehearse(self, lab: Lab) -> None:
        if "pqc_sidecar" in self.parameters.deployments and len(self._post_quantum_suites()) < len(
            self._suites()
        ):
            warn("suites with no post-quantum key exchange or signature are left out of `pqc_sidecar`.")
        timeout_s = max(self.parameters.timeout_s, _SHORTEST_REHEARSAL_TIMEOUT_S)
        for deployment, suite in self._variants():
            if suite not in self._credentials:
                self._credentials[suite] = enrol(lab.server, suite, {*workload.CALLERS, *self._core.callees})
            load, started = (
                Load(deployment == "native", True, _REHEARSED_REQUESTS, timeout_s),
                time.monotonic(),
            )
            requests = measure_requests(lab, self._core, self._credentials[suite], load).tables["requests"]
            self._set_up_s = time.monotonic() - started
            self._request_s[deployment, suite] = (pc.mean(requests["latency_ms"]).as_py() or 0) / 1e3
        deployment, suite = self._variants()[-1]
        if self._core.registering and deployment != "native":
            require_real_heartbeats(lab, self._credentials[suite])
            names = ", ".join(map(str.upper, self._core.registering))
            say(f"the real {names} registered and sent heartbeats through the sidecars, over {suite.kem}")

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        is_fresh = cell["connection"] == "fresh"
        each_s = (
            self._request_s[cell["deployment"], _suite_of(cell)]
            if is_fresh
            else min(self._request_s.values())
        )
        return self._set_up_s + 2 * self.parameters.requests * each_s

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        cell, parameters = trial.cell, self.parameters
        native, fresh = cell["deployment"] == "native", cell["connection"] == "fresh"
        load = Load(native, fresh, parameters.requests, parameters.timeout_s)
        return measure_requests(lab, self._core, self._credentials[_suite_of(cell)], load)

    def _labels(self, deployment: str, suite: Suite) -> dict[str, str]:
        if deployment == "native" and self._is_own_core:
            return {"kem": self._core.native_kem, "signature": "the core's own", "ca": "the core's own"}
        return asdict(suite)

    def _variants(self) -> list[tuple[str, Suite]]:
        return [
            (deployment, suite)
            for deployment in _SCHEMES
            if deployment in self.parameters.deployments
            for suite in (self._post_quantum_suites() if deployment == "pqc_sidecar" else [CLASSICAL])
        ]

    def _suites(self) -> list[Suite]:
        grid = itertools.product(self.parameters.kems, self.parameters.signatures, self.parameters.cas)
        return list(itertools.starmap(Suite, grid))

    def _post_quantum_suites(self) -> list[Suite]:
        def families(suite: Suite) -> set[str]:
            return {
                algorithms.find(suite.kem, "kem").family,
                algorithms.find(suite.signature, "signature").family,
            }

        return [suite for suite in self._suites() if families(suite) != {"classical"}]


def _suite_of(cell: Cell) -> Suite:
    return (
        Suite(cell["kem"], cell["signature"], cell["ca"])
        if cell["deployment"] == "pqc_sidecar"
        else CLASSICAL
    )
