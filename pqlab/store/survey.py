"""How far a run has got, and the damage that shows without reading its raw rows."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.store import format as layout
from pqlab.store import table_files, trial_folders, trial_log
from pqlab.store.archive.places import archive_of, on_disk
from pqlab.store.manifest import Manifest, StoredManifest

_SIGNS_OF_A_RUN = (layout.MANIFEST, layout.MANIFEST_COPY, layout.TRIAL_LOG, trial_folders.place_of(1))


@dataclass(frozen=True)
class Survey:
    """A run's progress, and those of its files that are plainly damaged."""

    saved_count: int
    """How many of the planned trials were saved."""
    is_finished: bool
    damaged: list[str]


def looks_like_a_run(folder: Path) -> bool:
    """Whether an ordinary folder is a run, even one that has lost its manifests."""
    return any(os.path.exists(folder / name) for name in _SIGNS_OF_A_RUN)  # noqa: PTH110 (`Path`'s may raise)


def survey(folder: Path, manifest: StoredManifest) -> Survey:
    """Look over a run. A changed bit within its rows is found only by loading it."""
    if manifest.record.format_version <= trial_folders.LAST_FORMAT:
        found = _survey_trial_folders(on_disk(folder), manifest.record)
    else:
        found = _survey_log(folder, manifest.record)
    return replace(found, damaged=manifest.damaged_files + found.damaged)


def _survey_trial_folders(folder: Path, manifest: Manifest) -> Survey:
    numbers = trial_folders.saved_numbers(folder, manifest.planned_trials)
    gaps = trial_folders.gaps(folder, max(numbers, default=0))
    return Survey(len(numbers), len(numbers) == manifest.planned_trials, gaps)


def _survey_log(folder: Path, manifest: Manifest) -> Survey:
    is_finished = trial_log.says_finished(folder, manifest)
    # An archive's checksums and its list of files stand for its tables.
    damaged_tables = table_files.broken_files(folder) if is_finished and not archive_of(folder) else []
    # Parsing a log takes far longer than checking it, and most runs are finished and whole.
    if is_finished and trial_log.equals_its_copy(folder):
        return Survey(manifest.planned_trials, is_finished, damaged_tables)
    log = trial_log.read_log(folder, manifest)
    planned = [trial for trial in log.saved() if trial.replaces is None]
    return Survey(len(planned), is_finished, log.left_out.damaged + damaged_tables)
