"""What make does first: create .conda/ from the lock files, and install pqlab into it. Nothing is compiled.

Runs on the system's Python. Each step is skipped when its result is up to date. The first argument is `runtime`,
or `checks` to add the tools of `make test`. The others are the names of the variables given to make, so that a
misspelt one stops it.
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
INSTALLED_FROM = (
    "pyproject.toml",
    "environment.lock",
    "hatch_build.py",
    "pqlab/jupyterlab-defaults.json",
    "pqlab/toolchain/oqs_import.py",
)
LOCK_FILES = {
    "runtime": [ROOT / "environment.lock"],
    "checks": [ROOT / "environment.lock", ROOT / "tests" / "environment.lock"],
}


def load_conda() -> ModuleType:
    """Load `pqlab.toolchain.conda` from its file. Importing it would load pqlab, which needs libraries."""
    spec = importlib.util.spec_from_file_location("conda", ROOT / "pqlab" / "toolchain" / "conda.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module  # Its dataclasses look it up there.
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
        sys.exit("pqlab: conda's programs fail in a path with a space. Choose another PQLAB_ENV_DIR.")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    if link.resolve() != prefix:
        if link.is_dir() and not link.is_symlink():
            sys.exit(f"pqlab: the environment has to move to {prefix}. Delete .conda and repeat the command.")
        link.unlink(missing_ok=True)
        link.symlink_to(prefix)
    return prefix


def run_module(prefix: Path, *arguments: str) -> None:
    """Run a module with the environment's Python."""
    subprocess.run(
        [str(prefix / "bin" / "python"), "-I", "-m", *arguments], check=True, stdout=subprocess.DEVNULL
    )


def pip_install(prefix: Path, *arguments: str) -> None:
    """Install exactly these with pip, and none of their dependencies, which the lock files have."""
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--root-user-action=ignore"]
    run_module(prefix, "pip", "install", *options, *arguments)


def install_pqlab(prefix: Path) -> None:
    """Install this checkout and its Jupyter kernel into the environment `prefix`, unless they are up to date."""
    stamp = prefix / "conda-meta" / "pqlab-installed"
    wanted = f"{ROOT}\n" + "".join((ROOT / name).read_text() for name in INSTALLED_FROM)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("pqlab: installing pqlab and its Jupyter kernel into .conda/", file=sys.stderr)
    pip_install(prefix, "--editable", str(ROOT))
    run_module(prefix, "ipykernel", "install", "--sys-prefix", "--name", "pqlab", "--display-name", "pqlab")
    stamp.write_text(wanted)


def has_pip_package(prefix: Path, requirement: str) -> bool:
    """Whether the environment `prefix` has a package, given as `name==version`."""
    name, version = requirement.split("==")
    return any(prefix.glob(f"lib/python3*/site-packages/{name.replace('-', '_')}-{version}.dist-info"))


def main() -> None:
    """Run every step in turn."""
    group, *variables = sys.argv[1:]
    check_variables(variables)
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit(
            "pqlab: make works on x86-64 Linux only. Here, install pqlab with pip; docs/how-to/install.md says how."
        )
    with (ROOT / "environment.lock").open() as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)  # Two makes at once would install over each other.
        prefix = choose_prefix()
        lock = conda.read_lock(*LOCK_FILES[group])
        if not conda.has_environment(prefix, lock.packages):
            missing_count = sum(not package.is_in(prefix) for package in lock.packages)
            print(
                f"pqlab: installing {missing_count} pinned packages from conda-forge, once", file=sys.stderr
            )
            conda.ensure_environment(prefix, lock.packages)
        # pqlab comes first, since it brings what keeps liboqs-python from downloading liboqs.
        install_pqlab(prefix)
        missing = [wanted for wanted in lock.pip_requirements if not has_pip_package(prefix, wanted)]
        if missing:
            pip_install(prefix, *missing)


if __name__ == "__main__":
    try:
        main()
    except conda.InstallError as error:
        sys.exit(f"pqlab: {error}")
    except OSError as error:
        sys.exit(f"pqlab: set-up stopped ({error}). Mend that, or choose another PQLAB_ENV_DIR.")
    except subprocess.CalledProcessError:
        sys.exit("pqlab: set-up stopped; the cause is above. Repeat the command to go on from here.")
    except KeyboardInterrupt:
        sys.exit("pqlab: set-up interrupted. Repeat the command to go on from here.")
