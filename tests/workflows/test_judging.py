"""The three questions about a claim, on stored runs: needs, disturbance, replicates, and the words for them."""

import copy
import json

import pandas as pd
import pytest
from support.claims import APART, PI, as_if, verdicts_of, with_rows
from support.commands import pqlab_command
from support.paths import DATA
from support.projects import EXAMPLE, make_project
from support.sidecar_runs import BEFORE_WRAPPERS

import pqlab
from pqlab import report
from pqlab.analysis.disturbance import STEAL
from pqlab.results.disturbance import Disturbance
from pqlab.workflows.claim_words import claims_as_text


@pytest.fixture(scope="module")
def sidecar():
    return pqlab.load(BEFORE_WRAPPERS)


def own_run(options):
    source = EXAMPLE.replace("at_most=1.1", f"at_most=100, {options}")
    make_project(ssh_login=source.replace("Grid, claim", "Grid, Needs, claim"))
    return pqlab.load(DATA / "own-study")


def only_verdict(run):
    (verdict,) = pqlab.claims(run).to_dict("records")
    return verdict


def disturbed(run, blocks):
    edited = copy.copy(run)
    signs = {block: [STEAL] if block in blocks else [] for block in (1, 2, 3)}
    edited.disturbance = Disturbance(run.stored.all_trials, signs)
    return edited


@pytest.mark.fast
def test_a_users_claim_has_needs_too():
    run = own_run('needs=Needs(host="pi", algorithms=["mlkem768x25519-sha256"])')
    verdict = only_verdict(run)
    assert (verdict["run_verdict"], verdict["run_why"]) == ("not comparable", "needs Raspberry Pis")
    assert verdict["here_verdict"] == "holds here too"
    assert report.claims_table(pqlab.claims(run), run).rows[0][-1] == "holds here too (provisional)"

    on_pis = only_verdict(as_if(run, **PI))
    assert (on_pis["run_verdict"], on_pis["run_value"]) == ("supported", verdict["run_value"])


@pytest.mark.fast
def test_one_machine_answers_neither_question_about_a_network():
    run = own_run("network=True")
    verdict = only_verdict(run)
    assert verdict["run_verdict"] == verdict["here_verdict"] == "not comparable"
    assert "both ends were one machine" in verdict["run_why"]
    assert only_verdict(as_if(run, "lan", **APART))["run_verdict"] == "supported"


@pytest.mark.slow
@pytest.mark.fast
def test_a_verdict_must_hold_without_the_disturbed_blocks_too(sidecar):
    make_project(
        sidecar="""
        from pqlab.study import claim

        @claim("It is slow", metric="median_ms", at_least=2)
        def slow(cells, metric):
            return cells[metric].mean()
        """
    )
    one_block = sidecar.claim_rows().query("repetition == 1")

    def verdict_if_undisturbed_blocks_take(quiet_ms):
        blocks = []
        for number in range(1, 21):
            latency_ms = (quiet_ms if number <= 3 else 10) + number / 100
            blocks.append(one_block.assign(repetition=number, median_ms=latency_ms))
        run = with_rows(disturbed(sidecar, {3}), pd.concat(blocks, ignore_index=True))
        run.without_disturbed = lambda: with_rows(sidecar, pd.concat(blocks[:3], ignore_index=True))
        return verdicts_of(run).loc["slow"]

    assert verdict_if_undisturbed_blocks_take(5)["run_verdict"] == "supported"
    only_when_disturbed = verdict_if_undisturbed_blocks_take(1)
    assert only_when_disturbed["run_verdict"] == "inconclusive"
    assert only_when_disturbed["run_why"] == "the undisturbed blocks alone give another verdict"
    assert only_when_disturbed["run_value"] == pytest.approx(8.755)


@pytest.mark.fast
def test_a_wholly_disturbed_run_decides_timing_only_provisionally(sidecar):
    make_project(
        sidecar="""
        from pqlab.study import claim

        @claim("It is small", metric="tls_bytes_per_request", at_most=1e6)
        def small(cells, metric):
            return cells[metric].mean()

        @claim("It is quick", metric="median_ms", at_most=1e6)
        def quick(cells, metric):
            return cells[metric].mean()
        """
    )
    verdicts = verdicts_of(disturbed(sidecar, {1, 2, 3}))
    outcomes = verdicts.loc[["small", "quick"], ["run_verdict", "run_why", "provisional"]]
    assert outcomes.to_numpy().tolist() == [
        ["supported", "", False],
        ["supported", "too few blocks are undisturbed to confirm it", True],
    ]


@pytest.mark.fast
@pytest.mark.parametrize(
    ("replicates", "provisional", "scope"),
    [(1, True, "within one replicate"), (4, True, "across replicates"), (5, False, "across replicates")],
)
def test_timing_is_provisional_below_five_replicates(sidecar, replicates, provisional, scope):
    rows = sidecar.claim_rows()
    copies = [
        rows.assign(replicate=number, median_ms=rows["median_ms"] + number) for number in range(replicates)
    ]
    verdicts = pqlab.claims(with_rows(sidecar, pd.concat(copies, ignore_index=True)))
    verdicts = verdicts[verdicts["id"] == "within-nas-timers"]
    assert verdicts[["provisional", "interval_scope"]].to_numpy().tolist() == [[provisional, scope]]

    table = report.claims_table(verdicts)
    assert scope in table.caption
    for words in (
        claims_as_text(verdicts),
        table.rows[0][-1],
        report.claims_text(verdicts).paragraphs["abstract"],
    ):
        assert ("provisional" in words) == provisional


@pytest.mark.fast
def test_the_sentences_keep_the_three_questions_apart(sidecar):
    paragraphs = report.claims_text(pqlab.claims(sidecar)).paragraphs
    assert (
        "own tables, 6 are supported, 2 are contradicted and 2 are not checkable." in paragraphs["abstract"]
    )
    assert (
        "On our runs, 1 is inconclusive, 7 are not comparable and 2 are not measured."
        in paragraphs["abstract"]
    )
    assert "not comparable, 2 hold here too and 2 are inconclusive." in paragraphs["abstract"]
    assert paragraphs["tables"].startswith("A paper's own tables contradict 2 claims.")


@pytest.mark.slow
def test_the_command_starts_with_the_study_that_has_a_run():
    rows = json.loads(pqlab_command("claims", BEFORE_WRAPPERS, "--format", "json").stdout)
    assert list(dict.fromkeys(row["study"] for row in rows)) == [
        "sidecar",
        "handshakes",
        "network",
        "primitives",
        "load",
    ]
    assert all(row["section"] for row in rows)
