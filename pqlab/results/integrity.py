"""Warnings on a run that is not whole: its damaged files, what was left out, and the trials that it lacks."""

from pqlab.store.format import IDLE, MANIFEST
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredRun
from pqlab.store.traces import Traces


def require_usable_manifest(stored: StoredRun) -> None:
    """Refuse a measured run whose manifest lacks what every study's tables need."""
    record = stored.manifest.record
    assert isinstance(record, MeasuredManifest)
    if not record.hosts_in_role("server"):
        raise stored.manifest_error("it names no server")
    if not isinstance(record.parameters.get("repetitions"), int):
        raise stored.manifest_error("it has no number of `repetitions`")


def damage_warnings(stored: StoredRun, traces: Traces) -> list[str]:
    """Name each file that is damaged, and each that was left out."""
    name = stored.folder.resolve().name
    warnings = []
    for place in stored.damaged + traces.left_out.damaged:
        warnings.append(f"{place} in {name} is damaged and was left out.")
    for place in stored.repeated:
        warnings.append(f"{place} in {name} is a copy of other trials and was left out.")
    for place in traces.left_out.repeated:
        warnings.append(f"{place} in {name} is a copy of an earlier import and was left out.")
    for place in stored.foreign + traces.left_out.foreign:
        warnings.append(f"{place} in {name} comes from another run and was left out.")
    for place in stored.stray + traces.left_out.stray:
        warnings.append(f"{place} in {name} was copied or renamed by another program, and was left out.")
    return warnings + _mix_up_warnings(stored)


def _mix_up_warnings(stored: StoredRun) -> list[str]:
    """Warn of start times which suggest that two runs were mixed. A pause or a reset clock can also cause them."""
    name = stored.folder.resolve().name
    warnings = []
    for place in stored.out_of_order:
        warnings.append(
            f"{place} in {name} began before the trial ahead of it. Unless the controller's clock was set back, "
            "some trials are another run's; then restore the run from a backup."
        )
    if stored.has_odd_start_time:
        warnings.append(
            f"{MANIFEST} in {name} was not written when the first trial began. Unless the run was stopped just "
            "then, one of them is another run's; then restore the run from a backup."
        )
    if stored.has_late_last_trial:
        warnings.append(
            f"{stored.place_of(stored.all_trials[-1])} in {name} began long after the other trials. Unless the run "
            "was paused just then, it is another run's; then remove it."
        )
    return warnings


def progress_warnings(stored: StoredRun) -> list[str]:
    """Warn if a run is unfinished, and say how to finish it."""
    name = stored.folder.resolve().name
    record = stored.manifest.record
    if stored.is_finished and stored.saved_count >= record.planned_trials:
        return []
    if stored.saved_count >= record.planned_trials:
        return [f"{name} was stopped just before its end. Repeat its command to finish it."]
    remedy = "Repeat its command to resume."
    if stored.is_finished:
        remedy = f"The others are lost, or its {MANIFEST} is wrong. Restore it from a backup."
    elif isinstance(record, MeasuredManifest) and record.design is None:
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
