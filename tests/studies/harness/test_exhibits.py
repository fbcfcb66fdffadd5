"""What is reported of a stored harness run, whether finished or not."""

import pytest
from support.paths import REFERENCE

import pqlab
from pqlab.report import harness

HARNESS = REFERENCE.with_name("harness")


@pytest.fixture(scope="module")
def run():
    return pqlab.load(HARNESS)


def unfinished_copy(run, is_measured):
    """View the run with only the trials whose cell `is_measured` accepts."""
    return run.restricted_to(trial for trial in run.stored.trials if is_measured(trial.cell))


def test_asking_for_the_bootstrap_warns_that_the_intervals_are_t_intervals(run):
    assert "this study has t intervals only" in pqlab.load(HARNESS, intervals="bootstrap").warnings()[-1]
    assert run.interval_warnings() == []


@pytest.mark.parametrize("exhibit", [harness.shape_figure, harness.shape_table])
@pytest.mark.parametrize("other", ["faval2026", "abbasi2025-tls", REFERENCE, HARNESS])
def test_only_a_papers_handshakes_are_shown_as_published(run, exhibit, other):
    with pytest.raises(pqlab.PqlabError, match=r"a paper's handshake figures.*hoque2026"):
        exhibit(run, pqlab.load(other))


def test_a_load_that_a_harness_has_not_had_yet_is_missing_and_no_other_stands_in(run):
    def is_measured(cell):
        if (cell["kem"], cell["signature"]) != run.switched:
            return False
        return cell["harness"] == "baseline" or (cell["harness"] == "process" and cell["concurrency"] == 4)

    table = harness.shape_table(unfinished_copy(run, is_measured), pqlab.load("hoque2026"))
    baseline, process, _published = table.rows
    levels = run.record.parameters["concurrency"]
    assert table.headings[1:3] == [f"C = {min(levels)}", f"C = {max(levels)}"]
    assert "–" not in baseline
    assert process[1:6] == ["–"] * 5
    assert process[-3:] == ["unclear"] * 3


def test_a_run_without_the_switched_suite_yet_says_how_to_go_on(run):
    unfinished = unfinished_copy(run, lambda cell: cell["kem"] == "HQC-128" and cell["concurrency"] == 1)
    with pytest.raises(pqlab.PqlabError, match=r"no finished trial of P-256 \+ ECDSA-P-256 yet. Repeat"):
        harness.shape_text(unfinished)
