"""The claims about primitives."""

import pandas as pd
import pytest

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.studies.primitives.results import PrimitiveResults

CLAIMS = {claim.name: claim for claim in claims_for("primitives")}


def judged(claim_id, rows):
    return judge(CLAIMS[claim_id], rows, PrimitiveResults.cell_columns)


def test_the_claims_on_the_published_tables_are_what_arithmetic_gives():
    rows = pqlab.load("abbasi2025").claim_rows()
    values = {claim_id: judged(claim_id, rows).number.value for claim_id in CLAIMS}
    expected = {
        "kyber-is-fastest": 1.12 / 1.40,
        "server-under-a-millisecond": 220,
        "falcon-verifies-faster": 0.70 / 1.35,
        "kyber-keygen-beats-rsa": 240.25 / 0.07,
        "falcon-signatures-are-small": 1280 / 3366,
        "bike-needs-more-memory": 680 / 980,
        "batches-gain-little": 1.07,
        "twelvefold-spread": 0.14 / 0.04,
    }
    assert {claim_id: values[claim_id] for claim_id in expected} == pytest.approx(expected)


def test_the_published_falcon_counts_at_level_3():
    published_values = pqlab.claims().set_index("id")["published_value"]
    assert published_values["server-under-a-millisecond"] == pytest.approx(220)


@pytest.mark.fast
@pytest.mark.parametrize(("speed_up", "verdict"), [(3.8, "supported"), (2, "contradicted")])
def test_threads_are_judged_only_up_to_the_physical_cores(speed_up, verdict):
    rows = []
    for block in (1, 2, 3):
        noise = 1 + block / 1000
        for threads, gain in {1: 1, 4: speed_up, 16: speed_up}.items():
            rows.append({"repetition": block, "threads": threads, "relative_throughput": gain * noise})
    trials = pd.DataFrame(rows).assign(
        host="pi", algorithm="Kyber768", operation="encaps", physical_cores=4, source="measured"
    )
    assert judged("threads-scale", trials).verdict == verdict


def test_a_claim_about_all_schemes_is_not_decided_by_a_few(reference_primitives):
    rows = reference_primitives.claim_rows()
    few = rows[rows["algorithm"].isin(["Kyber768", "BIKE-L3", "Dilithium3", "ML-KEM-768", "X25519"])]
    for claim_id in ("kyber-is-fastest", "twelvefold-spread", "sizes-expand"):
        assert judged(claim_id, few).verdict == "not measured"
        assert judged(claim_id, rows).verdict != "not measured"
