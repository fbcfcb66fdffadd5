"""What `make lock` does: solve each environment file, and write the lock file beside it.

A lock file has names, versions and builds, and no download address, so it works through any mirror.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from pqlab.temporary import temporary_folder
from pqlab.toolchain import conda

ROOT = Path(__file__).resolve().parent.parent
RUNTIME = ROOT / "environment.yml"
CHECKS = ROOT / "tests" / "environment.yml"
TOOLCHAINS = sorted((ROOT / "pqlab" / "toolchain" / "locks").glob("*.yml"))

# The builds must suit an older machine than the one that solves.
_OLDEST_MACHINE = {
    "CONDA_OVERRIDE_GLIBC": "2.28",
    "CONDA_OVERRIDE_ARCHSPEC": "x86_64",
    "CONDA_OVERRIDE_CUDA": "",
}


@dataclass(frozen=True)
class Wanted:
    """The packages that an environment file names."""

    conda_specs: list[str]
    pip_requirements: list[str]


def read_wanted(environment_file: Path) -> Wanted:
    """Read an environment.yml."""
    wanted = Wanted([], [])
    for dependency in yaml.safe_load(environment_file.read_text())["dependencies"]:
        if isinstance(dependency, str):
            wanted.conda_specs.append(dependency)
        else:
            wanted.pip_requirements.extend(dependency["pip"])
    return wanted


def solve(specs: list[str]) -> list[conda.Package]:
    """List every package that installing `specs` into an empty environment would bring."""
    tool = conda.find_installer()
    if tool is None:
        sys.exit("pqlab: `make lock` needs micromamba, mamba or conda.")
    with temporary_folder("solve") as scratch:
        command = [
            tool,
            "create",
            "--dry-run",
            "--json",
            *conda.CHANNEL_OPTIONS,
            "--prefix",
            str(scratch / "env"),
        ]
        solved = subprocess.run(
            [*command, *specs], env=os.environ | _OLDEST_MACHINE, stdout=subprocess.PIPE, text=True
        )
    if solved.returncode != 0:
        sys.exit(f"pqlab: these packages do not go together:\n{solved.stdout}")
    records = json.loads(solved.stdout)["actions"]["LINK"]
    return [conda.Package(record["name"], record["version"], record["build_string"]) for record in records]


def write_lock(environment_file: Path, beside: list[conda.Package]) -> list[conda.Package]:
    """Write an environment file's lock file, and return its conda packages.

    Args:
        environment_file: An environment.yml.
        beside: The packages of another lock file that is installed into the same folder.
    """
    wanted = read_wanted(environment_file)
    solved = solve([*map(str, beside), *wanted.conda_specs])
    packages = sorted(set(solved) - set(beside), key=lambda package: package.name)
    heading = f"# Written from {environment_file.name} by `make lock`, for x86-64 Linux."
    lines = [heading, *map(str, packages), *wanted.pip_requirements]
    lock_file = environment_file.with_suffix(".lock")
    lock_file.write_text("\n".join(lines) + "\n")
    print(f"{lock_file.relative_to(ROOT)}: {len(lines) - 1} packages")
    return packages


if __name__ == "__main__":
    runtime_packages = write_lock(RUNTIME, beside=[])
    write_lock(CHECKS, beside=runtime_packages)
    for toolchain in TOOLCHAINS:
        write_lock(toolchain, beside=[])
