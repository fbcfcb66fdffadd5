"""What pqlab itself adds: sampling, orchestration, and the whole of `make paper`."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pqlab.registry import entries

import pqlab
from benchmarks.result import Result
from pqlab.analysis.intervals import paired_ratio
from pqlab.study.recording import measure_idle
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import load_testbed
from pqlab.tls.handshake_trial import Load, issue_credentials, measure_handshakes

PAIRS = 30
SHARES_S = {"handshakes": 240, "network": 90, "primitives": 45}


def sampling_cost(_: Path) -> Iterator[Result]:
    testbed = load_testbed("local")
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        lab.prepare()
        window = measure_idle(lab, duration_s=10, settle_s=0).windows["server"]
        percent = 100 * window["sampler_cpu_ns"] / (window["end_ns"] - window["start_ns"])
        sensor = lab.power["server"].sensor or "none"
        yield Result(
            "Sampler's share of one core", percent, "%", f"over 10 s; power sensor: {sensor}", at_most=1
        )

        credentials = issue_credentials(lab, "ECDSA-P-256")
        load = Load(
            "X25519", "ECDSA-P-256", 1, attempts=1, timeout_s=5, min_duration_s=0.5, warmup_attempts=20
        )
        latencies_ms: dict[bool, list[float]] = {True: [], False: []}
        for pair in range(PAIRS):
            for telemetry in (True, False) if pair % 2 else (False, True):
                attempts = measure_handshakes(lab, replace(load, telemetry=telemetry), credentials).tables[
                    "attempts"
                ]
                latencies_ms[telemetry].append(attempts["latency_ms"].to_numpy().mean())
    ratio, _p_value = paired_ratio(latencies_ms[True], latencies_ms[False])
    detail = f"95% interval {ratio.low:.3f} to {ratio.high:.3f}, over {PAIRS} pairs of trials"
    yield Result("Mean latency with sampling over without", ratio.value, "×", detail)


def paper_and_orchestration(folder: Path) -> Iterator[Result]:
    started = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("pqlab"), "paper"], cwd=folder, check=True, capture_output=True
    )
    yield Result("`make paper`, after set-up", time.perf_counter() - started, "s", at_most=420)
    for name, entry in entries().items():
        files = [folder / f"paper/build/notebooks/{it}.ipynb" for it in (entry.measuring, *entry.analysing)]
        if all(file.exists() for file in files):
            each_s = [json.loads(file.read_bytes())["metadata"]["papermill"]["duration"] for file in files]
            detail = f"{each_s[0]:.0f} s to measure, and {sum(each_s[1:]):.0f} s to analyse"
            yield Result(
                f"Of which the {name} study's notebooks", sum(each_s), "s", detail, at_most=SHARES_S.get(name)
            )

    run = pqlab.load_runs(folder / "data/runs")["handshakes"]
    windows = run.table("hosts").query("role == 'client'").sort_values("trial")
    gaps_s = (windows["start_utc"].shift(-1) - windows["end_utc"]).dropna() / pd.Timedelta(seconds=1)
    detail = f"mean gap between {len(windows)} timed windows over SSH, warm-up included; longest {gaps_s.max():.2f} s"
    yield Result("Orchestration per trial", gaps_s.mean(), "s", detail, at_most=0.25)
