"""How much a run has measured, and the command that measures more."""

import os
import shlex
from collections import Counter

from pqlab.analysis.precision import RunSize
from pqlab.results import integrity
from pqlab.store.archive.places import archive_of
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredRun


def size_of(stored: StoredRun, record: MeasuredManifest, replicate_count: int) -> RunSize:
    """Count a run's blocks and replicates. One of format 1 or 2, or in an archive, has no command to add more."""
    repetitions = record.parameters["repetitions"]
    if record.design is None or archive_of(stored.folder):
        return RunSize(repetitions, replicate_count, is_finished=stored.is_finished)
    command = ["pqlab", "extend", os.path.relpath(stored.folder)]
    if record.testbed.endswith((".yml", ".yaml")):
        command += ["--testbed", record.testbed]
    return RunSize(repetitions, replicate_count, shlex.join(command), stored.is_finished)


def pools_unequal_replicates(stored: StoredRun, record: MeasuredManifest) -> bool:
    """Whether a run is a pool in which some replicates have more blocks than its manifest plans."""
    pooled = [trial for trial in stored.all_trials if trial.replicate <= len(record.pooled_from)]
    trial_counts = Counter(trial.replicate for trial in pooled if trial.replaces is None)
    return len(set(trial_counts.values())) > 1


def progress_rows(
    stored: StoredRun, record: MeasuredManifest, replicate_count: int, left_out: str
) -> dict[str, str]:
    """Say how many trials a run has, and when they began. `left_out` names any that its tables omit."""
    minute = record.started_utc[:16].replace("T", " ")
    rows = {"replicates": str(replicate_count), "trials": integrity.describe_trial_count(stored)}
    if record.pooled_from:
        rows["pooled from"] = ", ".join(dict.fromkeys(origin.run for origin in record.pooled_from))
    if pools_unequal_replicates(stored, record):
        rows["repetitions"] = f"{record.parameters['repetitions']} or more"
    if left_out:
        rows["left out"] = left_out
    return rows | {"started": f"{minute} UTC"}
