"""The one runner for every study: shuffles the cells, measures and saves each, and resumes."""

import contextlib
import platform
import random
import time
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic_core import to_jsonable_python

from pqlab import discovery, project_code
from pqlab.campaign.progress import describe_duration, with_progress
from pqlab.campaign.resuming import require_same, unfinished_manifest
from pqlab.errors import HostError, PqlabError, say, warn
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial
from pqlab.store.manifest import ImportedManifest, MeasuredManifest
from pqlab.store.writer import RunWriter, open_writer
from pqlab.study import yielded_rows
from pqlab.study.base import Study, description_of
from pqlab.study.recording import measure_during
from pqlab.testbed import health
from pqlab.testbed.five_g import modem
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed

_RETRY_WAITS_S = (0.5, 2, 5)


def plan_trials(cells: list[Cell], repetitions: int, seed: int) -> list[PlannedTrial]:
    """Order the trials. Each repetition is a block of every cell in a fresh order, so drift favours no cell."""
    shuffler = random.Random(seed)
    plan: list[PlannedTrial] = []
    for repetition in range(1, repetitions + 1):
        for cell in shuffler.sample(cells, len(cells)):
            plan.append(PlannedTrial(len(plan) + 1, repetition, cell))
    return plan


def run_campaign(study: Study[Any], testbed: Testbed, folder: Path) -> None:
    """Measure every trial of a study that `folder` does not hold yet."""
    obstacle = study.why_unavailable(testbed)
    if obstacle:
        raise PqlabError(obstacle)
    testbed = study.placed_on(testbed)
    with project_code.errors_located(), open_writer(folder) as writer:
        earlier = unfinished_manifest(writer, study)
        with testbed.open_hosts() as hosts, contextlib.closing(study):
            lab = Lab(testbed, hosts, needs_path=study.needs_path)
            lab.prepare()
            study.adapt(lab)
            setup = _describe_setup(study, lab)
            if earlier:
                require_same(earlier, setup, folder)
            warnings = _check_hosts(study, lab)
            study.rehearse(lab)

            plan = plan_trials(list(study.cells()), study.parameters.repetitions, study.parameters.seed)
            if not earlier:
                writer.write_manifest(_manifest_entries(study, lab, setup, len(plan), warnings))
            _measure_remaining(study, lab, setup, writer, plan, is_resuming=earlier is not None)


def _describe_setup(study: Study[Any], lab: Lab) -> dict[str, Any]:
    """The manifest's entries that must stay the same for trials to belong to one run, as plain JSON."""
    setup: dict[str, Any] = {
        "study": study.name,
        "parameters": study.parameters,
        "path": lab.path,
        "hosts": lab.host_records(),
        **_study_entries(study, lab),
    }
    if lab.network:
        setup["network_hosts"] = lab.network_host_records()
        setup["forwarders"] = lab.forwarder_versions
        setup["five_g"] = lab.network.record()
    return dict(to_jsonable_python(setup))


def _study_entries(study: Study[Any], lab: Lab) -> Mapping[str, Any]:
    """Call the study's `describe`. Only a built-in study may correct an entry of pqlab's, such as the path."""
    entries = study.describe(lab) or {}
    if study.name not in discovery.built_in_names():
        for key in entries:
            if key in MeasuredManifest.model_fields or key in ImportedManifest.model_fields:
                raise project_code.ProjectCodeError(
                    f"studies/{study.name}: `describe` gave the key `{key}`, which the manifest already has. Rename it."
                )
    return entries


def _manifest_entries(
    study: Study[Any], lab: Lab, setup: dict[str, Any], planned_trials: int, warnings: list[health.Finding]
) -> dict[str, Any]:
    controller = {"python": platform.python_version()}
    for package in ("pqlab", "paramiko", "pyarrow"):
        controller[package] = version(package)
    return setup | {
        "testbed": lab.testbed.name,
        "profile": study.profile,
        "requested": study.requested,
        "seed": study.parameters.seed,
        "planned_trials": planned_trials,
        "clock_offsets_s": {name: facts.clock_offset_s for name, facts in lab.facts.items()},
        "findings": [asdict(warning) for warning in warnings],
        "controller": controller,
        "description": description_of(study).model_dump(mode="json"),
        "code_sha256": study.code_sha256,
    }


def _check_hosts(study: Study[Any], lab: Lab) -> list[health.Finding]:
    """Stop at an error in any host's state. Print the warnings, and return them for the manifest."""
    findings = []
    for name, facts in lab.facts.items():
        if name in lab.power:
            findings.append(health.check_algorithms(name, facts, study.algorithms()))
            findings.append(health.check_power(name, facts, lab.power[name]))
        findings += health.check_state(name, facts)
    findings += [modem.check_signal(found.host) for found in lab.modems.values()]

    errors = [str(finding) for finding in findings if finding.level == "error"]
    if errors:
        raise PqlabError("\n".join(errors))
    for finding in findings:
        is_about_servers_power = finding.check == "power" and finding.host == lab.server.name
        if finding.level == "warning":
            warn(str(finding))
        elif finding.level == "note" and is_about_servers_power:
            say(str(finding))
    declared_path = lab.testbed.spec.path
    if lab.needs_path and not lab.testbed.is_one_machine_5g and lab.path != declared_path:
        warn(f"the traffic crosses {lab.path}, not {declared_path}, and the run is labelled so.")
    return [finding for finding in findings if finding.level == "warning"]


def _measure_remaining(
    study: Study[Any],
    lab: Lab,
    setup: dict[str, Any],
    writer: RunWriter,
    plan: list[PlannedTrial],
    *,
    is_resuming: bool,
) -> None:
    remaining = [trial for trial in plan if not writer.is_saved(trial)]
    expected_s = [study.expected_s(lab, trial.cell) + study.parameters.cooldown_s for trial in remaining]
    if is_resuming:
        task = f"resuming {writer.folder}: {len(remaining)} of {len(plan)} trials"
    else:
        task = f"measuring into {writer.folder}: {len(plan)} trials"
    if lab.needs_path:
        task += f" over {lab.path}"
    say(f"{task}, expected to take {describe_duration(sum(expected_s))}")

    for trial in with_progress(study.name, remaining, expected_s, len(plan)):
        try:
            _measure_with_retries(study, lab, setup, writer, trial)
        except KeyboardInterrupt:
            say("interrupted. The finished trials are saved: repeat the command to resume.")
            raise


def _measure_with_retries(
    study: Study[Any], lab: Lab, setup: dict[str, Any], writer: RunWriter, trial: PlannedTrial
) -> None:
    """Save one trial. If a host is lost, reconnect, check that it is unchanged, and repeat the trial."""
    for retry in range(len(_RETRY_WAITS_S) + 1):
        try:
            if retry > 0:
                lab.prepare()
                require_same(setup, _describe_setup(study, lab), writer.folder)
            time.sleep(study.parameters.cooldown_s)
            with writer.attempt(trial) as staged:
                staged.save(_measure(study, lab, trial))
            return
        except HostError as error:
            if retry == len(_RETRY_WAITS_S):
                raise HostError(
                    f"{error} The finished trials are saved: repeat the command to resume."
                ) from error
            warn(f"{error} Reconnecting to repeat trial {trial.number}.")
            time.sleep(_RETRY_WAITS_S[retry])


def _measure(study: Study[Any], lab: Lab, trial: PlannedTrial) -> Measurement:
    if trial.cell == IDLE:
        return study.measure_baseline(lab)
    if study.drives_agents:
        measurement = study.measure(lab, trial)
        assert isinstance(measurement, Measurement)
        return measurement

    def collect_rows() -> dict[str, pa.Table]:
        return {"attempts": yielded_rows.as_attempts(study.measure(lab, trial), trial.cell, study.name)}

    return measure_during(lab, collect_rows)
