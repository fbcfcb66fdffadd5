"""The registration study: its cells, its host and its rehearsal."""

import contextlib
import itertools
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any

from pqlab.errors import PqlabError
from pqlab.store.format import Cell, Measurement, PlannedTrial, Purpose
from pqlab.studies.registration.addresses import GNB, SBI_FUNCTIONS, domain_name, pods
from pqlab.studies.registration.core_host import CoreHost
from pqlab.studies.registration.deployments import DEPLOYMENTS, WITH_SIDECARS
from pqlab.studies.registration.manifest import RegistrationEntries
from pqlab.studies.registration.parameters import RegistrationParameters
from pqlab.studies.registration.plan import Plan
from pqlab.studies.registration.scenario import NATIVE_SUITE, NO_SUITE, Scenario
from pqlab.studies.registration.schema import TABLES
from pqlab.studies.registration.trial import measure_registrations
from pqlab.study import Study
from pqlab.testbed.five_g import one_machine
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed
from pqlab.tls.sidecars.credentials import CLASSICAL, Credentials, Suite, enrol
from pqlab.tls.sidecars.suite_grid import SuiteGrid

_SUITE_OF = {"plain": NO_SUITE, "native": NATIVE_SUITE, "tls_sidecar": CLASSICAL}

# For the forecasts of time and disk space.
_WAVE_S = 0.1
_REGISTRATION_S = 0.02
_REQUESTS_OF_A_REGISTRATION = 27
_N2_MESSAGES_OF_A_REGISTRATION = 12
_LINKS_OF_A_WAVE = 15
_LASTING_PROCESSES = 24


@dataclass(frozen=True)
class _Variant:
    """A deployment with the suite of its certificates."""

    deployment: str
    suite: Suite


class Registration(Study[RegistrationParameters]):
    """What does a subscriber wait when every function of a 5G core goes post-quantum?"""

    title = "A whole core behind sidecars"
    Parameters = RegistrationParameters
    profiles = {
        "quick": {"repetitions": 3, "cas": ["ML-DSA-65"]},
        "full": {"repetitions": 3, "bursts": [1, 10, 100], "delay_ms": [0, 2]},
    }
    drives_agents = True
    schemas = TABLES
    compared_columns = ("deployment", "kem", "signature", "ca", "n2")
    built_in_testbed = one_machine.UE_TO_UE
    needs_path = False
    runs_by_default = False

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        for variant in self._variants():
            if variant.deployment in WITH_SIDECARS:
                variant.suite.require_fit()
        self._core: CoreHost
        self._has_subscribers = False
        self._credentials: dict[_Variant, Credentials] = {}
        self._set_up_s = 0.0

    def why_unavailable(self, testbed: Testbed) -> str:
        if not self._variants():
            return "a `pqc_sidecar` needs a post-quantum algorithm. Choose one under `kems` or `signatures`."
        if not self.cells():
            return (
                "N2 can pass sidecars only in `tls_sidecar` and `pqc_sidecar`. Add one, or set `n2=direct`."
            )
        if _name_of_core(testbed) is None:
            return (
                f"the registration study needs a 5G core, and the testbed {testbed.name} has none. Use the testbed "
                "`5g`, or a testbed file with a host of `role: core`."
            )
        return self.placed_on(testbed).why_unavailable()

    def placed_on(self, testbed: Testbed) -> Testbed:
        """Make the core's host the server and the only host, since the whole network runs there."""
        name = _name_of_core(testbed)
        if name is None:
            return testbed
        core = testbed.spec.hosts[name].model_copy(update={"role": "server"})
        spec = testbed.spec.model_copy(update={"path": "5g", "hosts": {name: core}})
        return replace(testbed, spec=spec)

    def cells(self) -> list[Cell]:
        """List every scenario. No power is sampled, so there is no idle baseline."""
        parameters = self.parameters
        grid = itertools.product(
            self._variants(), parameters.connections, parameters.n2, parameters.delay_ms, parameters.bursts
        )
        cells = []
        for variant, connection, n2, delay_ms, burst in grid:
            scenario = Scenario(
                deployment=variant.deployment,
                suite=variant.suite,
                connection=connection,
                n2=n2,
                delay_ms=delay_ms,
                burst=burst,
            )
            if self._is_measured(scenario):
                cells.append(scenario.as_cell())
        return cells

    def control_cells(self) -> list[Cell]:
        """List one cell of the first variant, if there are several. One is enough, as each trial is slow."""
        if len(self._variants()) <= 1:
            return []
        cells = self.cells()
        return [cell for cell in cells if cell["connection"] == self._usual_connection][:1]

    def algorithms(self) -> list[str]:
        names: set[str] = set()
        for variant in self._variants():
            if variant.suite != NO_SUITE:
                names.update(astuple(variant.suite))
        return sorted(names)

    def adapt(self, lab: Lab) -> None:
        self._core = CoreHost.examine(lab.server, lab.testbed.spec.five_g)

    def describe(self, lab: Lab) -> dict[str, Any]:
        entries = RegistrationEntries(network=self._core.record()).model_dump()
        # The functions' stacks share a machine, and no packet of the user plane is sent, so this is no 5G path.
        return entries | {"path": "emulated"}

    def rehearse(self, lab: Lab) -> None:
        """Add the subscribers, issue the certificates, and see a UE register in the last deployment."""
        if "pqc_sidecar" in self.parameters.deployments:
            self._suite_grid().warn_of_classical_suites("pqc_sidecar")

        self._core.add_subscribers()
        self._has_subscribers = True
        for variant in self._variants():
            if variant.deployment != "plain":
                self._credentials[variant] = enrol(lab.server, variant.suite, _certified_names(variant))

        scenario = replace(Scenario.of(self.cells()[-1]), burst=1, delay_ms=0, connection="pooled")
        started = time.monotonic()
        measurement = measure_registrations(lab, self._plan(scenario, waves=1))
        self._set_up_s = time.monotonic() - started
        (attempt,) = measurement.tables["registrations"].to_pylist()
        if attempt["outcome"] != "ok":
            raise PqlabError(
                f"{lab.server.name}: a UE could not register in the deployment `{scenario.deployment}` "
                f"({attempt['outcome']}: {attempt['detail']}). Check `five_g` in the testbed file, and choose "
                "algorithms whose handshakes take less than a second."
            )

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        scenario = Scenario.of(cell)
        waves = scenario.waves(self.parameters.registrations)
        delays_s = _REQUESTS_OF_A_REGISTRATION * 2 * scenario.delay_ms / 1e3
        return self._set_up_s + waves * (_WAVE_S + delays_s + scenario.burst * _REGISTRATION_S)

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        scenario = Scenario.of(cell)
        waves = scenario.waves(self.parameters.registrations)
        ues = waves * scenario.burst
        return {
            "registrations": ues,
            "requests": ues * _REQUESTS_OF_A_REGISTRATION,
            "n2_messages": ues * _N2_MESSAGES_OF_A_REGISTRATION,
            "traffic": (waves + 1) * _LINKS_OF_A_WAVE,
            "processes": _LASTING_PROCESSES + waves,
            "pods": len(pods()),
        }

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        scenario = Scenario.of(trial.cell)
        return measure_registrations(lab, self._plan(scenario, scenario.waves(self.parameters.registrations)))

    def close(self) -> None:
        if self._has_subscribers:
            # The host may have been lost. The next run there replaces what is left.
            with contextlib.suppress(PqlabError):
                self._core.remove_subscribers()

    @property
    def _usual_connection(self) -> str:
        return "pooled" if "pooled" in self.parameters.connections else "fresh"

    def _is_measured(self, scenario: Scenario) -> bool:
        """N2 has one association whatever the SBI does, so its sidecars are measured with one kind of connection."""
        if not scenario.has_n2_sidecars:
            return True
        if not scenario.has_sidecars:
            return False
        if "direct" not in self.parameters.n2:  # No other cell would measure the other kind of connection.
            return True
        return scenario.connection == self._usual_connection

    def _plan(self, scenario: Scenario, waves: int) -> Plan:
        credentials = self._credentials.get(_Variant(scenario.deployment, scenario.suite))
        return Plan(self._core, scenario, credentials, waves)

    def _variants(self) -> list[_Variant]:
        variants = []
        for deployment in DEPLOYMENTS:
            if deployment not in self.parameters.deployments:
                continue
            if deployment == "pqc_sidecar":
                suites = self._suite_grid().post_quantum_suites()
            else:
                suites = [_SUITE_OF[deployment]]
            variants += [_Variant(deployment, suite) for suite in suites]
        return variants

    def _suite_grid(self) -> SuiteGrid:
        return SuiteGrid(self.parameters.kems, self.parameters.signatures, self.parameters.cas)


def _name_of_core(testbed: Testbed) -> str | None:
    return next((name for name, host in testbed.spec.hosts.items() if host.role == "core"), None)


def _certified_names(variant: _Variant) -> list[str]:
    """Open5GS checks a certificate against the domain name that it dialled, and a sidecar against a function's name."""
    if variant.deployment == "native":
        return [domain_name(function) for function in SBI_FUNCTIONS]
    return [*SBI_FUNCTIONS, GNB]
