"""A contrast's verdicts, against known answers and by seeded simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW
from support.blocks import pairs_of, simulated_pairs

from pqlab.analysis.contrast_verdicts import judge
from pqlab.analysis.pairing import Pairs, holm

pytestmark = pytest.mark.fast

WOBBLE = np.array([1, 1.002, 0.997, 1.001, 0.999, 1.003, 0.998, 1.0005, 0.9995])
SIMULATIONS = 600
# Three standard errors of a simulated rate whose truth is 5%.
MOST_ERRORS = 0.05 + 3 * math.sqrt(0.05 * 0.95 / SIMULATIONS)


def judged(pairs, metric="latency_ms", margin_percent=5):
    (judgement,) = judge([pairs], metric, margin_percent)
    return judgement


def test_holms_correction_is_that_of_statsmodels_and_skips_what_was_not_tested():
    p_values = [0.04, 0.001, 0.03, 0.6, 0.03, 0.9]
    adjusted = holm([math.nan, *p_values])
    assert math.isnan(adjusted[0])
    assert list(adjusted[1:]) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_trials_are_paired_by_block_and_a_block_that_lacks_a_side_is_left_out():
    a = pd.DataFrame({"repetition": [3, 1, 2, 4], "replicate": [2, 1, 1, 2], "ms": [30, 10, math.nan, 40]})
    b = pd.DataFrame({"repetition": [1, 2, 3], "replicate": [1, 1, 2], "ms": [1, 2, 3]})
    pairs = Pairs.of(a, b, "ms")
    assert (list(pairs.a), list(pairs.b), list(pairs.replicates)) == ([10, 30], [1, 3], [1, 2])


def test_the_p_values_are_those_of_t_tests_on_the_replicates_medians():
    rng = np.random.default_rng(1)
    rows = [simulated_pairs(rng, ratio, replicates=5, blocks=9) for ratio in (1, 1.03, 1.3)]
    medians = [np.median(np.log(pairs.a / pairs.b).reshape(5, 9), axis=1) for pairs in rows]
    limit = math.log(1.1)
    of_difference = [stats.ttest_1samp(values, 0).pvalue for values in medians]
    of_equivalence = [DescrStatsW(values).ttost_mean(-limit, limit)[0] for values in medians]

    judgements = judge(rows, "latency_ms", 10)

    assert [row.p_value for row in judgements] == pytest.approx(of_difference)
    assert [row.p_adjusted for row in judgements] == pytest.approx(holm(of_difference))
    assert [row.p_equivalence for row in judgements] == pytest.approx(holm(of_equivalence))


@pytest.mark.parametrize(
    ("ratio", "verdict"), [(1.3, "higher"), (0.7, "lower"), (1, "equivalent"), (1.02, "equivalent")]
)
def test_a_clear_result_survives_a_stall(ratio, verdict):
    a = ratio * WOBBLE
    a[3] *= 20
    assert judged(pairs_of(a, np.ones(9))).verdict == verdict


def test_a_certain_difference_is_equivalent_only_within_the_margin():
    pairs = pairs_of(1.02 * WOBBLE, np.ones(9))
    assert judged(pairs).p_adjusted < 1e-4
    assert judged(pairs, margin_percent=1).verdict == "higher"


def test_a_difference_needs_the_adjusted_p_and_the_interval():
    barely = pairs_of(np.exp([0.2, 0.3, 0.4]), np.ones(3))
    assert judged(barely).verdict == "higher"
    assert {row.reason for row in judge([barely] * 3, "latency_ms", 5)} == {
        "it looks higher, but the adjusted p allows chance"
    }
    one_block_disagrees = judged(pairs_of([2, 2.1, 2.2, 2.05, 2.15, 0.9], np.ones(6)))
    assert one_block_disagrees.p_adjusted < 0.05
    assert one_block_disagrees.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("a", "b", "verdict", "reason"),
    [
        ([900] * 3, [700] * 3, "higher", ""),
        ([700] * 3, [700] * 3, "equivalent", ""),
        ([4, 5, 4.5], [0, 0, 0], "higher", ""),
        ([-9, -9.1, -8.9], [-3, -3.2, -3], "lower", ""),
        ([-9, -9.01, -8.99], [-9, -9, -9], "equivalent", ""),
        ([100] * 7 + [20] * 2, [100] * 9, "inconclusive", "neither"),
        ([0, 0, 0], [0, 0, 0], "inconclusive", "both sides are zero"),
        ([5], [1], "inconclusive", "too few blocks"),
        ([], [], "inconclusive", "no block has a value"),
    ],
)
def test_constants_zeros_negative_values_and_too_few_blocks(a, b, verdict, reason):
    judgement = judged(pairs_of(a, b))
    assert judgement.verdict == verdict
    assert reason in judgement.reason
    assert bool(judgement.reason) == (verdict == "inconclusive")


def test_a_share_that_is_the_same_in_a_few_blocks_may_be_so_by_chance():
    assert judged(pairs_of([100] * 3, [100] * 3), "on_time_percent").verdict == "inconclusive"
    assert judged(pairs_of([100] * 9, [100] * 9), "on_time_percent").verdict == "equivalent"
    assert judged(pairs_of([100] * 3, [50] * 3), "on_time_percent").p_value == pytest.approx(2 / 2**3)


def test_a_size_that_never_varies_is_judged_however_disturbed_the_run():
    assert judged(pairs_of([900] * 3, [700] * 3, disturbed=range(3)), "bytes_sent").verdict == "higher"


def test_a_verdict_must_hold_with_and_without_the_disturbed_blocks():
    a = np.concatenate([WOBBLE[:4], 2 * np.tile(WOBBLE, 3)])
    b = np.ones(len(a))
    assert judged(pairs_of(a, b, disturbed=[0, 1])).verdict == "higher"
    only_when_disturbed = judged(pairs_of(a, b, disturbed=range(4, len(a))))
    assert only_when_disturbed.verdict == "inconclusive"
    assert only_when_disturbed.reason == "higher with every block, but equivalent without the disturbed ones"
    unchecked = judged(pairs_of(a, b, disturbed=range(2, len(a))))
    assert (unchecked.verdict, unchecked.reason) == ("higher", "too few blocks are undisturbed to confirm it")


def test_undisturbed_blocks_of_one_replicate_confirm_nothing_across_several():
    pairs = pairs_of(2 * np.tile(WOBBLE, 2), np.ones(18), np.repeat([1, 2], 9), disturbed=range(9))
    assert pairs.undisturbed_ratio().value == pytest.approx(2, rel=0.01)
    assert math.isnan(pairs.undisturbed_ratio().low)
    assert "too few blocks are undisturbed" in judged(pairs).reason


@pytest.mark.slow
@pytest.mark.parametrize(("replicates", "blocks"), [(1, 3), (1, 9), (5, 9)])
def test_without_a_difference_at_most_one_contrast_in_twenty_finds_any(replicates, blocks):
    rng = np.random.default_rng(2)
    errors = 0
    for _ in range(SIMULATIONS):
        rows = [simulated_pairs(rng, 1, replicates, blocks) for _ in range(3)]
        # So small a margin that equivalence hides no false difference.
        errors += any(row.verdict in ("higher", "lower") for row in judge(rows, "latency_ms", 0.01))
    assert errors / SIMULATIONS <= MOST_ERRORS


@pytest.mark.parametrize(
    ("replicates", "blocks", "ratio", "metric"),
    [(1, 9, 1.05, "latency_ms"), (5, 9, 1 / 1.05, "latency_ms"), (5, 9, 1.05, "added_ms")],
)
def test_at_the_margin_at_most_one_contrast_in_twenty_finds_equivalence(replicates, blocks, ratio, metric):
    rng = np.random.default_rng(3)
    rows = [simulated_pairs(rng, ratio, replicates, blocks) for _ in range(SIMULATIONS)]
    assert np.mean([judged(pairs, metric).verdict == "equivalent" for pairs in rows]) <= MOST_ERRORS


def test_five_replicates_find_a_difference_of_a_quarter_despite_stalls():
    rng = np.random.default_rng(4)
    verdicts = [judged(simulated_pairs(rng, 1.25, replicates=5, blocks=9)).verdict for _ in range(100)]
    assert verdicts.count("higher") >= 95
