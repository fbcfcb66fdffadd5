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


@pytest.mark.parametrize("name", ["run", "not UTF-8 \udcfc"], ids=ascii)
def test_a_tilde_is_the_home_folder_for_a_meters_log(name):
    run = pqlab.load(shutil.copytree(DATA / "stand-in-pis", Path.home() / name))
    windows = run.table("hosts")
    first_s = windows["start_utc"].min().timestamp() - 1
    count = int(20 * (windows["end_utc"].max().timestamp() + 1 - first_s))
    lines = [f"{first_s + step / 20:.3f},7\n" for step in range(count)]
    (Path.home() / "meter.csv").write_text("unix time,power (W)\n" + "".join(lines))
    with_log = pqlab.import_trace("~/meter.csv", into=f"~/{name}", host=run.server)
    assert "imported" not in set(pqlab.load(with_log, traces=False).trials()["energy_source"])
    assert with_log.trials()["server_mean_power_mw"].tolist() == pytest.approx([7000] * len(run.trials()))


def test_a_later_releases_study_is_not_opened_with_the_default_tables(tmp_path):
    run = shutil.copytree(DATA / "stand-in-pis", tmp_path / "run")
    edit_manifests(run, study="quic")
    with pytest.raises(PqlabError, match="a run of 'quic', which this pqlab lacks"):
        pqlab.load(run)


def test_a_manifest_is_a_dict_for_users():
    manifest = pqlab.load(DATA / "stand-in-pis").manifest
    assert manifest == json.loads((DATA / "stand-in-pis/manifest.json").read_text())


def test_an_open_run_is_loaded_again_with_the_options_given_and_keeps_the_rest():
    run = pqlab.load(DATA / "stand-in-pis", calibrate=True)
    with_bootstrap = pqlab.load(run, intervals="bootstrap")
    assert (run.intervals, with_bootstrap.intervals) == ("t", "bootstrap")
    assert set(with_bootstrap.trials()["energy_source"]) == {"estimated"}
    assert pqlab.load(with_bootstrap) is with_bootstrap
    assert pqlab.load(with_bootstrap, intervals="t").intervals == "t"

    uncalibrated = pqlab.load(with_bootstrap, calibrate=False)
    assert uncalibrated.intervals == "bootstrap"
    assert set(uncalibrated.trials()["energy_source"]) == {"measured"}


def test_intervals_are_not_silently_ignored_for_results_without_trials(capsys):
    pqlab.load("hoque2026", intervals="bootstrap")
    assert "`intervals` has no effect on hoque2026" in capsys.readouterr().err
    with pytest.raises(PqlabError, match="Did you mean 'bootstrap'"):
        pqlab.load("hoque2026", intervals="botstrap")


def test_a_second_run_of_one_study_in_a_list_is_not_dropped_silently(capsys):
    for name in ("a", "b"):
        shutil.copytree(DATA / "stand-in-pis", name)
    pqlab.load_runs(["a", "./a"])
    assert "left out" not in capsys.readouterr().err
    assert pqlab.load_runs(["a", "b"])["handshakes"].name == "b"
    assert "a is left out, since b is also a handshakes run" in capsys.readouterr().err
