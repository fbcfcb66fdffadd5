"""Puts into the wheel what is not Python: the agent, liboqs, the notebooks, the paper and the data."""

import platform
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_GENERATED = {"build", ".ipynb_checkpoints", "__pycache__"}


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="pqlab-wheel-")
        if version == "editable":  # `make env` builds in place.
            return
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            sys.exit(
                "pqlab: the controller must be x86-64 Linux. Install pqlab there, and reach a Pi over SSH."
            )
        sys.path.insert(0, self.root)
        from pqlab.errors import PqlabError
        from pqlab.resources import FOLDERS, shipped
        from pqlab.toolchain import cargo, liboqs, preloads

        try:
            agent = cargo.agent_binary()
            libraries = [preloads.library(name) for name in preloads.NAMES]
            liboqs.install(Path(self._scratch.name))
        except PqlabError as error:
            sys.exit(f"pqlab: {error}")
        binaries = [agent, agent.with_suffix(".source"), *libraries]
        included = {file: f"pqlab/bin/{file.name}" for file in binaries}
        included |= {file: file.name for file in Path(self._scratch.name).iterdir()}
        for resource in ("notebooks", "paper", "published", "reference", "docs"):
            for file in shipped(resource).rglob("*"):
                inner = file.relative_to(shipped(resource))
                if file.is_file() and not _GENERATED & set(inner.parts):
                    included[file] = f"pqlab/{FOLDERS[resource]}/{inner}"
        build_data["force_include"] |= {str(file): place for file, place in included.items()}
        build_data["shared_data"] = {"pqlab/kernel.json": "share/jupyter/kernels/pqlab/kernel.json"}
        build_data |= {"pure_python": False, "tag": f"py3-none-{sysconfig.get_platform().replace('-', '_')}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
