"""What the cells of the handshake notebooks compute is what the paper's tables hold."""

import pytest
from support.commands import ONE_CELL
from support.notebook_cells import drawn_bars, run_cells
from support.paths import DATA, REFERENCE

import pqlab

RUNS = [REFERENCE, DATA / "two-replicates", DATA / "stand-in-pis"]


@pytest.fixture(scope="module", params=RUNS, ids=lambda folder: folder.name)
def latency(request):
    return run_cells("11-analyse-handshakes", run_folder=str(request.param))


@pytest.fixture(scope="module", params=[REFERENCE, DATA / "stand-in-pis"], ids=lambda folder: folder.name)
def energy(request):
    return run_cells("12-energy", run_folder=str(request.param))


def by_suite(table, clients=None):
    if clients is not None:
        table = table[table["concurrency"] == clients]
    assert len(table) > 0
    return table.set_index(table["kem"] + " + " + table["signature"])


def interval(cell, metric):
    return pytest.approx((cell[f"{metric}_ci_low"], cell[f"{metric}_ci_high"]))


def test_the_means_and_bars_of_latency_are_the_summarys(latency):
    bars = drawn_bars(latency.latency_plot)
    for suite, cell in by_suite(latency.run.table("summary"), latency.clients).iterrows():
        assert latency.mean_ms.loc[cell["kem"], cell["signature"]] == pytest.approx(cell["latency_ms"])
        assert bars[suite] == [interval(cell, "latency_ms")]


def test_the_typical_ratios_are_the_tables(latency):
    table = by_suite(latency.run.table("ratios").query("metric == 'latency_ms'"), latency.clients)
    assert latency.baseline == table["baseline"].iloc[0]
    shown = latency.typical_ratio.drop(latency.baseline)
    assert shown.to_dict() == pytest.approx(table["typical_ratio"].to_dict())


def test_the_anova_is_the_tables(latency):
    table = latency.run.table("anova").query("metric == 'latency_ms'").set_index("term")
    shown = latency.anova.rename(index={"Residual": "residual"})
    shares = table["eta_squared"].rename(index={"replicate": "block"}).groupby("term").sum()
    assert shown["share"].to_dict() == pytest.approx(shares.to_dict())
    if latency.run.replicate_count > 1:
        assert "PR(>F)" not in shown
    else:
        assert shown["PR(>F)"].to_dict() == pytest.approx(table["p_value"].to_dict(), nan_ok=True)


def test_the_onset_of_saturation_is_the_tables(latency):
    highest = latency.trials["concurrency"].max()
    onsets = by_suite(latency.run.table("saturation"))["onset_concurrency"].fillna(highest)
    assert latency.onset.to_dict() == onsets.to_dict()


def test_the_energy_above_idle_and_its_bars_are_the_summarys(energy):
    metric = "energy_above_idle_mj_per_conn"
    bars = drawn_bars(energy.energy_plot)
    for suite, cell in by_suite(energy.run.table("summary"), energy.clients).iterrows():
        assert list(energy.mean_mj.loc[suite]) == pytest.approx([cell["energy_mj_per_conn"], cell[metric]])
        assert bars[suite] == [interval(cell, metric)]
        assert cell["energy_source"] in energy.energy_plot.get_xlabel()


def test_the_fit_of_energy_to_latency_is_the_tables(energy):
    table = energy.run.table("correlation").set_index("concurrency")
    expected = table.loc[str(energy.clients), ["slope", "intercept", "pearson_r", "spearman_rho"]]
    assert energy.fit == pytest.approx(expected.dropna().to_dict())


def test_only_power_readings_get_a_fit(energy):
    assert bool(energy.fit) == (energy.source == "measured")


def test_a_run_without_energy_gets_no_fit():
    cells = run_cells("12-energy", run_folder=str(DATA / "two-replicates"))
    assert cells.mean_mj.empty
    assert cells.fit == {}


@pytest.mark.slow
def test_the_time_that_5g_adds_is_the_tables():
    cells = run_cells("13-five-g", run_folder=str(REFERENCE.with_name("handshakes-5g")))
    bars = drawn_bars(cells.path_plot)
    for suite, cell in by_suite(cells.run.added_time(cells.lan), cells.clients).iterrows():
        assert cells.mean_ms.loc[suite, "added"] == pytest.approx(cell["added_ms"])
        assert bars[suite] == [interval(cell, "latency_ms"), interval(cell, "lan_latency_ms")]


def test_a_run_off_5g_is_not_called_5g():
    cells = run_cells("13-five-g", run_folder=str(REFERENCE))
    assert list(cells.mean_ms) == ["run"]
    assert [text.get_text() for text in cells.path_plot.get_legend().get_texts()] == ["loopback"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"timeout_s": 0.001, "signatures": "SPHINCS+-128f", "warmup_attempts": 0},
        {"kems": ["X25519", "ML-KEM-512", "HQC-128"], "energy_window_s": 0.4, "repetitions": 6},
    ],
    ids=["one trial", "no handshake completes", "an energy pass"],
)
def test_the_cells_take_any_run(settings, tmp_path):
    run = pqlab.run("handshakes", testbed="local", out=tmp_path / "run", **ONE_CELL | settings)
    for notebook in ("11-analyse-handshakes", "12-energy", "13-five-g"):
        cells = run_cells(notebook, run_folder=str(run.folder))
        assert cells.trials["trial"].is_unique
