"""The primitives study: every algorithm's operations on every host, after Abbasi and others."""

import random
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from pqlab import algorithms
from pqlab.algorithms import Algorithm
from pqlab.errors import PqlabError, choose, unknown_name
from pqlab.liboqs import liboqs_python
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial
from pqlab.studies.primitives import peers
from pqlab.studies.primitives import trial as primitive_trial
from pqlab.studies.primitives.schema import TABLES
from pqlab.studies.primitives.trial import Step
from pqlab.study.base import Study
from pqlab.study.parameters import Count, Grid, Kems, Seconds, Signatures, StudyParameters
from pqlab.study.recording import measure_idle
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.typed_input import as_list, one_of

EXPERIMENTS = ("timing", "threads", "batches", "energy", "cross_check")
MOST_ITERATIONS, MOST_THREADS, LARGEST_BATCH, LONGEST_LOOP_S = 1_000_000, 256, 100_000, 60
MOST_BATCH_BYTES = 250_000_000

_OPERATIONS = {"kem": ("keygen", "encaps", "decaps"), "signature": ("keygen", "sign", "verify")}
# At level 3, or for Falcon, which has none, at the next.
_ABBASIS_FIVE = ["Kyber768", "NTRU-HPS-2048-677", "BIKE-L3", "Dilithium3", "Falcon-1024"]
_ALWAYS_IN_PYTHON = ["ML-KEM-768", "ML-DSA-65"]
_SHORTEST_WITH_SENSOR_S = 2.0
_SETTLE_WITH_SENSOR_S = 0.5
_ENERGY_CELLS_PER_BASELINE = 25


def _or_none(typed: Any, check: Callable[[Any], list[str]]) -> list[str]:
    return [] if [str(it).casefold() for it in as_list(typed)] in ([], ["none"]) else check(typed)


def _in_study_order(chosen: list[str]) -> list[str]:
    return [name for name in EXPERIMENTS if name in chosen]


Names = Annotated[list[str], BeforeValidator(lambda typed: [str(name) for name in as_list(typed)])]


class PrimitiveParameters(StudyParameters):
    kems: Annotated[Kems, WrapValidator(_or_none)]
    signatures: Annotated[Signatures, WrapValidator(_or_none)] = algorithms.names("signature")
    hosts: Names = []
    experiments: Annotated[
        Grid[Annotated[str, one_of("experiment", *EXPERIMENTS)]], AfterValidator(_in_study_order)
    ] = list(EXPERIMENTS)
    iterations: Count = Field(ge=1, le=MOST_ITERATIONS)
    time_cap_s: Seconds = Field(gt=0)
    load_algorithms: Names
    load_operations: Grid[
        Annotated[str, one_of("operation", "keygen", "encaps", "decaps", "sign", "verify")]
    ] = ["encaps", "verify"]
    threads: Grid[Annotated[Count, Field(ge=1, le=MOST_THREADS)]] = [1, 2, 4, 8, 16]
    batch_algorithms: Names
    batch_sizes: Grid[Annotated[Count, Field(ge=1, le=LARGEST_BATCH)]] = [1, 10, 100, 1000, 10_000]
    loop_s: Seconds = Field(le=LONGEST_LOOP_S)
    min_duration_s: Seconds = Field(le=LONGEST_LOOP_S)


class Primitives(Study[PrimitiveParameters]):
    title = "The primitives"
    Parameters = PrimitiveParameters
    schemas = TABLES
    needs_path = False
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {
            # Each hybrid left out is P-256 and a KEM that is here, one after the other.
            "kems": [name for name in algorithms.names("kem") if not name.startswith("P256-")],
            "iterations": 100,
            "time_cap_s": 0.005,
            "repetitions": 3,
            "loop_s": 0.01,
            "min_duration_s": 0.11,
            "load_algorithms": _ABBASIS_FIVE,
            "batch_algorithms": ["Kyber768"],
        },
        "full": {
            "kems": algorithms.names("kem"),
            "iterations": 1000,
            "time_cap_s": 5,
            "repetitions": 5,
            "loop_s": 0.5,
            "min_duration_s": 2,
            "load_algorithms": ["all"],
            "batch_algorithms": ["ML-KEM-768", "Kyber768"],
        },
    }

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        if not self.cells():
            raise PqlabError(
                "these settings leave nothing to measure. Check `kems`, `signatures` and `experiments`."
            )
        largest = max(self.parameters.batch_sizes)
        for name in {cell["algorithm"] for cell in self.cells() if cell.get("experiment") == "batches"}:
            # A secret key is at most about twice its public key, or else small.
            held = largest * (3 * self._chosen[name].public_key_bytes + self._chosen[name].output_bytes)
            if held > MOST_BATCH_BYTES:
                raise PqlabError(
                    f"a batch of {largest:,} for {name} would hold about {held // 10**6:,} MB of keys and results; "
                    f"the limit is {MOST_BATCH_BYTES // 10**6} MB. Lower `batch_sizes`."
                )
        self._round_s: dict[str, dict[str, float]] = {}
        self._overhead_s: dict[str, float] = {}

    def cell_count(self) -> int:
        return len(self.cells())

    def cells(self) -> list[Cell]:
        def cells_of(experiment: str, names: list[str], wanted: list[str] | None = None) -> list[Cell]:
            return [
                {"experiment": experiment, "algorithm": name, "looped": operation}
                for name in names
                for operation in _OPERATIONS[self._chosen[name].kind]
                if (wanted is None or operation in wanted)
                and (experiment == "batches" or operation != "decaps" or _keeps_its_key(self._chosen[name]))
            ]

        loaded, operations = self._subset("load_algorithms"), self.parameters.load_operations
        energy = cells_of("energy", loaded)
        by_experiment = {
            "timing": [{"experiment": "timing", "algorithm": name} for name in self._chosen],
            "threads": cells_of("threads", loaded, operations),
            "batches": cells_of("batches", self._subset("batch_algorithms"), operations),
            "energy": energy + [IDLE] * len(energy[::_ENERGY_CELLS_PER_BASELINE]),
            "cross_check": [{"experiment": "cross_check"}] if self._chosen else [],
        }
        return [cell for experiment in self.parameters.experiments for cell in by_experiment[experiment]]

    def algorithms(self) -> list[str]:
        return list(self._chosen)

    def adapt(self, lab: Lab) -> None:
        known = [host.name for host in lab.hosts]
        # A built-in testbed's hosts are one machine with one set-up, so a second would add nothing.
        typed = self.parameters.hosts or (known[:1] if lab.testbed.built_in else known)
        named = {choose("host", name, known) for name in typed}
        settled: dict[str, Any] = {"hosts": [name for name in known if name in named]}
        if lab.has_sensor and "min_duration_s" not in self.chosen:
            settled["min_duration_s"] = max(self.parameters.min_duration_s, _SHORTEST_WITH_SENSOR_S)
        self.parameters = self.parameters.model_copy(update=settled)

    def rehearse(self, lab: Lab) -> None:
        if "cross_check" in self.parameters.experiments:
            liboqs_python()
        for host in self._hosts(lab):
            started = time.monotonic()
            self._round_s[host.name] = rounds = primitive_trial.rehearse(host, self.algorithms())
            self._overhead_s[host.name] = max(time.monotonic() - started - sum(rounds.values()), 0)

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return max(self._overhead_s.values()) + self.parameters.min_duration_s + self._settle_s(lab)
        return sum(self._overhead_s[host.name] + self._work_s(host, cell) for host in self._hosts(lab))

    def measure_baseline(self, lab: Lab) -> Measurement:
        return measure_idle(lab, self.parameters.min_duration_s, self._settle_s(lab))

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        # One host at a time, since two may be one machine, or virtual machines on one, which nothing shows.
        shuffler, hosts = random.Random(f"{self.parameters.seed} {trial.number}"), self._hosts(lab)
        return primitive_trial.merged(
            self._take_turn(lab, host, trial.cell, shuffler) for host in shuffler.sample(hosts, len(hosts))
        )

    def _take_turn(self, lab: Lab, host: Host, cell: Cell, shuffler: random.Random) -> Measurement:
        if cell["experiment"] == "cross_check":
            return primitive_trial.cross_check(lab, host, self.algorithms())
        name, steps = cell["algorithm"], self._steps(cell)
        shuffler.shuffle(steps)
        turns = [primitive_trial.run_steps(lab, host, name, steps, self._work_s(host, cell))]
        if cell["experiment"] != "timing":
            del turns[0].tables["footprints"]  # The timing trial has the same.
        elif self._times_python(lab, host, name):
            turns.append(
                primitive_trial.time_python(
                    host, name, self.parameters.iterations, self.parameters.time_cap_s
                )
            )
        return primitive_trial.merged(turns)

    def _steps(self, cell: Cell) -> list[Step]:
        parameters = self.parameters
        if cell["experiment"] == "timing":
            samples = {"loop": "samples", "count": parameters.iterations, "time_cap_s": parameters.time_cap_s}
            return [{"operation": it, **samples} for it in _OPERATIONS[self._chosen[cell["algorithm"]].kind]]
        loops: dict[str, list[dict[str, Any]]] = {
            "threads": [{"loop": "sustained", "threads": count} for count in parameters.threads],
            "batches": [{"loop": "batches", "size": size} for size in parameters.batch_sizes],
            "energy": [{"loop": "sustained", "threads": 1, "duration_s": parameters.min_duration_s}],
        }
        return [
            {"operation": cell["looped"], "duration_s": parameters.loop_s} | it
            for it in loops[cell["experiment"]]
        ]

    def _work_s(self, host: Host, cell: Cell) -> float:
        """At most: one sample, with its preparation and its check, is at most a round."""
        rounds = self._round_s[host.name]
        if cell["experiment"] == "cross_check":
            return 2 * sum(rounds.values())
        round_s = rounds[cell["algorithm"]]

        def step_s(step: Step) -> float:
            if step["loop"] == "samples":
                return float(max(min(step["count"] * round_s, step["time_cap_s"]), round_s))
            return float(step["duration_s"] + round_s * step.get("size", step.get("threads")))

        return round_s + sum(map(step_s, self._steps(cell)))

    def _times_python(self, lab: Lab, host: Host, name: str) -> bool:
        is_wanted = (
            "cross_check" in self.parameters.experiments
            and name in self._subset("load_algorithms") + _ALWAYS_IN_PYTHON
        )
        own_boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return (
            is_wanted
            and lab.facts[host.name].state["boot_id"] == own_boot_id
            and peers.LiboqsPython.has(name)
        )

    @cached_property
    def _chosen(self) -> dict[str, Algorithm]:
        names = self.parameters.kems + self.parameters.signatures
        return {it.name: it for it in algorithms.CATALOGUE if it.name in names}

    def _subset(self, parameter: str) -> list[str]:
        """Those that the user named, or else those of the profile's that are being measured, or else one other."""
        typed = getattr(self.parameters, parameter)
        if (words := [name.casefold() for name in typed]) in (["all"], ["none"]):
            return list(self._chosen) if words == ["all"] else []
        if parameter not in self.chosen:
            # Of any other algorithm, the largest batch could take minutes.
            fit = [
                it
                for it in self._chosen
                if parameter == "load_algorithms" or it.startswith(("ML-KEM", "Kyber"))
            ]
            return [name for name in self._chosen if name in typed] or fit[:1]
        named = set()
        for name in typed:
            found = (algorithms.lookup(name, "kem"), algorithms.lookup(name, "signature"))
            if not (matches := [it.name for it in found if it and it.name in self._chosen]):
                problem = unknown_name("algorithm", name, self._chosen)
                raise PqlabError(f"{parameter}: {problem} It must also be among `kems` or `signatures`.")
            named.add(matches[0])
        return [name for name in self._chosen if name in named]

    def _hosts(self, lab: Lab) -> list[Host]:
        return [host for host in lab.hosts if host.name in self.parameters.hosts]

    @staticmethod
    def _settle_s(lab: Lab) -> float:
        return _SETTLE_WITH_SENSOR_S if lab.has_sensor else 0


def _keeps_its_key(kem: Algorithm) -> bool:
    """A curve's key is used up by one agreement, so decapsulation cannot run in a loop of its own."""
    return kem.family not in ("classical", "hybrid")
