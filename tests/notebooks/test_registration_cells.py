"""What the cells of the registration notebook compute is what the paper's tables hold."""

import pytest
from support.notebook_cells import drawn_bars, run_cells
from support.registration_runs import ONE_DELAY, altered, failing, only, waiting

NOTEBOOK = "46-analyse-registration"


@pytest.fixture(scope="module")
def cells():
    return run_cells(NOTEBOOK)


def summary_of(cells, condition):
    """The summary's cells that the notebook keeps, by the names that it gives them."""
    summary = cells.run.table("summary").query(f"completed == attempted and n2 == 'direct' and {condition}")
    names = cells.trials[[*cells.cell, "variant"]].drop_duplicates()
    return summary.merge(names, on=cells.cell).set_index(["variant", "connection"])


def assert_same(computed, expected):
    assert sorted(computed.index) == sorted(expected.index)
    assert computed.to_numpy() == pytest.approx(expected.loc[computed.index].to_numpy(), nan_ok=True)


@pytest.mark.slow
def test_the_outcomes_are_the_summarys(cells):
    summary = cells.run.table("summary")
    assert cells.outcomes.sum() == summary["attempted"].sum()
    assert cells.outcomes.xs("ok", level="outcome").sum() == summary["completed"].sum()


@pytest.mark.slow
def test_the_waits_their_bars_and_the_costs_are_the_summarys(cells):
    expected = summary_of(cells, "burst == 1 and delay_ms == 0")
    assert_same(cells.waits_ms, expected[cells.waits_ms.columns])
    assert_same(cells.costs, expected[[f"{name}_per_registration" for name in cells.counts]])
    bars = drawn_bars(cells.wait_plot)
    for (variant, _), row in expected.iterrows():
        assert pytest.approx((row["latency_ms_ci_low"], row["latency_ms_ci_high"])) in bars[variant]


def test_the_waits_under_delay_are_the_summarys(cells):
    for delay_ms, waits_ms in cells.by_delay_ms.items():
        assert_same(
            waits_ms.dropna(), summary_of(cells, f"burst == 1 and delay_ms == {delay_ms}")["latency_ms"]
        )


def test_the_rates_and_the_overflows_are_the_summarys(cells):
    columns = ["registrations_per_s", "listen_overflows"]
    assert_same(cells.bursts[columns], summary_of(cells, "burst == burst.max() and delay_ms == 0")[columns])


@pytest.mark.slow
def test_a_cell_with_one_failed_ue_is_left_out(monkeypatch):
    one_ue = failing("deployment == 'plain' and repetition == 1 and wave == 1 and ue == 1")
    altered(monkeypatch, only(ONE_DELAY), waiting("40 + ue"), one_ue)
    assert set(run_cells(NOTEBOOK).whole["deployment"]) == {"native", "tls_sidecar", "pqc_sidecar"}


@pytest.mark.slow
def test_the_cells_run_if_every_ue_failed(monkeypatch):
    altered(monkeypatch, only(ONE_DELAY), failing("ue > 0"))
    assert run_cells(NOTEBOOK).waits_ms.empty
