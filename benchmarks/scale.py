"""Summarising large runs. They repeat the reference run's rows, and are deleted afterwards."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow.parquet as pq

from benchmarks.result import Result
from pqlab.campaign.runner import plan_trials
from pqlab.store.format import IDLE, Measurement
from pqlab.store.reader import StoredRun
from pqlab.store.writer import open_writer
from pqlab.studies.handshakes.study import Handshakes

ROUNDS = 3
REFERENCE = Path(__file__).parent.parent / "data" / "reference" / "handshakes"


def summarising(folder: Path) -> Iterator[Result]:
    # Hoque's own design, and then the `full` profile with ten-second trials.
    for attempts, repetitions, most_s in ((120_000, 2, 5), (20_000_000, 5, 60)):
        run = folder / str(attempts)
        _inflate(run, attempts, repetitions)
        seconds, gigabytes, counts = zip(*(_show(run) for _ in range(ROUNDS)), strict=True)
        detail = f"`pqlab show`, start-up included; rounds gave {min(seconds):.1f} to {max(seconds):.1f}"
        yield Result(f"Summarising {counts[0]:,} attempts", median(seconds), "s", detail, at_most=most_s)
    yield Result("Its peak memory", max(gigabytes), "GB", at_most=2)


def _show(run: Path) -> tuple[float, float, int]:
    """Seconds, gigabytes, and the attempts that the summary counts."""
    started = time.perf_counter()
    command = [str(Path(sys.executable).with_name("pqlab")), "show", str(run), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as show:
        assert show.stdout is not None
        cells = json.load(show.stdout)
        usage = os.wait4(show.pid, 0)[2]
    return (
        time.perf_counter() - started,
        usage.ru_maxrss * 1024 / 1e9,
        sum(cell["attempted"] for cell in cells),
    )


def _inflate(folder: Path, attempts: int, repetitions: int) -> None:
    reference, study = StoredRun(REFERENCE), Handshakes("full", {"repetitions": repetitions})
    plan = plan_trials(study.cells(), repetitions, seed=1)
    rows_each = attempts // sum(trial.cell != IDLE for trial in plan)
    examples = {(it.cell.get("kem"), it.cell.get("signature")): it for it in reference.trials}
    random = np.random.default_rng(1)
    with open_writer(folder) as writer:
        writer.write_manifest(
            reference.manifest | {"parameters": study.requested, "planned_trials": len(plan)}
        )
        for trial in plan:
            example, tables = examples[trial.cell.get("kem"), trial.cell.get("signature")], {}
            for name in example.intact_tables:
                table = pq.read_table(example.folder / f"{name}.parquet").drop_columns(
                    [*example.cell, "repetition", "trial"]
                )
                tables[name] = (
                    table if name == "samples" else table.take(random.integers(len(table), size=rows_each))
                )
            with writer.attempt(trial) as staged:
                staged.save(Measurement(example.windows, tables))
