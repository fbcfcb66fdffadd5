"""Install the conda-forge packages of a lock file into a folder.

The first `make` runs this on the system's Python, so it uses only the standard library and
imports nothing from pqlab.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CHANNEL_OPTIONS = ("--override-channels", "--channel", "conda-forge")

# 0.25 is the last for Python 3.9, which RHEL 9 and Debian 11 have.
_RATTLER = "py-rattler==0.30.0" if sys.version_info[:2] > (3, 9) else "py-rattler==0.25.0"
_MOST_QUOTED_CHARACTERS = 1500


class InstallError(Exception):
    """The packages could not be installed."""


@dataclass(frozen=True)
class Package:
    """One build of a conda package."""

    name: str
    version: str
    build: str

    def __str__(self) -> str:
        return f"{self.name}={self.version}={self.build}"

    def is_in(self, prefix: Path) -> bool:
        """Whether this very build is installed in the environment `prefix`."""
        return (prefix / "conda-meta" / f"{self.name}-{self.version}-{self.build}.json").exists()


@dataclass(frozen=True)
class Lock:
    """Every package of an environment, the indirect ones too."""

    packages: list[Package]
    pip_requirements: list[str]
    """What conda-forge lacks, each as `name==version`."""

    def version_of(self, name: str) -> str:
        """Give the version of one of the conda packages."""
        return next(package.version for package in self.packages if package.name == name)


def read_lock(*files: Path) -> Lock:
    """Read lock files, whose lines are `name=version=build` for conda and `name==version` for pip."""
    lock = Lock([], [])
    for file in files:
        for line in file.read_text().splitlines():
            if "==" in line:
                lock.pip_requirements.append(line)
            elif line and not line.startswith("#"):
                lock.packages.append(Package(*line.split("=")))
    return lock


def find_installer() -> str | None:
    """Find the user's micromamba, mamba or conda."""
    return shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")


def cache_place() -> Path:
    """Name the user's folder for pqlab's tools. Its path has no space, with which conda's compilers fail."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "pqlab"
    if has_space(folder):
        return Path(f"/var/tmp/pqlab-{os.getuid()}")
    return folder


def cache_folder() -> Path:
    """Make the user's folder for pqlab's tools, and check that it is theirs."""
    folder = cache_place()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if folder.stat().st_uid != os.getuid():
        raise InstallError(f"{folder} belongs to another user. Set XDG_CACHE_HOME to a folder of yours.")
    return folder


def has_space(path: Path) -> bool:
    """Whether a path holds any white space.

    Args:
        path: An absolute path.
    """
    return bool(re.search(r"\s", str(path)))


def has_environment(prefix: Path, packages: list[Package]) -> bool:
    """Whether an install into the folder `prefix` has finished, and left every one of `packages` there."""
    return _installed_place(prefix) == str(prefix) and all(package.is_in(prefix) for package in packages)


def ensure_environment(prefix: Path, packages: list[Package]) -> None:
    """Install packages into a conda environment, unless it already has them.

    Args:
        prefix: The environment's folder, which is created if need be.
        packages: Those of a lock file.
    """
    if has_environment(prefix, packages):
        return
    _refuse_other_files(prefix)
    if _installed_place(prefix) not in (None, str(prefix)):
        shutil.rmtree(prefix)  # A moved environment still names its old place in every script.
    _stamp(prefix).unlink(missing_ok=True)
    specs = [str(package) for package in packages]
    tool = find_installer()
    try:
        if tool:
            _install_with_tool(tool, prefix, specs)
        else:
            _install_with_rattler(prefix, specs)
    except subprocess.CalledProcessError as error:
        installer = Path(tool).name if tool else "py-rattler"
        quoted = " ".join(error.output.split())[-_MOST_QUOTED_CHARACTERS:]
        raise InstallError(
            f"{installer} could not install the environment ({quoted}). Check the network and the free "
            f"disk space, then repeat the command. To start afresh, delete {prefix}."
        ) from error
    _stamp(prefix).write_text(str(prefix))


def _refuse_other_files(prefix: Path) -> None:
    """Refuse a folder that is in other use, since an environment may be deleted whole."""
    if prefix.is_dir() and any(prefix.iterdir()) and not (prefix / "conda-meta").is_dir():
        raise InstallError(
            f"{prefix} holds files, and is not a conda environment. Move it away, or choose a new folder."
        )


def _stamp(prefix: Path) -> Path:
    return prefix / "conda-meta" / "pqlab-specs"


def _installed_place(prefix: Path) -> str | None:
    """The folder in which the environment lay when its last install finished."""
    if not _stamp(prefix).exists():
        return None
    return _stamp(prefix).read_text().partition("\n")[0]


def _run(*command: str | Path) -> None:
    # Captured, because a notebook would not show what another program prints.
    subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def _install_with_tool(tool: str, prefix: Path, specs: list[str]) -> None:
    exists = (prefix / "conda-meta" / "history").exists()
    if not exists and prefix.is_dir() and not any(prefix.iterdir()):
        prefix.rmdir()  # Some tools refuse to create an environment in an existing folder.
    action = "install" if exists else "create"
    # Not `--quiet`, with which micromamba does not say why it failed.
    _run(tool, action, "--yes", *CHANNEL_OPTIONS, "--prefix", prefix, *specs)


def _install_with_rattler(prefix: Path, specs: list[str]) -> None:
    """Install py-rattler into a throwaway venv, and run this file there."""
    # The name is always the same, so that the next try clears what a kill has left.
    venv = prefix.with_name(f"{prefix.name}.installer")
    python = venv / "bin" / "python"
    try:
        _run(sys.executable, "-m", "venv", "--clear", venv)
        _run(python, "-m", "pip", "install", "--quiet", _RATTLER)
        _run(python, "-I", __file__, prefix, *specs)
    finally:
        shutil.rmtree(venv, ignore_errors=True)


async def _solve_and_install(prefix: str, specs: list[str]) -> None:
    import rattler

    # py-rattler 0.25 cannot read `name=version=build`.
    spaced = ["{} =={} {}".format(*spec.split("=")) for spec in specs]
    records = await rattler.solve(["conda-forge"], spaced, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    import asyncio

    asyncio.run(_solve_and_install(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's worker threads can abort the interpreter's shutdown.
