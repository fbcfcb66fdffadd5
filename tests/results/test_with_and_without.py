"""Results with and without the disturbed blocks. The rows are the reference runs', under made-up labels."""

import pandas as pd
import pytest
from support.intervals import assert_sound_intervals, relabelled_reference
from support.projects import make_project

import pqlab
from pqlab import PqlabError
from pqlab.results.with_and_without import side_by_side

GROUPED = """
    from pqlab.study import Grid, Study, table


    class Grouped(Study):
        class Parameters(Study.Parameters):
            word: Grid[str] = ["ab"]

        def measure(self, lab, trial):
            yield {"size_bytes": trial.repetition}


    @table
    def trials(run):
        rows = run.table("attempts").groupby(["word", "repetition"], observed=True)["size_bytes"].mean()
        return rows.reset_index().assign(attempted=1, completed=1)


    @table
    def extremes(run):
        return run.trials()[["word"]].head(1).assign(size=2, size_ci_low=1, size_ci_high=4)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "study", ["handshakes", "harness", "load", "network", "primitives", "registration", "sidecar"]
)
def test_every_study_gives_its_results_without_the_disturbed_blocks_and_says_so(study):
    run = relabelled_reference(study, disturbed_blocks={1})
    view = run.without_disturbed()
    assert_sound_intervals(view, "across replicates")

    both = view.table("with_and_without")
    for results, column in ((run, "all_blocks"), (view, "undisturbed")):
        for suffix in ("", "_ci_low", "_ci_high"):
            expected = results.table("summary")[run.lead_column + suffix]
            assert both[column + suffix].tolist() == pytest.approx(expected.tolist(), nan_ok=True)
    assert set(both["trials"] - both["undisturbed_trials"]) == {1}

    assert set(run.headline()["disturbed_trials"]) == {1}
    assert set(run.table("summary")["replicates"]) == {run.replicate_count}
    assert "disturbed_trials" not in view.headline()
    assert set(view.headline()["interval_scope"]) == {"across replicates"}
    assert view.provenance() == f"{run.provenance()} The results leave out 1 disturbed block."
    assert view.setup()["left out"] == "1 disturbed block"
    assert view.setup()["replicates"] == str(run.replicate_count - 1)
    assert any("These results leave those blocks out" in warning for warning in view.warnings())
    assert not any("Every trial is kept" in warning for warning in view.warnings())


@pytest.mark.fast
def test_the_table_is_empty_without_disturbance_and_one_sided_without_a_quiet_block():
    assert relabelled_reference("load", disturbed_blocks=()).table("with_and_without").empty
    both = relabelled_reference("load", disturbed_blocks=range(100)).table("with_and_without")
    assert both["all_blocks"].notna().all()
    assert both["undisturbed"].isna().all()


@pytest.mark.fast
def test_a_summary_of_the_users_own_is_compared_in_its_first_metric():
    of_all = pd.DataFrame({"workers": [1, 2], "size_bytes": [10.0, 20.0]})
    both = side_by_side(
        of_all, pd.DataFrame({"workers": [2], "size_bytes": [15.0]}), ["workers"], "latency_ms"
    )
    assert set(both["metric"]) == {"size_bytes"}
    assert both["change_percent"].tolist() == pytest.approx([float("nan"), -25], nan_ok=True)
    with pytest.raises(PqlabError, match="one row for each cell"):
        side_by_side(of_all, of_all, [], "latency_ms")


@pytest.mark.slow
def test_a_projects_own_tables_get_their_replicates_and_no_scope_that_pqlab_cannot_know():
    make_project(grouped=GROUPED)
    run = pqlab.run("grouped", testbed="local", out="run", repetitions=2, replicates=2, replacement_blocks=0)
    assert run.trials()["replicate"].tolist() == [1, 1, 2, 2]
    assert "disturbed" in run.trials()
    assert run.table("summary")["interval_scope"].tolist() == ["across replicates"]
    assert run.table("extremes")["interval_scope"].tolist() == ["not stated"]
