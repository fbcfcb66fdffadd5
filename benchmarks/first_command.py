"""How long a newcomer waits: the first `make` in a fresh clone, with nothing downloaded yet."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.result import Result

_ROOT = Path(__file__).resolve().parent.parent
_OF_THIS_MAKE = ("PQLAB_ENV_DIR", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")
_CACHES = ("XDG_CACHE_HOME", "CONDA_PKGS_DIRS", "MAMBA_ROOT_PREFIX", "JUPYTER_RUNTIME_DIR")


def lab_and_paper(folder: Path) -> Iterator[Result]:
    """Time `make lab` and `make paper FROM=data/reference`, each as the first command.

    Args:
        folder: An empty folder for the clones and their caches.
    """
    yield Result("`make lab`, until JupyterLab is up", _lab_s(folder / "lab"), "s", at_most=120)
    yield Result("`make paper FROM=data/reference`", _paper_s(folder / "paper"), "s", at_most=240)


def _lab_s(folder: Path) -> float:
    checkout = _fresh_clone(folder)
    started = time.perf_counter()
    with subprocess.Popen(
        ["make", "lab"],
        cwd=checkout,
        env=_with_empty_caches(folder) | {"BROWSER": "true"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as make:
        is_up = any("is running at" in line for line in make.stderr or ())
        elapsed_s = time.perf_counter() - started
        if not is_up:
            raise RuntimeError("`make lab` ended without starting JupyterLab")
        os.killpg(make.pid, signal.SIGTERM)
    return elapsed_s


def _paper_s(folder: Path) -> float:
    checkout = _fresh_clone(folder)
    started = time.perf_counter()
    command = ["make", "paper", "FROM=data/reference"]
    subprocess.run(command, cwd=checkout, env=_with_empty_caches(folder), check=True, capture_output=True)
    return time.perf_counter() - started


def _fresh_clone(folder: Path) -> Path:
    checkout = folder / "pqlab"
    subprocess.run(["git", "clone", "--quiet", _ROOT, checkout], check=True)
    return checkout


def _with_empty_caches(folder: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_THIS_MAKE}
    return inherited | {name: str(folder / name.lower()) for name in _CACHES}
