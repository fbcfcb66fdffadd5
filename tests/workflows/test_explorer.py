"""The widgets that show a choice of runs, and the figure and the table behind them."""

import functools
import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.figures import faults_of
from support.paths import DATA, REFERENCE
from support.projects import make_project
from support.run_folders import flip_a_bit

import pqlab
from pqlab import report
from pqlab.errors import PqlabError
from pqlab.results.mixed_run import best_of
from pqlab.workflows.exploring.cells import Cells
from pqlab.workflows.exploring.metrics import metrics_of

OWN_STUDY = DATA / "own-study"
TWO_FACTORS = """
    from pqlab.study import Grid, Study

    class Sizes(Study):
        class Parameters(Study.Parameters):
            kem: Grid[str] = ["a<b", "A<B"]
            size: Grid[float] = [0.5, 5]

        def measure(self, lab, trial):
            yield {"wait_ms": trial.cell["size"] + trial.repetition, "wait_us": 7}
            if trial.cell["size"] == 5:
                yield {"outcome": "lost"}
"""


@functools.cache
def opened(name):
    return pqlab.load(REFERENCE.with_name(name))


class Page:
    """The explorer, as a user sees and works it."""

    def __init__(self, *folders):
        self.pickers, self.picture, self.text = report.explore(*folders).children
        title, self.runs = self.pickers.children[0].children
        self.study = title.children[1]

    def picker(self, title):
        boxes = self.pickers.children[1:]
        return next(box.children[1] for box in boxes if box.children[0].value == title)

    @property
    def has_figure(self):
        return bytes(self.picture.value).startswith(b"\x89PNG")

    def run_code(self):
        variables = {"pqlab": pqlab, "report": report, "display": lambda *shown: None}
        exec(html.unescape(re.search("<pre.*?>(.*)</pre>", self.text.value, re.DOTALL)[1]), variables)
        return variables


def marks(figure):
    """List the value, the low end and the high end of every mark, from the smallest value up."""
    found = []
    for axes in figure.figure.axes:
        points, bars = axes.collections
        for (value, _), bar in zip(points.get_offsets(), bars.get_segments(), strict=True):
            found.append([value, *bar[:, 0]])
    return np.array(sorted(found))


@pytest.mark.slow
def test_the_widgets_redraw_the_figure():
    pickers, picture, caption = report.explore(DATA / "stand-in-pis").children
    runs, suites, metric, levels = (box.children[1] for box in pickers.children)
    seen = {bytes(picture.value)}
    for picker, value in [
        (metric, "energy_mj_per_conn"),
        (runs, list(runs.options)),
        (suites, [suites.options[0][1]]),
        (levels, [40]),
    ]:
        picker.value = value
        assert bytes(picture.value).startswith(b"\x89PNG")
        assert bytes(picture.value) not in seen
        seen.add(bytes(picture.value))
    assert "Published by" in caption.value
    runs.value = []
    assert "Choose a run" in caption.value


@pytest.mark.slow
def test_every_run_import_and_published_set_is_shown_and_its_code_gives_the_same_view():
    others = [
        REFERENCE.with_name(name)
        for name in ("network", "primitives", "sidecar", "registration", "harness", "load")
    ]
    page = Page(DATA / "imported-table", DATA / "earlier-import", OWN_STUDY, *others)
    assert set(page.study.options) == {"handshakes", "ssh_login", *(folder.name for folder in others)}
    shown = []
    for study in page.study.options:
        page.study.value = study
        page.runs.value = page.runs.options
        shown += page.runs.value
        variables = page.run_code()
        assert variables["figure"].render("png") == bytes(page.picture.value)
        assert variables["table"]._repr_html_() in page.text.value
        assert set(variables["table"].data["results"]) == {Path(place).name for place in page.runs.value}
        assert faults_of(variables["figure"].figure) == []
    assert len(shown) == 9 + 5  # There are five published sets.


def test_an_added_run_brings_its_own_suites_and_loads():
    page = Page(DATA / "imported-table")
    page.picker("Suites").value = ["ML-KEM-512 + MySig"]
    page.runs.value = page.runs.options
    suites = page.picker("Suites").value
    assert {"ML-KEM-512 + MySig", "HQC-128 + Falcon-512"} <= set(suites)
    assert "X25519 + ECDSA-P-256" not in suites  # The user had left it out.
    assert page.picker("Clients").value == (1, 4, 40)


@pytest.mark.parametrize("damaged", ["manifest*.json", "trials/*/trial.json", "trials/*/*.parquet"])
def test_a_damaged_run_leaves_the_others_to_be_explored(damaged):
    shutil.copytree(OWN_STUDY, "runs/a")
    for file in shutil.copytree(OWN_STUDY, Path("runs/b")).glob(damaged):
        file.write_bytes(b"damaged")
    page = Page("runs")
    assert page.has_figure == (page.runs.value == ("runs/a",))
    page.runs.value = ["runs/a"]
    assert page.has_figure


def test_the_page_warns_of_a_damaged_trial():
    run = shutil.copytree(OWN_STUDY, Path("run"))
    flip_a_bit(run / "trials/00001/attempts.parquet")
    page = Page(run)
    assert page.has_figure
    assert re.search("Warning: .*damaged", page.text.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "metric", "intervals"),
    [
        ("network", "on_time_percent", "Korn and Graubard's 95% intervals across 5 replicates"),
        ("primitives", "mean_us", "95% t intervals"),
        ("sidecar", "mean_of_medians_ms", "95% t intervals"),
        ("harness", "latency_ms", "over 5 trials"),
        ("load", "highest_per_s", "over 5 searches"),
    ],
)
def test_the_marks_and_the_table_are_the_summarys(name, metric, intervals):
    run = best_of(opened(name))
    cells = run.table("summary")
    where = None
    if name == "network":
        where = {"concurrency": 40}
        cells = cells[cells["concurrency"] == 40]
    columns = [metric, f"{metric}_ci_low", f"{metric}_ci_high"]
    expected = np.array(sorted(cells[columns].to_numpy().tolist()))
    figure = report.cells_figure(run, metric=metric, where=where)
    np.testing.assert_allclose(marks(figure), expected)
    assert intervals in figure.caption
    assert cells["interval_scope"].iloc[0].split()[0] in figure.caption
    table = report.cells_table(run, metric=metric, where=where)
    np.testing.assert_allclose(sorted(table.data[columns].to_numpy().tolist()), expected)


def test_each_mark_lies_in_its_own_row_and_panel(reference):
    figure = report.cells_figure(reference, where={"kem": ["x25519", "hqc128"], "concurrency": [10, 1]})
    latencies = reference.table("summary").set_index(["kem", "signature", "concurrency"])["latency_ms"]
    axes = figure.figure.axes[1]
    assert axes.get_title() == "handshakes\n10 clients"
    names = [label.get_text() for label in figure.figure.axes[0].get_yticklabels()]
    shown = {names[int(row)]: value for value, row in axes.collections[0].get_offsets()}
    assert len(shown) == 8
    assert shown["HQC-128 + Falcon-512"] == latencies["HQC-128", "Falcon-512", 10]
    assert "limited to kem = X25519, HQC-128; concurrency = 1, 10." in figure.caption


@pytest.mark.slow
def test_each_number_is_labelled_with_its_source(reference):
    sets = [reference, pqlab.load("hoque2026")]
    where = {"concurrency": [1, 40]}
    table = report.cells_table(*sets, metric="energy_mj_per_conn", where=where)
    headings = ["Machine energy (mJ/conn, estimated)", "Server energy (mJ/conn, published)"]
    assert table.headings[-2:] == headings
    assert set(table.data["source"]) == {"estimated", "published"}
    assert "linear model" in table.caption
    assert "HQC is taken to be HQC-128" in table.caption
    for width in ("page", "column"):
        figure = report.cells_figure(*sets, metric="energy_mj_per_conn", where=where, width=width).figure
        assert faults_of(figure) == []
        assert [" ".join(axes.get_xlabel().split()) for axes in figure.axes[:2]] == headings

    own = report.cells_table(pqlab.load(OWN_STUDY), metric="energy_mj_per_attempt")
    assert own.headings[-1] == "Machine energy (mJ, estimated)"
    assert report.cells_table(pqlab.load(DATA / "earlier-import")).headings[-1] == "Mean time (μs, imported)"
    assert report.cells_table(pqlab.load("faval2026")).rows[3][-1] == "54.05 [53.9, 54.1]"


@pytest.mark.slow
def test_every_offered_metric_has_a_table():
    places = [DATA / "imported-table", DATA / "earlier-import", "abbasi2025-tls", "faval2026", "pantani2026"]
    for results in [
        *map(pqlab.load, places),
        *map(opened, ["harness", "load", "sidecar", "registration"]),
    ]:
        for metric in metrics_of(Cells.of([results])):
            assert report.cells_table(results, metric=metric).data[metric].notna().any()


@pytest.mark.slow
def test_a_study_of_the_users_own_is_explored_by_its_parameters():
    make_project(sizes=TWO_FACTORS)
    run = pqlab.run("sizes", testbed="local", out="run")
    page = Page("run")
    page.picker("kem").value = ["A<B"]
    page.picker("Metric").value = "wait_ms"
    assert "A<B" not in page.text.value
    table = page.run_code()["table"]
    assert [row[:2] for row in table.rows] == [["A<B", "0.5"], ["A<B", "5"]]
    assert list(table.data["wait_ms"]) == [2.5, 7]
    assert [row[2].endswith("‡") for row in table.rows] == [False, True]

    figure = report.summary_figure(run, "wait_ms", where={"size": 5, "kem": "a<b"}, width="column")
    trials, means, bars = figure.figure.axes[0].collections[:3]
    assert sorted(trials.get_offsets()[:, 0]) == [6, 7, 8]
    assert means.get_offsets().tolist() == [[7, 0]]
    cell = run.table("summary").query("size == 5").iloc[0]
    assert list(bars.get_segments()[0][:, 0]) == [cell["wait_ms_ci_low"], cell["wait_ms_ci_high"]]
    assert figure.caption.endswith("The cells are limited to size = 5; kem = a<b.")
    assert "Korn and Graubard" in report.summary_figure(run, "completion_rate").caption


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"metric": "latency"}, "Did you mean 'latency_ms'"),
        ({"where": {"concurency": 1}}, "Did you mean 'concurrency'"),
        ({"where": {"concurrency": 3}}, "Choose from 1, 4, 10"),
        ({"where": {"concurrency": []}}, "is empty"),
        ({"where": "concurrency == 1"}, "give a dict"),
        ({"where": {"kem": "X25519", "suite": "P-256 + ML-DSA-44"}}, "no cell has all"),
    ],
)
def test_a_mistaken_choice_is_refused(reference, arguments, says):
    with pytest.raises(PqlabError, match=says):
        report.cells_figure(reference, **arguments)


def test_results_of_two_studies_are_refused(reference):
    with pytest.raises(PqlabError, match="of one study"):
        report.cells_table(reference, pqlab.load("faval2026"))
