"""nbval, strict, on the analysis notebooks; and proof that it would notice a change."""

import json
import os
import shutil
import subprocess

import nbformat
import pytest
from support.commands import ONE_CELL
from support.paths import BIN, DATA, REFERENCE, ROOT
from support.run_folders import edit_manifest

from pqlab.discovery import built_in_names
from pqlab.study.finding import find_study

NOTEBOOKS = ROOT / "notebooks"
# These measure or show widgets, so their output is different each time; or they need a study of the user's.
UNGUARDED = [*NOTEBOOKS.glob("*-measure-*.ipynb"), *NOTEBOOKS.glob("7*-your-*.ipynb")]
UNGUARDED += [NOTEBOOKS / "90-explore.ipynb", NOTEBOOKS / "05-five-g-testbed.ipynb"]
GUARDED = [*sorted(set(NOTEBOOKS.glob("*.ipynb")) - set(UNGUARDED)), *sorted(DATA.glob("*.ipynb"))]


def code_cells(notebook):
    return [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]


def nbval(notebook):
    command = [BIN / "pytest", "--nbval", "--nbval-current-env", "-p", "no:cacheprovider", "-q", notebook]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PATH": f"{BIN}:{os.defpath}"}
    )


def papermill(notebook, **parameters):
    command = [
        BIN / "papermill",
        NOTEBOOKS / notebook,
        "done.ipynb",
        "--cwd",
        NOTEBOOKS,
        "-y",
        json.dumps(parameters),
    ]
    return subprocess.run(command, capture_output=True, text=True)


def unguarded_cells(notebook):
    """nbval passes a cell that was never run, or that opts out, whatever it now gives."""
    return [
        cell.source
        for cell in code_cells(notebook)
        if cell.execution_count is None
        or "NBVAL" in cell.source.upper() + str(cell.metadata).upper()
        or (("report." in cell.source or "paper.add(" in cell.source) and not cell.outputs)
    ]


def as_case(notebook):
    """`make test` runs the main study's first two notebooks, and leaves the others to `make test-all`."""
    is_quick = notebook.parent == NOTEBOOKS and notebook.name.startswith(("11-", "12-"))
    return pytest.param(
        notebook, id=str(notebook.relative_to(ROOT)), marks=() if is_quick else pytest.mark.slow
    )


@pytest.mark.parametrize("notebook", [as_case(notebook) for notebook in GUARDED])
def test_the_stored_outputs_are_what_the_notebook_gives_now(notebook):
    assert unguarded_cells(notebook) == [], "outputs were stripped; `make notebooks` stores them again"
    result = nbval(notebook)
    assert result.returncode == 0, f"if the change is meant, run `make notebooks`\n{result.stdout[-3000:]}"
    assert f"{len(code_cells(notebook))} passed" in result.stdout


def test_stripped_outputs_are_noticed(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "80-claims.ipynb", 4)
    notebook.cells[-1].outputs = []
    nbformat.write(notebook, tmp_path / "stripped.ipynb")
    assert unguarded_cells(tmp_path / "stripped.ipynb") == [notebook.cells[-1].source]


def add_a_watt(manifest):
    manifest["hosts"]["server"]["power"]["model"]["busy_core_w"] += 1


@pytest.mark.slow
def test_one_changed_number_in_the_run_fails_a_table_and_a_figure(tmp_path):
    run = shutil.copytree(REFERENCE, tmp_path / "data/reference/handshakes")
    shutil.copytree(NOTEBOOKS, tmp_path / "notebooks")
    edit_manifest(run, add_a_watt)
    result = nbval(tmp_path / "notebooks/12-energy.ipynb")
    assert result.returncode == 1
    assert "report.energy_table(run" in result.stdout
    assert "report.against_concurrency(run" in result.stdout


@pytest.mark.parametrize(
    ("name", "default_run", "run_under_test"),
    [
        ("12-energy.ipynb", "../data/reference/handshakes", "stand-in-pis"),
        ("71-analyse-your-study.ipynb", "../data/runs/ssh", "own-study"),
        ("72-your-exhibits.ipynb", "../data/runs/ssh", "own-study"),
    ],
)
def test_a_notebook_under_test_is_the_real_one(name, default_run, run_under_test):
    real, copy = ([cell.source for cell in code_cells(folder / name)] for folder in (NOTEBOOKS, DATA))
    assert copy == [source.replace(default_run, run_under_test) for source in real]


@pytest.mark.parametrize("study", built_in_names())
def test_the_measuring_notebook_declares_every_parameter_and_stores_no_output(study):
    (notebook,) = NOTEBOOKS.glob(f"*-measure-{study}.ipynb")
    (cell,) = (cell for cell in code_cells(notebook) if "parameters" in cell.metadata.get("tags", ()))
    declared = {}
    exec(cell.source, None, declared)
    assert set(declared) - {"path"} == {
        "testbed",
        "profile",
        "out",
        *find_study(study).Parameters.model_fields,
    }
    assert not any(cell.outputs for notebook in UNGUARDED for cell in code_cells(notebook))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("notebook", "parameters", "says"),
    [
        ("10-measure-handshakes.ipynb", {"concurency": [1]}, "Did you mean 'concurrency'"),
        ("10-measure-handshakes.ipynb", {"kems": ["mlkem521"]}, "Did you mean 'ML-KEM-512'"),
        ("11-analyse-handshakes.ipynb", {"run_foldr": "x"}, "Did you mean 'run_folder'"),
    ],
)
def test_a_mistake_stops_a_notebook_before_anything_runs(notebook, parameters, says, tmp_path):
    out = {"out": str(tmp_path / "run"), **ONE_CELL} if "measure" in notebook else {}
    result = papermill(notebook, **out | parameters)
    assert result.returncode != 0
    assert says in result.stderr
    assert not (tmp_path / "run").exists()
    assert not any("doctor(" in cell.source and cell.outputs for cell in code_cells(tmp_path / "done.ipynb"))


@pytest.mark.slow
def test_the_explore_notebook_runs_with_its_defaults():
    assert papermill("90-explore.ipynb").returncode == 0
    outputs = [output for cell in code_cells("done.ipynb") for output in cell.outputs]
    assert any("application/vnd.jupyter.widget-view+json" in output.get("data", {}) for output in outputs)
