"""What `make env` does: create .conda/, install pqlab into it, and build the agent and liboqs-python's library.

Runs on the system's Python. Each step is skipped when its result is up to date.
The arguments are the names of the variables given to make, so that a misspelt one stops it.
"""

from __future__ import annotations

import difflib
import fcntl
import hashlib
import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent
MAKE_VARIABLES = ("TESTBED", "PROFILE", "STUDIES", "FROM", "SET", "OUT", "PYTHON", "PQLAB_ENV_DIR")
# A change to any of these needs a new install.
INSTALLED_FROM = ("pyproject.toml", "environment.yml", "pqlab/jupyterlab-defaults.json")


def load_conda() -> ModuleType:
    """Load `pqlab.toolchain.conda` from its file. Importing it would load pqlab, which needs libraries."""
    spec = importlib.util.spec_from_file_location("conda", ROOT / "pqlab" / "toolchain" / "conda.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


conda = load_conda()


def check_variables(names: list[str]) -> None:
    """Exit if make was given a variable that the Makefile does not have.

    Args:
        names: The variables on make's command line.
    """
    unknown = sorted(set(names) - set(MAKE_VARIABLES))
    if not unknown:
        return
    name = unknown[0]
    nearest = difflib.get_close_matches(name.upper(), MAKE_VARIABLES, n=1, cutoff=0.65)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"For a parameter, write SET='{name.lower()}=...'."
    sys.exit(f"pqlab: unknown make variable '{name}'. {hint} Choose from: {', '.join(MAKE_VARIABLES)}.")


def choose_prefix() -> Path:
    """Choose the environment's folder. If that is not `.conda`, make `.conda` a link to it."""
    link = ROOT / ".conda"
    if os.environ.get("PQLAB_ENV_DIR"):
        prefix = Path(os.environ["PQLAB_ENV_DIR"]).resolve()
    elif conda.has_space(link.resolve()):
        checkout_id = hashlib.sha256(bytes(ROOT)).hexdigest()[:12]
        prefix = conda.cache_folder() / f"env-{checkout_id}"
    else:
        prefix = link.resolve()
    if conda.has_space(prefix):
        sys.exit("pqlab: conda's compilers fail in a path with a space. Choose another PQLAB_ENV_DIR.")
    if link.resolve() != prefix:
        if link.is_dir() and not link.is_symlink():
            sys.exit(f"pqlab: the environment has to move to {prefix}. Delete .conda and repeat the command.")
        link.unlink(missing_ok=True)
        link.symlink_to(prefix)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    return prefix


def install_pqlab(prefix: Path, pip_specs: list[str]) -> None:
    """Install this checkout and its Jupyter kernel, unless they are up to date.

    Args:
        prefix: The environment's folder.
        pip_specs: The packages that conda-forge lacks.
    """
    stamp = prefix / "conda-meta" / "pqlab-installed"
    wanted = f"{ROOT}\n" + "".join((ROOT / name).read_text() for name in INSTALLED_FROM)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("pqlab: installing pqlab and its Jupyter kernel into .conda/", file=sys.stderr)
    python = [str(prefix / "bin" / "python"), "-I", "-m"]
    pip = ["pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--root-user-action=ignore"]
    subprocess.run([*python, *pip, *pip_specs, "--editable", str(ROOT)], check=True)
    kernel = ["ipykernel", "install", "--sys-prefix", "--name", "pqlab", "--display-name", "pqlab"]
    subprocess.run([*python, *kernel], check=True, stdout=subprocess.DEVNULL)
    stamp.write_text(wanted)


def main() -> None:
    """Run every step in turn."""
    check_variables(sys.argv[1:])
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("pqlab: the controller must be x86-64 Linux. Run make there, and reach a Pi over SSH.")
    with (ROOT / "environment.yml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two makes at once would install over each other.
        prefix = choose_prefix()
        conda_specs, pip_specs = conda.read_specs(ROOT / "environment.yml")
        conda.ensure_environment(prefix, conda_specs)
        install_pqlab(prefix, pip_specs)
        for step in ("pqlab.toolchain.cargo", "pqlab.toolchain.liboqs"):
            subprocess.run([str(prefix / "bin" / "python"), "-I", "-m", step], check=True)


if __name__ == "__main__":
    try:
        main()
    except conda.InstallError as error:
        sys.exit(f"pqlab: {error}")
    except subprocess.CalledProcessError:
        sys.exit("pqlab: set-up stopped; the cause is above. Repeat the command to go on from here.")
    except KeyboardInterrupt:
        sys.exit("pqlab: set-up interrupted. Repeat the command to go on from here.")
