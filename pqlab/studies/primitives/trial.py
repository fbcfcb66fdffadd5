"""One trial of a primitive on one host, and the merging of several hosts' turns into one measurement."""

import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from pqlab.store.format import Measurement, labelled
from pqlab.studies.primitives import peers
from pqlab.studies.primitives.peers import Peer
from pqlab.studies.primitives.schema import TABLES
from pqlab.study.recording import collect
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab

Step = Mapping[str, Any]
"""An `operation`, and a `loop` with its settings, as `agent/src/primitives/loops.rs` reads them."""

_SLOWEST_ROUND_S = 120  # RSA's search for primes on a small board has a long tail.


def run_steps(lab: Lab, host: Host, algorithm: str, steps: Sequence[Step], expected_s: float) -> Measurement:
    with Crew() as crew:
        job = crew.start(
            host,
            "primitives",
            task="measure",
            algorithm=algorithm,
            steps=steps,
            recording=lab.recording(host),
        )
        job.expect("ready")
        job.send("start")
        return collect(lab, {job: job.expect("done", 5 * expected_s + _SLOWEST_ROUND_S)}, TABLES)


def rehearse(host: Host, algorithms: Sequence[str]) -> dict[str, float]:
    """The seconds that one checked round of each algorithm takes."""
    with Crew() as crew:
        job = crew.start(host, "primitives", task="rehearse", algorithms=algorithms)
        return {name: job.expect("rehearsed", _SLOWEST_ROUND_S)["round_ms"] / 1e3 for name in algorithms}


def time_python(host: Host, algorithm: str, count: int, time_cap_s: float) -> Measurement:
    """liboqs-python runs on the controller, so `host` must be on the controller's machine."""
    samples = list(peers.time_liboqs_python(algorithm, count, time_cap_s))
    return Measurement({}, {"python_timings": _table("python_timings", samples, host)})


def cross_check(lab: Lab, host: Host, algorithms: Sequence[str]) -> Measurement:
    pairs = [(algorithm, peer) for algorithm in algorithms for peer in peers.PEERS if peer.has(algorithm)]
    with Crew() as crew, tempfile.TemporaryDirectory(prefix="pqlab-peer-") as scratch:
        recording = lab.recording(host, telemetry=False)
        job = crew.start(
            host, "primitives", task="cross_check", algorithms=[it for it, _ in pairs], recording=recording
        )
        rows = [
            (algorithm, peer.name, peer.version(), *outcomes)
            for algorithm, peer in pairs
            for outcomes in [_swap(job, peer(algorithm, Path(scratch)))]
        ]
        measurement = collect(lab, {job: job.expect("done")}, TABLES)
    return Measurement(measurement.windows, {"cross_checks": _table("cross_checks", rows, host)})


def merged(turns: Iterable[Measurement]) -> Measurement:
    windows: dict[str, dict[str, Any]] = {}
    parts: dict[str, list[pa.Table]] = {}
    for turn in turns:
        windows |= turn.windows
        for name, table in turn.tables.items():
            parts.setdefault(name, []).append(table)
    return Measurement(windows, {name: pa.concat_tables(tables) for name, tables in parts.items()})


def _swap(job: Job, peer: Peer) -> tuple[bool, bool]:
    """Whether the peer accepts what the agent made, and whether the agent accepts what the peer made."""
    offer = {name: bytes(value) for name, value in job.expect("offer", _SLOWEST_ROUND_S).items()}

    def reply(made: bytes) -> dict[str, Any]:
        job.send(json.dumps({"public_key": list(peer.public_key), "made": list(made)}))
        return job.expect("answer", _SLOWEST_ROUND_S)

    if message := offer.get("message"):
        answer = reply(peer.sign(message))
        intact, altered = (
            peer.accepts(it, offer["signature"], offer["public_key"]) for it in (message, message[1:])
        )
        return intact and not altered, answer["accepts"] and not answer["accepts_altered"]
    ciphertext, secret = peer.encapsulate(offer["public_key"]) or (b"", None)
    ours = {name: bytes(value or ()) for name, value in reply(ciphertext).items()}
    return peer.decapsulate(ours["ciphertext"]) == ours["encapsulated"], secret == ours["decapsulated"]


def _table(name: str, rows: Sequence[Sequence[Any]], host: Host) -> pa.Table:
    schema = TABLES[name]
    table = pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)
    return labelled(table, {"host": host.name})
