"""The testbed `5g`: how long it takes to come up, and what timing its packets costs a handshake."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.result import Result
from pqlab.analysis.intervals import paired_ratio
from pqlab.errors import say
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed, load_testbed
from pqlab.tls.handshake_trial import Load, issue_credentials, measure_handshakes
from pqlab.toolchain import mongodb

STARTS = 10
PAIRS = 30


def start_and_capture(_: Path) -> Iterator[Result]:
    testbed = load_testbed("5g")
    if reason := testbed.why_unavailable():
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
        with testbed.open_hosts() as hosts:
            Lab(testbed, hosts).prepare()
            durations_s.append(time.perf_counter() - started)
    detail = f"the slowest of {STARTS} starts; the median is {statistics.median(durations_s):.1f} s"
    return Result("Until the 5G network is up and checked", max(durations_s), "s", detail, at_most=20)


def _capture_cost(testbed: Testbed, clients: int) -> Result:
    load = Load("X25519", "ECDSA-P-256", clients, attempts=1, timeout_s=5, min_duration_s=0.5)
    latencies_ms: dict[bool, list[float]] = {True: [], False: []}
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        lab.prepare()
        credentials = issue_credentials(lab, load.signature)
        for pair in range(PAIRS):
            order = (True, False) if pair % 2 else (False, True)
            for captures in order:
                trial = measure_handshakes(lab, replace(load, times_forwarding=captures), credentials)
                attempts = trial.tables["attempts"].to_pandas()
                latencies_ms[captures].append(attempts["latency_ms"].mean())
    ratio, _p_value = paired_ratio(latencies_ms[True], latencies_ms[False])
    detail = f"95% interval {ratio.low:.3f} to {ratio.high:.3f}, over {PAIRS} pairs of trials"
    return Result(f"Mean latency with the capture over without, C = {clients}", ratio.value, "×", detail)
