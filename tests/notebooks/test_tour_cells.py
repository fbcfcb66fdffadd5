"""What the cells of the notebooks 00, 71, 80 and 85 compute is what pqlab's tables hold."""

from pathlib import Path

import pytest
from support.notebook_cells import drawn_bars, run_cells
from support.paths import DATA, REFERENCE
from support.projects import make_project

import pqlab
from pqlab.exhibits.base import Exhibit

STUDY = """
    from pqlab.study import Grid, Study, table

    class Mine(Study):
        class Parameters(Study.Parameters):
            {parameters}

        def measure(self, lab, trial):
            yield {row}

    {tables}
"""
TWO_FACTORS = 'cell: Grid[str] = ["$a_$", "b"]; size: Grid[int] = [1, 2]'
OWN_TRIALS = """@table
    def trials(run):
        return run.default_trials()[["cell", "size", "attempted", "completed", "offset_ms"]]"""


def interval(row, metric):
    return pytest.approx((row[f"{metric}_ci_low"], row[f"{metric}_ci_high"]))


def own_run(parameters, row, tables="", **settings):
    make_project(mine=STUDY.format(parameters=parameters, row=row, tables=tables))
    return pqlab.run("mine", testbed="local", out="run", **settings)


@pytest.mark.parametrize("folder", [REFERENCE, DATA / "two-replicates"], ids=lambda folder: folder.name)
def test_the_tour_shows_the_summarys_means_and_saves_its_figure(folder, monkeypatch):
    saved = {}
    monkeypatch.setattr(Exhibit, "save", lambda figure, file: saved.update({file: figure.render("pdf")}))
    cells = run_cells("00-start", run_folder=str(folder))
    bars = drawn_bars(cells.my_plot)
    summary = cells.run.table("summary")
    for cell in summary[summary["concurrency"] == cells.clients].to_dict("records"):
        assert cells.mean_ms.loc[cell["kem"], cell["signature"]] == pytest.approx(cell["latency_ms"])
        assert any(bar == interval(cell, "latency_ms") for bar in bars[cell["signature"]])
    assert saved["../my-figure.pdf"].startswith(b"%PDF")


def test_the_means_and_differences_of_an_own_study_are_pqlabs():
    cells = run_cells("71-analyse-your-study", run_folder=str(DATA / "own-study"))
    bars = drawn_bars(cells.mean_plot)
    for cell in cells.run.table("summary").to_dict("records"):
        name = f"kex={cell['kex']!r}"
        assert cells.by_cell.loc[name, "mean"] == pytest.approx(cell["latency_ms"])
        assert bars[name] == [interval(cell, "latency_ms")]
    contrast = pqlab.contrast(cells.run, a="mlkem768x25519-sha256", b="curve25519-sha256").iloc[0]
    difference, *ends = cells.effects.iloc[0]
    assert difference == pytest.approx(contrast["difference"])
    assert tuple(ends) == interval(contrast, "difference")


@pytest.mark.slow
def test_an_own_studys_intervals_are_across_its_replicates():
    row = '{"offset_ms": trial.cell["size"] * trial.number % 7 - 2}'
    run = own_run(TWO_FACTORS, row, replicates=3, repetitions=2)
    cells = run_cells("71-analyse-your-study", run_folder=str(run.folder.resolve()))
    bars = drawn_bars(cells.mean_plot)
    for cell in run.table("summary").to_dict("records"):
        assert bars[f"cell={cell['cell']!r}, size={cell['size']}"] == [interval(cell, "offset_ms")]
    # The median of a replicate's two blocks is their mean.
    contrast = pqlab.contrast(run, a="size=2", b="size=1").set_index("cell").loc["$a_$"]
    assert tuple(cells.effects.loc["cell='$a_$', size=2", ["low", "high"]]) == interval(
        contrast, "difference"
    )


@pytest.mark.parametrize(
    ("parameters", "row", "tables", "plotted"),
    [
        ("pass", '{"latency_ms": 5}', "", 1),
        (TWO_FACTORS, '{"outcome": "lost", "latency_ms": 5}', "", 0),
        (TWO_FACTORS, '{"remark": "no number"}', "", 0),
        (TWO_FACTORS, '{"offset_ms": trial.number}', OWN_TRIALS, 4),
        ("size: Grid[int] = list(range(14))", '{"is_even": trial.number % 2 == 0}', "", 12),
    ],
    ids=["no grid", "every attempt fails", "no metric", "trials without blocks", "many cells"],
)
def test_the_cells_take_any_own_study(parameters, row, tables, plotted, monkeypatch):
    run = own_run(parameters, row, tables, repetitions=1)
    Path("notebooks/71-analyse-your-study.ipynb").symlink_to(DATA / "71-analyse-your-study.ipynb")
    monkeypatch.setattr("support.notebook_cells.NOTEBOOKS", Path("notebooks").resolve())
    cells = run_cells("71-analyse-your-study", run_folder=str(run.folder.resolve()))
    assert len(cells.by_cell) == plotted
    assert cells.effects["low"].isna().all()


@pytest.mark.slow
def test_the_largest_ratios_are_the_claims_numbers():
    cells = run_cells("80-claims", run_folder=str(REFERENCE))
    numbers = {"published": cells.claim["published_value"], "measured": cells.claim["run_value"]}
    assert cells.largest["ratio"].to_dict() == pytest.approx(numbers)
    band = cells.ratio_plot.patches[0].get_bbox()
    assert cells.claim["threshold"] == f"{band.x0:g} to {band.x1:g}"


@pytest.mark.parametrize("folder", ["own-study", "two-replicates"])
def test_without_the_claims_cells_only_the_published_ratio_is_shown(folder):
    cells = run_cells("80-claims", run_folder=str(DATA / folder))
    assert list(cells.largest.index) == ["published"]
    assert cells.claim["run_verdict"] == "not measured"


@pytest.mark.parametrize(
    ("budget", "fitting"),
    [
        ({"latency_ms": 110}, 2),
        ({"latency_ms": None, "energy_mj": 15, "classical_signature": True}, 3),
        ({"level": 0, "handshakes_per_s": 37, "handshake_bytes": 7000}, 8),
        ({"clients": 500}, 0),
    ],
)
def test_the_filter_and_the_front_are_those_of_choose_suites(budget, fitting):
    cells = run_cells("85-choose", **budget)
    assert cells.fits.sum() == fitting
    assert cells.fits.to_dict() == cells.suites["fits"].to_dict()
    assert cells.front == list(cells.suites.index[cells.suites["on_front"]])


@pytest.mark.parametrize("cost", ["latency_ms", "energy_mj"])
def test_a_suite_whose_mean_alone_is_within_the_limit_does_not_fit(cost):
    name = "HQC-128 + ML-DSA-44"
    suite = run_cells("85-choose").suites.loc[name]
    limit = (suite[cost] + suite[f"{cost}_ci_high"]) / 2
    cells = run_cells("85-choose", **({"latency_ms": None} | {cost: limit}))
    assert not cells.fits[name]
    assert cells.fits.to_dict() == cells.suites["fits"].to_dict()
