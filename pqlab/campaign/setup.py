"""A run's set-up: checking the hosts, and describing them and the study for the manifest."""

import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from pydantic_core import to_jsonable_python

from pqlab import discovery, project_code
from pqlab.campaign.link_checks import without_hardware_addresses
from pqlab.campaign.schedule import BlockContents, Schedule
from pqlab.errors import PqlabError, say, warn
from pqlab.link_records import LinkCheck
from pqlab.records import DisturbanceLimits
from pqlab.release import VERSION
from pqlab.results.catalogue import run_class
from pqlab.store.environments import this_environment
from pqlab.store.manifest import Design, ImportedManifest, MeasuredManifest
from pqlab.store.releases import this_release
from pqlab.study.base import Study, description_of
from pqlab.study.implementations import implementations_in
from pqlab.testbed import health
from pqlab.testbed.five_g import modem
from pqlab.testbed.lab import Lab
from pqlab.testbed.network_link.findings import check_links
from pqlab.testbed.unused_keys import check_keys


def describe_setup(study: Study[Any], lab: Lab) -> dict[str, Any]:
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


def design_of(study: Study[Any], contents: BlockContents) -> Design:
    """Fix the numbers and the sizes of a run's blocks, and the limits by which a block is disturbed."""
    return Design(
        replicates=study.parameters.replicates,
        timing_blocks=study.parameters.repetitions,
        timing_block_trials=len(contents.slots("timing")),
        energy_blocks=study.parameters.energy_blocks,
        energy_block_trials=len(contents.slots("energy")),
        replacement_blocks=study.parameters.most_replacement_blocks,
        limits=DisturbanceLimits(),
    )


def contents_of(study: Study[Any]) -> BlockContents:
    """Ask a study, after `adapt`, for the cells of its blocks."""
    compared_columns = list(study.compared_columns)
    if compared_columns and len(implementations_in(study.parameters)) > 1:
        compared_columns.append(study.implementation_column)
    return BlockContents(
        cells=study.with_implementations(study.cells()),
        control_cells=study.with_implementations(study.control_cells()),
        energy_cells=study.with_implementations(study.energy_cells()),
        compared_columns=compared_columns,
    )


def entries_of_new_run(study: Study[Any], lab: Lab, warnings: list[health.Finding]) -> dict[str, Any]:
    """Make the manifest's entries that only a new run writes. Later replicates are not checked against them."""
    controller = {"python": platform.python_version(), "pqlab": VERSION}
    for package in ("paramiko", "pyarrow"):
        controller[package] = version(package)
    design = design_of(study, contents_of(study))
    return {
        "testbed": lab.testbed.name,
        "profile": study.profile,
        "requested": study.requested,
        "chosen": sorted(study.chosen),
        "seed": study.parameters.seed,
        "design": design.model_dump(),
        "planned_trials": Schedule(design, study.parameters.seed, saved=[]).count_planned(),
        "clock_offsets_s": {name: facts.clock_offset_s for name, facts in lab.facts.items()},
        "findings": [without_hardware_addresses(asdict(warning)) for warning in warnings],
        "controller": controller,
        "pqlab_releases": [this_release().model_dump()],
        "pqlab_environments": [this_environment().model_dump(mode="json")],
        "description": description_of(study).model_dump(mode="json"),
        "code_sha256": study.code_sha256,
    }


def check_hosts(study: Study[Any], lab: Lab, link: LinkCheck) -> list[health.Finding]:
    """Stop at an error in any host's state. Print the warnings, the link's too, and return them for the manifest."""
    findings = []
    for name, facts in lab.facts.items():
        if name in lab.power:
            findings.append(health.check_algorithms(name, facts, study.algorithms()))
            findings.append(health.check_power(name, facts, lab.power[name]))
        findings += health.check_state(name, facts)
    findings += [modem.check_signal(found.host) for found in lab.modems.values()]
    findings += check_links(link.links, is_5g=lab.network is not None)

    errors = [str(finding) for finding in findings if finding.level == "error"]
    if errors:
        raise PqlabError("\n".join(errors))
    warnings = [finding for finding in findings if finding.level == "warning"]
    for warning in warnings:
        warn(str(warning))
    return warnings


def explain_labels(study: Study[Any], lab: Lab) -> None:
    """Say if the run's energy, its path or a key of the testbed file will not be as the user may expect."""
    server = lab.server.name
    power = health.check_power(server, lab.facts[server], lab.power[server])
    if power.level == "note" and run_class(study.name).samples_power:
        say(str(power))
    for finding in check_keys(lab):
        warn(str(finding))
