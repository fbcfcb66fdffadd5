"""`pqlab.load(..., study=)` opens only a measured run of that study."""

import re

import nbformat
import pytest
from support.paths import DATA, REFERENCE, ROOT

import pqlab
from pqlab import PqlabError
from pqlab.discovery import built_in_names

pytestmark = pytest.mark.fast

# The other notebooks that take a `run_folder` are for a run of any study.
ANALYSIS_NOTEBOOKS = [
    notebook
    for notebook in sorted(ROOT.glob("notebooks/*.ipynb"))
    if "run_folder = " in notebook.read_text() and not notebook.name.startswith(("00", "7", "80", "90"))
]


def refusal(place, study):
    with pytest.raises(PqlabError) as raised:
        pqlab.load(place, study=study)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("study", ["handshakes", " Handshakes", ["network", "handshakes"]])
def test_a_run_of_the_study_opens(study):
    assert pqlab.load(REFERENCE, study=study).study == "handshakes"


def test_a_projects_run_opens_without_its_studys_code():
    study = pqlab.load(DATA / "own-study").study
    assert pqlab.load(DATA / "own-study", study=study).study == study


@pytest.mark.parametrize("study", [name for name in built_in_names() if name != "handshakes"])
def test_another_studys_run_is_sent_to_its_own_notebook(study):
    (notebook,) = ROOT.glob(f"notebooks/*-analyse-{study}.ipynb")
    message = refusal(REFERENCE.with_name(study), "handshakes")
    assert message.startswith("a measured handshakes run is needed")
    assert notebook.stem in message


@pytest.mark.parametrize(
    ("place", "study", "says"),
    [
        ("hoque2026", "handshakes", "hoque2026 is a published set"),
        (DATA / "imported-table", "handshakes", "imported-table is imported"),
        (DATA / "own-study", ["handshakes", "network"], "71-analyse-your-study"),
        (REFERENCE, "handshake", "Did you mean 'handshakes'"),
        (REFERENCE, [], "`study` is empty"),
    ],
)
def test_anything_else_is_refused(place, study, says):
    assert says in refusal(place, study)


@pytest.mark.parametrize("notebook", ANALYSIS_NOTEBOOKS, ids=lambda notebook: notebook.stem)
def test_every_analysis_notebook_refuses_a_wrong_run_as_it_loads_it(notebook):
    source = "\n".join(cell.source for cell in nbformat.read(notebook, 4).cells)
    (loading,) = re.findall(r"^run = pqlab\.load\(run_folder.*", source, re.MULTILINE)
    for run_folder in ("hoque2026", DATA / "imported-table", DATA / "own-study"):
        with pytest.raises(PqlabError, match="run is needed"):
            exec(loading, {"pqlab": pqlab, "run_folder": run_folder})
