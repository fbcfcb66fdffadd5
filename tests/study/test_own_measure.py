"""A study whose `measure` yields its own rows."""

import math

import pytest
from support.projects import make_project

import pqlab
from pqlab import PqlabError, report
from pqlab.study.yielded_rows import as_attempts

COUNTING = """
    from pqlab.study import Grid, Study


    class Counting(Study):
        class Parameters(Study.Parameters):
            word: Grid[str] = ["ab", "cdef"]

        def measure(self, lab, trial):
            echoed = lab.server.run("echo", "-n", trial.cell["word"]).output
            yield {"size_bytes": len(echoed) + trial.repetition, "battery_power_level": 7}
            yield {"outcome": "lost", "detail": "on purpose", "size_bytes": 1000}
"""


@pytest.mark.slow
def test_yielded_rows_become_trials_and_cells_with_t_intervals():
    make_project(counting=COUNTING)
    run = pqlab.run("counting", testbed="local", out="run")

    summary = run.table("summary")
    # Each cell's trials are n + 1, n + 2 and n + 3, whose standard error is 1/√3. t is 4.3027 at 2 degrees.
    assert list(summary["size_bytes"]) == [4, 6]
    # A positive quantity's interval is taken on its logarithm.
    highs = [mean * math.exp(2.4841 / mean) for mean in (4, 6)]
    assert list(summary["size_bytes_ci_high"]) == pytest.approx(highs, abs=1e-3)
    assert summary[["attempted", "completed"]].to_numpy().tolist() == [[6, 3], [6, 3]]
    assert set(run.table("attempts")["host"]) == {"controller"}

    table = report.summary_table(run)
    # The word "power" in a user's column does not make it an estimate of the host's power.
    assert table.headings[:4] == ["word", "Completed", "Size (bytes)", "battery_power_level"]
    assert "Size in each cell" in report.summary_figure(run).caption


@pytest.mark.slow
def test_a_study_without_a_grid_has_one_cell():
    source = """
        from pqlab.study import Study, claim

        class Single(Study):
            def measure(self, lab, trial):
                return {"latency_ms": 10 + trial.repetition / 100}

        @claim("It is quick", metric="latency_ms", at_most=11)
        def is_quick(cells, metric):
            return cells[metric].mean()
    """
    make_project(single=source)
    run = pqlab.run("single", testbed="local", out="run")
    assert list(run.table("summary")["latency_ms"]) == pytest.approx([10.02])
    assert list(pqlab.claims(run)["run_verdict"]) == ["supported"]
    assert len(report.summary_table(run).rows) == len(report.summary_figure(run).figure.axes) == 1


@pytest.mark.slow
def test_a_study_with_an_energy_pass_takes_each_metric_from_its_own_pass():
    source = """
        import time

        from pqlab.study import Study

        class Passes(Study):
            def cells(self):
                return [{"size": 1}]

            def energy_cells(self):
                return self.cells()

            def measure(self, lab, trial):
                time.sleep(0.15 if trial.purpose == "energy" else 0)
                return {"latency_ms": 1000 if trial.purpose == "energy" else 10}
    """
    make_project(passes=source)
    run = pqlab.run("passes", testbed="local", out="run", repetitions=1)
    cell = run.table("summary").iloc[0]
    assert (cell["latency_ms"], cell["trials"], cell["energy_trials"]) == (10, 1, 1)
    assert cell["energy_mj_per_attempt"] > 0
    assert not any("have no" in warning for warning in run.warnings())


def test_an_error_while_measuring_shows_the_line():
    make_project(counting=COUNTING.replace("len(echoed)", "len(echod)"))
    with pytest.raises(PqlabError, match=r"studies/counting.py, line 10: NameError: name 'echod'"):
        pqlab.run("counting", testbed="local", out="run")


@pytest.mark.fast
@pytest.mark.parametrize(
    ("rows", "says"),
    [
        (None, "returned None"),
        ([], "gave no row"),
        ([1.5], "gave a float"),
        ([{"word": 1}], "the key `word`, which pqlab adds from the cell"),
        ([{"energy_mj_per_attempt": 1}], "which pqlab's tables already have"),
        ([{"latency_ms": "1.5"}], "not all numbers"),
        ([{"size": 1}, {"size": "large"}], "not all numbers"),
        ([{"outcome": True}], "not text"),
    ],
)
def test_rows_that_would_be_misread_are_refused(rows, says):
    with pytest.raises(PqlabError, match=says):
        as_attempts(rows, {"word": "ab"}, "counting")


def test_describe_cannot_replace_an_entry_of_the_manifest():
    describe = """
        def describe(self, lab):
            return {"path": "/usr/bin/openssl"}
    """
    make_project(counting=COUNTING + describe)
    with pytest.raises(PqlabError, match="`describe` gave the key `path`, which the manifest already has"):
        pqlab.run("counting", testbed="local", out="run")


@pytest.mark.slow
def test_a_claim_that_needs_a_cell_in_which_everything_failed_is_inconclusive():
    source = """
        from pqlab.study import Grid, Study, claim

        class Halves(Study):
            class Parameters(Study.Parameters):
                outcome_wanted: Grid[str] = ["ok", "failed"]

            def measure(self, lab, trial):
                yield {"outcome": trial.cell["outcome_wanted"], "latency_ms": 1 + trial.repetition / 100}

        @claim("All are quick", metric="latency_ms", at_most=5)
        def all_are_quick(cells, metric):
            return cells[metric].mean()

        @claim("One is quick", metric="latency_ms", at_most=5)
        def one_is_quick(cells, metric):
            return cells.set_index("outcome_wanted")[metric]["ok"]
    """
    make_project(halves=source)
    verdicts = pqlab.claims(pqlab.run("halves", testbed="local", out="run"))
    assert list(verdicts["run_verdict"]) == ["inconclusive", "supported"]
    assert verdicts["run_why"][0] == "every attempt failed in a cell that it needs"
