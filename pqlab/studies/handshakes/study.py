"""The handshake study: every suite at every concurrency, after Hoque and Aydeger."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pqlab.errors import say
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial, Purpose
from pqlab.studies.handshakes.parameters import LONG_TRIALS, PROFILES, HandshakeParameters
from pqlab.study import Study
from pqlab.study.base import settle_s, with_baselines
from pqlab.study.recording import measure_idle
from pqlab.testbed.impairment import initial_window
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed
from pqlab.text.formatting import listed
from pqlab.tls import handshake_trial, schema
from pqlab.tls.entries import attempt_entries
from pqlab.tls.fit import require_fit_under_some_ca
from pqlab.tls.five_g_trial import can_time_forwarding
from pqlab.tls.grid import (
    HOQUES_KEMS,
    HOQUES_SIGNATURES,
    asks_for_long_trials,
    control_suite,
    require_countable,
)
from pqlab.tls.handshake_trial import Load, Rehearsal
from pqlab.tls.options import WEB
from pqlab.tls.rig import Rig, UsersServer, assemble

_SHORTEST_BASELINE_S = 0.1
# An energy window follows a lead-in that is not stored, in which the hosts get warm and a sensor catches up.
_LEAD_IN_SHARE = 0.25
_LONGEST_LEAD_IN_S = 1.0


class Handshakes(Study[HandshakeParameters]):
    title = "Handshakes and their energy"
    Parameters = HandshakeParameters
    profiles = PROFILES
    drives_agents = True
    schemas = schema.TABLES
    compared_columns = ("kem", "signature")
    proves_5g_path = True
    runs_by_default_on_5g = True

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        require_countable(self.parameters.attempts, self.parameters.concurrency)
        for kem, signature in self._suites():
            if self.parameters.server_address:
                require_fit_under_some_ca(kem, signature)
            else:
                self.parameters.require_fit(kem, signature)
        self._rig = Rig(users_server=UsersServer.described_by(self.parameters))
        self._rehearsal = Rehearsal()

    @property
    def starts_all_its_programs(self) -> bool:
        return not self._rig.has_users_server_beside_clients

    def cell_count(self) -> int:
        return len(self._suites()) * len(self.parameters.concurrency)

    def cells(self) -> list[Cell]:
        grid = self._cells_of(self._suites())
        if self.parameters.energy_window_s or not self.parameters.telemetry:
            return grid
        if asks_for_long_trials(self.parameters.min_duration_s):
            return with_baselines(grid)
        return [*grid, IDLE]  # A block of short trials is over before idle power can drift.

    def energy_cells(self) -> list[Cell]:
        return self._cells_of(self._suites()) if self.parameters.energy_window_s else []

    def control_cells(self) -> list[Cell]:
        suites = self._suites()
        if len(suites) == 1:
            return []
        return self._cells_of([control_suite(suites)])

    def algorithms(self) -> list[str]:
        signatures = self.parameters.signatures
        names = self.parameters.kems + signatures
        for signature in signatures:
            chain = self.parameters.chain_for(signature)
            names += [chain.ca, chain.root]
        return names

    @property
    def users_server_address(self) -> str | None:
        server = self._rig.users_server
        return server.address if server else None

    def why_unavailable(self, testbed: Testbed) -> str:
        if self.parameters.sets_tcp_window and testbed.built_in and not testbed.has_own_stacks:
            return initial_window.explain_shared_stack(f"the hosts of `{testbed.name}`")
        return super().why_unavailable(testbed)

    def adapt(self, lab: Lab) -> None:
        left_out = [name for name in HOQUES_SIGNATURES if name not in self.parameters.signatures]
        if left_out and "signatures" not in self.chosen:
            say(
                f"the default signatures are measured without {listed(left_out)}, whose web chain does not fit in TLS"
            )
        if self.parameters.sets_tcp_window:
            initial_window.require_settable(lab)
        self._rig = assemble(lab, self.parameters.harness(), self.algorithms(), self._rig.users_server)
        if "energy_window_s" not in self.chosen and not self._may_read_power(lab):
            self.parameters = self.parameters.model_copy(update={"energy_window_s": 0})

    def describe(self, lab: Lab) -> Mapping[str, Any]:
        entries = self._rig.setup(lab, self.algorithms())
        return entries | attempt_entries(self.parameters.attempts, self.chosen, LONG_TRIALS[self.profile])

    def rehearse(self, lab: Lab) -> None:
        parameters = self.parameters
        options = parameters.tls_options()
        self._rehearsal.run(
            lab, self._suites(), parameters.timeout_s, self._rig, options, self.parameters.implementation
        )
        loads = [self._load(cell) for cell in self.with_implementations(self._cells_of(self._suites()))]
        costs = [(load, self._rehearsal.cost_of(load)) for load in loads]
        handshake_trial.warn_of_timeouts(lab, costs, "concurrency")

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return self._rehearsal.overhead_s + self.baseline_s(lab) + settle_s(lab)
        return self._rehearsal.expected_s(lab, self._load(cell))

    def expected_energy_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return self._rehearsal.overhead_s + self._lead_in_s + self.parameters.energy_window_s
        return self._rehearsal.expected_s(lab, self._energy_load(cell))

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        load = self._energy_load(cell) if purpose == "energy" else self._load(cell)
        attempts = self._rehearsal.expected_attempts(lab, load)
        return handshake_trial.rows_of(lab, attempts, times_forwarding=load.times_forwarding)

    def baseline_s(self, lab: Lab) -> float:
        return max(self.parameters.min_duration_s, _SHORTEST_BASELINE_S)

    def measure_baseline(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        if trial.purpose == "energy":
            baseline = measure_idle(lab, self.parameters.energy_window_s, settle_s=self._lead_in_s)
        else:
            baseline = super().measure_baseline(lab, trial)
        return self._rig.without_absent_server(lab, baseline)

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        load = self._energy_load(trial.cell) if trial.purpose == "energy" else self._load(trial.cell)
        return handshake_trial.measure_alive(lab, load, self._rehearsal.credentials[load.signature])

    def _implied_settings(self, parameters: HandshakeParameters) -> Mapping[str, Any]:
        harness = parameters.harness()
        stacks = {harness.client_stack, harness.server_stack}
        implied: dict[str, Any] = {}
        if asks_for_long_trials(parameters.min_duration_s):
            implied |= LONG_TRIALS[self.profile]
        elif stacks != {"agent"}:
            # Another program's first handshake may take far longer than the agent's.
            implied["warmup_attempts"] = 1
        if "bssl" in stacks:
            # bssl stands for Hoque's set-up, and an older build of it lacks X25519MLKEM768.
            implied["kems"] = HOQUES_KEMS
        fitting = [name for name in parameters.signatures if parameters.fits(name)]
        if parameters.chain == WEB and fitting:
            # Five signatures of SPHINCS+ are too large, and a user who named no signature did not ask for them.
            implied["signatures"] = fitting
        return implied

    def _may_read_power(self, lab: Lab) -> bool:
        """Whether a sensor is sampled, or a meter's log may be imported later, as into a `full` run of own hosts."""
        if lab.has_sensor and self.parameters.telemetry:
            return True
        return self.profile == "full" and not lab.testbed.built_in

    def _cells_of(self, suites: list[tuple[str, str]]) -> list[Cell]:
        cells: list[Cell] = []
        for kem, signature in suites:
            for concurrency in self.parameters.concurrency:
                cells.append({"kem": kem, "signature": signature, "concurrency": concurrency})
        return cells

    def _load(self, cell: Cell) -> Load:
        parameters = self.parameters
        return Load(
            kem=cell["kem"],
            signature=cell["signature"],
            concurrency=cell["concurrency"],
            attempts=parameters.attempts,
            timeout_s=parameters.timeout_s,
            min_duration_s=parameters.min_duration_s,
            warmup_attempts=parameters.warmup_attempts,
            telemetry=parameters.telemetry,
            times_forwarding=parameters.telemetry and can_time_forwarding(parameters),
            key_log=parameters.key_log,
            implementation=self.implementation_of(cell),
            rig=self._rig,
        )

    def _energy_load(self, cell: Cell) -> Load:
        return replace(
            self._load(cell),
            min_duration_s=self.parameters.energy_window_s,
            warmup_s=self._lead_in_s,
            times_forwarding=False,  # The capture would draw power of its own.
        )

    @property
    def _lead_in_s(self) -> float:
        return min(_LEAD_IN_SHARE * self.parameters.energy_window_s, _LONGEST_LEAD_IN_S)

    def _suites(self) -> list[tuple[str, str]]:
        return list(itertools.product(self.parameters.kems, self.parameters.signatures))
