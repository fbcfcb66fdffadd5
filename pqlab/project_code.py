"""Importing the Python files in a project's `studies/` folder, and reporting an error in one by its line."""

import contextlib
import importlib
import linecache
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from pqlab.errors import HostError, PqlabError
from pqlab.resources import project_folder
from pqlab.user_files import SizeLimit, require_bounded_file

PACKAGE = "studies"
"""Both the folder's name and the package that it is imported as, so that its files can import one another."""

_FILE_LIMIT = SizeLimit(1_000_000, "Keep data in a file of another kind.")

# A leading underscore marks a helper file. A file manager's "name copy.py" is left out too.
_STUDY_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")

_imported_versions: dict[Path, tuple[int, int]] = {}
"""The modification time and size of each file when the package was last imported."""


class ProjectCodeError(PqlabError):
    """An error in a file of the project's `studies/` folder. The message names the file and the line."""


def folder() -> Path | None:
    """Find the project's `studies/` folder, if there is one."""
    project = project_folder()
    if project is None or not (project / PACKAGE).is_dir():
        return None
    return project / PACKAGE


def names() -> list[str]:
    """List the names of the files and folders in `studies/`, without importing any."""
    studies = folder()
    if studies is None:
        return []
    files = [file.stem for file in studies.glob("*.py")]
    packages = [inner.name for inner in studies.glob("*/") if any(inner.glob("*.py"))]
    found = sorted(name for name in [*files, *packages] if _STUDY_NAME.fullmatch(name))
    folded = [name.casefold() for name in found]
    for name in found:
        if folded.count(name.casefold()) > 1:
            raise PqlabError(f"two files or folders in {PACKAGE}/ are named '{name}'. Rename one.")
    return found


def modules(name: str) -> list[ModuleType]:
    """Import `studies/NAME.py`, or every file of `studies/NAME/`. A file that was edited is read again."""
    studies = folder()
    if studies is None:
        return []
    _forget_if_edited(studies)
    with errors_located(), _without_bytecode():
        return import_whole(f"{PACKAGE}.{name}")


def import_whole(name: str) -> list[ModuleType]:
    """Import a module, or a package with every module in it."""
    top = importlib.import_module(name)
    inner = pkgutil.walk_packages(getattr(top, "__path__", []), f"{name}.")
    return [top, *(importlib.import_module(module.name) for module in inner)]


@contextlib.contextmanager
def errors_located() -> Iterator[None]:
    """Turn an exception that passed through a project's file into a message that shows the line."""
    try:
        yield
    except (HostError, ProjectCodeError):
        raise  # A lost host is not the file's fault, and the campaign tries again after it.
    except Exception as error:
        place = place_of(error)
        if place is None:
            raise
        raise ProjectCodeError(f"{describe_place(place)}: {_cause(error)}\n    {place.line}") from error


def place_of(error: BaseException) -> traceback.FrameSummary | None:
    """Find the last line of a project's file that ran before `error` was raised."""
    studies = folder()
    if studies is None:
        return None
    frames = list(traceback.extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(traceback.FrameSummary(error.filename, error.lineno or 1, ""))
    own_frames = [frame for frame in frames if Path(frame.filename).is_relative_to(studies)]
    return own_frames[-1] if own_frames else None


def describe_place(place: traceback.FrameSummary) -> str:
    """Name a file and a line, such as "studies/ssh_login.py, line 12"."""
    studies = folder()
    file = Path(place.filename)
    if studies and file.is_relative_to(studies):
        file = file.relative_to(studies.parent)
    return f"{file}, line {place.lineno}"


def _cause(error: Exception) -> str:
    if isinstance(error, PqlabError):
        return str(error)
    detail = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {detail}"


def _forget_if_edited(studies: Path) -> None:
    """Start the package afresh after any edit, so that a notebook needs no restart."""
    versions = {}
    for file in studies.rglob("*.py"):
        require_bounded_file(file, _FILE_LIMIT)
        if file.is_file():  # An editor's lock file may be a broken link.
            status = file.stat()
            versions[file] = (status.st_mtime_ns, status.st_size)
    if versions == _imported_versions and PACKAGE in sys.modules:
        return
    for module_name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[module_name]
    package = ModuleSpec(PACKAGE, loader=None, is_package=True)
    package.submodule_search_locations = [str(studies)]
    sys.modules[PACKAGE] = module_from_spec(package)
    importlib.invalidate_caches()
    linecache.checkcache()
    _imported_versions.clear()
    _imported_versions.update(versions)


@contextlib.contextmanager
def _without_bytecode() -> Iterator[None]:
    # Python would take cached bytecode for a file that was edited within the same second.
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
