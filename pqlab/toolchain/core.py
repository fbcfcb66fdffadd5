"""What `make core` installs: SD-Core's functions, built from their Go modules, and the programs around them.

They go into a folder of their own, which every checkout shares.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from pqlab.errors import PqlabError, say
from pqlab.toolchain import conda, environments

FUNCTIONS = {
    "nrf": "v1.6.7",
    "ausf": "v1.6.4",
    "nssf": "v1.6.4",
    "pcf": "v1.6.4",
    "udm": "v1.6.4",
    "udr": "v1.6.5",
}

_MODULES = "github.com/omec-project"
_MOST_QUOTED_CHARACTERS = 600


def folder() -> Path:
    """Name the folder that the core is installed in: `PQLAB_CORE_DIR`, or else one in the user's cache."""
    chosen = os.environ.get("PQLAB_CORE_DIR")
    if chosen:
        return Path(chosen).resolve()
    try:
        return conda.cache_folder() / "core"
    except (conda.InstallError, OSError) as error:
        raise PqlabError(f"there is no place for the core: {error} Set PQLAB_CORE_DIR.") from error


def function(name: str) -> Path:
    """Name the binary of a network function.

    Args:
        name: One of `FUNCTIONS`.
    """
    return folder() / "functions" / f"{name}-{FUNCTIONS[name]}"


def tool(name: str) -> Path:
    """Name the binary of a program from one of the packages in `locks/core.yml`.

    Args:
        name: The program, such as "mongod".
    """
    return folder() / "tools" / "bin" / name


def tool_version(package: str) -> str:
    """Give the version of one of the packages in `locks/core.yml`.

    Args:
        package: Its name at conda-forge, such as "mongodb".
    """
    return environments.lock_of("core").version_of(package)


def is_installed() -> bool:
    """Whether `make core` has finished."""
    return tool("mongod").exists() and all(function(name).exists() for name in FUNCTIONS)


def install() -> None:
    """Install the tools and build each network function, skipping whatever is already there."""
    (folder() / "functions").mkdir(parents=True, exist_ok=True)
    environments.install("core", "Go and the core's tools", folder() / "tools")
    with environments.one_at_a_time(folder() / "functions"):
        scratch = folder() / "go"
        for name in FUNCTIONS:
            if not function(name).exists():
                _build(name, scratch)
        shutil.rmtree(scratch, ignore_errors=True)  # Over a gigabyte, and of use only to a retry.
    say(f"SD-Core's {', '.join(map(str.upper, FUNCTIONS))} and MongoDB are installed in {folder()}")


def _build(name: str, scratch: Path) -> None:
    module = f"{_MODULES}/{name}@{FUNCTIONS[name]}"
    say(f"building {module} (the first takes a minute or two)")
    command = [str(tool("go")), "install", "-trimpath", "-ldflags=-s", module]
    built = subprocess.run(
        command, env=_go_environment(scratch), capture_output=True, text=True, cwd=folder()
    )
    if built.returncode != 0:
        errors = [line for line in built.stderr.splitlines() if not line.startswith("go: downloading")]
        quoted = " ".join(errors)[-_MOST_QUOTED_CHARACTERS:]
        raise PqlabError(
            f"cannot build {module} ({quoted}). Check the network and the free disk space, "
            "then repeat the command; it goes on from here."
        )
    (scratch / "gobin" / name).rename(function(name))


def _go_environment(scratch: Path) -> dict[str, str]:
    """Make Go's environment. It keeps the user's proxy settings, but none that would change the measured code."""
    environment = {key: value for key, value in os.environ.items() if key not in ("GOROOT", "GOOS", "GOARCH")}
    environment |= {"GOFLAGS": "-modcacherw", "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    for key in ("GOPATH", "GOMODCACHE", "GOCACHE", "GOBIN"):
        environment[key] = str(scratch / key.lower())
    return environment


if __name__ == "__main__":
    try:
        install()
    except (PqlabError, OSError) as failure:
        sys.exit(f"pqlab: {failure}")
    except KeyboardInterrupt:
        sys.exit("pqlab: interrupted. Repeat the command to go on from here.")
