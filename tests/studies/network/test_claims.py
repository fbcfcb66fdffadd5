"""The network study's claims, on Abbasi's tables and on synthetic trials."""

import math

import pytest

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.studies.network.analysis.cells import CELL

SMALL = {"handshake_bytes": 900, "loss_percent": 5}
LARGE = {"handshake_bytes": 9000, "loss_percent": 5, "kem": "ML-KEM-768", "signature": "ML-DSA-65"}


def reliability_verdict(trials):
    claims = {claim.name: claim for claim in claims_for("network")}
    return judge(claims["size-hurts-reliability"], trials, CELL).verdict


def test_the_verdicts_on_abbasis_own_tables():
    verdicts = pqlab.claims().set_index("id")
    by_hand = {
        "post-quantum-handshakes-are-slower": (2.2 * 2.4 * 2.8) ** (1 / 3) / 1.8,
        "hybrids-add-little": (2.5 / 2.2 * 2.7 / 2.4 * 3.2 / 2.8) ** (1 / 3),
        "lattice-kems-add-few-packets": 1,
        "bike-needs-many-packets": 20 / math.sqrt(12 * 13),
    }
    for name, value in by_hand.items():
        assert verdicts.loc[name, "published_verdict"] == "supported"
        assert verdicts.loc[name, "published_value"] == pytest.approx(value)
    assert set(verdicts.query("paper == 'kudaloor2026'")["published_verdict"]) == {"not measured"}


@pytest.mark.parametrize(("large_on_time", "verdict"), [(60, "supported"), (89, "contradicted")])
def test_the_claim_about_reliability_can_go_either_way(make_trials, large_on_time, verdict):
    rows = []
    for block in (1, 2, 3):
        rows.append(SMALL | {"repetition": block, "on_time_percent": 90})
        rows.append(LARGE | {"repetition": block, "on_time_percent": large_on_time + 0.1 * block})
    assert reliability_verdict(make_trials(rows)) == verdict


@pytest.mark.fast
@pytest.mark.parametrize("percent", [0, 100])
def test_a_deadline_that_all_meet_or_all_miss_decides_no_claim(make_trials, percent):
    trials = make_trials([SMALL, LARGE] * 2).assign(repetition=[1, 1, 2, 2], on_time_percent=percent)
    assert reliability_verdict(trials) == "not measured"
