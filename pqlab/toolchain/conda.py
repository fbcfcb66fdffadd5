"""Install pinned conda-forge packages into a folder.

The first `make` runs this on the system's Python, so it uses only the standard library and
imports nothing from pqlab.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

_RATTLER = "py-rattler==0.30.0"


class InstallError(Exception):
    """The packages could not be installed."""


def cache_folder() -> Path:
    """Make the user's folder for pqlab's tools. Its path has no space, with which conda's compilers fail."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "pqlab"
    if has_space(folder):
        folder = Path(f"/var/tmp/pqlab-{os.getuid()}")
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


def read_specs(environment_file: Path) -> tuple[list[str], list[str]]:
    """Read the conda packages and the pip packages of an environment, without a YAML library.

    Args:
        environment_file: An environment.yml whose pip packages come last.
    """
    _, _, dependencies = environment_file.read_text().partition("\ndependencies:")
    conda_lines, _, pip_lines = dependencies.partition("- pip:")
    list_item = re.compile(r"^\s+- (\S+)", flags=re.MULTILINE)
    return list_item.findall(conda_lines), list_item.findall(pip_lines)


def ensure_environment(prefix: Path, specs: list[str]) -> None:
    """Install packages into a conda environment, unless it already has them.

    Args:
        prefix: The environment's folder, which is created if need be.
        specs: The packages, such as "cmake=4.4.4".
    """
    stamp = prefix / "conda-meta" / "pqlab-specs"
    wanted = [str(prefix), *specs]  # The stamp's lines.
    if stamp.exists():
        installed = stamp.read_text().split("\n")
        if installed == wanted:
            return
        if installed[0] != str(prefix):
            shutil.rmtree(prefix)  # A moved environment still names its old place in every script.
    tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    installer = Path(tool).name if tool else "py-rattler"
    print(
        f"pqlab: installing {len(specs)} pinned packages from conda-forge with {installer}", file=sys.stderr
    )
    try:
        if tool:
            _install_with_tool(tool, prefix, specs)
        else:
            _install_with_rattler(prefix, specs)
    except subprocess.CalledProcessError as error:
        raise InstallError(
            f"{installer} could not install the environment; its own message is above. "
            "Check the network and the free disk space, then repeat the command."
        ) from error
    stamp.write_text("\n".join(wanted))


def _install_with_tool(tool: str, prefix: Path, specs: list[str]) -> None:
    exists = (prefix / "conda-meta" / "history").exists()
    if not exists and prefix.is_dir() and not any(prefix.iterdir()):
        prefix.rmdir()  # Some tools refuse to create an environment in an existing folder.
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", str(prefix)]
    action = "install" if exists else "create"
    subprocess.run([tool, action, *options, *specs], check=True, stdout=sys.stderr)


def _install_with_rattler(prefix: Path, specs: list[str]) -> None:
    """Install py-rattler into a throwaway venv, and run this file there."""
    # The name is always the same, so that the next try clears what a kill has left.
    venv = prefix.with_name(f"{prefix.name}.installer")
    python = venv / "bin" / "python"
    try:
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True, stdout=sys.stderr)
        subprocess.run([python, "-m", "pip", "install", "--quiet", _RATTLER], check=True)
        subprocess.run([python, "-I", __file__, str(prefix), *specs], check=True)
    finally:
        shutil.rmtree(venv, ignore_errors=True)


async def _solve_and_install(prefix: str, specs: list[str]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    import asyncio

    asyncio.run(_solve_and_install(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's worker threads can abort the interpreter's shutdown.
