"""A user's own seaborn plot gets the tables' intervals, and works in a notebook as pqlab's figures do."""

import nbformat
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import pyplot
from nbclient import NotebookClient
from support.figures import faults_of
from support.notebook_cells import drawn_bars
from support.paths import REFERENCE

from pqlab import PqlabError, report

TRIALS = pd.DataFrame({"kem": "X25519", "replicate": [1, 1, 2, 2], "added_ms": [1.0, 3.0, 5.0, 7.0]})


@pytest.fixture(autouse=True)
def no_open_figures():
    yield
    pyplot.close("all")


def bar_of(rows, **options):
    axes = sns.pointplot(rows, x="added_ms", y="kem", **options)
    (bar,) = drawn_bars(axes)["X25519"]
    return bar


@pytest.mark.fast
def test_a_bar_counts_replicates_and_not_their_trials():
    # The replicates' means are 2 and 6, and t(0.975) with one degree of freedom is 12.706.
    bar = bar_of(TRIALS, errorbar=report.t_bounds(TRIALS, "added_ms"))
    assert bar == pytest.approx((4 - 12.706 * 2, 4 + 12.706 * 2), rel=1e-4)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("plotted", "options"),
    [(TRIALS.assign(added_ms=[1.0, 3.0, 5.0, 8.0]), {}), (TRIALS, {"log_scale": True})],
    ids=["other rows", "logarithms"],
)
def test_an_interval_is_never_drawn_around_another_quantity(plotted, options):
    with pytest.raises(PqlabError, match="does not show the 'added_ms'"):
        bar_of(plotted, errorbar=report.t_bounds(TRIALS, "added_ms"), **options)


@pytest.mark.fast
def test_t_bounds_without_the_trials_says_what_to_write():
    with pytest.raises(PqlabError, match=r"Write `errorbar=report.t_bounds\(trials"):
        bar_of(TRIALS, errorbar=report.t_bounds)


def test_a_seaborn_grid_gets_the_width_of_its_block_and_the_runs_provenance(reference):
    trials = reference.table("trials").query("concurrency == 1")
    with report.styled(width="column"):
        grid = sns.catplot(trials, kind="point", x="latency_ms", y="signature", hue="kem", errorbar=None)
    made = report.figure("mine", grid, reference, "Latency.")
    assert made.figure.get_figwidth() == 3.4
    assert faults_of(made.figure) == []
    assert made.caption.startswith(f"Latency. {reference.provenance()}")


@pytest.mark.slow
def test_a_notebook_shows_each_figure_once_and_pyplot_saves_it(tmp_path):
    sources = [
        "import matplotlib.pyplot as plt\nimport pqlab\nfrom pqlab import report\n"
        f"made = report.suite_heatmap(pqlab.load({str(REFERENCE)!r}), kems='X25519')",
        "made",
        "made.figure",
        "made.figure\nplt.savefig('saved.svg')",
        "plt.plot([1, 2])\nprint(len(plt.gcf().axes))",
        "with report.styled():\n    plt.plot([1, 2])",
        "with report.styled():\n    plt.plot([1, 2])\nreport.figure('mine', plt.gcf())",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    pictures = [sum("image/png" in out.get("data", {}) for out in cell.outputs) for cell in notebook.cells]
    assert pictures == [0, 1, 1, 1, 1, 1, 1]
    assert "10 clients" in (tmp_path / "saved.svg").read_text()
    assert notebook.cells[4].outputs[0].text == "1\n"  # The user's next plot has a figure of its own.
