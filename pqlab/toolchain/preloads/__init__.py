"""The small C libraries that the testbed `5g` preloads into Open5GS and UERANSIM."""

import hashlib
import os
import platform
import subprocess
from pathlib import Path
from typing import Literal

from pqlab.errors import PqlabError
from pqlab.resources import locate
from pqlab.toolchain.compilers import compilers_for

Name = Literal["sctp_over_tcp", "root_id"]
NAMES: tuple[Name, ...] = ("sctp_over_tcp", "root_id")

_OPTIONS = ("-shared", "-fPIC", "-O2", "-pthread", "-Wall", "-Wextra")


def library(name: Name) -> Path:
    """Find a compiled library, and build it first if its source has changed. A wheel brings its own.

    Args:
        name: One of `NAMES`.
    """
    source = Path(__file__).with_name(f"{name}.c")
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:12]
    compiled = locate("agent") / f"{name}-{digest}.so"
    if not compiled.exists():
        _compile(source, compiled)
    return compiled


def _compile(source: Path, compiled: Path) -> None:
    compiled.parent.mkdir(exist_ok=True)
    compiler = compilers_for(platform.machine()).c_compiler
    partial = compiled.with_suffix(f".{os.getpid()}.new")
    result = subprocess.run([compiler, *_OPTIONS, source, "-o", partial], capture_output=True, text=True)
    if result.returncode != 0:
        raise PqlabError(f"cannot compile {source.name}: {result.stderr.strip()}")
    partial.replace(compiled)
