"""What the cells of the harness notebook compute is what the paper's tables hold."""

import pytest
from support.drawn_lines import assert_shows, drawn_lines
from support.notebook_cells import drawn_bars, run_cells

import pqlab

NOTEBOOK = "51-analyse-harness"
SMALL = {
    "testbed": "local",
    "harnesses": "baseline",
    "kems": "P-256",
    "signatures": "ECDSA",
    "repetitions": 1,
    "min_duration_s": 0,
}


@pytest.fixture(scope="module", params=["the reference run", "two replicates"])
def cells(request, tmp_path_factory):
    if request.param == "the reference run":
        return run_cells(NOTEBOOK)
    run = pqlab.run("harness", out=tmp_path_factory.mktemp("run"), **SMALL, concurrency=[4, 8], replicates=2)
    return run_cells(NOTEBOOK, run_folder=str(run.folder))


def assert_exponents_are_the_tables(cells):
    table = cells.run.table("shape").dropna(subset="exponent").set_index("harness").sort_index()
    assert list(cells.exponents.index) == list(table.index)
    expected = table[["exponent", "exponent_ci_low", "exponent_ci_high"]].to_numpy(float)
    assert cells.exponents.to_numpy(float) == pytest.approx(expected, nan_ok=True)


@pytest.mark.slow
def test_the_shares_are_the_breakdowns_and_make_up_the_whole(cells):
    table = cells.run.breakdown_by_suite().query(f"concurrency == {cells.clients}")
    assert len(table) > 0
    assert list(cells.share_percent["rest_ms"]) == pytest.approx(list(table["rest_percent"]))
    assert list(cells.share_percent.sum(axis="columns")) == pytest.approx([100] * len(table))


def test_the_means_and_bars_of_latency_are_the_summarys(cells):
    summary = cells.run.of_switched_suite(cells.run.table("summary"))
    lines = drawn_lines(cells.latency_plot)
    assert set(lines) == set(summary["harness"])
    for harness, of_harness in summary.groupby("harness"):
        assert list(cells.mean_ms.loc[harness]) == pytest.approx(list(of_harness["latency_ms"]))
        assert_shows(lines[harness], of_harness, "latency_ms")


def test_the_exponents_and_their_intervals_are_the_tables(cells):
    assert cells.exponents["low"].notna().any()
    assert_exponents_are_the_tables(cells)


def test_the_cpu_use_and_its_bars_are_the_tables(cells):
    metric = "server_own_cpu_percent"
    bars = drawn_bars(cells.cpu_plot)
    for harness, row in cells.run.table("shape").set_index("harness").iterrows():
        assert list(cells.cpu_percent.loc[harness]) == pytest.approx(
            [row[metric], row["client_own_cpu_percent"]]
        )
        assert bars[harness] == [pytest.approx((row[f"{metric}_ci_low"], row[f"{metric}_ci_high"]))]


@pytest.mark.parametrize(
    "settings",
    [
        {"concurrency": 1},
        {"concurrency": [4, 8]},
        {
            "concurrency": 4,
            "signatures": "SPHINCS+-128f",
            "switched_signature": "SPHINCS+-128f",
            "timeout_s": 0.001,
            "warmup_attempts": 0,
        },
    ],
    ids=["one trial", "a line through two trials", "no handshake completes"],
)
def test_the_cells_take_any_run(settings, tmp_path):
    run = pqlab.run("harness", out=tmp_path / "run", **SMALL | settings)
    assert_exponents_are_the_tables(run_cells(NOTEBOOK, run_folder=str(run.folder)))
