"""Which pqlab this is: its version, and the git commit of its code."""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

VERSION = "0.1.0"
STAMP = "commit.json"
"""The file in which a wheel has its `Commit`, since an installed package has no repository."""

_PACKAGE = Path(__file__).resolve().parent
# Running a notebook changes its file, and that changes no measurement.
_CODE_PATHS = (".", "../pyproject.toml", "../environment.lock")
_GIT_TIMEOUT_S = 20
_SHORT_HASH_CHARACTERS = 12


@dataclass(frozen=True)
class Commit:
    """A commit of pqlab's repository."""

    hash: str
    is_modified: bool
    """Whether the code had changes that were not committed."""


def is_checkout(package: Path = _PACKAGE) -> bool:
    """Whether a pqlab, by default the running one, lies in its source tree and not among installed packages."""
    return (package.parent / "hatch_build.py").is_file()


@functools.cache
def own_commit() -> Commit | None:
    """Find the commit of the code that is running. It is `None` if that is unknown."""
    return commit_of(_PACKAGE)


def commit_of(package: Path) -> Commit | None:
    """Find the commit of the pqlab in the folder `package`, from a wheel's stamp or from its checkout."""
    if (package / STAMP).is_file():
        stamped = json.loads((package / STAMP).read_bytes())
        return Commit(**stamped) if stamped else None
    # A copy of pqlab may lie within the user's own repository, whose commit git would otherwise give.
    if not (is_checkout(package) and (package.parent / ".git").exists()):
        return None
    try:
        commit_hash = _git(package, "rev-parse", "--verify", "HEAD")
        changes = _git(package, "status", "--porcelain", "--untracked-files=normal", "--", *_CODE_PATHS)
    except (OSError, subprocess.SubprocessError):
        return None
    return Commit(commit_hash, is_modified=bool(changes))


def describe_release(version: str, commit: Commit | None) -> str:
    """Name a release in words, such as "pqlab 0.1.0 (commit 83391b9f00aa, modified)"."""
    if commit is None:
        return f"pqlab {version} (commit unknown)"
    modified = ", modified" if commit.is_modified else ""
    return f"pqlab {version} (commit {commit.hash[:_SHORT_HASH_CHARACTERS]}{modified})"


def _git(package: Path, *arguments: str) -> str:
    # A git hook sets variables such as GIT_DIR, which name the user's repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    finished = subprocess.run(
        ["git", "--no-optional-locks", "--git-dir=../.git", "--work-tree=..", *arguments],
        cwd=package,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_TIMEOUT_S,
        check=True,
    )
    return os.fsdecode(finished.stdout).strip()
