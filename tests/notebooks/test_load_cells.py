"""What the cells of the load notebook compute is what the paper's tables hold."""

import numpy as np
import pytest
from support.notebook_cells import drawn_bars, run_cells

import pqlab

NOTEBOOK = "56-analyse-load"
SMALL = {
    "testbed": "local",
    "kems": "X25519",
    "signatures": "ECDSA",
    "repetitions": 1,
    "in_flight": 2,
    "step_s": 0.02,
    "step_arrivals": 10,
    "refinements": 0,
}


@pytest.fixture(scope="module", params=["the reference run", "two replicates"])
def cells(request, tmp_path_factory):
    if request.param == "the reference run":
        return run_cells(NOTEBOOK)
    run = pqlab.run("load", out=tmp_path_factory.mktemp("run"), **SMALL, p99_limit_ms=5000, replicates=2)
    return run_cells(NOTEBOOK, run_folder=str(run.folder))


def summary_by_suite(run):
    summary = run.table("summary")
    return summary.set_index(summary["kem"] + " + " + summary["signature"])


def test_the_points_are_the_steps_of_one_suite(cells):
    kem, signature = cells.suite.split(" + ")
    steps = cells.run.table("steps").query(f"kem == '{kem}' and signature == '{signature}' and step > 0")
    drawn = cells.step_plot.collections[0].get_offsets().tolist()
    expected = steps[["offered_per_s", "latency_p99_ms"]].to_numpy().tolist()
    assert np.array(sorted(drawn)) == pytest.approx(np.array(sorted(expected)))


def test_the_highest_rates_and_their_bars_are_the_summarys(cells):
    bars = drawn_bars(cells.rate_plot)
    for suite, row in summary_by_suite(cells.run).iterrows():
        expected = list(row[["highest_per_s", "trials_with_a_rate", "trials"]])
        assert list(cells.highest_per_s.loc[suite]) == pytest.approx(expected)
        assert bars[suite] == [pytest.approx((row["highest_per_s_ci_low"], row["highest_per_s_ci_high"]))]


def test_the_shares_of_the_looping_clients_rate_are_the_summarys(cells):
    expected = summary_by_suite(cells.run).sort_index()[cells.rates.columns]
    assert cells.rates.to_numpy() == pytest.approx(expected.to_numpy())


def test_a_search_without_a_rate_gives_none_and_not_zero(tmp_path):
    run = pqlab.run("load", out=tmp_path / "run", **SMALL, p99_limit_ms=0.001)
    cells = run_cells(NOTEBOOK, run_folder=str(run.folder))
    assert cells.highest_per_s["mean"].isna().all()
    assert cells.highest_per_s["count"].item() == 0


@pytest.mark.slow
def test_a_step_whose_attempts_failed_is_a_stroke_and_no_point(tmp_path):
    overload = {"kems": "HQC-128", "rates": 5000, "step_s": 0.3, "timeout_s": 1, "p99_limit_ms": 100}
    run = pqlab.run("load", out=tmp_path / "run", **SMALL | overload)
    (strokes,) = run_cells(NOTEBOOK, run_folder=str(run.folder)).step_plot.collections
    assert set(np.array(strokes.get_segments())[:, 0, 0]) == {5000}
