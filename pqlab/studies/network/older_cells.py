"""Reading a run that was stored before some of the study's options existed."""

from dataclasses import replace

from pqlab.store.format import IDLE
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.studies.network.columns import PLAIN


def with_every_option(stored: StoredRun) -> StoredRun:
    """Give each cell the options that it lacks, with their plain values. The run's folder is not changed."""
    return stored.with_corrected_trials([_with_every_option(trial) for trial in stored.all_trials])


def _with_every_option(trial: StoredTrial) -> StoredTrial:
    lacking = {name: value for name, value in PLAIN.items() if name not in trial.cell}
    if trial.cell == IDLE or not lacking:
        return trial
    return replace(trial, record=trial.record.model_copy(update={"cell": trial.cell | lacking}))
