"""Summarising large runs. They repeat the reference run's rows, and are deleted afterwards."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import PQLAB
from benchmarks.result import Result
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.store.writer import open_writer
from pqlab.study.finding import find_study

ROUNDS = 3
REFERENCE = Path(__file__).parent.parent / "data" / "reference" / "handshakes"


@dataclass(frozen=True)
class Size:
    """A run to summarise, and the seconds that this may take."""

    attempts: int
    replicates: int
    repetitions: int
    most_s: float


HOQUES_DESIGN = Size(attempts=120_000, replicates=1, repetitions=2, most_s=5)
FULL_PROFILE = Size(attempts=20_000_000, replicates=5, repetitions=9, most_s=60)


@dataclass(frozen=True)
class _Shown:
    """One `pqlab show`: what it took, and the attempts that its summary counts."""

    seconds: float
    peak_gb: float
    attempts: int


def summarising(folder: Path) -> Iterator[Result]:
    """Time `pqlab show` on a run of Hoque's size and on one of the `full` profile's, and give the latter's memory.

    Args:
        folder: An empty folder for the runs.
    """
    for size in (HOQUES_DESIGN, FULL_PROFILE):
        run = folder / str(size.attempts)
        _write_run(run, size)
        rounds = [_show(run) for _ in range(ROUNDS)]
        seconds = [shown.seconds for shown in rounds]
        measure = f"Summarising {rounds[0].attempts:,} attempts"
        detail = f"`pqlab show`, start-up included; rounds gave {min(seconds):.1f} to {max(seconds):.1f}"
        yield Result(measure, median(seconds), "s", detail, at_most=size.most_s)
        if size == FULL_PROFILE:
            yield Result("Its peak memory", max(shown.peak_gb for shown in rounds), "GB", at_most=2)


def _show(run: Path) -> _Shown:
    started = time.perf_counter()
    command = [str(PQLAB), "show", str(run), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as show:
        assert show.stdout is not None
        cells = json.load(show.stdout)
        _pid, _status, usage = os.wait4(show.pid, 0)
    return _Shown(
        seconds=time.perf_counter() - started,
        peak_gb=usage.ru_maxrss * 1024 / 1e9,
        attempts=sum(cell["attempted"] for cell in cells),
    )


def _write_run(folder: Path, size: Size) -> None:
    """Write a run of the reference run's suites at the `full` profile's loads, with rows drawn from its trials."""
    reference = StoredRun(REFERENCE)
    examples = {_suite_of(trial.cell): _measurement_of(trial) for trial in reference.trials}
    settings = {
        "kems": reference.manifest.content["parameters"]["kems"],
        "repetitions": size.repetitions,
        "replicates": size.replicates,
    }
    study = find_study("handshakes")("full", settings)
    plan = _plan(list(study.cells()), size)
    rows_a_trial = size.attempts // sum(trial.cell != IDLE for trial in plan)
    generator = np.random.default_rng(1)
    with open_writer(folder) as writer:
        writer.write_manifest(
            reference.manifest.content | {"parameters": study.requested, "planned_trials": len(plan)}
        )
        for trial in plan:
            with writer.attempt(trial) as staged:
                staged.save(_resample(examples[_suite_of(trial.cell)], rows_a_trial, generator))
        writer.finish()


def _plan(cells: list[Cell], size: Size) -> list[PlannedTrial]:
    plan: list[PlannedTrial] = []
    for block in range(size.replicates * size.repetitions):
        replicate = block // size.repetitions + 1
        for cell in cells:
            plan.append(PlannedTrial(len(plan) + 1, block + 1, cell, replicate))
    return plan


def _suite_of(cell: Cell) -> tuple[str | None, str | None]:
    """Give a cell's KEM and signature. An idle baseline has neither."""
    return cell.get("kem"), cell.get("signature")


def _measurement_of(trial: StoredTrial) -> Measurement:
    return Measurement(trial.windows, trial.measured_tables())


def _resample(example: Measurement, rows: int, generator: np.random.Generator) -> Measurement:
    """Copy a trial, with `rows` rows drawn at random from each of its tables."""
    tables = dict(example.tables)
    for name, table in tables.items():
        if name != "samples":  # A trial has as many samples, however many attempts it has.
            tables[name] = table.take(generator.integers(len(table), size=rows))
    return Measurement(example.windows, tables)
