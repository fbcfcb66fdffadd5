"""The harness study: one suite under harnesses that differ in one thing, and every suite's breakdown."""

import itertools
import random
from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from pqlab import algorithms
from pqlab.errors import unknown_name
from pqlab.store.format import Cell, Measurement, PlannedTrial
from pqlab.study.base import Study
from pqlab.study.parameters import Count, Grid, Kems, Seconds, Signatures, StudyParameters
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.shapers import Shaper, choose_shaper
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import DEFAULT_TESTBED, NAMESPACES, Testbed, load_testbed
from pqlab.tls import handshake_trial
from pqlab.tls import schema as tls_schema
from pqlab.tls.grid import HOQUES_KEMS, HOQUES_SIGNATURES, MOST_CLIENTS, require_countable
from pqlab.tls.handshake_trial import Load, Rehearsal
from pqlab.tls.harness_settings import Harness
from pqlab.tls.options import TlsOptions
from pqlab.tls.rig import Rig, assemble
from pqlab.tls.shaping import TrialShaping
from pqlab.typed_input import as_list, fold_key

BASELINE = "baseline"
OF_THE_AGENT = {
    BASELINE: Harness(),
    "process": Harness(client_process="per_handshake"),
    "one_worker": Harness(server_workers="one"),
    "nagle": Harness(nagle=True),
    # With one write a flight, Nagle's algorithm has nothing to hold back.
    "nagle_records": Harness(nagle=True, write_per_record=True),
    "one_worker_nagle_records": Harness(server_workers="one", nagle=True, write_per_record=True),
}
# On one machine a lone worker never has to wait for a client, as it does across any real path.
ACROSS_A_ROUND_TRIP = {"round_trip": Harness(), "one_worker_round_trip": Harness(server_workers="one")}
HARNESSES = (
    OF_THE_AGENT
    | ACROSS_A_ROUND_TRIP
    | {it: Harness(it, it, "per_handshake", "one") for it in ("openssl", "bssl")}
)


def _with_baseline(typed: Any) -> list[str]:
    chosen = {fold_key(name) for name in as_list(typed)}
    for name in sorted(chosen - set(HARNESSES)):
        raise ValueError(unknown_name("harness", name, HARNESSES))
    return [name for name in HARNESSES if name in chosen or name == BASELINE]


class HarnessStudyParameters(StudyParameters):
    harnesses: Annotated[list[str], BeforeValidator(_with_baseline)] = list(OF_THE_AGENT)
    switched_kem: Annotated[str, AfterValidator(lambda it: algorithms.find(it, "kem").name)] = "P-256"
    switched_signature: Annotated[str, AfterValidator(lambda it: algorithms.find(it, "signature").name)] = (
        "ECDSA-P-256"
    )
    kems: Kems = HOQUES_KEMS
    signatures: Signatures = HOQUES_SIGNATURES
    concurrency: Grid[Annotated[Count, Field(ge=1, le=MOST_CLIENTS)]]
    attempts: Count = Field(ge=1)
    min_duration_s: Seconds
    warmup_attempts: Count = Field(default=1, ge=0, le=100_000)
    timeout_s: Seconds = Field(default=10, gt=0)
    round_trip_ms: float = Field(default=5, gt=0, le=1000)


class HarnessStudy(Study[HarnessStudyParameters]):
    title = "Where the milliseconds go"
    Parameters = HarnessStudyParameters
    schemas = tls_schema.TABLES
    proves_5g_path = True
    unasked_on_own_testbed = False
    built_in_testbed = NAMESPACES
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"concurrency": [1, 4, 20], "attempts": 2, "repetitions": 3, "min_duration_s": 0.06},
        "full": {"concurrency": [1, 4, 10, 20, 40], "attempts": 50, "repetitions": 5, "min_duration_s": 2},
    }

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        require_countable(self.parameters.attempts, self.parameters.concurrency)
        for _, signature in self._suites(BASELINE):
            TlsOptions().require_fit(signature)
        self._rigs: dict[str, Rig] = {}
        self._rehearsals: dict[str, Rehearsal] = {}
        self._shaper: Shaper | None = None

    def why_unavailable(self, testbed: Testbed) -> str:
        return super().why_unavailable(self.placed_on(testbed))

    def placed_on(self, testbed: Testbed) -> Testbed:
        """Only the added round trip needs the namespaces, so the rest is measured where they are forbidden."""
        is_forbidden = testbed.built_in and testbed.why_unavailable()
        return load_testbed(DEFAULT_TESTBED) if is_forbidden else testbed

    def cell_count(self) -> int:
        return len(self.cells())

    def cells(self) -> list[Cell]:
        """The other suites are there for the breakdown, which needs only the lightest and the heaviest load."""
        levels = self.parameters.concurrency
        return [
            {"harness": name, "kem": suite[0], "signature": suite[1], "concurrency": level}
            for name in self.parameters.harnesses
            for suite in self._suites(name)
            for level in (levels if suite == self._switched else sorted({levels[0], levels[-1]}))
        ]

    def algorithms(self) -> list[str]:
        return list(dict.fromkeys([*self.parameters.kems, *self.parameters.signatures, *self._switched]))

    def adapt(self, lab: Lab) -> None:
        if lab.testbed.is_namespaces and "harnesses" not in self.chosen:
            self.parameters = self.parameters.model_copy(
                update={"harnesses": [*OF_THE_AGENT, *ACROSS_A_ROUND_TRIP]}
            )
        self._rigs = {it: assemble(lab, HARNESSES[it], self._switched) for it in self.parameters.harnesses}
        if set(self._rigs) & set(ACROSS_A_ROUND_TRIP):
            self._shaper = choose_shaper(lab, "auto")

    def describe(self, lab: Lab) -> dict[str, Any]:
        return {
            "shaper": self._shaper.name if self._shaper else None,
            "harnesses": {
                name: asdict(rig.harness)
                | {
                    "added_round_trip_ms": self._added_ms(name),
                    "tools": sorted({tool.version for tool in rig.tools.values()}),
                }
                for name, rig in self._rigs.items()
            },
        }

    def rehearse(self, lab: Lab) -> None:
        for name, rig in self._rigs.items():
            self._rehearsals[name] = Rehearsal().run(lab, self._suites(name), self.parameters.timeout_s, rig)

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        load = self._load(cell)
        trips = load.attempts * (2 + load.concurrency * (load.rig.harness.server_workers == "one"))
        return (
            self._rehearsals[cell["harness"]].expected_s(lab, load)
            + trips * self._added_ms(cell["harness"]) / 1e3
        )

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        credentials = self._rehearsals[trial.cell["harness"]].credentials[trial.cell["signature"]]
        load, delay = self._load(trial.cell), Conditions(delay_ms=self._added_ms(trial.cell["harness"]) / 2)
        if not (self._shaper and delay.delay_ms):
            return handshake_trial.measure_alive(lab, load, credentials)
        shaping = TrialShaping(lab, self._shaper, delay, random.Random(trial.number))
        measurement = handshake_trial.measure_alive(lab, load, credentials, shaping)
        shaping.require_applied(measurement.tables["attempts"])
        return measurement

    def _added_ms(self, harness: str) -> float:
        return self.parameters.round_trip_ms if harness in ACROSS_A_ROUND_TRIP else 0

    def _load(self, cell: Cell) -> Load:
        shared = self.parameters.model_dump(
            include={"attempts", "timeout_s", "min_duration_s", "warmup_attempts"}
        )
        suite = (cell["kem"], cell["signature"])
        return Load(*suite, cell["concurrency"], **shared, telemetry=False, rig=self._rigs[cell["harness"]])

    @property
    def _switched(self) -> tuple[str, str]:
        return self.parameters.switched_kem, self.parameters.switched_signature

    def _suites(self, harness: str) -> list[tuple[str, str]]:
        others = (
            itertools.product(self.parameters.kems, self.parameters.signatures) if harness == BASELINE else ()
        )
        return list(dict.fromkeys([*others, self._switched]))
