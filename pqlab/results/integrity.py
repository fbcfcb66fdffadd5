"""Whether a run is whole, in words: its damaged files, what was left out, and the trials that it lacks."""

from pqlab.store.format import IDLE, MANIFEST, MANIFEST_COPY
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredRun
from pqlab.store.traces import Traces


def damage_warnings(stored: StoredRun, traces: Traces) -> list[str]:
    """Name each file that is damaged, and each that was left out."""
    name = stored.folder.resolve().name
    warnings = []
    for file in stored.damaged + traces.damaged_files:
        if file == MANIFEST_COPY:
            warnings.append(
                f"{MANIFEST} in {name} differs from its copy, so one is damaged. Compare the two."
            )
        else:
            warnings.append(f"{file} in {name} is damaged and was left out.")
    for place in stored.repeated:
        warnings.append(f"{place} in {name} is a copy of other trials and was left out.")
    return warnings


def progress_warnings(stored: StoredRun) -> list[str]:
    """Warn if a run is unfinished, and say how to finish it."""
    if stored.is_finished:
        return []
    name = stored.folder.resolve().name
    record = stored.manifest.record
    if stored.saved_count >= record.planned_trials:
        return [f"{name} was stopped just before its end. Repeat its command to finish it."]
    remedy = "Repeat its command to resume."
    if isinstance(record, MeasuredManifest) and record.design is None:
        remedy = "Only the earlier release that began it can resume it."
    return [f"{name} has only {stored.saved_count} of its {record.planned_trials} trials. {remedy}"]


def describe_trial_count(stored: StoredRun) -> str:
    """Count a run's trials against its plan, such as "16 of 16, idle baselines included"."""
    planned = [trial for trial in stored.all_trials if trial.replaces is None]
    count = f"{len(planned)} of {stored.manifest.record.planned_trials}"
    if any(trial.cell == IDLE for trial in stored.trials):
        count += ", idle baselines included"
    replacements = len(stored.all_trials) - len(planned)
    if replacements:
        count += f", and {replacements} added for disturbed ones"
    return count
