"""Whether the primitives' timings are the algorithms' own: against a bare loop, liboqs-python and OpenSSL."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import pqlab
from benchmarks.common import open_lab
from benchmarks.result import Result
from pqlab.studies.primitives.jobs import Batches, Samples, Step, Sustained
from pqlab.studies.primitives.schema import OPERATIONS_OF_KIND
from pqlab.studies.primitives.trial import run_steps, time_python
from pqlab.testbed.lab import Lab
from pqlab.testbed.programs import find_program
from pqlab.testbed.testbeds import load_testbed

LOOP_PAIRS = 300
PYTHON_PAIRS = 40
SAMPLES = 500
TIME_CAP_S = 10
"""So long that no sample is lost to it."""
INTERRUPTED = 15
"""A call that takes this many times the median was interrupted. ML-DSA's rejections all but never take so long."""
OPERATIONS = {"ML-KEM-768": OPERATIONS_OF_KIND["kem"], "ML-DSA-65": OPERATIONS_OF_KIND["signature"]}


def accuracy(folder: Path) -> Iterator[Result]:
    """Compare the agent's timings with a bare loop's, liboqs-python's and OpenSSL's.

    Each ratio is the median over pairs that ran back to back, since a machine's speed drifts.

    Args:
        folder: An empty folder, for OpenSSL's output.
    """
    with open_lab(load_testbed("local"), needs_path=False) as lab:
        yield _timing_loop(lab)
        openssl_us = _openssl_us(folder)
        for algorithm in OPERATIONS:
            yield from _against_python(lab, algorithm, openssl_us)


def _timing_loop(lab: Lab) -> Result:
    """Find what timing each call by itself adds, over two loops that read the clock less often.

    A batch has one pair of clock readings for all its calls. A sustained loop also keeps to one key.
    """
    samples = Samples(operation="encaps", count=65, time_cap_s=TIME_CAP_S)
    batches = Batches(operation="encaps", size=32, duration_s=0.003)
    sustained = Sustained(operation="encaps", threads=1, duration_s=0.002)
    # The first batches only warm up the thread, which slept through the sustained loop before them.
    block: list[Step] = [batches, samples, batches, sustained]
    tables = run_steps(lab, lab.server, "ML-KEM-768", block * LOOP_PAIRS, expected_s=10).tables

    sampled_ns = tables["timings"].to_pandas().groupby("step")["duration_ns"].mean().to_numpy()
    loops = tables["loops"].to_pandas()
    call_ns = (loops["elapsed_ns"] / loops["operations"]).to_numpy()
    # Each block leaves three rows in `loops`: its two runs of batches, and its sustained loop.
    _warm_up_ns, batched_ns, sustained_ns = call_ns.reshape(LOOP_PAIRS, -1).T
    over_batches = 100 * (np.median(sampled_ns / batched_ns) - 1)
    over_sustained = 100 * (np.median(sampled_ns / sustained_ns) - 1)
    detail = (
        f"over the same calls timed {batches.size} at a time; "
        f"{over_sustained:+.1f}% over a bare loop on one key; {LOOP_PAIRS} pairs"
    )
    return Result(
        "What the timing loop adds to ML-KEM-768 encapsulation", over_batches, "%", detail, at_most=2
    )


def _against_python(lab: Lab, algorithm: str, openssl_us: pd.Series) -> Iterator[Result]:
    operations = OPERATIONS[algorithm]
    steps = [Samples(operation=operation, count=SAMPLES, time_cap_s=TIME_CAP_S) for operation in operations]
    agent_rows = []
    python_rows = []
    for _ in range(PYTHON_PAIRS):
        by_agent = run_steps(lab, lab.server, algorithm, steps, expected_s=1)
        by_python = time_python(lab.server, algorithm, SAMPLES, TIME_CAP_S)
        agent_rows.append(_means_us(by_agent.tables["timings"]))
        python_rows.append(_means_us(by_python.tables["python_timings"]))

    for operation in operations:
        agent_us = pd.DataFrame(agent_rows)[operation]
        python_us = pd.DataFrame(python_rows)[operation]
        detail = (
            f"agent {agent_us.median():.1f} µs, liboqs-python {python_us.median():.1f} µs, "
            f"`openssl speed` {openssl_us[algorithm, operation]:.1f} µs"
        )
        measure = f"{algorithm} {operation}, agent over liboqs-python"
        yield Result(measure, (agent_us / python_us).median(), "×", detail, at_most=1)


def _means_us(timings: pa.Table) -> dict[str, float]:
    """Average each operation's calls. Interrupted ones are left out, as they would outweigh the difference sought."""
    means_us = {}
    for operation, durations_ns in timings.to_pandas().groupby("operation")["duration_ns"]:
        uninterrupted_ns = durations_ns[durations_ns < INTERRUPTED * durations_ns.median()]
        means_us[operation] = uninterrupted_ns.mean() / 1e3
    return means_us


def _openssl_us(folder: Path) -> pd.Series:
    """Time the same operations with `openssl speed`. The result is indexed by algorithm and operation."""
    command = [find_program("openssl", "Run `make env`."), "speed", "-elapsed", "-seconds", "1", *OPERATIONS]
    output = folder / "speed.txt"
    output.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    summary = pqlab.import_results(output, out=folder / "openssl").table("summary")
    return summary.set_index(["algorithm", "operation"])["mean_us"]
