"""Writing a pool: its manifest, and every run's trials under new numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pqlab.errors import PqlabError, say, warn
from pqlab.folders import new_folder
from pqlab.link_records import LinkCheck
from pqlab.results.names import distinct_name
from pqlab.results.run import Run
from pqlab.store import environments
from pqlab.store.archive.places import refuse_writing_into_archive
from pqlab.store.format import Measurement, StartedTrial
from pqlab.store.manifest import Environment, Release, ReplicateOrigin
from pqlab.store.notes import add_note, read_notes
from pqlab.store.reader import StoredTrial
from pqlab.store.releases import only_changes, releases_of
from pqlab.store.traces import copy_traces
from pqlab.store.writer import RunWriter, open_writer
from pqlab.text.formatting import counted
from pqlab.workflows.pooling.checks import pooling_warnings, require_poolable

Trial = TypeVar("Trial", bound=StartedTrial)


@dataclass(frozen=True)
class _Offsets:
    """How many trials, blocks and replicates come before a run's in the pool."""

    trials: int = 0
    blocks: int = 0
    replicates: int = 0

    def renumbered(self, trial: Trial) -> Trial:
        numbers = {
            "number": trial.number + self.trials,
            "repetition": trial.repetition + self.blocks,
            "replicate": trial.replicate + self.replicates,
        }
        if trial.replaces is not None:
            numbers["replaces"] = trial.replaces + self.blocks
        return trial.model_copy(update=numbers)

    def after(self, trials: Sequence[StoredTrial]) -> "_Offsets":
        return _Offsets(
            trials=self.trials + max(trial.number for trial in trials),
            blocks=self.blocks + max(trial.repetition for trial in trials),
            replicates=self.replicates + max(trial.replicate for trial in trials),
        )


def pool_runs(runs: Sequence[Run], folder: Path) -> None:
    """Copy `runs` into the new run `folder`, with their replicates in the order given."""
    refuse_writing_into_archive(folder)
    require_poolable(runs)
    for run in runs:
        if run.folder.resolve() in folder.resolve().parents:
            raise PqlabError(f"{folder} is inside the run {run.folder}. Choose a folder beside it.")

    manifest = _pooled_manifest(runs)
    with new_folder(folder) as staging, open_writer(staging) as writer:
        writer.write_manifest(manifest)
        offsets = _Offsets()
        for run in runs:
            _copy_trials(run, writer, offsets)
            copy_traces(run.stored.location, staging)
            _copy_notes(run, distinct_name(run, runs), staging)
            offsets = offsets.after(run.stored.all_trials)
        writer.finish()
    say(f"pooled {counted(len(runs), 'run')} into {folder}, as {counted(offsets.replicates, 'replicate')}")
    for warning in pooling_warnings(runs):
        warn(warning)


def _copy_trials(run: Run, writer: RunWriter, offsets: _Offsets) -> None:
    for trial in run.stored.all_trials:
        measurement = Measurement(trial.windows, trial.measured_tables(), trial.outside_use)
        writer.adopt(offsets.renumbered(trial.record), measurement)
    for aborted in run.stored.aborted():
        writer.adopt_aborted(offsets.renumbered(aborted))


def _copy_notes(run: Run, name: str, pool_folder: Path) -> None:
    for note in read_notes(run.stored.location):
        add_note(pool_folder, f"On {name}: {note.text}", note.written)


def _pooled_manifest(runs: Sequence[Run]) -> dict[str, Any]:
    """Make the pool's manifest, as plain JSON."""
    origins = []
    for run in runs:
        origins += _origins_of(run, distinct_name(run, runs))
    # The pool takes the plan with the fewest blocks. `pqlab extend` then finds every pooled replicate complete.
    smallest = min(runs, key=_planned_blocks)
    findings = dict.fromkeys(finding for run in runs for finding in run.record.findings)
    total = {"replicates": len(origins)}
    manifest = smallest.manifest | {
        "started_utc": min(run.record.started_utc for run in runs),
        "planned_trials": sum(run.stored.saved_count for run in runs),
        "parameters": smallest.record.parameters | total,
        "requested": smallest.record.requested | total,
        "findings": [finding.model_dump() for finding in findings],
        "pooled_from": [origin.model_dump() for origin in origins],
        "pqlab_releases": [release.model_dump() for release in _releases_that_measured(runs)],
    }
    if any(run.record.pqlab_environments for run in runs):
        manifest["pqlab_environments"] = [used.model_dump() for used in _environments_that_measured(runs)]
    link_checks = _link_checks_of(runs)
    if link_checks:
        manifest["link_checks"] = [check.model_dump(mode="json") for check in link_checks]
    if smallest.record.design:
        energy_blocks = min(run.record.design.energy_blocks for run in runs if run.record.design)
        manifest["design"] = smallest.manifest["design"] | total | {"energy_blocks": energy_blocks}
    return manifest


def _link_checks_of(runs: Sequence[Run]) -> list[LinkCheck]:
    """List every run's checks of the link, under the pool's numbers for the replicates."""
    checks = []
    offsets = _Offsets()
    for run in runs:
        for check in run.record.link_checks:
            checks.append(check.model_copy(update={"replicate": check.replicate + offsets.replicates}))
        offsets = offsets.after(run.stored.all_trials)
    return checks


def _releases_that_measured(runs: Sequence[Run]) -> list[Release]:
    """List the releases that measured the runs. The one that pools them measures nothing, and is not among them."""
    releases = []
    for run in runs:
        releases += releases_of(run.record)
    return only_changes(sorted(releases, key=lambda release: release.since_utc))


def _environments_that_measured(runs: Sequence[Run]) -> list[Environment]:
    used = []
    for run in runs:
        used += environments.environments_of(run.record)
    return environments.only_changes(sorted(used, key=lambda environment: environment.since_utc))


def _planned_blocks(run: Run) -> tuple[int, int]:
    """Count the blocks of one replicate, and the most that may be added for disturbed ones."""
    replacement_blocks = run.record.design.replacement_blocks if run.record.design else 0
    return run.record.parameters["repetitions"], replacement_blocks


def _origins_of(run: Run, name: str) -> list[ReplicateOrigin]:
    """Say where each of a run's replicates was measured. That may be in another run, if this one is a pool."""
    first_trials: dict[int, StoredTrial] = {}
    for trial in run.stored.all_trials:
        first_trials.setdefault(trial.replicate, trial)
    origins = list(run.record.pooled_from)
    for replicate in sorted(first_trials)[len(origins) :]:
        started_utc = first_trials[replicate].started_utc
        origins.append(
            ReplicateOrigin(run=name, replicate=replicate, started_utc=started_utc, seed=run.record.seed)
        )
    return origins
