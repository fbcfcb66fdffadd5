"""The handshake study: every suite at every concurrency, after Hoque and Aydeger."""

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial
from pqlab.study.base import Study
from pqlab.study.parameters import Count, Grid, Kems, Seconds, Signatures
from pqlab.study.recording import measure_idle
from pqlab.testbed.lab import Lab
from pqlab.tls import handshake_trial
from pqlab.tls import schema as tls_schema
from pqlab.tls.grid import HOQUES_KEMS, HOQUES_SIGNATURES, MOST_CLIENTS, require_countable
from pqlab.tls.handshake_trial import Load, Rehearsal
from pqlab.tls.harness_settings import Harness, HarnessParameters
from pqlab.tls.options import TlsOptions
from pqlab.tls.rig import Rig, UsersServer, assemble

_CELLS_PER_BASELINE = 20
_SHORTEST_WITH_SENSOR_S = 2.0
_SHORTEST_BASELINE_S = 0.3
_SETTLE_WITH_SENSOR_S = 0.5


class HandshakeParameters(TlsOptions, HarnessParameters):
    kems: Kems = HOQUES_KEMS
    signatures: Signatures = HOQUES_SIGNATURES
    concurrency: Grid[Annotated[Count, Field(ge=1, le=MOST_CLIENTS)]]
    attempts: Count = Field(ge=1)
    min_duration_s: Seconds
    warmup_attempts: Count = Field(default=2, ge=0, le=100_000)
    timeout_s: Seconds = Field(default=10, gt=0)
    telemetry: bool = True

    @model_validator(mode="after")
    def _options_suit_the_harness(self) -> Self:
        harness, asked = self.harness(), self.tls_options().model_dump(exclude_defaults=True)
        if asked and {harness.client_stack, harness.server_stack} != {"agent"}:
            raise ValueError(
                f"`{next(iter(asked))}` needs the agent at both ends. Leave it out, or the other stack."
            )
        if self.resumption and harness.client_process != Harness.client_process:
            raise ValueError(
                "a new process has no ticket to resume with. Leave out `client_process` or `resumption`."
            )
        return self


class Handshakes(Study[HandshakeParameters]):
    title = "Handshakes and their energy"
    Parameters = HandshakeParameters
    schemas = tls_schema.TABLES
    proves_5g_path = True
    unasked_on_5g = True
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"concurrency": [1, 4, 10], "attempts": 10, "repetitions": 3, "min_duration_s": 0.3},
        "full": {"concurrency": [1, 4, 10, 20, 40], "attempts": 50, "repetitions": 5, "min_duration_s": 10},
    }

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        require_countable(self.parameters.attempts, self.parameters.concurrency)
        for signature in self.parameters.signatures:
            self.parameters.require_fit(signature)
        self._rig = Rig(users_server=UsersServer.described_by(self.parameters))
        self._rehearsal = Rehearsal()

    def cell_count(self) -> int:
        return len(self._suites()) * len(self.parameters.concurrency)

    def cells(self) -> list[Cell]:
        grid: list[Cell] = [
            {"kem": kem, "signature": signature, "concurrency": concurrency}
            for kem, signature in self._suites()
            for concurrency in self.parameters.concurrency
        ]
        baselines = math.ceil(len(grid) / _CELLS_PER_BASELINE) if self.parameters.telemetry else 0
        return grid + [IDLE] * baselines

    def algorithms(self) -> list[str]:
        signatures = self.parameters.signatures
        return self.parameters.kems + signatures + list(map(self.parameters.ca_for, signatures))

    def adapt(self, lab: Lab) -> None:
        self._rig = assemble(lab, self.parameters.harness(), self.algorithms(), self._rig.users_server)
        if lab.has_sensor and "min_duration_s" not in self.chosen:
            min_duration_s = max(self.parameters.min_duration_s, _SHORTEST_WITH_SENSOR_S)
            self.parameters = self.parameters.model_copy(update={"min_duration_s": min_duration_s})

    def describe(self, lab: Lab) -> dict[str, Any]:
        return self._rig.setup(lab, self.algorithms())

    def rehearse(self, lab: Lab) -> None:
        parameters = self.parameters
        self._rehearsal.run(lab, self._suites(), parameters.timeout_s, self._rig, parameters.tls_options())

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return self._rehearsal.overhead_s + self._baseline_s() + self._settle_s(lab)
        return self._rehearsal.expected_s(lab, self._load(cell))

    def measure_baseline(self, lab: Lab) -> Measurement:
        return self._rig.without_absent_server(
            lab, measure_idle(lab, self._baseline_s(), self._settle_s(lab))
        )

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        load = self._load(trial.cell)
        return handshake_trial.measure_alive(lab, load, self._rehearsal.credentials[load.signature])

    def _load(self, cell: Cell) -> Load:
        shared = {"attempts", "timeout_s", "min_duration_s", "warmup_attempts", "telemetry"}
        settings = self.parameters.model_dump(include=shared)
        return Load(**cell, **settings, times_forwarding=self.parameters.telemetry, rig=self._rig)

    def _suites(self) -> list[tuple[str, str]]:
        return list(itertools.product(self.parameters.kems, self.parameters.signatures))

    def _baseline_s(self) -> float:
        return max(self.parameters.min_duration_s, _SHORTEST_BASELINE_S)

    @staticmethod
    def _settle_s(lab: Lab) -> float:
        return _SETTLE_WITH_SENSOR_S if lab.has_sensor else 0
