"""What the cells of the network notebook compute is what the paper's tables hold."""

import numpy as np
import pytest
from support.drawn_lines import assert_shows, drawn_lines
from support.labs import require_user_namespaces
from support.notebook_cells import run_cells

import pqlab
from pqlab.report import network
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.run import NetworkRun

NOTEBOOK = "21-analyse-network"


@pytest.fixture(scope="module", params=["as measured", "each block as a replicate"])
def cells(request):
    as_measured = NetworkRun.trials_with_energy
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "as measured":
            patch.setattr(
                NetworkRun, "trials_with_energy", lambda run: as_measured(run).eval("replicate = repetition")
            )
        return run_cells(NOTEBOOK)


def with_suite(table):
    assert len(table) > 0
    return table.assign(suite=table["kem"] + " + " + table["signature"])


def assert_same(shown, table, metric):
    """Compare a series with a table's column. The names of the series' index are columns of the table."""
    expected = with_suite(table).set_index(list(shown.index.names))[metric]
    assert shown.to_dict() == pytest.approx(expected.to_dict())


def assert_odds_are_the_tables(cells):
    table = cells.run.table("size_fit").dropna(subset="odds_ratio").set_index("loss_percent")
    assert list(cells.odds.index) == list(table.index)
    expected = table[["odds_ratio", "odds_ratio_ci_low", "odds_ratio_ci_high"]].to_numpy(float)
    shown = cells.odds.reindex(columns=["odds_ratio", "low", "high"]).to_numpy(float)
    assert shown == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.slow
def test_the_means_and_bars_of_latency_are_the_delay_tables(cells):
    table = with_suite(network.delay_table(cells.run).data).sort_values("delay_ms")
    lines = drawn_lines(cells.delay_plot)
    assert set(lines) == set(table["suite"])
    for suite, of_suite in table.groupby("suite"):
        assert lines[suite].x == list(of_suite["delay_ms"])
        assert_shows(lines[suite], of_suite, "latency_ms")


@pytest.mark.slow
def test_each_straight_line_is_that_through_the_delay_tables_means(cells):
    for suite, of_suite in with_suite(network.delay_table(cells.run).data).groupby("suite"):
        slope, intercept = np.polyfit(of_suite["achieved_rtt_ms"], of_suite["latency_ms"], 1)
        assert cells.lines.loc[suite].to_dict() == pytest.approx(
            {"fixed_ms": intercept, "round_trips": slope}
        )


def test_the_post_quantum_shares_are_the_tables(cells):
    table = views.shares(cells.run)
    assert set(table["baseline"]) == {cells.baseline}
    assert_same(cells.share_percent.drop(cells.classical.columns).stack(), table, "share_percent")


def test_the_round_trips_and_the_segments_are_the_tables(cells):
    table = cells.run.table("round_trips")
    table["segments"] = table[["client_flight_segments", "server_flight_segments"]].max(axis="columns")
    assert len(cells.flights) == len(table)
    assert_same(cells.flights["round_trips"], table, "round_trips")
    assert_same(cells.flights["segments"], table, "segments")


def test_the_packets_are_the_tables(cells):
    assert_same(cells.packets.stack(), network.packets_table(cells.run, cells.abbasi).data, "data_packets")


def test_the_shares_on_time_are_the_loss_tables(cells):
    shown = cells.totals.set_index(["suite", "loss_percent"])["on_time_percent"]
    assert_same(shown, network.loss_table(cells.run).data, "on_time_percent")


def test_the_logistic_fits_and_their_intervals_are_the_tables(cells):
    assert list(cells.odds.index) == ["3", "10", "all"]
    assert_odds_are_the_tables(cells)
    for level in ("3", "10"):
        fit = cells.run.table("size_fit").set_index("loss_percent").loc[level]
        rows = cells.lossy.query(f"loss_percent == {level}")
        odds = rows["fitted_percent"] / (100 - rows["fitted_percent"])
        assert list(odds) == pytest.approx(
            list(np.exp(fit["intercept"]) * fit["odds_ratio"] ** rows["doublings"])
        )


def test_only_a_swept_factor_has_a_sweep(cells):
    with pytest.raises(pqlab.PqlabError, match="delay_ms"):
        cells.run.sweep("delay")


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"kems": "X25519", "delay_ms": 0},
        {"kems": "X25519", "delay_ms": [20, 30], "loss_percent": [0, 5], "timeout_s": 0.01},
        {"kems": ["X25519", "HQC-128"], "loss_percent": 15, "concurrency": 20, "timeout_s": 0.3},
    ],
    ids=["one trial", "no handshake completes", "a fit through two trials"],
)
def test_the_cells_take_any_run(settings, tmp_path):
    require_user_namespaces()
    small = {"signatures": "ECDSA", "repetitions": 1, "attempts": 1, "warmup_attempts": 0, "telemetry": False}
    run = pqlab.run("network", out=tmp_path / "run", shaper="relay", **small, **settings)
    cells = run_cells(NOTEBOOK, run_folder=str(run.folder))
    assert cells.lines.empty
    assert_odds_are_the_tables(cells)
