"""Choosing the files of a run folder that go into an archive. Users keep other things there, even keys."""

import stat
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pqlab.errors import PqlabError
from pqlab.store import format as layout
from pqlab.store import trial_folders
from pqlab.store.archive import contents
from pqlab.store.archive.places import on_disk
from pqlab.store.manifest import is_copy_pending
from pqlab.store.reader import StoredRun

_INNER_FOLDERS = (layout.TABLES, layout.TRACES, layout.NOTES, trial_folders.TRIALS, trial_folders.UNFINISHED)


@dataclass(frozen=True)
class RunFiles:
    """The files in a run's folder, by their names within it."""

    own: dict[PurePosixPath, Path]
    others: list[PurePosixPath]
    """The key log, and those that pqlab did not write. A whole folder of such files is here as one name."""

    def without_unknown_tables(self, stored: StoredRun) -> "RunFiles":
        """Count a Parquet file among the others, unless a trial of the run has a table of its name."""
        tables = set(stored.schemas)
        for trial in stored.all_trials:
            tables |= trial.intact_tables | trial.damaged_tables
        unknown = {name for name in self.own if _table_of(name) not in {None, *tables}}
        own = {name: file for name, file in self.own.items() if name not in unknown}
        return RunFiles(own, sorted([*self.others, *unknown]))


def find_files(run: Path) -> RunFiles:
    """Sort the files of a run into its own and the others. Refuse a link in the place of one of its own."""
    folder = on_disk(run, with_rows=True)
    own = {}
    others = []
    for file in _entries_in(folder):
        name = PurePosixPath(file.relative_to(folder))
        is_own = contents.is_file_of_a_run(name) and contents.is_plain_name(str(name))
        is_linked_folder = name.parts[0] in _INNER_FOLDERS and file.is_dir()
        if contents.is_clutter(name) or name.suffix == ".partial" or _is_half_imported_trace(file, name):
            continue
        if not (is_own or is_linked_folder):
            others.append(name)
        elif stat.S_ISREG(file.lstat().st_mode):
            own[name] = file
        else:
            raise PqlabError(
                f"{run / name} is a link or a device, and pqlab packs nothing from outside a run. Put a copy "
                "in its place, as `cp -rL` does."
            )
    if is_copy_pending(folder):  # A crash has left the old copy, which the next writer would replace.
        own[PurePosixPath(layout.MANIFEST_COPY)] = folder / layout.MANIFEST
    return RunFiles(dict(sorted(own.items())), sorted(others))


def _entries_in(folder: Path) -> list[Path]:
    """List a run's entries, with what its own inner folders hold in place of those. No link is followed."""
    entries = []
    for entry in folder.iterdir():
        if entry.name in _INNER_FOLDERS:
            entries += _leaves_of(entry)
        else:
            entries.append(entry)
    return entries


def _leaves_of(entry: Path) -> list[Path]:
    if entry.is_symlink() or not entry.is_dir():
        return [entry]
    leaves = []
    for inner in entry.iterdir():
        leaves += _leaves_of(inner)
    return leaves


def _is_half_imported_trace(file: Path, name: PurePosixPath) -> bool:
    """Whether an import was killed between writing a meter's log and its record."""
    if name.parts[:-1] != (layout.TRACES,):
        return False
    record = file.with_suffix(".json")
    return not record.exists() and layout.partial_of(record).exists()


def _table_of(name: PurePosixPath) -> str | None:
    """Name the raw table whose rows a run's file has. It is `None` for any other file."""
    if name.parts[0] == layout.TABLES:
        return str(name.parent.relative_to(layout.TABLES))
    if name.parts[0] == trial_folders.TRIALS and name.suffix == ".parquet":
        return name.stem
    return None
