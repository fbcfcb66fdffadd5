"""Whether the handshake study gives the same ratios twice, on a quiet machine and beside a bursty CPU hog."""

import contextlib
import itertools
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

import pqlab
from benchmarks.common import PQLAB
from benchmarks.result import Result
from pqlab.results.run import Run

# The blocks are shorter and more numerous than those of `quick`, whose trials must last long enough for energy.
_SETTINGS = {"concurrency": 1, "replicates": 5, "repetitions": 30, "min_duration_s": 0.04, "telemetry": False}
_APART_S = 3600
_QUICK_STUDY_S = 74
"""What three trials of 0.3 s a cell took on the machine of docs/reference/benchmarks.md.
Shorter trials must not cost more."""

# One core, busy and idle in turn. Each spell lasts 0.3 s on average, so it covers a few trials.
_HOG = """
import random, time
spells = random.Random(1)
deadline = time.monotonic() + 1800
while time.monotonic() < deadline:
    busy_until = time.monotonic() + spells.expovariate(1 / 0.3)
    while time.monotonic() < busy_until:
        pass
    time.sleep(spells.expovariate(1 / 0.3))
"""


@dataclass(frozen=True)
class _Condition:
    name: str
    has_hog: bool
    widest_percent: float


_CONDITIONS = (_Condition("quiet", False, 4), _Condition("beside the hog", True, 10))


def quick_study(folder: Path) -> Iterator[Result]:
    """Time `pqlab run handshakes` with its defaults, and the gaps between its trials.

    Args:
        folder: An empty folder for the run.
    """
    started = time.perf_counter()
    subprocess.run([PQLAB, "run", "handshakes", "--out", folder / "run"], check=True, capture_output=True)
    elapsed_s = time.perf_counter() - started
    run = _load(folder / "run")
    detail = f"{len(run.stored.all_trials)} trials; {len(run.disturbance.blocks)} blocks were disturbed"
    yield Result("The quick handshake study", elapsed_s, "s", detail, at_most=_QUICK_STUDY_S)
    yield _orchestration(folder / "without-warm-up")


def first_results(folder: Path) -> Iterator[Result]:
    """Measure the default suites with one client in five replicates, in each condition.

    Args:
        folder: Where the runs go. `second_results` needs them.
    """
    for condition in _CONDITIONS:
        yield from _precision(_measure(folder, "first", condition, seed=1), condition)


def second_results(folder: Path) -> Iterator[Result]:
    """Measure the same again, an hour after `first_results`, and count the ratios that agree.

    Args:
        folder: The folder that `first_results` was given.
    """
    for condition in _CONDITIONS:
        first = _load(_place(folder, "first", condition))
        age_s = (datetime.now(UTC) - datetime.fromisoformat(first.record.started_utc)).total_seconds()
        if age_s < _APART_S:
            print(
                f"waiting {(_APART_S - age_s) / 60:.0f} minutes, until the first result is an hour old",
                flush=True,
            )
            time.sleep(_APART_S - age_s)
        second = _measure(folder, "second", condition, seed=2)
        yield from _precision(second, condition)
        yield _agreement(first, second, condition)


def _orchestration(folder: Path) -> Result:
    """Time the gaps between timed windows. The run has no warm-up, so they are all orchestration."""
    settings = {"concurrency": 1, "repetitions": 5, "warmup_attempts": 0, "replacement_blocks": 0}
    run = pqlab.run("handshakes", out=folder, **settings)  # type: ignore[arg-type]
    windows = [trial.windows[run.clients[0]] for trial in run.stored.all_trials]
    gaps_ms = [(later.start_ns - earlier.end_ns) / 1e6 for earlier, later in itertools.pairwise(windows)]
    detail = f"mean of {len(gaps_ms)} gaps between timed windows, over SSH; longest {max(gaps_ms):.0f} ms"
    return Result("Orchestration per trial", float(np.mean(gaps_ms)), "ms", detail, at_most=20)


def _measure(folder: Path, name: str, condition: _Condition, seed: int) -> Run:
    place = _place(folder, name, condition)
    settings = [f"--set={key}={value}" for key, value in (_SETTINGS | {"seed": seed}).items()]
    with _hog() if condition.has_hog else contextlib.nullcontext():
        subprocess.run(
            [PQLAB, "run", "handshakes", "--out", place, *settings], check=True, capture_output=True
        )
    return _load(place)


@contextlib.contextmanager
def _hog() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", _HOG]) as hog:
        try:
            yield
        finally:
            hog.kill()


def _precision(run: Run, condition: _Condition) -> Iterator[Result]:
    ratios = _latency_ratios(run)
    half_widths = 100 * (ratios["high"] - ratios["low"]) / 2 / ratios["ratio"]
    disturbed = (
        f"{len(run.disturbance.blocks)} of {len(run.disturbance.signs_by_block)} blocks were disturbed"
    )
    detail = (
        f"of {len(ratios)} ratios, from {half_widths.min():.1f}% to {half_widths.max():.1f}%; {disturbed}"
    )
    signs = run.table("disturbance")[["steal_percent", "other_cpu_percent"]].mean()
    detail += f"; steal {signs['steal_percent']:.1f}%, other programs {signs['other_cpu_percent']:.1f}%"
    measure = f"Median half-width of the latency ratios, {condition.name}"
    yield Result(measure, half_widths.median(), "%", detail, at_most=condition.widest_percent)

    (floor,) = run.table("noise_floor").to_dict("records")
    ends = f"{floor['ratio']:.3f} [{floor['ratio_ci_low']:.3f}, {floor['ratio_ci_high']:.3f}]"
    # The interval covers 1 exactly if the ratio lies within one half-width of 1, on the log scale.
    distance = abs(math.log(floor["ratio"])) / math.log(floor["ratio_ci_high"] / floor["ratio"])
    measure = f"The baseline against itself: half-widths from 1, {condition.name}"
    yield Result(measure, distance, "", ends, at_most=1)


def _agreement(first: Run, second: Run, condition: _Condition) -> Result:
    both = _latency_ratios(first).join(_latency_ratios(second), lsuffix="_first", rsuffix="_second")
    overlaps = (both["low_first"] <= both["high_second"]) & (both["low_second"] <= both["high_first"])
    is_inside = both["ratio_second"].between(both["low_first"], both["high_first"])
    change_percent = 100 * (both["ratio_second"] / both["ratio_first"] - 1).abs()
    compared = pqlab.compare(second, first).ratios.query("metric == 'latency_ms'")
    detail = (
        f"{overlaps.sum()} of {len(both)} intervals overlap; {compared['typical_ratio_agrees'].sum()} second ratios "
        f"lie in the prediction interval, and {is_inside.sum()} in the first interval; the median change is "
        f"{change_percent.median():.1f}%"
    )
    measure = f"Ratios that agree an hour later, {condition.name}"
    return Result(measure, 100 * overlaps.mean(), "%", detail, at_least=90)


def _latency_ratios(run: Run) -> pd.DataFrame:
    ratios = run.table("ratios").query("metric == 'latency_ms'").set_index(["kem", "signature"])
    names = {"typical_ratio": "ratio", "typical_ratio_ci_low": "low", "typical_ratio_ci_high": "high"}
    return ratios[list(names)].rename(columns=names)


def _place(folder: Path, name: str, condition: _Condition) -> Path:
    return folder / f"{name}-{'hog' if condition.has_hog else 'quiet'}"


def _load(folder: Path) -> Run:
    run = pqlab.load(folder)
    assert isinstance(run, Run)
    return run
