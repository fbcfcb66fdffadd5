"""The one runner for every study: starts each replicate afresh, and measures the blocks that it lacks."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pqlab import project_code
from pqlab.campaign import link_checks
from pqlab.campaign.forecast import Example, Forecast, expected_s
from pqlab.campaign.pauses import PauseWatch, watching_for_pauses
from pqlab.campaign.progress import with_progress
from pqlab.campaign.resuming import (
    require_same,
    unfinished_manifest,
    with_this_environment,
    with_this_release,
)
from pqlab.campaign.schedule import Block, Schedule, Slot
from pqlab.campaign.setup import (
    check_hosts,
    contents_of,
    describe_setup,
    design_of,
    entries_of_new_run,
    explain_labels,
)
from pqlab.campaign.trials import RETRY_WAITS_AFTER_PAUSE_S, TrialRunner
from pqlab.errors import HostError, PqlabError, say
from pqlab.interrupts import explain_interrupt
from pqlab.store.format import IDLE
from pqlab.store.manifest import Design
from pqlab.store.notes import add_note, read_notes
from pqlab.store.writer import RunWriter, open_writer
from pqlab.study.base import Study
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed
from pqlab.text.formatting import listed

PAUSE_AFTER_REPLICATE = "PQLAB_PAUSE_AFTER_REPLICATE"
"""An environment variable, with which `pqlab paper` has a notebook measure only up to one replicate."""


def run_campaign(study: Study[Any], testbed: Testbed, folder: Path, note: str | None = None) -> None:
    """Measure every trial of a study that `folder` does not hold yet, unless it is told to pause."""
    require_available(study, testbed)
    with project_code.errors_located(), open_writer(folder) as writer:
        Campaign(study, testbed, writer, unfinished_manifest(writer, study), note=note).run()


def pauses_early(study: Study[Any]) -> bool:
    """Whether `PAUSE_AFTER_REPLICATE` will leave the study's run unfinished."""
    replicates: int = study.parameters.replicates
    return _last_replicate(study) < replicates


def require_available(study: Study[Any], testbed: Testbed) -> None:
    """Refuse a study that cannot run on `testbed`, and give the study's reason."""
    obstacle = study.why_unavailable(testbed)
    if obstacle:
        raise PqlabError(obstacle)


@dataclass(frozen=True)
class _StartedReplicate:
    """A replicate whose hosts have passed their checks and the rehearsal."""

    study: Study[Any]
    lab: Lab
    setup: dict[str, Any]
    schedule: Schedule
    start_s: float
    """How long the checks and the rehearsal took."""


class Campaign:
    """Measures the trials that one run lacks.

    Args:
        study: The study, not yet adapted to any host.
        testbed: Where it is measured.
        writer: The run's folder.
        manifest: The manifest to go on with, as plain JSON. `None` begins a new run.
        is_extension: Whether `manifest` asks for more than the stored one, which it replaces once the hosts
            have passed their checks.
        note: A note to add to the run, unless it has that note already.
    """

    def __init__(
        self,
        study: Study[Any],
        testbed: Testbed,
        writer: RunWriter,
        manifest: dict[str, Any] | None,
        *,
        is_extension: bool = False,
        note: str | None = None,
    ) -> None:
        self._study = study
        self._testbed = study.placed_on(testbed)
        self._writer = writer
        self._manifest = manifest
        self._schedule = self._schedule_of(manifest) if manifest else None
        self._is_extension = is_extension
        self._note = note
        self._is_resuming = manifest is not None and not is_extension
        self._has_started = False
        self._awaits_example = False

    def run(self) -> None:
        try:
            with watching_for_pauses() as watch:
                for replicate in range(1, _last_replicate(self._study) + 1):
                    if self._schedule is None or self._schedule.next_blocks(replicate):
                        self._measure_replicate(replicate, watch)
            self._add_note()  # A run that was stopped just before its end has started no replicate.
            if not pauses_early(self._study):
                self._writer.finish()
        except KeyboardInterrupt as interrupt:
            if self._has_started:
                explain_interrupt(interrupt, "The finished trials are saved")
            raise

    def _measure_replicate(self, replicate: int, watch: PauseWatch) -> None:
        """Start a replicate and measure it. If a pause may be why it fails to start, start it again."""
        waits_s = list(RETRY_WAITS_AFTER_PAUSE_S)
        while True:
            mark = watch.mark()
            with contextlib.ExitStack() as opened:
                try:
                    started = self._start_replicate(replicate, opened)
                except Exception as error:
                    may_be_offline = isinstance(error, HostError) and watch.has_just_resumed()
                    may_be_due_to_pause = may_be_offline or watch.pause_since(mark) is not None
                    if not (may_be_due_to_pause and waits_s):
                        raise
                else:
                    self._measure_blocks(replicate, started, watch)
                    link_checks.check_after_trials(started.study, started.lab, replicate, self._writer)
                    return
            say("setting the hosts up failed after a pause, so it is repeated")
            time.sleep(waits_s.pop(0))

    def _start_replicate(self, replicate: int, opened: contextlib.ExitStack) -> _StartedReplicate:
        """Connect, check the hosts and rehearse. `opened` gets all that must be closed afterwards."""
        # A new study object issues new keys, and opening the hosts again gives new connections and processes.
        study = type(self._study)(self._study.profile, self._study.chosen)
        hosts = opened.enter_context(self._testbed.open_hosts())
        opened.callback(study.close)
        lab = Lab(self._testbed, hosts, needs_path=study.needs_path)
        lab.prepare()
        prepared_at = time.monotonic()  # Only the first start may have to build and upload the agent.
        study.adapt(lab)
        setup = describe_setup(study, lab)
        schedule = self._check_and_record(study, lab, setup, replicate)
        return _StartedReplicate(study, lab, setup, schedule, start_s=time.monotonic() - prepared_at)

    def _measure_blocks(self, replicate: int, started: _StartedReplicate, watch: PauseWatch) -> None:
        study = started.study
        lab = started.lab
        schedule = started.schedule
        contents = contents_of(study)
        if not self._has_started:
            self._announce(started)
            self._has_started = True

        runner = TrialRunner(study, lab, started.setup, self._writer, watch)
        while blocks := schedule.next_blocks(replicate):
            _explain_replacement(blocks[0], schedule)
            trials = schedule.missing_trials(blocks, contents)
            durations_s = [expected_s(study, lab, Slot(trial.cell, trial.purpose)) for trial in trials]
            for trial in with_progress(self._label(blocks[0]), trials, durations_s):
                begun_at = time.monotonic()
                saved = runner.measure_and_save(trial)
                schedule.note_saved(saved)
                if self._awaits_example and trial.cell != IDLE:
                    self._announce_from(Example(saved, time.monotonic() - begun_at), started)

    def _check_and_record(
        self, study: Study[Any], lab: Lab, setup: dict[str, Any], replicate: int
    ) -> Schedule:
        """Check the hosts and rehearse. Only then is a manifest written, so a refusal leaves the folder as it was."""
        if self._manifest:
            require_same(self._manifest, setup, self._writer.folder)
        link = link_checks.check_link(study, lab, replicate)
        if self._manifest:
            link_checks.require_same_medium(link, self._writer.folder)
        warnings = check_hosts(study, lab, link)
        if not self._has_started:
            explain_labels(study, lab)
        study.rehearse(lab)
        if self._schedule:
            self._schedule.require_same_sizes(contents_of(study))
        if not self._has_started:
            self._require_room(study, lab)

        if self._manifest is None:
            self._manifest = setup | entries_of_new_run(study, lab, warnings)
            self._writer.write_manifest(self._manifest)
        elif not self._has_started:
            updated = with_this_release(self._manifest, self._writer.folder)
            updated = with_this_environment(updated, self._writer.folder)
            if self._is_extension or updated != self._manifest:
                self._writer.write_manifest(updated)
            self._manifest = updated
        link_checks.record_check(link, self._writer)
        self._add_note()
        if self._schedule is None:
            self._schedule = self._schedule_of(self._manifest)
        return self._schedule

    def _require_room(self, study: Study[Any], lab: Lab) -> None:
        schedule = self._schedule
        if schedule is None:
            schedule = Schedule(design_of(study, contents_of(study)), study.parameters.seed, saved=[])
        Forecast(study, lab, schedule, self._writer.folder).require_room()

    def _add_note(self) -> None:
        """Add the command's note, unless the run has it from the command that this one resumes."""
        folder = self._writer.folder
        if self._note and all(note.text != self._note for note in read_notes(folder)):
            add_note(folder, self._note)

    def _schedule_of(self, manifest: dict[str, Any]) -> Schedule:
        design = Design.model_validate(manifest["design"])
        return Schedule(design, self._study.parameters.seed, self._writer.saved_trials())

    def _announce(self, started: _StartedReplicate) -> None:
        """Say how many trials are left in all the replicates, and what time and disk space they should take."""
        lab = started.lab
        schedule = started.schedule
        forecast = Forecast(started.study, lab, schedule, self._writer.folder)
        missing = forecast.trials
        self._awaits_example = not forecast.knows_size
        folder = self._writer.folder
        if self._is_resuming:
            task = f"resuming {folder}: {missing} of {schedule.count_planned()} trials"
        elif self._is_extension:
            task = f"extending {folder}: {missing} more trials"
        else:
            task = f"measuring into {folder}: {missing} trials"
        if lab.needs_path:
            task += f" over {lab.path}"
        say(f"{task}, {forecast.describe(started.start_s)}")

    def _announce_from(self, example: Example, started: _StartedReplicate) -> None:
        """Give the estimates that a user's own study could not give before it had measured a trial."""
        self._awaits_example = False
        forecast = Forecast(started.study, started.lab, started.schedule, self._writer.folder, example)
        if forecast.trials:
            say(
                f"if the others are like trial {example.trial.number}, the run is {forecast.describe(started.start_s)}"
            )
            forecast.require_room()

    def _label(self, block: Block) -> str:
        """Name what a progress bar covers, such as "handshakes, replicate 2 of 5, energy"."""
        parts = [self._study.name]
        if self._study.parameters.replicates > 1:
            parts.append(f"replicate {block.replicate} of {self._study.parameters.replicates}")
        if block.kind == "energy":
            parts.append("energy")
        if block.replaces is not None:
            parts.append("replacement")
        return ", ".join(parts)


def _last_replicate(study: Study[Any]) -> int:
    """The replicate after which this command stops: the run's last, unless it is told to pause earlier."""
    replicates: int = study.parameters.replicates
    return min(int(os.environ.get(PAUSE_AFTER_REPLICATE, replicates)), replicates)


def _explain_replacement(block: Block, schedule: Schedule) -> None:
    if block.replaces is None or block.saved:
        return
    signs = schedule.signs_in(block.replicate, block.replaces)
    cause = f"block {block.replaces} was disturbed by {listed(signs)}"
    say(f"{cause}. It is kept, and block {block.number} is added")
