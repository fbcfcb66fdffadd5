"""The first `make` in a fresh checkout. `make bench` has its times."""

import os
import shutil
import subprocess

import pypdf
import pytest
from support.paths import ROOT

USERS_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PQLAB_ENV_DIR", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")
}


@pytest.mark.extra
def test_the_paper_from_stored_runs_needs_no_compiler_and_no_check(tmp_path):
    checkout = tmp_path / "checkout"
    generated = shutil.ignore_patterns(".*", "bin", "build", "runs", "dist", "target", "__pycache__")
    shutil.copytree(ROOT, checkout, ignore=generated)
    environment = USERS_ENVIRONMENT | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = ["make", "paper", "FROM=data/reference", "STUDIES=primitives"]
    made = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    assert made.returncode == 0, made.stderr

    assert len(pypdf.PdfReader(checkout / "paper/build/paper.pdf").pages) > 1
    assert not (checkout / "pqlab/bin").exists()
    assert not list(tmp_path.glob("cache/pqlab/compilers-*"))
    programs = {file.name for file in (checkout / ".conda/bin").iterdir()}
    assert "jupyter-lab" in programs
    assert programs.isdisjoint({"cargo", "cmake", "x86_64-conda-linux-gnu-gcc", "pytest"})
    # What keeps liboqs-python from downloading is in place before anything has been built.
    finder = "import sys; print(sys.meta_path[0].__module__)"
    assert subprocess.check_output([checkout / ".conda/bin/python", "-c", finder]) == b"_pqlab_oqs_import\n"
