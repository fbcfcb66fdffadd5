"""One trial's impairment, and the proof that its handshakes met it."""

import random
from typing import Any

import pyarrow as pa

from pqlab.errors import PqlabError
from pqlab.store.format import labelled
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.shapers import Shaper
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.tls.schema import TABLES


class TrialShaping:
    """A shaper on every host, each for what that host sends."""

    def __init__(self, lab: Lab, shaper: Shaper, conditions: Conditions, seeds: random.Random) -> None:
        self._lab, self._shaper, self._conditions, self._seeds = lab, shaper, conditions, seeds
        self._jobs: list[Job] = []
        self._counts: dict[str, tuple[int, int]] = {}

    def prepare(self, crew: Crew, port: int) -> None:
        self._jobs = [
            self._shaper.start_job(crew, host, port, self._conditions, self._seeds.getrandbits(63))
            for host in self._lab.hosts
        ]
        for job in self._jobs:
            job.expect("ready")

    def start(self) -> None:
        self._ask("start", "started")

    def stop(self) -> dict[str, pa.Table]:
        self._counts = {name: self._shaper.counts(done) for name, done in self._ask("stop", "done").items()}
        rows = (
            labelled(pa.table([[packets], [dropped]], schema=TABLES["shaping"]), {"host": name})
            for name, (packets, dropped) in self._counts.items()
        )
        return {"shaping": pa.concat_tables(rows)}

    def require_applied(self, attempts: pa.Table) -> None:
        """A completed handshake has at least two packets each way. If they missed the shaper, the cell is a lie."""
        completed = [
            row["host"] for row in attempts.select(["host", "outcome"]).to_pylist() if row["outcome"] == "ok"
        ]
        for host in self._lab.hosts:
            handshakes = len(completed) if host is self._lab.server else completed.count(host.name)
            if (packets := self._counts[host.name][0]) < 2 * handshakes:
                raise PqlabError(
                    f"{host.name}: {self._shaper.name} saw only {packets} packets of {handshakes} handshakes, so this "
                    "trial was not impaired and is not saved. Check for NAT, or a second route between the hosts."
                )

    def cut_the_link(self) -> bool:
        """Whether some host's every packet was dropped, which explains a tunnel that fell silent."""
        return any(0 < packets == dropped for packets, dropped in self._counts.values())

    def _ask(self, command: str, answer: str) -> dict[str, dict[str, Any]]:
        for job in self._jobs:
            job.send(command)
        return {job.host.name: job.expect(answer) for job in self._jobs}
