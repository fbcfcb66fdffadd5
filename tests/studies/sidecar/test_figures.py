"""The sidecar study's figures draw their tables' numbers, for any width and any choice of suites."""

import numpy as np
import pytest
from support.figures import faults_of
from support.notebook_cells import drawn_bars
from support.sidecar_runs import with_failures

from pqlab import PqlabError
from pqlab.report import sidecar
from pqlab.studies.sidecar.exhibits import words
from pqlab.text.formatting import number

FIGURES = [sidecar.latency_figure, sidecar.proxy_figure, sidecar.operation_heatmap, sidecar.pair_heatmap]


def named(table):
    return table.assign(variant=words.variant_names(table))


def one_line(text):
    return " ".join(text.split())


def panels(figure):
    return {axes.get_title(): axes for axes in figure._drawing().axes}


def rows_of(axes):
    """Only the first of the panels that share their rows has their labels."""
    return [one_line(label.get_text()) for label in axes.figure.axes[0].get_yticklabels()]


def by_row(axes, marks):
    values = {}
    for x, y in np.concatenate(marks):
        if np.isfinite(x):
            values.setdefault(rows_of(axes)[round(y)], []).append(x)
    return values


def points(axes):
    return by_row(axes, [line.get_xydata() for line in axes.lines if line.get_marker() != "None"])


def bars(axes):
    return {one_line(row): ends for row, ends in drawn_bars(axes).items()}


def written(axes):
    """Map each row and column of a heatmap to the text in that cell."""
    columns = [one_line(label.get_text()) for label in axes.get_xticklabels()]
    texts = {}
    for text in axes.texts:
        x, y = text.get_position()
        texts[rows_of(axes)[int(y)], columns[int(x)]] = text.get_text()
    return texts


def interval(cell, metric):
    return pytest.approx((cell[f"{metric}_ci_low"], cell[f"{metric}_ci_high"]))


@pytest.mark.slow
def test_the_latency_is_the_summarys_with_a_tick_for_each_trial(sidecar_run):
    drawn = panels(sidecar.latency_figure(sidecar_run, width="column"))
    trials = named(sidecar_run.trials()).groupby(["connection", "variant"])["median_ms"]
    for cell in named(sidecar_run.table("summary")).itertuples():
        axes = drawn[words.CONNECTIONS[cell.connection]]
        assert points(axes)[cell.variant] == [cell.median_ms]
        assert bars(axes)[cell.variant] == [(cell.q1_ms, cell.q3_ms)]
        ticks = by_row(axes, [collection.get_offsets() for collection in axes.collections])
        assert ticks[cell.variant] == list(trials.get_group((cell.connection, cell.variant)))


def test_the_proxy_time_is_the_summarys(sidecar_run):
    figure = sidecar.proxy_figure(sidecar_run, width="column")
    assert figure.figure.legend_labels == ["Client side", "Server side"]
    drawn = {one_line(title): axes for title, axes in panels(figure).items()}
    for _, cell in named(sidecar_run.table("summary").query("deployment != 'native'")).iterrows():
        axes = drawn[words.CONNECTIONS[cell["connection"]]]
        metrics = ["client_proxy_ms", "server_proxy_ms"]
        assert points(axes)[cell["variant"]] == list(cell[metrics])
        assert bars(axes)[cell["variant"]] == [interval(cell, metric) for metric in metrics]


def test_the_operations_are_the_tables_on_one_scale(sidecar_run):
    drawn = panels(sidecar.operation_heatmap(sidecar_run))
    cells = named(sidecar_run.table("operations"))
    for cell in cells.itertuples():
        axes = drawn[words.CONNECTIONS[cell.connection]]
        assert written(axes)[cell.variant, cell.operation.capitalize()] == number(cell.median_ms)
        assert axes.collections[0].get_clim() == (0, cells["median_ms"].max())


@pytest.mark.slow
def test_the_pairs_are_the_tables_in_either_layout(sidecar_run):
    matrices = panels(sidecar.pair_heatmap(sidecar_run))
    lists = panels(sidecar.pair_heatmap(sidecar_run, width="column"))
    pairs = words.of_main_variants(sidecar_run, "pairs").dropna(subset="median_ms")
    for cell in pairs.itertuples():
        deployment = words.DEPLOYMENTS[cell.deployment]
        caller = cell.caller.upper()
        callee = cell.callee.upper()
        assert written(matrices[f"{deployment}, {cell.connection}"])[caller, callee] == number(cell.median_ms)
        in_list = written(lists[words.CONNECTIONS[cell.connection]])
        assert in_list[f"{caller} to {callee}", deployment] == number(cell.median_ms)
    assert sum(len(axes.texts) for axes in matrices.values()) == len(pairs)


@pytest.mark.parametrize("figure", FIGURES[:3])
def test_a_figure_can_be_limited_to_a_suite(sidecar_run, figure):
    limited = figure(sidecar_run, suites="mlkem768 + mldsa65")
    variants = named(sidecar_run.table("summary")).query("kem == 'ML-KEM-768'")["variant"]
    assert rows_of(limited.figure.axes[0]) == list(variants.unique())
    assert list(variants.unique()[:3]) == [f"PQC sidecar, CA ML-DSA-{level}" for level in (44, 65, 87)]


def test_the_pairs_can_be_limited_to_the_classical_deployments(sidecar_run):
    limited = sidecar.pair_heatmap(sidecar_run, kems="x25519")
    assert {title.split(",")[0] for title in panels(limited)} == {"Native HTTPS", "TLS sidecar"}
    assert "PQC" not in limited.caption


@pytest.mark.parametrize("figure", FIGURES)
def test_a_suite_that_the_run_lacks_is_refused(sidecar_run, figure):
    with pytest.raises(PqlabError, match="kems: this figure has nothing for HQC-128"):
        figure(sidecar_run, kems="hqc128")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("failed", ["connection == 'fresh'", "trial > 0"])
def test_failed_requests_are_left_blank(failed, monkeypatch):
    run = with_failures(monkeypatch, failed)
    for figure in FIGURES:
        assert faults_of(figure(run).figure) == []
    heatmaps = panels(sidecar.operation_heatmap(run))
    if failed == "trial > 0":
        assert [text.get_text() for text in heatmaps[""].texts] == ["No request was completed."]
    else:
        assert written(heatmaps[words.CONNECTIONS["fresh"]]) == {}
