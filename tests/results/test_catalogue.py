"""Measured runs and imports in one folder."""

import json
import shutil
from pathlib import Path

import pytest
from support.paths import DATA

import pqlab
from pqlab import PqlabError

pytestmark = pytest.mark.fast


def import_a_table(out):
    Path("table.csv").write_text("kem,signature,latency_ms\nX25519,ECDSA,1\n")
    return pqlab.import_results("table.csv", out=out)


def edit_manifests(folder, **entries):
    for file in folder.glob("manifest*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | entries))


def test_an_import_beside_a_5g_run_is_passed_over(tmp_path):
    run = shutil.copytree(DATA / "stand-in-pis", tmp_path / "runs/mine")
    edit_manifests(run, path="5g")
    import_a_table("runs/theirs")
    (opened,) = pqlab.load_runs("runs").values()
    assert opened.name == "mine"
    assert opened.lan_twin() is None


def test_a_meters_log_cannot_go_into_an_import():
    import_a_table("theirs")
    with pytest.raises(PqlabError, match="an imported run has no hosts"):
        pqlab.import_trace("log.csv", into="theirs", host="server")


def test_a_tilde_is_the_home_folder_for_a_meters_log():
    run = pqlab.load(shutil.copytree(DATA / "stand-in-pis", Path.home() / "run"))
    windows = run.table("hosts")
    first_s = windows["start_utc"].min().timestamp() - 1
    count = int(20 * (windows["end_utc"].max().timestamp() + 1 - first_s))
    lines = [f"{first_s + step / 20:.3f},7\n" for step in range(count)]
    (Path.home() / "meter.csv").write_text("unix time,power (W)\n" + "".join(lines))
    with_log = pqlab.import_trace("~/meter.csv", into="~/run", host=run.server)
    assert with_log.trials()["server_mean_power_mw"].tolist() == pytest.approx([7000] * len(run.trials()))


def test_a_later_releases_study_is_not_opened_with_the_default_tables(tmp_path):
    run = shutil.copytree(DATA / "stand-in-pis", tmp_path / "run")
    edit_manifests(run, study="quic")
    with pytest.raises(PqlabError, match="a run of 'quic', which this pqlab lacks"):
        pqlab.load(run)


def test_a_manifest_is_a_dict_for_users():
    manifest = pqlab.load(DATA / "stand-in-pis").manifest
    assert manifest == json.loads((DATA / "stand-in-pis/manifest.json").read_text())
