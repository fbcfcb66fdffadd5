"""What the cells of the sidecar notebook compute is what the paper's tables hold."""

import pytest
from support.notebook_cells import drawn_bars, run_cells
from support.sidecar_runs import REFERENCE_SIDECAR, with_altered_rows, with_failures


def run_notebook():
    return run_cells("41-analyse-sidecar", run_folder=str(REFERENCE_SIDECAR))


def in_one_replicate(rows):
    return rows.assign(replicate=1)


def in_unequal_replicates(rows):
    return rows.assign(replicate=rows["repetition"].clip(upper=2))


@pytest.fixture(scope="module", params=["one replicate", "unequal replicates"])
def cells(request):
    with pytest.MonkeyPatch.context() as patch:
        with_altered_rows(
            patch, in_one_replicate if request.param == "one replicate" else in_unequal_replicates
        )
        cells = run_notebook()
        assert cells.trials["replicate"].nunique() == (1 if request.param == "one replicate" else 2)
        yield cells


def by_variant(table, connection):
    table = table[table["connection"] == connection]
    assert len(table) > 0
    suite = table["kem"] + " + " + table["signature"]
    return table.set_index(table.get("deployment", "pqc_sidecar") + ": " + suite + ", CA " + table["ca"])


def interval(cell, metric):
    return pytest.approx((cell[f"{metric}_ci_low"], cell[f"{metric}_ci_high"]))


def assert_same_differences(shown, table):
    expected = table[["added_ms", "added_ms_ci_low", "added_ms_ci_high"]]
    assert list(shown.index) == list(expected.index)
    assert shown.to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.slow
def test_the_quartiles_and_the_bars_of_latency_are_the_summarys(cells):
    bars = drawn_bars(cells.latency_plot)
    for variant, cell in by_variant(cells.run.table("summary"), cells.connection).iterrows():
        quartiles_ms = list(cell[["q1_ms", "median_ms", "q3_ms"]])
        assert list(cells.quartiles_ms.loc[variant]) == pytest.approx(quartiles_ms)
        assert bars[variant] == [interval(cell, "mean_of_medians_ms")]


def test_the_paired_intervals_and_their_bars_are_the_overhead_tables(cells):
    table = by_variant(cells.run.table("overhead").query("over == 'native'"), cells.connection)
    assert_same_differences(cells.added_ms, table)
    bars = drawn_bars(cells.added_plot)
    for variant, cell in table.iterrows():
        assert bars[variant] == [interval(cell, "added_ms")]


def test_the_operations_are_the_tables(cells):
    for variant, cell in by_variant(cells.run.table("operations"), cells.connection).iterrows():
        assert cells.operation_ms.loc[variant, cell["operation"]] == pytest.approx(cell["median_ms"])


def test_the_proxy_time_and_its_bars_are_the_summarys(cells):
    bars = drawn_bars(cells.proxy_plot)
    table = by_variant(cells.run.table("summary").query("deployment != 'native'"), cells.connection)
    assert cells.proxy_ms.to_numpy() == pytest.approx(
        table[["client_proxy_ms", "server_proxy_ms"]].to_numpy()
    )
    for variant, cell in table.iterrows():
        assert bars[variant] == [interval(cell, "server_proxy_ms")]


def test_what_a_stronger_ca_adds_is_the_tables(cells):
    table = by_variant(cells.run.table("ca_levels").query("ca != against"), cells.connection)
    assert_same_differences(cells.added_by_ca_ms, table)


@pytest.mark.parametrize(
    ("kept", "differences"),
    [
        ("deployment == 'tls_sidecar' and connection == 'fresh' and repetition == 1", 0),
        ("deployment == 'native'", 0),
        ("deployment == 'pqc_sidecar' and repetition == 1", 2),
    ],
)
def test_the_cells_take_a_run_of_fewer_trials(kept, differences, monkeypatch):
    with_altered_rows(monkeypatch, lambda rows: rows.query(kept))
    added_ms = run_notebook().added_ms
    assert len(added_ms) == differences
    assert added_ms["low"].isna().all()


@pytest.mark.slow
def test_a_failed_trial_leaves_its_block_out_of_the_pairs(monkeypatch):
    run = with_failures(monkeypatch, "deployment == 'native' and repetition == 2")
    cells = run_notebook()
    table = by_variant(run.table("overhead").query("over == 'native'"), cells.connection)
    assert set(table["repetitions"]) == {run.trials()["repetition"].nunique() - 1}
    assert_same_differences(cells.added_ms, table)


@pytest.mark.slow
def test_the_cells_take_a_run_whose_requests_all_failed(monkeypatch):
    with_failures(monkeypatch, "trial > 0")
    cells = run_notebook()
    assert cells.quartiles_ms.isna().all(axis=None)
    assert cells.added_ms.empty
