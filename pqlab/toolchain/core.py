"""What `make core` installs: SD-Core's functions, built from their Go modules, and the programs around them.

They go into a folder of their own, which every checkout shares.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from pqlab.errors import PqlabError, say
from pqlab.toolchain import conda, mongodb

FUNCTIONS = {
    "nrf": "v1.6.7",
    "ausf": "v1.6.4",
    "nssf": "v1.6.4",
    "pcf": "v1.6.4",
    "udm": "v1.6.4",
    "udr": "v1.6.5",
}
TOOLS = {"go-nocgo": "1.26.3", "mongodb": mongodb.VERSION, "socat": "1.8.1.3", "prometheus": "2.34.0"}

_MODULES = "github.com/omec-project"


def folder() -> Path:
    if chosen := os.environ.get("PQLAB_CORE_DIR"):
        return Path(chosen).resolve()
    try:
        return conda.cache_folder() / "core"
    except (conda.InstallError, OSError) as error:
        raise PqlabError(f"there is no place for the core: {error} Set PQLAB_CORE_DIR.") from error


def function(name: str) -> Path:
    return folder() / "functions" / f"{name}-{FUNCTIONS[name]}"


def tool(name: str) -> Path:
    return folder() / "tools" / "bin" / name


def is_installed() -> bool:
    return tool("mongod").exists() and all(function(name).exists() for name in FUNCTIONS)


def install() -> None:
    """Each step is skipped if its result is there."""
    (folder() / "functions").mkdir(parents=True, exist_ok=True)
    with (folder() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        conda.ensure_environment(folder() / "tools", [f"{name}={pin}" for name, pin in TOOLS.items()])
        scratch = folder() / "go"
        for name in FUNCTIONS:
            if not function(name).exists():
                _build(name, scratch)
        shutil.rmtree(scratch, ignore_errors=True)  # Over a gigabyte, and of use only to a retry.
    say(f"SD-Core's {', '.join(map(str.upper, FUNCTIONS))} and MongoDB are installed in {folder()}")


def _build(name: str, scratch: Path) -> None:
    module = f"{_MODULES}/{name}@{FUNCTIONS[name]}"
    say(f"building {module} (the first takes a minute or two)")
    # The user's proxy settings stay; whatever would change the code that is measured does not.
    environment = {key: value for key, value in os.environ.items() if key not in ("GOROOT", "GOOS", "GOARCH")}
    environment |= {"GOFLAGS": "-modcacherw", "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    environment |= {key: str(scratch / key.lower()) for key in ("GOPATH", "GOMODCACHE", "GOCACHE", "GOBIN")}
    command = [str(tool("go")), "install", "-trimpath", "-ldflags=-s", module]
    built = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=folder())
    if built.returncode != 0:
        said = " ".join(line for line in built.stderr.splitlines() if not line.startswith("go: downloading"))
        raise PqlabError(
            f"cannot build {module} ({said[-600:]}). Check the network and the free disk space, "
            "then repeat `make core`; it goes on from here."
        )
    (scratch / "gobin" / name).rename(function(name))


if __name__ == "__main__":
    try:
        install()
    except (PqlabError, conda.InstallError, OSError) as failure:
        sys.exit(f"pqlab: {failure}")
    except KeyboardInterrupt:
        sys.exit("pqlab: interrupted. Repeat `make core` to go on from here.")
