"""Each study's intervals take the replicate as their unit. All the data here is synthetic.

Blocks agree closely within a replicate, and the replicates differ. An interval over the blocks would be far too
narrow, and the right one is that of the replicates' five values.
"""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pqlab.analysis import estimates, precision
from pqlab.studies.handshakes.analysis import path_parts, variance
from pqlab.studies.handshakes.analysis.saturation import find_saturation
from pqlab.studies.harness import analysis as harness
from pqlab.studies.load import analysis as load
from pqlab.studies.network.analysis import effects, reliability
from pqlab.studies.network.analysis.cells import CELL as NETWORK_CELL
from pqlab.studies.network.columns import PLAIN
from pqlab.studies.primitives.analysis.ratios import slowdown
from pqlab.studies.sidecar.analysis import contrasts as sidecar
from pqlab.tls.analysis import breakdown

pytestmark = pytest.mark.fast

SHIFTS = np.array([0.8, 0.9, 1, 1.1, 1.2])
BLOCKS = 8
MARGIN = stats.t.ppf(0.975, 4) * stats.sem(SHIFTS)
SUITE = {"kem": "X25519", "signature": "ECDSA-P-256"}
NETWORK = {**dict.fromkeys(NETWORK_CELL, 0), **PLAIN, **SUITE}


@pytest.fixture
def blocks():
    """A row for each block, with its replicate's shift."""
    replicates = np.repeat(np.arange(1, 6), BLOCKS)
    rows = pd.DataFrame({"replicate": replicates, "repetition": np.arange(len(replicates)) + 1})
    return rows.assign(shift=SHIFTS[replicates - 1])


def assert_interval(table, metric, low, high):
    (row,) = table.to_dict("records")
    assert (row[f"{metric}_ci_low"], row[f"{metric}_ci_high"]) == pytest.approx((low, high))
    assert row["interval_scope"] == "across replicates"


def assert_positive_interval(table, metric):
    assert_interval(table, metric, math.exp(-MARGIN), math.exp(MARGIN))


def test_the_plateau_of_a_saturated_server(blocks):
    levels = [
        blocks.assign(**SUITE, concurrency=clients, throughput_kb_s=blocks["shift"]) for clients in (4, 8)
    ]
    assert_positive_interval(find_saturation(pd.concat(levels)), "throughput_kb_s")


def test_the_parts_of_a_latency_are_positive_but_the_rest_is_signed(blocks):
    trials = blocks.assign(
        cell=1, handshakes=1, latency_ms=9, **dict.fromkeys(breakdown.PARTS, blocks["shift"])
    )
    parts = breakdown.summarise_parts(trials.to_dict("records"), ["cell"])
    assert_positive_interval(parts, "sign_ms")
    assert_interval(parts, "rest_ms", 1 - MARGIN, 1 + MARGIN)


def test_the_time_that_5g_adds(blocks):
    lan = blocks.assign(**SUITE, concurrency=1, latency_ms=2.0, loss_ms=0.0, transit_ms=1.0)
    five_g = lan.assign(latency_ms=2 + lan["shift"], ue_ms=lan["shift"], gnb_ms=0.0, upf_ms=0.0)
    added = path_parts.added_time(five_g, lan)
    assert_interval(added, "added_ms", 1 - MARGIN, 1 + MARGIN)
    assert_positive_interval(added, "ue_ms")
    against_one = path_parts.added_time(five_g, lan[lan["replicate"] == 1])
    assert against_one["interval_scope"].item() == "within one replicate"


def test_the_growth_of_latency_with_the_clients(blocks):
    levels = [
        blocks.assign(concurrency=clients, latency_ms=clients ** blocks["shift"]) for clients in (4, 20)
    ]
    assert harness.growth_exponent(pd.concat(levels)) == pytest.approx((1, 1 - MARGIN, 1 + MARGIN))


def test_the_highest_rate_has_no_interval_if_only_one_replicate_found_one(blocks):
    searches = blocks.assign(**SUITE, attempted=1, completed=1, next_per_s=2, highest_share_percent=50)
    searches = searches.assign(handshakes_per_s=blocks["shift"], highest_per_s=blocks["repetition"])
    searches["highest_per_s"] = searches["highest_per_s"].where(searches["replicate"] == 1)
    summary = load.summarise(searches)
    assert_positive_interval(summary, "handshakes_per_s")
    assert summary["highest_per_s"].item() == 4.5
    assert math.isnan(summary["highest_per_s_ci_low"].item())


def test_what_a_suite_adds_over_a_link(blocks):
    classical = blocks.assign(**NETWORK, latency_ms=blocks["repetition"])
    pure = classical.assign(kem="ML-KEM-768", latency_ms=classical["latency_ms"] + blocks["shift"])
    assert_interval(
        effects.post_quantum_share(pd.concat([classical, pure], ignore_index=True)),
        "added_ms",
        1 - MARGIN,
        1 + MARGIN,
    )


def test_a_percentile_of_all_attempts(blocks):
    times_ms = [shift * np.linspace(1, 1.5, 50) for shift in blocks["shift"]]
    across = estimates.quantile_of(blocks, times_ms, 0.5)
    over_blocks = estimates.quantile_of(blocks.drop(columns="replicate"), times_ms, 0.5)
    assert across.value == over_blocks.value
    assert across.high - across.low > 3 * (over_blocks.high - over_blocks.low)


def test_the_odds_ratio_of_size_is_close_to_that_of_the_replicates_own_fits(blocks):
    small = blocks.assign(**NETWORK, handshake_bytes=1000, attempted=10_000, on_time=5000).assign(
        loss_percent=5
    )
    odds = np.exp(blocks["shift"] - 1)
    large = small.assign(kem="ML-KEM-768", handshake_bytes=2000, on_time=round(10_000 * odds / (1 + odds)))
    (fit,) = reliability.size_fit(pd.concat([small, large], ignore_index=True)).to_dict("records")
    assert math.log(fit["odds_ratio_ci_high"]) == pytest.approx(MARGIN, rel=0.02)
    assert fit["interval_scope"] == "across replicates"


def test_the_slowdown_of_a_host(blocks):
    fast = blocks.assign(host="server", algorithm="A", operation="sign", mean_us=blocks["repetition"])
    slow = fast.assign(host="pi", mean_us=fast["mean_us"] * np.exp(blocks["shift"]))
    ratios = slowdown(pd.concat([fast, slow], ignore_index=True))
    assert_interval(ratios, "slowdown", math.exp(1 - MARGIN), math.exp(1 + MARGIN))


def test_the_overhead_of_a_sidecar(blocks):
    native = blocks.assign(
        **SUITE, ca="a", connection="pooled", deployment="native", median_ms=blocks["repetition"]
    )
    proxied = native.assign(deployment="tls_sidecar", median_ms=native["median_ms"] + blocks["shift"])
    assert_interval(sidecar.overheads(pd.concat([native, proxied])), "added_ms", 1 - MARGIN, 1 + MARGIN)


@pytest.mark.parametrize("blocks_each", [1, 4])
def test_the_anova_tests_factors_as_a_repeated_measures_design_does(blocks_each):
    from statsmodels.stats.anova import AnovaRM

    levels = {"replicate": range(5), "kem": list("abc"), "signature": list("xy"), "concurrency": [1, 4]}
    random = np.random.default_rng(1)
    means = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    means["response"] = random.normal(size=len(means)) + means["replicate"]
    trials = means.merge(pd.Series(range(blocks_each), name="block"), how="cross")
    trials["repetition"] = trials["replicate"] * blocks_each + trials["block"]
    trials["response"] += random.normal(0, 0.01, len(trials))

    terms = variance.anova(trials, trials["response"]).set_index("term")
    model = AnovaRM(trials, "response", "replicate", list(variance.FACTORS), aggregate_func="mean")
    expected = model.fit().anova_table.drop("signature:kem:concurrency")
    assert terms.loc[expected.index, "p_value"].tolist() == pytest.approx(expected["Pr > F"].tolist())
    assert terms.loc[expected.index, "error_df"].tolist() == expected["Den DF"].tolist()
    assert set(terms.loc[expected.index, "p_value_scope"]) == {"across replicates"}

    by_replicate = trials.groupby("replicate")["response"].transform("mean")
    assert terms.loc["replicate", "sum_sq"] == pytest.approx(len(trials) * by_replicate.var(ddof=0))
    assert terms["sum_sq"].sum() == pytest.approx(len(trials) * trials["response"].var(ddof=0))
    assert terms["df"].sum() == len(trials) - 1
    assert ("block" in terms.index) == (blocks_each > 1)


@pytest.mark.parametrize("interval", [estimates.mean_of, estimates.bootstrap_mean_of])
@pytest.mark.parametrize("replicates", [[1] * 200, [1] * 199 + [2]])
def test_a_rare_count_stays_above_zero_even_in_an_unfinished_replicate(interval, replicates):
    rows = pd.DataFrame({"replicate": replicates, "retransmissions": [0] * 199 + [7]})
    estimate = interval(rows, "retransmissions")
    assert 0 < estimate.low < estimate.value < estimate.high < math.inf


def test_a_unit_counts_as_signed_only_at_the_end_of_a_name():
    assert all(
        map(estimates.may_be_negative, ["server_peak_temp_c", "rsrp_dbm", "energy_above_idle_uj_per_op"])
    )
    assert not any(map(estimates.may_be_negative, ["db_query_ms", "c_library_ms", "key_exchange_ms"]))


def test_the_remedy_for_lost_trials_asks_for_more_than_the_run_has():
    (warning,) = precision.precision_warnings(
        pd.DataFrame({"trials": [1]}), precision.RunSize(9, 1, "extend")
    )
    assert "--set repetitions=11" in warning
