"""The sidecar study's tables, figures and sentences."""

import json
import shutil

import pytest

import pqlab
from pqlab.errors import PqlabError
from pqlab.report import sidecar as exhibits


def with_only(folder, **labels):
    """Delete the trials whose cells lack one of the labels, and open what is left."""
    for file in folder.glob("trials/*/trial.json"):
        if not labels.items() <= json.loads(file.read_text())["cell"].items():
            shutil.rmtree(file.parent)
    return pqlab.load(folder)


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", [exhibits.ca_table, exhibits.published_table, exhibits.findings_text])
def test_only_a_paper_on_sidecars_is_shown_as_published(exhibit, sidecar_run):
    for wrong in (sidecar_run, pqlab.load("hoque2026")):
        with pytest.raises(PqlabError, match="needs a published set of the sidecar study"):
            exhibit(sidecar_run, wrong)


@pytest.mark.fast
def test_a_papers_figures_are_not_shown_as_a_run():
    with pytest.raises(PqlabError, match="needs a measured sidecar run"):
        exhibits.latency_table(pqlab.load("faval2026"))


def test_a_run_without_sidecars_has_every_exhibit(sidecar_copy, check_every_exhibit):
    check_every_exhibit(with_only(sidecar_copy, deployment="native"))


def test_a_run_with_one_ca_has_no_paragraph_on_cas(sidecar_copy):
    run = with_only(sidecar_copy, ca="ML-DSA-65")
    assert exhibits.findings_text(run, pqlab.load("faval2026")).paragraphs["ca"] == ""
