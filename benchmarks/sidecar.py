"""What a pair of post-quantum sidecars adds to a request, and what a crowd of connections costs it."""

import contextlib
import math
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import pqlab
from benchmarks.result import Result
from pqlab.study.finding import find_study
from pqlab.toolchain.cargo import agent_binary
from tests.support.sidecars import Upstream, echo, issue, pair, round_trip

REPETITIONS, REQUESTS = 15, 300
MOST_ADDED_MS = {"pooled": 0.5, "fresh": 3}
CONNECTIONS, WAVES = 1000, 3
MESSAGE = bytes(range(256)) * 128
"""Longer than the sidecar's buffers, so that all of each is in memory."""
SETTLING_S = 8


def added_latency(folder: Path) -> Iterator[Result]:
    if reason := find_study("sidecar")("quick", {}).why_unavailable(pqlab.load_testbed("namespaces")):
        yield Result("PQC sidecars over native HTTPS", math.nan, "ms", f"not measured, because {reason}")
        return
    grid = {"deployments": ["native", "pqc_sidecar"], "cas": "ML-DSA-65"}
    run = pqlab.run("sidecar", out=folder / "run", repetitions=REPETITIONS, requests=REQUESTS, **grid)
    native_ms = run.table("summary").query("deployment == 'native'").set_index("connection")["median_ms"]
    for row in run.table("overhead").itertuples():
        detail = (
            f"95% interval {row.added_ms_ci_low:.2f} to {row.added_ms_ci_high:.2f} over {REPETITIONS} pairs of "
            f"trials against SD-Core's NRF; native takes {native_ms[row.connection]:.2f} ms"
        )
        measure = f"PQC sidecars over native HTTPS, median {row.connection} request"
        yield Result(measure, row.added_ms, "ms", detail, at_most=MOST_ADDED_MS[row.connection])


def many_connections(folder: Path) -> Iterator[Result]:
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    certificates = issue(agent_binary(), folder / "certificates")
    with Upstream(echo) as upstream, pair(agent_binary(), certificates, upstream.port) as sidecars:

        def at_rest() -> tuple[float, int]:
            assert not any(it.failures() for it in sidecars)
            time.sleep(SETTLING_S)
            return sum(it.memory_mb() for it in sidecars), sum(it.descriptors() for it in sidecars)

        assert round_trip(sidecars[0], MESSAGE) == MESSAGE
        (before_mb, descriptors_before), held_mb = at_rest(), []
        for _ in range(WAVES):
            with contextlib.ExitStack() as opened:
                crowd = [opened.enter_context(sidecars[0].dial()) for _ in range(CONNECTIONS)]
                for connection in crowd:
                    connection.sendall(MESSAGE)
                for connection in crowd:
                    with connection.makefile("rb") as stream:
                        assert stream.read(len(MESSAGE)) == MESSAGE
                assert [it.metrics()["open_connections"] for it in sidecars] == [CONNECTIONS] * 2
                held_mb.append(sum(it.memory_mb() for it in sidecars))
        after_mb, descriptors_after = at_rest()
    detail = (
        f"resident, in the fullest of {WAVES} waves; each connection has echoed {len(MESSAGE) // 1024} KB"
    )
    yield Result(
        f"Both sidecars' memory with {CONNECTIONS:,} connections", max(held_mb), "MB", detail, at_most=100
    )
    detail = f"from {before_mb:.1f} MB to {after_mb:.1f} MB, {SETTLING_S} s after the last has closed"
    yield Result("Memory that they keep afterwards", after_mb - before_mb, "MB", detail, at_most=3)
    detail = f"{descriptors_before} before and {descriptors_after} after"
    yield Result(
        "Their descriptors, after over before", descriptors_after / descriptors_before, "×", detail, at_most=1
    )
