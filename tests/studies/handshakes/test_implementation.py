"""How much of each gap is the implementation: the statistics against known answers, and the figure of a real run."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.claims import verdicts_of
from support.figures import faults_of

import pqlab
from pqlab import PqlabError, report
from pqlab.studies.handshakes.analysis.implementation_gaps import implementation_gaps
from pqlab.text.formatting import estimate

BASELINE = ("P-256", "ECDSA-P-256")
# The machine's speed in each block, which pairing must cancel.
DRIFT = np.array([1, 3, 0.5, 2, 10, 1.5, 0.8])


def trials(latencies_ms, replicates=1):
    frames = []
    for kem, of_blocks in latencies_ms.items():
        cell = {"kem": kem, "signature": "ECDSA-P-256", "concurrency": 1, "replicate": replicates}
        frames.append(pd.DataFrame({**cell, "repetition": range(len(of_blocks)), "latency_ms": of_blocks}))
    return pd.concat(frames, ignore_index=True)


def with_interval(row, name):
    return [row[name], row[f"{name}_ci_low"], row[f"{name}_ci_high"]]


@pytest.mark.fast
def test_ratios_are_taken_within_blocks_and_within_an_implementation():
    best = trials({"P-256": DRIFT, "HQC-128": 30 * DRIFT})
    portable = trials({"P-256": 2 * DRIFT, "HQC-128": 30 * DRIFT}).sample(frac=1, random_state=1)
    gaps = implementation_gaps(best, portable, BASELINE).set_index("kem")
    for name, expected in {"best_ratio": 30, "portable_ratio": 15, "gap_change": 0.5, "speed_up": 1}.items():
        assert with_interval(gaps.loc["HQC-128"], name) == pytest.approx([expected] * 3)
    assert gaps.loc["P-256", ["best_ratio", "speed_up"]].tolist() == pytest.approx([1, 2])


@pytest.mark.fast
def test_a_stall_hardly_moves_the_median_and_a_failed_trial_costs_only_its_block():
    slowdowns = np.array([2, 3, 4, 5, 6, 100, np.nan])
    best = trials({"P-256": DRIFT, "HQC-128": DRIFT})
    portable = trials({"P-256": DRIFT, "HQC-128": slowdowns * DRIFT})
    row = implementation_gaps(best, portable, BASELINE).set_index("kem").loc["HQC-128"]
    # Of six values, the median's 95% interval runs from the smallest to the largest.
    assert with_interval(row, "speed_up") == pytest.approx([np.sqrt(4 * 5), 2, 100])
    assert (row["blocks"], row["ratio_method"]) == (6, "median")


@pytest.mark.fast
def test_with_several_replicates_the_interval_is_that_of_their_medians():
    replicates = np.repeat([1, 2, 3], 3)
    changes = np.array([1, 2, 9, 3, 4, 5, 0.1, 8, 9])
    ones = np.ones(9)
    best = trials({"P-256": ones, "HQC-128": 7 * ones}, replicates)
    portable = trials({"P-256": 3 * ones, "HQC-128": 21 * changes}, replicates)
    row = implementation_gaps(best, portable, BASELINE).set_index("kem").loc["HQC-128"]
    ends = np.exp(stats.ttest_1samp(np.log([2, 4, 8]), 0).confidence_interval())
    assert with_interval(row, "gap_change") == pytest.approx([4, *ends])


@pytest.mark.fast
def test_a_run_of_one_implementation_is_told_how_to_measure_both(reference):
    with pytest.raises(PqlabError, match=r"only the best code.*implementation=\[best,portable\]"):
        report.implementation_figure(reference)
    assert "only the best code" in report.implementation_text(reference).paragraphs["absent"]


@pytest.mark.slow
def test_the_figure_and_the_claims_of_a_real_run(tmp_path):
    grid = {"kems": ["X25519", "HQC-128"], "signatures": ["ECDSA-P-256", "ML-DSA-44"], "concurrency": 1}
    brief = {
        "repetitions": 2,
        "replacement_blocks": 0,
        "attempts": 1,
        "min_duration_s": 0,
        "energy_window_s": 0,
    }
    run = pqlab.run(
        "handshakes",
        testbed="local",
        out=tmp_path / "both",
        implementation=["best", "portable"],
        **grid,
        **brief,
    )
    gaps = run.table("implementation_gaps")
    ratios = run.table("ratios").query("metric == 'latency_ms'").merge(gaps, on=["kem", "signature"])
    assert len(ratios) == 6
    for ratio in ratios.to_dict("records"):
        assert ratio[f"{ratio['implementation']}_ratio"] == pytest.approx(ratio["typical_ratio"])

    for width in ("column", "page"):
        made = report.implementation_figure(run, width=width)
        assert faults_of(made.figure) == []
    left, right = made.figure.axes
    drawn = [sorted(axes.collections[0].get_offsets()[:, 0]) for axes in (left, right)]
    assert drawn[0] == pytest.approx(sorted([*gaps["best_ratio"], *gaps["portable_ratio"]]))
    assert drawn[1] == pytest.approx(sorted(gaps["speed_up"]))
    assert {"HQC-128* + ML-DSA-44", "X25519 + ML-DSA-44"} < {
        text.get_text() for text in left.get_yticklabels()
    }
    assert "remain hand-written assembly" in made.caption
    assert "same code" not in report.implementation_figure(run, kems="X25519").caption

    of_hqc = gaps.query("kem == 'HQC-128' and signature == 'ECDSA-P-256'").iloc[0]
    assert report.key_findings_text(run).numbers["code portable ratio"] == estimate(of_hqc, "portable_ratio")

    portable = run.with_implementation("portable")
    assert "on portable code" in report.key_findings_text(portable).paragraphs["families summary"]
    assert "that of the portable code" in report.implementation_text(portable).paragraphs["gaps"]
    assert "ECDSA-P-256 ran assembly without CPU extensions" in report.ratios_table(portable).caption
    assert "not optimised alike" in report.comparison_table(pqlab.compare(run, portable)).caption
    verdict = verdicts_of(portable).loc["signature-outweighs-kem"]
    assert "the best code" in verdict["run_why"]
    assert "judged on portable code" in verdict["here_why"]
