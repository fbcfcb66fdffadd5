"""The primitives study: every algorithm's operations on every host, after Abbasi and others."""

import random
import time
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

from pqlab.algorithms import Implementation
from pqlab.errors import PqlabError, choose, warn
from pqlab.liboqs import has_mechanism
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial, Purpose
from pqlab.studies.primitives.grid import PrimitiveGrid
from pqlab.studies.primitives.jobs import Batches, Counted, Samples, Step, Sustained
from pqlab.studies.primitives.parameters import PROFILES, PrimitiveParameters
from pqlab.studies.primitives.peers import PEERS, Absence, LiboqsPython
from pqlab.studies.primitives.schema import OPERATIONS_OF_KIND, TABLES, PeerEntries
from pqlab.studies.primitives.trial import cross_check, merged, run_steps, time_python, time_rounds
from pqlab.study import Study
from pqlab.study.base import SHORTEST_WITH_SENSOR_S, settle_s
from pqlab.testbed import controller
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab

_ALWAYS_TIMED_IN_PYTHON = ("ML-KEM-768", "ML-DSA-65")
_COUNTED_EVENTS = 5


class Primitives(Study[PrimitiveParameters]):
    title = "The primitives"
    Parameters = PrimitiveParameters
    profiles = PROFILES
    drives_agents = True
    starts_all_its_programs = True
    schemas = TABLES
    compared_columns = ("algorithm",)
    implementation_column = "requested_implementation"  # `implementation` names the code that really ran.
    needs_path = False

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        if not self.cells() and not self.energy_cells():
            raise PqlabError(
                "these settings leave nothing to measure. Check `kems`, `signatures` and `experiments`."
            )
        self._grid.refuse_oversized_batches()
        if "experiments" in self.chosen and LiboqsPython.name in self._absent_peers:
            raise PqlabError(
                f"`cross_check` needs liboqs-python. {self._absent_peers[LiboqsPython.name].advice} Or leave "
                "`cross_check` out of `experiments`; with `experiments` unset, pqlab checks all that it can."
            )
        # The rehearsal finds the time of each algorithm's round, by host and implementation, and of starting an agent.
        self._round_s: dict[tuple[str, Implementation], dict[str, float]] = {}
        self._overhead_s: dict[str, float] = {}

    def cells(self) -> list[Cell]:
        return self._grid.cells()

    def control_cells(self) -> list[Cell]:
        return self._grid.control_cells()

    def energy_cells(self) -> list[Cell]:
        return self._grid.energy_cells()

    def algorithms(self) -> list[str]:
        return list(self._grid.algorithms)

    def adapt(self, lab: Lab) -> None:
        settled: dict[str, Any] = {"hosts": self._choose_hosts(lab)}
        if lab.has_sensor and "min_duration_s" not in self.chosen:
            settled["min_duration_s"] = max(self.parameters.min_duration_s, SHORTEST_WITH_SENSOR_S)
        self.parameters = self.parameters.model_copy(update=settled)

    def describe(self, lab: Lab) -> Mapping[str, Any]:
        causes = {name: absence.cause for name, absence in self._absent_peers.items()}
        return PeerEntries(absent_peers=causes or None).model_dump()

    def rehearse(self, lab: Lab) -> None:
        for name, absence in self._absent_peers.items():
            _warn_once(f"the run goes on without {name}, because {absence.cause}. {absence.advice}")
        for host in self._timed_hosts(lab):
            for implementation in self.parameters.implementation:
                started = time.monotonic()
                round_s = time_rounds(host, self.algorithms(), implementation)
                elapsed_s = time.monotonic() - started
                self._round_s[host.name, implementation] = round_s
                self._overhead_s[host.name] = max(elapsed_s - sum(round_s.values()), 0)

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return max(self._overhead_s.values()) + self.baseline_s(lab) + settle_s(lab)
        return sum(self._overhead_s[host.name] + self._work_s(host, cell) for host in self._timed_hosts(lab))

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        hosts = self._timed_hosts(lab)
        if cell["experiment"] == "cross_check":
            return {"cross_checks": len(hosts) * len(self.algorithms()) * len(PEERS)}
        steps = self._steps(cell)
        if cell["experiment"] == "counters":
            return {"counts": len(hosts) * len(steps) * _COUNTED_EVENTS}
        if cell["experiment"] != "timing":
            return {"loops": len(hosts) * len(steps)}
        timings = 0.0
        for host in hosts:
            rounds_s = self._round_s[host.name, self.implementation_of(cell)]
            mean_call_s = rounds_s[cell["algorithm"]] / len(steps)
            samples_within_cap = max(self.parameters.time_cap_s / mean_call_s, 1)
            timings += len(steps) * min(self.parameters.iterations, samples_within_cap)
        return {"timings": timings, "footprints": len(hosts)}

    def baseline_s(self, lab: Lab) -> float:
        return self.parameters.min_duration_s

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        # The hosts take turns: two could be virtual machines on one computer, and nothing would show it.
        shuffler = random.Random(f"{self.parameters.seed} {trial.number}")
        hosts = self._timed_hosts(lab)
        order = shuffler.sample(hosts, len(hosts))
        return merged([self._take_turn(lab, host, trial, shuffler) for host in order])

    @cached_property
    def _grid(self) -> PrimitiveGrid:
        return PrimitiveGrid(self.parameters, self.chosen, loads_named=self.profile == "full")

    @cached_property
    def _absent_peers(self) -> dict[str, Absence]:
        """By name, the peers that the cross-checks would use, and that the controller cannot run."""
        if "cross_check" not in self.parameters.experiments:
            return {}
        absences = {peer.name: peer.absence() for peer in PEERS}
        return {name: absence for name, absence in absences.items() if absence}

    def _choose_hosts(self, lab: Lab) -> list[str]:
        known = [host.name for host in lab.hosts]
        if self.parameters.hosts:
            named = {choose("host", name, known) for name in self.parameters.hosts}
            return [name for name in known if name in named]
        # A built-in testbed's hosts are one machine with one set-up, so a second would add nothing.
        return known[:1] if lab.testbed.built_in else known

    def _timed_hosts(self, lab: Lab) -> list[Host]:
        return [host for host in lab.hosts if host.name in self.parameters.hosts]

    def _take_turn(self, lab: Lab, host: Host, trial: PlannedTrial, shuffler: random.Random) -> Measurement:
        cell = trial.cell
        implementation = self.implementation_of(cell)
        if cell["experiment"] == "cross_check":
            peers = [peer for peer in PEERS if peer.name not in self._absent_peers]
            checked = self.algorithms() if trial.repetition == 1 else self._grid.checked_in_every_block()
            return cross_check(lab, host, checked, peers, implementation)

        algorithm = cell["algorithm"]
        steps = self._steps(cell)
        shuffler.shuffle(steps)
        by_agent = run_steps(lab, host, algorithm, steps, self._work_s(host, cell), implementation)
        if cell["experiment"] != "counters":
            del by_agent.tables["counts"]  # It has no rows.
        if cell["experiment"] != "timing":
            del by_agent.tables["footprints"]  # The algorithm's timing trial records the same.
            return by_agent
        if not self._is_timed_in_python(lab, host, algorithm):
            return by_agent
        by_python = time_python(host, algorithm, self.parameters.iterations, self.parameters.time_cap_s)
        return merged([by_agent, by_python])

    def _steps(self, cell: Cell) -> list[Step]:
        parameters = self.parameters
        if cell["experiment"] in ("timing", "counters"):
            kind = self._grid.algorithms[cell["algorithm"]].kind
            calls = Samples if cell["experiment"] == "timing" else Counted
            return [
                calls(operation=operation, count=parameters.iterations, time_cap_s=parameters.time_cap_s)
                for operation in OPERATIONS_OF_KIND[kind]
            ]
        operation = cell["looped"]
        if cell["experiment"] == "threads":
            return [
                Sustained(operation=operation, threads=threads, duration_s=parameters.loop_s)
                for threads in parameters.threads
            ]
        if cell["experiment"] == "batches":
            return [
                Batches(operation=operation, size=size, duration_s=parameters.loop_s)
                for size in parameters.batch_sizes
            ]
        return [Sustained(operation=operation, threads=1, duration_s=parameters.min_duration_s)]

    def _work_s(self, host: Host, cell: Cell) -> float:
        """Bound the time that a host's agent works on a cell."""
        rounds_s = self._round_s[host.name, self.implementation_of(cell)]
        if cell["experiment"] == "cross_check":
            return self._mean_cross_check_s(rounds_s)
        round_s = rounds_s[cell["algorithm"]]
        steps_s = sum(step.longest_s(round_s) for step in self._steps(cell))
        return round_s + steps_s  # The agent first warms up with one round.

    def _mean_cross_check_s(self, rounds_s: Mapping[str, float]) -> float:
        """Estimate a block's cross-check. The checks that only the first block makes are spread over all."""
        repeated_s = sum(rounds_s[name] for name in self._grid.checked_in_every_block())
        once_s = sum(rounds_s.values()) - repeated_s
        blocks = self.parameters.repetitions * self.parameters.replicates
        return 2 * (repeated_s + once_s / blocks)  # The agent and its peer each make a round.

    def _is_timed_in_python(self, lab: Lab, host: Host, algorithm: str) -> bool:
        if "cross_check" not in self.parameters.experiments or LiboqsPython.name in self._absent_peers:
            return False
        if algorithm not in (*self._grid.load_algorithms, *_ALWAYS_TIMED_IN_PYTHON):
            return False
        # liboqs-python runs on the controller, so its times can be compared only with that machine's.
        return controller.has_boot_id(lab.facts[host.name].state.boot_id) and has_mechanism(algorithm)


@cache
def _warn_once(message: str) -> None:
    """Warn, unless an earlier replicate has."""
    warn(message)
