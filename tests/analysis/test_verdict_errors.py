"""How often verdicts err, and which trials their intervals come from. All rows here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from pqlab.analysis import jackknife
from pqlab.analysis.evidence import TRANSFORMS, Evidence, Noise
from pqlab.analysis.verdicts import judge, judge_together
from pqlab.study import claim

pytestmark = pytest.mark.fast


def stated(function, id="a-claim", metric="latency_ms", **fields):
    """Make a claim of a function of the cells' means of its metric, which are indexed by the cell."""

    @claim("A claim", id=id, metric=metric, **fields)
    def number(cells, metric):
        return function(cells.set_index("cell")[metric])

    return number.pqlab_definitions[0]


def one_cell(values, metric="latency_ms", **columns):
    rows = pd.DataFrame({"cell": 0, "repetition": range(len(values)), metric: values, "source": "measured"})
    return rows.assign(**columns)


def mean_claim(**fields):
    return stated(lambda means: means[0], **fields)


def shifted_replicates(random, cell_count):
    """Five replicates of eight blocks. Every cell's true mean is 1, and shifts by 3% between replicates."""
    replicates, blocks, cells = np.indices((5, 8, cell_count))
    logs = random.normal(0, 0.03, (5, 1, cell_count)) + random.normal(0, 0.03, cells.shape)
    columns = {
        "replicate": replicates,
        "repetition": 8 * replicates + blocks,
        "cell": cells,
        "latency_ms": np.exp(logs),
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}).assign(source="measured")


def share_of_wrong_studies(studies):
    """Judge four primary claims that are true but on their thresholds. A study is wrong if it contradicts any."""
    claims = [
        stated(
            lambda means, cell=cell: means[cell] / means[0],
            f"c{cell}",
            scale="ratio",
            at_most=1,
            primary=True,
        )
        for cell in range(1, 5)
    ]
    random = np.random.default_rng(1)
    wrong = 0
    for _ in range(studies):
        trials = shifted_replicates(random, 5)
        wrong += any(
            verdict.verdict == "contradicted" for verdict in judge_together(claims, trials, ["cell"])
        )
    return wrong / studies


@pytest.mark.slow
def test_primary_claims_on_their_thresholds_err_at_most_5_percent_of_the_time():
    assert share_of_wrong_studies(60) <= 0.05


@pytest.mark.parametrize(
    ("fields", "truths"),
    [
        ({"at_most": 1}, [1]),
        ({"at_most": 1}, [1, 1, 1, 1]),
        ({"at_most": 1}, [1, 0.5, 0.5, 0.5]),
        ({"at_least": 1, "at_most": 2, "each": True}, [1, 1, 2, 2]),
    ],
    ids=["one number", "the largest of equals", "the largest by far", "each"],
)
def test_a_claim_on_its_threshold_is_seldom_decided_either_way(fields, truths):
    on_threshold = mean_claim(scale="ratio", **fields)
    random = np.random.default_rng(2)
    decided = []
    for _ in range(1000):
        means = truths * random.lognormal(0, 0.03, (5, len(truths)))
        found = jackknife.standard_errors([np.log((means.sum(axis=0) - means) / 4)])
        noise = Noise(TRANSFORMS["ratio"], found.errors, found.errors, found.freedom)
        test = Evidence(on_threshold, pd.Series(means.mean(axis=0)), [noise]).test()
        if test.p_value <= 0.05:
            decided.append(test.holds)
    assert decided.count(True) <= 50
    assert decided.count(False) <= 50


def test_the_interval_of_the_largest_of_many_equal_means_covers_it():
    of_largest = mean_claim(at_most=1)
    intervals = []
    for blocks in np.random.default_rng(4).normal(1.2, 0.08, (500, 5, 40)):
        found = jackknife.standard_errors([(blocks.sum(axis=0) - blocks) / 4])
        noise = Noise(TRANSFORMS["linear"], found.errors, found.errors, found.freedom)
        intervals.append(Evidence(of_largest, pd.Series(blocks.mean(axis=0)), [noise]).interval())
    assert np.mean([interval.value for interval in intervals]) > 1.26, "noise lifts the largest"
    assert np.mean([interval.low <= 1.2 <= interval.high for interval in intervals]) >= 0.95


def test_the_interval_across_replicates_is_the_t_interval_of_their_means():
    trials = shifted_replicates(np.random.default_rng(3), 1)
    expected = stats.ttest_1samp(trials.groupby("replicate")["latency_ms"].mean(), 1.01)
    verdict = judge(mean_claim(at_most=1.01), trials, ["cell"])
    assert verdict.number[1:] == pytest.approx(expected.confidence_interval())
    assert verdict.p_value == pytest.approx(expected.pvalue)
    assert verdict.replicates == 5


def test_holm_corrects_the_primary_claims_and_leaves_the_others():
    values = [9.0, 10.0, 11.0]
    limits = {"near": 12.6, "nearer": 12.5, "far": 40}
    claims = [mean_claim(id=name, at_most=limit, primary=True) for name, limit in limits.items()]
    *primary, single = judge_together([*claims, mean_claim(at_most=12.6)], one_cell(values), ["cell"])
    p_values = [stats.ttest_1samp(values, limit).pvalue for limit in limits.values()]
    assert [verdict.p_value for verdict in primary] == pytest.approx(
        multipletests(p_values, method="holm")[1]
    )
    assert [verdict.verdict for verdict in primary] == ["inconclusive", "inconclusive", "supported"]
    assert primary[0].simultaneous[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(1 - 0.05 / 3)
    )
    assert single.verdict == "supported"


def with_energy_pass(energies, replicate=1):
    timing = one_cell([1.0, 1.1, 0.9, 1.2, 0.8, 1.0, 1.1, 0.9], purpose="timing")
    energy = one_cell(energies, "energy_mj_per_conn", purpose="energy")
    energy["repetition"] += len(timing)
    rows = pd.concat([timing, energy], ignore_index=True)
    rows["repetition"] += 100 * replicate
    return rows.assign(replicate=replicate, energy_source="measured")


def test_each_pass_gives_the_interval_of_its_own_blocks():
    trials = with_energy_pass([10.0, 11.0, 12.0])
    for metric in ("latency_ms", "energy_mj_per_conn"):
        expected = stats.ttest_1samp(trials[metric].dropna(), 0).confidence_interval()
        verdict = judge(mean_claim(metric=metric, at_most=99), trials, ["cell"])
        assert verdict.number[1:] == pytest.approx(expected)


def test_a_number_from_both_passes_has_the_noise_of_both():
    @claim("A claim", metric="energy_mj_per_conn", at_least=0)
    def difference(cells, metric):
        return (cells[metric] - cells["latency_ms"]).mean()

    trials = with_energy_pass([10.0, 10.1, 10.2])
    number = judge(difference.pqlab_definitions[0], trials, ["cell"]).number
    error = np.hypot(trials["latency_ms"].sem(), trials["energy_mj_per_conn"].sem())
    assert number.high - number.value == pytest.approx(stats.t.ppf(0.975, 2) * error)


def test_one_block_of_energy_gives_no_interval_until_there_are_replicates():
    of_energy = mean_claim(metric="energy_mj_per_conn", at_most=99)
    assert judge(of_energy, with_energy_pass([10.0]), ["cell"]).why == "too few repetitions"
    assert judge(mean_claim(at_most=99), with_energy_pass([10.0]), ["cell"]).verdict == "supported"

    replicates = [with_energy_pass([10.0 + number], number) for number in range(3)]
    unfinished = with_energy_pass([], replicate=3)
    verdict = judge(of_energy, pd.concat([*replicates, unfinished], ignore_index=True), ["cell"])
    assert verdict.number[1:] == pytest.approx(stats.ttest_1samp([10, 11, 12], 0).confidence_interval())
    assert verdict.replicates == 3


def test_a_long_run_costs_no_more_calls_than_a_short_one():
    calls = []

    def counted_mean(means):
        calls.append(means)
        return means[0]

    judge(stated(counted_mean, at_most=99), one_cell(np.linspace(1, 2, 450)), ["cell"])
    assert len(calls) == 1 + jackknife.MOST_GROUPS


@pytest.mark.parametrize(("metric", "whole"), [("failed_percent", 100), ("lost_rate", 1), ("failed", 40)])
@pytest.mark.parametrize("failures", [0, 4, 40])
def test_a_rate_on_which_the_trials_agree_has_binomial_noise(metric, whole, failures):
    trials = one_cell([whole * failures / 40] * 3, metric, attempted=40)
    number = judge(mean_claim(metric=metric, at_most=1), trials, ["cell"]).number
    expected = whole * np.array(proportion_confint(3 * failures, 120, method="beta"))
    assert number[1:] == pytest.approx(expected, abs=1e-9)


def test_no_failure_in_a_few_attempts_shows_no_low_rate():
    below_one_percent = mean_claim(metric="failed_percent", at_most=1)
    for attempts, verdict in {40: "inconclusive", 400: "supported"}.items():
        trials = one_cell([0.0] * 3, "failed_percent", attempted=attempts)
        assert judge(below_one_percent, trials, ["cell"]).verdict == verdict


def test_a_noisy_mean_stays_above_zero_and_a_difference_need_not():
    trials = pd.concat([one_cell([1.0, 2.0, 9.0]), one_cell([1.0, 1.0, 1.0], cell=1)])
    assert judge(mean_claim(at_most=5), trials, ["cell"]).number.low > 0
    assert judge(stated(lambda means: means[0] - means[1], at_most=5), trials, ["cell"]).number.low < 0
    assert judge(stated(lambda means: means[0] - 1, at_most=5), trials, ["cell"]).number.low < 0


@pytest.mark.parametrize("threshold", [0, 0.001])
def test_a_difference_of_another_column_than_the_metric_gets_a_plain_interval(threshold):
    @claim("A claim", metric="latency_ms", at_least=threshold)
    def difference(cells, metric):
        means = cells.set_index("cell")["clock_ms"]
        return means[0] - means[1]

    clock_ms = [1.0, 2.0, 9.0]
    trials = pd.concat([one_cell([1.0] * 3, clock_ms=clock_ms), one_cell([1.0] * 3, clock_ms=1.0, cell=1)])
    verdict = judge(difference.pqlab_definitions[0], trials, ["cell"])
    expected = stats.ttest_1samp(np.array(clock_ms) - 1, 0).confidence_interval()
    assert verdict.verdict == "inconclusive"
    assert (verdict.number.low, verdict.number.high) == pytest.approx(tuple(expected))
