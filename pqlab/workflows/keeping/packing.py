"""`pqlab pack`: putting runs into one archive, with their checksums and the data dictionary."""

import functools
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pqlab.errors import PqlabError, say, warn
from pqlab.folders import shared
from pqlab.resources import shipped
from pqlab.results import catalogue, integrity
from pqlab.store.archive import contents
from pqlab.store.archive.places import on_disk, refuse_writing_into_archive
from pqlab.store.archive.run_files import find_files
from pqlab.store.archive.writing import ArchiveWriter, new_archive, require_new_archive
from pqlab.store.format import KEY_LOG
from pqlab.store.manifest import MeasuredManifest, find_runs
from pqlab.store.reader import StoredRun
from pqlab.store.traces import read_traces
from pqlab.studies.handshakes.twins import is_lan_twin
from pqlab.text.formatting import abridged, counted
from pqlab.user_files import printable_name, refuse_path_from_project
from pqlab.workflows.keeping.readme import PackedRun, readme_text

_RESERVED_NAMES = {name.casefold() for name in (contents.CHECKSUMS, contents.README, contents.MANUAL)}
_MOST_NAMED_FILES = 5
_IF_OVERSIZED = "Pack fewer runs in each archive."


def pack_runs(places: Sequence[Path], archive: Path) -> None:
    """Write the new `archive`. Each of `places` is a run, or a folder or an archive of runs."""
    require_new_archive(archive)
    refuse_writing_into_archive(archive)
    folders = _by_name(places)
    pages = _pages_of_manual()
    _require_within_limits(archive, folders, pages)

    with new_archive(archive) as writer:
        packed = [_add_run(writer, name, folder) for name, folder in folders.items()]
        for name, page in pages.items():
            writer.add_file(name, page)
        writer.add_text(PurePosixPath(contents.README), readme_text(packed))
    _mention_lan_twins(packed, folders)
    say(f"packed {counted(len(packed), 'run')} into {archive}, {archive.stat().st_size / 10**6:,.1f} MB")


def _pages_of_manual() -> dict[PurePosixPath, Path]:
    """Find the manual's pages, under the names that they get in the archive."""
    folder = shipped("docs")
    pages = sorted(folder.rglob("*.md"))
    return {PurePosixPath(contents.MANUAL, page.relative_to(folder)): page for page in pages}


def _by_name(places: Sequence[Path]) -> dict[str, Path]:
    """Find the runs, under the names that they get in the archive and in the order of those names."""
    if not places:
        raise PqlabError("there is no run to pack. Give the folder of each.")
    by_folded_name: dict[str, Path] = {}
    for place in places:
        runs = find_runs(place)
        if not runs:
            refuse_path_from_project(place)
            raise PqlabError(f"there is no run in {place}. Give a run's folder; `pqlab list` names them.")
        for folder in runs:
            # Where the archive is unzipped, letter case may not tell two folders apart.
            earlier = by_folded_name.setdefault(_name_of(folder).casefold(), folder)
            if earlier.resolve() != folder.resolve():
                raise PqlabError(f"{earlier} and {folder} would have one name in the archive. Rename one.")
    return {_name_of(folder): folder for _, folder in sorted(by_folded_name.items())}


def _name_of(folder: Path) -> str:
    name = unicodedata.normalize("NFC", printable_name(folder.resolve()))
    is_taken = name.casefold() in _RESERVED_NAMES or contents.is_clutter(PurePosixPath(name))
    if is_taken or not contents.is_plain_name(f"{name}/"):
        raise PqlabError(f"a run in an archive cannot be named '{name}'. Rename {folder}.")
    return name


def _require_within_limits(archive: Path, folders: dict[str, Path], pages: dict[PurePosixPath, Path]) -> None:
    """Refuse, before anything is copied, to write an archive that pqlab would not open."""
    sizes = {name: page.stat().st_size for name, page in pages.items()}
    sizes |= {PurePosixPath(contents.README): 0, PurePosixPath(contents.CHECKSUMS): 0}
    for run_name, folder in folders.items():
        files = find_files(folder).own
        sizes |= {run_name / name: file.stat().st_size for name, file in files.items()}
    contents.require_within_limits(archive, sizes, _IF_OVERSIZED)


def _add_run(writer: ArchiveWriter, name: str, folder: Path) -> PackedRun:
    with shared(on_disk(folder)):
        stored = StoredRun(folder)
        files = find_files(folder).without_unknown_tables(stored)
        for inner_name, file in files.own.items():
            writer.add_file(name / inner_name, file)
        warnings = _warnings_on(stored)
    for warning in warnings:
        warn(f"{warning} It is packed as it is.")
    _mention_files_left_out(folder, [str(other) for other in files.others])
    return PackedRun(name, stored.manifest.record, is_whole=not warnings)


def _mention_files_left_out(folder: Path, names: Sequence[str]) -> None:
    if KEY_LOG in names:
        say(f"{folder / KEY_LOG} holds the secrets of the run's connections, and is not packed.")
    foreign_names = [name for name in names if name != KEY_LOG]
    if foreign_names:
        others = abridged(foreign_names, _MOST_NAMED_FILES)
        say(f"these files in {folder} are no part of a run, and are not packed: {others}")


def _warnings_on(stored: StoredRun) -> list[str]:
    """Say what a run lacks. Whoever opens the archive will be told the same."""
    damaged = stored.damaged + read_traces(stored).left_out.damaged
    warnings = [f"{place} in {stored.folder} is damaged." for place in damaged]
    return warnings + integrity.progress_warnings(stored)


def _mention_lan_twins(packed: Sequence[PackedRun], folders: dict[str, Path]) -> None:
    """Name the LAN twin of each 5G run that is packed without one, if there is one beside it."""
    measured = {run.name: run.manifest for run in packed if isinstance(run.manifest, MeasuredManifest)}
    runs_in = functools.cache(catalogue.measured_runs)
    for name, manifest in measured.items():
        if manifest.path != "5g":
            continue
        if any(is_lan_twin(other, of=manifest) for other in measured.values()):
            continue
        neighbours = runs_in(folders[name].resolve().parent)
        twins = [run for run in neighbours if run.is_finished and is_lan_twin(run.manifest, of=manifest)]
        if twins:
            twin = twins[-1].folder.name
            say(f"{twin} is the LAN twin of {name}. Pack both, if the reader needs the time that 5G adds.")
