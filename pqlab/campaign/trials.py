"""Measuring and saving one trial, and repeating it if a host is lost."""

import time
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pqlab.campaign.resuming import require_same
from pqlab.campaign.setup import describe_setup
from pqlab.errors import HostError, warn
from pqlab.store.format import IDLE, Measurement, PlannedTrial, SavedTrial
from pqlab.store.writer import RunWriter
from pqlab.study import yielded_rows
from pqlab.study.base import Study
from pqlab.study.outside_use import outside_use
from pqlab.study.recording import measure_during
from pqlab.testbed.lab import Lab
from pqlab.testbed.tally import Tallier

_RETRY_WAITS_S = (0.5, 2, 5)


def measure_and_save(
    study: Study[Any],
    lab: Lab,
    setup: dict[str, Any],
    writer: RunWriter,
    trial: PlannedTrial,
    tallier: Tallier,
) -> SavedTrial:
    """Save one trial. If a host is lost, reconnect, check that `setup` still holds, and repeat the trial."""
    waits_s = list(_RETRY_WAITS_S)
    is_retry = False
    while True:
        try:
            if is_retry:
                lab.prepare()
                require_same(setup, describe_setup(study, lab), writer.folder)
            time.sleep(study.parameters.cooldown_s)
            with writer.attempt(trial) as staged:
                return staged.save(_measure_with_outside_use(study, lab, trial, tallier))
        except HostError as error:
            if not waits_s:
                raise HostError(
                    f"{error} The finished trials are saved: repeat the command to resume."
                ) from error
            warn(f"{error} Reconnecting to repeat trial {trial.number}.")
            time.sleep(waits_s.pop(0))
            is_retry = True


def _measure_with_outside_use(
    study: Study[Any], lab: Lab, trial: PlannedTrial, tallier: Tallier
) -> Measurement:
    before = tallier.before_trial()
    measurement = _measure(study, lab, trial)
    after = tallier.after_trial()
    # Nothing should work during an idle baseline, whatever the study.
    knows_its_programs = study.starts_all_its_programs or trial.cell == IDLE
    uses = outside_use(lab, measurement, before, after, knows_its_programs=knows_its_programs)
    return replace(measurement, outside_use=uses)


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
