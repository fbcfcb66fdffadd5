"""The small C libraries that pqlab preloads into Open5GS and UERANSIM."""

from pathlib import Path
from typing import Literal

from pqlab.toolchain.binaries import Binary
from pqlab.toolchain.compilers import BUILDING_ARCHITECTURE, Compilers

Name = Literal["sctp_over_tcp", "root_id", "core_trace", "no_spinning"]
NAMES: tuple[Name, ...] = ("sctp_over_tcp", "root_id", "core_trace", "no_spinning")

_OPTIONS = ("-shared", "-fPIC", "-O2", "-pthread", "-Wall", "-Wextra")


def preload(name: Name) -> Binary:
    """Describe a library.

    Args:
        name: One of `NAMES`.
    """
    source = Path(__file__).with_name(f"{name}.c")

    def build(compilers: Compilers, file: Path) -> None:
        compilers.compile_c(file, *_OPTIONS, str(source), "-ldl")

    return Binary(
        name=f"{name}.so",
        title="the libraries of the testbed `5g`",
        architecture=BUILDING_ARCHITECTURE,
        sources=[source],
        build=build,
    )


def library(name: Name) -> Path:
    """Find a compiled library, and build it first if its source has changed.

    Args:
        name: One of `NAMES`.
    """
    return preload(name).find_or_build()
