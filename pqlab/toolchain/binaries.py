"""The compiled files: where each is kept, whether it is current, and when pqlab may build it unasked."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.release import is_checkout
from pqlab.resources import locate
from pqlab.toolchain import conda, environments
from pqlab.toolchain.compilers import CompilerFinder, Compilers, pinned_compilers

_FIRST_AGENT = "pqlab-agent-x86_64"


@dataclass(frozen=True)
class Binary:
    """A compiled file, and how it is made.

    Attributes:
        name: The file's name.
        title: What messages call it.
        architecture: What it runs on.
        sources: Every file that decides its machine code.
        build: Compiles it with the given compilers, into the given file.
    """

    name: str
    title: str
    architecture: str
    sources: list[Path]
    build: Callable[[Compilers, Path], None]

    def find(self) -> Path | None:
        """Find the file, if it has been built from the present sources."""
        for folder in _folders():
            file = folder / self.name
            stamp = stamp_of(file)
            if file.exists() and stamp.exists() and stamp.read_text() == self.source_digest():
                return file
        return None

    def find_or_build(self, find_compilers: CompilerFinder | None = None) -> Path:
        """Find the file, and build it first if it is missing or its sources have changed.

        Args:
            find_compilers: Given when the user has asked for a build. Otherwise the pinned compilers are used.
        """
        found = self.find()
        if found:
            return found
        _require_machine_that_builds(self.title)
        if find_compilers is None:
            _refuse_unasked_first_build(self.title)
            find_compilers = pinned_compilers
        compilers = find_compilers(self.architecture)
        file = _folders()[-1] / self.name
        with environments.one_at_a_time(file):
            if not self.find():  # Another process may have built it while this one waited.
                self._build_whole(compilers, file)
        return file

    def source_digest(self) -> str:
        """Hash the sources."""
        return hashlib.sha256(b"".join(file.read_bytes() for file in self.sources)).hexdigest()

    def _build_whole(self, compilers: Compilers, file: Path) -> None:
        digest = self.source_digest()  # Taken first, so that an edit during the build is not taken for built.
        partial = file.with_suffix(".new")
        self.build(compilers, partial)
        # Or an interruption here would leave the new file with the old sources' stamp.
        stamp_of(file).unlink(missing_ok=True)
        partial.replace(file)  # Renamed into place, since the old file may be in use.
        stamp_of(file).write_text(digest)


def stamp_of(file: Path) -> Path:
    """Name the file that holds the digest of the sources from which `file` was built."""
    return file.with_suffix(".source")


def _folders() -> list[Path]:
    """List where compiled files may be. A new one goes into the last: the user's cache, if pqlab is read-only."""
    own_folder = locate("agent")
    nearest_existing = own_folder if own_folder.exists() else own_folder.parent
    if os.access(nearest_existing, os.W_OK):
        return [own_folder]
    return [own_folder, conda.cache_place() / "bin"]


def _require_machine_that_builds(title: str) -> None:
    if not environments.suit_this_machine():
        raise PqlabError(
            f"this pqlab lacks {title}, which can be built only on x86-64 Linux. Run `make wheel` in a checkout "
            "on such a machine, and install that wheel here with `pip install --force-reinstall`."
        )


def _refuse_unasked_first_build(title: str) -> None:
    """Refuse if pqlab was installed without any agent. Its user may want only the analysis, and no compilers."""
    has_agent = any((folder / _FIRST_AGENT).exists() for folder in _folders())
    if not (has_agent or is_checkout()):
        raise PqlabError(
            f"this pqlab lacks {title}, since it was installed without Rust. Run `pqlab build` once: "
            "it fetches compilers from conda-forge, needs no sudo, and takes a few minutes."
        )
