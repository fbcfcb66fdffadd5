"""The agent at its limits: CPU time against the floor of its primitives, many clients, and a long trial."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pyarrow.compute as pc

from benchmarks.result import Result
from pqlab.store.format import Measurement
from pqlab.studies.primitives import trial as primitive_trial
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import load_testbed
from pqlab.tls.handshake_trial import Credentials, Load, issue_credentials, measure_handshakes

ROUNDS, ROUND_S = 7, 1
CLASSICAL, POST_QUANTUM = ("X25519", "ECDSA-P-256"), ("ML-KEM-768", "ML-DSA-65")
MANY_CLIENTS, LONG_TRIAL, SHORT_TRIAL = 2000, 1_000_000, 50_000

# The client verifies the certificate, and then the handshake's own signature.
_OPERATIONS = ({"keygen": 1, "encaps": 1, "decaps": 1}, {"sign": 1, "verify": 2})


@contextlib.contextmanager
def local_lab() -> Iterator[Lab]:
    testbed = load_testbed("local")
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        lab.prepare()
        yield lab


def cpu_over_primitives(_: Path) -> Iterator[Result]:
    with local_lab() as lab:
        for suite in (CLASSICAL, POST_QUANTUM):
            credentials = issue_credentials(lab, suite[1])
            rounds = [(_floor_us(lab, suite), *_handshake_us(lab, suite, credentials)) for _ in range(ROUNDS)]
            floor, whole, kernel, within = map(median, zip(*rounds, strict=True))
            yield Result(
                f"CPU over its primitives', {' + '.join(suite)}",
                # The loop is timed by the wall clock, so a busy machine would flatter the ratio.
                median(whole / min(floor, within) for floor, whole, _, within in rounds),
                "×",
                f"{whole:.0f} µs ({whole - kernel:.0f} user, {kernel:.0f} kernel) against {floor:.0f} µs in a loop of "
                f"their own; within the handshakes they took {within:.0f} µs",
                at_most=1.8,
            )


def many_clients(_: Path) -> Iterator[Result]:
    with local_lab() as lab:
        load = Load(*POST_QUANTUM, MANY_CLIENTS, attempts=10, timeout_s=10)
        measurement = measure_handshakes(lab, load, issue_credentials(lab, load.signature))
    name, peaks_mb = f"{MANY_CLIENTS:,} clients at once", _peaks_mb(measurement)
    yield Result(f"{name}: failures", _failures(measurement), "", _tally(measurement), at_most=0)
    overflows = measurement.windows["server"]["listen_overflows"]
    yield Result(f"{name}: listen overflows", overflows, "", at_most=0)
    detail = ", ".join(f"{host} {peak:.0f} MB" for host, peak in peaks_mb.items())
    yield Result(f"{name}: both agents' peak memory", sum(peaks_mb.values()), "MB", detail, at_most=300)


def long_trial(_: Path) -> Iterator[Result]:
    clients = 4
    with local_lab() as lab:
        credentials = issue_credentials(lab, CLASSICAL[1])
        short, long = (
            measure_handshakes(lab, Load(*CLASSICAL, clients, attempts // clients, timeout_s=10), credentials)
            for attempts in (SHORT_TRIAL, LONG_TRIAL)
        )
    name, before, after = f"{LONG_TRIAL:,} attempts in a trial", _peaks_mb(short), _peaks_mb(long)
    yield Result(f"{name}: failures, lack of ports included", _failures(long), "", _tally(long), at_most=0)
    detail = ", ".join(f"{host} {before[host]:.1f} to {after[host]:.1f} MB" for host in after)
    growth_mb = max(after[host] - before[host] for host in after)
    yield Result(f"{name}: memory beyond {SHORT_TRIAL:,}'s", growth_mb, "MB", detail, at_most=2)


def _floor_us(lab: Lab, suite: tuple[str, str]) -> float:
    total_us = 0.0
    for algorithm, counts in zip(suite, _OPERATIONS, strict=True):
        steps = [{"operation": it, "loop": "samples", "count": 1000, "time_cap_s": ROUND_S} for it in counts]
        timings = primitive_trial.run_steps(lab, lab.server, algorithm, steps, 3 * ROUND_S).tables["timings"]
        for operation, count in counts.items():
            durations_ns = timings.filter(pc.field("operation") == operation)["duration_ns"]
            total_us += count * pc.mean(durations_ns).as_py() / 1e3
    return total_us


def _handshake_us(lab: Lab, suite: tuple[str, str], credentials: Credentials) -> tuple[float, float, float]:
    """Both ends' CPU time for one handshake: in all, in the kernel, and in the primitives."""
    load = Load(
        *suite, 1, attempts=1, timeout_s=5, min_duration_s=ROUND_S, warmup_attempts=20, telemetry=False
    )
    measurement = measure_handshakes(lab, load, credentials)
    count, windows = measurement.tables["attempts"].num_rows, measurement.windows.values()
    whole, kernel = (
        sum(window[it] for window in windows) / count / 1e3 for it in ("work_cpu_ns", "kernel_cpu_ns")
    )
    ends = (measurement.tables[name] for name in ("attempts", "connections"))
    within_ms = sum(
        pc.mean(rows[f"{it}_ms"]).as_py() for rows in ends for it in ("key_exchange", "sign", "verify")
    )
    return whole, kernel, 1e3 * within_ms


def _failures(measurement: Measurement) -> int:
    return int(measurement.tables["attempts"].filter(pc.field("outcome") != "ok").num_rows)


def _tally(measurement: Measurement) -> str:
    counts = measurement.tables["attempts"]["outcome"].to_pandas().value_counts()
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def _peaks_mb(measurement: Measurement) -> dict[str, float]:
    return {host: window["peak_memory_kb"] * 1024 / 1e6 for host, window in measurement.windows.items()}
