"""What the handshake study's tables, figures and sentences show."""

import io
import json
import re
import shutil

import pandas as pd
import pytest
from support.claims import APART, PI, as_if
from support.commands import pqlab_command
from support.paths import DATA, REFERENCE

import pqlab
from pqlab import report
from pqlab.text import formatting


@pytest.mark.slow
def test_a_table_and_a_figure_show_the_same_interval(reference):
    cell = reference.table("summary").iloc[0]
    assert report.end_to_end_table(reference).rows[0][1] == formatting.estimate(cell, "latency_ms")
    bars = report.against_concurrency(reference, "latency_ms").figure.axes[0].collections[0].get_segments()[0]
    assert list(bars[:, 1]) == pytest.approx([cell["latency_ms_ci_low"], cell["latency_ms_ci_high"]])


def test_what_was_not_measured_says_so_and_loopback_is_not_called_5g(reference):
    table = report.resources_table(reference)
    assert {row[-1] for row in table.rows} == {"not measured"}
    assert "loopback" in table.caption
    assert "5G" not in table.caption


@pytest.mark.slow
def test_sentences_follow_the_data(reference, monkeypatch):
    summary = reference.table("summary").query("concurrency == 1").set_index("latency_ms").sort_index()
    fastest = formatting.suite_name(*summary.iloc[0][["kem", "signature"]])
    slowest = formatting.suite_name(*summary.iloc[-1][["kem", "signature"]])
    numbers = report.latency_text(reference).numbers
    assert (numbers["lowest load least suite"], numbers["lowest load most suite"]) == (fastest, slowest)

    upended = pqlab.load(REFERENCE)
    trials = reference.trials()
    # Each cell is scaled as a whole, so that its mean becomes the reciprocal of what it was.
    means_ms = trials.groupby(["kem", "signature", "concurrency"])["latency_ms"].transform("mean")
    monkeypatch.setattr(
        upended, "trials", lambda: trials.assign(latency_ms=trials["latency_ms"] / means_ms**2)
    )
    text = report.latency_text(upended)
    assert text.numbers["lowest load least suite"] == slowest
    assert text.numbers["lowest load most suite"] == fastest

    # The reciprocal of each trial turns every paired ratio over, and leaves its p-value as it was.
    mirrored = pqlab.load(REFERENCE)
    monkeypatch.setattr(mirrored, "trials", lambda: trials.assign(latency_ms=1 / trials["latency_ms"]))
    counts = report.latency_text(mirrored).numbers
    assert (counts["slower"], counts["faster"]) == (numbers["faster"], numbers["slower"])


@pytest.mark.slow
def test_show_gives_each_format(reference):
    outputs = {
        name: pqlab_command("show", REFERENCE, "--format", name).stdout
        for name in ("text", "csv", "json", "latex")
    }
    expected = list(reference.table("summary")["latency_ms"])
    assert list(pd.read_csv(io.StringIO(outputs["csv"]))["latency_ms"]) == pytest.approx(expected)
    records = json.loads(outputs["json"])
    assert [record["latency_ms"] for record in records] == pytest.approx(expected)
    assert records[0]["server_peak_temp_c"] is None
    assert "energy_mj_per_conn (estimated)" in outputs["text"]
    assert re.search(r"\\toprule\nKEM & Signature .* Latency \(ms\)", outputs["latex"])


@pytest.mark.slow
def test_a_throttled_cell_is_flagged_wherever_it_counts():
    run = pqlab.load(DATA / "stand-in-pis")
    tables = [
        report.ratios_table(run),
        report.saturation_table(run),
        report.comparison_table(pqlab.compare(run, "hoque2026")),
    ]
    for exhibit in (*tables, report.suite_heatmap(run)):
        assert "†: a trial was throttled" in exhibit.caption
    assert all(row[1].endswith("†") for row in tables[0].rows), "the baseline enters every ratio"
    assert "A peak is the mean of the trials' highest readings" in report.resources_table(run).caption


@pytest.mark.slow
def test_sentences_and_tables_own_up_to_failed_handshakes(reference, monkeypatch):
    run = pqlab.load(REFERENCE)
    trials = reference.trials()
    lost = trials["signature"].str.startswith("SPHINCS")
    trials = trials.assign(
        completed=trials["completed"].mask(lost, 0), latency_ms=trials["latency_ms"].mask(lost)
    )
    monkeypatch.setattr(run, "trials", lambda: trials)
    without_value = f"attempts that failed, with no value for {trials.loc[lost, 'kem'].nunique()} suites;"
    assert without_value in report.latency_text(run).paragraphs["abstract"]
    assert "‡" in report.spread_table(run).caption


def test_each_side_of_two_machines_is_labelled_as_itself(tmp_path):
    folder = shutil.copytree(DATA / "stand-in-pis", tmp_path / "run")
    manifest = json.loads((folder / "manifest.json").read_text()) | {"path": "lan"}
    for host in manifest["hosts"].values():
        host["shares_machine_with"] = []
    manifest["hosts"]["stand-in-server"]["power"] |= {
        "sensor": None,
        "why_no_sensor": "the host has no power sensor",
    }
    for name in ("manifest.json", "manifest.copy.json"):
        (folder / name).write_text(json.dumps(manifest))
    run = pqlab.load(folder)
    exported = report.energy_table(run, "client").data
    assert set(exported["client_energy_covers"]) == {"client"}
    assert "PMIC" in exported["client_energy_method"][0]
    assert "energy_covers" not in exported
    text = report.energy_text(run).paragraphs["energy"]
    assert text.startswith("The server's energy was not measured")
    assert "the client's measured energy" in text


def test_energy_from_a_model_is_fitted_to_nothing(reference):
    of_a_sensor = pqlab.load(DATA / "stand-in-pis")
    for name in ("correlation", "correlation_above_idle"):
        fits = reference.table(name)
        assert list(fits) == list(of_a_sensor.table(name))
        assert fits[["pearson_r", "spearman_rho", "slope", "intercept"]].isna().all(axis=None)
        assert of_a_sensor.table(name)["pearson_r"].notna().all()
    assert "circular" in report.energy_text(reference).paragraphs["fit"]
    assert "circular" in report.correlation_table(reference).caption
    (axes,) = report.latency_energy(reference).figure.axes
    assert not axes.collections
    assert "circular" in axes.texts[0].get_text()


def test_a_calibrated_sensor_is_no_model():
    run = pqlab.load(DATA / "stand-in-pis", calibrate=True)
    assert "estimated energy correlate with r = " in report.energy_text(run).paragraphs["fit"]


@pytest.mark.slow
def test_only_pis_over_5g_are_divided_by_hoques_latencies(reference):
    def headings(run):
        return report.comparison_table(pqlab.compare(run, "hoque2026")).headings

    assert "Ratio" not in headings(reference)
    assert "Ratio" not in headings(as_if(reference, "lan", **PI, **APART))
    assert "Ratio" in headings(as_if(reference, "5g", **PI, **APART))
    assert "Ratio" in report.comparison_table(pqlab.compare(reference, reference)).headings


def test_the_peaks_are_the_hosts_own():
    run = pqlab.load(DATA / "stand-in-pis")
    cell = report.peaks_table(run).data.iloc[0]
    trials = run.trials().query("kem == @cell.kem and signature == @cell.signature and concurrency == 1")
    assert cell["server_peak_memory_kb"] == trials["server_peak_memory_kb"].mean()
    assert (cell["server_peak_power_mw"], cell["client_peak_temp_c"]) == pytest.approx((5000, 55))


def test_a_modelled_peak_is_never_below_its_trials_mean():
    trials = pqlab.load(REFERENCE.with_name("handshakes-5g")).trials().dropna(subset="server_peak_power_mw")
    assert len(trials) > 100
    assert (trials["server_peak_power_mw"] >= trials["server_mean_power_mw"]).all()
