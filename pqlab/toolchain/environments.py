"""The conda environments that are installed on first need: the compilers, MongoDB and the core's tools."""

import contextlib
import fcntl
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.progress_bars import ticking_bar
from pqlab.toolchain import conda

LOCKS = Path(__file__).with_name("locks")
"""The folder with each environment's `NAME.yml`, and the `NAME.lock` that is installed."""


def suit_this_machine() -> bool:
    """Whether this is x86-64 Linux, which the lock files are for."""
    return (sys.platform, platform.machine()) == ("linux", "x86_64")


def lock_of(name: str) -> conda.Lock:
    """Read an environment's lock file.

    Args:
        name: The environment, such as "mongodb".
    """
    return conda.read_lock(LOCKS / f"{name}.lock")


def install(name: str, contents: str, prefix: Path | None = None) -> Path:
    """Install an environment unless it is there, and return its folder.

    Args:
        name: The environment, such as "mongodb".
        contents: What messages call it, such as "the compilers".
        prefix: Its folder. By default that is in the user's cache, where every checkout shares it.
    """
    if not suit_this_machine():
        raise PqlabError(f"pqlab can install {contents} only on x86-64 Linux. Run this on such a machine.")
    packages = lock_of(name).packages
    try:
        prefix = prefix or conda.cache_folder() / name
        with one_at_a_time(prefix):
            if not conda.has_environment(prefix, packages):
                label = f"pqlab: fetching {contents} from conda-forge, once"
                with ticking_bar(label, None, "{desc}: {elapsed} gone"):
                    conda.ensure_environment(prefix, packages)
    except (conda.InstallError, OSError) as error:
        raise PqlabError(f"cannot install {contents}: {error}") from error
    return prefix


@contextlib.contextmanager
def one_at_a_time(target: Path) -> Iterator[None]:
    """Wait until no other process or thread is making the file or folder `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
