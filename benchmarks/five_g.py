"""The testbed `5g`: how long it takes to come up, and what timing its packets costs a handshake."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.common import latency_ratio, open_lab
from benchmarks.result import Result
from pqlab.errors import say
from pqlab.testbed.testbeds import Testbed, load_testbed
from pqlab.tls.handshake_trial import Load
from pqlab.toolchain import mongodb

STARTS = 10


def start_and_capture(_folder: Path) -> Iterator[Result]:
    """Time the 5G network's start, and compare latencies with and without the packet capture."""
    testbed = load_testbed("5g")
    reason = testbed.why_unavailable()
    if reason:
        say(f"skipped the benchmark `5g`, because {reason}")
        return
    mongodb.installed_prefix()  # Its download happens once, and is no part of a start.
    yield _start_up(testbed)
    for clients in (1, 40):
        yield _capture_cost(testbed, clients)


def _start_up(testbed: Testbed) -> Result:
    durations_s = []
    for _ in range(STARTS):
        started = time.perf_counter()
        with open_lab(testbed):
            durations_s.append(time.perf_counter() - started)
    detail = f"the slowest of {STARTS} starts; the median is {statistics.median(durations_s):.1f} s"
    return Result("Until the 5G network is up and checked", max(durations_s), "s", detail, at_most=20)


def _capture_cost(testbed: Testbed, clients: int) -> Result:
    load = Load("X25519", "ECDSA-P-256", clients, attempts=1, timeout_s=5, min_duration_s=0.5)
    measure = f"Mean latency with the capture over without, C = {clients}"
    with open_lab(testbed) as lab:
        return latency_ratio(measure, lab, replace(load, times_forwarding=True), load)
