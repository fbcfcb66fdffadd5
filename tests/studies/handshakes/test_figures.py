"""The marks of the handshake study's figures are the numbers of its tables."""

import copy

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from support.notebook_cells import drawn_bars
from support.paths import DATA
from support.saved_numbers import opened

import pqlab
from pqlab import report
from pqlab.studies.handshakes.exhibits.ranked_figures import set_log_axis

SUITE = {"suites": "HQC-128 + Falcon-512"}
OF_SUITE = "kem == 'HQC-128' and signature == 'Falcon-512'"


def test_a_line_and_its_bars_are_the_summarys(reference):
    (axes,) = report.against_concurrency(reference, "latency_ms", **SUITE).figure.axes
    cells = reference.table("summary").query(OF_SUITE)
    assert axes.lines[0].get_xydata() == pytest.approx(cells[["concurrency", "latency_ms"]].to_numpy())
    ends = np.array(axes.collections[0].get_segments())[:, :, 1]
    assert ends == pytest.approx(cells[["latency_ms_ci_low", "latency_ms_ci_high"]].to_numpy())


def test_each_line_looks_as_the_legend_says():
    figure = report.against_concurrency(pqlab.load(DATA / "two-replicates"), "latency_ms").figure
    drawn = [line for line in figure.axes[0].lines if len(line.get_xdata()) and line.get_marker() == "o"]
    in_legend = looks_of(figure.legends[0].get_lines())
    assert {dashes for _, dashes in in_legend} == {"-", "--"}
    assert looks_of(drawn) == in_legend


def looks_of(lines):
    return {(to_hex(line.get_color()), line.get_linestyle()) for line in lines}


def test_a_distribution_spans_the_tables_quantiles(reference):
    (axes,) = report.latency_distributions(reference, concurrency=10, **SUITE).figure.axes
    quantiles = reference.table("latency_quantiles").query(f"{OF_SUITE} and concurrency == 10")
    p1, p25, median, p75, p99 = quantiles["latency_ms"]
    assert drawn_bars(axes)["HQC-128 + Falcon-512"] == [pytest.approx((p1, p99)), pytest.approx((p25, p75))]
    assert axes.lines[0].get_xdata() == pytest.approx([median])


@pytest.mark.slow
def test_a_bar_of_5g_has_each_part_on_its_own_side_of_zero():
    run, lan = opened("handshakes-5g"), opened("handshakes-lan")
    cell = run.added_time(lan).query(f"{OF_SUITE} and concurrency == 1").iloc[0]
    parts = cell[["ue_ms", "gnb_ms", "upf_ms", "round_trips_ms", "loss_ms"]].astype(float)
    (axes,) = report.added_time_figure(run, lan, concurrency=1, **SUITE).figure.axes
    bars = [bar.get_bbox() for bar in axes.patches if bar.get_width() != 0]
    assert parts.min() < 0
    assert sorted(bar.width for bar in bars) == pytest.approx(sorted(parts[parts != 0]))
    assert min(bar.xmin for bar in bars) == pytest.approx(parts.clip(upper=0).sum())
    assert max(bar.xmax for bar in bars) == pytest.approx(parts.clip(lower=0).sum())


def with_failed_cells(run, query):
    """Copy a run, with a summary in which the cells of `query` have no latency."""
    summary = run.table("summary")
    summary.loc[summary.eval(query), summary.filter(like="latency_ms").columns] = np.nan
    changed = copy.copy(run)
    changed.table = lambda name: summary.copy() if name == "summary" else run.table(name)
    return changed


def test_a_line_breaks_off_at_a_cell_in_which_nothing_completed(reference):
    run = with_failed_cells(reference, f"{OF_SUITE} and concurrency == 4")
    figure = report.against_concurrency(run, "latency_ms", **SUITE)
    expected = run.table("summary").query(OF_SUITE)[["concurrency", "latency_ms"]].to_numpy()
    assert figure.figure.axes[0].lines[0].get_xydata() == pytest.approx(expected, nan_ok=True)
    assert "no mark for 1 cell without a value" in figure.caption


@pytest.mark.slow
def test_a_suite_that_never_completed_has_no_mark_and_the_caption_says_so(reference):
    run = with_failed_cells(reference, OF_SUITE)
    figure = report.against_concurrency(run, "latency_ms", kems="hqc128")
    (axes,) = (axes for axes in figure.figure.axes if axes.get_title() == "Falcon-512")
    assert all(np.isnan(line.get_xydata()[:, 1]).all() for line in axes.lines)
    assert "no mark for 3 cells" in figure.caption
    with_sensor = with_failed_cells(pqlab.load(DATA / "stand-in-pis"), "signature == 'ECDSA-P-256'")
    assert "no mark for 2 cells" in report.latency_energy(with_sensor, kems="hqc128").caption


@pytest.mark.fast
@pytest.mark.parametrize(("lowest", "highest"), [(0.9, 1.1), (0.8, 1.9), (0.6, 4), (0.5, 40)])
def test_a_logarithmic_axis_has_two_ticks_at_least(lowest, highest):
    axes = Figure().subplots()
    set_log_axis(axes, lowest, highest)
    assert len([tick for tick in axes.get_xticks() if lowest <= tick <= highest]) >= 2
