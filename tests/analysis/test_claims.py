"""Stating a claim with `@claim`, and judging it on a table of trials."""

import importlib
import importlib.util
import inspect
import math

import numpy as np
import pandas as pd
import pytest

from pqlab import PqlabError, discovery, project_code
from pqlab.analysis.claims import claim, claims_for
from pqlab.analysis.verdicts import judge

STUDIES_WITH_CLAIMS = [
    study for study in discovery.built_in_names() if importlib.util.find_spec(f"pqlab.studies.{study}.claims")
]


def ratio_claim(metric="latency_ms", **fields):
    """The claim that a large message costs at most twice as much as a small one."""

    @claim("A large message costs at most double", metric=metric, scale="ratio", at_most=2, **fields)
    def large_is_cheap(cells, metric):
        """The ratio of large to small.

        A second paragraph.
        """
        means = cells.set_index("size")[metric]
        return means.get("large", math.nan) / means["small"]

    (definition,) = large_is_cheap.pqlab_definitions
    return definition


def trials_with(ratios, **labels):
    """One block for each ratio, in which the large message takes that many times as long as the small one."""
    rows = []
    for block, ratio in enumerate(ratios):
        rows.append({"size": "small", "repetition": block, "latency_ms": 1.0})
        rows.append({"size": "large", "repetition": block, "latency_ms": ratio})
    return pd.DataFrame(rows).assign(source="measured").assign(**labels)


@pytest.mark.parametrize("study", STUDIES_WITH_CLAIMS)
def test_every_public_function_of_a_studys_claims_is_a_claim(study):
    public_functions = set()
    for module in project_code.import_whole(f"pqlab.studies.{study}.claims"):
        if module.__name__.endswith(".common"):
            continue
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and not name.startswith("_"):
                public_functions.add(function)
    assert public_functions
    claims = claims_for(study)
    assert claims
    assert public_functions <= {stated.function for stated in claims}
    assert all(stated.number != stated.metric for stated in claims), "each has a docstring"


def test_no_two_studies_share_a_claims_id():
    ids = []
    for study in STUDIES_WITH_CLAIMS:
        ids += [stated.name for stated in claims_for(study)]
    assert len(set(ids)) == len(ids)


@pytest.mark.fast
def test_a_claim_takes_its_id_and_its_number_from_its_function():
    stated = ratio_claim()
    assert (stated.name, stated.number, stated.threshold) == (
        "large-is-cheap",
        "ratio of large to small",
        "≤ 2",
    )


@pytest.mark.fast
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs a threshold"),
        ({"at_least": 2, "at_most": 1}, "could never hold"),
        ({"at_most": 1, "scale": "ratoi"}, "Did you mean 'ratio'"),
    ],
)
def test_a_claim_that_cannot_be_judged_is_refused(fields, message):
    with pytest.raises(PqlabError, match=message):
        claim("It is fast", metric="latency_ms", **fields)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("ratios", "verdict", "why"),
    [
        ([1.4, 1.5, 1.6], "supported", ""),
        ([2.9, 3.0, 3.1], "contradicted", ""),
        ([1.1, 1.9, 2.7], "inconclusive", "the interval spans the threshold"),
        ([1.5], "inconclusive", "too few repetitions"),
    ],
)
def test_a_verdict_needs_its_whole_interval_on_one_side(ratios, verdict, why):
    judged = judge(ratio_claim(), trials_with(ratios), ["size"])
    assert (judged.verdict, judged.why) == (verdict, why)
    assert judged.number.value == pytest.approx(np.mean(ratios))


@pytest.mark.fast
def test_a_published_figure_is_judged_without_an_interval():
    assert judge(ratio_claim(), trials_with([1.5], source="published"), ["size"]).verdict == "supported"


@pytest.mark.fast
@pytest.mark.parametrize(("source", "verdict"), [("estimated", "not measured"), ("imported", "supported")])
def test_estimated_energy_decides_nothing_but_an_imported_log_does(source, verdict):
    trials = trials_with([1.4, 1.5, 1.6], energy_source=source)
    trials = trials.rename(columns={"latency_ms": "energy_mj_per_conn"})
    assert judge(ratio_claim("energy_mj_per_conn"), trials, ["size"]).verdict == verdict


@pytest.mark.fast
def test_a_grid_without_the_cells_says_so():
    only_small = trials_with([1.4, 1.5, 1.6]).query("size == 'small'")
    judged = judge(ratio_claim(), only_small, ["size"])
    assert (judged.verdict, judged.why) == ("not measured", "a value that it needs is missing or estimated")
