"""Build ahead of need. `python -m pqlab.toolchain.build` builds for this machine, and with `--all` for a Pi too."""

import sys

from pqlab.errors import PqlabError
from pqlab.toolchain import cargo, liboqs, preloads
from pqlab.toolchain.binaries import Binary
from pqlab.toolchain.compilers import ARCHITECTURES, BUILDING_ARCHITECTURE, CompilerFinder, pinned_compilers


def all_binaries() -> list[Binary]:
    """List every compiled file that a complete wheel carries."""
    agents = [cargo.agent(architecture) for architecture in ARCHITECTURES]
    return [*agents, liboqs.shared_library(), *(preloads.preload(name) for name in preloads.NAMES)]


def build_for_this_machine(find_compilers: CompilerFinder = pinned_compilers) -> None:
    """Build every file for x86-64 that is missing or out of date.

    Args:
        find_compilers: Gives the compilers, should any be needed.
    """
    for binary in all_binaries():
        if binary.architecture == BUILDING_ARCHITECTURE:
            binary.find_or_build(find_compilers)


def build_all() -> None:
    """Build every file that is missing or out of date, with the pinned compilers."""
    for binary in all_binaries():
        binary.find_or_build()


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["--all"]:
            build_all()
        else:
            build_for_this_machine()
    except PqlabError as failure:
        sys.exit(f"pqlab: {failure}")
    except KeyboardInterrupt:
        sys.exit("pqlab: the build was interrupted. Repeat the command to go on from here.")
