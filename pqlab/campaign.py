"""The one runner for every study: shuffles the cells, measures and saves each, and resumes."""

import contextlib
import itertools
import os
import platform
import random
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tqdm.auto

from pqlab.errors import HostError, PqlabError, say, warn
from pqlab.store import reader
from pqlab.store.format import Cell, PlannedTrial
from pqlab.store.writer import RunWriter, open_writer
from pqlab.studies.study import Study
from pqlab.testbed import health
from pqlab.testbed.five_g import modem
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed

PLAIN_PROGRESS = "PQLAB_PLAIN_PROGRESS"
"""Set for a notebook that runs without a browser, whose progress bar has to be text."""

_RETRY_WAITS_S = (0.5, 2, 5)
# Free memory moves by a few pages from boot to boot, and a sensor's error text is no setting.
_FREE_TO_CHANGE = {"memory_kb", "why_no_sensor"}


def plan_trials(cells: list[Cell], repetitions: int, seed: int) -> list[PlannedTrial]:
    """Each repetition is a block of every cell in a fresh order, so drift favours no cell."""
    shuffler = random.Random(seed)
    blocks = [(number, shuffler.sample(cells, len(cells))) for number in range(1, repetitions + 1)]
    order = [(repetition, cell) for repetition, block in blocks for cell in block]
    return [PlannedTrial(number, repetition, cell) for number, (repetition, cell) in enumerate(order, 1)]


def run_campaign(study: Study[Any], testbed: Testbed, folder: Path) -> None:
    if reason := study.why_unavailable(testbed):
        raise PqlabError(reason)
    testbed = study.placed_on(testbed)
    with open_writer(folder) as writer:
        earlier = _unfinished_manifest(writer, study)
        with testbed.open_hosts() as hosts, contextlib.closing(study):
            lab = Lab(testbed, hosts, needs_path=study.needs_path)
            lab.prepare()
            study.adapt(lab)
            setup = _describe_setup(study, lab)
            if earlier:
                _require_same(earlier, setup, folder)
            findings = _check_hosts(study, lab)
            study.rehearse(lab)

            plan = plan_trials(study.cells(), study.parameters.repetitions, study.parameters.seed)
            if not earlier:
                writer.write_manifest(_manifest(study, lab, setup, len(plan), findings))
            remaining = [trial for trial in plan if not writer.is_saved(trial)]
            expected_s = [
                study.expected_s(lab, trial.cell) + study.parameters.cooldown_s for trial in remaining
            ]
            task = f"resuming {folder}: {len(remaining)} of" if earlier else f"measuring into {folder}:"
            over = f" over {lab.path}" if lab.needs_path else ""
            say(f"{task} {len(plan)} trials{over}, expected to take {_spoken(sum(expected_s))}")
            for trial in _with_progress(study.name, remaining, expected_s, len(plan)):
                try:
                    _measure_with_retries(study, lab, setup, writer, trial)
                except KeyboardInterrupt:
                    say("interrupted. The finished trials are saved: repeat the command to resume.")
                    raise


def choose_folder(study: Study[Any], testbed: Testbed) -> Path:
    """The folder in `data/runs` that the same command left unfinished, or else a new one."""
    runs, testbed = reader.runs_folder(), study.placed_on(testbed)
    is_5g = study.needs_path and testbed.spec.path == "5g"
    for folder in sorted(filter(reader.is_run, runs.glob(f"{study.name}-*")), reverse=True):
        with contextlib.suppress(PqlabError):  # An unreadable run is no reason not to measure.
            manifest, _ = reader.read_manifest(folder)
            command = (manifest.get("testbed"), manifest["path"] == "5g", manifest.get("requested"))
            if command == (testbed.name, is_5g, study.requested):
                if reader.count_saved_trials(folder) < manifest["planned_trials"]:
                    return folder
                break
    stem = f"{study.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}{'-5g' if is_5g else ''}"
    names = (stem if count == 1 else f"{stem}-{count}" for count in itertools.count(1))
    return next(runs / name for name in names if not (runs / name).exists())


def _unfinished_manifest(writer: RunWriter, study: Study[Any]) -> dict[str, Any] | None:
    folder = writer.folder
    if writer.is_empty():
        return None
    if not reader.is_run(folder):
        raise PqlabError(f"{folder} holds other files, and pqlab overwrites nothing. Choose a new folder.")
    manifest, _ = reader.read_manifest(folder)
    if reader.count_saved_trials(folder) >= manifest["planned_trials"]:
        raise PqlabError(
            f"{folder} already holds a finished run, which is never overwritten. Choose a new folder."
        )
    # What is known without a host is compared at once.
    _require_same(manifest, {"study": study.name, "requested": study.requested}, folder)
    return manifest


def _describe_setup(study: Study[Any], lab: Lab) -> dict[str, Any]:
    """Everything that must stay the same for trials to belong to one run."""
    setup = {
        "study": study.name,
        "parameters": study.parameters.model_dump(),
        "path": lab.path,
        "hosts": lab.host_records(),
        **study.describe(lab),
    }
    if lab.network:
        setup["network_hosts"] = lab.network_host_records()
        setup["forwarders"] = lab.forwarder_versions
        setup["five_g"] = lab.network.record()
    return setup


def _manifest(
    study: Study[Any], lab: Lab, setup: dict[str, Any], planned_trials: int, findings: list[health.Finding]
) -> dict[str, Any]:
    return setup | {
        "testbed": lab.testbed.name,
        "profile": study.profile,
        "requested": study.requested,
        "seed": study.parameters.seed,
        "planned_trials": planned_trials,
        "clock_offsets_s": {name: facts.clock_offset_s for name, facts in lab.facts.items()},
        "findings": [asdict(finding) for finding in findings if finding.level == "warning"],
        "controller": {"python": platform.python_version()}
        | {package: version(package) for package in ("pqlab", "paramiko", "pyarrow")},
    }


def _require_same(earlier: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    differences = [text for key in now for text in _differences(key, earlier.get(key), now[key])]
    if differences:
        raise PqlabError(
            f"cannot go on with {folder}, because {'; '.join(differences[:6])}. Restore that, or measure "
            "into a new folder (for `make paper`, move this one out of data/runs)."
        )


def _differences(place: str, before: Any, now: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in [*now, *(key for key in before if key not in now)]:
            if key not in _FREE_TO_CHANGE:
                inner = (
                    key
                    if place in ("requested", "parameters", "hosts", "network_hosts", "forwarders")
                    else f"{place}'s {key}"
                )
                yield from _differences(inner, before.get(key), now.get(key))
    elif before != now:
        before, now = (
            "present" if isinstance(it, dict) else "absent" if it is None else it for it in (before, now)
        )
        yield f"{place} was {before} and is now {now}"


def _check_hosts(study: Study[Any], lab: Lab) -> list[health.Finding]:
    findings = []
    for name, facts in lab.facts.items():
        if name in lab.power:
            findings.append(health.check_algorithms(name, facts, study.algorithms()))
            findings.append(health.check_power(name, facts, lab.power[name]))
        findings += health.check_state(name, facts)
    findings += [modem.check_signal(found.host) for found in lab.modems.values()]
    if errors := [str(finding) for finding in findings if finding.level == "error"]:
        raise PqlabError("\n".join(errors))
    for finding in findings:
        if finding.level == "warning":
            warn(str(finding))
        elif (finding.check, finding.level, finding.host) == ("power", "note", lab.server.name):
            say(str(finding))
    if lab.needs_path and not lab.testbed.is_one_machine_5g and lab.path != lab.testbed.spec.path:
        warn(f"the traffic crosses {lab.path}, not {lab.testbed.spec.path}, and the run is labelled so.")
    return findings


def _measure_with_retries(
    study: Study[Any], lab: Lab, setup: dict[str, Any], writer: RunWriter, trial: PlannedTrial
) -> None:
    for retry, wait_s in enumerate((*_RETRY_WAITS_S, None)):
        try:
            if retry:
                lab.prepare()
                _require_same(setup, _describe_setup(study, lab), writer.folder)
            time.sleep(study.parameters.cooldown_s)
            with writer.attempt(trial) as staged:
                staged.save(study.measure(lab, trial))
            return
        except HostError as error:
            if wait_s is None:
                raise HostError(
                    f"{error} The finished trials are saved: repeat the command to resume."
                ) from error
            warn(f"{error} Reconnecting to repeat trial {trial.number}.")
            time.sleep(wait_s)


def _with_progress(
    label: str, trials: list[PlannedTrial], expected_s: list[float], planned: int
) -> Iterator[PlannedTrial]:
    """The bar counts expected seconds, so the time left allows for slow suites."""
    plain = PLAIN_PROGRESS in os.environ
    live = (
        os.environ[PLAIN_PROGRESS] == "terminal"
        if plain
        else sys.stderr.isatty() or "ipykernel" in sys.modules
    )
    done = planned - len(trials)
    with (tqdm.tqdm if plain else tqdm.auto.tqdm)(
        desc=label,
        total=sum(expected_s) + 1e-6,  # Rounding must not carry the count past the total.
        bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}",
        postfix=f"trial {done}/{planned}",
        smoothing=0,
        miniters=0,
        mininterval=0.5 if live else 15,
    ) as bar:
        for count, (trial, seconds) in enumerate(zip(trials, expected_s, strict=True), done + 1):
            yield trial
            bar.set_postfix_str(f"trial {count}/{planned}", refresh=False)
            bar.update(seconds)
        bar.n = bar.total


def _spoken(seconds: float) -> str:
    if seconds < 90:
        return f"about {max(seconds, 1):.0f} s"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"
