"""Puts into the wheel what is not Python: the agent, liboqs, the notebooks, the paper and the data."""

import contextlib
import json
import platform
import sys
import sysconfig
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_GENERATED = {"build", ".ipynb_checkpoints", "__pycache__"}


class Bundle(BuildHookInterface):
    """The build hook that hatchling calls before and after it makes the wheel."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._opened = contextlib.ExitStack()
        if version == "editable":  # `make env` builds in place.
            return
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            sys.exit(
                "pqlab: the controller must be x86-64 Linux. Install pqlab there, and reach a Pi over SSH."
            )
        sys.path.insert(0, self.root)  # pqlab is not installed yet, so the helpers import it from here.
        from pqlab.temporary import temporary_folder

        scratch = self._opened.enter_context(temporary_folder("wheel"))
        included = _compiled_files(scratch) | _resource_files()
        included |= _commit_stamp(scratch)
        build_data["force_include"] |= {str(file): place for file, place in included.items()}
        build_data["shared_data"] = {"pqlab/kernel.json": "share/jupyter/kernels/pqlab/kernel.json"}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._opened.close()


def _compiled_files(scratch: Path) -> dict[Path, str]:
    """Build the agent and the C libraries, and give each file's place in the wheel."""
    from pqlab.errors import PqlabError
    from pqlab.toolchain import cargo, liboqs, preloads

    try:
        agent = cargo.agent_binary()
        libraries = [preloads.library(name) for name in preloads.NAMES]
        liboqs.install(scratch)
    except PqlabError as error:
        sys.exit(f"pqlab: {error}")
    binaries = [agent, agent.with_suffix(".source"), *libraries]
    in_package = {file: f"pqlab/bin/{file.name}" for file in binaries}
    in_site_packages = {file: file.name for file in scratch.iterdir()}
    return in_package | in_site_packages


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
