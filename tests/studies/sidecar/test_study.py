"""The sidecar study's parameters and cells."""

import pytest
from support.commands import assert_refused, pqlab_command

import pqlab
from pqlab.errors import PqlabError
from pqlab.studies.sidecar.analysis.cells import CELL
from pqlab.study.finding import make_study


@pytest.mark.slow
def test_without_a_core_the_study_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PQLAB_CORE_DIR", str(tmp_path / "nothing"))
    assert_refused(pqlab_command("run", "sidecar", "--out", "run"), "pqlab core")
    with pytest.raises(PqlabError, match=r"pqlab core.*`sbi`"):
        pqlab.run("sidecar", testbed="local", out="run")
    assert not (tmp_path / "run").exists()


@pytest.mark.fast
def test_full_is_the_papers_design():
    full = make_study("sidecar", "full", {})
    assert full.parameters.repetitions * full.parameters.replicates == 30
    assert full.parameters.requests == 100
    assert full.cell_count() == 13
    assert full.parameters.wrapper_cas == full.parameters.cas


@pytest.mark.fast
def test_quick_has_the_cells_of_the_reference_run(sidecar_run):
    requested = sidecar_run.manifest["requested"]
    amounts = ("repetitions", "replicates", "replacement_blocks", "requests")
    additions = ("deployments", "wrapper_cas", "implementation")
    chosen = {name: requested[name] for name in (*amounts, *additions) if name in requested}
    quick = make_study("sidecar", "quick", chosen)
    assert quick.requested.items() >= requested.items()
    measured = {tuple(trial.cell[name] for name in CELL) for trial in sidecar_run.stored.trials}
    assert {tuple(cell[name] for name in CELL) for cell in quick.cells()} == measured


@pytest.mark.fast
def test_a_classical_suite_is_never_called_pqc():
    settings = {
        "deployments": "PQC sidecar",
        "kems": "X25519, mlkem512",
        "signatures": "ECDSA",
        "cas": "ECDSA",
    }
    cells = make_study("sidecar", "quick", settings).cells()
    assert {cell["kem"] for cell in cells} == {"ML-KEM-512"}
