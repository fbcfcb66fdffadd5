"""Measuring and saving one trial, and repeating it if a host is lost or the controller is paused."""

import time
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pqlab.campaign import link_checks
from pqlab.campaign.pauses import LEAST_CLOCK_JUMP_S, PauseWatch
from pqlab.campaign.resuming import require_same
from pqlab.campaign.setup import describe_setup
from pqlab.errors import HostError, say, warn
from pqlab.store.format import IDLE, Measurement, PlannedTrial, SavedTrial
from pqlab.store.writer import RunWriter
from pqlab.study import yielded_rows
from pqlab.study.base import Study
from pqlab.study.outside_use import outside_use
from pqlab.study.recording import measure_during
from pqlab.testbed.lab import Lab
from pqlab.testbed.tally import Tallier, Tallies

_RETRY_WAITS_S = (0.5, 2, 5)
RETRY_WAITS_AFTER_PAUSE_S = (*_RETRY_WAITS_S, 10, 20)
"""A computer that has just woken may need half a minute to join its network again."""

MOST_REPEATS = 5
"""How often a trial is repeated because of pauses. After that it is kept, and its block counts as disturbed."""


class _PausedError(Exception):
    """A pause fell into a trial, which therefore cannot be trusted. If the trial failed, that is the `__cause__`."""


class TrialRunner:
    """Measures and saves the trials of one replicate.

    Args:
        study: The study, adapted to the hosts and rehearsed.
        lab: The prepared hosts.
        setup: What must still hold of the hosts after a lost connection.
        writer: The run's folder.
        watch: Knows the controller's pauses.
    """

    def __init__(
        self, study: Study[Any], lab: Lab, setup: dict[str, Any], writer: RunWriter, watch: PauseWatch
    ) -> None:
        self._study = study
        self._lab = lab
        self._setup = setup
        self._writer = writer
        self._watch = watch
        self._tallier = Tallier(lab)

    def measure_and_save(self, trial: PlannedTrial) -> SavedTrial:
        """Save one trial. Repeat it if a pause fell into it, or if a host was lost and can be reached again."""
        repeats = 0
        losses = 0
        must_reconnect = False
        while True:
            try:
                if must_reconnect:
                    self._reconnect(trial.replicate)
                time.sleep(self._study.parameters.cooldown_s)
                with self._writer.attempt(trial) as staged:
                    return staged.save(self._measure_watched(trial, may_repeat=repeats < MOST_REPEATS))
            except _PausedError as pause:
                say(f"{pause}, so trial {trial.number} is repeated")
                repeats += 1
                must_reconnect = isinstance(pause.__cause__, HostError)
            except HostError as error:
                self._wait_to_reconnect(error, trial, losses)
                losses += 1
                must_reconnect = True

    def _reconnect(self, replicate: int) -> None:
        self._lab.prepare()
        require_same(self._setup, describe_setup(self._study, self._lab), self._writer.folder)
        link = link_checks.check_link(self._study, self._lab, replicate)
        link_checks.require_same_medium(link, self._writer.folder)
        link_checks.record_check(link, self._writer)

    def _wait_to_reconnect(self, error: HostError, trial: PlannedTrial, earlier_losses: int) -> None:
        """Wait longer after each loss of a host, and end the run after too many."""
        waits_s = RETRY_WAITS_AFTER_PAUSE_S if self._watch.has_just_resumed() else _RETRY_WAITS_S
        if earlier_losses >= len(waits_s):
            raise HostError(
                f"{error} The finished trials are saved: repeat the command to resume."
            ) from error
        warn(f"{error} Reconnecting to repeat trial {trial.number}.")
        time.sleep(waits_s[earlier_losses])

    def _measure_watched(self, trial: PlannedTrial, *, may_repeat: bool) -> Measurement:
        """Measure a trial and the hosts' other load. A pause raises `_PausedError` if the trial `may_repeat`."""
        mark = self._watch.mark()
        try:
            before = self._tallier.before_trial()
            measurement = _measure(self._study, self._lab, trial)
            after = self._tallier.after_trial()
        except Exception as error:
            # Any timeout may have run out during a pause, even one in the code of a user's study.
            pause = self._watch.pause_since(mark)
            if pause and may_repeat:
                raise _PausedError(pause) from error
            raise

        pause = self._watch.pause_since(mark) or _jump_of_a_hosts_clock(before, after)
        if pause and may_repeat:
            raise _PausedError(pause)
        # Nothing should work during an idle baseline, whatever the study.
        knows_its_programs = self._study.starts_all_its_programs or trial.cell == IDLE
        uses = outside_use(self._lab, measurement, before, after, knows_its_programs=knows_its_programs)
        if pause:
            warn(f"{pause} once more. Trial {trial.number} is kept, and its block counts as disturbed.")
            uses = {host: use.model_copy(update={"paused": True}) for host, use in uses.items()}
        return replace(measurement, outside_use=uses)


def _jump_of_a_hosts_clock(before: Tallies, after: Tallies) -> str | None:
    """Say which host's UTC jumped against its monotonic clock. A meter's log would miss that host's window."""
    for host, first in before.by_host.items():
        jump_ns = after.by_host[host].anchor.utc_shift_ns - first.anchor.utc_shift_ns
        if abs(jump_ns) > LEAST_CLOCK_JUMP_S * 1e9:
            return f"{host} slept or its clock was set ({jump_ns / 1e9:+.2f} s)"
    return None


def _measure(study: Study[Any], lab: Lab, trial: PlannedTrial) -> Measurement:
    if trial.cell == IDLE:
        return study.measure_baseline(lab, trial)
    if study.drives_agents:
        measurement = study.measure(lab, trial)
        assert isinstance(measurement, Measurement)
        return measurement

    def collect_rows() -> dict[str, pa.Table]:
        return {"attempts": yielded_rows.as_attempts(study.measure(lab, trial), trial.cell, study.name)}

    return measure_during(lab, collect_rows)
