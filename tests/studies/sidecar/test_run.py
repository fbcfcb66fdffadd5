"""Opening a stored run of the sidecar study."""

import json
import shutil

import pytest

import pqlab
from pqlab.errors import PqlabError
from pqlab.text.plain import render


@pytest.mark.slow
def test_a_damaged_table_leaves_gaps_and_no_zeros(sidecar_copy, check_every_exhibit):
    for file in sidecar_copy.glob("trials/*/processes.parquet"):
        file.write_bytes(b"")
    run = pqlab.load(sidecar_copy)
    summary = run.table("summary")
    assert summary["server_proxy_ms"].isna().all()
    assert summary["median_ms"].notna().all()
    check_every_exhibit(run)


@pytest.mark.fast
def test_a_damaged_core_entry_is_named(sidecar_copy):
    for file in sidecar_copy.glob("manifest*.json"):
        manifest = json.loads(file.read_text())
        del manifest["core"]["software"]
        file.write_text(json.dumps(manifest))
    with pytest.raises(PqlabError, match=r"'core\.software'.* is damaged"):
        pqlab.load(sidecar_copy).setup()


@pytest.mark.fast
def test_a_run_without_a_trial_says_how_to_resume(sidecar_copy):
    for trial in sidecar_copy.glob("trials/*"):
        shutil.rmtree(trial)
    run = pqlab.load(sidecar_copy)
    for name in ("summary", "trials", "overhead", "operations", "pairs", "ca_levels", "resources"):
        with pytest.raises(PqlabError, match="no finished trial yet"):
            run.table(name)
    with pytest.raises(PqlabError, match="no finished trial yet"):
        run.claim_rows()


@pytest.mark.slow
def test_asking_for_the_bootstrap_gives_a_warning(sidecar_run):
    with_bootstrap = pqlab.load(sidecar_run.folder, intervals="bootstrap").with_implementation("best")
    assert "t intervals only" in with_bootstrap.warnings()[-1]
    assert with_bootstrap.warnings()[:-1] == sidecar_run.warnings()


def test_each_panel_of_text_is_led_by_the_columns_that_name_a_row(sidecar_run):
    keys = [*sidecar_run.cell_columns, *sidecar_run.key_columns]
    *panels, _notes = "".join(render(sidecar_run.table("operations"), "text", keys)).split("\n\n")
    assert len(panels) > 1
    for panel in panels:
        assert panel.split()[:6] == ["deployment", "kem", "signature", "ca", "connection", "operation"]
