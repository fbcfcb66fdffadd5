"""Impair the link during one trial, and check that its handshakes really met the impairment."""

import random
from collections import Counter

import pyarrow as pa

from pqlab.errors import PqlabError
from pqlab.store.format import labelled
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.shapers import PacketCounts, Shaper
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Ready, Started
from pqlab.tls.schema import TABLES

_SEED_BITS = 63
# Each end of a completed handshake has sent at least this many packets.
_FEWEST_PACKETS = 2


class TrialShaping:
    """A shaper on every host, which impairs the packets that the host sends.

    Args:
        lab: The prepared testbed.
        shaper: netem or the agent's relay.
        conditions: The delay, loss and rate to apply.
        seeds: Gives one seed to each host.
    """

    def __init__(self, lab: Lab, shaper: Shaper, conditions: Conditions, seeds: random.Random) -> None:
        self._lab = lab
        self._shaper = shaper
        self._conditions = conditions
        self._seeds = seeds
        self._jobs: list[Job] = []
        self._counts: dict[str, PacketCounts] = {}

    def prepare(self, crew: Crew, port: int) -> None:
        """Get ready to impair the traffic of the server's `port`."""
        self._jobs = [
            self._shaper.start_job(crew, host, port, self._conditions, self._seeds.getrandbits(_SEED_BITS))
            for host in self._lab.hosts
        ]
        for job in self._jobs:
            job.expect(Ready)

    def start(self) -> None:
        """Begin to impair it."""
        for job in self._jobs:
            job.send("start")
        for job in self._jobs:
            job.expect(Started)

    def stop(self) -> dict[str, pa.Table]:
        """Restore the link, and return the raw table `shaping`."""
        for job in self._jobs:
            job.send("stop")
        self._counts = {job.host.name: self._shaper.await_counts(job) for job in self._jobs}
        rows = []
        for name, counts in self._counts.items():
            row = pa.table(
                {"packets": [counts.packets], "dropped": [counts.dropped]}, schema=TABLES["shaping"]
            )
            rows.append(labelled(row, {"host": name}))
        return {"shaping": pa.concat_tables(rows)}

    def require_applied(self, attempts: pa.Table) -> None:
        """Refuse a trial whose packets bypassed a shaper, since its cell would name the wrong conditions."""
        rows = attempts.select(["host", "outcome"]).to_pylist()
        completed = Counter(row["host"] for row in rows if row["outcome"] == "ok")
        for host in self._lab.hosts:
            handshakes = completed.total() if host is self._lab.server else completed[host.name]
            packets = self._counts[host.name].packets
            if packets < _FEWEST_PACKETS * handshakes:
                raise PqlabError(
                    f"{host.name}: {self._shaper.name} saw only {packets} packets of {handshakes} handshakes, so this "
                    "trial was not impaired and is not saved. Check for NAT, or a second route between the hosts."
                )

    def cut_the_link(self) -> bool:
        """Whether a shaper dropped all of its host's packets, which explains a tunnel that fell silent."""
        return any(
            counts.packets > 0 and counts.dropped == counts.packets for counts in self._counts.values()
        )
