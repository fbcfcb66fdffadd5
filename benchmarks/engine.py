"""The agent at its limits: CPU time against the floor of its primitives, many clients, and a long trial."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import pyarrow.compute as pc

from benchmarks.common import local_lab, one_client
from benchmarks.result import Result
from pqlab.store.format import Measurement
from pqlab.studies.primitives.jobs import Samples
from pqlab.studies.primitives.trial import run_steps
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial import Credentials, Load, issue_credentials, measure_handshakes

ROUNDS = 7
ROUND_S = 1
CLASSICAL = ("X25519", "ECDSA-P-256")
POST_QUANTUM = ("ML-KEM-768", "ML-DSA-65")
MANY_CLIENTS = 2000
LONG_TRIAL = 1_000_000
SHORT_TRIAL = 50_000

# How often one handshake calls each. The client verifies the certificate, and then the handshake's own signature.
_KEM_CALLS = {"keygen": 1, "encaps": 1, "decaps": 1}
_SIGNATURE_CALLS = {"sign": 1, "verify": 2}


@dataclass(frozen=True)
class _Round:
    """The CPU time of one handshake at both ends, in microseconds."""

    floor_us: float
    """What its primitives take in a loop of their own."""
    whole_us: float
    kernel_us: float
    primitives_us: float
    """What its primitives took within the handshakes."""

    @property
    def ratio(self) -> float:
        # The loop is timed by the wall clock, so on a busy machine it alone would flatter the ratio.
        return self.whole_us / min(self.floor_us, self.primitives_us)


def cpu_over_primitives(_folder: Path) -> Iterator[Result]:
    """Compare a handshake's CPU time with that of its cryptography alone."""
    with local_lab() as lab:
        for kem, signature in (CLASSICAL, POST_QUANTUM):
            credentials = issue_credentials(lab, signature)
            rounds = [_measure_round(lab, kem, signature, credentials) for _ in range(ROUNDS)]
            floor_us = median(times.floor_us for times in rounds)
            whole_us = median(times.whole_us for times in rounds)
            kernel_us = median(times.kernel_us for times in rounds)
            primitives_us = median(times.primitives_us for times in rounds)
            detail = (
                f"{whole_us:.0f} µs ({whole_us - kernel_us:.0f} user, {kernel_us:.0f} kernel) against "
                f"{floor_us:.0f} µs in a loop of their own; within the handshakes they took {primitives_us:.0f} µs"
            )
            ratio = median(times.ratio for times in rounds)
            yield Result(f"CPU over its primitives', {kem} + {signature}", ratio, "×", detail, at_most=1.8)


def many_clients(_folder: Path) -> Iterator[Result]:
    """Check that thousands of clients at once neither fail nor take much memory."""
    with local_lab() as lab:
        load = Load(*POST_QUANTUM, MANY_CLIENTS, attempts=10, timeout_s=10)
        measurement = measure_handshakes(lab, load, issue_credentials(lab, load.signature))
    name = f"{MANY_CLIENTS:,} clients at once"
    yield Result(f"{name}: failures", _failures(measurement), "", _tally(measurement), at_most=0)

    overflows = measurement.windows["server"].listen_overflows
    assert overflows is not None, "this kernel does not count listen overflows"
    yield Result(f"{name}: listen overflows", overflows, "", at_most=0)

    peaks_mb = _peaks_mb(measurement)
    detail = ", ".join(f"{host} {peak:.0f} MB" for host, peak in peaks_mb.items())
    yield Result(f"{name}: both agents' peak memory", sum(peaks_mb.values()), "MB", detail, at_most=300)


def long_trial(_folder: Path) -> Iterator[Result]:
    """Check that a trial of a million attempts has no failure, and takes no more memory than a short one."""
    clients = 4
    short_load = Load(*CLASSICAL, clients, attempts=SHORT_TRIAL // clients, timeout_s=10)
    long_load = Load(*CLASSICAL, clients, attempts=LONG_TRIAL // clients, timeout_s=10)
    with local_lab() as lab:
        credentials = issue_credentials(lab, short_load.signature)
        short = measure_handshakes(lab, short_load, credentials)
        long = measure_handshakes(lab, long_load, credentials)
    name = f"{LONG_TRIAL:,} attempts in a trial"
    yield Result(f"{name}: failures, lack of ports included", _failures(long), "", _tally(long), at_most=0)

    short_mb = _peaks_mb(short)
    long_mb = _peaks_mb(long)
    detail = ", ".join(f"{host} {short_mb[host]:.1f} to {long_mb[host]:.1f} MB" for host in long_mb)
    growth_mb = max(long_mb[host] - short_mb[host] for host in long_mb)
    yield Result(f"{name}: memory beyond {SHORT_TRIAL:,}'s", growth_mb, "MB", detail, at_most=2)


def _measure_round(lab: Lab, kem: str, signature: str, credentials: Credentials) -> _Round:
    floor_us = _calls_us(lab, kem, _KEM_CALLS) + _calls_us(lab, signature, _SIGNATURE_CALLS)
    load = replace(one_client(kem, signature, ROUND_S), telemetry=False)
    measurement = measure_handshakes(lab, load, credentials)
    handshakes = measurement.tables["attempts"].num_rows
    whole_ns = 0
    kernel_ns = 0
    for window in measurement.windows.values():
        assert window.kernel_cpu_ns is not None
        whole_ns += window.work_cpu_ns
        kernel_ns += window.kernel_cpu_ns
    primitives_ms = 0.0
    for table in ("attempts", "connections"):
        for column in ("key_exchange_ms", "sign_ms", "verify_ms"):
            primitives_ms += pc.mean(measurement.tables[table][column]).as_py()
    return _Round(
        floor_us=floor_us,
        whole_us=whole_ns / handshakes / 1e3,
        kernel_us=kernel_ns / handshakes / 1e3,
        primitives_us=1e3 * primitives_ms,
    )


def _calls_us(lab: Lab, algorithm: str, calls: dict[str, int]) -> float:
    """Time each operation in a loop of its own, and add up the calls that one handshake makes."""
    steps = [Samples(operation=operation, count=1000, time_cap_s=ROUND_S) for operation in calls]
    timings = run_steps(lab, lab.server, algorithm, steps, expected_s=3 * ROUND_S).tables["timings"]
    total_us = 0.0
    for operation, count in calls.items():
        durations_ns = timings.filter(pc.field("operation") == operation)["duration_ns"]
        total_us += count * pc.mean(durations_ns).as_py() / 1e3
    return total_us


def _failures(measurement: Measurement) -> int:
    return int(measurement.tables["attempts"].filter(pc.field("outcome") != "ok").num_rows)


def _tally(measurement: Measurement) -> str:
    counts = measurement.tables["attempts"]["outcome"].to_pandas().value_counts()
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def _peaks_mb(measurement: Measurement) -> dict[str, float]:
    peaks_mb = {}
    for host, window in measurement.windows.items():
        assert window.peak_memory_kb is not None
        peaks_mb[host] = window.peak_memory_kb * 1024 / 1e6
    return peaks_mb
