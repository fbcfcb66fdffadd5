"""What the cells of the notebook on real connections compute is what the paper's tables hold."""

import pytest
from support.notebook_cells import run_cells
from support.paths import REFERENCE

NOTEBOOK = "22-real-connections"


@pytest.mark.slow
def test_the_shares_are_the_tables():
    cells = run_cells(NOTEBOOK)
    table = cells.run.table("reply_shares")
    table["suite"] = table["kem"] + " + " + table["signature"]
    expected = table.set_index(list(cells.share_percent.index.names))["time_share_percent"]
    assert len(expected) > 0
    assert cells.share_percent.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.slow
def test_the_cells_stay_empty_for_a_run_without_replies():
    cells = run_cells(NOTEBOOK, run_folder=str(REFERENCE.with_name("network")))
    assert cells.share_percent.empty
    assert cells.savings.empty
