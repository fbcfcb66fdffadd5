"""`pqlab run`: choosing a study's hosts and its folder, and measuring it."""

from pathlib import Path
from typing import Any

from pqlab.campaign.resuming import choose_folder
from pqlab.campaign.runner import pauses_early, run_campaign
from pqlab.results import catalogue
from pqlab.results.run import Run
from pqlab.store.notes import checked_text
from pqlab.study.base import Study
from pqlab.testbed.testbeds import Testbed, unless_named
from pqlab.typed_input import user_path
from pqlab.workflows.definitions import check_definitions


def measure(
    study: Study[Any], *, out: str | Path | None, testbed: Testbed | None, path: str | None, note: str | None
) -> Run:
    """Measure or resume a study, and open its run. The options are those of `pqlab.run`."""
    if note is not None:
        note = checked_text(note)
    check_definitions(study)
    hosts = testbed or unless_named(study.built_in_testbed)
    hosts = hosts.over(path)
    folder = user_path(out) if out else choose_folder(study, hosts)
    run_campaign(study, hosts, folder, note)
    if pauses_early(study):  # It is unfinished on purpose, which needs no warning.
        return catalogue.run_class(study.name)(folder)
    return catalogue.load_run(folder)
