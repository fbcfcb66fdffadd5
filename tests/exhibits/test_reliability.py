"""What captions and paragraphs say of replicates, the noise floor and disturbance."""

import re

import pandas as pd
import pytest
from support.paths import DATA, FORMAT_2, REFERENCE

import pqlab
from pqlab import report
from pqlab.analysis.disturbance import OTHER_PROGRAMS, STEAL
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.design import design_table
from pqlab.exhibits.reliability import cautions_text
from pqlab.results.disturbance import Disturbance
from pqlab.text.formatting import estimate
from pqlab.text.plain import render

SETTINGS = {
    "kems": ["P-256", "HQC-128"],
    "signatures": "ECDSA-P-256",
    "concurrency": 1,
    "replicates": 2,
    "repetitions": 3,
    "replacement_blocks": 0,
    "energy_window_s": 0.3,
}


def with_signs(folder, signs_by_block):
    """Open a run as if exactly these blocks had been disturbed, however busy the machine was."""
    run = pqlab.load(folder)
    blocks = {trial.repetition for trial in run.stored.all_trials}
    run.disturbance = Disturbance(run.stored.all_trials, {block: [] for block in blocks} | signs_by_block)
    return run


def first_page(runs):
    return cautions_text(runs).paragraphs["first page"]


@pytest.fixture(scope="module")
def replicated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicated")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("PQLAB_SYSFS", str(folder / "no-sysfs"))
        pqlab.run("handshakes", testbed="local", out=folder / "run", **SETTINGS)
    return folder / "run"


@pytest.mark.fast
@pytest.mark.parametrize(
    ("basis", "sentence"),
    [
        (Basis(1, 3, 3), "Bars are so within one replicate, over 3 trials."),
        (Basis(5, 40, 45), "Bars are so across 5 replicates, over 40 to 45 trials a cell."),
        (Basis(5, 2, 5), "Bars are so across up to 5 replicates, over 2 to 5 trials a cell."),
        (Basis(None, 4, 4, "run"), "Bars are so over 4 runs."),
        (Basis(1, 1, 1, "search"), "No cell has a second search, so there are no intervals."),
    ],
)
def test_a_caption_says_what_its_intervals_hold_for(basis, sentence):
    assert basis.sentence("Bars are so") == sentence


@pytest.mark.fast
def test_a_paragraph_says_so_in_its_last_sentence_with_an_interval():
    basis = Basis(1, 3, 3)
    assert basis.added_to("It took 1.5 [1.2, 1.9] ms at 2.5 W. Nothing failed.") == (
        "It took 1.5 [1.2, 1.9] ms at 2.5 W; the interval holds within one replicate, over 3 trials. Nothing failed."
    )
    assert basis.added_to("Nothing failed.") == "Nothing failed."


@pytest.mark.fast
@pytest.mark.parametrize(
    ("scopes", "note"),
    [(["across replicates"], " across replicates"), (["across replicates", "within one replicate"], "")],
)
def test_the_note_under_a_printed_table_gives_the_scope_that_all_rows_share(scopes, note):
    table = pd.DataFrame({"interval_scope": scopes}).assign(x=2.0, x_ci_low=1.5, x_ci_high=3.0)
    text = "".join(render(table, "text"))
    assert text.endswith(f"[ ] gives a 95% interval{note}\n")
    assert all(scope in text for scope in scopes)


@pytest.mark.fast
def test_the_first_page_names_each_disturbed_run_its_cause_and_its_blocks():
    runs = {
        "handshakes": with_signs(REFERENCE, {1: [STEAL], 3: [OTHER_PROGRAMS]}),
        "quiet": with_signs(REFERENCE, {}),
        "old": pqlab.load(FORMAT_2 / "handshakes"),
    }
    text = first_page(runs)
    assert "The handshakes run was disturbed by steal time and other programs in 2 of its 5 blocks." in text
    assert "not recorded for the old run" in text
    assert "quiet" not in text
    assert "only 1 replicate in the old run" in text


@pytest.mark.fast
def test_a_quiet_run_of_five_replicates_gets_no_caution():
    run = with_signs(REFERENCE, {})
    run.replicate_count = 5
    assert (
        first_page({"handshakes": run})
        == "No run exceeded our limits on throttling and on outside use of the CPU."
    )


@pytest.mark.fast
def test_a_run_that_recorded_no_disturbance_is_not_called_undisturbed():
    old = pqlab.load(FORMAT_2 / "handshakes")
    assert design_table({"old": old}).rows == [["old", "1", "3", "0", "0", "0", "–", "–", "–", "0"]]
    assert not any(report.reliability_text(old).paragraphs.values())
    assert "did not record" in report.with_and_without_table(old).rows[0][0]


@pytest.mark.fast
def test_a_users_study_gets_its_results_with_and_without_a_disturbed_block():
    run = with_signs(DATA / "own-study", {2: [STEAL]})
    table = report.with_and_without_table(run)
    kex, of_all, trials, undisturbed, undisturbed_trials, _ = table.rows[0]
    kept = run.trials().query(f"kex == '{kex}' and repetition != 2")["latency_ms"]
    assert of_all == report.summary_table(run).rows[0][2]
    assert float(undisturbed.split()[0]) == pytest.approx(kept.mean(), abs=0.5)
    assert (trials, undisturbed_trials) == ("3", "2")
    assert "disturbed by steal time in 1 of its 3 blocks" in table.caption


@pytest.mark.slow
@pytest.mark.fast
def test_of_many_cells_the_table_shows_those_that_change_most():
    table = report.with_and_without_table(with_signs(REFERENCE, {2: [STEAL]}))
    shown = sorted(abs(float(row[-1].replace("−", "-"))) for row in table.rows)
    assert len(table.data) > len(shown)
    assert shown == pytest.approx(sorted(table.data["change_percent"].abs())[-len(shown) :], abs=0.051)


@pytest.mark.slow
def test_the_ratios_lead_and_end_with_the_noise_floor(replicated):
    run = with_signs(replicated, {})
    ratio = estimate(run.table("ratios").query("metric == 'latency_ms'").iloc[0], "typical_ratio")
    floor = estimate(run.table("noise_floor").iloc[0], "ratio")
    table = report.ratios_table(run)
    assert [row[:2] for row in table.rows] == [
        ["HQC-128 + ECDSA-P-256", ratio],
        ["Noise floor: P-256 + ECDSA-P-256", floor],
    ]
    assert "across 2 replicates, over 6 trials a cell" in table.caption
    abstract = report.latency_text(run).paragraphs["abstract"]
    assert abstract.index(ratio) < abstract.index("mean latency")
    assert floor in report.reliability_text(run).paragraphs["noise floor"]


@pytest.mark.slow
def test_the_lead_ratio_is_also_given_without_a_disturbed_block(replicated):
    run = with_signs(replicated, {1: [STEAL]})
    others = run.without_disturbed().table("ratios").query("metric == 'latency_ms'").iloc[0]
    text = report.latency_text(run)
    assert text.numbers["least undisturbed ratio"] == estimate(others, "typical_ratio")
    assert text.paragraphs["typical"].endswith("across 2 replicates, over 5 trials a cell.")


def test_the_method_follows_the_design_and_counts_energy_windows_apart(replicated):
    run = with_signs(replicated, {})
    design = report.setup_text(run).paragraphs["design"]
    assert re.search(r"2 replicates of 3 timing blocks and \d energy blocks? each", design)
    windows = run.table("summary")["energy_trials"].max()
    caption = report.end_to_end_table(run).caption
    assert "across 2 replicates, over 6 trials a cell." in caption
    assert f"over {windows} energy windows a cell" in caption


def test_advice_that_names_the_command_to_extend_a_run_holds_no_path(replicated, monkeypatch):
    run = pqlab.load(replicated)
    monkeypatch.setattr(run, "warnings", lambda: [f"it is noisy. So {run.size.remedy('replicates', 5)}."])
    paragraphs = report.setup_text(run).paragraphs
    assert paragraphs["advice"].endswith("It is noisy. So run pqlab extend RUN --set replicates=5.")
    assert paragraphs["limits"].endswith("It is noisy.")


def test_a_chosen_baseline_is_not_given_the_noise_floor_of_another(replicated):
    chosen = pqlab.load(replicated, baseline="hqc128+ecdsa-p256")
    assert "the run's own baseline twice" in report.reliability_text(chosen).paragraphs["noise floor"]
    assert "the baseline twice" in report.reliability_text(pqlab.load(replicated)).paragraphs["noise floor"]
