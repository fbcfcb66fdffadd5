"""What pqlab itself adds: sampling, orchestration, and the whole of `make paper`."""

import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.common import PQLAB, latency_ratio, local_lab, one_client
from benchmarks.result import Result
from pqlab import discovery
from pqlab.study.recording import measure_idle
from pqlab.workflows.paper.notebooks import find_notebooks

IDLE_S = 10
MOST_S_BY_STUDY = {"handshakes": 240, "network": 90, "primitives": 45}

_FURTHER_ANALYSES = {"handshakes": ["12-energy", "13-five-g"], "network": ["22-real-connections"]}


def sampling_cost(_folder: Path) -> Iterator[Result]:
    """Measure the sampler's own CPU use, and what it adds to a handshake's latency."""
    with local_lab() as lab:
        window = measure_idle(lab, duration_s=IDLE_S, settle_s=0).windows["server"]
        percent = 100 * window.sampler_cpu_ns / window.length_ns
        detail = f"over {IDLE_S} s; power sensor: {lab.power['server'].sensor or 'none'}"
        yield Result("Sampler's share of one core", percent, "%", detail, at_most=1)

        sampled = one_client("X25519", "ECDSA-P-256", duration_s=0.5)
        unsampled = replace(sampled, telemetry=False)
        yield latency_ratio("Mean latency with sampling over without", lab, sampled, unsampled)


def paper(folder: Path) -> Iterator[Result]:
    """Time a whole `pqlab paper`, and each study's share of it.

    Args:
        folder: An empty folder to build the paper in.
    """
    started = time.perf_counter()
    subprocess.run([PQLAB, "paper"], cwd=folder, check=True, capture_output=True)
    yield Result("`make paper`, after set-up", time.perf_counter() - started, "s", at_most=420)

    for study in discovery.built_in_names():
        measuring_s = _notebooks_s(folder, find_notebooks("measure", study))
        if measuring_s:
            analysing = find_notebooks("analyse", study) + _FURTHER_ANALYSES.get(study, [])
            analysing_s = _notebooks_s(folder, analysing)
            measure = f"Of which the {study} study's notebooks"
            detail = f"{measuring_s:.0f} s to measure, and {analysing_s:.0f} s to analyse"
            yield Result(measure, measuring_s + analysing_s, "s", detail, at_most=MOST_S_BY_STUDY.get(study))


def _notebooks_s(folder: Path, names: list[str]) -> float:
    """Add up the seconds that papermill recorded for those of these notebooks that were run."""
    total_s = 0.0
    for name in names:
        executed = folder / "paper" / "build" / "notebooks" / f"{name}.ipynb"
        if executed.exists():
            total_s += json.loads(executed.read_bytes())["metadata"]["papermill"]["duration"]
    return total_s
