"""Importing a long meter log. Its readings are invented, and it is deleted afterwards."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.common import PQLAB
from benchmarks.result import Result
from pqlab.results.meter_windows import utc_windows
from pqlab.store.reader import StoredRun

LOG_BYTES = 200_000_000
HOST = "server"
STEP_NS = 2_000_000
"""At this step each log lasts some hours."""
RUN_SETTINGS = ["kems=X25519", "concurrency=1", "repetitions=5", "min_duration_s=0.5"]
"""The reference run's idle windows are too short to find in such a log, so the benchmark measures a run itself."""
LEAD_NS = 600 * 10**9
"""How long before the run the log begins."""
ROWS_AT_ONCE = 100_000
VOLTS = 5

Spelling = Callable[[NDArray[np.int64], NDArray[np.float64]], pd.DataFrame]


def _with_unix_times(times_ns: NDArray[np.int64], watts: NDArray[np.float64]) -> pd.DataFrame:
    return pd.DataFrame({"unix time": times_ns / 1e9, "power (W)": watts})


def _with_dates(times_ns: NDArray[np.int64], watts: NDArray[np.float64]) -> pd.DataFrame:
    times = np.datetime_as_string(times_ns.astype("datetime64[ns]"), unit="ms", timezone="UTC")
    return pd.DataFrame(
        {"time": times, "voltage (V)": VOLTS, "current (A)": watts / VOLTS, "power (W)": watts}
    )


SPELLINGS: dict[str, Spelling] = {"Unix times": _with_unix_times, "dates, volts and amps": _with_dates}


def importing(folder: Path) -> Iterator[Result]:
    """Time `pqlab import --into` with a log of 200 MB in each spelling, and give its memory.

    Args:
        folder: An empty folder for the logs, the run and its copies.
    """
    measured = folder / "measured"
    settings = [f"--set={setting}" for setting in RUN_SETTINGS]
    subprocess.run(
        [PQLAB, "run", "handshakes", "--out", measured, *settings], check=True, capture_output=True
    )
    windows = utc_windows(StoredRun(measured), HOST)
    log = folder / "meter.csv"
    for name, spelling in SPELLINGS.items():
        readings = _write_log(log, windows, spelling)
        run = shutil.copytree(measured, folder / name)
        command = [str(PQLAB), "import", str(log), "--into", str(run), "--host", HOST]
        started = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr is not None
            said = process.stderr.read()
            _pid, _status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if f"imported {readings:,} readings" not in said or "clock: agrees" not in said:
            raise RuntimeError(f"the log was not imported whole and in its place:\n{said}")
        detail = f"{readings:,} readings; start-up and the check of the clock included"
        yield Result(f"Importing a 200 MB log of {name}", seconds, "s", detail, at_most=60)
        yield Result("Its peak memory", usage.ru_maxrss * 1024 / 1e9, "GB", at_most=1)


def _write_log(file: Path, windows: pd.DataFrame, spelling: Spelling) -> int:
    """Write a log of 3 W, and 5 W in the busy windows, with noise. Return the number of its readings."""
    generator = np.random.default_rng(1)
    busy = windows[~windows["idle"]]
    edges_ns = np.sort(busy[["start_ns", "end_ns"]].to_numpy().ravel())
    first_step = (int(windows["start_ns"].min()) - LEAD_NS) // STEP_NS
    readings = 0
    with file.open("w") as stream:
        while stream.tell() < LOG_BYTES:
            times_ns = (first_step + readings + np.arange(ROWS_AT_ONCE)) * STEP_NS
            is_busy = edges_ns.searchsorted(times_ns) % 2 == 1
            watts = np.where(is_busy, 5, 3) + generator.normal(0, 0.1, ROWS_AT_ONCE)
            spelling(times_ns, watts).to_csv(stream, index=False, header=readings == 0, float_format="%.3f")
            readings += ROWS_AT_ONCE
    return readings
