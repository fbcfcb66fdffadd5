"""What a pair of post-quantum sidecars adds to a request, and what a crowd of connections costs it."""

# The helpers that this file borrows from the tests have no type annotations.
# mypy: disable-error-code="no-untyped-call"

import contextlib
import math
import resource
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pqlab
from benchmarks.result import Result
from pqlab.study.finding import make_study
from pqlab.toolchain.cargo import agent_binary
from tests.support.sidecars import Sidecar, Upstream, echo, issue, pair, round_trip

REPETITIONS = 15
REQUESTS = 300
MOST_ADDED_MS = {"pooled": 0.5, "fresh": 1.5}

CONNECTIONS = 1000
WAVES = 3
MESSAGE = bytes(range(256)) * 128
"""Longer than the sidecar's buffers, so that every page of each buffer is touched."""
SETTLING_S = 8


@dataclass(frozen=True)
class Footprint:
    """What both sidecars hold together."""

    memory_mb: float
    descriptors: int


def added_latency(folder: Path) -> Iterator[Result]:
    """Measure what the PQC sidecars add to the median request, over native HTTPS."""
    reason = make_study("sidecar", "quick", {}).why_unavailable(pqlab.load_testbed("namespaces"))
    if reason:
        yield Result("PQC sidecars over native HTTPS", math.nan, "ms", f"not measured, because {reason}")
        return
    run = pqlab.run(
        "sidecar",
        out=folder / "run",
        deployments=["native", "pqc_sidecar"],
        cas="ML-DSA-65",
        repetitions=REPETITIONS,
        requests=REQUESTS,
    )
    native_ms = run.table("summary").query("deployment == 'native'").set_index("connection")["median_ms"]
    for row in run.table("overhead").itertuples():
        detail = (
            f"95% interval {row.added_ms_ci_low:.2f} to {row.added_ms_ci_high:.2f} over {REPETITIONS} pairs of "
            f"trials against SD-Core's NRF; native takes {native_ms[row.connection]:.2f} ms"
        )
        measure = f"PQC sidecars over native HTTPS, median {row.connection} request"
        yield Result(measure, row.added_ms, "ms", detail, at_most=MOST_ADDED_MS[row.connection])


def many_connections(folder: Path) -> Iterator[Result]:
    """Measure the sidecars' memory under waves of connections, and what they keep afterwards."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    certificates = issue(agent_binary(), folder / "certificates")
    with Upstream(echo) as upstream, pair(agent_binary(), certificates, upstream.port) as sidecars:
        client, server = sidecars
        assert round_trip(client, MESSAGE) == MESSAGE
        before = _footprint_at_rest(sidecars)
        fullest_mb = max(_memory_during_a_wave_mb(client, server) for _ in range(WAVES))
        after = _footprint_at_rest(sidecars)

    yield Result(
        f"Both sidecars' memory with {CONNECTIONS:,} connections",
        fullest_mb,
        "MB",
        f"resident, in the fullest of {WAVES} waves; each connection has echoed {len(MESSAGE) // 1024} KB",
        at_most=100,
    )
    yield Result(
        "Memory that they keep afterwards",
        after.memory_mb - before.memory_mb,
        "MB",
        f"from {before.memory_mb:.1f} MB to {after.memory_mb:.1f} MB, {SETTLING_S} s after the last has closed",
        at_most=3,
    )
    yield Result(
        "Their descriptors, after over before",
        after.descriptors / before.descriptors,
        "×",
        f"{before.descriptors} before and {after.descriptors} after",
        at_most=1,
    )


def _footprint_at_rest(sidecars: Sequence[Sidecar]) -> Footprint:
    assert not any(sidecar.failures() for sidecar in sidecars)
    time.sleep(SETTLING_S)
    return Footprint(
        memory_mb=sum(sidecar.memory_mb() for sidecar in sidecars),
        descriptors=sum(sidecar.descriptors() for sidecar in sidecars),
    )


def _memory_during_a_wave_mb(client: Sidecar, server: Sidecar) -> float:
    """Open all the connections, echo the message on each, and read the memory while they are still open."""
    with contextlib.ExitStack() as opened:
        connections = [opened.enter_context(client.dial()) for _ in range(CONNECTIONS)]
        for connection in connections:
            connection.sendall(MESSAGE)
        for connection in connections:
            with connection.makefile("rb") as stream:
                assert stream.read(len(MESSAGE)) == MESSAGE
        for sidecar in (client, server):
            assert sidecar.metrics()["open_connections"] == CONNECTIONS
        return float(client.memory_mb() + server.memory_mb())
