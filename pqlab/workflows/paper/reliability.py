"""What the paper says of every run's design and disturbance.

pqlab adds these exhibits itself, so that they do not depend on a project's copies of the notebooks.
"""

from collections.abc import Mapping
from pathlib import Path

from pqlab.exhibits.base import Exhibit
from pqlab.exhibits.design import design_table
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.paper import AddedExhibit, Paper
from pqlab.exhibits.reliability import cautions_text, reliability_text
from pqlab.exhibits.text import Text
from pqlab.exhibits.with_and_without import with_and_without_table
from pqlab.results import catalogue
from pqlab.results.mixed_run import best_of
from pqlab.results.run import Run
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.studies.network.connection_runs import find_run_with_replies
from pqlab.studies.network.run import NetworkRun


def add_reliability(runs: Mapping[str, Run], staging: Path) -> dict[str, list[AddedExhibit]]:
    """Save the exhibits of the first page and the method. Returns, by study, those for its own section."""
    paper = Paper(staging)
    labelled_runs: dict[str, Run] = {}
    for_sections = {}
    for study, run in runs.items():
        labelled_runs |= {study: run, **_twins(run)}
        exhibits = _section_exhibits(run)
        connections = _connections_run_beside(run)
        if connections is not None:
            labelled_runs["network (connections)"] = connections
            exhibits.append(_connections_limits_text(connections))
        added = [paper.add(exhibit) for exhibit in exhibits]
        for_sections[study] = [AddedExhibit(exhibit.kind, exhibit.key) for exhibit in added]
    paper.add(cautions_text(labelled_runs))
    paper.add(design_table(labelled_runs))
    return for_sections


def _section_exhibits(run: Run) -> list[Exhibit]:
    exhibits: list[Exhibit] = [reliability_text(run)]
    if run.disturbance.blocks and not run.disturbance.covers_every_block:
        exhibits.append(with_and_without_table(run))
    return exhibits


def _twins(run: Run) -> dict[str, Run]:
    """Find the further runs that the section of a 5G run draws on, each under a label."""
    if not isinstance(run, HandshakeRun) or run.five_g is None:
        return {}
    twins = {"handshakes (without 5G)": run.lan_twin()}
    bssl = run.bssl_twin()
    if bssl is not None and bssl.folder.resolve() != run.folder.resolve():
        twins |= {"BoringSSL": bssl, "BoringSSL (without 5G)": bssl.lan_twin()}
    return {label: twin for label, twin in twins.items() if twin is not None}


def _connections_run_beside(run: Run) -> Run | None:
    """Find the further run from which a network run's section takes its replies, if there is one."""
    if not isinstance(run, NetworkRun):
        return None
    folder = find_run_with_replies(run.folder)
    if folder is None or folder == run.folder:
        return None
    return best_of(catalogue.load_run(folder))


def _connections_limits_text(connections: Run) -> Text:
    """State that further run's warnings, since the section's other limits are the main run's only."""
    warnings = limits_and_advice(connections)["limits"]
    text = "The real connections come from a second run"
    if warnings:
        text += f", which has these limits. {warnings}"
    else:
        text += ", which raised no warning."
    return Text("network-connections-limits", {"limits": text})
