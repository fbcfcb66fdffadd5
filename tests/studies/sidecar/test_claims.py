"""Faval et al.'s claims on a run without wrappers. test_wrappers_deployment.py has those on one with them."""

import pytest
from support.claims import as_if, as_if_portable, verdicts_of
from support.sidecar_runs import BEFORE_WRAPPERS, REFERENCE_SIDECAR

import pqlab


def test_the_claims_on_the_papers_own_figures():
    verdicts = pqlab.claims().query("paper == 'faval2026'").set_index("id")
    expected = {
        "sidecar-overhead": ("contradicted", 54.05 - 10.20),
        "sidecar-overhead-amf-nrf": ("supported", 53.04 - 5.24),
        "tls-sidecar-beats-native": ("supported", 10.20 / 15.07),
        "ca-level-costs-time": ("supported", 8.21 - 6.48),
        "proxies-are-symmetric": ("supported", 7.03 / 6.56),
        "pairs-are-alike": ("supported", 54.4 / 53.0),
    }
    for name, (verdict, value) in expected.items():
        assert verdicts.loc[name, "published_verdict"] == verdict, name
        assert verdicts.loc[name, "published_value"] == pytest.approx(value), name


@pytest.fixture(scope="module")
def run():
    return pqlab.load(BEFORE_WRAPPERS)


@pytest.fixture(scope="module")
def verdicts(run):
    return verdicts_of(run)


@pytest.fixture(scope="module")
def with_wrappers(run):
    return verdicts_of(as_if_portable(run, libraries={"REST wrappers": "1"}))


@pytest.mark.parametrize("name", ["sidecar-overhead", "sidecar-overhead-amf-nrf"])
def test_the_wrappers_overhead_needs_the_wrappers(verdicts, with_wrappers, name):
    verdict = verdicts.loc[name]
    assert verdict["run_verdict"] == verdict["here_verdict"] == "not comparable"
    assert verdict["run_why"] == "needs REST wrappers and portable code"
    assert abs(verdict["run_value"]) < 1
    assert with_wrappers.loc[name, "run_verdict"] == "contradicted"


@pytest.mark.slow
def test_a_run_of_both_implementations_gives_each_claim_the_code_that_it_needs():
    run = pqlab.load(REFERENCE_SIDECAR)
    of_both = verdicts_of(run.with_implementation("best"))
    of_portable = verdicts_of(run.with_implementation("portable"))
    columns = ["run_verdict", "run_value", "run_why"]
    assert list(of_both.loc["sidecar-overhead", columns]) == list(
        of_portable.loc["sidecar-overhead", columns]
    )
    assert "judged on portable code" in of_both.loc["sidecar-overhead", "run_why"]
    assert "portable" not in of_both.loc["tls-sidecar-beats-native", "run_why"]


def test_cryptography_is_judged_as_a_share_of_a_wrapper_deployment(verdicts, with_wrappers):
    verdict = verdicts.loc["sidecar-overhead-is-cryptography"]
    assert verdict["published_value"] == pytest.approx(100 * (7.03 + 6.56 - 3.99 - 1.00) / (54.05 - 10.20))
    assert verdict["run_verdict"] == "not comparable"
    assert with_wrappers.loc["sidecar-overhead-is-cryptography", "run_verdict"] == "inconclusive"


def test_three_trials_barely_above_zero_do_not_show_that_a_stronger_ca_costs_time(verdicts):
    verdict = verdicts.loc["ca-level-costs-time"]
    assert verdict["run_value_simultaneous_low"] < 0 < verdict["run_value_ci_low"]
    assert verdict["here_verdict"] == "inconclusive"
    assert "corrected" in verdict["here_why"]


def test_a_run_replicates_only_what_was_measured_on_its_kind_of_code(run, with_wrappers):
    of_best = verdicts_of(as_if(run, libraries={"REST wrappers": "1"}))
    assert of_best.loc["within-nas-timers", "run_why"] == "needs portable code"
    assert with_wrappers.loc["within-nas-timers", "run_why"] == "judged on portable code"
    # The core's own TLS is never portable.
    assert of_best.loc["tls-sidecar-beats-native", "run_verdict"] != "not comparable"
    assert with_wrappers.loc["tls-sidecar-beats-native", "run_why"].startswith("needs the best code")


@pytest.mark.parametrize("name", ["proxies-are-symmetric", "within-nas-timers"])
def test_other_proxies_replicate_nothing_but_the_claim_may_hold_here_too(verdicts, with_wrappers, name):
    assert list(verdicts.loc[name, ["run_verdict", "here_verdict"]]) == ["not comparable", "holds here too"]
    assert with_wrappers.loc[name, "run_verdict"] == "supported"


def test_a_figure_is_no_evidence_for_itself(verdicts):
    assert verdicts.loc["sidecar-iqr", "published_verdict"] == "not checkable"
