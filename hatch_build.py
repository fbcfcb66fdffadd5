"""Puts into the wheel what is not Python: the agents, liboqs, the notebooks, the paper and the data.

The wheel suits every platform, since the compiled files are data: the agents are uploaded to the hosts, and the
libraries are loaded only where they fit.
"""

import contextlib
import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_GENERATED = {"build", ".ipynb_checkpoints", "__pycache__"}
_OQS_HOOK = "_pqlab_oqs_import"


class Bundle(BuildHookInterface):
    """The build hook that hatchling calls before and after it makes the wheel."""

    def dependencies(self) -> list[str]:
        """Name what pip must fetch before `initialize`: the tools that liboqs needs, if it will be compiled."""
        sys.path.insert(0, self.root)  # pqlab is not installed yet, so it is imported from here.
        return ["cmake", "libclang"] if _will_compile() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, self.root)
        from pqlab.temporary import temporary_folder

        self._opened = contextlib.ExitStack()
        scratch = self._opened.enter_context(temporary_folder("wheel"))
        included = _oqs_hook_files(scratch)
        if version != "editable":  # A checkout has the rest in place.
            included |= _compiled_files()
            included |= _resource_files()
            included |= _commit_stamp(scratch)
            build_data["shared_data"] = {"pqlab/kernel.json": "share/jupyter/kernels/pqlab/kernel.json"}
        build_data["force_include"] |= {str(file): place for file, place in included.items()}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._opened.close()


def _will_compile() -> bool:
    """Whether the agent is still to be built, and this machine has its own compilers for that."""
    from pqlab.toolchain import cargo, compilers

    is_built = cargo.agent(compilers.BUILDING_ARCHITECTURE).find() is not None
    return not is_built and compilers.has_system_compilers()


def _compiled_files() -> dict[Path, str]:
    """Give the place in the wheel of each compiled file that is current. `make wheel` has built them all."""
    from pqlab.errors import PqlabError
    from pqlab.toolchain import binaries, build, compilers

    if _will_compile():
        try:
            build.build_for_this_machine(compilers.system_compilers)
        except PqlabError as error:
            # The analysis works all the same, and measuring will name the remedy.
            print(f"pqlab: warning: {error}", file=sys.stderr)
    files = []
    for binary in build.all_binaries():
        file = binary.find()
        if file:
            files += [file, binaries.stamp_of(file)]
    return {file: f"pqlab/bin/{file.name}" for file in files}


def _oqs_hook_files(scratch: Path) -> dict[Path, str]:
    """Write the two files that keep liboqs-python from downloading liboqs, and give their places in the wheel."""
    from pqlab.toolchain import oqs_import

    module = scratch / f"{_OQS_HOOK}.py"
    shutil.copy(oqs_import.__file__, module)
    starter = scratch / f"{_OQS_HOOK}.pth"
    starter.write_text(f"import {_OQS_HOOK}; {_OQS_HOOK}.install()\n")
    return {file: file.name for file in (module, starter)}


def _commit_stamp(scratch: Path) -> dict[Path, str]:
    """Write down the commit that is being built, or that there is none, and give that file's place in the wheel."""
    from pqlab.release import STAMP, own_commit

    commit = own_commit()
    file = scratch / STAMP
    file.write_text(json.dumps(asdict(commit) if commit else None))
    return {file: f"pqlab/{STAMP}"}


def _resource_files() -> dict[Path, str]:
    """Give the place in the wheel of each file of the notebooks, the paper, the data and the manual."""
    from pqlab.resources import FOLDERS, shipped

    places = {}
    for resource in ("notebooks", "paper", "published", "reference", "docs"):
        folder = shipped(resource)
        for file in folder.rglob("*"):
            relative = file.relative_to(folder)
            if file.is_file() and _GENERATED.isdisjoint(relative.parts):
                places[file] = f"pqlab/{FOLDERS[resource]}/{relative}"
    return places
