"""The load study: arrivals at a set rate, and each suite's highest rate that keeps p99 under a limit."""

import itertools
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from pqlab.errors import PqlabError
from pqlab.store.format import Cell, Measurement, PlannedTrial, labelled
from pqlab.studies.load import rate_search
from pqlab.studies.load.schema import TABLES
from pqlab.study.base import Study
from pqlab.study.parameters import LONGEST_S, Count, Grid, Kems, Seconds, Signatures
from pqlab.testbed.lab import Lab
from pqlab.tls import handshake_trial
from pqlab.tls.grid import HOQUES_KEMS, HOQUES_SIGNATURES, MOST_ATTEMPTS_A_TRIAL, MOST_CLIENTS
from pqlab.tls.handshake_trial import Arrivals, Load, Rehearsal
from pqlab.tls.harness_settings import HarnessParameters
from pqlab.tls.options import TlsOptions
from pqlab.tls.rig import Rig, UsersServer, assemble
from pqlab.typed_input import one_of

MOST_RATES = 100


class LoadParameters(HarnessParameters):
    kems: Kems
    signatures: Signatures
    arrivals: Annotated[str, one_of("kind of arrivals", "poisson", "fixed")] = "poisson"
    p99_limit_ms: float = Field(gt=0, le=1e3 * LONGEST_S)
    rates: Annotated[Grid[Annotated[float, Field(gt=0, le=1e6)]], Field(max_length=MOST_RATES)] | None = None
    refinements: Count = Field(ge=0, le=20)
    step_s: Seconds = Field(gt=0)
    step_arrivals: Count = Field(default=100, ge=1, le=MOST_ATTEMPTS_A_TRIAL)
    in_flight: Count = Field(ge=1, le=MOST_CLIENTS)
    timeout_s: Seconds = Field(default=10, gt=0)

    @model_validator(mode="after")
    def _steps_are_possible(self) -> Self:
        if (self.harness().client_stack, self.client_process) == ("openssl", "persistent"):
            raise ValueError("`openssl s_time` sets its own pace. Leave out `client_process`.")
        if self.rates and self.step_arrivals / self.rates[0] > LONGEST_S:
            raise ValueError(
                f"{self.step_arrivals:,} arrivals at {self.rates[0]:g} a second take over {LONGEST_S:,} s. "
                "Raise the lowest of `rates`, or lower `step_arrivals`."
            )
        if (
            sum(max(rate * self.step_s, self.step_arrivals) for rate in self.rates or ())
            > MOST_ATTEMPTS_A_TRIAL
        ):
            raise ValueError(
                f"these `rates` make over {MOST_ATTEMPTS_A_TRIAL:,} attempts a trial. Lower them, or `step_s`."
            )
        return self


def keeps_limit(attempts: pa.Table, limit_ms: float) -> bool:
    """p99 is under the limit if at most 1% of the attempts were slower. One that failed counts as slower."""
    latencies_ms = attempts["latency_ms"].to_numpy()
    return bool(100 * np.count_nonzero(~(latencies_ms <= limit_ms)) <= len(latencies_ms))


class LoadStudy(Study[LoadParameters]):
    title = "Open-loop load"
    Parameters = LoadParameters
    schemas = TABLES
    proves_5g_path = True
    unasked_on_own_testbed = False
    unasked_on_5g = True
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {
            "kems": ["X25519", "ML-KEM-512"],
            "signatures": ["ECDSA-P-256", "ML-DSA-44"],
            "repetitions": 3,
        }
        | {"p99_limit_ms": 10, "refinements": 2, "step_s": 0.15, "in_flight": 16},
        "full": {"kems": HOQUES_KEMS, "signatures": HOQUES_SIGNATURES, "repetitions": 5}
        | {"p99_limit_ms": 100, "refinements": 4, "step_s": 5, "in_flight": 128},
    }

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        for signature in self.parameters.signatures:
            TlsOptions().require_fit(signature)
        self._rig = Rig(users_server=UsersServer.described_by(self.parameters))
        self._rehearsal = Rehearsal()

    def cell_count(self) -> int:
        return len(self.parameters.kems) * len(self.parameters.signatures)

    def cells(self) -> list[Cell]:
        suites = itertools.product(self.parameters.kems, self.parameters.signatures)
        return [{"kem": kem, "signature": signature} for kem, signature in suites]

    def algorithms(self) -> list[str]:
        return self.parameters.kems + self.parameters.signatures

    def adapt(self, lab: Lab) -> None:
        self._rig = assemble(lab, self.parameters.harness(), self.algorithms(), self._rig.users_server)

    def describe(self, lab: Lab) -> dict[str, Any]:
        return self._rig.setup(lab, self.algorithms())

    def rehearse(self, lab: Lab) -> None:
        suites = [(cell["kem"], cell["signature"]) for cell in self.cells()]
        self._rehearsal.run(lab, suites, self.parameters.timeout_s, self._rig)

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        parameters, looping = self.parameters, self._looping(cell)
        looping_per_s = looping.concurrency / self._rehearsal.loop_under(lab, looping)
        shares = (*rate_search.LADDER, *[rate_search.LADDER[-2]] * parameters.refinements)
        rates = parameters.rates or [share * looping_per_s for share in shares]
        longer_s = sum(max(parameters.step_arrivals / rate - parameters.step_s, 0) for rate in rates)
        return (len(rates) + 1) * self._rehearsal.expected_s(lab, looping) + longer_s

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        """A trial is one whole search, so that the highest rate has an interval like any other result."""
        parameters, looping = self.parameters, self._looping(trial.cell)
        seeds = random.Random(f"{parameters.seed} {trial.number}")
        steps: list[dict[str, Any]] = []
        measured: list[Measurement] = []

        def take_step(rate_per_s: float | None) -> bool:
            load = looping
            if rate_per_s:
                arrivals = Arrivals(rate_per_s, parameters.arrivals == "poisson", seeds.getrandbits(63))
                load = replace(looping, arrivals=arrivals, attempts=parameters.step_arrivals)
            measured.append(
                handshake_trial.measure_alive(lab, load, self._rehearsal.credentials[load.signature])
            )
            steps.append(
                {"step": len(steps), "offered_per_s": rate_per_s, **_windows_in_a_row(lab, measured[-1])}
            )
            return keeps_limit(measured[-1].tables["attempts"], parameters.p99_limit_ms)

        take_step(None)
        completed = measured[0].tables["attempts"].filter(pc.field("outcome") == "ok").num_rows
        if not completed:
            raise PqlabError(
                f"no {looping.kem} + {looping.signature} handshake completed with {looping.concurrency} clients. "
                "Lower `in_flight`, or raise `timeout_s`."
            )
        rate_search.search(
            take_step, completed / steps[0]["duration_s"], parameters.rates, parameters.refinements
        )
        tables = {
            name: pa.concat_tables(
                labelled(it.tables[name], {"step": step}) for step, it in enumerate(measured)
            )
            for name in measured[0].tables
        }
        tables["steps"] = labelled(
            pa.Table.from_pylist(steps, TABLES["steps"]), {"host": lab.clients[0].name}
        )
        # The first step's windows tie each host's clock to UTC.
        return Measurement(measured[0].windows, tables)

    def _looping(self, cell: Cell) -> Load:
        parameters = self.parameters
        return Load(
            **cell,
            concurrency=parameters.in_flight,
            attempts=1,
            timeout_s=parameters.timeout_s,
            min_duration_s=parameters.step_s,
            telemetry=False,
            rig=self._rig,
        )


def _windows_in_a_row(lab: Lab, step: Measurement) -> dict[str, Any]:
    server = step.windows.get(lab.server.name, {})
    clients = [step.windows[host.name] for host in lab.clients if host.name in step.windows]
    return {
        "duration_s": max(window["end_ns"] - window["start_ns"] for window in clients) / 1e9,
        "server_cpu_s": server["work_cpu_ns"] / 1e9 if server else None,
        "client_cpu_s": sum(window["work_cpu_ns"] for window in clients) / 1e9,
        "listen_overflows": server.get("listen_overflows"),
    }
