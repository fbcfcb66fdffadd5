"""Listing many runs, and packing and opening the reference runs."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import PQLAB
from benchmarks.result import Result
from benchmarks.scale import REFERENCE

RUN_COUNT = 500
_SMALL_RUN = Path(__file__).resolve().parents[1] / "tests/data/two-replicates"


def listing_and_packing(folder: Path) -> Iterator[Result]:
    """Time `pqlab list`, `pqlab pack` and `pqlab show` of an archive, each with its start-up.

    Args:
        folder: An empty folder for the copies and the archive.
    """
    for number in range(RUN_COUNT):
        shutil.copytree(_SMALL_RUN, folder / "runs" / str(number))
    yield Result(f"Listing {RUN_COUNT} runs of 16 trials", _seconds("list", folder / "runs"), "s", at_most=5)

    archive = folder / "reference.zip"
    pack_s = _seconds("pack", REFERENCE.parent, "--out", archive)
    yield Result(
        "Packing the reference runs", pack_s, "s", f"{archive.stat().st_size / 1e6:.0f} MB", at_most=15
    )
    added_s = _seconds("show", archive / REFERENCE.name) - _seconds("show", REFERENCE)
    yield Result("What that archive adds to showing one of them", added_s, "s", at_most=5)


def _seconds(*arguments: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run([PQLAB, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started
