"""Whether the primitives' timings are the algorithms' own, and what the study adds to `make paper`."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

import pqlab
from benchmarks.result import Result
from pqlab.studies.primitives.trial import run_steps, time_python
from pqlab.testbed.lab import Lab
from pqlab.testbed.programs import find_program
from pqlab.testbed.testbeds import load_testbed

LOOP_PAIRS, PYTHON_PAIRS, SAMPLES = 300, 40, 500
INTERRUPTED = 15
"""Times the median. ML-DSA's rejections all but never take so long."""
OPERATIONS = {"ML-KEM-768": ("keygen", "encaps", "decaps"), "ML-DSA-65": ("keygen", "sign", "verify")}


def accuracy(folder: Path) -> Iterator[Result]:
    """Each figure is the median over pairs that ran back to back, since this machine's speed drifts."""
    testbed = load_testbed("local")
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts, needs_path=False)
        lab.prepare()
        yield from _timing_loop(lab)
        openssl_us = _openssl_us(folder)
        for algorithm, operations in OPERATIONS.items():
            agent_us, python_us = _agent_and_python_us(lab, algorithm)
            for operation in operations:
                ours, theirs = agent_us[operation], python_us[operation]
                detail = (
                    f"agent {ours.median():.1f} µs, liboqs-python {theirs.median():.1f} µs, "
                    f"`openssl speed` {openssl_us[algorithm, operation]:.1f} µs"
                )
                measure = f"{algorithm} {operation}, agent over liboqs-python"
                yield Result(measure, (ours / theirs).median(), "×", detail, at_most=1)


def _timing_loop(lab: Lab) -> Iterator[Result]:
    """A batch has one pair of clock readings for all its calls. A sustained loop also keeps to one key."""
    batches = {"loop": "batches", "size": 32, "duration_s": 0.003}
    sustained = {"loop": "sustained", "threads": 1, "duration_s": 0.002}
    # The first batches only warm up the thread that slept through the sustained loop.
    loops = [batches, {"loop": "samples", "count": 65, "time_cap_s": 10}, batches, sustained]
    steps = [{"operation": "encaps"} | loop for loop in loops] * LOOP_PAIRS
    tables = run_steps(lab, lab.server, "ML-KEM-768", steps, expected_s=10).tables
    sampled_ns = tables["timings"].to_pandas().groupby("step")["duration_ns"].mean().to_numpy()
    totals = tables["loops"].to_pandas()
    each_ns = totals["elapsed_ns"] / totals["operations"]
    batched, bare = (
        100 * (pd.Series(sampled_ns / each_ns[start::3].to_numpy()).median() - 1) for start in (1, 2)
    )
    detail = f"over the same calls timed 32 at a time; {bare:+.1f}% over a bare loop on one key; {LOOP_PAIRS} pairs"
    yield Result("What the timing loop adds to ML-KEM-768 encapsulation", batched, "%", detail, at_most=2)


def _agent_and_python_us(lab: Lab, algorithm: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each, a row a pair and a column an operation."""
    steps = [
        {"operation": it, "loop": "samples", "count": SAMPLES, "time_cap_s": 10}
        for it in OPERATIONS[algorithm]
    ]
    agent, python = [], []
    for _ in range(PYTHON_PAIRS):
        agent.append(_means_us(run_steps(lab, lab.server, algorithm, steps, expected_s=1).tables["timings"]))
        python.append(_means_us(time_python(lab.server, algorithm, SAMPLES, 10).tables["python_timings"]))
    return pd.DataFrame(agent), pd.DataFrame(python)


def _means_us(timings: pa.Table) -> dict[str, float]:
    """Without the calls during which the kernel ran something else, which would outweigh the difference sought."""
    groups = timings.to_pandas().groupby("operation")["duration_ns"]
    return {name: it[it < INTERRUPTED * it.median()].mean() / 1e3 for name, it in groups}


def _openssl_us(folder: Path) -> pd.Series:
    command = [find_program("openssl", "Run `make env`."), "speed", "-elapsed", "-seconds", "1", *OPERATIONS]
    (folder / "speed.txt").write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    summary = pqlab.import_results(folder / "speed.txt", out=folder / "openssl").table("summary")
    return summary.set_index(["algorithm", "operation"])["mean_us"]
