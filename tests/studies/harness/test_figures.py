"""The marks of the harness study's figures are its tables' numbers."""

import pytest
from matplotlib.colors import to_hex
from support.drawn_lines import assert_shows, drawn_lines
from support.figures import faults_of
from support.saved_numbers import opened

from pqlab import PqlabError
from pqlab.exhibits.plots import with_labels
from pqlab.report import harness
from pqlab.text.formatting import number

HARNESSES = {"The baseline": "baseline", "One worker": "one_worker", "5 ms more RTT": "round_trip"}
PARTS = {
    "TCP connect": "connect_ms",
    "Key exchange": "key_exchange_ms",
    "Signing": "sign_ms",
    "Verifying": "verify_ms",
    "Round trips": "round_trips_ms",
    "Waiting at the server": "server_wait_ms",
    "Waiting at the client": "client_wait_ms",
    "Unexplained rest": "rest_ms",
}


@pytest.fixture(scope="module")
def run():
    return opened("harness")


@pytest.mark.parametrize("clients", [None, [1, 20]])
def test_each_harness_and_the_published_line_have_their_tables_numbers(run, clients):
    hoque = opened("hoque2026")
    ours = run.of_switched_suite(run.table("summary"))
    theirs = run.of_switched_suite(hoque.trials())
    if clients:
        ours = ours[ours["concurrency"].isin(clients)]
        theirs = theirs[theirs["concurrency"].isin(clients)]
    latency, cpu = map(drawn_lines, harness.shape_figure(run, hoque, concurrency=clients).figure.axes)
    assert len(latency) == len(cpu) == ours["harness"].nunique() + 1
    for label, name in HARNESSES.items():
        cells = ours[ours["harness"] == name]
        assert latency[label].x == list(cells["concurrency"])
        assert_shows(latency[label], cells, "latency_ms")
        assert_shows(cpu[label], cells, "server_own_cpu_percent")
    assert latency["Published"].y == list(theirs["latency_ms"])
    assert cpu["Published"].y == list(theirs["server_cpu_percent"])
    assert not any(latency["Published"].bars)


def test_only_one_suite_was_switched(run):
    with pytest.raises(PqlabError, match=r"nothing for X25519\. Choose from P-256"):
        harness.shape_figure(run, opened("hoque2026"), kems="x25519")


def shares_in_row(axes, row):
    """List the legend's label and the width of each part of one bar, from the left."""
    (legend,) = axes.figure.legends
    entries = zip(legend.legend_handles, legend.get_texts(), strict=True)
    label_by_colour = {to_hex(handle.get_facecolor()): text.get_text() for handle, text in entries}
    parts = [part for part in axes.patches if round(part.get_center()[1]) == row and part.get_width() > 0]
    parts.sort(key=lambda part: part.get_x())
    return {label_by_colour[to_hex(part.get_facecolor())]: part.get_width() for part in parts}


def test_each_bar_has_the_parts_of_its_row_of_the_breakdown(run):
    figure = harness.breakdown_figure(run, kems=["p256", "hqc128"]).figure
    assert figure.legend_labels == list(PARTS)
    suites = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    measured = {(trial.cell["kem"], trial.cell["signature"]) for trial in run.stored.trials}
    assert len(suites) == sum(kem in ("P-256", "HQC-128") for kem, _signature in measured) > 1
    levels = run.record.parameters["concurrency"]
    cells = with_labels(run.breakdown_by_suite()).set_index(["concurrency", "suite"])
    for clients, axes in zip([min(levels), max(levels)], figure.axes, strict=True):
        assert axes.get_title().startswith(f"{clients} client")
        latency_by_row = {text.xy[1]: text.get_text() for text in axes.texts}
        for row, suite in enumerate(suites):
            cell = cells.loc[clients, suite]
            drawn = shares_in_row(axes, row)
            expected = {label: 100 * cell[part] / cell["latency_ms"] for label, part in PARTS.items()}
            assert list(drawn) == list(expected)
            assert drawn == pytest.approx(expected)
            assert latency_by_row[row] == number(cell["latency_ms"])


def test_one_bar_at_a_chosen_load_is_legible_in_a_column(run):
    figure = harness.breakdown_figure(run, concurrency=4, width="column")
    assert [axes.get_title() for axes in figure.figure.axes] == ["4 clients"]
    assert "lowest" not in figure.caption
    assert faults_of(figure.figure) == []
