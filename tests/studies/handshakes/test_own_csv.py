"""Importing the CSV files that pqlab itself writes."""

import math
from pathlib import Path

import pandas as pd
import pytest
from support.imports import assert_import_refused, imported, imported_together
from support.paths import DATA, REFERENCE, REFERENCE_5G

import pqlab
from pqlab import PqlabError, report
from pqlab.studies.handshakes.readers import read_handshakes
from pqlab.text.escaping import csv_text


@pytest.fixture(scope="module")
def again(reference, tmp_path_factory):
    """The reference run's summary, imported."""
    file = tmp_path_factory.mktemp("own") / "summary.csv"
    file.write_text(csv_text(reference.table("summary")))
    return pqlab.import_results(file, out=file.with_name("again"))


def assert_comes_back(summary, results):
    found = results.table("summary")
    expected = summary.dropna(axis="columns", how="all").replace("measured", "imported")
    for column in expected:
        if pd.api.types.is_numeric_dtype(expected[column]):
            assert list(found[column]) == pytest.approx(list(expected[column].astype(float)), nan_ok=True), (
                column
            )
        else:
            assert list(found[column]) == list(expected[column]), column


def test_every_figure_interval_and_label_comes_back(reference, again):
    assert_comes_back(reference.table("summary"), again)
    assert set(again.table("summary")["energy_source"]) == {"estimated"}
    assert again.warnings() == []


@pytest.mark.slow
def test_a_5g_runs_summary_keeps_its_path_and_its_kind_of_ran():
    summary = pqlab.load(REFERENCE_5G).table("summary")
    results = imported(csv_text(summary))
    assert_comes_back(summary, results)
    assert "The file states path: 5g; ran: emulated" in report.end_to_end_table(results).caption


def test_measured_energy_comes_back_as_imported_with_its_sensor_and_its_footnotes():
    run = pqlab.load(DATA / "stand-in-pis")
    results = imported(csv_text(run.table("summary")))
    assert_comes_back(run.table("summary"), results)
    table = report.end_to_end_table(results)
    assert table.rows == report.end_to_end_table(run).rows
    assert f"imported from {run.energy_labels()['energy_method']}" in table.caption
    assert "throttled" in table.caption


@pytest.mark.parametrize("make", [report.end_to_end_table, report.resources_table, report.energy_table])
def test_a_table_reads_as_the_runs_own_does(reference, again, make):
    table = make(again)
    assert table.rows == make(reference).rows
    assert "Machine" in str(table.columns)
    assert "estimated)" in str(table.columns)
    assert "estimated from a linear model" in table.caption
    assert "95% intervals, which hold across replicates" in table.caption
    assert "not measured by pqlab" in table.caption
    assert len(table.caption) < 600


def test_estimated_energy_stays_estimated_in_figures_ratios_and_comparisons(reference, again):
    figure = report.against_concurrency(again, "energy_mj_per_conn")
    assert "estimated" in figure.figure.axes[0].get_ylabel()
    assert "estimated from" in figure.caption
    assert report.correlation_table(again).rows[0][:4] == ["estimated, in all", "–", "–", "no fit"]
    ratios = again.table("ratios")
    assert set(ratios[ratios["metric"] == "energy_mj_per_conn"]["source"]) == {"estimated"}

    comparison = pqlab.compare(again, "hoque2026")
    table = report.comparison_table(comparison, "energy_mj_per_conn")
    assert ("C=1", "again, estimated") in table.columns


def test_a_cell_without_energy_does_not_unlabel_the_others():
    results = imported(
        "kem,signature,energy_mj_per_conn,energy_source\nX25519,ECDSA,,not measured\nP-256,ECDSA,2,estimated\n"
    )
    assert list(results.table("summary")["energy_source"]) == ["not measured", "estimated"]
    assert "mJ/conn, estimated" in str(report.end_to_end_table(results).columns)


def test_a_column_that_the_user_added_to_a_summary_is_left_out():
    results = imported(
        "kem,signature,concurrency,latency_ms,source,path,Remarks\nX25519,ECDSA,1,2,measured,lan,ok\n"
    )
    assert results.warnings() == ["These columns were left out, since pqlab has no such figure: Remarks."]


def test_a_comparison_allows_for_the_stated_intervals():
    heading = "kem,signature,latency_ms,latency_ms_ci_low,latency_ms_ci_high\n"
    a = imported(heading + "X25519,ECDSA,8,4,16\n")
    b = imported(heading + "X25519,ECDSA,2,1,4\n")
    exact = imported(heading + "X25519,ECDSA,2,,\n")
    ends = ["a_ci_low", "a_ci_high", "ratio_ci_low", "ratio", "ratio_ci_high"]
    assert list(pqlab.compare(a, exact).ratios.loc[0, ends]) == pytest.approx([4, 16, 2, 4, 8])
    reach = 2 ** math.sqrt(2)
    assert list(pqlab.compare(a, b).ratios.loc[0, ends]) == pytest.approx([4, 16, 4 / reach, 4, 4 * reach])


def test_the_summaries_of_two_runs_are_not_merged(reference):
    summary = reference.table("summary").filter(
        ["kem", "signature", "concurrency", "latency_ms", "source", "path"]
    )
    with pytest.raises(PqlabError, match="two pqlab summaries"):
        imported_together({"a.csv": csv_text(summary[:1]), "b.csv": csv_text(summary[1:2])})
    joined = csv_text(summary[:1]) + csv_text(summary[1:2].assign(path="5g"))
    assert_import_refused(joined, says="has the path 'loopback', but .* has '5g'")


@pytest.mark.parametrize("study", ["network", "load", "sidecar", "harness"])
def test_another_studys_summary_is_refused_even_if_it_has_one_line(study):
    one_line = pqlab.load(REFERENCE.with_name(study)).table("summary").head(1)
    assert_import_refused(csv_text(one_line), says="is not the summary of a handshakes run: it has")


def test_no_other_table_of_a_run_is_taken_for_its_summary():
    run = pqlab.load(DATA / "two-replicates")
    accepted = []
    for name in run.tables:
        try:
            reading = read_handshakes(Path(name), csv_text(run.table(name).head(1)))
        except PqlabError:
            continue
        if reading:
            accepted.append(name)
    assert accepted == ["summary"]
